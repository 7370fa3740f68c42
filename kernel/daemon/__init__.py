"""The daemon's process, its lock, port and address, and where state lives."""
