"""Has a model write a check from a rule and examples, and delivers it only if it fits examples that it never saw."""

import json
import re
from pathlib import Path
from typing import Literal, NamedTuple

from stepwell import Context, Data, Event, Failure, Field, Retry, StartEvent, StopEvent, step

MOST_EXAMPLES = 200
# Of each side in the first prompt, and of the faults in a later one.
MOST_SHOWN = 3
SHOWN_CHARACTERS = 2000
UNUSABLE_REPLY = ("cut-off", "bad-reply", "refused")
# It would tell a check which side its example is on.
EXPECTATION = re.compile(r"[ \t]*(#|//)[ \t]*stepwell-expect.*")


class Dialect(NamedTuple):
    extension: str
    comment: str
    constant: str
    model_answer: str
    # A check whose findings are what a check is given.
    probe: str


DIALECTS = {
    "python": Dialect(
        "py",
        "#",
        "FILES = ",
        'def validate(doc):\n    if doc["data"].get("port", 0) < 1024:\n        yield "port must be 1024 or more"',
        'import json\ndef validate(doc):\n    return json.dumps(doc["data"], ensure_ascii=False)',
    ),
    "js": Dialect(
        "js",
        "//",
        "const FILES = ",
        'function* validate(doc) {\n  if ((doc.data.port ?? 0) < 1024) yield "port must be 1024 or more";\n}',
        "const validate = (doc) => JSON.stringify(doc.data, (_, v) => (typeof v === 'bigint' ? Number(v) : v));",
    ),
}

INSTRUCTIONS = """Write a function `validate(doc)` that checks one file against a rule.
doc["data"] is the parsed file, and doc["text"] is its text.
Yield a message for each breach of the rule. Yield nothing if the file is fine.
Reply with one block of {language} code, and import nothing that is not built in."""


class Wanted(StartEvent):
    name: str = Field(
        pattern=r"^[a-z0-9][a-z0-9-]*$", max_length=64, description="The check's file, less its extension"
    )
    rule: str = Field(min_length=1, max_length=4000, description="What must hold, in plain words")
    passing: dict[str, str] = Field({}, description="Texts that keep the rule, by file name")
    failing: dict[str, str] = Field({}, description="Texts that break it. With neither, the mount is read")
    files: list[str] = Field([], description="The check's `FILES`")
    language: Literal["python", "js"] = "python"
    tries: int = Field(4, ge=1, le=20)


class Job(Data):
    name: str
    rule: str
    files: list[str]
    language: Literal["python", "js"]
    tries: int


class Example(Data):
    side: Literal["pass", "fail"]
    name: str
    text: str
    parsed: str = ""


class Attempt(Event):
    """The model is to write the check, or to mend `source`."""

    number: int
    source: str = ""
    faults: list[str] = Field(default=[])


class Candidate(Event):
    number: int
    source: str


class Faulty(Event):
    number: int
    source: str
    faults: list[str]


class Fitted(Event):
    """It fits the examples that the model may see."""

    number: int
    source: str


class Proven(Event):
    """It fits the held-out examples too. `text` is the whole file."""

    number: int
    text: str


class Delivered(StopEvent):
    check: str
    examples: str
    tries: int
    held_out: list[str]


