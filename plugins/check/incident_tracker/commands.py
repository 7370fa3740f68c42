"""`vagus incidents`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vagus import Client, pass_client
from vagus.bus.topics.incidents import (
    DismissIncident,
    Edit,
    FloodMessages,
    Frame,
    Incident,
    IncidentDetail,
    Incidents,
    InspectIncident,
    ListFloodMessages,
    ListIncidents,
    Location,
    ReadPictures,
)
from vagus.text import cut

if TYPE_CHECKING:
    from vagus import Terminal

#: Enough of an id to tell it from the others.
ID_LENGTH = 6
MESSAGE_LENGTH = 160

_OUTCOMES = {"verified": "verified as fixed", "not_recurred": "did not recur", "not_reached": "not verified"}


@click.group(invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="Also those that are fixed or dismissed.")
@click.option("--limit", type=click.IntRange(1, 20_000), help="[default: 50 in a table, all in JSON]")
@click.option("--search", default="", metavar="WORDS", help="Only those whose id, message, place or URL holds these.")
@pass_client
def incidents(client: Client, everything: bool, limit: int | None, search: str) -> None:
    """List the problems seen in the running app."""
    if click.get_current_context().invoked_subcommand is None:
        query = ListIncidents(all=everything, limit=limit or (20_000 if client.format == "json" else 50), text=search)
        found = client.ask(query)
        is_unmatched = bool(search) and not found.incidents
        client.show(
            found, (lambda terminal, _: terminal.say("No incident matches.")) if is_unmatched else _list_as_text
        )


@incidents.command()
@click.argument("incident", metavar="ID")
@pass_client
def show(client: Client, incident: str) -> None:
    """Show one incident's source, stack and history."""
    client.show(client.ask(InspectIncident(incident, wait=10)), _detail_as_text)


@incidents.command()
@click.argument("incident", metavar="ID")
@pass_client
def messages(client: Client, incident: str) -> None:
    """List the different messages of an incident that stands for many."""
    client.show(client.ask(ListFloodMessages(incident)), _messages_as_text)


@incidents.command()
@click.argument("incident", metavar="ID")
@click.option("--undo", is_flag=True, help="Open a dismissed incident again.")
@pass_client
def dismiss(client: Client, incident: str, undo: bool) -> None:
    """Stop reporting an incident that needs no fix."""
    client.show(client.ask(DismissIncident(incident, undo)), lambda out, one: out.say(f"{one.id} is {one.status}."))


