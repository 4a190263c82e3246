#!/usr/bin/env bash
# Usage: try-and-pack.sh WHEEL ARCHIVE
# Tries the wheel in a fresh environment outside the checkout, and packs its binary with the
# licence into ARCHIVE.tar.gz, or ARCHIVE.zip on Windows.
set -euo pipefail
wheel=$1 archive=$2
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT

python -m venv "$place/env"
bin=$place/env/bin program=runlines format=gztar
if [[ -d $place/env/Scripts ]]; then bin=$place/env/Scripts program=runlines.exe format=zip; fi
"$bin/python" -m pip install --quiet --disable-pip-version-check "$wheel"

(
  cd "$place"
  "$bin/$program" demo
  # With its one bug mended, the demo's agent must pass.
  echo 'verify_each_order: true' >runlines-demo/policy.yaml
  "$bin/$program" run runlines-demo/runlines.yaml
  "$bin/python" -c 'import runlines; runlines.load_config("runlines-demo/runlines.yaml")'
)

mkdir "$place/packed"
cp "$bin/$program" LICENSE README.md "$place/packed"
python -c 'import shutil, sys; shutil.make_archive(*sys.argv[1:])' "$archive" "$format" "$place/packed"
