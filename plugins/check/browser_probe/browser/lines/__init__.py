"""From V8's counts of the blocks that ran, to the lines of the project's files. No I/O."""