@step(mounts=["examples"], resources=["sandbox", "out"])
def prepare(ctx: Context, wanted: Wanted) -> Attempt:
    """Refuses what could never be delivered, and holds out a third of each side."""
    job = Job(name=wanted.name, rule=wanted.rule, files=wanted.files, language=wanted.language, tries=wanted.tries)
    for entry in ctx.files("out").list():
        if entry.name in (f"{job.name}.py", f"{job.name}.js", f"{job.name}.test"):
            raise refusal(f"`{entry.name}` is already in the output folder. Remove it, or choose another `name`")

    given = {"pass": wanted.passing, "fail": wanted.failing}
    if not any(given.values()):
        given = {side: read_folder(side) for side in given}
    if (count := sum(map(len, given.values()))) > MOST_EXAMPLES:
        raise refusal(f"there are {count} examples; give at most {MOST_EXAMPLES}")
    # A copy of an example that the model saw would prove nothing.
    distinct: dict[str, Example] = {}
    for side in ("pass", "fail"):
        for name, text in sorted(given[side].items()):
            example = Example(side=side, name=name, text=EXPECTATION.sub("", text))
            if (first := distinct.setdefault(example.text.strip(), example)).side != side:
                raise refusal(f"{path_of(first)} and {path_of(example)} are the same text")

    seen, held_out = [], []
    for side in given:
        examples = [parse(ctx, job, example) for example in distinct.values() if example.side == side]
        if len(examples) < 2:
            raise refusal(f"give at least 2 different examples that {side}, since one is held out; got {len(examples)}")
        seen += [example for at, example in enumerate(examples) if at % 3 != 1]
        held_out += examples[1::3]
    ctx.set([], {"job": job, "seen": seen, "held_out": held_out})
    return Attempt(number=1)


@step(resources=["llm"], retry=Retry(attempts=3, delay=1))
def write(ctx: Context, attempt: Attempt) -> Candidate | Faulty:
    """Asks the model. Only its last source goes back to it, so that the prompt does not grow."""
    job, seen = ctx.get("job", as_type=Job), ctx.get("seen", as_type=list[Example])
    shown = [example for side in ("pass", "fail") for example in [e for e in seen if e.side == side][:MOST_SHOWN]]
    task = [f"This file must {example.side}:\n{show(example)}" for example in shown] + [f"Rule: {job.rule}"]
    turns = [
        {"role": "user", "content": "Rule: port must be at least 1024"},
        {"role": "assistant", "content": fenced(DIALECTS[job.language].model_answer, job.language)},
        {"role": "user", "content": "\n\n".join(task)},
    ]
    if attempt.source:
        turns += [
            {"role": "assistant", "content": fenced(attempt.source, job.language)},
            {"role": "user", "content": ""},
        ]
    if attempt.faults:
        turns[-1]["content"] = "\n\n".join([turns[-1]["content"], *attempt.faults, "Write the function again."]).strip()
    try:
        reply = ctx.llm("llm").ask(turns, system=INSTRUCTIONS.format(language=job.language))
    except Failure as failure:
        if failure.kind not in UNUSABLE_REPLY:
            raise
        return Faulty(number=attempt.number, source="", faults=[f"The last reply was unusable ({failure.kind})."])
    blocks = re.findall(r"^[ \t]*```.*\n((?s:.*?))^[ \t]*```", reply, re.MULTILINE) or [reply]
    source = next((block.strip() for block in blocks if re.search(r"(def|function\W*|const) ?validate\b", block)), "")
    if not source:
        return Faulty(number=attempt.number, source="", faults=["The last reply had no function `validate`."])
    return Candidate(number=attempt.number, source=source)


@step(resources=["sandbox"])
def try_out(ctx: Context, candidate: Candidate) -> Fitted | Faulty:
    """Runs it on the examples that the model may see."""
    job, faults = ctx.get("job", as_type=Job), []
    for example in ctx.get("seen", as_type=list[Example]):
        if fault := judge(ctx, job, with_files(job, candidate.source), example):
            faults.append(f"This file must {example.side}:\n{show(example)}\nBut {fault}")
            if len(faults) == MOST_SHOWN:
                break
    if faults:
        return Faulty(number=candidate.number, source=candidate.source, faults=faults)
    return Fitted(number=candidate.number, source=candidate.source)


@step
def reconsider(ctx: Context, faulty: Faulty) -> Attempt:
    """Tries again, or gives up."""
    ctx.publish(faulty)
    if faulty.number >= ctx.get(["job", "tries"]):
        message = f"no check fitted the examples by try {faulty.number}. {faulty.faults[0]}"
        raise Failure("gave-up", message, retryable=False, details={"source": faulty.source, "faults": faulty.faults})
    return Attempt(number=faulty.number + 1, source=faulty.source, faults=faulty.faults)


