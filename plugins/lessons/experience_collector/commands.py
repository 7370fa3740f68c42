"""`vagus lessons`."""

from typing import TYPE_CHECKING, Any

import click

from vagus import Client, pass_client, read_input
from vagus.bus.topics.lessons import (
    Accepted,
    AcceptLessons,
    Candidate,
    Collected,
    CollectLessons,
    Learned,
    LearnLessons,
    LessonContext,
    LessonList,
    ListLessons,
    Recalled,
    RecallLessons,
    RejectLessons,
    Restored,
    RestoreLessons,
)
from vagus.text import counted, decode_text, quoted

if TYPE_CHECKING:
    from vagus import Terminal

MAX_REPLY_BYTES = 16 * 2**20

filtered_option = click.option("--filtered", "--all", is_flag=True, help="Also the candidates that were filtered.")


@click.group()
def lessons() -> None:
    """Collect, review and recall what agents learn."""


@lessons.command()
@click.argument("file", metavar="FILE|-")
@click.option("--req", "req_id", default="", help="The requirement's id.")
@click.option("--title", default="", help="The requirement's title.")
@click.option("--description", default="", help="The requirement's description.")
@click.option("--stage", default="", help="The phase of work.")
@click.option("--acceptance", "acceptance_summary", default="", help="A summary of the acceptance criteria.")
@click.option("--key-decision", "key_decisions", multiple=True)
@click.option("--pointer", "pointers", multiple=True)
@pass_client
def collect(client: Client, file: str, **context: Any) -> None:
    """Stage the EXP-CANDIDATE comments in an agent's reply."""

    def as_text(terminal: "Terminal", got: Collected) -> None:
        terminal.say(f"Found {got.found}: {got.staged} staged, {got.filtered} filtered, {got.duplicates} repeated.")
        terminal.warn(got.notes)
        if got.unreadable:
            terminal.warn([f"skipped {counted(got.unreadable, 'comment')} with no JSON object."])
        if got.staged:
            terminal.say("`vagus lessons review` goes through them.")

    text = decode_text(read_input(file, MAX_REPLY_BYTES))
    client.show(client.ask(CollectLessons(text, LessonContext(**context))), as_text)


@lessons.command()
@pass_client
def learn(client: Client) -> None:
    """Search this project's logs for command errors that recur."""

    def as_text(terminal: "Terminal", got: Learned) -> None:
        read = f"Read {counted(got.commands, 'command')} in {counted(got.conversations, 'conversation')}"
        terminal.say(f"{read}: {counted(got.recurring, 'recurring error')}, {len(got.ids)} newly staged.")
        if got.ids:
            terminal.say("`vagus lessons review` goes through them.")

    client.show(client.ask(LearnLessons()), as_text)


@lessons.command("list")
@filtered_option
@click.option("--rejected", is_flag=True, help="Also the candidates that you turned down.")
@pass_client
def list_lessons(client: Client, filtered: bool, rejected: bool) -> None:
    """List the candidates that wait, and the accepted lessons."""

    def as_text(terminal: "Terminal", found: LessonList) -> None:
        if found.candidates:
            terminal.table(["=candidate", "=status", "decision"], map(_candidate_row, found.candidates))
            terminal.say()
        if found.lessons:
            rows = [
                ("stale" if one.stale and one.status == "active" else one.status, f"{one.title}\n  {one.id}")
                for one in found.lessons
            ]
            terminal.table(["=status", "lesson"], rows)
        if not (found.candidates or found.lessons or found.problems):
            terminal.say("No lessons yet. Agents propose them, and `vagus init` tells them how.")
        terminal.warn(found.problems)

    client.show(client.ask(ListLessons(filtered, rejected)), as_text)


def _candidate_row(one: Candidate) -> tuple[str, str, str]:
    is_doubtful = one.status == "staged" and one.evaluation.requires_human_judgment
    related = [f"contradicts {old.id}, which accepting it deprecates" for old in one.deprecates]
    if one.related and one.related.relation == "repeats":
        related.append(f"repeats {one.related.id}")
    remark = "\n  ".join(filter(None, [one.summary, one.evaluation.filter_reason, *related]))
    return one.id, "doubtful" if is_doubtful else one.status, remark


