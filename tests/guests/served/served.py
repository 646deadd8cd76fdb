"""Does the `deeds` of its input in order, and gives what came of them. It counts its runs in the state."""

import os
import time
from typing import Any

from stepwell import (
    Context,
    Event,
    Failure,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StopEvent,
    step,
)

VERSION = "first"


class Deeds(Event):
    left: list[Any]
    results: list[Any]


class Said(Event):
    text: str


class Question(InputRequiredEvent):
    key: int


class Reply(HumanResponseEvent):
    key: int
    text: str


def do(ctx, deed, argument=None):
    if deed == "say":
        return ctx.publish(Said(text=argument))
    if deed == "chatter":
        for number in range(argument):
            ctx.publish(Said(text=f"{number:<10000}"))
        return None
    if deed == "ask":
        return ctx.wait(Reply, prompt=Question(key=argument), matching={"key": argument}).text
    if deed == "sleep":
        return ctx.sleep(argument)
    if deed == "hang":
        return None if os.path.exists(f"/gates/{argument}") else time.sleep(200)
    if deed == "fail":
        raise Failure("boom", argument)
    if deed == "get":
        return ctx.get(argument, None)
    return VERSION if deed == "version" else argument


@step
def begin(ctx: Context, ev: StartEvent) -> Deeds:
    ctx.add("runs", 1)
    return Deeds(left=ev.get("deeds", []), results=[])


@step(sends=[Question], awaits=[Reply])
def act(ctx: Context, ev: Deeds) -> Deeds | StopEvent:
    if not ev.left:
        return StopEvent(result=[result for result in ev.results if result is not None] or None)
    # Each look is a call of its own, because a file may not change during one.
    if ev.left[0][0] == "work":
        time.sleep(0.02)
        return Deeds(left=ev.left[1:], results=ev.results) if os.path.exists(f"/gates/{ev.left[0][1]}") else ev
    return Deeds(left=ev.left[1:], results=[*ev.results, do(ctx, *ev.left[0])])
