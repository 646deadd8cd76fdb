"""What an agent does with the server. The first argument names the part."""

import os
import signal
import sys
from pathlib import Path

import anyio
from harness import (
    HAS_SESSIONS,
    URL,
    Heard,
    Person,
    connect,
    error,
    got,
    refusal,
    report,
    status,
    stepwell,
    tools,
    until,
)

PORTS = {
    "language": "python",
    "source": "def validate(doc, params):\n  if doc['data']['port'] < params['least']:\n"
    "    yield {'message': 'too low', 'at': ['port']}",
    "documents": [{"path": "a.yaml", "text": "name: a\nport: 80"}, {"path": "b.json", "text": '{"port": 8080}'}],
    "params": {"least": 1024},
}
BOOKING = {"seats": 2, "cabin": "back", "meals": ["rice"], "place": '{"city": "Oslo"}'}


async def runs_workflows(client):
    listed = await tools(client)
    assert list(listed) == ["parent", "quiz", "validate", "run_outcome"]
    quiz = listed["quiz"]
    assert "Does one deed." in quiz.description and "act: Acts on the order." in quiz.description
    assert (quiz.input_schema["required"], quiz.output_schema["required"]) == (["deed"], ["got"])
    assert listed["parent"].output_schema is None

    heard = Heard()
    assert got(await client.call_tool("quiz", {"deed": "nap"}, progress_callback=heard)) is None
    await until(lambda: heard)
    assert status(heard.run) == "completed"

    failed = await client.call_tool("quiz", {"deed": "fail"})
    failure = report(failed)["failure"]
    assert "it broke" in error(failed) and "about to fail" in failure["logs"]
    assert (failure["step"], failure["kind"]) == ("act", "broken")
    assert "it broke" in error(await client.call_tool("run_outcome", {"run": report(failed)["run"]}))
    assert "does not fit the start event" in error(await client.call_tool("quiz", {"deed": "x", "limit": "fuel=1"}))
    assert "did you mean `quiz`" in await refusal(client.call_tool("quizz", {}))
    assert "sleeps" in error(await client.call_tool("quiz", {"deed": "sleep"}))

    await cancels(client, "doze", "act: Note", "waiting")
    await cancels(client, "spin", "running `act`")


async def cancels(client, deed, *news):
    """Gives up on a call once its progress has told of all of `news`."""
    heard = Heard()
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: client.call_tool("quiz", {"deed": deed}, progress_callback=heard))
        await until(lambda: all(any(message.startswith(start) for message in heard) for start in news))
        group.cancel_scope.cancel()
    await until(lambda: status(heard.run) not in ("running", "waiting"))
    assert status(heard.run) == "cancelled"


async def validates(client):
    result = await client.call_tool("validate", PORTS)
    [finding] = result.structured_content["findings"]
    assert (result.is_error, finding["path"], finding["line"], finding["message"]) == (False, "a.yaml", 2, "too low")
    reads = {**PORTS, "source": f"def validate(doc):\n  return open({os.path.abspath('quiz.py')!r}).read()"}
    assert "FileNotFoundError" in error(await client.call_tool("validate", reads))
    assert "unknown field `limits`" in error(await client.call_tool("validate", {**PORTS, "limits": {}}))
    assert "0 documents" in error(await client.call_tool("validate", {**PORTS, "documents": []}))


async def cannot_ask(client):
    waiting = await client.call_tool("quiz", {"deed": "approve"})
    run, advice = report(waiting)["run"], error(waiting)
    assert "run_outcome" in advice and "answer_run" not in advice and ("page" in advice) == bool(URL)
    assert not (URL and os.getcwd() in advice)
    answer = {"run": run, "request": "q1", "answer": {"response": "yes"}}
    assert "no tool `answer_run`" in await refusal(client.call_tool("answer_run", answer))
    assert "unknown field" in error(await client.call_tool("run_outcome", answer))
    looked = await client.call_tool("run_outcome", {"run": run})
    assert (looked.is_error, looked.structured_content["status"]) == (False, "waiting")

    [command] = [line for line in advice.splitlines() if line.startswith("  stepwell send")]
    await anyio.run_process(command.replace("...", "yes"))
    assert (await client.call_tool("run_outcome", {"run": run})).structured_content["result"] == {"got": True}

    Path("other.py").write_text(Path("quiz.py").read_text())
    other = stepwell("run", "other.py", "--set", "deed=approve")["run"]
    assert error(await client.call_tool("run_outcome", {"run": other})) == f"there is no run `{other}`"


async def reloads(client, changes):
    async def edit():
        # Again and again, because a client cannot tell from when on the server has it listening.
        source = Path("quiz.py").read_text().replace("first edition", "second edition")
        while True:
            Path("edited").write_text(source)
            Path("edited").replace("quiz.py")
            await anyio.sleep(3)

    assert got(await client.call_tool("quiz", {"deed": "say"})) == "first edition"
    changes.clear()
    async with anyio.create_task_group() as group:
        group.start_soon(edit)
        if HAS_SESSIONS:
            await until(lambda: changes)
        else:
            async with client.listen(tools_list_changed=True) as events:
                await anext(aiter(events))
        # The first news may be of its parent.
        while got(await client.call_tool("quiz", {"deed": "say"})) != "second edition":
            await anyio.sleep(0.1)
        group.cancel_scope.cancel()