@lessons.command()
@filtered_option
@pass_client(formats=())
def review(client: Client, filtered: bool) -> None:
    """Go through the candidates one by one."""
    terminal = client.terminal
    found = client.ask(ListLessons(filtered))
    terminal.warn(found.problems)
    for number, one in enumerate(found.candidates, 1):
        terminal.say(f"\n[{number}/{len(found.candidates)}] {one.decision}", "bold")
        fields = [("When", one.trigger), *(("Not", text) for text in one.alternatives), ("Signal", one.signal)]
        fields += [("Fix", one.solution), ("Verify", one.verify), ("Files", ", ".join(one.pointers))]
        fields += [("Verdict", one.evaluation.filter_reason or one.evaluation.decision_shape_quality.reason)]
        fields += [("Reuse", one.evaluation.reusability.overall)]
        fields += [("Contradicts", f"{old.title} ({old.file}), which accepting deprecates") for old in one.deprecates]
        if one.related and one.related.relation == "repeats":
            fields += [("Repeats", f"{one.related.title} ({one.related.file})")]
        for label, text in fields:
            if text:
                terminal.say(f"  {label + ':':<8} {text}")
        choices = ["accept", "reject", "skip", "quit"]
        if one.related and one.related.relation == "repeats":
            choices.insert(1, "merge")
        question = ", ".join(f"({choice[0]}){choice[1:]}" for choice in choices)
        letters = click.Choice([*(choice[0] for choice in choices), *choices], case_sensitive=False)
        answer = click.prompt(question, type=letters, default="s", show_choices=False)[0]
        if answer == "q":
            return
        if answer == "r":
            client.ask(RejectLessons((one.id,)))
        elif answer != "s":
            _accepted_as_text(terminal, client.ask(AcceptLessons((one.id,), merge=answer == "m")))
    terminal.say("That was the last." if found.candidates else "No candidates are waiting.")


@lessons.command()
@click.argument("ids", nargs=-1, metavar="ID...")
@click.option("--all", "everything", is_flag=True, help="Every staged candidate.")
@click.option("--merge", is_flag=True, help="Fold a near-repeat into the lesson that it repeats.")
@click.option(
    "--replaces", multiple=True, metavar="LESSON", help="Deprecate this, in place of any contradiction found."
)
@pass_client
def accept(client: Client, ids: tuple[str, ...], everything: bool, merge: bool, replaces: tuple[str, ...]) -> None:
    """Write candidates as lessons, into .workflow/context/experience/."""
    client.show(client.ask(AcceptLessons(ids, everything, merge, replaces or None)), _accepted_as_text)


def _accepted_as_text(terminal: "Terminal", done: Accepted) -> None:
    for one in done.accepted:
        terminal.say(f"{'Merged into' if one.merged else 'Wrote'} {one.file}")
        terminal.warn(f"it contradicts {old}, which is now deprecated." for old in one.deprecated)
        if one.deprecated and len(done.accepted) == 1:
            terminal.say(f"`vagus lessons restore {one.candidate}` undoes that.")
        if one.resembles:
            terminal.warn([f"it nearly repeats {one.resembles}; --merge folds such a candidate in."])
    if not done.accepted:
        terminal.say("No candidates are waiting.")


@lessons.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@pass_client
def reject(client: Client, ids: tuple[str, ...]) -> None:
    """Turn candidates down. They are not staged again."""
    rejected = client.ask(RejectLessons(ids))
    client.show(rejected, lambda terminal, done: terminal.say(f"Rejected {', '.join(done.rejected)}."))


@lessons.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@pass_client
def restore(client: Client, ids: tuple[str, ...]) -> None:
    """Undo rejections, or a recent acceptance. `vagus lessons list --rejected` has the ids of the rejected."""

    def as_text(terminal: "Terminal", done: Restored) -> None:
        if staged := [id_ for id_ in done.restored if id_ not in done.filtered]:
            terminal.say(f"Staged {', '.join(staged)} again.")
        if done.filtered:
            terminal.say(f"Put {', '.join(done.filtered)} back among the filtered candidates.")
        for lesson in done.reactivated:
            terminal.say(f"The lesson {lesson} is active again.")

    client.show(client.ask(RestoreLessons(ids)), as_text)


@lessons.command()
@click.argument("text", nargs=-1)
@click.option("--file", "files", multiple=True, help="A file that the lesson points at.")
@click.option("--error", default="", help="An error that the lesson was recorded against.")
@click.option("--limit", "--top", type=click.IntRange(1, 100), default=3, help="How many lessons.  [default: 3]")
@click.option("--unasked", is_flag=True, help="Only sure matches, as a briefing gives them.")
@pass_client
def recall(
    client: Client, text: tuple[str, ...], files: tuple[str, ...], error: str, limit: int, unasked: bool
) -> None:
    """Find the lessons for a task, a file or an error."""

    def as_text(terminal: "Terminal", found: Recalled) -> None:
        for one in found.lessons:
            terminal.say(quoted(one.decision, 600), "bold")
            solution = quoted(one.solution, 600) if one.solution else ""
            details = [solution, f"{one.file} (by {one.cue}, {one.score:.2f}{', stale' if one.stale else ''})"]
            terminal.say("\n".join(f"  {line}" for line in details if line))
        if not found.lessons:
            terminal.say("No lesson matches.")
        terminal.warn(filter(None, [found.note]))

    query = RecallLessons(" ".join(text), tuple(map(client.path, files)), error, limit, unasked)
    client.show(client.ask(query), as_text)
