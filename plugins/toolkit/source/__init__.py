"""Source files, and the stack traces that point into them."""
