"""Serves the daemon's port: holds requests to the trust rules, and offers the bus and its metrics over HTTP."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.serve.http_server.actor import Server
    from vagus.plugins.serve.http_server.api import Api
    from vagus.plugins.serve.http_server.metrics import Metrics
    from vagus.plugins.serve.http_server.notes import PortNotes

    return [Server, Api, Metrics, PortNotes]
