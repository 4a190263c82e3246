from desk import answer


def test_billing_makes_the_refund(rehearse):
    talk = rehearse(answer, "Please refund order 7.", cost={"max_llm_calls": 3})
    assert talk.trace.handoffs == ["billing"]
    assert talk.trace.tool_calls[-1].arguments == {"order": 7}
