"""Reading annotations."""

import sys
import types
import typing
from typing import Any, get_args, get_origin


def hints_of(owner: Any) -> dict[str, Any]:
    """The annotations that a function or a class itself has. `typing` is slow, so it is asked only about strings."""
    hints: dict[str, Any] = getattr(owner, "__annotations__", {})
    if any(map(_is_quoted, hints.values())):
        names = {owner.__name__: owner} if isinstance(owner, type) else None
        resolved = typing.get_type_hints(owner, localns=names, include_extras=True)
        if sys.version_info < (3, 11):
            scope = {**vars(sys.modules[owner.__module__]), **(names or {})}
            return {name: _unquote(resolved[name], scope) for name in hints}
        return {name: resolved[name] for name in hints}
    return hints


def _unquote(hint: Any, scope: dict[str, Any]) -> Any:
    """Resolves the name in `list["Name"]`, which Python 3.10 leaves as a string."""
    if isinstance(hint, str):
        return eval(hint, scope)
    if not _is_quoted(hint):
        return hint
    origin = typing.Union if isinstance(hint, types.UnionType) else get_origin(hint)
    return origin[tuple(_unquote(argument, scope) for argument in hint.__args__)]


def _is_quoted(hint: Any) -> bool:
    if type(hint) is type:
        return False
    if isinstance(hint, (str, typing.ForwardRef)):
        return True
    return get_origin(hint) is not typing.Literal and any(map(_is_quoted, getattr(hint, "__args__", ())))


def plain(hint: Any) -> Any:
    """The type behind a `type` statement, a `NewType`, `Annotated` or a `TypedDict`'s qualifiers."""
    while type(hint) is not type:
        origin = get_origin(hint)
        if origin is typing.Annotated or getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
            hint = get_args(hint)[0]
        elif type(hint).__name__ == "TypeAliasType":
            hint = hint.__value__
        elif isinstance(hint, typing.NewType):
            hint = hint.__supertype__
        else:
            return type(None) if hint is None else hint
    return hint


def choices(hint: Any) -> list[Any]:
    """The members of a union, or else the type alone."""
    hint = plain(hint)
    if type(hint) is not type and get_origin(hint) in (typing.Union, types.UnionType):
        return [choice for member in hint.__args__ for choice in choices(member)]
    return [hint]


def name_of(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) and not get_args(hint) else str(hint)
