import pytest

from stepwell import Data, Failure
from stepwell.clients import Hit
from stepwell.testing import TestContext


class Count(Data):
    n: int


def scripted(method, *results):
    ctx = TestContext()
    ctx.replies("it", method, *results)
    return ctx


def sent(ctx):
    return ctx.calls[-1][2]


def test_a_prompt_and_its_options_become_a_chat():
    ctx = scripted("chat", {"text": "Hi"})
    assert ctx.llm("it").ask("Hello", system="Be brief.", max_tokens=9, stream=False) == "Hi"
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    assert sent(ctx) == {"messages": messages, "max_tokens": 9, "stream": False}


def test_a_reply_and_a_result_are_turns_of_the_next_chat():
    call = {"id": "1", "name": "add", "arguments": "{"}
    reply = scripted("chat", {"tool_calls": [{**call, "error": "not JSON"}]}).llm("it").chat("?")
    assert reply.tool_calls[0].error == "not JSON"
    assert reply.message() == {"role": "assistant", "content": "", "tool_calls": [call]}
    assert reply.tool_calls[0].result("3") == {"role": "tool", "tool_call_id": "1", "content": "3"}


def test_extract_sends_the_schema_of_its_class_and_a_misfit_may_be_retried():
    ctx = scripted("chat", {"value": {"n": 1}}, {"text": "{}", "value": {}})
    assert ctx.llm("it").extract(Count, "?") == Count(n=1)
    assert sent(ctx)["schema"]["required"] == ["n"]
    with pytest.raises(Failure, match="`Count` needs the field `n`") as raised:
        ctx.llm("it").extract(Count, "?")
    assert (raised.value.kind, raised.value.retryable, raised.value.details) == ("bad-reply", True, {"text": "{}"})


def test_options_that_are_left_out_are_not_sent():
    ctx = scripted("search", {"hits": [{"id": "a", "text": "b", "score": 1, "payload": {}}]})
    assert ctx.index("it").search("b") == [Hit(id="a", text="b", score=1.0)]
    assert sent(ctx) == {"query": "b"}


def test_a_hit_can_be_upserted():
    ctx = scripted("upsert", {"count": 1})
    assert ctx.index("it").upsert([Hit(id="a", text="b", score=1.0)]) == 1
    assert sent(ctx) == {"documents": [{"id": "a", "text": "b", "payload": {}}]}


def test_one_string_is_not_taken_for_a_list_of_its_letters():
    with pytest.raises(TypeError, match="not the one string 'abc'"):
        TestContext().index("it").delete("abc")


def test_a_tool_is_a_method_and_its_error_is_a_result():
    ctx = scripted("call:add", {"text": "no", "is_error": True})
    assert ctx.mcp("it").call("add").is_error
    assert sent(ctx) == {}


def test_a_status_of_404_is_a_response_that_is_not_ok():
    response = scripted("get", {"status": 404, "text": "[1]"}).http("it").get("/a")
    assert (response.ok, response.json()) == (False, [1])
