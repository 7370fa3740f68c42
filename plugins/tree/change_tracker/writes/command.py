"""Follows a command line through its tasks and scripts, to all that it may write. It blocks, to read those."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from vagus import Value
from vagus.plugins.toolkit.formats import launchers, shell
from vagus.plugins.toolkit.formats.launchers import Words
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.tree.change_tracker.writes import code, names, programs, tasks
from vagus.plugins.tree.change_tracker.writes.programs import Effect, Use
from vagus.plugins.tree.change_tracker.writes.reach import MANIFESTS, Reach

#: Scripts call each other, and may do so in a circle.
MOST_SCRIPTS, MOST_DEPTH = 40, 16

_SHELLS = ("sh", "bash", "zsh", "dash", "source", ".", "pwsh", "powershell", "cmd")
_INTERPRETERS = ("node", "tsx", "ts-node", "vite-node", "ruby", "php", "perl")
_INLINE_OPTION = re.compile(r"-l?[ce]|-p|--eval|--print|-command|/c", re.IGNORECASE)
_SCRIPT_FILE = re.compile(r".*\.(?:sh|bash|ps1|[cm]?[jt]s|py|rb|php|pl)")
_WINDOWS_SEPARATOR = re.compile(r"(?<=[\w.:])\\(?=[\w.])")
_UPDATES_SNAPSHOTS = re.compile(r"\b(?:UPDATE_(?:SNAP|EXPECT|GOLDEN)\w*|INSTA_UPDATE|BLESS)=(?!0|no|false)")


class _Context(Value):
    folder: Path
    #: The text of the here-documents, which a program may take as its input.
    documents: str = ""
    #: In the command as it was typed, and not in a script that it calls.
    is_typed: bool = True
    #: In a test, a linter or a build, where only what is known to write is taken to.
    is_check: bool = False
    #: How many programs led to it.
    depth: int = 0


def reach_of(command: str, folder: Path, root: Path) -> Reach:
    """An empty command stands for a tool that says nothing of what it does."""
    walk = _Walk(Reach(root, anywhere=not command.strip()))
    walk.line(command, _Context(folder))
    return walk.reach


class _Walk:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self._scripts_left = MOST_SCRIPTS

    def line(self, command: str, context: _Context) -> None:
        self._scripts_left -= 1
        if self._scripts_left < 0:
            self._unknown(command, context)
            return
        text, documents = shell.split_documents(command)
        context = replace(context, documents=documents or context.documents)
        if len(text) > shell.MAX_COMMAND or len(command) > len(text) + len(documents) + shell.MAX_COMMAND:
            self._unknown(command, context)  # its end is not read
        text, substituted = shell.split_substitutions(_WINDOWS_SEPARATOR.sub("/", text[: shell.MAX_COMMAND]))
        self.reach.anywhere |= bool(_UPDATES_SNAPSHOTS.search(text))
        for inner in substituted:
            self.line(inner, context)
        for step in shell.steps_of(text):
            context = self._step(step, context)

    def _step(self, step: shell.Step, context: _Context) -> _Context:
        """Returns the context of the next step."""
        for words in step.programs:
            if words[0].lower() in ("cd", "pushd", "set-location"):
                context = replace(context, folder=_entered(context.folder, words[-1]))
            else:
                self._program(words, context)
        # Where a check's output goes to a variable, that is a log.
        is_log = any(names.says_it_checks(word) for words in step.programs[:1] for word in words[:3])
        self._targets(step.outputs, replace(context, is_check=context.is_check or is_log))
        return context

    def _program(self, words: Words, context: _Context) -> None:
        if context.depth > MOST_DEPTH:
            self._unknown(" ".join(words), context)
            return
        context = replace(context, depth=context.depth + 1)
        program, *rest = launchers.without_launchers(words)
        name, arguments = launchers.program_name(program), tuple(rest)
        if program.startswith("$env:") or words[:2] in (("command", "-v"), ("eval", "$_")):
            return  # it sets variables, or looks for a program
        if (inner := _run_on_found_files(name, arguments)) or (inner := _run_in_a_container(name, arguments)):
            self._program(inner, context)
        elif name in launchers.PACKAGE_MANAGERS:
            self._package_manager(name, arguments, context)
        elif name in tasks.RUNNERS:
            self.reach.anywhere |= programs.is_told_to_write(name, arguments)
            for task in tasks.tasks_of(name, arguments, context.folder):
                self._task(task, context)
        elif name in (*_SHELLS, *_INTERPRETERS) or launchers.is_python(name):
            self._interpreter(name, arguments, context)
        elif name not in ("manage.py", "setup.py") and (_SCRIPT_FILE.fullmatch(name) or _is_own_script(program)):
            self._script(program, arguments, context)
        else:
            if name == "ruff" and "check" in arguments and "--no-fix" not in arguments:
                arguments += ("--fix",) if tasks.ruff_fixes(context.folder) else ()
            self._use(programs.use_of(name, arguments), arguments, context)

    def _use(self, use: Use, arguments: Words, context: _Context) -> None:
        if use.effect == Effect.FILES:
            self._targets(use.files, context)
        elif use.effect == Effect.REWRITES:
            files = tuple(word for word in use.files if os.path.isfile(context.folder / word))
            self._targets(files, context)
            self.reach.anywhere |= not files or files != use.files
        elif use.effect == Effect.CHECKS_OUT:
            self._targets(tuple(word for word in use.files if os.path.isfile(context.folder / word)), context)
            self.reach.checks_out = True
        elif use.effect == Effect.PACKAGES:
            self.reach.likely.update(MANIFESTS)
        elif use.effect == Effect.UNKNOWN:
            self._unknown("\n".join([*arguments, context.documents]), context)

    def _package_manager(self, manager: str, arguments: Words, context: _Context) -> None:
        task, extra = tasks.script_of(manager, arguments, context.folder)
        is_script = not {"run", "run-script"}.isdisjoint(arguments) and not _SCRIPT_FILE.fullmatch(task.name)
        use = programs.use_of_subcommand(task.name)
        if task.name.startswith("test") and "-u" in extra:  # whatever runs them, it updates snapshots
            self.reach.anywhere = True
        elif task.commands is not None:
            self._task(task, context)
        elif task.name in ("exec", "dlx", "x") and extra:
            self._program(("npx", *extra), replace(context, folder=task.folder))
        elif use.effect == Effect.UNKNOWN and not (
            is_script and manager == "npm"
        ):  # they also run an installed program by its name
            self._program((task.name, *extra), replace(context, folder=task.folder))
        elif programs.is_told_to_write(task.name, extra):
            self.reach.anywhere = True
        elif is_script or use.effect == Effect.REWRITES:
            self._task(task, context)
        else:
            self._use(use, extra, context)

    def _task(self, task: tasks.Task, context: _Context) -> None:
        writes = names.says_it_writes(task.name)
        is_check = not writes and (context.is_check or task.builds or names.says_it_checks(task.name))
        if task.commands is not None:
            self.line(task.commands, _Context(task.folder, is_typed=False, is_check=is_check, depth=context.depth))
        elif not is_check:
            self.reach.anywhere = True

    def _interpreter(self, name: str, arguments: Words, context: _Context) -> None:
        use = programs.use_of(name, arguments)
        inline = next((at + 1 for at, word in enumerate(arguments) if _INLINE_OPTION.fullmatch(word)), None)
        script = launchers.from_first_operand(arguments, ("-r", "--require", "--import", "--loader", "-X", "-W", "-o"))
        if use.effect != Effect.UNKNOWN:
            self._use(use, arguments, context)
        elif name not in _SHELLS and not {"--test", "--check", "-v"}.isdisjoint(
            arguments[: len(arguments) - len(script)]
        ):
            return
        elif inline is not None and inline <= len(arguments) - len(script) and not _is_script_file(script):
            self._inline(name, " ".join(arguments[inline:]), context)
        elif script[:1] == ("/c",) and script[1:]:
            self._program(script[1:], context)
        elif script and (script[0] in ("artisan", "setup.py") or "node_modules/" in script[0]):
            self._program((script[0].removesuffix(".js"), *script[1:]), context)
        elif script and "-" not in arguments[:1]:
            self._script(script[0], script[1:], context)
        else:
            self._inline(name, context.documents, replace(context, documents=""))

    def _inline(self, interpreter: str, text: str, context: _Context) -> None:
        is_known_language = interpreter == "node" or launchers.is_python(interpreter)
        if interpreter in _SHELLS and text:
            self.line(text, context)
        elif not (is_known_language and code.only_reads(text)):
            self._unknown(text, context)

    def _script(self, path: str, arguments: Words, context: _Context) -> None:
        name = path.rpartition("/")[2]
        if name.startswith(("activate", "Activate", ".")) or name == "nvm.sh":
            return  # it sets variables
        text = read_source(context.folder / path) or ""
        is_check = names.is_a_checks_file(path) or (context.is_check and not names.says_it_writes(name))
        is_check = is_check and not programs.is_told_to_write(name, arguments)
        inside = _Context(context.folder, is_typed=False, is_check=is_check, depth=context.depth)
        if is_check and (name.endswith(".sh") or text.partition("\n")[0].endswith("sh")):
            self.line(text, inside)
        else:
            self._unknown("\n".join([*arguments, text]), inside)

    def _unknown(self, text: str, context: _Context) -> None:
        """A program of which only `text` is known: its arguments, its input or its code."""
        self._targets(tuple(code.written_paths(text)), context)
        if not context.is_check:
            self.reach.anywhere = True
            for word in code.possible_paths(text):
                self.reach.add_mention(context.folder, word)

    def _targets(self, words: Words, context: _Context) -> None:
        for word in words:
            if not (context.is_check and "$" in word):
                self.reach.add_target(context.folder, word, is_named=context.is_typed)


def _entered(folder: Path, word: str) -> Path:
    """A folder that cannot be found, such as a variable's, is taken to be the present one."""
    entered = folder / os.path.expanduser(word)
    return entered if os.path.isdir(entered) else folder


def _is_script_file(words: Words) -> bool:
    return bool(words) and " " not in words[0] and bool(_SCRIPT_FILE.fullmatch(words[0]))


def _is_own_script(program: str) -> bool:
    return program.startswith(("./", "scripts/", "script/")) and "bin/" not in program


def _run_on_found_files(name: str, arguments: Words) -> Words:
    """What xargs or find runs, with a variable for the files that they give it."""
    inner: Words = ()
    if name == "xargs":
        inner = launchers.from_first_operand(arguments, ("-I", "-d", "-a")) or ("echo",)
    elif name == "find":
        starts = [at + 1 for at, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok")]
        inner = arguments[starts[-1] :] if starts else ()
    return (*(word for word in inner if word != "{}"), "$found") if inner else ()


def _run_in_a_container(name: str, arguments: Words) -> Words:
    start = next((at + 1 for at, word in enumerate(arguments[:4]) if word in ("exec", "run")), None)
    if start is None or name not in ("docker", "docker-compose", "podman"):
        return ()
    with_value = ("-e", "--env", "-w", "--workdir", "-u", "--user", "-v", "--volume", "-p", "--name")
    return launchers.from_first_operand(arguments[start:], with_value)[1:]
