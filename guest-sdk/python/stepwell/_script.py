"""Finding the steps of a script."""

import json
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ._steps import Workflow


def _is_step(value: Any) -> bool:
    return isinstance(value, FunctionType) and "__step__" in value.__dict__


def steps_of(names: dict[str, Any], settings: Callable[[], str]) -> list[Any]:
    """Those that `STEPS` lists, or else the script's own `@step` functions and `Workflow` classes."""
    chosen = names.get("STEPS")
    if chosen is None:
        classes = [value for value in names.values() if isinstance(value, type) and issubclass(value, Workflow)]
        chosen = [value for value in names.values() if _is_step(value)]
        chosen += [cls for cls in classes if not any(other is not cls and issubclass(other, cls) for other in classes)]
    elif callable(chosen):
        chosen = chosen(json.loads(settings()))
    return [step for entry in dict.fromkeys(chosen) for step in _expand(entry)]


def _expand(entry: Any) -> list[Any]:
    if isinstance(entry, type) and issubclass(entry, Workflow):
        entry = entry()
    if isinstance(entry, Workflow):
        members = {name: value for cls in type(entry).__mro__[-2::-1] for name, value in cls.__dict__.items()}
        return [getattr(entry, name) for name, value in members.items() if _is_step(value)]
    if not hasattr(entry, "__step__"):
        raise TypeError(f"`STEPS` has {entry!r}, which is neither a `@step` nor a `Workflow`")
    return [entry]
