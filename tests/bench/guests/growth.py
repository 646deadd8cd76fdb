"""The workflow of `growth.rs`: `items` items, which each do one `job` for `each` times."""

from stepwell import (
    Context,
    Data,
    Event,
    Failure,
    HumanResponseEvent,
    InputRequiredEvent,
    Retry,
    StartEvent,
    StopEvent,
    step,
)


class Task(Event):
    job: str
    n: int
    each: int


class Numbered(Event):
    n: int


A, B, Done, Nest, Part, Piece, Ping, Pong, Single = (
    type(kind, (Numbered,), {})
    for kind in ["A", "B", "Done", "Nest", "Part", "Piece", "Ping", "Pong", "Single"]
)


class Question(InputRequiredEvent):
    key: int


class Reply(HumanResponseEvent):
    key: int
    text: str


Numbers = list[int]


class Books(Data):
    map: dict[str, int]
    list: Numbers
    count: int


def retry(ctx, _):
    if ctx.info.attempt < 3:
        raise Failure("busy", "not yet")


JOBS = {
    "nothing": lambda ctx, n: None,
    "set": lambda ctx, n: ctx.set(["map", str(n)], 1),
    "append": lambda ctx, n: ctx.append("list", n),
    "delete": lambda ctx, n: ctx.delete(["map", str(n)]),
    "count": lambda ctx, n: (ctx.add("count", 1), ctx.get("count")),
    "edit": lambda ctx, n: ctx.set("count", ctx.get("count") + 1),
    "call": lambda ctx, n: ctx.call("echo", "echo", n),
    "recall": lambda ctx, n: ctx.call("echo", "echo", n),
    "child": lambda ctx, n: ctx.call(
        "child", "run", {"job": "nothing", "items": 1, "each": 1}
    ),
    "child_asks": lambda ctx, n: ctx.call(
        "child", "run", {"job": "ask", "items": 1, "each": 1}
    ),
    "publish": lambda ctx, n: ctx.publish(A(n=n)),
    "ask": lambda ctx, n: ctx.wait(Reply, prompt=Question(key=n), matching={"key": n}),
    "ask_unkeyed": lambda ctx, n: ctx.wait(Reply, prompt=Question(key=n)),
    "signal": lambda ctx, n: (ctx.send(Ping(n=n)), ctx.wait(Pong)),
    "retry": retry,
}


@step
def spread(start: StartEvent) -> list[Task]:
    return [
        Task(job=start.job, n=n, each=start.each) for n in range(start.get("items"))
    ]


@step(sends=[A, Ping, Question], awaits=[Reply, Pong], retry=Retry(attempts=3))
def work(ctx: Context, task: Task) -> Done | B | Nest | Single:
    if task.job == "nest":
        return Nest(n=task.each)
    if task.job == "collect":
        ctx.send(Single(n=task.n))
        return Single(n=task.n)
    if task.job == "pair":
        ctx.send(A(n=task.n))
        return B(n=task.n)
    for turn in range(task.each):
        JOBS[task.job](ctx, task.n * task.each + turn)
    if task.job == "recall":
        ctx.sleep(0)
    return Done(n=task.each)


@step
def pair(a: A, b: B) -> Done:
    return Done(n=int(a.n == b.n))


@step
def gather(ctx: Context, single: Single) -> Done | None:
    return Done(n=1) if ctx.collect(Single, Single, buffer=str(single.n)) else None


@step
def nest(event: Nest) -> list[Part]:
    return [Part(n=1) for _ in range(event.n)]


@step
def part(event: Part) -> Piece:
    return Piece(n=event.n)


@step
def unnest(pieces: list[Piece]) -> Done:
    return Done(n=sum(piece.n for piece in pieces))


@step(workers=1)
def echo(ping: Ping) -> Ping | Pong:
    """Odd items go to the back of the queue, so that waits end out of order."""
    return Ping(n=0) if ping.n % 2 else Pong(n=ping.n)


@step
def total(all: list[Done]) -> StopEvent:
    return StopEvent(sum(done.n for done in all))


@step(name="total")
def typed_total(ctx: Context[Books], all: list[Done]) -> StopEvent:
    return StopEvent(sum(done.n for done in all))


def STEPS(settings):
    last = typed_total if settings.get("workflow") == "typed_growth" else total
    return [spread, work, pair, gather, nest, part, unnest, echo, last]
