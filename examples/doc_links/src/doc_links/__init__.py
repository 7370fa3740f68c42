"""A probe as a vagus plugin. It says which links are broken, and vagus works out which are new and who broke them."""

import re
from urllib.parse import unquote

import trio

from vagus import Actor, Refused, answers, hookimpl
from vagus.bus.topics.probes import Coverage, ListSubjects, Observation, Subject, Subjects, TrySubject
from vagus.bus.topics.problems import Problem
from vagus.files import read_file
from vagus.text import decode_text

MAX_FILE_BYTES = 1_000_000

#: One to another file: it has no scheme, and is more than an anchor.
_LINK = re.compile(r"\]\((?![\w+.-]+:|/)([^)#\s]+)")


class DocLinks(Actor):
    @answers(ListSubjects)
    async def list_subjects(self, query: ListSubjects) -> Subjects:
        pages = await trio.to_thread.run_sync(self.find_pages)
        changed = {change.path for change in query.changes}
        # A file that has come or gone may be the target of any page's link.
        touches_all = any(change.kind != "changed" for change in query.changes)
        subjects = tuple(Subject(page, touched=touches_all or page in changed) for page in pages)
        return Subjects(self.plugin_name, subjects, noun="page", applies=bool(pages))

    @answers(TrySubject)
    async def try_subject(self, query: TrySubject) -> Observation | None:
        if query.probe != self.plugin_name:
            return None
        try:
            problems = await trio.to_thread.run_sync(self.broken_links, query.subject)
        except (OSError, Refused) as error:
            return Observation(obstacle=f"{query.subject} could not be read: {error}")
        return Observation(problems, coverage=(Coverage(query.subject),))

    def find_pages(self) -> list[str]:
        root = self.project.root
        return sorted(file.relative_to(root).as_posix() for file in (*root.glob("*.md"), *root.glob("docs/**/*.md")))

    def broken_links(self, page: str) -> tuple[Problem, ...]:
        text = decode_text(read_file(self.project.root, page, MAX_FILE_BYTES) or b"")
        folder = (self.project.root / page).parent
        return tuple(
            Problem(f"The link to {target} leads nowhere", page, number)
            for number, line in enumerate(text.split("\n"), 1)
            for target in _LINK.findall(line)
            if not (folder / unquote(target)).exists()
        )


@hookimpl
def vagus_actors() -> list[type[Actor]]:
    return [DocLinks]
