"""A workflow with a start and a stop of its own, and the plain question and answer."""

from stepwell import Context, StartEvent, StopEvent, step


class Order(StartEvent):
    value: int
    ask: bool = False


class Bill(StopEvent):
    total: int
    note: str


@step(asks=True)
def bill(ctx: Context, order: Order) -> Bill:
    return Bill(total=order.value * 2, note=ctx.ask("Any note?") if order.ask else "")
