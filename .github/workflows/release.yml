name: Release

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: release

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  version:
    runs-on: ubuntu-latest
    outputs:
      version: ${{ steps.read.outputs.version }}
      is-new: ${{ steps.read.outputs.is-new }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # The tag is made last, so a release that broke off is taken up again.
      - id: read
        run: |
          version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
          test -n "$version"
          echo "version=$version" >>"$GITHUB_OUTPUT"
          if [[ -z $(git tag --list "v$version") ]]; then echo "is-new=true" >>"$GITHUB_OUTPUT"; fi

  build:
    needs: version
    if: needs.version.outputs.is-new || github.event_name == 'workflow_dispatch'
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          manylinux: 2_28
          args: --release --out dist
      - name: Try the wheel in a fresh environment, and pack its binary
        env:
          NAME: runlines-${{ needs.version.outputs.version }}-${{ matrix.target }}
        run: bash .github/release/try-and-pack.sh dist/*.whl "archives/$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: built-${{ matrix.target }}
          path: |
            dist
            archives

  publish:
    needs: [test, version, build]
    if: needs.version.outputs.is-new && github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write
      id-token: write
    env:
      VERSION: ${{ needs.version.outputs.version }}
    steps:
      - uses: actions/checkout@v4
      - name: Publish the crates that are not out
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: |
          if [[ -z $CARGO_REGISTRY_TOKEN ]]; then echo "::notice::No CARGO_REGISTRY_TOKEN, so no crates"; exit; fi
          rustup toolchain install stable --profile minimal --no-self-update
          new=()
          for crate in $(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.publish != []) | .name'); do
            # Outside the workspace, cargo asks the registry.
            (cd "$RUNNER_TEMP" && cargo info --quiet "$crate@$VERSION" >/dev/null 2>&1) || new+=(-p "$crate")
          done
          if ((${#new[@]})); then cargo publish --locked "${new[@]}"; fi
      - uses: actions/download-artifact@v4
        with:
          pattern: built-*
          merge-multiple: true
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true
      - name: Tag the release, with its binaries
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd archives && sha256sum runlines-* >SHA256SUMS)
          gh release create "v$VERSION" archives/* --target "$GITHUB_SHA" --generate-notes
