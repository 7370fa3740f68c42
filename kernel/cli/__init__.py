"""The `vagus` command."""
