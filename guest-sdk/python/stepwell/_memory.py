"""The host behind `TestContext`."""

import json
import math
from collections.abc import Callable
from typing import Any

from ._data import to_json
from ._describe import StepInfo
from ._failure import Failure
from ._host import CallInfo, Change, Path, RawEvent

_WHOLE = range(-(2**63), 2**64)


def _changed(old: Any, change: Change, given: Any) -> Any:
    """What a change makes of `old`. `...` stands for no value, and as the result for a change that does not fit."""
    if change == "set":
        return given
    if old is ...:
        old = {"add": 0, "append": [], "merge": {}}[change]
    if change == "add" and {type(old), type(given)} <= {int, float}:
        total = old + given
        return total if (total in _WHOLE if isinstance(total, int) else math.isfinite(total)) else ...
    if change == "append" and isinstance(old, list):
        return [*old, given]
    if change == "merge" and isinstance(old, dict) and isinstance(given, dict):
        return {**old, **given}
    return ...


class MemoryHost:
    def __init__(self, state: str, settings: str, info: CallInfo) -> None:
        self._root: dict[str, Any] = {"": json.loads(state)}
        self._settings = settings
        self._info = info
        self._buffers: dict[tuple[str, str], list[RawEvent]] = {}
        self.resources: dict[tuple[str, str], Callable[[Any], Any]] = {}
        self.calls: list[tuple[str, str, Any]] = []
        self.answers: list[RawEvent] = []
        self.sleeps: list[float] = []
        self.step: StepInfo | None = None
        """The step that is running, if the test called it through `run`."""
        self.input: list[RawEvent] = []

    def get(self, path: Path) -> str | None:
        value = self._root[""]
        for key in path:
            if not isinstance(value, dict) or key not in value:
                return None
            value = value[key]
        return to_json(value)

    def update(self, path: Path, change: Change, value: str) -> None:
        old = self.get(path)
        if change == "delete" and old is None:
            return
        misfit = Failure("bad-state", f"`{change}` does not fit the state at {list(path)}", retryable=False)
        new = {} if change == "delete" else _changed(... if old is None else json.loads(old), change, json.loads(value))
        if new is ... or not (path or isinstance(new, dict)):
            raise misfit
        parent = self._root
        *above, key = ("", *path)
        for name in above:
            parent = parent.setdefault(name, {})
            if not isinstance(parent, dict):
                raise misfit
        if change == "delete" and path:
            del parent[key]
        else:
            parent[key] = new

    def check(self, kind: str, declared: list[str]) -> None:
        if kind not in declared:
            raise Failure("bad-event", f"the step uses `{kind}`, but declares only these: {declared}", retryable=False)

    def send(self, event: RawEvent, step: str | None) -> None:
        if self.step:
            self.check(event[0], self.step.emits)

    def publish(self, event: RawEvent) -> None:
        """`TestContext` keeps these itself, with their classes."""

    def collect(self, kinds: list[str], buffer: str) -> list[RawEvent] | None:
        if self.step is None:
            raise AssertionError("`collect` buffers the call's own event, so call the step with `ctx.run(step, event)`")
        held = self._buffers.setdefault((self.step.name, buffer), [])
        held += self.input
        self.input = []
        left, found = list(held), []
        for kind in kinds:
            event = next((event for event in left if event[0] == kind), None)
            if event is None:
                return None
            left.remove(event)
            found.append(event)
        held[:] = left
        return found

    def wait(
        self, kinds: list[str], matching: str | None, prompt: RawEvent | None, timeout_ms: int | None, by_id: bool
    ) -> RawEvent | None:
        if prompt:
            self.send(prompt, None)
        if self.step:
            for kind in kinds:
                self.check(kind, self.step.awaits)
        for answer in self.answers:
            if answer[0] in kinds and json.loads(matching or "{}").items() <= json.loads(answer[1]).items():
                self.answers.remove(answer)
                return answer
        if timeout_ms is None:
            raise AssertionError(f"the step would wait for {kinds} for ever; give it one with `ctx.answer(…)`")
        if not kinds:
            self.sleeps.append(timeout_ms / 1000)
        return None

    def call(self, name: str, method: str, arguments: str) -> str:
        if (name, method) not in self.resources:
            raise AssertionError(f"`{name}.{method}` is not scripted; use `ctx.resource(…)` or `ctx.replies(…)`")
        self.calls.append((name, method, json.loads(arguments)))
        return to_json(self.resources[name, method](json.loads(arguments)))

    def info(self) -> CallInfo:
        return self._info

    def settings(self) -> str:
        return self._settings
