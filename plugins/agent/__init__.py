"""The coding agents: their hooks and logs, and what they are told."""
