"""The product as users get it: built from git, and installed outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.lessons import comment
from tests.support.plugins import pip_install
from tests.support.project import commit
from tests.support.shop_code import FILES

TOP = Path(__file__).parents[2]
FOLDERS = {"bus": "bus", "kernel": "kernel", "plugins": "plugins", "plugin-manifests": "manifests"}


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    for name in ("src", *FOLDERS):
        shutil.copytree(TOP / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    commit(copy, {name: (TOP / name).read_bytes() for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore")})
    return copy


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.slow
def test_an_installed_copy_is_whole_and_works(source, way, project, tmp_path, monkeypatch):
    pytest.importorskip("hatchling")
    site = tmp_path / "site"
    if way == "wheel":
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
    pip_install(next((source / "dist").glob("*.whl")) if way == "wheel" else f"git+{source.as_uri()}", site)
    for name, installed in FOLDERS.items():
        files = [file.relative_to(source / name) for file in (source / name).rglob("*") if file.is_file()]
        assert [file for file in files if not (site / "vagus" / installed / file).is_file()] == []

    monkeypatch.setenv("PYTHONPATH", str(site))
    where = subprocess.check_output([sys.executable, "-P", "-c", "import vagus.bus; print(vagus.bus.__file__)"])
    assert where.decode().startswith(str(site))
    commit(project.root, FILES)
    project.serve()
    assert {plugin["state"] for plugin in project.json("status")["plugins"]} == {"running"}
    assert [project.http.get(path).status_code for path in ("/vagus.js", "/", "/dashboard/main.js")] == [200] * 3
    assert project.json("search", "roundCents")["candidates"][0]["file"] == "src/money.ts"
    assert project.json("lessons", "collect", "-", stdin=comment())["staged"] == 1
