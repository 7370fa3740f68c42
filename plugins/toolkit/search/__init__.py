"""Finding text by its words or its meaning."""
