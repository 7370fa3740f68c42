"""What the daemon and its browser process say to each other: a visit to make, and what came of it."""

from collections.abc import Mapping
from typing import Any

from vagus import Value
from vagus.bus.topics.browser import Action
from vagus.bus.topics.logins import Session, SignInResult
from vagus.bus.topics.probes import LineRange
from vagus.plugins.check.browser_probe.comparing.snapshots import DESKTOP, Snapshot
from vagus.plugins.check.shared.guard.links import Link
from vagus.plugins.check.shared.guard.rules import Guard, Refusal
from vagus.plugins.check.shared.json_shapes import LostField

#: A page that asks for one URL this often in a visit is in a loop. Polling ten times a second stays below it.
ENDLESS_REPEATS = 25
TOO_MANY_REQUESTS = 429


class Launch(Value):
    """The first line that the browser process reads."""

    #: The browsers to try, in order.
    programs: tuple[str, ...]
    sandbox: bool = True
    page_script: str = ""
    #: The patterns of the other hosts that the app may contact.
    hosts: tuple[str, ...] = ()
    #: For the browser's profile. It is removed at the end.
    folder: str = ""
    #: The daemon's own port. What an app's tag or SDK would report there is dropped.
    daemon_port: int | None = None


class Credentials(Value):
    """With no user, a window opens for a person."""

    user: str = ""
    password: str = ""
    #: Where else the form may be.
    other_urls: tuple[str, ...] = ()


class Looking(Value):
    """How a visit takes its snapshot."""

    #: The window's, as the page loads.
    width: int = DESKTOP
    #: The digests of the layouts of which there is a picture already.
    pictured: frozenset[int] = frozenset()
    #: See whether the page reads these.
    watched: tuple[LostField, ...] = ()


class Visit(Value):
    """A fresh load of one URL, and the steps to take there. With no URL, it only gets the browser and a tab ready."""

    url: str
    steps: tuple[Action, ...] = ()
    session: Session = Session()
    guard: Guard = Guard()
    #: The processes whose end is the end of the guard's leave to write.
    writes_last_with: tuple[int, ...] = ()
    #: Take the steps as a person did. Otherwise, the fields that belong to a control are filled before it is pressed.
    exact: bool = False
    #: Wait longer for the page, and find out where it is if it hangs. For a second look at a problem.
    patient: bool = False
    #: Sign in at the URL, and do nothing else.
    sign_in: Credentials | None = None
    #: It is one of several for one change. Its page is left open for a moment, and it may go on in one that is.
    shares_its_page: bool = False
    #: Also in one where other steps have been taken and undone.
    accepts_a_used_page: bool = False
    number: int = 0
    #: Stop the earlier visit that has this number. Neither gets an outcome.
    cancel: bool = False
    #: The tree's. What the browser has cached at another revision is not used.
    revision: int = 0
    #: The text of each file whose lines matter, by its path from the root.
    lines_of: dict[str, str] = {}
    #: With this, it ends with a snapshot.
    looking: Looking | None = None


class FileCoverage(Value):
    """The functions of one loaded file, by the names that stacks give them. An anonymous one is an empty string."""

    file: str
    ran: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    #: For a script in `Visit.lines_of`: the lines of its source that ran, and those that did not.
    #: A line is in both if its start ran, and a function or a statement's branch on it did not.
    ran_lines: tuple[LineRange, ...] = ()
    skipped_lines: tuple[LineRange, ...] = ()
    #: The key in `Visit.lines_of` that those lines belong to. A file that is served under no name of its own, as a
    #: template is, has this as its `file` too.
    source: str = ""


class ShownLink(Link, kw_only=True):
    #: The step that follows it without a fresh load.
    action: Action


class Control(Value):
    action: Action
    #: Its label, id, classes and form's address: whatever says what it does.
    words: tuple[str, ...]
    #: The same for the controls that each row of a list repeats; empty outside lists.
    row: str = ""
    #: It is in a navigation bar, header or footer, which pages share.
    shared: bool = False
    password: bool = False
    #: Words that tell which code it leads to: those of its handlers' source, its components' names and files, and
    #: its attributes. They are in lower case, and split at humps and signs: ``saveUser`` gives ``save`` and ``user``.
    clues: tuple[str, ...] = ()


