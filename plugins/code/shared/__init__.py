"""What several plugins of this family use, and no other does."""
