"""Stateless code that several plugins need."""
