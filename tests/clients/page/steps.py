"""The workflows that the page's tests use. The setting `workflow` picks one."""

from typing import Any, Literal

from stepwell import (
    Context,
    Data,
    Event,
    Failure,
    Field,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StopEvent,
    step,
)

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'


class Address(Data):
    city: str
    floor: int | None = None


class Part(Data):
    name: str
    parts: "list[Part]" = Field(default_factory=list)


class Order(StartEvent):
    serial: int = Field(ge=0, description="As printed on the box")
    address: Address
    size: Literal["small", "large"] = "small"
    weight: float = 1.0
    gift: bool = False
    note: str | None = None
    parts: list[Part] = Field(default_factory=list)
    billing: Address | None = None
    code: int | str = 7
    extra: Any = None


@step
def echo(order: Order) -> StopEvent:
    """Gives back what it was given."""
    address = [order.address.city, order.address.floor]
    parts = [[part.name, [inner.name for inner in part.parts]] for part in order.parts]
    billing = order.billing and order.billing.city
    return StopEvent(
        [
            order.serial,
            address,
            order.size,
            order.weight,
            order.gift,
            order.note,
            parts,
            billing,
            order.code,
            order.extra,
        ]
    )


class Draft(Event):
    text: str


class Ask(InputRequiredEvent):
    text: str


class Verdict(HumanResponseEvent):
    score: int = Field(ge=1, le=5)


@step
def write(ctx: Context, start: StartEvent) -> Draft:
    print("wrote a draft")
    ctx.set("title", "first")
    ctx.set("serial", 2**63 - 1)
    return Draft(text="a draft")


@step(awaits=[Verdict], sends=[Ask])
def review(ctx: Context, draft: Draft) -> StopEvent:
    verdict = ctx.wait(Verdict, prompt=Ask(text=draft.text), by_id=True)
    return StopEvent({"title": ctx.get("title"), "serial": ctx.get("serial"), "score": verdict.score})


@step(resources=["child"])
def delegate(ctx: Context, start: StartEvent) -> StopEvent:
    return StopEvent(ctx.call("child", "run", {}))


@step
def greet(ctx: Context, start: StartEvent) -> Draft:
    ctx.publish(Draft(text="about to talk"))
    return Draft(text="Tell a story")


@step(resources=["llm"])
def talk(ctx: Context, draft: Draft) -> StopEvent:
    return StopEvent(ctx.llm("llm").ask(draft.text))


class Taunt(StartEvent):
    text: str = Field(MARKUP, description=MARKUP)


def taunt(ctx: Context, start: Taunt) -> StopEvent:
    print(MARKUP)
    ctx.publish(Draft(text=MARKUP))
    ctx.set(MARKUP, MARKUP)
    ctx.ask(MARKUP)
    raise Failure("rude", MARKUP, retryable=False, details={MARKUP: "x" * 20_000})


taunt.__doc__ = f"</title></g>{MARKUP}\x01"

WORKFLOWS = {
    "order": [echo],
    "review": [write, review],
    "parent": [delegate],
    "talk": [greet, talk],
    "hostile": [step(asks=True)(taunt)],
}


def STEPS(settings):
    return WORKFLOWS[settings["workflow"]]
