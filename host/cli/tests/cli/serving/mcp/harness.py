"""The official client, on the server that the test's environment names."""

import json
import os
import subprocess
from contextlib import asynccontextmanager

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitResult

VERSION, URL = os.environ["MCP_VERSION"], os.environ.get("MCP_URL")
HAS_SESSIONS = VERSION < "2026"


@asynccontextmanager
async def connect(**options):
    if URL:
        server, options["auth"] = URL, BearerAuth(os.environ["MCP_TOKEN"])
    else:
        command = f"exec stepwell mcp {os.environ['MCP_ARGUMENTS']}"
        server = StdioServerParameters(command="sh", args=["-c", command], env=dict(os.environ))
    async with Client(server, mode="legacy" if HAS_SESSIONS else "auto", **options) as client:
        assert client.protocol_version == VERSION
        yield client


class Person:
    """Replies to each form with the next of `replies`: an action, a form's content, or a function that gives one."""

    def __init__(self):
        self.will()

    def will(self, *replies):
        self.replies, self.forms = list(replies), []

    async def __call__(self, context, form):
        self.forms.append(form)
        reply = self.replies.pop(0)
        reply = await reply() if callable(reply) else reply
        if isinstance(reply, str):
            return ElicitResult(action=reply, content={"response": "yes"})
        return ElicitResult(action="accept", content=reply)


def stepwell(*arguments):
    return json.loads(subprocess.run(["stepwell", *arguments, "--json"], stdout=subprocess.PIPE, check=False).stdout)


def status(run):
    return stepwell("show", run)["status"]


def error(result):
    assert result.is_error, result
    return result.content[0].text


def report(result):
    return json.loads(result.content[1].text)


def got(result):
    assert not result.is_error, result
    return result.structured_content["got"]


async def until(holds):
    while not holds():
        await anyio.sleep(0.05)


async def tools(client):
    """With a cold cache the workflows come after the first list."""
    while len(listed := (await client.list_tools()).tools) == 1:
        pass
    return {tool.name: tool for tool in listed}


async def refusal(call):
    try:
        result = await call
    except MCPError as refused:
        return str(refused)
    raise AssertionError(result)


class Heard(list):
    """The messages of a call's progress."""

    count = 0

    async def __call__(self, progress, total, message):
        assert progress > self.count
        self.count = progress
        self.append(message)

    @property
    def run(self):
        return next(message for message in self if message.startswith("run ")).removeprefix("run ")
