"""What is known of the source: its syntax, calls, hotspots and patterns."""
