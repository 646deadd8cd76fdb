from stepwell import Event, StartEvent, StopEvent, step


class Hop(Event):
    value: int
    body: str


@step
def begin(start: StartEvent) -> Hop:
    return Hop(value=start.n, body="x" * start.size)


@step
def hop(event: Hop) -> Hop | StopEvent:
    if event.value > 1:
        return Hop(value=event.value - 1, body=event.body)
    return StopEvent([0, len(event.body)])
