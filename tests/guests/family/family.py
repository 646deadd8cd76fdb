"""A workflow that is its own child. Each of its input's `lanes` is an item, and is a list of things to do."""

from typing import Any

from stepwell import (
    Context,
    Event,
    Failure,
    HumanResponseEvent,
    InputRequiredEvent,
    Retry,
    StartEvent,
    StopEvent,
    step,
)


class Lane(Event):
    deeds: list[Any]


class Done(Event):
    results: list[Any]


class Said(Event):
    text: str


class Question(InputRequiredEvent):
    key: int


class Reply(HumanResponseEvent):
    key: int
    text: str


def do(ctx, deed, argument):
    if deed == "child":
        return ctx.call("child", "run", {"lanes": argument})
    if deed == "recurse":
        return ctx.call("child", "run", {"lanes": [[["recurse", None]]]})
    if deed == "say":
        return ctx.publish(Said(text=argument))
    if deed == "ask":
        return ctx.wait(Reply, prompt=Question(key=argument), matching={"key": argument}).text
    if deed == "sleep":
        return ctx.sleep(argument)
    if deed == "fail":
        if ctx.call("probe", "note", "try") <= argument:
            raise Failure("flaky", "not yet")
        return None
    if deed == "stop":
        return ctx.send(StopEvent(result="stopped"))
    return ctx.call("probe", deed, argument)


@step
def split(ev: StartEvent) -> list[Lane]:
    return [Lane(deeds=deeds) for deeds in ev.lanes]


@step(sends=[Question, StopEvent], awaits=[Reply], retry=Retry(attempts=2, delay=0, on=["child-failed"]))
def act(ctx: Context, ev: Lane) -> Done:
    return Done(results=[do(ctx, *deed) for deed in ev.deeds])


@step
def join(done: list[Done]) -> StopEvent:
    return StopEvent(result=[result for lane in done for result in lane.results if result is not None])
