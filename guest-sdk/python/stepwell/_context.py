"""What a step may ask of the run that called it."""

import json
import math
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from ._data import Data, to_json
from ._events import Event, HumanResponseEvent, InputRequiredEvent, decode, encode, read
from ._host import CallInfo, Host, Path, RawEvent
from ._state import State
from ._store import Ready, Store
from .clients import Files, Http, Index, Llm, Mcp, Sandbox, Workflow

if TYPE_CHECKING:
    import typing_extensions

    S = typing_extensions.TypeVar("S", default=Any)
else:
    S = TypeVar("S")
E = TypeVar("E", bound=Event)

Key = str | Sequence[str]
"""A place in the state. A string is one key, dots and all; a list is a path, and `[]` the whole state."""
Seconds = float | timedelta


def _path(key: Key) -> Path:
    path = (key,) if isinstance(key, str) else tuple(key)
    for part in path:
        if not isinstance(part, str):
            raise TypeError(f"a key of the state is a string, not {part!r}")
    return path


def milliseconds(time: Seconds) -> int:
    seconds = time.total_seconds() if isinstance(time, timedelta) else time
    return math.ceil(min(max(round(seconds * 1000, 6), 0), 2**64 - 1))


class Context(Generic[S]):
    """A step's line to its run. `Context[Model]` also holds the state to that class's schema.

    State changes and sent events take effect together when the step returns or begins a wait, or not at all::

        @step(asks=True)
        def close(ctx: Context, ticket: Ticket) -> StopEvent:
            title = ctx.call("tickets", "title", ticket.id)
            if ctx.approve(f"Close {title}?"):
                ctx.append("closed", ticket.id)
            return StopEvent(ctx.get("closed", []))
    """

    def __init__(self, host: Host, model: type[Data] | None = None) -> None:
        self._host = host
        self._model = model
        self._state = State(host)

    def get(self, key: Key, default: Any = None, *, as_type: Any = Any) -> Any:
        """The value at `key`, with this call's own changes. If it is then changed in place, it is set."""
        return self._state.get(_path(key), default, as_type)

    def set(self, key: Key, value: Any) -> None:
        """Replaces the value at `key`. If this call read it and another has changed it since, this call runs again."""
        self._state.update(_path(key), "set", value)

    @contextmanager
    def edit(self, key: Key, default: Any, *, as_type: Any = Any) -> Iterator[Any]:
        """For `with`: a list or an object from `get`, which is set when the block ends even if it is unchanged."""
        value = self.get(key, default, as_type=as_type)
        yield value
        self.set(key, value)

    def delete(self, key: Key) -> None:
        """Removes `key`, if it is there."""
        self._state.update(_path(key), "delete", None)

    def add(self, key: Key, amount: float) -> None:
        """Adds to the number at `key`, or to 0. It applies at commit, so parallel calls never conflict over it."""
        self._state.update(_path(key), "add", amount)

    def append(self, key: Key, item: Any) -> None:
        """Appends one item to the list at `key`, or to an empty one. Like `add`, it never conflicts."""
        self._state.update(_path(key), "append", item)

    def merge(self, key: Key, fields: Mapping[str, Any]) -> None:
        """Sets each of `fields` in the object at `key`, and keeps its others. Like `add`, it never conflicts."""
        self._state.update(_path(key), "merge", fields)

    @property
    def store(self) -> Store[S]:
        """The state, with awaitable methods and dotted paths."""
        return Store(self._state, self._model)

    def send(self, event: Event, step: str | None = None) -> None:
        """Routes an event at commit, to all that take it or to one step. Declare it in `sends` or the return type."""
        if step is not None and not isinstance(step, str):
            raise TypeError(f"`step` is the name of a step, not {step!r}")
        self._host.send(encode(event), step)

    def publish(self, event: Event) -> None:
        """Shows an event to the run's readers now. It schedules nothing and needs no declaration."""
        self._host.publish(encode(event))

    def collect(self, *kinds: type[E], buffer: str = "default") -> list[E] | None:
        """Adds this call's event to a buffer, and gives one event for each of `kinds` once all are there."""
        events = self._host.collect([kind.__kind__ for kind in kinds], str(buffer))
        return None if events is None else [decode(event, kinds) for event in events]

    @overload
    def wait(
        self, *kinds: type[E], prompt: Event | None = ..., matching: Mapping[str, Any] | None = ..., by_id: bool = ...
    ) -> E: ...
    @overload
    def wait(
        self,
        *kinds: type[E],
        prompt: Event | None = ...,
        matching: Mapping[str, Any] | None = ...,
        by_id: bool = ...,
        timeout: Seconds | None,
    ) -> E | None: ...
    def wait(
        self,
        *kinds: type[E],
        prompt: Event | None = None,
        matching: Mapping[str, Any] | None = None,
        by_id: bool = False,
        timeout: Seconds | None = None,
    ) -> E | None:
        """Commits, then waits for one of `kinds` whose fields equal `matching`. Gives `None` after `timeout`.

        Declare the kinds in `awaits` and the prompt in `sends`. With `by_id`, an answer must name this request.
        """
        raw = self._wait([kind.__kind__ for kind in kinds], matching, prompt, timeout, by_id)
        return None if raw is None else decode(raw, kinds)

    def sleep(self, time: Seconds) -> None:
        """Commits, then waits. Unlike `time.sleep` it holds nothing, and spends none of the limit `timeout`."""
        self._wait([], None, None, time, False)

    def ask(self, question: str) -> str:
        """Asks a person, and waits for an answer that names the question. Declare it with `asks=True`."""
        answer = self.wait(HumanResponseEvent, prompt=InputRequiredEvent(prefix=question), by_id=True)
        return str(answer.response)

    def approve(self, question: str) -> bool:
        """Asks for approval. Only `y` and `yes`, in any case, give it."""
        return self.ask(question).strip().lower() in ("y", "yes")

    def call(self, resource: str, method: str, arguments: Any = None, *, as_type: Any = Any) -> Any:
        """Calls a method of a resource that the operator granted. The result is recorded, so it happens once."""
        result = self._host.call(str(resource), str(method), to_json(arguments))
        return read(as_type, result, f"the result of `{resource}.{method}`")

    def llm(self, resource: str) -> Llm:
        """A client for the resource of that name, whose kind is `llm`."""
        return Llm(self.call, resource)

    def index(self, resource: str) -> Index:
        """A client for the resource of that name, whose kind is `index`."""
        return Index(self.call, resource)

    def mcp(self, resource: str) -> Mcp:
        """A client for the resource of that name, whose kind is `mcp`."""
        return Mcp(self.call, resource)

    def http(self, resource: str) -> Http:
        """A client for the resource of that name, whose kind is `http`."""
        return Http(self.call, resource)

    def files(self, resource: str) -> Files:
        """A client for the resource of that name, whose kind is `files`."""
        return Files(self.call, resource)

    def sandbox(self, resource: str) -> Sandbox:
        """A client for the resource of that name, whose kind is `sandbox`."""
        return Sandbox(self.call, resource)

    def workflow(self, resource: str) -> Workflow:
        """A client for the resource of that name, whose kind is `workflow`."""
        return Workflow(self.call, resource)

    @property
    def settings(self) -> dict[str, Any]:
        """The operator's settings for this component."""
        settings: dict[str, Any] = json.loads(self._host.settings())
        return settings

    @property
    def info(self) -> CallInfo:
        """The run, the call and the attempt."""
        return self._host.info()

    def send_event(self, message: Event, step: str | None = None) -> None:
        """LlamaIndex's name for `send`."""
        self.send(message, step)

    def write_event_to_stream(self, ev: Event | None) -> None:
        """LlamaIndex's name for `publish`."""
        if ev is not None:
            self.publish(ev)

    def collect_events(self, ev: Event, expected: Sequence[type[E]], buffer_id: str | None = None) -> list[E] | None:
        """LlamaIndex's form of `collect`. What joins the buffer is always this call's event, as it arrived."""
        return self.collect(*expected, buffer=buffer_id or "default")

    def wait_for_event(
        self,
        event_type: type[E],
        waiter_event: Event | None = None,
        waiter_id: str | None = None,
        requirements: Mapping[str, Any] | None = None,
        timeout: Seconds | None = None,
    ) -> Awaitable[E]:
        """LlamaIndex's form of `wait`, which raises `TimeoutError`. Waits need no `waiter_id` to be told apart."""
        event = self.wait(event_type, prompt=waiter_event, matching=requirements, timeout=timeout)
        if event is None:
            raise TimeoutError(f"no `{event_type.__kind__}` came in time")
        return Ready(event)

    def _wait(
        self,
        kinds: list[str],
        matching: Mapping[str, Any] | None,
        prompt: Event | None,
        timeout: Seconds | None,
        by_id: bool,
    ) -> RawEvent | None:
        self._state.save()
        self._state.waited()
        return self._host.wait(
            kinds,
            to_json(matching) if matching else None,
            None if prompt is None else encode(prompt),
            None if timeout is None else milliseconds(timeout),
            bool(by_id),
        )
