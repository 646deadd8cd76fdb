# What comes before each page's commands.
set -euo pipefail
# Stops the servers and workers that the page started.
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
export PATH=${TOOLS:+$TOOLS:}$PATH no_proxy=127.0.0.1${no_proxy:+,$no_proxy} PRE_COMMIT_HOME=$NOTES/pre-commit

exited() {
  [ "$status" = "$1" ] || { cat "$NOTES/last"; echo "it exited with $status, and the page says $1" >&2; exit 1; }
}

# `call RESOURCE METHOD JSON` has a step call a resource of the page's stepwell.toml.
call() {
  cat >call.js <<END
import { StartEvent, StopEvent, step } from "stepwell";
export const call = step({ takes: StartEvent, emits: StopEvent }, (_, ctx) => new StopEvent({ result: ctx.call("$1", "$2", $3) }));
END
  printf '[components.call]\npath = "call.js"\nresources = ["%s"]\n' "$1" | cat stepwell.toml - >call.toml
  stepwell check call.toml --resources >&2 && stepwell run call.toml
}

