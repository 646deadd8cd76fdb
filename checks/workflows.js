// GitHub workflows: ways in for a stranger's code, and jobs that cannot run.

/** @import { Document, Finding } from "stepwell" */

export const FILES = [".github/workflows/*.{yml,yaml}"];

/** Text that whoever opens an issue, a pull request or a branch can choose. */
const UNTRUSTED =
  /\bgithub\.(?:head_ref|event\.(?:(?:issue|pull_request|discussion)\.(?:title|body)|(?:comment|review|review_comment)\.body|pull_request\.head\.(?:ref|label|repo\.(?:default_branch|description|homepage))|workflow_run\.(?:head_branch|display_title)|pages\S*\.page_name|(?:workflow_run\.)?(?:head_commit|commits\S*?)\.(?:message|(?:author|committer)\.(?:name|email))))\b/i;
const WHOLE_EVENT = /\btoJSON\(\s*github(?:\.event(?:\.(?:issue|pull_request|comment|commits|head_commit))?)?\s*\)/i;
/** Parts of an expression that give no such text: literals, tests and comparisons. */
const HARMLESS =
  /'[^']*'|\b(?:contains|startsWith|endsWith)\((?:'[^']*'|[^)'])*\)|[\w.]+\s*(?:[!=]=\s*[\w.]*|&&)|[!=]=\s*[\w.]+/gi;
const PULL_HEAD = /\bpull_request\.(?:head\.(?:sha|ref)|merge_commit_sha)|\bgithub\.head_ref|refs\/pull\//;

/** @type {(value: unknown) => [string, any][]} */
const entries = (value) => (value && typeof value === "object" ? Object.entries(value) : []);
/** @type {(rule: string, severity: "error" | "warning", at: (string | number)[], message: string) => Finding} */
const finding = (rule, severity, at, message) => ({ rule, severity, at, message });

/** @type {(doc: Document, params: { trusted_owners?: string[] }) => Iterable<Finding>} */
export function* validate({ data }, { trusted_owners = [] }) {
  const owners = ["actions", "github"].concat(trusted_owners).map((owner) => owner.toLowerCase());
  const jobs = Array.isArray(data?.jobs) ? [] : entries(data?.jobs);
  const hasSecrets = [data?.on].flat().includes("pull_request_target") || data?.on?.pull_request_target !== undefined;

  /** @type {(part: any, at: (string | number)[]) => Iterable<Finding>} */
  function* common(part, at) {
    if (part?.permissions === "write-all") {
      yield finding("write-all", "warning", [...at, "permissions"], "list only the permissions that are needed");
    }
    const [action, owner, ref] = (typeof part?.uses === "string" && /^([\w-]+)\/[^@]+@(.+)/.exec(part.uses)) || [];
    if (action && !owners.includes(owner.toLowerCase()) && !/^[\da-f]{40}$/i.test(ref)) {
      yield finding("unpinned-action", "warning", [...at, "uses"], `\`${action}\` can be moved; pin it to a commit`);
    }
  }

  yield* common(data, []);
  for (const [id, job] of jobs) {
    yield* common(job, ["jobs", id]);
    for (const need of [job?.needs].flat()) {
      if (typeof need === "string" && !jobs.some(([other]) => other.toLowerCase() === need.toLowerCase())) {
        yield finding("unknown-job", "error", ["jobs", id, "needs"], `\`${id}\` needs \`${need}\`, which is not a job`);
      }
    }
    for (const [index, step] of Array.isArray(job?.steps) ? job.steps.entries() : []) {
      const at = ["jobs", id, "steps", index];
      const uses = typeof step?.uses === "string" ? step.uses : "";
      yield* common(step, at);
      yield* injections(step?.run, [...at, "run"]);
      if (uses.startsWith("actions/github-script@")) yield* injections(step.with?.script, [...at, "with", "script"]);
      const ref = hasSecrets && uses.startsWith("actions/checkout@") && step.with?.ref;
      if (typeof ref === "string" && PULL_HEAD.test(ref)) {
        // A condition or an environment may be what keeps strangers out.
        const severity = job.if || step.if || job.environment || job.needs ? "warning" : "error";
        const message = "`pull_request_target` has your secrets, and this checks out a stranger's code";
        yield finding("untrusted-checkout", severity, [...at, "with", "ref"], message);
      }
    }
  }
}

/** @type {(script: unknown, at: (string | number)[]) => Iterable<Finding>} */
function* injections(script, at) {
  for (const rest of typeof script === "string" ? script.split("${{").slice(1) : []) {
    const expression = rest.split("}}")[0].replace(HARMLESS, " ");
    const [text] = UNTRUSTED.exec(expression) ?? WHOLE_EVENT.exec(expression) ?? [];
    if (text) yield finding("script-injection", "error", at, `\`${text}\` can inject code; pass it through \`env\``);
  }
}
