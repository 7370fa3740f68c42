import pytest

from tests.support.project import commit, git, write_files
from vagus import Refused, start_in_thread
from vagus.bus.topics.code import DescribeFile, DetectBoundary, HotspotsChanged, MeasureComplexity, RankHotspots
from vagus.bus.topics.files import FileChange, FilesChanged
from vagus.testing import open_test_kernel

PLUGINS = ["hotspot_analyzer", "boundary_detector"]


def branchy(branches, note=""):
    return f"def pick(x):  # {note}\n" + "".join(f"    if x == {n}:\n        return {n}\n" for n in range(branches))


def ask(root, query):
    with start_in_thread(root, plugins=PLUGINS) as kernel:
        return kernel.ask(query)


@pytest.mark.parametrize(
    ("suffix", "source"),
    [
        ("py", "def f(a):\n    for x in a:\n        if x and a:\n            pass\n    return 1 if a else 2\n"),
        ("js", "function f(a) { for (x of a) { if (x && a) {} } return a ? 1 : 2 }"),
        ("ts", "function f(a: number[]) { while (a) { if (a || 1) {} } try {} catch {} }"),
        ("tsx", "const f = (a: any) => { if (a) {} else if (a) {} return <p>{a && (a ? 1 : 2)}</p> }"),
        ("go", "package p\nfunc f(a int) { for { if a > 0 && a < 9 {} }; switch a { case 1: default: } }"),
        ("rs", "fn f(a: bool) { for _ in 0..1 { if a && a {} } while a {} }"),
        ("java", "class C { void f(boolean a) { for (;;) { if (a || a) {} int b = a ? 1 : 2; } } }"),
    ],
)
def test_each_decision_counts_in_each_language(tmp_path, suffix, source):
    write_files(tmp_path, {f"a.{suffix}": source})
    found = ask(tmp_path, MeasureComplexity(f"a.{suffix}"))
    assert [(one.name.rpartition(".")[2], one.complexity) for one in found.functions] == [("f", 5)]


def test_a_repository_with_every_kind_of_awkwardness(project):
    root = project.root
    commit(
        root, {"old.py": branchy(4), "gone.py": branchy(9), "源码/购物车.py": branchy(2), "vendor/lib.py": branchy(30)}
    )
    for round_ in range(3):
        files = {"old.py": branchy(4, round_), "old_test.py": f"n = {round_}", "logo.png": bytes([0, round_])}
        commit(root, files | {"vendor/lib.py": branchy(30, round_)})
    git(root, "mv", "old.py", "new.py")
    git(root, "rm", "-q", "gone.py")
    (root / "loop").symlink_to(".")
    commit(root, {})
    git(root, "worktree", "add", "-q", "nested")

    assert [spot["file"] for spot in project.json("hotspots")["hotspots"]] == ["new.py", "源码/购物车.py"]
    found = project.json("hotspots", "--all")
    ranked = [(spot["file"], spot["frequency"], spot["complexity"], spot["score"]) for spot in found["hotspots"]]
    assert ranked == [("new.py", 5, 5, 25), ("源码/购物车.py", 1, 3, 3), ("old_test.py", 3, 1, 3)]
    assert found["hotspots"][0]["worst_function"]["name"] == "pick"
    assert "old_test.py" in [other["file"] for other in found["hotspots"][0]["coupled"]]
    assert [spot["file"] for spot in project.json("hotspots", "源码")["hotspots"]] == ["源码/购物车.py"]
    assert max(map(len, project.run("hotspots").stdout.splitlines())) <= 80

    git(root.parent, "clone", "-q", "--depth", "1", root.as_uri(), "shallow")
    assert "--unshallow" in ask(root.parent / "shallow", RankHotspots()).warnings[0]


@pytest.mark.parametrize("missing", ["repository", "git"])
def test_without_history_complexity_still_ranks(tmp_path, monkeypatch, missing):
    write_files(tmp_path, {"a.py": branchy(1), "b.py": branchy(5)})
    if missing == "git":
        monkeypatch.setenv("PATH", "")
    found = ask(tmp_path, RankHotspots())
    assert [(spot.file, spot.frequency, spot.complexity) for spot in found.hotspots] == [("b.py", 0, 6), ("a.py", 0, 2)]
    assert ("git init" if missing == "repository" else "not installed") in found.warnings[0]


def ranked(root, **options):
    return [spot.file for spot in ask(root, RankHotspots(**options)).hotspots]


