name: runlines
description: Run a runlines suite, annotate its failures, and keep the HTML report.

inputs:
  suite:
    description: The suite file. By default runlines.yaml or agentci_spec.yaml.
    default: ""
  args:
    description: Further flags of `runlines run`, with spaces or line ends between them.
    default: ""
  working-directory:
    description: Where to run it.
    default: .
  artifact:
    description: The name of the artifact with the run and its report. Empty uploads nothing.
    default: runlines

outputs:
  exit-code:
    description: 0 if the gate passes, 1 if the agent failed, 2 for bad usage, 3 if incomplete.
    value: ${{ steps.run.outputs.exit-code }}
  run-dir:
    description: The run's folder, which also contains report.html. Empty if no run was made.
    value: ${{ steps.run.outputs.run-dir }}

runs:
  using: composite
  steps:
    # The binary is built from the action's own source, so the two always have one version.
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock crates -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "key=runlines-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$digest" >>"$GITHUB_OUTPUT"
    - id: cached
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/runlines
        key: ${{ steps.source.outputs.key }}
    - if: steps.cached.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install stable --profile minimal --no-self-update
        cargo +stable install --force --locked --path "$GITHUB_ACTION_PATH/crates/runlines" --root "$RUNNER_TEMP/runlines"
    # Saved now, because a job whose tests fail saves nothing at its end.
    - if: steps.cached.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/runlines
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      run: echo "$RUNNER_TEMP/runlines/bin" >>"$GITHUB_PATH"
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh"
    - if: always() && inputs.artifact != '' && steps.run.outputs.run-dir != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.run-dir }}
