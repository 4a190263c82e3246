import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_examples_of_the_page_run_in_order(pytester, run_pytest, model):
    examples = re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)
    pytester.makepyfile(test_page="\n\n".join(examples))
    result = run_pytest("-s")
    result.assert_outcomes(passed=1, warnings=0)
    result.stdout.fnmatch_lines(["FAIL   hours*", "hours failed"])
    assert len(model.requests) == 3
