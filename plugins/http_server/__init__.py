"""Serves the daemon's port: holds requests to the trust rules, and offers the bus and its metrics over HTTP."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.http_server.actor import Server
    from vagus.plugins.http_server.api import Api
    from vagus.plugins.http_server.metrics import Metrics

    return [Server, Api, Metrics]
