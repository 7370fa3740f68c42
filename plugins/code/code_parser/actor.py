from functools import partial

import trio

from vagus import Actor, answers
from vagus.bus.topics.kernel import Progress
from vagus.bus.topics.syntax import OutlineText, ParsedFile, ParseFiles, TextOutline
from vagus.plugins.code.code_parser import cache
from vagus.plugins.code.code_parser.texts import outline_text
from vagus.plugins.code.shared.languages import Languages

#: Files in one turn. Another asker waits for no more than these.
BATCH = 100


class CodeParser(Actor):
    async def start(self) -> None:
        self._store = await self.open_store(cache.MIGRATIONS)
        self._languages = Languages(self.provided("languages"))
        self._cache = cache.Cache(self.project.root, self._languages)
        self._turn = trio.Lock()  # or two who ask for one file would both find it missing

    @answers(ParseFiles)
    async def parse_files(self, query: ParseFiles) -> dict[str, ParsedFile]:
        found: dict[str, ParsedFile] = {}
        for start in range(0, len(query.paths), BATCH):
            paths = query.paths[start : start + BATCH]
            async with self._turn:
                files, new_rows = await self._store.read(partial(self._cache.look_up, paths=paths, part=query.part))
                if new_rows:
                    await self._store.write(partial(cache.save, rows=new_rows))
            found |= files
            if query.label and new_rows and len(query.paths) > BATCH:
                self.publish(Progress(query.label, start + len(paths), len(query.paths)))
        return found

    @answers(OutlineText)
    async def outline_text(self, query: OutlineText) -> TextOutline:
        language = self._languages.of(query.path)
        return await trio.to_thread.run_sync(outline_text, language, query.text) if language else TextOutline()
