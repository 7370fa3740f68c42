"""Turns each file's calls and mentions into edges between definitions."""
