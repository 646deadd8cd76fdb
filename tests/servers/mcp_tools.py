"""An MCP server on the official SDK, with some ordinary tools and some that misbehave."""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import anyio
import uvicorn
from mcp import MCPError
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListToolsResult

PAGE = 4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--http", choices=["sse", "json"], help="serve /mcp on the listening socket that is stdin")
parser.add_argument("--notes", type=Path, help="keep the notes in this file, a JSON string a line")
parser.add_argument("--no-handshake", action="store_true", help="speak only the protocol that has no `initialize`")
parser.add_argument("--empty-cursor", choices=["more", "end"], help="use one for the second page, or after the last")
options = parser.parse_args()
notes = [json.loads(line) for line in options.notes.open()] if options.notes and options.notes.exists() else []


class Paged(MCPServer):
    async def _handle_list_tools(self, ctx, params):
        tools = (await super()._handle_list_tools(ctx, params)).tools
        tools[-1].input_schema = {"type": "object"}
        starts = range(0, len(tools), PAGE)
        cursors = [None, *map(str, starts[1:]), "" if options.empty_cursor == "end" else None]
        if options.empty_cursor == "more":
            cursors[1] = ""
        page = cursors.index(params and params.cursor) % len(starts)
        return ListToolsResult(tools=tools[starts[page] :][:PAGE], next_cursor=cursors[page + 1])


async def refuse_handshake(ctx, call_next):
    if options.no_handshake and ctx.method == "initialize":
        raise MCPError(-32601, "there is no handshake")
    return await call_next(ctx)


server = Paged("tools", log_level="ERROR", middleware=[refuse_handshake])


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two whole numbers."""
    return a + b


@server.tool()
async def write_note(text: str) -> str:
    """Saves a note."""
    notes.append(text)
    if options.notes:
        with options.notes.open("a") as file:
            print(json.dumps(text), file=file)
    return f"saved note {len(notes)}"


@server.tool()
async def read_notes() -> list[str]:
    """Gives all saved notes."""
    return notes


@server.tool()
async def slow(seconds: float) -> str:
    """Waits. Notes when it begins, and if it is cancelled."""
    await write_note("slow began")
    try:
        await anyio.sleep(seconds)
    except anyio.get_cancelled_exc_class():
        await write_note("slow was cancelled")
        raise
    return "done"


@server.tool()
def fail() -> str:
    """Always fails."""
    raise ToolError("it is out of order")


@server.tool()
def crash(words: str = "") -> str:
    """Prints to stderr, and exits without an answer."""
    print(words, file=sys.stderr, flush=True)
    os._exit(3)


arrived = []


@server.tool()
async def meet(count: int) -> str:
    """Answers only once this many calls of it have begun."""
    arrived.append(None)
    while len(arrived) < count:
        await anyio.sleep(0.01)
    return "met"


@server.tool(structured_output=False)
def repeat(text: str, times: int) -> str:
    """Gives a text many times over."""
    return text * times


@server.tool(structured_output=False)
def picture():
    """Gives a caption and an image."""
    return ["a dot", Image(data=b"dot", format="png")]


@server.tool()
def surroundings(ctx: Context) -> dict[str, object]:
    """Gives what the server knows of its process and of the request."""
    return {"pid": os.getpid(), "folder": os.getcwd(), "env": dict(os.environ), "headers": dict(ctx.headers or {})}


@server.tool()
async def hang() -> str:
    """Starts a child, notes both process ids, and then heeds neither its input nor SIGTERM."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = await anyio.open_process(["sleep", "300"], stdin=subprocess.DEVNULL)
    await write_note(f"{os.getpid()} {child.pid}")
    time.sleep(300)  # noqa: ASYNC251 (blocking is the point)
    return "done"


if options.http:
    app = server.streamable_http_app(json_response=options.http == "json")
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run(sockets=[socket.socket(fileno=os.dup(0))])
else:
    server.run()
