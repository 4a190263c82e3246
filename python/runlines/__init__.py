"""Simulated users talk to your AI agent, code and judges check it, and the result gates a release.

Everything here calls the `runlines` binary that comes with the package.
"""

from ._binary import RunlinesError, RunlinesWarning
from ._compare import ChangedCase, Comparison, compare
from ._events import CaseFinished, Event, MessageSaid, RunStarted, TrialFinished, TrialStarted
from ._explore import Exploration, Finding, RuleCoverage, explore
from ._harness import AgentConfig, Chunk, Harness, Session, tool
from ._host import TrialContext, current_trial
from ._results import Case, Check, Conversation, RunResult, Trial
from ._running import (
    CaseInfo,
    Config,
    load_config,
    open_run,
    resume,
    resume_existing,
    run,
    run_new,
    stream,
)
from ._stream import RunStream
from ._trace import Message, Span, ToolCall, Trace

__all__ = [
    "AgentConfig",
    "Case",
    "CaseFinished",
    "CaseInfo",
    "ChangedCase",
    "Check",
    "Chunk",
    "Comparison",
    "Config",
    "Conversation",
    "Event",
    "Exploration",
    "Finding",
    "Harness",
    "Message",
    "MessageSaid",
    "RuleCoverage",
    "RunResult",
    "RunStarted",
    "RunStream",
    "RunlinesError",
    "RunlinesWarning",
    "Session",
    "Span",
    "ToolCall",
    "Trace",
    "Trial",
    "TrialContext",
    "TrialFinished",
    "TrialStarted",
    "compare",
    "current_trial",
    "explore",
    "load_config",
    "open_run",
    "resume",
    "resume_existing",
    "run",
    "run_new",
    "stream",
    "tool",
]
