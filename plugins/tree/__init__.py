"""The work tree: which files changed, and who changed them."""
