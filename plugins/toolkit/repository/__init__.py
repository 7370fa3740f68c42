"""A project's files, history and tuning files."""
