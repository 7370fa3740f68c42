"""What a command line runs, and what each tool's output says. For the agent's commands and for our own."""
