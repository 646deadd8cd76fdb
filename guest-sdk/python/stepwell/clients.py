"""Typed clients for the kinds of resource that a manifest can declare. Each method is one `ctx.call`.

The results are `Data`, so they can be fields of an event::

    hits = ctx.index("docs").search("open a port", limit=3)
    answer = ctx.llm("llm").ask("How do I open a port?", system=hits[0].text)
"""

import builtins
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar

from ._data import Data, Field, fit, has_fields
from ._failure import Failure, Misfit
from ._schema import schema_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "ChatOptions",
    "CheckFailure",
    "CheckFinding",
    "CheckReport",
    "Document",
    "Entry",
    "Files",
    "Filter",
    "Hit",
    "Http",
    "Index",
    "Llm",
    "Mcp",
    "Message",
    "Prompt",
    "Reply",
    "RequestOptions",
    "Response",
    "Sandbox",
    "Tool",
    "ToolCall",
    "ToolResult",
    "Usage",
    "Workflow",
    "Written",
]

T = TypeVar("T")

Message = dict[str, Any]
"""One turn: its `role` and `content`, and for tools `tool_calls` or `tool_call_id`."""
Prompt = str | Sequence[Mapping[str, Any]]
"""Turns. A string is one from the user."""
Filter = Mapping[str, Any]
"""For each field of a payload a value, a list of values, or bounds: `gt`, `gte`, `lt` and `lte`."""


class _Client:
    def __init__(self, call: Callable[..., Any], resource: str) -> None:
        self._call = call
        self._resource = resource

    def _request(self, method: str, as_type: Any = Any, /, **arguments: Any) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        return self._call(self._resource, method, given, as_type=as_type)


def _listed(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError(f"expected a list of strings, not the one string {texts!r:.80}")
    return list(texts)


class Tool(Data):
    """A tool that a model may ask for."""

    name: str
    description: str | None = None
    parameters: dict[str, Any]


class ToolCall(Data):
    """A model's request for a tool. `error` is set if its arguments were not JSON."""

    id: str
    name: str
    arguments: Any
    error: str | None = None

    def result(self, text: str) -> Message:
        """The turn that answers it."""
        return {"role": "tool", "tool_call_id": self.id, "content": text}


class Usage(Data):
    """Tokens, as the server counts them."""

    input: int = 0
    output: int = 0


class Reply(Data):
    """A whole reply. `value` is the parsed text, if the chat has a schema."""

    text: str = ""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    value: Any = None
    usage: Usage = Field(default_factory=Usage)

    def message(self) -> Message:
        """The reply as a turn of the next chat."""
        calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in self.tool_calls]
        return {"role": "assistant", "content": self.text, **({"tool_calls": calls} if calls else {})}


class ChatOptions(TypedDict, total=False):
    """`system` goes before the prompt. With `stream=False`, the run's readers get no previews."""

    system: str
    tools: Sequence[Tool | Mapping[str, Any]]
    tool_choice: Any
    schema: Mapping[str, Any]
    temperature: float
    max_tokens: int
    stop: Sequence[str]
    seed: int
    stream: bool


class Llm(_Client):
    """Chat and embeddings."""

    def ask(self, prompt: Prompt, **options: "Unpack[ChatOptions]") -> str:
        """The text of the reply."""
        return self.chat(prompt, **options).text

    def chat(self, prompt: Prompt, **options: "Unpack[ChatOptions]") -> Reply:
        """The whole reply, with the tools that it asks for. One that was cut off is the error `cut-off`."""
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)
        if (system := options.pop("system", None)) is not None:
            messages = [{"role": "system", "content": system}, *messages]
        reply: Reply = self._request("chat", Reply, messages=messages, **options)
        return reply

    def extract(self, cls: type[T], prompt: Prompt, **options: "Unpack[ChatOptions]") -> T:
        """The reply as a `cls`, whose schema the model is held to. A misfit is the retryable error `bad-reply`."""
        if not has_fields(cls):
            raise TypeError(f"`extract` takes a `Data` class, a dataclass or a `TypedDict`, not {cls!r:.80}")
        options["schema"] = schema_of(cls)
        reply = self.chat(prompt, **options)
        try:
            value: T = fit(cls, reply.value)
        except Misfit as misfit:
            raise Failure("bad-reply", f"the model's reply: {misfit}", details={"text": reply.text}) from None
        return value

    def embed(self, texts: Iterable[str]) -> list[list[float]]:
        """A vector for each text."""
        return list(self._request("embed", texts=_listed(texts))["vectors"])


class Document(Data):
    """A text to be found, with an id that stays the same and a payload that filters see."""

    id: str
    text: str
    payload: dict[str, Any] = Field(default_factory=dict)


class Hit(Document):
    """A document that was found. A higher score is better, and means nothing outside its search."""

    score: float


class Index(_Client):
    """Search over documents."""

    def search(self, query: str, *, limit: int | None = None, filter: Filter | None = None) -> list[Hit]:
        """The best matches, the best first. `limit` defaults to 5."""
        return [fit(Hit, hit) for hit in self._request("search", query=query, limit=limit, filter=filter)["hits"]]

    def upsert(self, documents: Iterable[Document | Mapping[str, Any]]) -> int:
        """Adds documents, in place of any with the same ids, and gives their number."""
        plain = [Document(id=d.id, text=d.text, payload=d.payload) if isinstance(d, Hit) else d for d in documents]
        return int(self._request("upsert", documents=plain)["count"])

    def delete(self, ids: Iterable[str] | None = None, *, filter: Filter | None = None) -> None:
        """Deletes the documents with these ids, or those that match."""
        self._request("delete", ids=None if ids is None else _listed(ids), filter=filter)

    def count(self, filter: Filter | None = None) -> int:
        """How many documents there are, or how many match."""
        return int(self._request("count", filter=filter)["count"])


