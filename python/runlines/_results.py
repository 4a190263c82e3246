"""A run, its cases and their trials."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ._binary import call
from ._trace import Message, Trace, messages_in, read, trace_in


@dataclass(frozen=True)
class Check:
    layer: Literal["correctness", "path", "retrieval", "cost"]
    check: str
    status: Literal["pass", "fail", "warn", "error", "unobserved", "skip"]
    message: str = ""
    reply: int | None = None
    details: Any = None
    # The id of the entry of `rules` that the check is in.
    rule: str | None = None


@dataclass(frozen=True)
class Conversation:
    messages: tuple[Message, ...]
    trace: Trace = field(repr=False)

    @property
    def answer(self) -> str:
        """The agent's last reply."""
        return next((m.content for m in reversed(self.messages) if m.role == "assistant"), "")


@dataclass(frozen=True)
class Trial(Conversation):
    id: str
    case: str
    repetition: int
    outcome: Literal["pass", "fail", "error"]
    checks: tuple[Check, ...]
    ending: str | None
    # What went wrong, and the conversation. Empty if nothing did.
    explanation: str = field(repr=False)
    error_source: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Case:
    id: str
    status: Literal["passed", "failed", "incomplete"]
    flaky: bool
    tags: tuple[str, ...]
    # Such as "2 of 3 passed". Empty for a single trial.
    score: str
    trials: tuple[Trial, ...] = field(repr=False)

    @property
    def explanation(self) -> str:
        """The score, and the worst trial's explanation."""
        order = ("fail", "error", "pass")
        worst = min(self.trials, key=lambda t: (order.index(t.outcome), not t.explanation))
        return "\n".join(filter(None, [self.score, worst.explanation]))


@dataclass(frozen=True)
class RunResult:
    """It stands for its folder wherever a path is expected, and prints as the run's summary."""

    run_dir: Path
    exit_code: int
    # What to know before trusting the figures, such as that a fake model played.
    caveats: tuple[str, ...]
    # `None` if no trial has a verdict.
    pass_rate: float | None
    cases: Mapping[str, Case] = field(repr=False)
    # The document of `--format json`.
    report: Mapping[str, Any] = field(repr=False)

    @property
    def ok(self) -> bool:
        """Whether everything ran and the gate passes."""
        return self.exit_code == 0

    @property
    def trials(self) -> list[Trial]:
        return [trial for case in self.cases.values() for trial in case.trials]

    def rows(self) -> list[dict[str, Any]]:
        """One flat row for each trial, as `pandas.DataFrame` takes them."""
        return [row_of(trial) for trial in self.trials]

    def __bool__(self) -> bool:
        return self.ok

    def __fspath__(self) -> str:
        return str(self.run_dir)

    def __str__(self) -> str:
        return call(["report", "--format=console", str(self.run_dir)]).rstrip()


def row_of(trial: Trial) -> dict[str, Any]:
    trace = trial.trace
    return {
        "case": trial.case,
        "trial": trial.id,
        "repetition": trial.repetition,
        "outcome": trial.outcome,
        "passed": {"pass": True, "fail": False}.get(trial.outcome),
        "failed_checks": ", ".join(c.check for c in trial.checks if c.status == "fail"),
        "error_source": trial.error_source,
        "error": trial.error,
        "ending": trial.ending,
        "replies": sum(message.role == "assistant" for message in trial.messages),
        "answer": trial.answer,
        "tool_calls": len(trace.tool_calls) if trace.tools_observed else None,
        "llm_calls": trace.total_llm_calls,
        "tokens": trace.total_tokens,
        "cost_usd": trace.total_cost_usd,
        "latency_ms": trace.total_duration_ms,
    }


def trial_of(event: Mapping[str, Any]) -> Trial:
    checks = tuple(read(Check, check) for check in event["checks"])
    return read(Trial, event, checks=checks, messages=messages_in(event), trace=trace_in(event))


def result_of(report: Mapping[str, Any], cases: Mapping[str, Case]) -> RunResult:
    return RunResult(
        run_dir=Path(report["run_dir"]),
        exit_code=report["exit_code"],
        caveats=tuple(report["caveats"]),
        pass_rate=(report["stability"] or {}).get("pass_rate"),
        cases={result["case"]: cases[result["case"]] for result in report["results"]},
        report=report,
    )
