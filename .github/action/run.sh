#!/usr/bin/env bash
# The step of action.yml that runs the suite. It ends with the exit code of the run.
set -uo pipefail

read -r -d '' -a flags <<<"${INPUT_ARGS:-}"
runs=$(mktemp -d "$RUNNER_TEMP/runlines-runs.XXXXXX") || exit 2

runlines run ${INPUT_SUITE:+"--config=$INPUT_SUITE"} --output-dir "$runs" ${flags[@]+"${flags[@]}"}
code=$?
echo "exit-code=$code" >>"$GITHUB_OUTPUT"

for journal in "$runs"/*/run.db; do
  [[ -f $journal ]] || continue
  run=$(dirname "$journal")
  # The run has written its annotations and summary already.
  GITHUB_ACTIONS='' runlines report "$run" --format html -o "$run/report.html"
  echo "run-dir=$run" >>"$GITHUB_OUTPUT"
done
exit "$code"
