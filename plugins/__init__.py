"""The built-in plugins. Each uses only what a third-party plugin can use, and none imports another."""
