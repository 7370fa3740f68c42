"""The engine, and its faces for trio hosts, threaded hosts and tests."""
