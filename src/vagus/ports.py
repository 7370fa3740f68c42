"""Giving each of a user's projects a port of its own."""

from vagus.kernel.daemon.port import DEFAULT_PORT, choose_port, claim_port, is_port_free

__all__ = ["DEFAULT_PORT", "choose_port", "claim_port", "is_port_free"]
