name: Test

on:
  pull_request:
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  rust:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --component clippy,rustfmt --no-self-update
      - if: runner.os == 'Linux'
        run: |
          cargo fmt --all --check
          cargo clippy --workspace --all-targets --locked -- -D warnings
          cargo clippy --workspace --all-targets --locked --features runlines/cluster -- -D warnings
      # The tests use a Unix shell and signals.
      - if: runner.os != 'Windows'
        run: cargo test --workspace --locked
      - run: cargo run --locked -p runlines -- demo

  python:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: printf -- '-r %s\n' .ci/requirements/*.txt | xargs pip install .
      - run: ruff check . && ruff format --check .
      - run: pytest

  frameworks:
    strategy:
      fail-fast: false
      matrix:
        script: [protocols, sdks]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --component clippy --no-self-update
      - run: .ci/${{ matrix.script }}

  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: runlines
        uses: ./
        with:
          suite: examples/agents/openai-python/runlines.yaml
          args: --mock
          comment: false
      - env:
          RUN_DIR: ${{ steps.runlines.outputs.run-dir }}
        run: test -s "$RUN_DIR/report.html"
