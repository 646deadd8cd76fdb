"""The workflows of the conformance suite, as `tests/guests/scenarios` has them. The setting `workflow` picks one."""

import os
import random
import time

from stepwell import (
    Context,
    Data,
    Event,
    Failure,
    HumanResponseEvent,
    InputRequiredEvent,
    Retry,
    StartEvent,
    StepFailedEvent,
    StopEvent,
    step,
)


class Numbered(Event):
    n: int


class A(Numbered): ...


class B(Numbered): ...


class C(Numbered): ...


class Item(Numbered): ...


class Done(Numbered): ...


class Question(InputRequiredEvent):
    key: int


class Reply(HumanResponseEvent):
    key: int
    text: str


def note(ctx, what):
    """Tells the test, and gives how often it has been told that."""
    return ctx.call("probe", "note", what)


def gate(ctx, name):
    """Blocks until the test opens this gate."""
    ctx.call("probe", "gate", name)


def numbers(events):
    return [event.n for event in events]


@step
def split(start: StartEvent) -> list[Item]:
    return [Item(n=n) for n in range(start.n)]


@step
def finish(item: Item) -> Done:
    return Done(n=item.n)


@step
def join(done: list[Done]) -> StopEvent:
    return StopEvent(numbers(done))


# Routing


@step
def one_a(_: StartEvent) -> A:
    return A(n=1)


@step
def left(ctx: Context, a: A) -> B:
    note(ctx, "left")
    return B(n=a.n)


@step
async def right(ctx: Context, a: A) -> C:
    note(ctx, "right")
    return C(n=a.n)


@step
def both(b: B, c: C) -> StopEvent:
    return StopEvent(b.n + c.n)


@step(sends=[A])
def send_to(ctx: Context, start: StartEvent) -> None:
    ctx.send(A(n=1), start.step)


def label(event):
    return f"{type(event).__name__}{event.n}"


@step
def stop_on_either(either: B | C) -> StopEvent:
    return StopEvent(label(either))


@step
def give_nothing(_: StartEvent) -> StopEvent | None:
    return None


@step(sends=[StopEvent])
def send_stop(ctx: Context, _: StartEvent) -> None:
    ctx.send(StopEvent("sent"))


class Greet(StartEvent):
    name: str
    times: int = 1


class Greeting(StopEvent):
    text: str


@step
def greet(greet: Greet) -> Greeting:
    return Greeting(text=f"hello {greet.name * greet.times}")


@step
def count_down(start: StartEvent) -> StartEvent | StopEvent:
    return StartEvent(n=start.n - 1) if start.n else StopEvent("zero")


@step
def gated(ctx: Context, item: Item) -> Done:
    gate(ctx, item.n)
    ctx.add("writes", 1)
    return Done(n=item.n)


@step
def publish(ctx: Context, _: StartEvent) -> StopEvent:
    ctx.publish(A(n=1))
    gate(ctx, "halfway")
    ctx.publish(B(n=2))
    try:
        ctx.publish(StopEvent("early"))
    except Failure as refusal:
        return StopEvent({"Err": refusal.kind})
    return StopEvent({"Ok": None})


@step
def echo_settings(ctx: Context, _: StartEvent) -> StopEvent:
    return StopEvent([ctx.settings, *ctx.info])


# Batches


class List(Event):
    numbers: list[int]


class Taken(List): ...


@step(name="filter")
def keep_some(ctx: Context, item: Item) -> Done | None:
    return None if item.n in ctx.get("drop", []) else Done(n=item.n)


@step
def split_item(item: Item) -> list[A]:
    return [A(n=item.n * 10 + part) for part in range(item.n)]


@step
def finish_part(part: A) -> Done:
    return Done(n=part.n)


@step
def gated_part(ctx: Context, part: A) -> Done:
    gate(ctx, part.n)
    return Done(n=part.n)


@step
def join_parts(parts: list[Done]) -> List:
    return List(numbers=numbers(parts))


@step
def join_lists(lists: list[List]) -> StopEvent:
    return StopEvent([one.numbers for one in lists])


@step(take=2)
def first_list(lists: list[List]) -> Taken:
    return Taken(numbers=[n for one in lists for n in one.numbers])


@step(sends=[A])
def two_starts(ctx: Context, _: StartEvent) -> None:
    ctx.send(A(n=10))
    ctx.send(A(n=20))


@step
def split_each(a: A) -> list[Item]:
    return [Item(n=a.n), Item(n=a.n + 1)]


@step
def join_each(done: list[Done]) -> List:
    return join_parts(done)


