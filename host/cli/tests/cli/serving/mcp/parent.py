"""Runs `quiz` as its child, or waits for either of two answers."""

from stepwell import (
    Context,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StopEvent,
    step,
)


class Keep(HumanResponseEvent):
    days: int


class Drop(HumanResponseEvent):
    pass


class Fate(InputRequiredEvent, answers=[Keep, Drop]):
    file: str


@step
def begin(ctx: Context, start: StartEvent) -> Fate | StopEvent:
    return Fate(file="a.txt") if start.deed == "choose" else StopEvent(ctx.call("child", "run", {"deed": start.deed}))


@step
def decide(answer: Keep | Drop) -> StopEvent:
    return StopEvent(type(answer).__name__)
