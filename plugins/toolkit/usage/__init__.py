"""Rows of token and tool usage."""
