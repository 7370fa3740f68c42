"""The built-in vocabulary: every event and query that crosses between plugins, a module per area."""
