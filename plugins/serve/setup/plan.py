"""What `vagus init` changes: for one project, for a user, and to undo either."""

import contextlib
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from vagus import Client, Refused
from vagus.agents import Agent, Scope, Setting
from vagus.files import SETTINGS_FILE, data_home, settings_file, work_tree_roots
from vagus.plugins.serve.setup.drafts import MAX_FILE_BYTES, Drafts
from vagus.plugins.serve.setup.ignoring import find_repository
from vagus.plugins.serve.setup.json_text import parse_json
from vagus.plugins.serve.setup.links import ProjectLinks, check_user_link
from vagus.plugins.serve.setup.merging import hook_commands, with_setting, without_setting
from vagus.plugins.serve.setup.wiring import project_settings, settings_of
from vagus.plugins.toolkit.source.files import read_bytes
from vagus.ports import choose_port
from vagus.text import decode_text, parse_toml

_BARE_PROGRAM = re.compile(r'"vagus-hook[ .]|command"?\s*[:=]\s*\[?\s*"vagus"')
_BARE_HOOK = re.compile(r"vagus-hook[ .]")


def text_at(path: Path) -> str:
    """For looking only: it follows links, and gives nothing for what cannot be read."""
    return decode_text(read_bytes(path, MAX_FILE_BYTES) or b"")


def has_hooks(root: Path, settings: Iterable[Setting]) -> bool:
    return any(hook_commands(text_at(root / one.file)) for one in settings if one.purpose == "hooks")


class UserPlan:
    def __init__(self) -> None:
        self.drafts = Drafts(Path.home().resolve(), Path(data_home()), check_user_link)

    def wire(self, agent: Agent, seconds: int) -> None:
        settings = settings_of(agent, "user", seconds)
        if not settings:
            raise Refused(f"{agent.name} has no settings for all projects. Run `vagus init` in each.")
        for setting in settings:
            self.drafts.change(setting.file, partial(with_setting, setting))

    def undo(self, agents: Iterable[Agent]) -> None:
        _take_out(self.drafts, [setting for agent in agents for setting in settings_of(agent, "user")])


