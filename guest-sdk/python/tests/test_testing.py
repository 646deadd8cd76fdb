"""`TestContext`."""

import pytest

from stepwell import Context, Event, Failure, HumanResponseEvent, InputRequiredEvent, StartEvent, StopEvent, step
from stepwell.testing import TestContext


class Item(Event):
    n: int


@step(asks=True, sends=[Item])
async def deploy(ctx: Context, start: StartEvent) -> StopEvent:
    ctx.publish(Item(n=0))
    ctx.add("before", 1)
    approved = ctx.approve(f"Deploy {ctx.settings['name']}?")
    ctx.add("after", 1)
    ctx.send(Item(n=1), "audit")
    return StopEvent(approved and ctx.call("cloud", "apply", {"size": start.size}))


def test_answers_and_resources_are_scripted_and_all_is_recorded():
    ctx = TestContext(settings={"name": "web"})
    ctx.answer(" Yes")
    ctx.resource("cloud", "apply", lambda arguments: arguments["size"] * 2)
    assert ctx.run(deploy, StartEvent(size=2)) == StopEvent(4)
    assert (ctx.published, ctx.sent, ctx.sent_to("audit")) == ([Item(n=0)], [Item(n=1)], [Item(n=1)])
    assert (ctx.prompts, ctx.calls) == ([InputRequiredEvent(prefix="Deploy web?")], [("cloud", "apply", {"size": 2})])


def test_a_failure_drops_what_came_after_the_last_wait():
    ctx = TestContext(settings={"name": "web"})
    ctx.answer("y")
    ctx.replies("cloud", "apply", Failure("busy", "later"))
    with pytest.raises(Failure, match="later"):
        ctx.run(deploy, StartEvent(size=2))
    assert (ctx.state, ctx.sent) == ({"before": 1}, [])


def test_a_wait_takes_only_what_matches():
    ctx = TestContext()
    ctx.answer(Item(n=1), Item(n=2))
    assert ctx.wait(Item, matching={"n": 2}) == Item(n=2)
    ctx.sleep(2.5)
    assert (ctx.wait(Item, matching={"n": 2}, timeout=1.5), ctx.sleeps) == (None, [2.5])
    with pytest.raises(TimeoutError):
        ctx.wait_for_event(HumanResponseEvent, timeout=1)
    with pytest.raises(AssertionError, match="for ever"):
        ctx.ask("Anyone?")


def test_collect_keeps_its_buffer_between_calls():
    @step
    def pair(ctx: Context, item: Item) -> StopEvent | None:
        items = ctx.collect(Item, Item)
        return StopEvent([item.n for item in items]) if items else None

    ctx = TestContext()
    assert [ctx.run(pair, Item(n=n)) for n in range(3)] == [None, StopEvent([0, 1]), None]


def test_an_undeclared_kind_is_refused():
    @step
    def stray(ctx: Context, _: StartEvent) -> None:
        ctx.send(Item(n=1))

    with pytest.raises(Failure, match="`Item`, but declares only"):
        TestContext().run(stray, StartEvent())
