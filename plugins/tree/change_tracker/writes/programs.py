"""What well-known programs write, going by their arguments. No I/O."""

import re
from collections.abc import Collection, Mapping
from enum import Enum, auto
from itertools import pairwise

from vagus import Value
from vagus.plugins.toolkit.formats.launchers import Words, from_first_operand
from vagus.plugins.tree.change_tracker.writes import names


class Effect(Enum):
    #: It reads, waits, tests, lints, builds or serves.
    NOTHING = auto()
    #: It writes its `files`, and no others.
    FILES = auto()
    #: A formatter, a fixer or a generator. It keeps to its `files` if they are all files, and not folders or the like.
    REWRITES = auto()
    #: It changes the list of dependencies, and their lock file.
    PACKAGES = auto()
    #: It puts into the tree what git holds: other commits, or a stash.
    CHECKS_OUT = auto()
    UNKNOWN = auto()


class Use(Value):
    effect: Effect
    files: Words = ()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_READERS = _set(
    """: [ [[ ack activate ag awk base64 basename bat break case cat chmod cmp column comm continue curl cut date
    deactivate declare df diff dig dir dirname du echo egrep esac exit export false fd fgrep file find findstr fnm for
    free gawk get-childitem get-content get-item get-location get-process gh grep head hexdump hostname id jobs
    journalctl jq kill killall kubectl less local ls lsof md5sum measure-object mkdir mktemp more mysql nc netstat nl
    nproc nvm od open out-null out-string paste pgrep ping pkill popd printenv printf ps psql pwd read readlink realpath
    redis-cli return rg sed select-object select-string seq set sha1sum sha256sum shasum shift sleep sort sort-object
    sqlite3 ss start-sleep stat strings tac tail test test-path top tr trap tree true type uname uniq unset vagus wait
    wait-on wc wget where where-object which whoami write-host write-output xxd yes yq"""
)
#: Tests, linters, builds and servers. An option such as ``--fix`` makes a writer of any of them.
_CHECKS = _set(
    """attw autopep8 ava bandit basedpyright bats behave biome build cc clang clang++ clang-format clang-tidy cmake
    codespell compileall coverage cspell ctest cucumber-js depcheck doctest esbuild flake8 g++ gcc gofmt gofumpt
    goimports gotestsum gunicorn http-server http.server hypercorn jasmine javac jest json.tool karma knip kotlinc
    lint-imports madge markdownlint-cli2 meson mocha msbuild mypy ninja nodemon nose2 parcel pest phpstan phpunit
    prettier psalm py.test py_compile pycodestyle pyflakes pyrefly pyright pytest rollup rspec rubocop ruff rustc
    semgrep shfmt sphinx-build standard swiftc tap tsc tsd tsdown tsgo tsup ty unbuild unittest uvicorn uvu vitest
    vue-tsc vulture webpack xcodebuild xo yapf"""
)
#: These rewrite files unless they are told only to check.
_FORMATTERS = _set("black isort rustfmt pyupgrade pint php-cs-fixer stylua oxfmt pre-commit lint-staged")
#: Their first operand says what they do.
_WITH_SUBCOMMANDS = _set(
    """artisan astro bazel bundle cargo composer cypress dart deno django django-admin docker docker-compose dotnet
    dprint flask flutter gatsby go hatch hugo manage.py mix mkdocs nest next ng nuxi nuxt pdm pip pip3 pipenv playwright
    poetry rails setup.py react-scripts remix storybook svelte-kit sv swift terraform uv vite vue-cli-service zig"""
)
_SHOWING = _set("doc env freeze help info list logs ls metadata outdated ps report routes show tree version view why")
_INSTALLING = _set("add ci dedupe deps.get fetch get i install lock mod remove require rm sync uninstall update venv")
#: Subcommands whose meaning is their program's own.
_OWN_MEANINGS: Mapping[str, Collection[str]] = {
    "cargo": ("b", "c", "t"),
    "cypress": ("run",),
    "docker": ("compose", "images", "inspect", "pull"),
    "docker-compose": ("up", "down", "restart"),
    "dotnet": ("restore", "publish"),
    "flask": ("run",),
    "manage.py": ("migrate", "showmigrations", "collectstatic"),
}
_GIT_READERS = _set(
    """add blame branch cat-file check-ignore commit config describe diff fetch grep log ls-files ls-remote ls-tree
    merge-base push reflog remote rev-list rev-parse shortlog show show-ref status tag worktree"""
)
#: Not cherry-pick, revert, apply or am, with which one makes a change one's own.
_GIT_CHECKOUTS = _set("bisect clone merge pull rebase reset stash submodule switch")

