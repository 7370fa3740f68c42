"""Records from the browser, and the files that agent-aware's users read."""
