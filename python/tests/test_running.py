import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import runlines


def suite_of(*queries, expecting="ok", **top):
    checks = {"correctness": {"expected_in_answer": [expecting]}}
    return {"queries": [{"id": query, "query": query, **checks} for query in queries], **top}


def test_a_closure_is_the_target_and_its_calls_overlap():
    heard, together = [], threading.Barrier(4, timeout=30)

    def agent(query):
        heard.append((query, runlines.current_trial().case))
        together.wait()
        if query == "d":
            raise KeyError("lost")
        return "ok" if query != "c" else "no"

    result = runlines.run(suite_of("a", "b", "c", "d"), target=agent)
    assert sorted(heard) == [(name, name) for name in "abcd"]
    statuses = [case.status for case in result.cases.values()]
    assert statuses == ["passed", "passed", "failed", "incomplete"]
    assert (result.exit_code, bool(result), result.pass_rate) == (1, False, pytest.approx(2 / 3))
    assert "KeyError: 'lost'" in result.cases["d"].trials[0].error
    assert "test_running.py, line" in result.cases["d"].trials[0].error
    rows = [(row["passed"], row["failed_checks"], row["tool_calls"]) for row in result.rows()]
    assert rows[1:] == [(True, "", None), (False, "expected_in_answer", None), (None, "", None)]
    assert runlines.open_run(result).cases == result.cases
    assert "FAIL   c" in str(result)


def test_a_file_is_loaded_and_run_as_in_agent_convo():
    Path("suite.yaml").write_text(
        "name: shop\ntester: {model: 'fake:t'}\ntarget: {model: 'fake:a'}\npersonas:\n"
        "- {id: p, scenarios: [{id: s, goal: g, max_turns: 2, tags: [x], grades: {pass: [y]}}]}\n"
    )
    config, events = runlines.load_config("suite.yaml"), []
    assert (config.name, config.cases) == ("shop", (runlines.CaseInfo("p/s", ("x",), 5),))
    folder = asyncio.run(runlines.run_new(config, events.append))
    assert (folder / "conversations/000001/transcript.md").is_file()
    kinds = "RunStarted TrialStarted MessageSaid MessageSaid TrialFinished CaseFinished"
    assert [type(event).__name__ for event in events] == kinds.split()
    assert "FAKE" in runlines.open_run().caveats[0]


def test_a_function_never_inherits_the_fake_grader_of_a_fake_target():
    suite = {"target": {"model": "fake:a"}, "queries": [{"query": "q", "grades": {"pass": ["y"]}}]}
    with pytest.raises(runlines.RunlinesError, match="the suite has no grader"):
        runlines.run(suite, target=str)


def test_an_async_function_runs_in_the_callers_loop_and_is_cancelled_when_late():
    async def main():
        loop, cancelled = asyncio.get_running_loop(), asyncio.Event()

        async def agent(messages):
            assert asyncio.get_running_loop() is loop
            try:
                await asyncio.sleep(600 if messages[-1]["content"] == "slow" else 0)
            except asyncio.CancelledError:
                cancelled.set()
                raise
            yield "o"
            yield "k"

        suite = suite_of("quick", "slow")
        suite["queries"][1]["timeout"] = 0.5
        folder = await runlines.run_new(suite, target=agent)
        await asyncio.wait_for(cancelled.wait(), 30)
        return runlines.open_run(folder)

    quick, slow = asyncio.run(main()).trials
    assert (quick.outcome, slow.outcome, slow.error_source) == ("pass", "error", "target")


def test_a_run_that_is_left_early_resumes_without_asking_twice():
    asked, has_left = [], threading.Event()

    def agent(query):
        asked.append(query)
        if query != "0":
            has_left.wait(30)
        return "ok"

    suite = suite_of(*map(str, range(200)))
    with runlines.stream(suite, target=agent, parallelism=1) as events:
        next(event for event in events if isinstance(event, runlines.CaseFinished))
        threading.Timer(0.2, has_left.set).start()
    assert (events.result.exit_code, len(events.result.trials)) == (130, 200)
    with pytest.raises(runlines.RunlinesError, match=r"runlines.resume\(run, target"):
        runlines.resume(events.result)
    resumed = runlines.resume(events.result, target=agent)
    assert resumed.ok and len(resumed.trials) == 200
    assert sorted(asked, key=int) == list(map(str, range(200)))


def test_a_function_is_refused_for_a_run_that_would_not_call_it():
    result = runlines.run(suite_of("a"), mock=True)
    with pytest.raises(runlines.RunlinesError, match="Resume it without `target`"):
        runlines.resume(result, target=str)


def test_ctrl_c_keeps_the_reply_in_flight():
    program = f"""
import runlines, signal, time
# As in a terminal. A shell's background job inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
def agent(query):
    print(flush=True)
    time.sleep(1)
    return "ok"
runlines.run({suite_of("a", "b", "c")}, target=agent, parallelism=1)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", program], start_new_session=True, **pipes
    ) as child:
        child.stdout.readline()
        os.killpg(child.pid, signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]
    result = runlines.open_run()
    assert (result.exit_code, result.trials[0].answer) == (130, "ok")


def test_compare_and_against_find_a_regression():
    suite = suite_of("a", "b", "c")
    before = runlines.run(suite, target=lambda _: "ok", count=8)
    after = runlines.run(
        suite, target=lambda q: "no" if q == "b" else "ok", count=8, against=before
    )
    comparison = runlines.compare(before, after)
    assert (comparison.verdict, comparison.ok, after.report["verdict"]) == ("worse", False, "worse")
    assert comparison.changed == (runlines.ChangedCase("b", "worse"),)
    assert after.cases["b"].explanation.startswith("0 of 8 passed\nexpected_in_answer")


@pytest.mark.parametrize("text", ['- a: "b" #c', "\x7f\x85\u2028\ufeff🙂\\n", "007", "null"])
def test_text_in_a_dict_stays_text(text):
    suite = {"queries": [{"id": "q", "query": text, "correctness": {"exact_match": "ok"}}]}
    assert runlines.run(suite, target=lambda query: "ok" if query == text else repr(query)).ok


def test_bad_input_raises_with_the_cause():
    with pytest.raises(runlines.RunlinesError, match="(?s)correctnes.*correctness"):
        runlines.run({"queries": [{"query": "q", "correctnes": {}}]}, target=str)
    with pytest.raises(runlines.RunlinesError, match="missing.yaml"):
        runlines.load_config("missing.yaml")
    with pytest.raises(runlines.RunlinesError, match="--count"):
        runlines.run(suite_of("a"), target=str, count=0)
    with pytest.raises(TypeError, match="no option 'runs'"):
        runlines.run(suite_of("a"), runs=2)
    with pytest.raises(ValueError, match="selects no case"):
        runlines.run(suite_of("a"), case=[])
    with pytest.warns(runlines.RunlinesWarning, match="checks nothing"):
        assert runlines.run({"queries": [{"query": "q"}]}, target=str).exit_code == 3


def test_the_command_finds_runners_in_this_python():
    Path("mine.py").write_text("import sys\ndef answer(query): return sys.prefix")
    suite = suite_of("a", expecting=sys.prefix, runner="mine:answer")
    Path("runlines.yaml").write_text(json.dumps(suite))
    assert subprocess.run([sys.executable, "-m", "runlines", "run"]).returncode == 0