_FIXING_OPTIONS = _set(
    """--fix --fix-only --write --write-changes --apply --apply-unsafe --autofix --autocorrect --autocorrect-all
    --auto-correct --add-noqa --in-place"""
)
_UPDATING_OPTIONS = _set(
    """-update --update --updateSnapshot --update-snapshot --update-snapshots --snapshot-update --inline-snapshot
    --test-update-snapshots --force-regen --bless"""
)
#: A letter means another thing to each program.
_WRITING_LETTERS: Mapping[str, Words] = {
    **dict.fromkeys(["prettier", "gofmt", "gofumpt", "goimports", "shfmt", "codespell"], ("-w",)),
    **dict.fromkeys(["clang-format", "yapf", "autopep8"], ("-i",)),
    **dict.fromkeys(["jest", "vitest", "playwright", "ava", "react-scripts"], ("-u",)),
    "rubocop": ("-a", "-A"),
    "ktlint": ("-F",),
}
_CHECKING_OPTIONS = _set("--check --check-only --check-formatted --diff --dry-run --verify-no-changes -check --test")
#: The value that follows one of these is no file to be rewritten.
_SETTINGS_OPTIONS = _set(
    "-c --config --ignore-path --exclude --ext --select --ignore --line-length --manifest-path --app --project"
)

_IN_PLACE = re.compile(r"-(?![MIm])[a-zA-Z0-9]*i.*|--in-?place.*")
_CODE_OPTION = re.compile(r"-[a-hj-zA-Z0-9]*[ef]|--expression|--file")
#: The options after which a reader names a file that it writes.
_OUTPUT_OPTIONS = {
    "curl": re.compile(r"-[a-zA-Z]*o|--output"),
    "wget": re.compile(r"-[a-zA-Z]*O|--output-document"),
    "sort": re.compile(r"-o|--output"),
}
#: With such an argument, a reader writes files that it does not name.
_WRITING_ARGUMENTS = {
    "curl": re.compile(r"-[a-zA-Z]*O|--remote-name"),
    "wget": re.compile(r"https?://.*"),
    "find": re.compile(r"-delete|-fprint.*"),
    "fd": re.compile(r"-[xX]|--exec.*"),
    "gh": re.compile(r"checkout|clone|download"),
    "vagus": re.compile(r"init|accept"),
    **dict.fromkeys(["awk", "gawk"], re.compile(r'inplace|.*(?:print[^;}]*> *"|system\().*', re.DOTALL)),
}


def use_of(name: str, arguments: Words) -> Use:
    """`name` is the program's, without a folder or a launcher."""
    if arguments in (("--version",), ("-V",), ("--help",)):
        return Use(Effect.NOTHING)
    if name == "git":
        return _git(arguments)
    if name in ("sed", "gsed", "perl", "ruby", "yq") and any(map(_IN_PLACE.fullmatch, arguments)):
        return _edit_in_place(arguments)
    if name == "gh" and arguments[:2] in (("pr", "checkout"), ("repo", "sync")):
        return Use(Effect.CHECKS_OUT)
    if files := _files_written(name, arguments):
        return Use(Effect.FILES, files)
    if name in _READERS:
        writing = _WRITING_ARGUMENTS.get(name)
        return Use(Effect.UNKNOWN if writing and any(map(writing.fullmatch, arguments)) else Effect.NOTHING)
    if is_told_to_write(name, arguments):
        return _rewrite(name, arguments)
    if name in _FORMATTERS or (name, *arguments[:1]) == ("ruff", "format"):
        return _format(name, arguments)
    if name in _CHECKS:
        return Use(Effect.NOTHING)
    if name in _WITH_SUBCOMMANDS:
        return _subcommand(name, arguments)
    if names.says_it_writes(name):
        return Use(Effect.REWRITES)
    is_check = name.endswith(("lint", "check")) or names.is_a_checks_file(name)
    return Use(Effect.NOTHING if is_check else Effect.UNKNOWN)


def is_told_to_write(name: str, arguments: Words) -> bool:
    """It has an option such as ``--fix``, or one that updates snapshots."""
    options = {word.partition("=")[0] for word in arguments if not word.endswith(("=false", "=none"))}
    return not options.isdisjoint({*_FIXING_OPTIONS, *_UPDATING_OPTIONS, *_WRITING_LETTERS.get(name, ())})


