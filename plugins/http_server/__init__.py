"""Serves the daemon's port: holds requests to the trust rules, and offers the bus and its metrics over HTTP."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.http_server.actor import Server
    from vagus.plugins.http_server.api import Api
    from vagus.plugins.http_server.metrics import Metrics
    from vagus.plugins.http_server.notes import PortNotes

    return [Server, Api, Metrics, PortNotes]
