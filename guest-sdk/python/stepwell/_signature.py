"""What a step's annotations say, and calling it by them."""

from collections.abc import Callable, Coroutine
from types import CoroutineType, MethodType
from typing import Any, get_args, get_origin

from ._context import Context
from ._data import Data
from ._events import Event
from ._hints import choices, hints_of, name_of, plain

Kinds = list[type[Event]]
Drive = Callable[[Coroutine[Any, Any, Any]], Any]
"""Runs a coroutine to its end."""


def name_of_step(function: Any) -> str:
    name: str = getattr(function, "__step__", {}).get("name") or function.__name__
    return name


class Signature:
    def __init__(self, function: Any) -> None:
        self.function = function
        self.name = name_of_step(function)
        self.model: type[Data] | None = None
        self.is_batch = False
        self.takes: list[Kinds] = []
        """The kinds of each parameter that is not the context."""
        self._parameters: list[tuple[str, bool]] = []

        inner = function.__func__ if isinstance(function, MethodType) else function
        while hasattr(inner, "__wrapped__"):
            inner = inner.__wrapped__
        code = inner.__code__
        self._hints = hints_of(inner)
        self._positional = code.co_argcount - isinstance(function, MethodType)
        for name in code.co_varnames[isinstance(function, MethodType) : code.co_argcount + code.co_kwonlyargcount]:
            if name not in self._hints:
                raise self._fault(f"its parameter `{name}` needs an annotation: an event or `Context`")
            self._add(name, plain(self._hints[name]))
        if not self.takes:
            raise self._fault("it must take an event")
        if len(self.takes) > 1 and (self.is_batch or any(len(kinds) > 1 for kinds in self.takes)):
            raise self._fault("with several events, each parameter must be of one kind, and none a list")

    def _add(self, name: str, hint: Any) -> None:
        origin = hint if type(hint) is type else get_origin(hint)
        self._parameters.append((name, origin is Context))
        if origin is Context:
            if hint is not Context and (model := get_args(hint)[0]) is not Any:
                self.model = model
        elif origin is list and get_args(hint):
            self.is_batch = True
            self.takes.append(self.kinds(get_args(hint)[0], f"`{name}`"))
        else:
            self.takes.append(self.kinds(hint, f"`{name}`"))

    def gives(self) -> tuple[Kinds, Kinds]:
        """The kinds that it may return singly, and as a batch."""
        if "return" not in self._hints:
            raise self._fault("it needs a return annotation: events, a list of them, or `None`")
        single: Kinds = []
        batch: Kinds = []
        for hint in choices(self._hints["return"]):
            if get_origin(hint) is list and get_args(hint):
                batch += self.kinds(get_args(hint)[0], "its result")
            elif hint is not type(None):
                single += self.kinds(hint, "its result")
        return single, batch

    def kinds(self, hint: Any, subject: str) -> Kinds:
        kinds = choices(hint)
        for kind in kinds:
            if get_args(kind) or not (isinstance(kind, type) and issubclass(kind, Event)):
                raise self._fault(f"{subject} is `{name_of(kind)}`, which is not a subclass of `Event`")
        return kinds

    def call(self, context: Context[Any], events: list[Event], drive: Drive) -> Any:
        """Calls the step, and then sets what it changed in place."""
        inputs = iter([events] if self.is_batch else events)
        values = [(name, context if is_context else next(inputs)) for name, is_context in self._parameters]
        output = self.function(*[value for _, value in values[: self._positional]], **dict(values[self._positional :]))
        if isinstance(output, CoroutineType):
            output = drive(output)
        for event in output if isinstance(output, list) else () if output is None else (output,):
            if not isinstance(event, Event):
                raise self._fault(f"it returned {event!r:.80}, which is not an event")
        context._state.save()
        return output

    def _fault(self, text: str) -> TypeError:
        return TypeError(f"step `{self.name}`: {text}")