@step
def pair_lists(first: List, second: List) -> StopEvent:
    return StopEvent(sorted([first.numbers, second.numbers]))


@step(take=2)
def take_two(first: list[Done]) -> Taken:
    return Taken(numbers=numbers(first))


@step
def hold_on(ctx: Context, taken: Taken) -> StopEvent:
    gate(ctx, "end")
    return StopEvent(taken.numbers)


@step
def mixed(_: StartEvent) -> list[A | B]:
    return [A(n=1), B(n=2), A(n=3)]


@step
def join_a(events: list[A]) -> List:
    return List(numbers=numbers(events))


@step
def join_b(events: list[B]) -> List:
    return List(numbers=numbers(events))


@step(sends=[Done])
def split_or_stray(ctx: Context, _: StartEvent) -> list[Item]:
    ctx.send(Done(n=9))
    return [Item(n=0)]


# Joins


class Pair(Event):
    of: tuple[int, int]


@step
def first_half(item: Item) -> A:
    return A(n=item.n)


@step
def second_half(ctx: Context, item: Item) -> B:
    gate(ctx, item.n)
    return B(n=item.n)


@step
def second_half_of_even(item: Item) -> B | None:
    return None if item.n % 2 else B(n=item.n)


@step
def meet(a: A, b: B) -> Done:
    return Done(n=a.n * 10 + b.n)


@step(sends=[A, B])
def feed(ctx: Context, start: StartEvent) -> None:
    for n, letter in enumerate(start.order):
        ctx.send(A(n=n) if letter == "A" else B(n=n))


@step(sends=[A])
def feed_five(ctx: Context, _: StartEvent) -> None:
    for n in range(5):
        ctx.send(A(n=n))


@step(workers=1)
def pair_up(first: A, second: A) -> Pair:
    return Pair(of=(first.n, second.n))


@step
def two_pairs(first: Pair, second: Pair) -> StopEvent:
    return StopEvent([first.of, second.of])


@step
def needs_both(a: A, b: B) -> StopEvent:
    return StopEvent([a.n, b.n])


@step(workers=1)
def collect_aab(ctx: Context, _: A | B) -> StopEvent | None:
    events = ctx.collect(A, A, B, buffer="mine")
    return events and StopEvent([label(event) for event in events])


@step(workers=1)
def collect_ab(ctx: Context, _: A | B) -> Pair | None:
    events = ctx.collect(A, B)
    return events and Pair(of=numbers(events))


@step
def collect_eight(ctx: Context, item: Item) -> StopEvent | None:
    note(ctx, item.n)
    items = ctx.collect_events(item, [Item] * 8)
    return items and StopEvent(sum(1 << n for n in numbers(items)))


@step(workers=1, retry=Retry(attempts=2))
def collect_then_fail_once(ctx: Context, _: A | B) -> StopEvent | None:
    events = ctx.collect(A, B)
    if ctx.info.attempt == 1:
        raise RuntimeError("not yet")
    return events and StopEvent(numbers(events))


@step(sends=[A, B])
def send_halves(ctx: Context, item: Item) -> None:
    ctx.send(A(n=item.n))
    ctx.send(B(n=item.n))


@step
def collect_halves(ctx: Context, half: A | B) -> Done | None:
    return ctx.collect(A, B, buffer=str(half.n)) and Done(n=half.n)


# State


@step(sends=[A], retry=Retry(attempts=3))
def third_time(ctx: Context, _: StartEvent) -> None:
    ctx.send(A(n=ctx.info.attempt))
    ctx.add("writes", 1)
    if note(ctx, "attempt") < 3:
        raise RuntimeError("not yet")


@step
def count_a(a: A) -> StopEvent:
    return StopEvent(a.n)


@step
async def increment(ctx: Context, item: Item) -> Done:
    await ctx.store.set("count", await ctx.store.get("count", default=0) + 1)
    return Done(n=item.n)


@step
def increment_and_tell(ctx: Context, item: Item) -> Done:
    count = ctx.get("count", 0)
    note(ctx, [item.n, count])
    gate(ctx, "write")
    ctx.set("count", count + 1)
    return Done(n=item.n)


@step
def act_then_increment(ctx: Context, item: Item) -> Done:
    count = ctx.get("count", 0)
    ctx.publish(A(n=item.n))
    note(ctx, [item.n, time.time_ns(), random.getrandbits(53)])
    gate(ctx, "write")
    ctx.set("count", count + 1)
    return Done(n=item.n)


