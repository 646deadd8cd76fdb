"""The `context` interface of the WIT, as the SDK needs it. Values cross it as JSON text."""

from typing import Literal, NamedTuple, Protocol

Path = tuple[str, ...]
Change = Literal["set", "delete", "add", "append", "merge"]
RawEvent = tuple[str, str]
"""A kind and a payload."""


class CallInfo(NamedTuple):
    """Which call this is. `id` is the same on every attempt, and `attempt` begins at 1."""

    run: str
    id: str
    attempt: int


class Host(Protocol):
    def get(self, path: Path) -> str | None: ...
    def update(self, path: Path, change: Change, value: str) -> None: ...
    def send(self, event: RawEvent, step: str | None) -> None: ...
    def publish(self, event: RawEvent) -> None: ...
    def collect(self, kinds: list[str], buffer: str) -> list[RawEvent] | None: ...
    def wait(
        self, kinds: list[str], matching: str | None, prompt: RawEvent | None, timeout_ms: int | None, by_id: bool
    ) -> RawEvent | None: ...
    def call(self, name: str, method: str, arguments: str) -> str: ...
    def info(self) -> CallInfo: ...
    def settings(self) -> str: ...
