#!/usr/bin/env bash
# A hybrid search over 100,000 chunks against a plain scan of their vectors. See docs/performance.md.
# usage: bench/retrieval.sh [DIMENSION...]   (multiples of 16)
set -euo pipefail
cd "$(dirname "$0")/.."
(($#)) || set -- 384 1536
exec cargo bench --quiet -p runlines-tools --bench retrieval -- "$@"
