"""Stateless code that two families of plugins or more need."""