async def asks(client, person):
    async def call(deed, *replies, tool="quiz"):
        person.will(*replies)
        result = await client.call_tool(tool, {"deed": deed})
        assert not person.replies, result
        return result

    before = len(stepwell("runs"))
    assert got(await call("twice", {"response": "a"}, {"response": "b"})) == ["a", "b"]
    assert "request q1" in person.forms[0].message and person.forms[1].message.endswith("Second?")
    assert len(stepwell("runs")) == before + 1

    for action in ["decline", "cancel"]:
        left = await call("approve", action)
        assert "the person" in error(left) and status(report(left)["run"]) == "waiting"
        assert "Ship it?" in person.forms[0].message and "\x1b" not in person.forms[0].message
    person.will({"response": "yes"})
    later = await client.call_tool("run_outcome", {"run": report(left)["run"]})
    assert later.structured_content["result"] == {"got": True}

    for tool in ["quiz", "parent"]:
        booked = await call("book", {**BOOKING, "seats": 0}, {**BOOKING, "key": 8}, tool=tool)
        assert got(booked) == [7, 2, "back", ["rice"], "Oslo", None, False]
        first, second = person.forms
        fields = first.requested_schema["properties"]
        assert first.requested_schema["required"] == ["cabin", "meals", "place", "seats"] and "key" not in fields
        assert fields["seats"] == {"type": "integer", "minimum": 1, "description": "How many."}
        assert (fields["cabin"]["enum"], fields["meals"]["items"]["enum"]) == (["front", "back"], ["fish", "rice"])
        assert "JSON" in fields["place"]["description"] and "refused" in second.message
    assert "refused 3 times" in error(await call("book", {}, {}, {}))

    assert got(await call("hurry", {"confirm": True})) is True
    assert "declined" in error(await call("hurry", {}))
    assert (await call("choose", {"answer_with": "Keep"}, {"days": 3}, tool="parent")).content[0].text == "Keep"

    async def too_late():
        run = person.forms[0].message.split("of run ")[1].split(")")[0]
        stepwell("send", run, "HumanResponseEvent", '{"response": "elsewhere"}', "--request", "q1")
        if HAS_SESSIONS:
            await anyio.sleep_forever()
        return {"response": "late"}

    assert got(await call("twice", too_late, {"response": "b"})) == ["elsewhere", "b"]

    if not HAS_SESSIONS:
        # A reply to a question that this server never asked is not taken.
        run = report(await call("approve", "decline"))["run"]
        person.will("decline")
        reply = {"q1": {"action": "accept", "content": {"response": "yes"}}}
        again = await client.call_tool("quiz", {"deed": "approve"}, input_responses=reply, request_state=f"old:{run}")
        assert (report(again)["run"], status(run)) == (run, "waiting")


async def everything():
    changes, person = [], Person()

    async def hear(message):
        if "list_changed" in getattr(message, "method", ""):
            changes.append(message)

    async with connect(elicitation_callback=person) as client:
        await tools(client)
        await asks(client, person)
    async with connect(message_handler=hear) as client:
        await runs_workflows(client)
        await validates(client)
        await cannot_ask(client)
        await reloads(client, changes)


async def answers():
    async with connect() as client:
        assert "answer_run" in await tools(client)
        waiting = await client.call_tool("parent", {"deed": "book"})
        [request] = report(waiting)["requests"]
        assert "answer_run" in error(waiting) and "seats" in request["schemas"]["Booking"]["properties"]
        answer = {**BOOKING, "place": {"city": "Rome"}, "remark": None}
        order = {"run": report(waiting)["run"], "request": request["id"], "answer": answer}
        assert "seats" in error(await client.call_tool("answer_run", {**order, "answer": {**answer, "seats": 0}}))
        assert "no open request" in error(await client.call_tool("answer_run", {**order, "request": "q9"}))
        assert "Rome" in (await client.call_tool("answer_run", order)).structured_content["result"]["got"]


async def alone():
    async with connect() as client:
        [tool] = (await client.list_tools()).tools
        # The description's own examples.
        python, js = tool.description.split("\n\n")[2:4]
        for language, source in [("python", python), ("js", js)]:
            result = await client.call_tool("validate", {**PORTS, "language": language, "source": source})
            assert [finding["rule"] for finding in result.structured_content["findings"]] == ["low-port"], result
        spins = {**PORTS, "source": "def validate(doc):\n  while True: pass"}
        assert "`fuel` is 500000000" in error(await client.call_tool("validate", spins))


async def slow():
    async with connect() as client:
        await until(Path("building").exists)
        Path("go").touch()
        assert "no compiler today" in await refusal(tools(client))


async def broken():
    source = Path("quiz.py").read_text()
    Path("quiz.py").write_text("def (")
    async with connect(validate_tool_results=False) as client:
        assert "SyntaxError" in error(await client.call_tool("quiz", {"deed": "say"}))
        assert "cannot be loaded" in await refusal(client.list_tools())
        assert (await client.call_tool("validate", PORTS)).structured_content["findings"]
        Path("quiz.py").write_text(source)
        assert got(await client.call_tool("quiz", {"deed": "say"})) == "first edition"


async def drains():
    async def stop():
        os.kill(int(os.environ["MCP_SERVER"]), signal.SIGTERM)
        await anyio.sleep_forever()

    person = Person()
    person.will(stop)
    async with connect(elicitation_callback=person) as client:
        left = await client.call_tool("quiz", {"deed": "approve"})
        assert "the server is stopping" in error(left) and status(report(left)["run"]) == "waiting"
        # The session cannot be ended with a server that has gone.
        os._exit(0)


async def is_bounded():
    async with connect() as client, anyio.create_task_group() as group:
        heard = Heard()
        group.start_soon(lambda: client.call_tool("quiz", {"deed": "spin"}, progress_callback=heard))
        await until(lambda: heard)
        assert "1 runs are at work" in error(await client.call_tool("quiz", {"deed": "say"}))
        group.cancel_scope.cancel()


async def main():
    with anyio.fail_after(300):
        await globals()[sys.argv[1]]()


anyio.run(main)
