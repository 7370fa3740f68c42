"""Origins and replies, for plugins that serve routes."""