class ToolResult(Data):
    """What a tool gave, which may be an error of its own."""

    text: str = ""
    content: list[Any] = Field(default_factory=list)
    structured: Any = None
    is_error: bool = False


class Mcp(_Client):
    """The tools of an MCP server."""

    def tools(self) -> list[Tool]:
        """Those that the manifest allows, as `chat` takes them."""
        return [fit(Tool, tool) for tool in self._request("tools")["tools"]]

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        """Calls a tool. In a test, script the method `call:TOOL`."""
        result: ToolResult = self._call(self._resource, f"call:{tool}", arguments or {}, as_type=ToolResult)
        return result


class Response(Data):
    """What a server answered, with any status. A body that is not text is in `base64`."""

    status: int
    url: str = ""
    headers: dict[str, str] = Field(default_factory=dict)
    text: str = ""
    base64: str | None = None

    @property
    def ok(self) -> bool:
        """Whether the status is from 200 to 299."""
        return 200 <= self.status < 300

    def json(self) -> Any:
        """The body, parsed."""
        return json.loads(self.text)


class RequestOptions(TypedDict, total=False):
    """A request has a `body` or `json`, or neither."""

    query: Mapping[str, Any]
    headers: Mapping[str, str]
    body: str
    json: Any


class Http(_Client):
    """Requests to the origins that the manifest lists. With one origin, a URL may be a path."""

    def get(self, url: str, **options: "Unpack[RequestOptions]") -> Response:
        """Sends `GET`. Any status is a result."""
        return self._send("get", url, options)

    def head(self, url: str, **options: "Unpack[RequestOptions]") -> Response:
        """Sends `HEAD`. Any status is a result."""
        return self._send("head", url, options)

    def post(self, url: str, **options: "Unpack[RequestOptions]") -> Response:
        """Sends `POST`. Any status is a result."""
        return self._send("post", url, options)

    def put(self, url: str, **options: "Unpack[RequestOptions]") -> Response:
        """Sends `PUT`. Any status is a result."""
        return self._send("put", url, options)

    def patch(self, url: str, **options: "Unpack[RequestOptions]") -> Response:
        """Sends `PATCH`. Any status is a result."""
        return self._send("patch", url, options)

    def delete(self, url: str, **options: "Unpack[RequestOptions]") -> Response:
        """Sends `DELETE`. Any status is a result."""
        return self._send("delete", url, options)

    def _send(self, method: str, url: str, options: RequestOptions) -> Response:
        response: Response = self._request(method, Response, url=url, **options)
        return response


class Written(Data):
    """A file that was written, and its size in bytes."""

    path: str
    size: int


class Entry(Data):
    """A file or a folder in a listing."""

    name: str
    size: int
    is_folder: bool


class Files(_Client):
    """Text files under one folder, by paths relative to it."""

    def read(self, path: str) -> str:
        """A file's text."""
        return str(self._request("read", path=path)["text"])

    def write(self, path: str, text: str, *, overwrite: bool = True) -> Written:
        """Without `overwrite`, a file that is there is the error `exists`."""
        written: Written = self._request("write", Written, path=path, text=text, overwrite=overwrite)
        return written

    def list(self, path: str | None = None) -> builtins.list[Entry]:
        """What a folder holds; by default, the resource's own."""
        return [fit(Entry, entry) for entry in self._request("list", path=path)["entries"]]

    def delete(self, path: str) -> None:
        """Deletes a file."""
        self._request("delete", path=path)


class CheckFinding(Data):
    """Something that a check found."""

    path: str
    line: int | None = None
    column: int | None = None
    rule: str = ""
    severity: str = "error"
    message: str


class CheckFailure(Data):
    """Where a check crashed, ran out or could not be loaded."""

    path: str
    cause: str
    message: str
    logs: str = ""


class CheckReport(Data):
    """What `stepwell validate` would report. `checked` counts the files that the check was for."""

    checked: int = 0
    findings: list[CheckFinding] = Field(default_factory=list)
    failures: list[CheckFailure] = Field(default_factory=list)


class Sandbox(_Client):
    """Runs source that nobody trusts."""

    def check(
        self,
        language: Literal["python", "js"],
        source: str,
        documents: Mapping[str, str],
        params: Mapping[str, Any] | None = None,
    ) -> CheckReport:
        """Tries a check on texts by their paths. A crash of the source is in the report, and is no error."""
        files = [{"path": path, "text": text} for path, text in documents.items()]
        report: CheckReport = self._request(
            "check", CheckReport, language=language, source=source, documents=files, params=params
        )
        return report


class Workflow(_Client):
    """Another workflow."""

    def run(self, input: Any = None, *, as_type: Any = Any) -> Any:
        """Runs it as a child of this run, from the fields of its start event to its result."""
        return self._call(self._resource, "run", {} if input is None else input, as_type=as_type)