class View(Value):
    """What a page shows once it has settled."""

    url: str = ""
    links: tuple[ShownLink, ...] = ()
    controls: tuple[Control, ...] = ()
    #: Selectors of the elements that an app fills, by whether they show anything.
    filled: tuple[str, ...] = ()
    empty: tuple[str, ...] = ()
    #: The kinds of element on it, which pages made from one template share.
    outline: str = ""
    asks_password: bool = False


class Reply(Value):
    """A server's answer to the load of a page, or to a request of its scripts."""

    method: str
    url: str
    status: int
    is_page: bool
    #: The key of the step that led to it; empty for the load.
    step: str = ""
    #: The start of an error's body, which may hold a traceback.
    body: str = ""
    #: Where a redirect led.
    location: str = ""
    #: For JSON: a digest of its keys and types, which other values of the same kinds leave as it is.
    shape: str = ""
    #: For JSON: as `fields_of` gives them, and the garbage that its own texts hold.
    fields: frozenset[str] = frozenset()
    garbage: frozenset[str] = frozenset()
    #: For a 429: as `Throttled.retry_after`.
    retry_after: str = ""


class Blocked(Value):
    refusal: Refusal
    method: str
    url: str
    #: The kind of resource, such as script, xhr or document; or control, and then `method` names the step.
    kind: str
    #: What the page asked for, before any redirect.
    asked: str = ""


class Picture(Value):
    #: As `digest_of` gives it for the layout that it shows.
    digest: int
    jpeg: bytes = b""


class FieldRead(Value):
    """The page has read a field that is lost, or one that may be its new name."""

    name: str
    is_lost: bool
    #: A line of a stack.
    frame: str


class Looked(Value):
    """The page at the end of a visit."""

    snapshot: Snapshot
    #: By width.
    pictures: dict[int, Picture] = {}
    fields_read: tuple[FieldRead, ...] = ()


class Outcome(Value):
    number: int = 0
    #: Why the visit could not be made. It says nothing of the app's code.
    failure: str = ""
    #: For a visit with no URL: the browser that started.
    program: str = ""
    #: The steps that were carried out.
    steps: tuple[Action, ...] = ()
    #: Whether the page reacted to the last step. `dead`: it did not, and by the page script's rules it should have.
    responded: bool = False
    dead: bool = False
    #: As the page script records them.
    errors: tuple[dict[str, Any], ...] = ()
    replies: tuple[Reply, ...] = ()
    blocked: tuple[Blocked, ...] = ()
    #: The requests for data, as method and URL, that had no answer when the visit ended. If a part of the view is
    #: empty, also those whose answer had only begun.
    unanswered: tuple[tuple[str, str], ...] = ()
    #: The stack of a page that computed without end, or an empty one if that could not be had.
    hang: str | None = None
    #: Other steps had been taken in its page, which may have left something behind.
    is_page_used: bool = False
    #: The page loaded itself again and again, and was left at that.
    keeps_reloading: bool = False
    view: View = View()
    #: By the names that the server gives the files.
    coverage: tuple[FileCoverage, ...] = ()
    #: The ETag of each script that has one, by its URL's path.
    etags: dict[str, str] = {}
    #: Likewise for each stylesheet, as `version_in` gives it.
    stylesheets: dict[str, str] = {}
    session: Session = Session()
    sign_in: SignInResult | None = None
    #: A JPEG, from a patient visit.
    screenshot: bytes = b""
    looked: Looked | None = None

    @property
    def throttled(self) -> Reply | None:
        """The 429 at which the visit stopped. It then says nothing of the app's code."""
        return next((reply for reply in self.replies if reply.status == TOO_MANY_REQUESTS), None)


def version_in(headers: Mapping[str, str]) -> str:
    return headers.get("etag") or headers.get("last-modified", "")
