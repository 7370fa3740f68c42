"""Tries the running app in a headless browser, before and after an agent's changes, and says whether they broke it.

It finds the project's dev server, discovers journeys through the app, and reruns those that a change may affect.
"""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.check.app_check.actor import AppCheck

    return [AppCheck]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.check.app_check import commands

    return [commands.check]
