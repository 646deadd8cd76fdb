"""One call's view of the state, which remembers what it lent so that changes in place are kept."""

from dataclasses import dataclass, field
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


@dataclass
class _Place:
    """The loans by their paths, so that a call which reads many keys does not go over all of them for each."""

    loans: list[_Loan] = field(default_factory=list)
    below: dict[str, "_Place"] = field(default_factory=dict)


class State:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._root: _Place | None = None

    def get(self, path: Path, default: Any, hint: Any) -> Any:
        self.save(path)
        text = self._host.get(path)
        place = self._find(path)
        for loan in place.loans if place else ():
            if loan.hint == hint and loan.present and not loan.stale:
                return loan.value
        value = default if text is None else read(hint, text, f"the state at {list(path)}")
        if not isinstance(value, _IMMUTABLE):
            try:
                self._lend(_Loan(path, hint, value, to_json(value), present=text is not None))
            except ValueError:
                pass  # A default with no JSON form, such as a sentinel, can never be meant for the state.
        return value

    def update(self, path: Path, change: Change, value: Any) -> None:
        text = to_json(value)
        own = None
        if change in ("set", "delete") and (place := self._find(path)):
            # What was lent from here is replaced, and is the step's own from now on, unless it is what is being set.
            own = next((loan for loan in place.loans if loan.value is value), None)
            place.loans, place.below = [own] if own else [], {}
        if own:
            own.saved, own.present, own.stale = text, True, False
        self.save(path)
        self._write(path, change, text, own)

    def save(self, path: Path = ()) -> None:
        """Writes each lent value at, above or below `path` that has been changed in place."""
        for loan in self._around(path):
            if (text := to_json(loan.value)) != loan.saved:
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
        for loan in self._around(()):
            loan.present = False

    def forget(self) -> None:
        self._root = None

    def _write(self, path: Path, change: Change, text: str, source: _Loan | None) -> None:
        self._host.update(path, change, text)
        for loan in self._around(path):
            if loan is not source:
                loan.stale = True

    def _lend(self, loan: _Loan) -> None:
        place = self._root = self._root or _Place()
        for key in loan.path:
            place = place.below.setdefault(key, _Place())
        place.loans.append(loan)

    def _find(self, path: Path) -> _Place | None:
        place = self._root
        for key in path:
            place = place.below.get(key) if place else None
        return place

    def _around(self, path: Path) -> list[_Loan]:
        """The loans above, at and below `path`."""
        loans: list[_Loan] = []
        place = self._root
        for key in path:
            if place is None:
                break
            loans += place.loans
            place = place.below.get(key)
        left = [place] if place else []
        while left:
            place = left.pop()
            loans += place.loans
            left += reversed(place.below.values())
        return loans
