"""One call's view of the state, which remembers what it lent so that changes in place are kept."""

from dataclasses import dataclass
from typing import Any

from ._data import to_json
from ._events import read
from ._failure import Failure
from ._host import Change, Host, Path

_IMMUTABLE = (str, int, float, type(None))


@dataclass
class _Loan:
    path: Path
    hint: Any
    value: Any
    saved: str
    """The JSON of `value` when it was lent or last written."""
    present: bool
    """False for a default that nothing has written."""
    stale: bool = False
    """The state there has changed by another way, which writing `value` would undo."""


def _overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]


class State:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._loans: list[_Loan] = []

    def get(self, path: Path, default: Any, hint: Any) -> Any:
        self.save(path)
        text = self._host.get(path)
        for loan in self._loans:
            if loan.path == path and loan.hint == hint and loan.present and not loan.stale:
                return loan.value
        value = default if text is None else read(hint, text, f"the state at {list(path)}")
        if not isinstance(value, _IMMUTABLE):
            try:
                self._loans.append(_Loan(path, hint, value, to_json(value), present=text is not None))
            except ValueError:
                pass  # A default with no JSON form, such as a sentinel, can never be meant for the state.
        return value

    def update(self, path: Path, change: Change, value: Any) -> None:
        text = to_json(value)
        if change in ("set", "delete"):
            # What was lent from here is replaced, and is the step's own from now on, unless it is what is being set.
            self._loans = [
                loan
                for loan in self._loans
                if loan.path[: len(path)] != path or (loan.path == path and loan.value is value)
            ]
        own = next((loan for loan in self._loans if loan.path == path and change == "set"), None)
        if own:
            own.saved, own.present, own.stale = text, True, False
        self.save(path)
        self._write(path, change, text, own)

    def save(self, path: Path = ()) -> None:
        """Writes each lent value at, above or below `path` that has been changed in place."""
        for loan in self._loans:
            if _overlap(loan.path, path) and (text := to_json(loan.value)) != loan.saved:
                if loan.stale:
                    raise Failure(
                        "bad-state",
                        f"a value from the state at {list(loan.path)} was changed in place, but the state there has "
                        "changed since it was read. Get it again before changing it, or change a copy",
                        retryable=False,
                    )
                loan.saved, loan.present = text, True
                self._write(loan.path, "set", text, loan)

    def waited(self) -> None:
        """Others may have written during a wait, so the next `get` must not give what was lent before it."""
        for loan in self._loans:
            loan.present = False

    def forget(self) -> None:
        self._loans.clear()

    def _write(self, path: Path, change: Change, text: str, source: _Loan | None) -> None:
        self._host.update(path, change, text)
        for loan in self._loans:
            if loan is not source and _overlap(loan.path, path):
                loan.stale = True
