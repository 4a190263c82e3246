import xml.etree.ElementTree as ElementTree

import pytest
from runlines.pytest_plugin._board import Board

AGENT = """
import os, time

def answer(query):
    with open("asked", "a") as asked:
        asked.write(query + "\\n")
    # With TOGETHER, no case ends until that many have begun.
    deadline = time.time() + 30
    while len(open("asked").readlines()) < int(os.environ.get("TOGETHER", 0)):
        assert time.time() < deadline, "the cases ran one after another"
        time.sleep(0.01)
    if query == "crash":
        raise ValueError("the database is down")
    time.sleep(0.2 if query.startswith("slow") else 0)
    return "no" if query == "bad" else "yes"
"""
SUITE = """
runner: agent:answer
defaults: {correctness: {expected_in_answer: ["yes"]}}
queries:
  - {query: good, tags: [smoke, "needs db", skip]}
  - {query: bad}
  - {query: crash}
  - {query: costly, cost: {max_llm_calls: 1}}
"""


@pytest.fixture
def asked(pytester):
    """Writes the suite, and gives what its agent was asked since the last look."""
    pytester.makepyfile(agent=AGENT)
    pytester.makefile(".yaml", runlines=SUITE)

    def look():
        file = pytester.path / "asked"
        lines = sorted(file.read_text().split())
        file.unlink()
        return lines

    return look


@pytest.mark.parametrize("workers", ["0", "2"])
def test_cases_are_tests_of_one_concurrent_run(pytester, run_pytest, asked, monkeypatch, workers):
    monkeypatch.setenv("TOGETHER", "4")
    result = run_pytest("-n", workers, "--junitxml=report.xml", "--strict-markers")
    result.assert_outcomes(passed=2, failed=1, errors=1, warnings=1)
    result.stdout.fnmatch_lines(["expected_in_answer: *yes*", "user      bad", "agent     no"])
    result.stdout.fnmatch_lines(["*ERROR at setup of crash*", "*the database is down*"])
    result.stdout.fnmatch_lines(["*runlines.yaml:7*max_llm_calls*", "runlines: */runs/*"])
    assert asked() == ["bad", "costly", "crash", "good"]
    assert len(list(pytester.path.glob("runs/*"))) == 1
    tests = ElementTree.parse("report.xml").iter("testcase")
    found = {test.get("name"): [child.tag for child in test] for test in tests}
    assert found == {"good": [], "bad": ["failure"], "crash": ["error"], "costly": []}


def test_only_the_selected_cases_are_run(run_pytest, asked):
    run_pytest("-k", "bad or costly").assert_outcomes(passed=1, failed=1)
    assert asked() == ["bad", "costly"]
    run_pytest("--lf").assert_outcomes(failed=1)
    assert asked() == ["bad"]
    run_pytest("-m", "smoke and needs_db", "--runlines-count=2").assert_outcomes(passed=1)
    assert asked() == ["good", "good"]


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_first_failure_stops_the_run(pytester, run_pytest, asked, workers):
    slow = "".join(f"  - {{query: slow{number}}}\n" for number in range(400))
    pytester.makefile(".yaml", runlines=SUITE.replace("  - {query: crash}\n", "") + slow)
    result = run_pytest("-x", "-n", workers)
    assert result.parseoutcomes()["failed"] == 1
    assert len(asked()) < 300


def test_a_worker_may_leave_while_another_reads_the_board(tmp_path, monkeypatch):
    board = Board(tmp_path)
    for worker in ("gw0", "gw1"):
        board.post("busy", worker, value=worker)
    listed = list(tmp_path.glob("busy-*"))
    board.remove("busy", "gw0")
    monkeypatch.setattr(type(tmp_path), "glob", lambda *_: listed)
    assert board.all("busy") == ["gw1"]


def test_a_bad_suite_and_a_missing_runner_are_errors(pytester, run_pytest):
    pytester.makefile(".yaml", runlines=SUITE, compose="services: {}", other="queries: [{qery: a}]")
    result = run_pytest("runlines.yaml", "other.yaml", "--continue-on-collection-errors")
    result.assert_outcomes(errors=5)
    result.stdout.fnmatch_lines(["*qery*", "*No module named 'agent'*"])
    result = run_pytest("--runlines-mock")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["MOCK run*"])


def test_rehearse_in_a_plain_pytest(pytester):
    pytester.makepyfile("""
        def test_unchecked(rehearse):
            talk = rehearse(lambda messages: str(len(messages)), "a", "b")
            assert [message.content for message in talk.messages] == ["a", "1", "b", "3"]

        def test_failing(rehearse):
            rehearse(str.upper, "hi", correctness={"exact_match": "hi"})

        def test_broken(rehearse):
            rehearse(lambda query: {}[query], "key")

        def test_unobserved(rehearse):
            rehearse(str, "hi", path={"forbidden_tools": ["x"]})

        def test_other():
            pass
    """)
    others = [f"-pno:{name}" for name in ("agentci", "langsmith_plugin", "anyio")]
    result = pytester.runpytest_subprocess("-m", "runlines", *others)
    result.assert_outcomes(passed=1, failed=3, deselected=1, warnings=0)
    result.stdout.fnmatch_lines(["*exact_match*", "*agent     HI", "E*KeyError: 'key'"])
    assert not (pytester.path / ".runlines").exists()
