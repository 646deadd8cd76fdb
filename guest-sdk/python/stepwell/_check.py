"""A check: a script whose `validate` or `validate_all` turns documents into findings."""

import dataclasses
import inspect
import json
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Generator, Iterable, Mapping
from types import FunctionType, GeneratorType
from typing import Any

from ._data import Data, to_json
from ._failure import Failure, Misfit

STEP = "validate"
TAKES = "Documents"
EMITS = "Findings"

Names = dict[str, Any]
Drive = Callable[[Coroutine[Any, Any, Any]], Any]


def is_check(names: Names) -> bool:
    """Whether a script that has no steps is a check."""
    return callable(names.get("validate")) or callable(names.get("validate_all"))


def options_of(names: Names) -> dict[str, Any]:
    """The options of a check's description."""
    for name in ("validate", "validate_all"):
        if names.get(name) is not None and not callable(names[name]):
            raise TypeError(f"`{name}` must be a function, not {names[name]!r:.80}")
    files = names.get("FILES")
    files = [] if files is None else [files] if isinstance(files, str) else files
    if not isinstance(files, (list, tuple, set, frozenset)) or not all(isinstance(each, str) for each in files):
        raise TypeError(f'`FILES` must be a pattern or a list of them, such as ["*.yaml"], not {files!r:.80}')
    check = {"files": files, "each": callable(names.get("validate")), "all": callable(names.get("validate_all"))}
    return {"doc": inspect.cleandoc(names.get("__doc__") or ""), "check": check}


def call(names: Names, payload: str, settings: Callable[[], str], drive: Drive) -> str:
    """From the payload of `Documents` to that of `Findings`. The host judges each finding."""
    given = json.loads(payload)
    name, key = ("validate_all", "docs") if "docs" in given else ("validate", "doc")
    function = names.get(name)
    if key not in given:
        raise Failure("bad-value", "a check takes `doc` or `docs`", retryable=False)
    if not callable(function):
        raise Failure("bad-value", f"this check has no `{name}` to give `{key}` to", retryable=False)
    returned = function(given[key], json.loads(settings())) if _takes_params(function) else function(given[key])
    findings = _findings(returned, drive)
    return '{"findings":[]}' if findings == [] else to_json({"findings": findings})


def _takes_params(function: Callable[..., Any]) -> bool:
    if type(function) is FunctionType and not function.__code__.co_flags & inspect.CO_VARARGS:
        return function.__code__.co_argcount > 1
    # Slow, but it sees through decorators.
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    return True


def _findings(returned: Any, drive: Drive) -> Any:
    """A list; or a boolean or a number as it is, which the host refuses."""
    # The usual types come first: the first test against an abstract class is slow, and each call makes it anew.
    if returned is None:
        return []
    if isinstance(returned, (list, int, float)):
        return returned
    if isinstance(returned, GeneratorType):
        return list(_with_last_word(returned, drive))
    if isinstance(returned, (str, dict, Data, Mapping)) or dataclasses.is_dataclass(returned):
        return [returned]
    if isinstance(returned, Awaitable):
        return _findings(drive(_awaited(returned)), drive)
    if isinstance(returned, AsyncIterable):
        return drive(_collected(returned))
    if isinstance(returned, Iterable) and not isinstance(returned, (bytes, bytearray)):
        return list(returned)
    raise Misfit(f"a finding is a string or a dict, but the check returned {returned!r:.80}")


def _with_last_word(generator: Generator[Any, None, Any], drive: Drive) -> Generator[Any, None, None]:
    """What a generator returns counts too, or `return "…"` in a function that also yields would be a pass."""
    last = _findings((yield from generator), drive)
    yield from last if isinstance(last, list) else [last]


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


async def _collected(items: AsyncIterable[Any]) -> list[Any]:
    return [item async for item in items]
