from stepwell import Context, Event, StartEvent, StopEvent, step


class Measure(StartEvent):
    text: str


class Word(Event):
    text: str


class Measured(Event):
    letters: int


class Total(StopEvent):
    words: int
    letters: int


@step
def split(start: Measure) -> list[Word]:
    """A list fans out: each word gets a call of its own."""
    return [Word(text=text) for text in start.text.split()]


@step
def measure(ctx: Context, word: Word) -> Measured:
    ctx.add("words", 1)
    return Measured(letters=len(word.text))


@step
def total(ctx: Context, measured: list[Measured]) -> Total:
    """A list joins, once every word is done."""
    return Total(words=ctx.get("words", 0), letters=sum(word.letters for word in measured))
