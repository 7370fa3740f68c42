"""The two kinds of message, and the topics that name them."""

import re
import typing
from fnmatch import fnmatchcase
from types import GenericAlias
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

import msgspec

from vagus.bus.errors import PluginError

Reply = TypeVar("Reply")

TOPIC = re.compile(r"[a-z][a-z0-9_]*(\.[a-z0-9_]+)+")

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform

    # msgspec passes `frozen` on to subclasses, but type checkers would have each one repeat it.
    @dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
    class _Frozen(msgspec.Struct, frozen=True):
        pass

else:

    class _Frozen(msgspec.Struct, frozen=True):
        pass


class Value(_Frozen):
    """A frozen struct: a reply, or a part of a message."""


class Message(Value):
    """What events and queries have in common. Constructors do not validate; decoding does."""

    #: A dotted, lower-case name such as ``browser.errors``.
    topic: ClassVar[str]
    #: Patterns do not match a private topic, and its text stays out of logs, dead letters and streams.
    private: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        topic = cls.__dict__.get("topic")
        if topic is not None and not (isinstance(topic, str) and TOPIC.fullmatch(topic)):
            raise PluginError(
                f"{cls.__name__}.topic must be a dotted, lower-case name with no annotation, "
                'such as: topic = "shop.order_placed"'
            )


class Event(Message):
    """Something that happened. It has any number of subscribers."""


class Query(Message, Generic[Reply]):
    """A question with one answerer, or `many`. Its docstring describes it in ``--help``, OpenAPI and MCP."""

    #: Seconds that an asker waits, unless it names its own time-out.
    time_limit: ClassVar[float] = 30.0
    #: The name under which agents get this query as an MCP tool; None keeps it from them.
    agent_tool: ClassVar[str | None] = None
    #: Any number of plugins may answer it. It is asked with `ask_all`, and from outside its answer is a list.
    many: ClassVar[bool] = False
    #: "none" if it only reads; "local" if it changes only vagus's own data, and destroys nothing. Agents run such a
    #: tool without asking the user, and a command can answer a "none" query from inside a sandbox.
    side_effects: ClassVar[Literal["none", "local", "unknown"]] = "unknown"


def topic_of(kind: type[Message]) -> str:
    """The topic of a message type, or an error that says how to give it one."""
    try:
        return kind.topic
    except AttributeError:
        raise PluginError(f'{kind.__name__} has no topic. Add a line such as: topic = "shop.order_placed"') from None


def reply_type(query: type[Query[Any]]) -> Any:
    """The ``X`` in ``class Q(Query[X])``."""
    for ancestor in query.__mro__:
        for parent in ancestor.__dict__.get("__orig_bases__", ()):
            if typing.get_origin(parent) is Query:
                return typing.get_args(parent)[0]
    return Any


def has_many_answerers(query: type[Query[Any]]) -> bool:
    return query.many is True  # a query may also have a field of that name


def answer_type(query: type[Query[Any]]) -> Any:
    """What an asker outside the process gets."""
    return GenericAlias(list, reply_type(query)) if has_many_answerers(query) else reply_type(query)


def matches(pattern: str, topic: str, *, private: bool = False) -> bool:
    """Whether a topic or a pattern such as ``browser.*`` selects ``topic``. A private topic must be named."""
    return pattern == topic or (not private and fnmatchcase(topic, pattern))
