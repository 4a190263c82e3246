"""Reads pairs of checks and traces as JSON, and prints AgentCI's status for each check."""

import importlib
import json
import sys
from typing import Any

runner = importlib.import_module("agentci.engine.runner")
models = importlib.import_module("agentci.models")
specs = importlib.import_module("agentci.schema.spec_models")


def verdict(pair: dict[str, Any], blocks: dict[str, Any]) -> dict[str, Any]:
    query = specs.GoldenQuery.model_validate({"query": "q", **blocks})
    trace = models.Trace.model_validate(pair["trace"])
    baseline = pair["baseline"] and models.Trace.model_validate(pair["baseline"])
    result = runner.evaluate_query(query, trace, baseline)
    block = next(iter(blocks))
    layer = getattr(result, "correctness" if block == "span_assertions" else block)
    return {"status": layer.status.value, "details": layer.details}


pairs = json.load(sys.stdin)
json.dump([[verdict(pair, rule) for rule in pair["rules"]] for pair in pairs], sys.stdout)