@incidents.command()
@click.argument("incident", metavar="ID")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@pass_client
def pictures(client: Client, incident: str, folder: Path) -> None:
    """Save the pictures of an incident's page, before and after, in a folder."""
    id_, taken = client.ask(InspectIncident(incident, wait=0)).incident.id, client.ask(ReadPictures(incident))
    jpegs = {"before": taken.before, "after": taken.after}
    files = {folder / f"{id_[:ID_LENGTH]}-{name}.jpg": jpeg for name, jpeg in jpegs.items() if jpeg}
    if not files:
        raise click.ClickException("That incident has no pictures. Only a page's fault that throws nothing has any.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, jpeg in files.items():
            file.write_bytes(jpeg)
    except OSError as error:
        raise click.ClickException(f"The pictures could not be saved in {folder}: {error.strerror}.") from error
    client.show(list(map(str, files)), lambda terminal, paths: terminal.say("\n".join(paths)))


def _place(place: Location | Frame) -> str:
    likely = "likely " if isinstance(place, Location) and place.likely else ""
    return f"{likely}{place.file}:{place.line}" + (f" in {place.function}()" if place.function else "")


def _author(edit: Edit) -> str:
    if edit.attribution == "overlap":
        return "while several conversations' commands ran"
    if edit.attribution == "timing":
        return f"while a command of {edit.agent} ran (timing is the only evidence)"
    return f"by {edit.agent or 'a person'}"


def _status(incident: Incident) -> str:
    if incident.noise:
        return "noise"
    standings = {
        "baseline": incident.baseline,
        "pending": incident.pending,
        "flaky": incident.flaky,
        "undecided": incident.undecided,
    }
    standing = next((name for name, applies in standings.items() if applies), None)
    return standing if standing and incident.status == "open" else incident.status


def _list_as_text(terminal: "Terminal", found: Incidents) -> None:
    if not found.incidents:
        past = sum(found.counts.values())
        terminal.say(
            f"Nothing is open. --all shows {past} more."
            if past
            else "No incidents. `vagus doctor` checks that your page reports here."
        )
        return
    rows = []
    for one in found.incidents:
        short = cut(" ".join(found.found_in.get(one.id, one.message).split()), MESSAGE_LENGTH)
        problem = f"{short}\n  {_place(one.location)}" if one.location else short
        rows.append((one.id[:ID_LENGTH], _status(one), one.count, problem))
    terminal.table(["=id", "=status", ">count", "problem"], rows)
    if found.total > len(rows):
        terminal.say(f"and {found.total - len(rows):,} more; see --limit.")


def _messages_as_text(terminal: "Terminal", found: FloodMessages) -> None:
    if found.messages:
        terminal.table([">count", "message"], [(one.count, one.message) for one in found.messages])
    if found.not_kept:
        terminal.say(f"Counted, but their messages were not kept: {found.not_kept:,}.")
    elif not found.messages:
        terminal.say("That incident has only one message.")


def _detail_as_text(terminal: "Terminal", detail: IncidentDetail) -> None:
    one = detail.incident
    if detail.merged:
        terminal.say(f"{detail.merged.id} is now counted as part of this incident.\n")
    terminal.say(one.message, "bold")
    seen = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(one.last_seen))
    terminal.say(f"{one.id}, {one.kind.replace('_', ' ')}, {one.status}, x{one.count}, last seen {seen}")
    if one.flood:
        terminal.say("Its line raised many other messages, which are counted with it.")
        terminal.say(f"`vagus incidents messages {one.id[:ID_LENGTH]}` lists them.")
    if one.pending:
        terminal.say(f"It holds no stop: {one.pending}.")
    if detail.has_pictures:
        terminal.say(f"`vagus incidents pictures {one.id[:ID_LENGTH]} FOLDER` saves its page before and after.")
    if one.location:
        terminal.say(f"\n{_place(one.location)}")
    if excerpt := detail.excerpt:
        for number, line in enumerate(excerpt.lines, excerpt.first_line):
            marked = number == excerpt.marked
            terminal.say(f"{'>' if marked else ' '}{number:>5}  {line}", "bold red" if marked else "")
    if detail.frames:
        terminal.say("\nStack")
    for at, frame in enumerate(detail.frames):
        since = " (this line has changed since)" if at in detail.changed_frames else ""
        terminal.say(f"  {_place(frame)}{since}", "dim" if frame.library else "")
    if detail.actions:
        terminal.say("\nActions before it")
    for action in detail.actions:
        terminal.say(f"  {action.type} {action.selector}" + (f' "{action.name}"' if action.name else ""))
    terminal.say()
    for edit in one.suspects or filter(None, [one.edit]):
        edited = time.strftime("%H:%M:%S", time.localtime(edit.time))
        terminal.say(f"Edit:    {edit.path}, {_author(edit)}, at {edited}")
    if spot := detail.hotspot:
        coupled = f"; usually changes with {', '.join(spot.changes_with)}" if spot.changes_with else ""
        terminal.say(f"Hotspot: {spot.rank} of {spot.of}{coupled}")
    if commit := detail.commit:
        terminal.say(f"Commit:  {commit.hash[:8]} {commit.subject} ({commit.author})")
    if lesson := detail.lesson:
        terminal.say(f"Lesson:  {lesson.decision} ({lesson.file})")
    terminal.say(f"History: {', '.join(step.status for step in detail.history)}")
    if one.outcome:
        terminal.say(f"Outcome: {_OUTCOMES[one.outcome]}. {detail.proof or ''}")
    for title, diffs in (("Blamed", detail.blamed), ("Changed since", detail.fix)):
        for change in diffs:
            terminal.say(f"\n{title}: {change.path}", "bold")
            for line in change.diff.split("\n"):
                terminal.say(line, {"+": "green", "-": "red"}.get(line[:1], "dim"))
