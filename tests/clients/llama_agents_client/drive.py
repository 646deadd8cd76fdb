"""Drives a server with the real client: `drive.py SCENARIO URL TOKEN`. The workflows are in tests/guests/served."""

import asyncio
import sys
from contextlib import contextmanager
from datetime import datetime

import httpx
from llama_agents.client import WorkflowClient
from workflows.events import (
    Event,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StepStateChanged,
    StopEvent,
    WorkflowCancelledEvent,
    WorkflowFailedEvent,
    WorkflowTimedOutEvent,
)


class Said(Event):
    text: str


class Question(InputRequiredEvent):
    key: int


class Reply(HumanResponseEvent):
    key: int
    text: str


class Order(StartEvent):
    value: int
    ask: bool = False


class Bill(StopEvent):
    total: int
    note: str


def same(actual, wanted):
    assert actual == wanted, f"got {actual!r}, wanted {wanted!r}"


@contextmanager
def refused(status, words=""):
    try:
        yield
    except httpx.HTTPStatusError as error:
        assert error.response.status_code == status and words in error.response.text, error
    else:
        raise AssertionError(f"no {status}")


def deeds(*all):
    return StartEvent(deeds=list(all))


async def start(client, *all, name="deeds", handler=None):
    return (await client.run_workflow_nowait(name, handler, deeds(*all))).handler_id


async def events(client, handler, **options):
    return [event async for event in client.get_workflow_events(handler, **options)]


async def describing(client):
    same((await client.is_healthy()).status, "healthy")
    same((await client.list_workflows()).workflows, ["deeds", "hasty", "typed"])
    schema = await client.get_workflow_schema("typed")
    same((schema.start["title"], schema.start["required"], schema.stop["title"]), ("Order", ["value"], "Bill"))
    titles = {event["title"] for event in (await client.get_workflow_events_schema("deeds")).events}
    assert titles >= {"StartEvent", "Question", "Reply", "StopEvent"}, titles
    graph = (await client.get_workflow_graph("deeds")).graph
    edges = {(edge.source, edge.target) for edge in graph.edges}
    assert edges >= {("StartEvent", "begin"), ("Question", "external_step"), ("external_step", "Reply")}, edges
    same({node.id for node in graph.nodes}, {end for edge in edges for end in edge})
    with refused(404, "no workflow `nope`"):
        await client.get_workflow_schema("nope")
    with refused(401):
        await WorkflowClient(base_url=sys.argv[2]).list_workflows()


async def starting(client):
    awkward = ["line\nbreak \u2028 \u0085 é 😀", 2**70, 0.1, {"_data": {"value": None}}]
    done = await client.run_workflow("deeds", start_event=deeds(["give", awkward]))
    same((done.status, done.error, done.result.load_event().result), ("completed", None, [awkward]))
    assert len(done.handler_id) == 10 and datetime.fromisoformat(done.completed_at.replace("Z", "+00:00"))
    same((await client.get_result(done.handler_id)).result, done.result)
    same([event.value for event in await events(client, done.handler_id)], [{"result": [awkward]}])
    same((await client.run_workflow("deeds")).result.value, {})
    begun = await client.run_workflow_nowait("deeds")
    same((begun.status, begun.result, begun.completed_at), ("running", None, None))

    for order in [Order(value=4), {"value": 4}, {"type": "Order", "value": {"value": 4}}]:
        waited = await client.run_workflow("typed", start_event=order)
        begun = await client.run_workflow_nowait("typed", start_event=order)
        for handler in [
            waited,
            await client.wait_for_handler(begun.handler_id, poll_interval=0.01, backoff="constant"),
        ]:
            same((handler.result.load_event([Bill]).total, handler.result.types), (8, ["StopEvent"]))
    with refused(400, "value"):
        await client.run_workflow_nowait("typed", start_event={"value": "four"})
    with refused(400, "starts with `Order`"):
        await client.run_workflow_nowait("typed", start_event=Said(text=""))
    with refused(400, "context"):
        await client.run_workflow("deeds", context={"state": {}})
    with refused(413):
        await client.run_workflow("deeds", start_event=deeds("x" * (17 << 20)))


async def endings(client):
    with refused(500, "it broke"):
        await client.run_workflow("deeds", "failing", deeds(["fail", "it broke"]))
    [ending] = await events(client, "failing")
    for failed in [ending.load_event(), ending.load_event([WorkflowFailedEvent])]:
        same((type(failed), failed.step_name, failed.attempts), (WorkflowFailedEvent, "act", 1))
        assert "it broke" in str(failed.exception), failed

    [ending] = await events(client, await start(client, ["work", "never"], name="hasty"))
    same((type(ending.load_event()), ending.load_event().timeout), (WorkflowTimedOutEvent, 0.2))

    for deed in [["ask", 1], ["work", "never"], ["sleep", 1000]]:
        handler = await start(client, ["say", "here"], deed)
        stream = aiter(client.get_workflow_events(handler))
        await anext(stream)
        same((await client.cancel_handler(handler)).status, "cancelled")
        same(type([event async for event in stream][-1].load_event()), WorkflowCancelledEvent)
    with refused(500, '"error":null,"result":null'):
        await client.get_handler(handler)
    with refused(404):
        await client.cancel_handler(handler)
    with refused(409):
        await client.send_event(handler, Reply(key=1, text="late"))


