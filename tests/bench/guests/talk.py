from stepwell import Context, Event, StartEvent, StopEvent, step


class Turn(Event):
    left: int


class Said(Event):
    text: str


@step
def begin(start: StartEvent) -> Turn:
    return Turn(left=start.turns)


@step
def talk(ctx: Context, turn: Turn) -> Turn | StopEvent:
    """Publishes 100 kB."""
    for number in range(100):
        ctx.publish(Said(text=f"{turn.left} {number}".ljust(1000)))
    return Turn(left=turn.left - 1) if turn.left > 1 else StopEvent("done")
