"""The hooks that a plugin's entry module may implement. Import your code inside them: each is called only if needed."""

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import click

    from vagus.kernel.actors.actor import Actor
    from vagus.kernel.loading.agent import Agent
    from vagus.kernel.loading.language import Language

hookspec = pluggy.HookspecMarker("vagus")
hookimpl = pluggy.HookimplMarker("vagus")


@hookspec
def vagus_actors() -> "list[type[Actor]]":  # type: ignore[empty-body]
    """The actors to run."""


@hookspec
def vagus_commands() -> "list[click.Command]":  # type: ignore[empty-body]
    """The commands to add to `vagus`. The manifest's `[commands]` table lists the same names."""


@hookspec
def vagus_agents() -> "list[Agent]":  # type: ignore[empty-body]
    """The coding agents that vagus can work with. The manifest says ``provides = ["agents"]``."""


@hookspec
def vagus_languages() -> "list[Language]":  # type: ignore[empty-body]
    """The languages that vagus can parse. The manifest says ``provides = ["languages"]``."""