async def answering(client):
    handler, seen = await start(client, ["say", "a"], ["ask", 1], ["say", "b"], ["ask", 2]), []
    async for envelope in client.get_workflow_events(handler):
        seen.append(event := envelope.load_event([Said, Question]))
        if isinstance(event, Question):
            same(((await client.get_handler(handler)).status, envelope.types), ("running", ["InputRequiredEvent"]))
            for wrong in [Said(text="x"), {"key": 1}, {"type": "Reply", "value": {"key": event.key, "text": 5}}]:
                with refused(400):
                    await client.send_event(handler, wrong)
            with refused(400, "nope"):
                await client.send_event(handler, Reply(key=event.key, text="x"), step="nope")
            with refused(409):
                await client.send_event(handler, Reply(key=event.key, text="x", request_id="q99"))
            by_id = Reply(key=2, text="two", request_id=event.request_id)
            answer, step = (Reply(key=1, text="one"), "act") if event.key == 1 else (by_id, None)
            same((await client.send_event(handler, answer, step)).status, "sent")
    same([type(event) for event in seen], [Said, Question, Said, Question, StopEvent])
    same(seen[-1].result, ["one", "two"])

    handler = (await client.run_workflow_nowait("typed", start_event=Order(value=1, ask=True))).handler_id
    stream = aiter(client.get_workflow_events(handler, include_internal_events=True))
    question = (await anext(event async for event in stream if event.type != "StepStateChanged")).load_event()
    same((type(question), question.prefix), (InputRequiredEvent, "Any note?"))
    with refused(409, "Give its id as `request_id`"):
        await client.send_event(handler, HumanResponseEvent(response="thanks"))
    await client.send_event(handler, HumanResponseEvent(response="thanks", request_id=question.request_id))
    same([event async for event in stream][-1].value["note"], "thanks")

    # Internal events are live only, so only a run that goes on is sure to show one.
    handler = await start(client, ["work", "never"])
    stream = client.get_workflow_events(handler, include_internal_events=True)
    same(type((await anext(aiter(stream))).load_event()), StepStateChanged)
    await stream.aclose()
    await client.cancel_handler(handler)


async def cursors(client):
    handler = await start(client, ["say", "a"], ["say", "b"], ["ask", 1], ["chatter", 300])
    stream = client.get_workflow_events(handler)
    same((await anext(aiter(stream))).value, {"text": "a"})
    await stream.aclose()
    rest = aiter(client.get_workflow_events(handler, after_sequence=stream.last_sequence))
    same([(await anext(rest)).type for _ in range(2)], ["Said", "Question"])
    await client.send_event(handler, Reply(key=1, text="x"))
    same([int(event.value["text"]) async for event in rest if event.type == "Said"], list(range(300)))
    same([event.type for event in await events(client, handler, after_sequence=301)], ["Said", "StopEvent"])
    for end in [303, 10**6, "now"]:
        same(await events(client, handler, after_sequence=end), [])


async def conversations(client):
    first = await client.run_workflow("deeds", start_event=deeds(["get", "runs"]))
    for handler, counts in [("chat", [1, 2, 3]), (first.handler_id, [2, 3])]:
        runs = [await client.run_workflow("deeds", handler, deeds(["get", "runs"])) for _ in counts]
        same([(run.handler_id, run.result.value["result"]) for run in runs], [(handler, [n]) for n in counts])
        same(
            (len({run.run_id for run in runs}), (await client.get_handler(handler)).run_id),
            (len(runs), runs[-1].run_id),
        )
    with refused(409, "another workflow"):
        await client.run_workflow("typed", "chat", Order(value=1))
    racing = await asyncio.gather(
        *(start(client, ["ask", 1], handler="chat") for _ in range(8)), return_exceptions=True
    )
    same(sorted(200 if one == "chat" else one.response.status_code for one in racing), [200] + [409] * 7)
    typed = await client.run_workflow("typed", start_event=Order(value=1))

    async def listed(**filters):
        return [handler.handler_id for handler in (await client.get_handlers(**filters)).handlers]

    same(await listed(), [typed.handler_id, "chat", first.handler_id])
    same(await listed(status=["running"]), ["chat"])
    same(await listed(status=["completed", "failed"], workflow_name=["deeds", "hasty"]), [first.handler_id])
    same(await listed(status=["unheard-of"]), [])

    for handler in ["chat", first.handler_id]:
        same((await client.cancel_handler(handler, purge=True)).status, "deleted")
        with refused(404):
            await client.get_handler(handler)
    same(await listed(), [typed.handler_id])
    same((await client.run_workflow("deeds", "chat", deeds(["get", "runs"]))).result.value, {"result": [1]})


async def restarting(client):
    """Prints a line when the server is to be stopped, and then reads the address of the next."""
    handler = await start(client, ["say", "before"], ["ask", 1], ["say", "after"])
    stream = client.get_workflow_events(handler)
    try:
        async for event in stream:
            if event.type == "Question":
                print("stop it", flush=True)
    except ConnectionError:
        print("it broke", flush=True)
    else:
        raise AssertionError("the stream ended as if the run had")
    client.httpx_client.base_url = await asyncio.to_thread(sys.stdin.read)
    await client.send_event(handler, Reply(key=1, text="yes"))
    rest = await events(client, handler, after_sequence=stream.last_sequence)
    same([event.value for event in rest], [{"text": "after"}, {"result": ["yes"]}])


async def main(scenario, url, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=60, trust_env=False) as http:
        await asyncio.wait_for(globals()[scenario](WorkflowClient(httpx_client=http)), 300)


asyncio.run(main(*sys.argv[1:]))
