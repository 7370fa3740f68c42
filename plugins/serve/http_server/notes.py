"""Tells the agent, and at a stop the person, that pages cannot report. Otherwise silence would pass for health."""

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note


class PortNotes(Actor):
    @answers(GatherNotes)
    def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        door = self.kernel.door
        # A project that has set no port has no script tag.
        problem = door.problem() if door and self.project.settings.port else None
        if problem is None:
            return ()
        if query.moment == "stop":
            return (Note("port taken, for the person", str(problem), "port", for_person=True, keep=False),)
        text = (
            f"Another program has port {self.project.settings.port}, so pages cannot report to vagus. "
            "Until it is free, hearing of no error does not mean that there is none."
        )
        return (Note("port taken", text, "port", rank=20, keep=False),)
