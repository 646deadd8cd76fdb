"""Events as classes, and the kinds that every workflow may use."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ._data import Data, FieldInfo, Fields, fit, to_json
from ._failure import Failure, Misfit
from ._host import RawEvent

E = TypeVar("E", bound="Event")


class Event(Data):
    """One kind of event, named as its class is. It also carries any field that it was given and does not declare.

    The class takes the keywords `kind`, and for a request `by_id` and `answers`::

        class Word(Event):
            text: str
            count: int = Field(1, ge=1)

        class Confirm(InputRequiredEvent, by_id=True, answers=[HumanResponseEvent]):
            plan: str
    """

    __own_fields__: ClassVar[Fields] = {}
    __kind__: ClassVar[str] = "Event"
    __role__: ClassVar[str] = "plain"
    __by_id__: ClassVar[bool] = False
    __answers__: ClassVar[Sequence[type["Event"]]] = ()

    def __init_subclass__(
        cls, *, kind: str | None = None, by_id: bool | None = None, answers: Sequence[type["Event"]] | None = None
    ) -> None:
        cls.__kind__ = kind or cls.__name__
        if by_id is not None:
            cls.__by_id__ = by_id
        if answers is not None:
            cls.__answers__ = answers

    def get(self, name: str, default: Any = None) -> Any:
        """A field that may be missing."""
        return self.__dict__.get(name, default)

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.__dict__[name] = value

    def __contains__(self, name: str) -> bool:
        return name in self.__dict__


class StartEvent(Event):
    """Starts a run, with whatever fields its caller gave."""

    __own_fields__: ClassVar[Fields] = {}
    __role__ = "start"

    if TYPE_CHECKING:

        def __init__(self, **fields: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...


class StopEvent(Event):
    """Ends a run."""

    __own_fields__: ClassVar[Fields] = {"result": (Any, FieldInfo(None))}
    __role__ = "stop"

    def __init__(self, /, result: Any = ..., **fields: Any) -> None:
        super().__init__(**(fields if result is ... else {"result": result, **fields}))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class InputRequiredEvent(Event):
    """Asks a person a question."""

    __own_fields__: ClassVar[Fields] = {"prefix": (str, FieldInfo(""))}
    __role__ = "request"

    if TYPE_CHECKING:

        def __init__(self, *, prefix: str = "", **fields: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...


class HumanResponseEvent(Event):
    """A person's answer."""

    __own_fields__: ClassVar[Fields] = {"response": (str, FieldInfo())}
    __role__ = "response"

    if TYPE_CHECKING:

        def __init__(self, *, response: str, **fields: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...


class AnyEvent(Data):
    """An event of a kind that is known only when the step runs."""

    kind: str
    payload: Any

    def get(self, cls: type[E]) -> E | None:
        """The event as a `cls`, or `None` if it is of another kind or shape."""
        try:
            return cls.model_validate(self.payload) if self.kind == cls.__kind__ else None
        except Misfit:
            return None


class StepFailedEvent(Event):
    """Goes to an error handler once a step's retries are spent."""

    step: str
    input: list[AnyEvent]
    cause: str
    kind: str | None = None
    message: str
    details: Any = None
    attempts: int


def encode(event: Event) -> RawEvent:
    if not isinstance(event, Event):
        raise TypeError(f"expected an event, got {event!r:.80}")
    return event.__kind__, to_json(event.__dict__)


def decode(raw: RawEvent, classes: Sequence[type[E]]) -> E:
    kind, payload = raw
    for cls in classes:
        if cls.__kind__ == kind:
            event: E = read(cls, payload, f"event `{kind}`")
            return event
    raise Failure("bad-value", f"unexpected `{kind}`", retryable=False)


def read(hint: Any, text: str, subject: str) -> Any:
    """JSON from the host as a `hint`. Another attempt would meet the same value, so a misfit is permanent."""
    try:
        return fit(hint, json.loads(text))
    except Misfit as misfit:
        raise Failure("bad-value", f"{subject}: {misfit}", retryable=False) from None
