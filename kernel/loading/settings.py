"""Settings: defaults < the user's vagus.toml < the project's < the environment < flags."""

import os
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from vagus.bus.errors import Refused
from vagus.bus.messages import Value
from vagus.bus.topics.sentences import Sentence, as_list, as_sentences, say, words_of_error
from vagus.bus.words import plain
from vagus.kernel.daemon.places import SETTINGS_FILE, settings_file
from vagus.kernel.loading.toml_files import fold, read_toml

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)

_PROJECT_SAFE = "project-safe"

#: Marks a setting that a file in the repository may set. Anyone could have written that file.
ProjectSafe = Annotated[T, _PROJECT_SAFE]


class ProjectSettings(Value):
    """The keys at the top of vagus.toml."""

    #: A page that names another project in ``?project=`` is refused.
    name: ProjectSafe[str | None] = None
    port: ProjectSafe[Annotated[int, msgspec.Meta(ge=0, le=65535)] | None] = None
    language: ProjectSafe[Literal["en", "zh"]] = "en"
    #: Origins, besides loopback ones, whose pages may post.
    allowed_origins: tuple[str, ...] = ()


class _NoSettings(Value):
    pass


@dataclass(frozen=True)
class _Layer:
    source: str
    values: Mapping[str, Any]
    in_repository: bool = False


@dataclass
class Settings:
    """The layers, weakest first. A plugin's table is checked when that plugin is loaded."""

    layers: list[_Layer]
    warnings: list[str] = field(default_factory=list)
    coded: list[Sentence] = field(default_factory=list)

    def for_project(self, plugins: Iterable[str]) -> ProjectSettings:
        return self._merge(ProjectSettings, None, also_known=tuple(plugins))

    def for_plugin(self, name: str, kind: type[S]) -> S:
        return self._merge(kind, name, also_known=("enabled",))

    def check_unused(self, name: str) -> None:
        """Warn of any key in the table of a plugin that has no settings."""
        self.for_plugin(name, _NoSettings)

    def is_enabled(self, name: str) -> bool:
        enabled = True
        for layer in self.layers:
            for key, value in _table(layer, name).items():
                if fold(key) != "enabled":
                    continue
                wanted = _convert(value, bool, f"{layer.source}: [{name}] {key}")
                if wanted and not enabled and layer.in_repository:
                    self._warn(
                        say(
                            "settings.stays_off",
                            "{0}: [{1}] stays off, because your own settings switch it off.",
                            layer.source,
                            name,
                        )
                    )
                else:
                    enabled = wanted
        return enabled

    def _merge(self, kind: type[S], table: str | None, also_known: tuple[str, ...]) -> S:
        hints = typing.get_type_hints(kind, include_extras=True)
        names = {fold(name): name for name in kind.__struct_fields__}
        others = set(map(fold, also_known))
        prefix = f"[{table}] " if table else ""
        chosen = {}
        for layer in self.layers:
            for key, value in (_table(layer, table) if table else layer.values).items():
                place = f"{layer.source}: {prefix}{plain(key)}"
                name = names.get(fold(key))
                if name is None:
                    if fold(key) not in others:
                        near = get_close_matches(key.lower(), [*names.values(), *also_known], 1)
                        hint = say("settings.meant", "Did you mean {0}?", near[0]) if near else ""
                        self._warn(as_sentences([say("settings.unknown", "{0} is not a setting.", place), hint]))
                elif layer.in_repository and _PROJECT_SAFE not in getattr(hints[name], "__metadata__", ()):
                    self._warn(
                        say(
                            "settings.not_in_a_repository",
                            "{0} is ignored: a file in a repository may not set it. Put it in {1}.",
                            place,
                            str(user_file()),
                        )
                    )
                else:
                    chosen[name] = _convert(value, hints[name], place)
        try:
            return kind(**chosen)
        except (TypeError, ValueError) as error:
            raise Refused(
                say("settings.unusable", "The settings {0}cannot be used: {1}", prefix, words_of_error(error))
            ) from None

    def _warn(self, warning: Sentence) -> None:
        if warning not in self.coded:
            self.warnings.append(warning.text)
            self.coded.append(warning)


def _table(layer: _Layer, name: str) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, values in layer.values.items():
        if fold(key) == fold(name):
            if not isinstance(values, Mapping):
                raise Refused(
                    say(
                        "settings.not_a_table",
                        "{0}: {1} is a plugin, so it takes a table: [{2}] and then its keys.",
                        layer.source,
                        key,
                        name,
                    )
                )
            merged.update(values)
    return merged


def _convert(value: object, hint: Any, place: str) -> Any:
    readings = [value]
    if isinstance(value, str):  # the environment has only text, and people vary the case
        word = value.strip().lower()
        readings += [word, word.replace("_", "-").split("-")[0]] if word[:2] in ("en", "zh") else [word]
        readings.append({"yes": True, "on": True, "no": False, "off": False}.get(word, word))
        try:
            readings.append(msgspec.json.decode(value))
        except msgspec.DecodeError:
            readings.append([part.strip() for part in value.split(",") if part.strip()])
    errors = []
    for reading in readings:
        try:
            return msgspec.convert(reading, hint, strict=False)
        except msgspec.ValidationError as error:
            errors.append(error)
    choices = [part for part in _literals(hint) if isinstance(part, str)]
    remedy = say("settings.choices", "Use one of: {0}.", as_list(choices)) if choices else ""
    raise Refused(as_sentences([say("settings.invalid", "{0} is not valid: {1}.", place, str(errors[0])), remedy]))


def _literals(hint: Any) -> list[object]:
    if typing.get_origin(hint) is Literal:
        return list(typing.get_args(hint))
    return [choice for part in typing.get_args(hint) for choice in _literals(part)]


def user_file() -> Path:
    """The user's own vagus.toml: in `VAGUS_HOME` if that is set, else in the user's configuration folder."""
    if home := os.environ.get("VAGUS_HOME"):
        return Path(home).expanduser().absolute() / SETTINGS_FILE
    import platformdirs

    return platformdirs.user_config_path("vagus", appauthor=False) / SETTINGS_FILE


def load_settings(root: Path, flags: Mapping[str, Any] | None = None, *, ambient: bool = True) -> Settings:
    """Read the layers. Without `ambient`, the user's file and the environment are left out, as tests want."""
    layers = []
    if ambient and (own := user_file()).is_file():
        layers.append(_Layer(str(own), read_toml(own)))
    if shared := settings_file(root):
        layers.append(_Layer(SETTINGS_FILE, read_toml(Path(shared)), in_repository=True))
    if ambient:
        layers += _environment()
    return Settings([*layers, _Layer("the given settings", flags or {})])


def _environment() -> Iterable[_Layer]:
    """``VAGUS_LANGUAGE`` for a top-level key, ``VAGUS_PLUGIN__KEY`` for a plugin's."""
    for variable, value in sorted(os.environ.items()):
        if variable.startswith("VAGUS_") and value:
            table, _, key = variable.removeprefix("VAGUS_").lower().partition("__")
            if key:
                yield _Layer(variable, {table: {key: value}})
            elif table in ProjectSettings.__struct_fields__:
                yield _Layer(variable, {table: value})
