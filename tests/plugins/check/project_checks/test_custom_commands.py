"""Commands that the settings give."""

import sys
import venv

import pytest

from tests.support.project import write_files
from vagus.bus.topics.trust import Command
from vagus.plugins.check.project_checks.checks import WHOLE, Order, Place, Result
from vagus.plugins.check.project_checks.processes import CannotRun, Finished, Processes
from vagus.plugins.check.project_checks.tools.custom import Custom, check_for
from vagus.plugins.check.project_checks.tools.custom_output import result_of

TYPE_ERROR = "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'."


@pytest.fixture
def place(tmp_path):
    for name in ("project", "copy"):
        write_files(tmp_path / name, {"my web/src/a.ts": ""})
    return Place(tmp_path / "project", tmp_path / "copy", tmp_path / "cache", ("src/shop.py",))


async def run(text, place):
    processes = Processes(60)
    try:
        return (await Custom().run(check_for("build", text), Order(), place, processes))[WHOLE]
    finally:
        await processes.aclose()


def read(output, root, script="make", status=1):
    return result_of(Finished(status, output.split("\n")), script, "my web", root)


@pytest.mark.parametrize(
    ("text", "folder", "words", "variables"),
    [
        ("pytest -m 'not slow'", "", ("pytest", "-m", "not slow"), {}),
        ("cd './my web/' && A=1 B='x y' npm run build", "my web", ("npm", "run", "build"), {"A": "1", "B": "x y"}),
        ("cd web && A=1 a && b", "web", ("sh", "-c", "A=1 a && b"), {}),
        ("A=$HOME a", "", ("sh", "-c", "A=$HOME a"), {}),
        ("cd ../other && a", "", ("sh", "-c", "cd ../other && a"), {}),
        ("a 'never closed", "", ("sh", "-c", "a 'never closed"), {}),
    ],
)
def test_a_command_is_taken_apart_and_trusted_as_it_was_typed(text, folder, words, variables):
    check = check_for("build", text)
    assert (check.variant, check.folder, check.words, check.variables) == ("build", folder, words, variables)
    assert Custom().to_trust(check) == Command("check", text)


@pytest.mark.parametrize("text", [" ", "cd /srv/shop && make", r"cd C:\shop && make"])
def test_an_empty_command_and_one_that_would_leave_the_copy_are_not_run(text):
    assert check_for("build", text).obstacle


@pytest.mark.posix
async def test_it_runs_in_its_folder_with_its_variables_and_the_projects_programs(place):
    write_files(
        place.root, {"node_modules/.bin/tsc": f'#!/bin/sh\ntest "$A" && test -d src && echo "{TYPE_ERROR}"; exit 2'}
    )
    (place.root / "node_modules/.bin/tsc").chmod(0o755)
    result = await run("cd 'my web' && A=1 tsc", place)
    assert [(one.file, one.line) for one in result.problems] == [("my web/src/a.ts", 3)]
    assert not result.cut_short


async def test_status_0_is_no_problem_whatever_a_pipe_printed(place):
    assert await run(f'true && echo "{TYPE_ERROR}" | cat', place) == Result()


async def test_a_missing_program_is_no_verdict(place):
    with pytest.raises(CannotRun, match="no-such-builder"):
        await run("true && no-such-builder", place)


@pytest.mark.parametrize("python", ["python", ".venv/bin/python"])
async def test_an_editable_install_gives_the_copys_code(place, python):
    venv.create(place.project / ".venv", symlinks=True)
    packages = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    write_files(place.project, {"src/shop.py": "raise SystemExit('live')", f"{packages}/a.pth": f"{place.project}/src"})
    write_files(place.root, {"src/shop.py": "raise SystemExit('copied')"})
    assert [one.message for one in (await run(f"{python} -c 'import shop'", place)).problems] == ["copied"]


async def test_a_python_that_reads_a_changed_file_of_the_project_gives_no_verdict(place):
    write_files(place.project, {"src/shop.py": ""})
    with pytest.raises(CannotRun, match=r"read src/shop\.py from the project"):
        await run(f"""'{sys.executable}' -c 'open("{place.project}/src/shop.py")'""", place)


def test_a_failed_step_that_others_follow_may_hide_their_failures(place):
    write_files(place.root, {"my web/package.json": '{"scripts": {"build": "tsc -b && vite build", "types": "tsc"}}'})
    cut_short = [str(read(TYPE_ERROR, place.root, f"npm run {name}").cut_short) for name in ("build", "types")]
    assert cut_short == ["it may have stopped at its first failure", ""]


def test_a_failed_test_is_named_from_the_root(place):
    write_files(place.root, {"my web/test_a.py": ""})
    output = "=== short test summary info ===\nFAILED test_a.py::test_sum - assert 1 == 2\n1 failed in 0.01s"
    assert [one.part for one in read(output, place.root, "pytest").problems] == ["my web/test_a.py::test_sum"]


def test_a_crash_has_its_frames_from_the_root(place):
    output = 'Traceback (most recent call last):\n  File "src/build.py", line 2, in <module>\n    a()\nKeyError: 1'
    write_files(place.root, {"my web/src/build.py": ""})
    [problem] = read(output, place.root).problems
    assert (problem.message, problem.frames[0].file) == ("KeyError: 1", "my web/src/build.py")


def test_an_unknown_failure_is_its_last_telling_line_and_the_same_in_each_run(tmp_path):
    def message(root, time):
        output = (
            f"> build\n12:00:0{time} Error: bad {root}/a.md after {time}.5s\nDone\nnpm error Lifecycle script failed"
        )
        [problem] = read(output, root).problems
        return problem.message

    assert message(tmp_path / "a", 1) == message(tmp_path / "b", 2) == "… Error: bad a.md after …"
    assert read("", tmp_path, status=3).problems[0].message == "ended with status 3"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ('npm error Missing script: "build"\nnpm error\nnpm error To see a list of scripts, run:', "Missing script"),
        ("sh: 1: vite: not found\nmake: *** [Makefile:2: build] Error 127", "vite: not found"),
        ("make: *** No rule to make target 'build'.  Stop.", "No rule"),
        ("/usr/bin/python3: No module named pytest", "No module"),
        ("Error: Cannot find module '/a/build.js'\n  code: 'MODULE_NOT_FOUND',\n  requireStack: []\n}", "build.js"),
    ],
)
def test_a_missing_script_is_no_verdict(tmp_path, output, cause):
    with pytest.raises(CannotRun, match=cause):
        read(output, tmp_path)
