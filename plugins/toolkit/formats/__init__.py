"""JSON and times as other programs write them."""
