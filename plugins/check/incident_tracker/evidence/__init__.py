"""What was reported, which change it is blamed on, and whose stop it holds."""
