"""How a check's words become a call that writes nothing into the tree, and in a copy reads the copy. It blocks."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Check, Place
from vagus.plugins.check.project_checks.processes import Call, CannotRun
from vagus.plugins.check.project_checks.tools.python.environments import environment_of, on_path
from vagus.plugins.check.shared import copying

_PRELOAD = Path(__file__).with_name("preload")
#: Between Python's reading of a file and its writing of the bytecode, at most.
_COMPILING_SECONDS = 2


def plain_call(check: Check, place: Place) -> Call:
    """The check's words, with the program that they name in the project. A package manager could install things."""
    environment = environment_of(place.project, check.folder)
    variables = dict(check.variables)
    program, *arguments = check.words
    if environment:
        variables["PATH"] = os.pathsep.join([str(environment.programs), *os.get_exec_path()])
        variables["VIRTUAL_ENV"] = str(environment.path)
        if environment.launcher and check.words[:2] == environment.launcher:
            program, *arguments = check.words[2:]
    if "/" in program:
        found: str | None = os.path.normpath(place.project / check.folder / program)
    else:
        is_the_environments = environment and not environment.prefix
        found = (environment.find(program) if environment and is_the_environments else None) or on_path(program)
    if not found:
        raise CannotRun(say("tool.uninstalled", "could not be started: {0} is no longer installed", program))
    if not (place.root / check.folder).is_dir():
        raise CannotRun(say("tool.nothing_there", "has nothing to examine: there is no {0}", check.folder))
    return Call((found, *arguments), place.root / check.folder, variables)


def python_call(check: Check, place: Place, scratch: Path, order: Mapping[str, object]) -> Call:
    """Each Python that it starts loads ``preload/sitecustomize.py``, which reads the order."""
    bytecode = (place.project_cache or place.cache) / "bytecode"
    _drop_outdated(bytecode, place.root.resolve())
    places = {"project": str(place.project), "root": str(place.root), "differences": place.differences}
    (scratch / "order.json").write_text(json.dumps({**places, **order}))
    call = plain_call(check, place)
    inherited = call.variables.get("PYTHONPATH") or os.environ.get("PYTHONPATH")
    variables = {
        "VAGUS_CHECK_RUN": str(scratch),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_PRELOAD), str(copying.PRELOAD), inherited])),
        "PYTHONPYCACHEPREFIX": str(bytecode),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONBREAKPOINT": "0",
        "COVERAGE_FILE": str(scratch / "coverage"),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis"),
    }
    return Call(call.words, call.folder, call.variables | variables)


def _drop_outdated(bytecode: Path, root: Path) -> None:
    """Python knows a source by its size and its time in whole seconds, and so would miss a quick, small edit."""
    mirror = bytecode.joinpath(*root.parts[1:])
    for folder, inner, names in os.walk(mirror):
        inner[:] = [name for name in inner if name != "site-packages"]
        sources = root / Path(folder).relative_to(mirror)
        for name in names:
            with contextlib.suppress(OSError):
                source, compiled = (sources / f"{name.partition('.')[0]}.py").stat(), Path(folder, name)
                if max(source.st_mtime, source.st_ctime) > compiled.stat().st_mtime - _COMPILING_SECONDS:
                    compiled.unlink()
