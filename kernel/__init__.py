"""Hosts the plugins: manifests, settings, supervision, timers, storage and the command line."""