def use_of_subcommand(subcommand: str) -> Use:
    """Of a package manager or a build tool."""
    if subcommand in _INSTALLING:
        return Use(Effect.PACKAGES)
    if subcommand in _SHOWING or names.says_it_checks(subcommand):
        return Use(Effect.NOTHING)
    return Use(Effect.REWRITES if names.says_it_writes(subcommand) else Effect.UNKNOWN)


def operands(arguments: Words, with_value: Collection[str] = ()) -> Words:
    """The arguments that are neither options nor their values."""
    found = []
    while arguments := from_first_operand(arguments, with_value):
        found.append(arguments[0])
        arguments = arguments[1:]
    return tuple(filter(None, found))


def _edit_in_place(arguments: Words) -> Use:
    """The code is the first operand, unless an option gives it."""
    others = [word for before, word in pairwise(["", *arguments]) if not _CODE_OPTION.fullmatch(before)]
    given = [word for word in others if word and not word.startswith("-")]
    files = given if any(map(_CODE_OPTION.match, arguments)) else given[1:]
    return Use(Effect.FILES, tuple(files)) if files else Use(Effect.UNKNOWN)


def _files_written(name: str, arguments: Words) -> Words:
    if name in ("rm", "rmdir", "rimraf", "unlink", "mv", "tee", "touch", "truncate", "sponge"):
        return operands(arguments)
    if name in ("cp", "ln", "rsync"):
        return operands(arguments) if "-t" in arguments else operands(arguments)[-1:]
    if option := _OUTPUT_OPTIONS.get(name):
        is_to_the_screen = any(word.endswith("O-") for word in arguments)
        values = [value for word, value in pairwise(arguments) if option.fullmatch(word)]
        return ("-",) if is_to_the_screen else tuple(values)
    return ()


def _rewrite(name: str, arguments: Words) -> Use:
    if name not in _CHECKS | _FORMATTERS and not name.endswith("lint"):
        return Use(Effect.REWRITES)
    if "-u" in arguments or any(word.partition("=")[0] in _UPDATING_OPTIONS for word in arguments):
        return Use(Effect.REWRITES)  # the files that it is given are tests, and the snapshots lie elsewhere
    given = operands(arguments, _SETTINGS_OPTIONS)
    return Use(Effect.REWRITES, tuple(word for word in given if word not in ("check", "format", "lint")))


def _format(name: str, arguments: Words) -> Use:
    only_checks = not _CHECKING_OPTIONS.isdisjoint(arguments) or (name == "isort" and "-c" in arguments)
    return Use(Effect.NOTHING) if only_checks else _rewrite(name, arguments)


def _subcommand(name: str, arguments: Words) -> Use:
    subcommand = next(iter(operands(arguments, {*_SETTINGS_OPTIONS, "-C", "-f", "--host"})), "")
    if not subcommand or subcommand in _OWN_MEANINGS.get(name, ()) or (name, subcommand) == ("uv", "pip"):
        return Use(Effect.NOTHING)
    if subcommand == "add" and name in ("ng", "astro", "sv", "nest", "nuxi", "storybook"):
        return Use(Effect.REWRITES)
    use = use_of_subcommand(subcommand)
    return _format(name, arguments) if use.effect == Effect.REWRITES else use


def _git(arguments: Words) -> Use:
    subcommand, *rest = from_first_operand(arguments, ("-C", "-c")) or ("status",)
    given = operands(tuple(rest))
    starts_a_branch = subcommand in ("checkout", "switch") and rest[:1] in (["-b"], ["-c"]) and len(rest) == 2
    shows_a_stash = subcommand == "stash" and rest[:1] in (["list"], ["show"])
    only_unstages = subcommand == "reset" and {"--hard", "--merge", "--keep"}.isdisjoint(rest)
    if subcommand in _GIT_READERS or starts_a_branch or shows_a_stash or only_unstages:
        return Use(Effect.NOTHING)
    if subcommand in ("rm", "mv"):
        return Use(Effect.FILES, given)
    if subcommand in _GIT_CHECKOUTS:
        return Use(Effect.CHECKS_OUT)
    names_no_path = "--" not in rest and (len(given) == 1 or not {"-b", "-B"}.isdisjoint(rest))
    if subcommand == "checkout" and names_no_path:
        return Use(Effect.CHECKS_OUT, given)  # or a file of that name
    return Use(Effect.REWRITES, given) if subcommand in ("checkout", "restore") else Use(Effect.UNKNOWN)
