"""Marking functions as steps. It only notes the options, since a script is defined anew in each call."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, TypeVar, overload

from ._context import Seconds
from ._events import Event

if TYPE_CHECKING:
    from typing_extensions import Unpack

F = TypeVar("F", bound=Callable[..., Any])


class Retry(NamedTuple):
    """When a failed attempt is made again. A time is in seconds, or is text such as `"500ms"`."""

    attempts: int = 3
    delay: Seconds | str | None = None
    factor: float | None = None
    max_delay: Seconds | str | None = None
    jitter: float | None = None
    within: Seconds | str | None = None
    on: Sequence[str] | None = None


class Options(TypedDict, total=False):
    name: str
    workers: int
    sends: Sequence[type[Event]]
    awaits: Sequence[type[Event]]
    asks: bool
    exclusive: bool
    retry: Retry
    take: int
    catches: Sequence[str | Callable[..., Any]]
    max_recoveries: int
    limits: Mapping[str, int | str]
    mounts: Sequence[str]
    resources: Sequence[str]
    skip_checks: Sequence[str]
    # As LlamaIndex names `workers`, `retry` and `skip_checks`.
    num_workers: int
    retry_policy: Retry
    skip_graph_checks: Sequence[str]


_ALIASES = {"num_workers": "workers", "retry_policy": "retry", "skip_graph_checks": "skip_checks"}
_KNOWN = Options.__optional_keys__


@overload
def step(function: F, /) -> F: ...
@overload
def step(**options: "Unpack[Options]") -> Callable[[F], F]: ...
def step(function: Any = None, /, **options: Any) -> Any:
    """Makes a function, or a method of a `Workflow`, a step. Its annotations say what it takes and gives.

    For example::

        @step(workers=8, retry=Retry(attempts=3), mounts=["input"])
        def count(file: File) -> Counted:
            return Counted(size=os.path.getsize(f"/input/{file.name}"))
    """
    for name in options:
        if name not in _KNOWN:
            raise TypeError(f"a step has no option `{name}`; it has {', '.join(sorted(_KNOWN - _ALIASES.keys()))}")

    def mark(function: Any) -> Any:
        function.__step__ = {_ALIASES.get(name, name): value for name, value in options.items()}
        return function

    return mark if function is None else mark(function)


@overload
def catch_error(function: F, /) -> F: ...
@overload
def catch_error(*, for_steps: Sequence[str] | None = None, max_recoveries: int = 1) -> Callable[[F], F]: ...
def catch_error(function: Any = None, /, *, for_steps: Sequence[str] | None = None, max_recoveries: int = 1) -> Any:
    """LlamaIndex's form of `step(catches=…)`."""
    options: Options = {"max_recoveries": max_recoveries}
    if for_steps:
        options["catches"] = for_steps
    return step(**options) if function is None else step(**options)(function)


class Workflow:
    """A class whose methods are steps. Each call has an instance of its own, so `self` keeps nothing between calls."""
