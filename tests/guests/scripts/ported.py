"""A workflow in the style of LlamaIndex Workflows. Only the import and `asks=True` are Stepwell's."""

from stepwell import (
    Context,
    Event,
    Field,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StopEvent,
    Workflow,
    step,
)


class QueryEvent(Event):
    query: str


class AnswerEvent(QueryEvent):
    words: list[str] = Field(default_factory=list)


class ProgressEvent(Event):
    msg: str


class ResearchFlow(Workflow):
    @step
    async def plan(self, ctx: Context, ev: StartEvent) -> QueryEvent | None:
        await ctx.store.set("plan.size", len(ev.queries))
        for query in ev.queries:
            ctx.send_event(QueryEvent(query=query))

    @step(num_workers=2)
    async def research(self, ctx: Context, ev: QueryEvent) -> AnswerEvent:
        ctx.write_event_to_stream(ProgressEvent(msg=ev.query))
        async with ctx.store.edit_state() as state:
            state["asked"] = state.get("asked", 0) + 1
        return AnswerEvent(query=ev.query, words=ev.query.split())

    @step(asks=True)
    async def combine(self, ctx: Context, ev: AnswerEvent) -> StopEvent | None:
        answers = ctx.collect_events(ev, [AnswerEvent] * await ctx.store.get("plan.size"))
        if answers is None:
            return None
        reply = await ctx.wait_for_event(HumanResponseEvent, waiter_event=InputRequiredEvent(prefix="Title?"))
        words = sorted(word for answer in answers for word in answer.words)
        return StopEvent(result={"title": reply.response, "words": words, "asked": await ctx.store.get("asked")})
