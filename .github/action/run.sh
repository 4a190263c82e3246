#!/usr/bin/env bash
# The step of action.yml that runs the suite and the search. It ends with the job's exit code.
set -uo pipefail

read -r -d '' -a flags <<<"$INPUT_ARGS"
read -r -d '' -a explore_flags <<<"$INPUT_EXPLORE_ARGS"
runs=$JOB_DIR/runs

runlines run ${INPUT_SUITE:+"--config=$INPUT_SUITE"} --output-dir "$runs" \
  ${AGAINST:+"--against=$AGAINST"} ${flags[@]+"${flags[@]}"}
codes=("$?")

# Not after bad usage or an interrupt.
if [[ $INPUT_EXPLORE == true && ${codes[0]} == [013] ]]; then
  runlines explore --output-dir "$runs" --format markdown \
    ${explore_flags[@]+"${explore_flags[@]}"} -- ${INPUT_SUITE:+"$INPUT_SUITE"} |
    tee -a "$GITHUB_STEP_SUMMARY"
  codes+=("${PIPESTATUS[0]}")
fi

runlines github "$JOB_DIR" finish "${codes[@]}" >>"$GITHUB_OUTPUT"
