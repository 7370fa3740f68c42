"""What happens in the user's browser: behaviors, errors, and pages that load and update.

Behaviors and errors are two numbered streams. A batch's ``number`` only ever grows, and its ``after`` is the number
of the batch before it, so a consumer can tell that it missed one and read the stream again from its own position.
A batch with no number, as a host app publishes it, is simply taken as new.

Times in records are milliseconds since 1970, as pages send them.
"""

from typing import Annotated, Any, Literal

import msgspec

from vagus.bus.messages import Event, Query, Value

BehaviorType = Literal["click", "rage_click", "dead_click", "scroll", "hover", "edit"]
ErrorType = Literal["runtime", "unhandled_rejection", "console"]
PageEventType = Literal["load", "update", "settled", "alive", "close"]
Number = Annotated[int, msgspec.Meta(description="This batch's place in its stream; 0 if it has none", ge=0, lt=2**62)]
After = Annotated[int, msgspec.Meta(description="The number of the batch before", ge=0, lt=2**62)]
Imported = Annotated[bool, msgspec.Meta(description="Old records from a detail file, which are no news")]
Newest = Annotated[int, msgspec.Meta(description="At most this many records, the newest", ge=0, le=100_000)]


class Page(Value):
    """The document that a record came from."""

    id: str = ""
    url: str = ""
    #: The code that ran is at least this fresh: the load, or the last hot update. 0 if the sender does not say.
    code_at: float = 0


class Action(Value):
    """Something that the user did."""

    type: str = "click"
    selector: str = ""
    tag: str = ""
    name: str | None = None
    timestamp: float = 0
    #: The same for the same action, across reloads and rebuilds.
    key: str = ""


class Behavior(Value):
    """A click, scroll, hover or edit."""

    id: str
    type: BehaviorType
    timestamp: float = 0
    selector: str = ""
    tag: str = ""
    name: str | None = None
    element_id: str | None = None
    test_id: str | None = None
    #: The stack of the code that made the element, where the framework keeps one.
    stack: str = ""
    #: As `Action.key`.
    key: str = ""
    #: How many errors followed it, and whether the page reacted; null if the sender does not watch for that.
    errors: int | None = None
    responded: bool | None = None
    page: Page | None = None


class Trigger(Value):
    """What set an error off: an `action`, the page's `load`, a hot `update`, or nothing (`idle`)."""

    type: str
    #: The action's key, and how many milliseconds earlier it was.
    key: str = ""
    delay: float = 0


class PageError(Value):
    """An error in a page."""

    id: str
    message: str
    error_type: ErrorType = "runtime"
    timestamp: float = 0
    #: exception, rejection, console, render, request, resource or compile; empty if the sender does not say.
    kind: str = ""
    name: str = ""
    stack: str = ""
    #: A script's URL, or for a compile error the source file, with the position in it.
    file: str = ""
    line: int | None = None
    column: int | None = None
    #: How many occurrences the record stands for.
    count: int = 1
    actions: tuple[Action, ...] = ()
    trigger: Trigger | None = None
    page: Page | None = None
    #: For a compile error, the text of its line, if the compiler quoted it.
    code: str = ""
    #: The URLs of the page's scripts, if the stack is in code that webpack evaluates: one of them holds its text.
    scripts: tuple[str, ...] = ()


class BehaviorsRecorded(Event):
    """A batch of behaviors was stored, or all of them were deleted."""

    topic = "browser.behaviors"

    behaviors: tuple[Behavior, ...] = ()
    cleared: Annotated[bool, msgspec.Meta(description="Everything before this batch was deleted")] = False
    imported: Imported = False
    number: Number = 0
    after: After = 0


class ErrorsRecorded(Event):
    """A batch of errors was stored, or all of them were deleted."""

    topic = "browser.errors"

    errors: tuple[PageError, ...] = ()
    cleared: Annotated[bool, msgspec.Meta(description="Everything before this batch was deleted")] = False
    imported: Imported = False
    number: Number = 0
    after: After = 0


class PageChanged(Event):
    """A page loaded, heard of a hot update, settled after either, is still open, or closed. These are not stored."""

    topic = "browser.page"

    type: PageEventType
    page: Page
    timestamp: float = 0
    #: For `settled`: how many errors the load or update raised, and whether a compile error stands.
    errors: int = 0
    broken: bool = False


class ReadBehaviors(Query[tuple[BehaviorsRecorded, ...]]):
    """Read the stored batches of behaviors after a number, the oldest first."""

    topic = "browser.read_behaviors"

    after: After = 0
    newest: Newest = 100_000


class ReadErrors(Query[tuple[ErrorsRecorded, ...]]):
    """Read the stored batches of errors after a number, the oldest first."""

    topic = "browser.read_errors"

    after: After = 0
    newest: Newest = 100_000


class Rejection(Value):
    """Why one record of a batch was not stored."""

    index: int
    error: str


class Receipt(Value):
    """What became of a batch."""

    #: How many records were stored now.
    count: int
    #: The indexes of those whose id was stored already.
    duplicates: tuple[int, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    #: False if the disk could not be written, so that the records are in memory only.
    durable: bool = True


class SubmitRecords(Query[Receipt]):
    """Store browser records, given as `POST /errors` and `POST /behaviors` take them, and publish them."""

    topic = "browser.submit"

    kind: Literal["errors", "behaviors"]
    records: tuple[Any, ...]


class GetPageScript(Query[str]):
    """Get the page script, to inject it. If `window.__vagusSink(route, record)` exists, it gets every record."""

    topic = "browser.page_script"