@step
def commute(ctx: Context, item: Item) -> Done:
    ctx.add(["totals", "sum"], item.n)
    ctx.append("seen", item.n)
    ctx.merge("squares", {str(item.n): item.n * item.n})
    ctx.set("a.b", "one key")
    ctx.delete("gone")
    gate(ctx, "commit")
    return Done(n=ctx.get(["squares", str(item.n)]))


@step
def begin_both(_: StartEvent) -> A:
    return A(n=0)


@step(exclusive=True)
def hold(ctx: Context, _: A) -> B:
    gate(ctx, "hold")
    n = ctx.get("count", 0)
    ctx.set("count", n + 1)
    return B(n=n)


@step
def write_meanwhile(ctx: Context, _: A) -> C:
    ctx.add("count", 10)
    return C(n=note(ctx, "written"))


@step
def both_done(b: B, _: C) -> StopEvent:
    return StopEvent(b.n)


class Tally(Data):
    count: int | None = None


@step
def set_count(ctx: Context[Tally], start: StartEvent) -> StopEvent:
    ctx.set("count", start.count)
    return StopEvent()


# Waits


@step
def ask_about_one(item: Item) -> Question | Done:
    return Question(key=item.n) if item.n == 1 else Done(n=item.n)


@step
def take_reply(reply: Reply) -> Done:
    return Done(n=int(reply.text))


def keyed(ctx, key, timeout=None):
    return ctx.wait(Reply, prompt=Question(key=key), matching={"key": key}, timeout=timeout)


questioning = step(sends=[Question], awaits=[Reply])


@questioning
def call_then_wait(ctx: Context, _: StartEvent) -> StopEvent:
    chance = [time.time_ns(), random.getrandbits(53)]
    note(ctx, chance)
    ctx.publish(A(n=0))
    ctx.add("before", 1)
    return StopEvent([keyed(ctx, 7).text, chance])


@step(workers=1, sends=[Question], awaits=[Reply])
def wait_for_own_key(ctx: Context, item: Item) -> Done:
    return take_reply(keyed(ctx, item.n))


@questioning
def gate_then_wait(ctx: Context, start: StartEvent) -> StopEvent:
    gate(ctx, "wait")
    return StopEvent((keyed(ctx, start.key) if "key" in start else ctx.wait(Reply)).text)


@step(asks=True)
def approve_twice(ctx: Context, _: StartEvent) -> StopEvent:
    return StopEvent([ctx.approve("Deploy?"), ctx.approve("Delete the old one?")])


@step(awaits=[Reply])
async def wait_twice(ctx: Context, _: StartEvent) -> StopEvent:
    return StopEvent([(await ctx.wait_for_event(Reply)).text, ctx.wait(Reply).text])


@questioning
def wait_briefly(ctx: Context, start: StartEvent) -> StopEvent:
    reply = keyed(ctx, 1, start.millis / 1000)
    return StopEvent(reply.text if reply else "nobody")


