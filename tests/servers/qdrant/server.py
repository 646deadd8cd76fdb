"""The part of Qdrant's REST API that the index uses, on the request models and the local mode of `qdrant-client`.

It takes its key as an argument, prints its port, and ends when its standard input does.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

client = QdrantClient(":memory:")
DONE = models.UpdateResult(status=models.UpdateStatus.COMPLETED)


def create(name: str, body: models.CreateCollection) -> object:
    return client.create_collection(
        name, vectors_config=body.vectors, sparse_vectors_config=body.sparse_vectors
    )


def index(name: str, body: models.CreateFieldIndex) -> object:
    """The local mode has no payload indexes."""
    return DONE


def upsert(name: str, body: models.PointsList) -> object:
    return client.upsert(name, body.points)


def delete(name: str, body: models.FilterSelector) -> object:
    return client.delete(name, body)


def query(name: str, body: models.QueryRequest) -> object:
    options = {
        "using": body.using,
        "limit": body.limit,
        "with_payload": body.with_payload or False,
    }
    return client.query_points(name, body.query, query_filter=body.filter, **options)


def scroll(name: str, body: models.ScrollRequest) -> object:
    points, offset = client.scroll(
        name,
        body.filter,
        body.limit,
        offset=body.offset,
        with_payload=body.with_payload,
    )
    return models.ScrollResult(points=points, next_page_offset=offset)


def count(name: str, body: models.CountRequest) -> object:
    return client.count(name, body.filter, body.exact)


ROUTES = {
    ("PUT", ""): create,
    ("PUT", "index?wait=true"): index,
    ("PUT", "points?wait=true"): upsert,
    ("POST", "points/delete?wait=true"): delete,
    ("POST", "points/query"): query,
    ("POST", "points/scroll"): scroll,
    ("POST", "points/count"): count,
}


class Handler(BaseHTTPRequestHandler):
    def answer(self, body: bytes) -> tuple[int, object]:
        if self.headers["api-key"] != sys.argv[1]:
            return 401, f"Invalid key {self.headers['api-key']}"
        name, _, tail = self.path.removeprefix("/collections/").partition("/")
        route = ROUTES.get((self.command, tail))
        if route is None or not self.path.startswith("/collections/"):
            return 404, None
        if route is create and client.collection_exists(name):
            return 409, f"Wrong input: Collection `{name}` already exists!"
        if route is not create and not client.collection_exists(name):
            return 404, f"Not found: Collection `{name}` doesn't exist!"
        model: type[BaseModel] = route.__annotations__["body"]
        try:
            return 200, route(name, model.model_validate_json(body))
        except (ValidationError, ValueError) as error:
            return 400, str(error)

    def do_POST(self) -> None:
        status, result = self.answer(
            self.rfile.read(int(self.headers["content-length"]))
        )
        reply = (
            {"result": result, "status": "ok"}
            if status == 200
            else {"status": {"error": result}}
        )
        body = b"" if result is None else json.dumps(to_jsonable_python(reply)).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_PUT = do_POST

    def log_message(self, *_: object) -> None:
        pass


server = HTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
server.request_queue_size = 128
server.server_bind()
server.server_activate()
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
