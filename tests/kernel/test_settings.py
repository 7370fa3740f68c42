import pytest

from vagus import ProjectSafe, Refused, Value
from vagus.kernel.daemon.places import data_home, find_root
from vagus.kernel.loading.settings import load_settings, user_file


class Options(Value):
    limit_ms: ProjectSafe[int] = 1
    endpoint: str = ""


def write_own(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(text)


def test_each_layer_overrides_the_one_before(tmp_path, monkeypatch):
    def limit(flags=None):
        return load_settings(tmp_path, flags).for_plugin("p", Options).limit_ms

    assert limit() == 1
    write_own("[p]\nlimit_ms = 2")
    assert limit() == 2
    (tmp_path / "vagus.toml").write_text("[p]\nlimit_ms = 3")
    assert limit() == 3
    monkeypatch.setenv("VAGUS_P__LIMIT_MS", "4")
    assert (limit(), limit({"p": {"limit_ms": 5}})) == (4, 5)


def test_a_repository_sets_only_what_is_marked_safe(tmp_path):
    write_own("[q]\nenabled = false")
    (tmp_path / "vagus.toml").write_text('allowed_origins = ["x"]\n[p]\nendpoint = "x"\n[q]\nenabled = true')
    settings = load_settings(tmp_path)
    assert settings.for_plugin("p", Options).endpoint == ""
    assert settings.for_project(["p", "q"]).allowed_origins == ()
    assert not settings.is_enabled("q")
    assert len(settings.warnings) == 3


def test_a_misspelt_key_is_named_with_the_nearest(tmp_path):
    (tmp_path / "vagus.toml").write_text("[p]\nlimt_ms = 3")
    settings = load_settings(tmp_path)
    settings.for_plugin("p", Options)
    assert "limt_ms is not a setting. Did you mean limit_ms?" in settings.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    (tmp_path / "vagus.toml").write_bytes('Name = "商店"\r\n\r\n[P]\r\nLimit-MS = 3\r\n'.encode(encoding))
    settings = load_settings(tmp_path)
    assert (settings.for_project(["p"]).name, settings.for_plugin("p", Options).limit_ms) == ("商店", 3)


@pytest.mark.parametrize(("text", "cause"), [("port = ", "not valid TOML"), ('port = "x"', "port is not valid")])
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "vagus.toml").write_text(text)
    with pytest.raises(Refused, match=cause):
        load_settings(tmp_path).for_project([])


def test_the_root_is_the_argument_then_the_variable_then_the_nearest_mark(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    assert find_root(start=str(tmp_path / "a/b")) == (str(tmp_path / "a/b"), False)
    (tmp_path / "vagus.toml").touch()
    assert find_root(start=str(tmp_path / "a/b")) == (str(tmp_path), True)
    monkeypatch.setenv("USER_PROJECT_ROOT", str(tmp_path / "a"))
    assert find_root()[0] == str(tmp_path / "a")
    assert find_root(str(tmp_path / "a/b"))[0] == str(tmp_path / "a/b")


def test_the_data_folder_is_the_one_that_platformdirs_names(monkeypatch):
    import platformdirs

    monkeypatch.delenv("VAGUS_HOME")
    assert data_home() == platformdirs.user_data_dir("vagus", appauthor=False)
