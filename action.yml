name: runlines
description: Run a runlines suite, compare it with the base branch, and report in the pull request.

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
  baseline:
    description: Whether to compare a pull request with its base branch's last run, and to keep a branch's runs for that.
    default: "true"
  comment:
    description: Whether to keep a comment in the pull request up to date.
    default: "true"
  explore:
    description: Whether `runlines explore` follows the run.
    default: "false"
  explore-args:
    description: Further flags of `runlines explore`.
    default: ""
  name:
    description: Steps with the same name and matrix share a comment and a baseline. By default each step has its own.
    default: ""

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
    # Only this step and the last have the token, so the agent never does.
    - id: start
      shell: bash
      env:
        GITHUB_TOKEN: ${{ github.token }}
        INPUTS: ${{ toJSON(inputs) }}
        MATRIX: ${{ toJSON(matrix) }}
      run: runlines github "$(mktemp -d "$RUNNER_TEMP/runlines-job.XXXXXX")" start >>"$GITHUB_OUTPUT"
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        JOB_DIR: ${{ steps.start.outputs.job-dir }}
        AGAINST: ${{ steps.start.outputs.against }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_EXPLORE: ${{ inputs.explore }}
        INPUT_EXPLORE_ARGS: ${{ inputs.explore-args }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh"
    - id: upload
      if: always() && inputs.artifact != '' && steps.run.outputs.run-dir != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.run-dir }}
    - if: always() && steps.run.outputs.baseline-file != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.run.outputs.baseline-artifact }}
        path: ${{ steps.run.outputs.baseline-file }}
        overwrite: true
    - if: always() && steps.start.outputs.job-dir != ''
      shell: bash
      env:
        GITHUB_TOKEN: ${{ github.token }}
        JOB_DIR: ${{ steps.start.outputs.job-dir }}
        REPORT_URL: ${{ steps.upload.outputs.artifact-url }}
      run: runlines github "$JOB_DIR" comment "$REPORT_URL"
