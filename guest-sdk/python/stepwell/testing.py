"""Running a step in an ordinary test, with no engine."""

import asyncio
import json
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from ._context import Context
from ._data import to_json
from ._describe import Description
from ._events import Event, HumanResponseEvent, decode, encode
from ._failure import Failure
from ._host import CallInfo
from ._memory import MemoryHost
from ._signature import Signature

__all__ = ["TestContext"]


class TestContext(Context[Any]):
    """A context that keeps everything in memory. Pass it to a step yourself, or have `run` call the step.

    For example::

        ctx = TestContext(state={"closed": []})
        ctx.replies("tickets", "title", "A leak")
        ctx.answer("yes")
        ctx.run(close, Ticket(id=7))
        assert ctx.state == {"closed": [7]}
    """

    __test__ = False  # pytest would take the class for a group of tests.

    def __init__(
        self, *, state: Mapping[str, Any] | None = None, settings: Mapping[str, Any] | None = None, attempt: int = 1
    ) -> None:
        self._memory = MemoryHost(to_json(state or {}), to_json(settings or {}), CallInfo("test", "test/1", attempt))
        super().__init__(self._memory)
        self.sent: list[Event] = []
        """The events that were sent, in order."""
        self._targets: list[str | None] = []
        self.published: list[Event] = []
        """The events that were published, in order."""
        self.prompts: list[Event] = []
        """The prompts of its waits, in order."""
        self._committed = (self._memory.get(()), 0)

    @property
    def state(self) -> dict[str, Any]:
        """A copy of the state as it is now."""
        self._state.save()
        state: dict[str, Any] = json.loads(self._memory.get(()) or "{}")
        return state

    @property
    def calls(self) -> list[tuple[str, str, Any]]:
        """The resource, method and arguments of each resource call, in order."""
        return self._memory.calls

    @property
    def sleeps(self) -> list[float]:
        """The length of each sleep, in seconds. None takes any time."""
        return self._memory.sleeps

    def sent_to(self, step: str) -> list[Event]:
        """The events that were sent to `step` by name."""
        return [event for event, target in zip(self.sent, self._targets, strict=True) if target == step]

    def resource(self, name: str, method: str, respond: Callable[[Any], Any]) -> None:
        """Scripts a method of a resource. `respond` gets the arguments, and gives the result or raises `Failure`."""
        self._memory.resources[name, method] = respond

    def replies(self, name: str, method: str, *results: Any) -> None:
        """Scripts a method of a resource to give these in turn. One that is a `Failure` is raised."""
        left = deque(results)

        def respond(_: Any) -> Any:
            if not left:
                raise AssertionError(f"`{name}.{method}` was called more than {len(results)} times")
            if isinstance(result := left.popleft(), Failure):
                raise result
            return result

        self.resource(name, method, respond)

    def answer(self, *answers: Event | str) -> None:
        """Holds events for waits to take. A string answers `ask` or `approve`. A wait that finds none times out."""
        for answer in answers:
            event = HumanResponseEvent(response=answer) if isinstance(answer, str) else answer
            self._memory.answers.append(encode(event))

    def run(self, step: Callable[..., Any], *events: Event) -> Any:
        """Calls a step as the engine would, and gives what it returned. A batch join takes its events one by one.

        It awaits an `async def`, passes the events through JSON, refuses kinds that the step does not declare, and on
        a failure drops what came after the last commit.
        """
        signature, (info,) = Signature(step), Description([step]).steps
        if not signature.is_batch and len(events) != len(signature.takes):
            raise TypeError(f"step `{info.name}` takes {len(signature.takes)} events, not {len(events)}")
        takes = signature.takes * len(events) if signature.is_batch else signature.takes
        inputs = [decode(encode(event), kinds) for event, kinds in zip(events, takes, strict=True)]
        self._commit()
        self._state.forget()
        self._model, self._memory.step, self._memory.input = signature.model, info, [encode(one) for one in inputs]
        try:
            output = signature.call(self, inputs, asyncio.run)
            for event in output if isinstance(output, list) else () if output is None else (output,):
                self._memory.check(encode(event)[0], info.fans_out if isinstance(output, list) else info.emits)
            return output
        except BaseException:
            state, sent = self._committed
            self._memory.update((), "set", state or "{}")
            del self.sent[sent:], self._targets[sent:]
            raise
        finally:
            self._state.forget()
            self._memory.step, self._memory.input = None, []

    def send(self, event: Event, step: str | None = None) -> None:
        super().send(event, step)
        self.sent.append(_copy(event))
        self._targets.append(step)

    def publish(self, event: Event) -> None:
        if event.__role__ == "stop":
            raise Failure("bad-event", f"`{event.__kind__}` ends a run, so it cannot be published", retryable=False)
        self.published.append(_copy(event))

    def _wait(self, kinds: list[str], matching: Any, prompt: Event | None, timeout: Any, by_id: bool) -> Any:
        if prompt is not None:
            self.prompts.append(_copy(prompt))
        self._commit()
        return super()._wait(kinds, matching, prompt, timeout, by_id)

    def _commit(self) -> None:
        self._state.save()
        self._committed = (self._memory.get(()), len(self.sent))


def _copy(event: Event) -> Event:
    return decode(encode(event), [type(event)])
