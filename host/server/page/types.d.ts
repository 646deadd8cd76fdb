// What the server sends, as far as the page reads it.

type Status = "running" | "waiting" | "completed" | "failed" | "cancelled";
type Verdict = string | Record<string, string>;
type Schema = Record<string, any>;
type Child = Node | string | false | null | undefined | Child[];
type RunEvent = { kind: string; payload: unknown };
type Usage = {
  calls: number;
  fuel: number;
  peak_memory: number;
  micros: number;
  tokens?: { input: number; output: number };
};
type Trace = { step: string; call: number; attempt: number };

type Outline = {
  name: string;
  start: string;
  components: { doc: string }[];
  steps: { name: string; doc: string }[];
  kinds: Record<string, { schema: Schema | null }>;
  reload_error?: string | null;
};

type RunInfo = {
  id: string;
  workflow: string;
  status: Status;
  started: number;
  updated: number;
  wakes: number | null;
  labels: Record<string, string>;
  records: number;
  entries: number;
};

type Failure = {
  cause: string;
  step: string | null;
  message: string;
  kind: string | null;
  details: unknown;
  attempts: number;
  logs: string;
  backtrace: string[];
};

type Question = {
  id: string;
  step: string;
  kind: string | null;
  payload: Record<string, unknown> | null;
  answers: string[];
  matching: Record<string, unknown> | null;
  deadline: number | null;
  schemas?: Record<string, Schema>;
};

type RunReport = {
  run: string;
  status: Status;
  result: unknown;
  failure: Failure | null;
  requests: Question[];
  usage: Usage;
};
type StepProgress = { step: string; working: number; queued: number; usage: Usage };
type Progress = { steps: StepProgress[]; batches: { step: string; done: number; size: number }[] };
type Overview = { info: RunInfo; report: RunReport; progress: Progress };

type Brief = Trace & { at: number; verdict: Verdict; began: number; time: number };

type Call = Brief & {
  input: RunEvent[];
  output: RunEvent[];
  changes: { change: string; path: string[]; value: unknown }[];
  resources: { resource: string; method: string; arguments: unknown; result: unknown; error: unknown }[];
  failure: Failure | null;
  logs: string;
  usage: Usage;
};

type Entry = {
  number: number;
  at: number;
  item: {
    preview?: [Trace, string];
    published?: Trace & { event: RunEvent };
    warning?: string;
    request?: Question;
    began?: Trace;
    settled?: unknown;
  };
};

/** Part of a form. `read` gives `undefined` for a value that is left out, and throws if what was typed is no value. */
type Control = { element: HTMLElement; read: () => unknown };
type View = { title: string; trail: Child[]; element: HTMLElement };

interface JSON {
  rawJSON(text: string): { rawJSON: string };
  isRawJSON(value: unknown): value is { rawJSON: string };
}

declare var trustedTypes: { createPolicy<Rules>(name: string, rules: Rules): Rules } | undefined;