def test_only_own_source_is_ranked_unless_more_is_asked_for(tmp_path):
    others = [
        "tests/test_a.py",
        "testing/a.py",
        "docs/conf.py",
        "CHANGES",
        ".github/release.py",
        "config/app.py",
        "tox.ini",
    ]
    commit(tmp_path, dict.fromkeys(["src/a.py", *others], branchy(1)))
    assert ranked(tmp_path) == ["src/a.py"]
    assert set(ranked(tmp_path, all=True)) == {"src/a.py", *others}
    assert ranked(tmp_path, path="tests") == ["tests/test_a.py"]


def test_older_commits_break_ties_and_fill_a_quiet_month(tmp_path, monkeypatch):
    with monkeypatch.context() as long_ago:
        long_ago.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        commit(tmp_path, {"calm.py": branchy(5)})
        for round_ in range(4):
            commit(tmp_path, {"once_busy.py": branchy(2, round_), "z.py": branchy(1, round_)})
    commit(tmp_path, {"a.py": branchy(1), "z.py": branchy(1)})
    spots = ask(tmp_path, RankHotspots()).hotspots
    assert [(spot.file, spot.score, spot.past_commits) for spot in spots] == [
        *(("z.py", 2, 5), ("a.py", 2, 1), ("once_busy.py", 0, 4), ("calm.py", 0, 1))
    ]


def test_commits_inside_a_submodule_count(tmp_path):
    for round_ in range(3):
        commit(tmp_path / "engine", {"run.py": branchy(1, round_)})
    commit(root := tmp_path / "app", {"main.py": branchy(1)})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../engine", "parts/engine")
    commit(root, {})
    with start_in_thread(root, plugins=PLUGINS) as kernel:
        spots = kernel.ask(RankHotspots()).hotspots
        assert [(spot.file, spot.frequency) for spot in spots] == [("parts/engine/run.py", 3), ("main.py", 1)]
        commit(root / "parts/engine", {"run.py": branchy(2)})
        assert kernel.ask(DescribeFile("parts/engine/run.py")).frequency == 4


async def test_a_host_that_tells_of_changes_hears_of_the_new_ranking(tmp_path, mock_clock):
    commit(tmp_path, {"a.py": branchy(2), "b.py": branchy(1)})
    async with open_test_kernel("hotspot_analyzer", root=tmp_path) as kernel:
        for files in ({}, {"b.py": branchy(9)}, {"notes.md": "no change to the ranking"}):
            write_files(tmp_path, files)
            kernel.publish(FilesChanged(tuple(map(FileChange, files))))
            await kernel.advance(5)
        heard = [[spot.file for spot in event.hotspots] for event in kernel.published(HotspotsChanged)]
        assert heard == [["a.py", "b.py"], ["b.py", "a.py"]]

        write_files(tmp_path, {"untold.py": branchy(1)})
        assert (await kernel.ask(RankHotspots())).files == 2  # the kept ranking
        kernel.publish(FilesChanged((FileChange("untold.py"),)))
        assert (await kernel.ask(RankHotspots())).files == 3


def test_the_weights_file_gives_the_exponents(tmp_path):
    commit(tmp_path, {"a.py": branchy(2), "config/hotspot-weights.yaml": "\ufeffComplexity: 2\r\n"})
    assert ask(tmp_path, RankHotspots()).hotspots[0].score == 9


@pytest.mark.parametrize(("path", "cause"), [("nothing.py", "no file"), ("../x.py", "outside the project")])
def test_a_wrong_path_is_refused(tmp_path, path, cause):
    with pytest.raises(Refused, match=cause):
        ask(tmp_path, MeasureComplexity(path))


def test_boundaries(tmp_path):
    rules = 'boundaries:\n  library: ["third/**"]\noverrides:\n  - {pattern: "vendor/ours/**", type: user}\n'
    files = {"config/boundaries.yaml": rules, ".gitattributes": "api.py linguist-generated\n"}
    commit(tmp_path, files | {"made.go": "// Code generated by x. DO NOT EDIT.\n", "src/build/steps.py": branchy(2)})
    expected = {
        "a/node_modules/b/c.js": "library",
        "vendor/x.go": "library",
        "third/x.c": "library",
        "vendor/ours/x.go": "user",
        "packages/x/dist/a.js": "generated",
        "package-lock.json": "generated",
        "made.go": "generated",
        "api.py": "generated",
        "vite.config.ts": "config",
        "config/app.yaml": "config",
        "src/build/steps.py": "user",
    }
    with start_in_thread(tmp_path, plugins=PLUGINS) as kernel:
        assert {path: kernel.ask(DetectBoundary(path)).type for path in expected} == expected
        assert kernel.ask(DetectBoundary(path=str(tmp_path / "dist/a.js"))).file == "dist/a.js"
