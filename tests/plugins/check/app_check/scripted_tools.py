"""The shop with a probe whose checks are functions of the files' texts, on the mock clock."""

from contextlib import asynccontextmanager

import trio

from tests.plugins.check.app_check.scripted import Script, open_checked_shop
from tests.support.project import write_files
from vagus import Actor, answers, on
from vagus.bus.topics.changes import ReadEarlierFiles
from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.probes import ListSubjects, Observation, Subject, Subjects, ToolCheck, TryAbandoned, TrySubject
from vagus.bus.topics.problems import Problem

PROBE = "scripted_tools"
TEST_FILE = "tests/test_views.py"
TESTS = "def test_cart():\n    assert 'eur' in VIEWS\n"


def types(files):
    """Each line with `wrong(NAME)` has an error."""
    lines = [(path, *line) for path, text in files.items() for line in enumerate(text.split("\n"), 1)]
    problems = [
        Problem(f"'{text.partition('wrong(')[2].partition(')')[0]}' is wrong", path, at, kind="command", code=text)
        for path, at, text in lines
        if "wrong(" in text
    ]
    return Observation(tuple(problems), read=tuple(files))


def run_tests(files):
    """Each test asserts that a word is in app/views.py."""
    problems, passed, lines = [], [], files.get(TEST_FILE, "").split("\n")
    for at, line in enumerate(lines, 1):
        if line.startswith("def test"):
            part, word = f"{TEST_FILE}::{line[4:].partition('(')[0]}", lines[at].split("'")[1]
            if word in files["app/views.py"]:
                passed.append(part)
            else:
                problems.append(Problem(f"no {word}", kind="command", part=part, frames=(Frame(TEST_FILE, at + 1),)))
    return Observation(tuple(problems), passed=tuple(passed))


class Tools:
    def __init__(self):
        #: By name: what it does with the code, and its function.
        self.checks = {"mypy": ("types", types), "pytest": ("test", run_tests)}
        self.when, self.seconds = {}, {}
        #: For each try: the check, and the earlier revision if there is one.
        self.tried, self.abandoned = [], []
        self.earlier_obstacle = ""

    def actor(tools):
        class ScriptedTools(Actor):
            @answers(ListSubjects)
            def list_subjects(self, query):
                fields = {"touched": bool(query.changes)}
                subjects = [
                    Subject(name, when=tools.when.get(name, "verdict"), check=name, command=f"{name} .", **fields)
                    for name in tools.checks
                    if query.recent or query.failing or query.options.is_asked_for
                ]
                checks = [ToolCheck(name, name, means) for name, (means, _) in tools.checks.items()]
                return Subjects(PROBE, tuple(subjects), noun="test", checks=tuple(checks))

            @on(TryAbandoned)
            def try_abandoned(self, event):
                tools.abandoned.append(event.subject)

            @answers(TrySubject)
            async def try_subject(self, query):
                if query.probe != PROBE:
                    return None
                tools.tried.append((query.subject, query.earlier))
                root = self.project.root
                files = {path.relative_to(root).as_posix(): path.read_text() for path in sorted(root.glob("*/*.*"))}
                if query.earlier is not None:
                    if tools.earlier_obstacle:
                        return Observation(obstacle=tools.earlier_obstacle)
                    earlier = await self.ask(ReadEarlierFiles(query.earlier))
                    files = {path: text for path, text in files.items() if path not in earlier.absent}
                    files |= {path: data.decode() for path, data in earlier.contents.items()}
                await trio.sleep(tools.seconds.get(query.subject, 2))
                return tools.checks[query.subject][1](files)

        return ScriptedTools


@asynccontextmanager
async def open_shop_with_tools(root, files=None, *, has_pages=False, **options):
    write_files(root, {TEST_FILE: TESTS, **(files or {})})
    tools, script = Tools(), Script()
    if not has_pages:
        script.subjects, script.listing = {}, {"applies": False}
    async with open_checked_shop(root, tools.actor(), script=script, **options) as shop:
        shop.tools = tools
        yield shop


def verdicts(verdict):
    return {one.name: one.verdict for one in verdict.checks}
