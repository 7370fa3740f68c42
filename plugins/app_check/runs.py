"""Turns a visit's outcome into the record of a run: project files for URLs, and only the offers that may be taken."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from vagus.bus.topics.problems import FileCoverage
from vagus.plugins.app_check.guards import Guards, origin_of, place_of
from vagus.plugins.app_check.journeys import Limit, Offers, Run, name_of_step, shape_of
from vagus.plugins.app_check.judging import Finding, foreign_scripts, route_of
from vagus.plugins.app_check.visits import Control, Outcome

_NOT_A_PAGE = re.compile(
    r"\.(?:pdf|zip|gz|tgz|tar|7z|rar|dmg|exe|apk|csv|tsv|xlsx?|docx?|pptx?|json|xml|rss|atom|txt|md|ics"
    r"|png|jpe?g|gif|svg|webp|avif|ico|mp[34]|webm|wav|ogg|css|js|map|woff2?)$",
    re.IGNORECASE,
)


class ServedFiles:
    """Finds the project's file behind the name that a server or a bundler gives it."""

    def __init__(self, paths: Iterable[str], folder: str) -> None:
        """`folder` is where the server works, from the root."""
        self.paths = list(paths)
        self._folder = f"{folder}/" if folder else ""
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in self.paths:
            self._by_name[PurePosixPath(path).name].append(path)

    def find(self, served: str) -> str | None:
        name = re.sub(r"^(?:\.{0,2}/)+", "", served + "index.html" if served.endswith("/") else served)
        if "node_modules/" in name:
            return None
        namesakes = self._by_name.get(PurePosixPath(name).name, [])
        if self._folder + name in namesakes:
            return self._folder + name
        # A static folder is served without its first parts, and a base path or an absolute one adds some.
        fitting = [
            path for path in namesakes if f"/{path}".endswith(f"/{name}") or f"/{name}".endswith(self._short(path))
        ]
        return min(
            fitting, key=lambda path: (not path.startswith(self._folder), abs(len(path) - len(name))), default=None
        )

    def _short(self, path: str) -> str:
        return f"/{path.removeprefix(self._folder)}"


def run_of(outcome: Outcome, finding: Finding, origin: str, guards: Guards, files: ServedFiles, writes: bool) -> Run:
    view = outcome.view
    is_in_app = origin_of(view.url) == origin
    offers, refused = _offers(outcome, origin, guards) if is_in_app else (Offers(), [])
    return Run(
        place_of(view.url) if is_in_app else "",
        offers,
        tuple(_coverage(outcome, files)),
        tuple(dict.fromkeys(route_of(reply, origin) for reply in outcome.replies if reply.status < 400)),
        tuple(dict.fromkeys([*finding.limits, *refused])),
        frozenset(finding.problems),
        outcome.responded,
        view.filled,
        view.outline,
        foreign_scripts(outcome),
        view.asks_password,
        writes,
    )


def _coverage(outcome: Outcome, files: ServedFiles) -> Iterator[FileCoverage]:
    found: dict[str, FileCoverage] = {}
    for served in outcome.coverage:
        if path := files.find(served.file):
            before = found.get(path, FileCoverage(path))
            found[path] = FileCoverage(path, before.ran + served.ran, before.skipped + served.skipped)
    yield from found.values()


def _offers(outcome: Outcome, origin: str, guards: Guards) -> tuple[Offers, list[Limit]]:
    view, refused = outcome.view, []
    pages = [reply for reply in outcome.replies if reply.is_page]
    can_be_loaded = outcome.steps and (not pages or pages[-1].method == "GET") and "=vagus" not in view.url
    places = [place_of(view.url)] if can_be_loaded and not guards.against_link(view.url) else []
    links, controls = [], []
    for link in {link.url: link for link in view.links}.values():
        if origin_of(link.url) != origin or _NOT_A_PAGE.search(urlsplit(link.url).path):
            continue
        if guard := guards.against_link(link.url) or guards.against_words(link.label):
            refused.append(Limit(guard, f"GET {shape_of(place_of(link.url))}"))
        else:
            places.append(place_of(link.url))
            links.append((Control(link.action, ()), link.label))
    for control in view.controls:
        if guard := guards.against_words(*control.words):
            refused.append(Limit(guard, name_of_step(control.action)))
        else:
            controls.append(Control(control.action, (), control.row, control.shared, control.password))
    return Offers(tuple(dict.fromkeys(places)), tuple(controls), tuple(links)), refused
