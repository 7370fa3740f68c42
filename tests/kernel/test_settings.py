import pytest

from vagus import ProjectSafe, ProjectSettings, Refused, Value
from vagus.kernel.daemon.places import data_home, find_root
from vagus.kernel.loading.settings import load_settings, user_file


class Options(Value):
    limit_ms: ProjectSafe[int] = 1
    endpoint: str = ""


def write_own(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(text)


def test_settings_that_their_own_class_rejects_are_refused_with_its_reason(tmp_path):
    class Range(Value):
        least: int = 0
        most: int = 9

        def __post_init__(self):
            if self.least > self.most:
                raise ValueError("least is over most")

    write_own("[p]\nleast = 10")
    with pytest.raises(Refused, match="cannot be used: least is over most"):
        load_settings(tmp_path, None).for_plugin("p", Range)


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


@pytest.mark.parametrize(
    ("variable", "text", "field", "value"),
    [
        ("VAGUS_LANGUAGE", "zh_CN", "language", "zh"),
        ("VAGUS_LANGUAGE", " EN-us ", "language", "en"),
        ("VAGUS_LANGUAGE", "", "language", "en"),
        ("VAGUS_PORT", "65535", "port", 65535),
        ("VAGUS_NAME", "Entry", "name", "Entry"),
        ("VAGUS_ALLOWED_ORIGINS", "http://a, http://b,", "allowed_origins", ("http://a", "http://b")),
        ("VAGUS_ALLOWED_ORIGINS", '["http://a"]', "allowed_origins", ("http://a",)),
    ],
)
def test_the_environments_text_is_read_as_people_write_it(tmp_path, monkeypatch, variable, text, field, value):
    monkeypatch.setenv(variable, text)
    assert getattr(load_settings(tmp_path).for_project([]), field) == value
    assert load_settings(tmp_path, ambient=False).for_project([]) == ProjectSettings()


@pytest.mark.parametrize(("word", "enabled"), [("Yes", True), ("on", True), ("no", False), ("OFF", False)])
def test_a_switch_takes_the_usual_words_and_is_found_among_other_keys(tmp_path, word, enabled):
    settings = load_settings(
        tmp_path, {"a": {"enabled": "x"}, "P": {"a": 1, "z": 1, "Enabled": word}, "z": {"enabled": "x"}}
    )
    assert settings.is_enabled("p") == enabled


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("port = 65536", "port is not valid"),
        ("port = -1", "port is not valid"),
        ('language = "fr"', "Use one of: en, zh"),
        ("p = 1", "p is a plugin, so it takes a table"),
        ("#" * 1_000_001, "over the limit of 1 MB"),
        ("a = " + "[" * 5000, "nested"),
    ],
    ids=range(6),
)
def test_a_wrong_setting_is_refused_with_the_way_to_mend_it(tmp_path, text, cause):
    (tmp_path / "vagus.toml").write_text(text)
    with pytest.raises(Refused, match=cause):
        settings = load_settings(tmp_path)
        settings.for_project(["p"])
        settings.is_enabled("p")


def test_a_file_of_exactly_the_limit_is_read_and_a_warning_is_given_once(tmp_path):
    (tmp_path / "vagus.toml").write_text("[p]\nzzz = 1\n".ljust(1_000_000, "#"))
    settings = load_settings(tmp_path)
    settings.check_unused("p")
    settings.check_unused("p")
    assert settings.warnings == ["vagus.toml: [p] zzz is not a setting."]