@step(resources=["sandbox"])
def prove(ctx: Context, fitted: Fitted) -> Proven:
    """Runs the finished file on the held-out examples, once. No edge leads from here back to the model."""
    job = ctx.get("job", as_type=Job)
    heading = [f"{DIALECTS[job.language].comment} {line}".rstrip() for line in job.rule.splitlines()]
    text = "\n".join([*heading, "", with_files(job, fitted.source), ""])
    examples = ctx.get("held_out", as_type=list[Example])
    faults = [f"{path_of(example)}: {fault}" for example in examples if (fault := judge(ctx, job, text, example))]
    if faults:
        message = f"the check got {len(faults)} of {len(examples)} held-out examples wrong, so it was not written"
        details = {"source": fitted.source, "faults": faults}
        raise Failure("overfitted", "\n".join([message, *faults]), retryable=False, details=details)
    return Proven(number=fitted.number, text=text)


@step(resources=["out"])
def deliver(ctx: Context, proven: Proven) -> Delivered:
    """Writes the check last, so that it is never there without its examples."""
    job, out = ctx.get("job", as_type=Job), ctx.files("out")
    held_out = ctx.get("held_out", as_type=list[Example])
    for example in ctx.get("seen", as_type=list[Example]) + held_out:
        out.write(f"{job.name}.test/{path_of(example)}", example.text)
    check = out.write(f"{job.name}.{DIALECTS[job.language].extension}", proven.text).path
    return Delivered(check=check, examples=f"{job.name}.test", tries=proven.number, held_out=[*map(path_of, held_out)])


def judge(ctx: Context, job: Job, source: str, example: Example) -> str | None:
    """How the source departs from the example. Each is tried alone, under a path that does not name its side."""
    report = ctx.sandbox("sandbox").check(job.language, source, {example.name: example.text})
    if report.failures:
        return f"the function failed: {report.failures[0].message[:SHOWN_CHARACTERS]}"
    if example.side == "pass":
        return f"the function yielded: {report.findings[0].message}" if report.findings else None
    # A warning or a note would leave `stepwell validate` with the exit code 0.
    return None if any(finding.severity == "error" for finding in report.findings) else "the function yielded no error."


def parse(ctx: Context, job: Job, example: Example) -> Example:
    """The example with its data as a check will see it."""
    if not re.fullmatch(r"[^/\\]+", example.name) or example.name in (".", ".."):
        raise refusal(f"{example.name!r} is not a file name such as `web.yaml`")
    probe = with_files(job, DIALECTS[job.language].probe)
    report = ctx.sandbox("sandbox").check(job.language, probe, {example.name: example.text})
    faults = [failure.message for failure in report.failures]
    faults += [finding.message for finding in report.findings if finding.rule == "parse-error"]
    if faults:
        raise refusal(f"the example {path_of(example)} cannot be checked: {faults[0]}")
    example.parsed = report.findings[0].message if report.findings else "null"
    return example


def read_folder(side: str) -> dict[str, str]:
    texts = {}
    for path in Path("/examples", side).glob("*"):
        try:
            texts[path.name] = path.read_bytes().decode()
        except (OSError, UnicodeDecodeError):
            raise refusal(f"the example {side}/{path.name} is not a file of UTF-8 text") from None
    return texts


def show(example: Example) -> str:
    """Without its name, which often gives its side away."""
    text = fenced(example.text.strip()[:SHOWN_CHARACTERS], Path(example.name).suffix[1:])
    return (
        text
        if example.parsed == "null" or example.name.endswith(".json")
        else f'{text}\ndoc["data"] is {example.parsed}'
    )


def with_files(job: Job, source: str) -> str:
    return f"{source}\n\n{DIALECTS[job.language].constant}{json.dumps(job.files)}" if job.files else source


def fenced(text: str, language: str) -> str:
    return f"```{language}\n{text}\n```"


def path_of(example: Example) -> str:
    return f"{example.side}/{example.name}"


def refusal(message: str) -> Failure:
    return Failure("bad-input", message, retryable=False)
