"""`peer_server.py DATABASE` serves a three-step workflow with llama-agents-server on SQLite, and prints its URL.

All settings are the defaults, but for the run timeout and the access log, which are off.
"""

import json
import socket
import sys

import uvicorn
from llama_agents.server import SqliteWorkflowStore, WorkflowServer
from peer_process import Chain

server = WorkflowServer(workflow_store=SqliteWorkflowStore(sys.argv[1]))
server.add_workflow("bench", Chain(timeout=None))
# asyncio turns Nagle's algorithm off only on sockets that name their protocol.
listener = socket.socket(proto=socket.IPPROTO_TCP)
listener.bind(("127.0.0.1", 0))
listener.listen(2048)
print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
uvicorn.Server(uvicorn.Config(server.app, log_level="warning")).run([listener])
