"""Which files a shell command may write, going by its text and by the scripts that it calls. Nothing is run."""
