"""Write the steps of a Stepwell workflow in Python."""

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
