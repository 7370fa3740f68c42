"""Importing plugins and calling their hooks, so that a broken one costs only itself."""

import importlib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

import pluggy

import vagus
from vagus.bus.errors import PluginError
from vagus.bus.topics.sentences import say
from vagus.kernel.loading import hookspecs
from vagus.kernel.loading.discovery import not_loaded
from vagus.kernel.loading.manifest import Manifest, Provision


class Loader:
    """One for each kernel or command line, so that they share nothing."""

    def __init__(self) -> None:
        self._pluggy = pluggy.PluginManager("vagus")
        self._pluggy.add_hookspecs(hookspecs)

    def call(self, manifest: Manifest, hook: str) -> list[Any]:
        """What one plugin's hook returns. Whatever goes wrong becomes a `PluginError` that names the plugin."""
        with _blamed_on(manifest):
            module = self._pluggy.get_plugin(manifest.name) or self._register(manifest)
            others = [plugin for plugin in self._pluggy.get_plugins() if plugin is not module]
            return [item for items in self._pluggy.subset_hook_caller(hook, others)() for item in items]

    def provided_by(self, manifest: Manifest, kind: Provision) -> list[Any]:
        from vagus.agents import Agent  # only a kernel that loads providers pays for it

        wanted = Agent if kind == "agents" else vagus.Language
        values = self.call(manifest, f"vagus_{kind}")
        with _blamed_on(manifest):
            for value in values:
                if not isinstance(value, wanted):
                    raise PluginError(
                        say(
                            "plugin.bad_provision",
                            "vagus_{0}() must return a list of {1} values, not {2}.",
                            kind,
                            wanted.__name__,
                            repr(value),
                        )
                    )
        return values

    def _register(self, manifest: Manifest) -> object:
        module = importlib.import_module(manifest.entry)
        try:
            self._pluggy.register(module, manifest.name)
            self._pluggy.check_pending()
            if not self._pluggy.get_hookcallers(module):
                raise PluginError(
                    say(
                        "plugin.no_hook",
                        "{0} implements no hook. Put @hookimpl on its vagus_actors function.",
                        manifest.entry,
                    )
                )
            for kind in get_args(Provision):
                if hasattr(module, f"vagus_{kind}") != (kind in manifest.provides):
                    raise PluginError(
                        say(
                            "plugin.half_provision",
                            'It needs both the hook vagus_{0} and "{0}" in `provides`, or neither.',
                            kind,
                        )
                    )
        except (pluggy.PluginValidationError, PluginError):
            self._pluggy.unregister(name=manifest.name)
            raise
        return module


@contextmanager
def _blamed_on(manifest: Manifest) -> Iterator[None]:
    try:
        yield
    except PluginError as error:
        raise PluginError(not_loaded(manifest.name, error)) from error
    except pluggy.PluginValidationError as error:
        raise PluginError(
            say(
                "plugin.bad_hook",
                "Plugin {0} was not loaded: {1}. The hooks are "
                "vagus_actors(), vagus_commands(), vagus_agents() and vagus_languages(), without arguments.",
                manifest.name,
                " ".join(str(error).split()),
            )
        ) from error
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
        place = "" if isinstance(error, SyntaxError) else f" ({frames[-1].filename}:{frames[-1].lineno})"
        remedy = (
            say("plugin.install_needs", "Install what it needs")
            if isinstance(error, ImportError)
            else say("plugin.correct", "Correct that")
        )
        raise PluginError(
            say(
                "plugin.import_failed",
                "Plugin {0} failed to import: {1}. {2}, or switch it off in vagus.toml: [{0}] enabled = false",
                manifest.name,
                f"{type(error).__name__}: {error}{place}",
                remedy,
            )
        ) from error
