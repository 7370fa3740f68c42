"""What the agents' work costs."""
