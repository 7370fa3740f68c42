"""Stores, their database files and migrations, and safe file writes."""