@step
def nap(ctx: Context, start: StartEvent) -> StopEvent:
    before = time.time_ns()
    ctx.sleep(start.millis / 1000)
    return StopEvent((time.time_ns() - before) // 1_000_000)


@step
def ask(ctx: Context, start: StartEvent) -> InputRequiredEvent:
    ctx.add("asked", 1)
    if "gate" in start:
        gate(ctx, start.gate)
    return InputRequiredEvent(prefix="Your name?")


@step
def take_answer(answer: HumanResponseEvent) -> StopEvent:
    return StopEvent(answer.response)


@questioning
def set_after_wait(ctx: Context, item: Item) -> Done:
    count = ctx.get("count", 0)
    if keyed(ctx, item.n).text == "read again":
        count = ctx.get("count", 0)
    ctx.set("count", count + 1)
    return Done(n=item.n)


@step
def signal(ctx: Context, _: StartEvent) -> A:
    gate(ctx, "signal")
    return A(n=5)


@step
def never_signal(_: StartEvent) -> A | None:
    return None


@step(awaits=[A])
def await_signal(ctx: Context, _: StartEvent) -> StopEvent:
    gate(ctx, "await")
    return StopEvent(ctx.wait(A).n)


@step(asks=True, retry=Retry(attempts=2))
def fail_after_wait(ctx: Context, _: StartEvent) -> StopEvent:
    note(ctx, "before")
    ctx.add("before", 1)
    answer = ctx.ask("Go on?")
    ctx.add("after", 1)
    if note(ctx, "after") == 1:
        raise RuntimeError("not yet")
    return StopEvent(answer)


@step(asks=True)
def read_then_wait(ctx: Context, _: StartEvent) -> StopEvent:
    with open("/input/plan.txt") as file:
        plan = file.read()
    return StopEvent([ctx.approve("Apply the plan?"), plan])


# Failures


@step
def flaky(ctx: Context, item: Item) -> Done:
    attempt = note(ctx, item.n)
    if item.n == ctx.get("failing", 1) and attempt <= ctx.get("failures", 0):
        raise Failure("flaky", f"item {item.n} failed")
    return Done(n=item.n)


@step(catches=[flaky])
def replace_or_drop(ctx: Context, failed: StepFailedEvent) -> Done | None:
    base = ctx.get("substitute")
    return None if base is None else Done(n=base + failed.input[0].get(Item).n)


@step
def fallback(_: StepFailedEvent) -> StopEvent:
    return StopEvent("the fallback ran")


@step
def always_fail(ctx: Context, start: StartEvent) -> StopEvent:
    note(ctx, "attempt")
    if start.get("how") == "panic":
        os.abort()
    raise Failure("busy", "it is busy", retryable=start.get("how") != "permanent")


@step(max_recoveries=2)
def loop_back(ctx: Context, failed: StepFailedEvent) -> StartEvent:
    note(ctx, [failed.step, failed.cause, failed.kind, failed.attempts])
    return StartEvent()


@step
def failing_join(_: list[Done]) -> StopEvent:
    raise Failure("error", "the join failed")


@step
def report_failure(failed: StepFailedEvent) -> StopEvent:
    return StopEvent([failed.message, len(failed.input)])


class Begun(Event):
    end: str


@step
def begin(start: StartEvent) -> Begun:
    return Begun(end=start.end)


@step
def spin(ctx: Context, _: Begun) -> StopEvent:
    ctx.set("spun", True)
    note(ctx, "spinning")
    while True:
        pass


@step
def end_as_told(ctx: Context, begun: Begun) -> StopEvent:
    gate(ctx, "end")
    if begun.end != "stop":
        raise RuntimeError("it failed")
    return StopEvent("stopped")


WORKFLOWS = {
    "broadcast": [one_a, left, right, both],
    "targeted": [send_to, left, right, stop_on_either],
    "silent": [give_nothing],
    "send_stop": [send_stop],
    "custom_ends": [greet],
    "restart": [count_down],
    "gated": [split, gated, join],
    "publishing": [publish],
    "settings": [echo_settings],
    "filtered": [split, keep_some, join],
    "nested": [split, split_item, finish_part, join_parts, join_lists],
    "two_batches": [two_starts, split_each, gated, join_each, pair_lists],
    "take": [split, gated, take_two, hold_on],
    "take_nested": [split, split_item, gated_part, join_parts, first_list, hold_on],
    "mixed": [mixed, join_a, join_b, pair_lists],
    "stray": [split_or_stray, finish, join],
    "halves": [split, first_half, second_half, meet, join],
    "lone_half": [split, first_half, second_half_of_even, meet, join],
    "pairs": [feed_five, pair_up, two_pairs],
    "half_filled": [feed, needs_both],
    "collect_aab": [feed, collect_aab],
    "collect_ab": [feed, collect_ab, two_pairs],
    "collect_eight": [split, collect_eight],
    "collect_retried": [feed, collect_then_fail_once],
    "collect_in_items": [split, send_halves, collect_halves, join],
    "third_time": [third_time, count_a],
    "increments": [split, increment, join],
    "increments_told": [split, increment_and_tell, join],
    "same_action": [split, act_then_increment, join],
    "commuting": [split, commute, join],
    "held_back": [begin_both, hold, write_meanwhile, both_done],
    "typed_state": [set_count],
    "item_asks": [split, ask_about_one, take_reply, join],
    "call_then_wait": [call_then_wait],
    "keyed": [split, wait_for_own_key, join],
    "late_wait": [gate_then_wait],
    "two_approvals": [approve_twice],
    "two_waits": [wait_twice],
    "timeout": [wait_briefly],
    "timer": [nap],
    "question": [ask, take_answer],
    "inner_event": [signal, await_signal],
    "never_signalled": [never_signal, await_signal],
    "retry_after_wait": [fail_after_wait],
    "read_then_wait": [read_then_wait],
    "set_after_wait": [split, set_after_wait, join],
    "flaky": [split, flaky, join],
    "handled": [split, flaky, replace_or_drop, fallback, join],
    "always_fails": [always_fail],
    "loops_back": [always_fail, loop_back],
    "join_handled": [split, finish, failing_join, report_failure],
    "beside_spin": [begin, spin, end_as_told],
}


def STEPS(settings):
    return WORKFLOWS[settings["workflow"]]
