"""`peer_server.py DATABASE` serves a three-step workflow with llama-agents-server on SQLite, and prints its URL.

All settings are the defaults, but for the run timeout and the access log, which are off.
"""

import json
import socket
import sys

import uvicorn
from llama_agents.server import SqliteWorkflowStore, WorkflowServer
from workflows import Workflow, step
from workflows.events import Event, StartEvent, StopEvent


class First(Event):
    value: int
    body: str


class Second(Event):
    value: int
    body: str


class Chain(Workflow):
    @step
    async def one(self, ev: StartEvent) -> First:
        return First(value=1, body="x" * ev.size)

    @step
    async def two(self, ev: First) -> Second:
        return Second(value=ev.value + 1, body=ev.body)

    @step
    async def three(self, ev: Second) -> StopEvent:
        return StopEvent(result=ev.value + 1)


server = WorkflowServer(workflow_store=SqliteWorkflowStore(sys.argv[1]))
server.add_workflow("bench", Chain(timeout=None))
# asyncio turns Nagle's algorithm off only on sockets that name their protocol.
listener = socket.socket(proto=socket.IPPROTO_TCP)
listener.bind(("127.0.0.1", 0))
listener.listen(2048)
print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
uvicorn.Server(uvicorn.Config(server.app, log_level="warning")).run([listener])
