"""One run of three steps in LlamaIndex Workflows, and nothing else, to be timed as a whole process.

`peer_server.py` serves the same workflow.
"""

import asyncio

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
        return First(value=1, body="x" * 200)

    @step
    async def two(self, ev: First) -> Second:
        return Second(value=ev.value + 1, body=ev.body)

    @step
    async def three(self, ev: Second) -> StopEvent:
        return StopEvent(result=ev.value + 1)


async def main() -> None:
    print(await Chain().run())


if __name__ == "__main__":
    asyncio.run(main())
