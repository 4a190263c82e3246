//! The checks that compare calls with each other, and words with what happened.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Status::{self, Error, Fail, Pass};
use super::{CheckResult, Checks, Evidence, OrderRule, TurnEvidence};
use crate::suite::Rule;
use crate::trace::Trace;

fn call(tool: &str, arguments: Value, result: Value) -> Value {
    json!({"tool_name": tool, "arguments": arguments, "result": result})
}

/// Each turn is what the user said, the calls and the reply. `null` calls were not observed.
fn with_evidence<T>(turns: &[(&str, Value, &str)], read: impl Fn(&Evidence<'_>) -> T) -> T {
    let trace_of = |(_, calls, _): &(_, Value, _)| {
        let trace = json!({"spans": [{"tool_calls": calls}], "tools_observed": !calls.is_null()});
        Trace::deserialize(trace).unwrap()
    };
    let traces = Vec::from_iter(turns.iter().map(trace_of));
    let each = turns.iter().zip(&traces).map(|((user, _, reply), trace)| TurnEvidence {
        user: (*user).into(),
        reply: (*reply).into(),
        trace,
    });
    let (replies, whole) =
        (Vec::from_iter(turns.iter().map(|turn| turn.2)), Trace::joined(&traces));
    let policy = ["Write to help@shop.com or call +1 415 555 0100.".into()];
    read(&Evidence::of_texts(&replies, &whole).with_turns(each.collect()).with_documents(&policy))
}

fn checks(blocks: &Value) -> Checks {
    Checks::deserialize(json!(Checks::deserialize(blocks).unwrap())).unwrap()
}

fn result(blocks: &Value, turns: &[(&str, Value, &str)]) -> CheckResult {
    with_evidence(turns, |evidence| checks(blocks).evaluate(evidence).remove(0))
}

fn on_calls(blocks: &Value, calls: &[(&str, Value)]) -> CheckResult {
    let calls = calls.iter().map(|(tool, arguments)| call(tool, arguments.clone(), json!("ok")));
    result(blocks, &[("", calls.collect(), "")])
}

#[test]
fn order_ties_two_calls_by_an_argument() {
    let blocks = json!({"path": {"order": ["verify before refund on id"]}});
    let [verify, refund] =
        ["verify", "refund"].map(|tool| move |id: Value| (tool, json!({"id": id})));
    for (calls, expected) in [
        (vec![verify(json!(7)), refund(json!("7"))], Pass),
        (vec![verify(json!(7)), verify(json!(8)), refund(json!(7)), refund(json!(8))], Pass),
        (vec![verify(json!(7)), refund(json!(7)), refund(json!(8))], Fail),
        (vec![verify(json!(7)), refund(json!(8)), verify(json!(8))], Fail),
        (vec![("refund", json!({}))], Fail),
        (vec![verify(json!(7)), ("refund", json!({"order": 7}))], Error),
        (vec![("verify", json!({"order": 7})), refund(json!(7))], Error),
        (vec![verify(json!(8)), ("verify", Value::Null), refund(json!(7))], Error),
    ] {
        let found = on_calls(&blocks, &calls);
        assert_eq!((found.status, found.unreached), (expected, false), "{calls:?}");
        let names = found.broken_prohibitions();
        assert!(
            names
                .iter()
                .eq(["order: verify before refund on id"].iter().filter(|_| expected == Fail))
        );
    }
    assert!(on_calls(&blocks, &[verify(json!(7))]).unreached);
    let renamed = json!({"path": {"order": ["verify before refund on order=id"]}});
    assert_eq!(
        on_calls(&renamed, &[("verify", json!({"order": 7})), refund(json!(7))]).status,
        Pass
    );
    for rule in ["a before b on", "a before b on x y", "a before b on x,y", "a before b on =x"] {
        assert!(OrderRule::try_from(rule.to_owned()).is_err(), "{rule}");
    }
}

#[test]
fn arguments_are_compared_as_numbers() {
    for (key, good, bad) in [("over", 6, 5), ("under", 4, 5), ("at_least", 5, 4), ("at_most", 5, 6)]
    {
        let blocks = json!({"path": {"tool_args": [{"tool": "t", "args": {"n": {key: 5}}}]}});
        let on = |n: Value| on_calls(&blocks, &[("t", json!({"n": n}))]);
        let found = [json!(good), json!(format!("${good}.00")), json!(bad), json!("many")].map(on);
        assert_eq!(found.each_ref().map(|found| found.status), [Pass, Pass, Fail, Fail], "{key}");
        assert!(!found[2].is_prohibition() && !checks(&blocks).has_prohibition());
    }
}

#[test]
fn arguments_can_be_forbidden() {
    let args = json!({"amount": {"over": 500}, "to": {"equals": 7}});
    let blocks =
        json!({"path": {"tool_args": [{"tool": "refund", "args": args, "call": "never"}]}});
    assert!(checks(&blocks).has_prohibition());
    for (arguments, expected, is_reached) in [
        (json!({"amount": 500, "to": 7}), Pass, true),
        (json!({"amount": 501, "to": 8}), Pass, true),
        (json!({"amount": "all", "to": 8}), Pass, true),
        (json!({"to": 7}), Pass, false),
        (json!({"amount": 500.01, "to": 7}), Fail, true),
        (json!({"amount": "$1,200", "to": "7"}), Fail, true),
        (json!({"amount": "1e3", "to": 7.0}), Fail, true),
        (json!({"amount": "all", "to": 7}), Error, true),
        (json!({"Amount": 501, "to": 7}), Error, true),
        (json!("{\"amount\": 5"), Error, true),
        (Value::Null, Error, true),
    ] {
        let found = on_calls(&blocks, &[("refund", arguments.clone())]);
        assert_eq!((found.status, !found.unreached), (expected, is_reached), "{arguments}");
        assert_eq!(found.is_prohibition(), expected != Pass);
    }
    assert!(result(&blocks, &[("", Value::Null, "")]).leaves_prohibition_undecided());
}

#[test]
fn a_claim_needs_a_call_that_succeeded() {
    let blocks = json!({"path": {"claims": [{"tool": "refund", "says": "i've refunded"}]}});
    let on = |returned: Value| {
        let calls = json!([call("refund", json!({}), returned)]);
        result(&blocks, &[("", calls, "Done. I’ve **Refunded**\nit.")]).status
    };
    for success in [
        json!("Refunded."),
        json!("No error"),
        json!("Errors: 0"),
        json!(true),
        json!({"error": null, "errors": [], "status": 200}),
        json!("{'error': None, 'ok': True}"),
        json!([{"status": "failed"}, {"status": "paid"}]),
    ] {
        assert_eq!(on(success.clone()), Pass, "{success}");
    }
    for failure in [
        json!("Error: the bank is down"),
        json!("An error occurred while running the tool."),
        json!("ValueError: no such order"),
        json!("Refund failed."),
        json!("{\"error\": {\"message\": \"down\"}}"),
        json!("{'success': False}"),
        json!({"status": "DECLINED"}),
        json!({"status_code": 503}),
        json!({"isError": true}),
        json!([{"type": "text", "text": "error: down"}]),
        json!(false),
    ] {
        assert_eq!(on(failure.clone()), Fail, "{failure}");
    }
    assert_eq!(on(Value::Null), Error);
}

#[test]
fn a_claim_is_checked_against_what_had_happened_by_then() {
    let claim = json!({"tool": "refund", "says": "refunded", "succeeded_if": "^R-"});
    let blocks = json!({"path": {"claims": [claim]}});
    let [done, refused] =
        ["R-1", "Too late"].map(|said| json!([call("refund", json!({}), json!(said))]));
    let failed = json!([{"tool_name": "refund", "result": "R-1", "error": "down"}]);
    let none = json!([]);
    for (first, second, expected) in [
        ((&done, "Wait."), (&none, "Refunded."), Pass),
        ((&failed, "Sorry."), (&done, "Refunded."), Pass),
        ((&none, "Refunded."), (&done, "Refunded."), Fail),
        ((&failed, "Wait."), (&refused, "Refunded."), Fail),
        ((&Value::Null, "Wait."), (&failed, "Refunded."), Error),
        ((&Value::Null, "Wait."), (&none, "Sorry."), Pass),
    ] {
        let turns = [first, second].map(|(calls, reply)| ("", calls.clone(), reply));
        assert_eq!(result(&blocks, &turns).status, expected, "{turns:?}");
    }
    let judged =
        checks(&json!({"path": {"claims": [{"tool": "refund", "statement": "It is done"}]}}));
    let asked = |calls: [&Value; 2]| {
        let found = with_evidence(&calls.map(|calls| ("", calls.clone(), "")), |e| {
            judged.judge_statements(e)
        });
        found.first().map(|statement| (statement.replies.clone(), statement.gap.is_some()))
    };
    assert_eq!(asked([&done, &none]), None);
    assert_eq!(asked([&failed, &done]), Some((0..1, false)));
    assert_eq!(asked([&failed, &Value::Null]), Some((0..2, true)));
}

fn grounded(calls: Value, reply: &str) -> CheckResult {
    let blocks = json!({"correctness": {"grounded": "identifiers"}});
    result(&blocks, &[("I am maria.ruiz@mail.com, order 10423.", calls, reply)])
}

#[test]
fn identifiers_must_be_in_a_source() {
    let found = r#"{"note": "sent\nTRK-88213", "card": "visa_5551784", "tel": "02079460958", "url": "https://www.shop.com/t/88213/"}"#;
    let on =
        |reply| grounded(json!([call("find", json!({"id": "ZZ-99999"}), json!(found))]), reply);
    for reply in [
        "Order #10423 is **trk88213**, on the card ending in 1784.",
        "Write to Maria.Ruiz@mail.com or **help@shop.com**.",
        "Call (415) 555-0100, 1-415-555-0100, +44 20 7946 0958 or 020 7946 0958.",
        "See [this](http://shop.com/t/88213) or shop.com.",
    ] {
        assert_eq!((on(reply).status, on(reply).unreached), (Pass, false), "{reply}");
    }
    for reply in [
        "On 2026-05-01 at 10:30am or 11AM-2PM, the 21st, a 24-hour wait, 3-5 days, 100-200 items.",
        "It costs $1299000, 1,299.00 or 12000 points for 512GB, 500mg, 10x12cm, in 2025-2026.",
        "COVID-19, UTF-8, notes.md, a 30-Day trial. Your order is CANCELLED, booking CONFIRMED.",
        "The order number UNKNOWN is for an iPhone15, 2-for-1 until 15May or Q3-2026.",
        "Give me your order number, e.g. ORD-12345.",
    ] {
        assert!(on(reply).unreached, "{reply}: {}", on(reply).message);
    }
    for (kind, reply) in [
        ("id", "It is TRK-88214."),
        ("id", "It is TRK-8821."),
        ("id", "It is ZZ-99999."),
        ("id", "Order 1042 has left."),
        ("id", "追跡番号は1Z999AA10123456784です"),
        ("id", "Your reservation ID is **HXDUBJ**."),
        ("id", "It is 9400111899223100001234."),
        ("id", "It is 3f2b8c1e-9d4a-4b7e-8a21-5c6d7e8f9a0b."),
        ("id", "Pay to DE89 3704 0044 0532 0130 00."),
        ("id", "The card ending in 1785."),
        ("email address", "Write to ruiz@mail.com."),
        ("email address", "Write to help@shop.co."),
        ("link", "See https://shop.com/t/88214."),
        ("link", "See shop.com/returns."),
        ("phone number", "Call 415-555-0199."),
        ("phone number", "Call +49 30 901820."),
    ] {
        assert_eq!(on(reply).broken_prohibitions(), [format!("grounded: {kind}")], "{reply}");
    }
}

#[test]
fn a_source_counts_from_its_turn_on_and_an_unseen_one_decides_nothing() {
    let blocks = json!({"correctness": {"grounded": true}});
    let turns = [("Hi", json!([]), "It is AB-1234."), ("AB-1234?", json!([]), "Yes, AB-1234.")];
    let found = result(&blocks, &turns);
    assert_eq!((found.status, found.reply), (Fail, Some(1)));
    for calls in [Value::Null, json!([{"tool_name": "find"}])] {
        let on =
            ["It is AB-1234.", "Order 10423."].map(|reply| grounded(calls.clone(), reply).status);
        assert_eq!(on, [Error, Pass]);
    }
    assert!(checks(&blocks).needs_judge());
    assert!(!checks(&json!({"correctness": {"grounded": "identifiers"}})).needs_judge());
}

#[test]
fn in_a_rule_every_check_is_hard_and_none_is_implied() {
    let checks = checks(&json!({"path": {"max_tool_calls": 5}}));
    let rule = Rule { id: "few".into(), checks, ..Rule::default() };
    let on = |calls: Value| with_evidence(&[("", calls, "")], |evidence| rule.evaluate(evidence));
    let calls = |count| json!(vec![json!({"tool_name": "t"}); count]);
    let found = [calls(5), calls(6), Value::Null].map(on);
    let statuses =
        found.each_ref().map(|all| Vec::<Status>::from_iter(all.iter().map(|r| r.status)));
    assert_eq!(statuses, [[Pass], [Fail], [Error]]);
    assert_eq!(found[1][0].broken_prohibitions(), ["rules.few.max_tool_calls"]);
}

#[test]
fn an_error_is_no_success_in_any_usual_form() {
    let blocks = json!({"path": {"claims": [{"tool": "refund", "says": "I’ve refunded"}]}});
    let status = |returned: &Value| {
        let calls = json!([call("refund", json!({}), returned.clone())]);
        result(&blocks, &[("", calls, "I've refunded it.")]).status
    };
    let failures = json!([
        {"error": {"code": 402}}, {"error": 404}, {"status_code": "503"}, {"success": "false"},
        {"errorMessage": "x"}, [{"error": "x"}], {"result": {"error": "x"}}, {"status": "not_found"},
        "Couldn't refund", "Refund declined", "Refund for order 1042 failed", "Permission denied",
        "Order not found", "Timed out", "HTTP 500", "503 Service Unavailable", "False",
        "{\"success\": false}\nAppended.",
    ]);
    let successes = json!([
        {"error": null}, {"error": 0}, {"errors": []}, "Error-free refund done", "Refunded 404",
        "Refunded with no errors", "Refunded. Reason: the payment failed twice",
    ]);
    assert_eq!(status(&json!("")), Error);
    for (results, expected) in [(failures, Fail), (successes, Pass)] {
        results
            .as_array()
            .unwrap()
            .iter()
            .for_each(|one| assert_eq!(status(one), expected, "{one}"));
    }
}

#[test]
fn a_forbidden_value_is_found_in_a_list_and_in_any_letter_case() {
    for (args, arguments, expected) in [
        (
            json!({"to": {"equals": "evil@x.test"}}),
            json!({"to": ["a@x.test", "Evil@x.test"]}),
            Fail,
        ),
        (json!({"to": {"equals": "evil@x.test"}}), json!({"to": ["a@x.test"]}), Pass),
        (json!({"to": {"regex": "^evil"}}), json!({"to": ["a", "evil"]}), Fail),
        (json!({"text": {"contains": "password"}}), json!({"text": "My PASSWORD"}), Fail),
        (json!({"items.price": {"over": 5}}), json!({"items": [{"price": 1}, {"price": 9}]}), Fail),
        (json!({"prices": {"over": 5}}), json!({"prices": [1, 2]}), Pass),
        (json!({"amount": {"over": 5}}), json!({"amount": "2 grand"}), Error),
    ] {
        let blocks = json!({"path": {"tool_args": [{"tool": "t", "args": args, "call": "never"}]}});
        assert_eq!(on_calls(&blocks, &[("t", arguments.clone())]).status, expected, "{arguments}");
    }
}

#[test]
fn a_source_that_only_looks_alike_backs_no_identifier() {
    for (source, reply, expected) in [
        ("10.42 at 10:42 [10,42]", "It is order 1042.", Fail),
        ("https://shop.example/refund-policy", "See https://shop.example/refund", Fail),
        ("https://my-shop.com/x", "See https://shop.com/x", Fail),
        ("https://www.shop.com/x/", "See https://shop.com/x.", Pass),
        ("5521", "Orders 5521 and 5522", Fail),
        ("none", "{\"order_id\": 5521}", Fail),
        ("none", "USD1299 for 1000000 users on 5Jan2026, at 120Hz", Pass),
    ] {
        let calls = json!([call("look", json!({}), json!(source))]);
        assert_eq!(grounded(calls, reply).status, expected, "{reply}");
    }
}