class ProjectPlan:
    def __init__(self, client: Client, every_agent: Sequence[Agent]) -> None:
        self._client, self._root, self._every_agent = client, client.root, every_agent
        self.drafts = Drafts(self._root, Path(client.state), ProjectLinks(self._root, every_agent).check)
        self._git = find_repository(self._root)
        #: The files that name the programs without their folder.
        self.portable: list[str] = []
        self.warnings: list[str] = []

    def identify(self, own_port: int | None) -> tuple[str, int]:
        """The project's name and port. Whichever vagus.toml lacks is put in."""
        self._client.settings()  # refuses a file with a mistake in it
        path = Path(settings_file(self._root) or self._root / SETTINGS_FILE)
        known = {key.lower(): value for key, value in parse_toml(text_at(path)).items()}
        name = known.get("name") or re.sub(r"[^\w.-]+", "-", self._root.name).strip("-") or "project"
        port = int(known["port"]) if "port" in known else choose_port(self._root, own_port)
        wanted = {"name": json.dumps(name, ensure_ascii=False), "port": port}
        lines = [f"{key} = {value}" for key, value in wanted.items() if key not in known]
        if lines and path.parent == self._root:  # a linked work tree may use the main one's
            self.drafts.change(SETTINGS_FILE, lambda text, newline: newline.join([*lines, text]))  # before any table
        return str(name), port

    def wire(self, agent: Agent, seconds: int, *, shared: bool, status_line: bool) -> None:
        scope: Scope = "shared" if shared or self._has_team_hooks(agent) else "personal"
        is_wired_for_user = scope == "personal" and has_hooks(self._root, settings_of(agent, "user"))
        wanted = []
        portable_twins = settings_of(agent, scope, seconds, portable=True)
        for setting, portable in zip(settings_of(agent, scope, seconds), portable_twins, strict=True):
            if is_wired_for_user and (setting.purpose in ("hooks", "mcp") or self._is_refused(setting.file)):
                continue
            if setting.purpose == "statusline" and (not status_line or self._would_override(setting)):
                continue
            wanted.append(portable if scope == "shared" or self._is_for_the_team(agent, setting.file) else setting)
        places = {(setting.file, setting.purpose) for setting in wanted}
        self._take_out_personal(
            [one for one in settings_of(agent, "personal") if (one.file, one.purpose) not in places]
        )
        for setting in wanted:
            self.drafts.change(setting.file, partial(with_setting, setting))
        self._renew_team_hooks(agent, seconds)
        self._sort_for_git(agent, wanted, portable_twins)

    def undo(self, agents: Sequence[Agent]) -> None:
        """A file that an agent which stays also reads is left as it is."""
        staying = [one for one in self._every_agent if one.name not in {agent.name for agent in agents}]
        needed = {
            (self._root / setting.file).resolve()
            for agent in staying
            if has_hooks(self._root, project_settings(agent))
            for setting in project_settings(agent)
        }
        settings = [one for agent in agents for one in project_settings(agent)]
        settings = [one for one in settings if (self._root / one.file).resolve() not in needed]
        for file in sorted({one.file for one in settings if "vagus" in text_at(self._root / one.file)}):
            if self._is_refused(file):
                self.warnings.append(f"{file} is a link that init does not follow. Take vagus out of it yourself.")
        settings = [one for one in settings if not self._is_refused(one.file)]
        _take_out(self.drafts, settings)
        if not staying and not self._is_refused(SETTINGS_FILE):
            self.drafts.restore(SETTINGS_FILE)
        # All work trees of a repository share one list of ignored files.
        other_trees = [Path(root) for root in work_tree_roots(str(self._root)) if Path(root) != self._root]
        if self._git and not staying and not other_trees:
            self.drafts.restore(self._git.exclude_file)
        names = [self.drafts.real_name(one.file) for one in settings]
        self._exclude([], [name for name in names if not any("vagus" in text_at(tree / name) for tree in other_trees)])

    def _has_team_hooks(self, agent: Agent) -> bool:
        """In a file of their own, where personal ones would run beside them; and they can find the program."""
        personal = {setting.file for setting in settings_of(agent, "personal")}
        only_shared = [setting for setting in settings_of(agent, "shared") if setting.file not in personal]
        return has_hooks(self._root, only_shared) and shutil.which("vagus-hook") is not None

    def _renew_team_hooks(self, agent: Agent, seconds: int) -> None:
        """The agent runs them also where personal ones or the user's do the work, so they must not stay outdated."""
        for setting in settings_of(agent, "shared", seconds):
            if setting.purpose != "hooks" or self._is_refused(setting.file):
                continue
            if any(_BARE_HOOK.match(command) for command in hook_commands(self.drafts.text(setting.file))):
                self.drafts.change(setting.file, partial(with_setting, setting))

    def _is_for_the_team(self, agent: Agent, file: str) -> bool:
        """Git tracks it; or it is of a kind that teams commit, is not ignored, and holds more than our paths."""
        if self._git is None:
            return False
        real = self.drafts.real_name(file)
        if self._git.tracks(real):
            return True
        ours, text = [one for one in settings_of(agent, "shared") if one.file == file], text_at(self._root / real)
        if not ours or not text.strip() or self._git.ignores(real):
            return False
        theirs = text
        with contextlib.suppress(Refused):  # a change to the file will name its mistake
            for setting in ours:
                theirs = without_setting(setting, theirs, "\n")
        return bool(theirs or _BARE_PROGRAM.search(text))

    def _would_override(self, setting: Setting) -> bool:
        for file in setting.unless_in:
            with contextlib.suppress(Refused):  # the agent skips such a file too
                if parse_json(text_at(self._root / file)).keys() & setting.content:
                    return True
        return False

    def _is_refused(self, file: str) -> bool:
        try:
            self.drafts.real_name(file)
        except Refused:
            return True
        return False

    def _take_out_personal(self, settings: Iterable[Setting]) -> None:
        for setting in settings:
            if self._is_refused(setting.file) or "vagus" not in self.drafts.text(setting.file):
                continue
            if self._git is None or not self._git.tracks(self.drafts.real_name(setting.file)):
                self.drafts.change(setting.file, partial(without_setting, setting))

    def _sort_for_git(self, agent: Agent, written: list[Setting], portable_twins: list[Setting]) -> None:
        """Personal files are those with this machine's paths, and those of a kind that no team commits."""
        team_kinds = {setting.file for setting in settings_of(agent, "shared")}
        with_paths = {one.file for one in written if one not in portable_twins}
        files = {one.file for one in written}
        own_kinds = {file for file in files - team_kinds if self.drafts.real_name(file) == file}
        personal = with_paths | own_kinds
        self.portable += sorted({one.file for one in written if one.purpose in ("hooks", "mcp")} - with_paths)
        self._exclude(list(map(self.drafts.real_name, personal)), list(map(self.drafts.real_name, files - personal)))

    def _exclude(self, added: list[str], removed: list[str]) -> None:
        if self._git:
            untracked = [name for name in added if not self._git.tracks(name)]
            self.drafts.change(self._git.exclude_file, partial(self._git.with_exclusions, untracked, removed))


def _take_out(drafts: Drafts, settings: Sequence[Setting]) -> None:
    """A file that is as init left it gets its old bytes back. From those, and from any other, our part is taken out."""
    for file in dict.fromkeys(setting.file for setting in settings):
        drafts.restore(file)
    for setting in settings:
        if "vagus" in drafts.text(setting.file):
            drafts.change(setting.file, partial(without_setting, setting))
