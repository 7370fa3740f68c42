"""From a stack, a bundle or a control to a line of the source."""
