"""Values that plugins contribute through hooks: agents and languages."""

import logging
from collections.abc import Iterable
from typing import Any

from vagus.bus.errors import VagusError
from vagus.kernel.loading import discovery
from vagus.kernel.loading.loader import Loader
from vagus.kernel.loading.manifest import Manifest, Provision
from vagus.kernel.loading.settings import Settings


def collect_provided(kind: Provision, chosen: Iterable[Manifest | None], settings: Settings) -> tuple[Any, ...]:
    """What the built-in plugins provide, then what the chosen ones do. A broken provider is logged and left out.

    The built-in ones always count, so that a host that picks only `code_index` still has languages.
    """
    built_in = (found.manifest for found in discovery.find_built_in())
    providers = {one.name: one for one in (*built_in, *chosen) if one and kind in one.provides}
    values = []
    for name, manifest in providers.items():
        try:
            if settings.is_enabled(name):
                values += Loader().provided_by(manifest, kind)
        except VagusError as error:
            logging.getLogger(f"vagus.{name}").error("%s", error)
    return tuple(values)
