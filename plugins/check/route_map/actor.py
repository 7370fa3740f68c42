"""Answers from the source as it is at one revision."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from vagus import Actor, answers
from vagus.bus.topics.routes import MapLines, Reached, ReadRoutes, RouteMap
from vagus.plugins.toolkit.repository.project_files import ProjectFile, list_files

if TYPE_CHECKING:
    from vagus.plugins.check.route_map.app_map import AppMap


class RouteMapper(Actor):
    async def start(self) -> None:
        self._map: AppMap | None = None
        self._listing = trio.Lock()
        self._revision: int | None = None
        self._files: Sequence[ProjectFile] = ()

    @answers(ReadRoutes)
    async def read_routes(self, query: ReadRoutes) -> RouteMap:
        app_map, files = await self._at(query.revision)
        return await trio.to_thread.run_sync(app_map.routes, files)

    @answers(MapLines)
    async def map_lines(self, query: MapLines) -> dict[str, Reached]:
        app_map, files = await self._at(query.revision)
        return await trio.to_thread.run_sync(app_map.reached, query.lines, files)

    async def _at(self, revision: int | None) -> tuple["AppMap", Sequence[ProjectFile]]:
        """Listing the tree takes a while, and a stop often comes when nothing has changed."""
        async with self._listing:
            self._map = self._map or await trio.to_thread.run_sync(_new_map, self.project.root)
            if revision is None or revision != self._revision:
                self._files, self._revision = await trio.to_thread.run_sync(list_files, self.project.root), revision
            return self._map, self._files


def _new_map(root: Path) -> "AppMap":
    from vagus.plugins.check.route_map.app_map import AppMap  # large, and a project with no app never needs it

    return AppMap(root)
