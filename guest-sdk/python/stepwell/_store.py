"""`ctx.store`: the state as LlamaIndex Workflows spells it."""

from collections.abc import Awaitable, Generator
from typing import Any, Generic, TypeVar, cast

from ._data import Data
from ._state import State

S = TypeVar("S")
T = TypeVar("T")
_ABSENT = object()


class Ready(Generic[T]):
    """The result of work that is already done, so that a forgotten `await` loses nothing."""

    def __init__(self, value: T) -> None:
        self._value = value

    def __await__(self) -> Generator[Any, None, T]:
        yield from ()
        return self._value


class DictState(dict[str, Any]):
    """The whole of an untyped state. Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class _Edit(Generic[S]):
    def __init__(self, store: "Store[S]") -> None:
        self._store = store

    async def __aenter__(self) -> S:
        self._value = await self._store.get_state()
        return self._value

    async def __aexit__(self, error: object, *_: object) -> None:
        if error is None:
            await self._store.set_state(self._value)


class Store(Generic[S]):
    """The state, with awaitable methods and dotted paths."""

    def __init__(self, state: State, model: type[Data] | None) -> None:
        self._state = state
        self._model = model

    def get(self, path: str, default: Any = ...) -> Awaitable[Any]:
        """The value at `path`. With no `default`, a missing one is a `ValueError`."""
        keys = tuple(path.split("."))
        if default is ... and self._model and self._state.get(keys, _ABSENT, Any) is _ABSENT:
            default = self._model().model_dump()
            for key in keys:
                default = default.get(key, ...) if isinstance(default, dict) else ...
        value = self._state.get(keys, default, Any)
        if value is ...:
            raise ValueError(f"the state has nothing at `{path}`")
        return Ready(value)

    def set(self, path: str, value: Any) -> Awaitable[None]:
        """Replaces the value at `path`."""
        self._state.update(tuple(path.split(".")), "set", value)
        return Ready(None)

    def get_state(self) -> Awaitable[S]:
        """The whole state, as the `S` of `Context[S]` if there is one."""
        return Ready(cast(S, self._state.get((), None, self._model or DictState)))

    def set_state(self, state: S) -> Awaitable[None]:
        """Replaces the whole state."""
        self._state.update((), "set", state)
        return Ready(None)

    def edit_state(self) -> _Edit[S]:
        """For `async with`: the whole state, which is set when the block ends."""
        return _Edit(self)

    def clear(self) -> Awaitable[None]:
        """Empties the state."""
        self._state.update((), "set", {})
        return Ready(None)
