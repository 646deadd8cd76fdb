"""A workflow that does what its input says, for the tests of MCP."""

from typing import Any, Literal

from stepwell import (
    Context,
    Data,
    Event,
    Failure,
    Field,
    HumanResponseEvent,
    StartEvent,
    StopEvent,
    step,
)


class Order(StartEvent):
    """Does one deed."""

    deed: str


class Done(StopEvent):
    got: Any


class Note(Event):
    text: str


class Place(Data):
    city: str


class Booking(HumanResponseEvent):
    key: int
    seats: int = Field(ge=1, description="How many.")
    cabin: Literal["front", "back"]
    meals: list[Literal["fish", "rice"]]
    place: Place
    remark: str | None
    window: bool = False


class Proceed(HumanResponseEvent):
    pass


@step(asks=True, awaits=[Booking, Proceed])
def act(ctx: Context, order: Order) -> Done:
    """Acts on the order."""
    ctx.publish(Note(text="begun"))
    match order.deed:
        case "fail":
            print("about to fail")
            raise Failure("broken", "it broke", retryable=False)
        case "spin":
            while True:
                pass
        case "nap":
            return Done(got=ctx.sleep(0.2))
        case "doze":
            return Done(got=ctx.sleep(59))
        case "sleep":
            return Done(got=ctx.sleep(3600))
        case "approve":
            return Done(got=ctx.approve("Ship it?\x1b[2J"))
        case "twice":
            return Done(got=[ctx.ask("First?"), ctx.ask("Second?")])
        case "hurry":
            return Done(got=ctx.wait(Proceed, timeout=59) is not None)
        case "book":
            it = ctx.wait(Booking, matching={"key": 7})
            return Done(got=[it.key, it.seats, it.cabin, it.meals, it.place.city, it.remark, it.window])
    return Done(got="first edition")
