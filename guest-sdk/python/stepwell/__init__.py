"""Write Stepwell steps in Python.

A step is a function, and its annotations are its wiring::

    from stepwell import Event, StartEvent, StopEvent, step

    class Word(Event):
        text: str

    @step
    def split(start: StartEvent) -> list[Word]:
        return [Word(text=text) for text in start.text.split()]

    @step
    def longest(words: list[Word]) -> StopEvent:
        return StopEvent(max((word.text for word in words), key=len))

`stepwell.clients` has the types of the resources' clients, and `stepwell.testing` runs a step with no engine.
"""

from ._context import Context
from ._data import Data, Field
from ._events import (
    AnyEvent,
    Event,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StepFailedEvent,
    StopEvent,
)
from ._failure import Failure
from ._host import CallInfo
from ._steps import Retry, Workflow, catch_error, step

__all__ = [
    "AnyEvent",
    "CallInfo",
    "Context",
    "Data",
    "Event",
    "Failure",
    "Field",
    "HumanResponseEvent",
    "InputRequiredEvent",
    "Retry",
    "StartEvent",
    "StepFailedEvent",
    "StopEvent",
    "Workflow",
    "catch_error",
    "step",
]
