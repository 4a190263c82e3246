//! Personal data is replaced, and other data is not.

use std::collections::HashSet;
use std::path::Path;

use runlines_core::Message;
use runlines_import::{Conversation, PersonalData, PersonalRules};
use serde_json::{Value, json};

fn replacer(key: &'static str, rules: PersonalRules) -> PersonalData {
    PersonalData::new(rules, move || Ok(key.into()))
}

fn replaced_by(data: &mut PersonalData, text: &str) -> String {
    let mut talk = Conversation { unanswered: Some(Message::user(text)), ..Default::default() };
    data.replace(&mut talk).expect("the key is given");
    talk.unanswered.expect("the message stays").text().into_owned()
}

fn replaced(text: &str) -> String {
    replaced_by(&mut replacer("key", PersonalRules::default()), text)
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

fn layout(text: &str) -> String {
    text.replace(char::is_numeric, "#")
        .replace(char::is_uppercase, "A")
        .replace(char::is_lowercase, "a")
}

#[test]
fn a_number_is_replaced_in_its_own_layout_and_the_text_around_it_stays() {
    for (before, real, after, start) in [
        ("Use ", "4111 1111 1111 1111", " 123, 12/26.", "4000 00"),
        ("order 7,", "5105105105105100", ",paid", "555555"),
        ("卡号是", "3714-496353-98431", "。", "3782-82"),
        ("a\\n", "4111111111111111", "", "400000"),
        ("My card is ", "4111111111111112", ".", "400000"),
        ("To ", "DE89 3704 0044 0532 0130 00", " by 5 pm", "DE"),
        ("(", "gb29nwbk60161331926819", ")", "gb"),
        ("It is ", "078-05-1120", ".", "9"),
        ("SSN: ", "078051120", "", "9"),
        ("", "AB 12 34 56 C", " is mine", "QQ"),
        ("", "12345678Z", "", "99"),
        ("", "123.456.789-09", "", "99"),
        ("Try ", "(415) 555-2671", " 3 times", "(4"),
        ("", "415.555.2671", "x12", "4"),
        ("", "+44 (0)20 7946 0958", ".", "+44 (0)4"),
        ("Or ", "020 7946 0958", "", "04"),
        ("", "+4930123456", "", "+49"),
        ("Call me on ", "9472 7916", "?", "1"),
        ("My number is ", "4155552671", "", "4"),
    ] {
        let text = replaced(&format!("{before}{real}{after}"));
        let new = text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
        let new = new.unwrap_or_else(|| panic!("{real}: {text}"));
        assert!(
            new != real && new.starts_with(start) && layout(new) == layout(real),
            "{real}: {new}"
        );
    }
}

#[test]
fn a_column_s_name_counts_as_a_field() {
    let rules = PersonalRules { fields: vec!["first_name".into()], ..PersonalRules::default() };
    for separator in [",", ";", "\t", " | "] {
        let table = "Found:\r\nnote#First name#phone#order\r\n\"a#b\"#Annika#94727916#55512345\r\n";
        let new = replaced_by(&mut replacer("key", rules.clone()), &table.replace('#', separator));
        assert!(!new.contains("Annika") && !new.contains("94727916"), "{new}");
        assert!(new.contains("First name") && new.ends_with("55512345\r\n"), "{new}");
    }
}

#[test]
fn an_email_address_is_replaced_wherever_it_stands() {
    let new = replaced("ann.o'neil+shop@mail.co.uk");
    assert!(new.ends_with("@example.com"), "{new}");
    for around in
        ["<#>", "'#'", "邮箱是#。", "mailto:#?a=b", "to=#&x", "a\\n#.", "Wait...#--ok", "**#**"]
    {
        assert_eq!(
            replaced(&around.replace('#', "Ann.O'Neil+shop@Mail.co.uk")),
            around.replace('#', &new)
        );
    }
    assert_eq!(
        replaced("?to=ann.o'neil%2Bshop%40mail.co.uk"),
        format!("?to={}", new.replace('@', "%40"))
    );
}

#[test]
fn other_numbers_and_reserved_addresses_stay() {
    for text in [
        "ann@example.com, bob@mail.example.org, eve@shop.test, logo@2x.png, react@18.2.0",
        "git@github.com:a/b.git, @ann, 5@10.50",
        "Order 4155552671, order 1234567890123456, ORD-415-555-2671, #W2378156, HAT170",
        "2024-05-15 15:00:00, 05/15/2024 10, 01.02.2024, 2024-05-15T15:00:00+0100",
        "At 1715785200006 or 1715785200000000007; call me on 2024-05-15",
        "$1,234,567.89, 1 234 567, 12345678.90, 0.4111111111111111, 3+14155552671",
        "192.168.100.200, v10.0.19045.3803, ZIP 94107-1234, ISBN 978-0-306-40615-7",
        "550e8400-e29b-41d4-a716-630427373398, 9f4111111111111111ab, DE89370400440532013001",
        "Call me about order 12345678. We have 1234567 mobile users.",
        "{ \"payment_id\":  \"credit_card_4421486\", \"total\": 1.50 }",
    ] {
        assert_eq!(replaced(text), text);
    }
}

#[test]
fn one_value_gets_one_stand_in_however_it_is_written() {
    for (length, spellings) in [
        (16, &["4111111111111111", "4111-1111-1111-1111", "4111\u{a0}1111 1111 1111"][..]),
        (22, &["GB29NWBK60161331926819", "gb29 nwbk 6016 1331 9268 19"]),
        (10, &["+1 415 555 2671", "(415) 555-2671", "1-415-555-2671", "tel:14155552671"]),
        (10, &["+442079460958", "020 7946 0958", "0044 20 7946 0958"]),
        (9, &["078-05-1120", "078 05 1120", "ssn 078051120"]),
    ] {
        let end =
            |text: &&str| plain(&replaced(text)).chars().rev().take(length).collect::<String>();
        assert_eq!(spellings.iter().map(end).collect::<HashSet<_>>().len(), 1, "{spellings:?}");
    }
    let other_project = replaced_by(&mut replacer("other", PersonalRules::default()), "a@b.com");
    assert_ne!(replaced("a@b.com"), other_project);
    let iban = replaced("GB29NWBK60161331926819");
    assert!(iban.parse::<iban::Iban>().is_ok() && iban.contains("ZZZZ"), "{iban}");
}

#[test]
fn json_in_text_keeps_its_types_and_matches_the_words() {
    let arguments =
        json!({"card": 4111111111111111_u64, "customerPhone": 94727916, "ann@shop.com": 1});
    let text =
        json!({"said": "It is 9472 7916.\n4111111111111111", "arguments": arguments.to_string()});
    let new: Value = serde_json::from_str(&replaced(&text.to_string())).unwrap();
    let arguments: Value = serde_json::from_str(new["arguments"].as_str().unwrap()).unwrap();
    let [card, phone] = ["card", "customerPhone"].map(|name| arguments[name].as_u64().unwrap());
    assert!(card != 4111111111111111 && phone != 94727916);
    assert_eq!(plain(new["said"].as_str().unwrap()), format!("itis{phone}{card}"));
    assert_eq!(arguments[replaced("ann@shop.com")], 1);
}

#[test]
fn a_teams_fields_and_patterns_are_replaced_in_the_words_too() {
    let fields = ["first_name", "last_name", "address", "dob"].map(String::from).into();
    let rules = PersonalRules { fields, patterns: vec![r"CUST-(\d+)".parse().unwrap()] };
    let text = json!({
        "said": "I am MIA Li of Miami, CUST-20931, at 12 Elm St.",
        "user": {"firstName": "Mia", "last_name": "Li", "dob": "1990-04-05", "id": 20931},
        "address": {"line": "12 Elm St", "zip": 78750},
    });
    let new: Value =
        serde_json::from_str(&replaced_by(&mut replacer("key", rules), &text.to_string())).unwrap();
    let field = |pointer| new.pointer(pointer).unwrap().as_str().unwrap();
    let (first, last, line) =
        (field("/user/firstName"), field("/user/last_name"), field("/address/line"));
    let id = new["user"]["id"].as_u64().unwrap();
    assert_eq!(
        new["said"],
        format!("I am {} {last} of Miami, CUST-{id}, at {line}.", first.to_uppercase())
    );
    assert!(first != "Mia" && last != "Li" && line != "12 Elm St" && id != 20931, "{new}");
    assert!(
        field("/user/dob") != "1990-04-05"
            && field("/user/dob").parse::<jiff::civil::Date>().is_ok()
    );
    assert_ne!(new["address"]["zip"].as_u64().unwrap(), 78750);
}

#[test]
fn values_do_not_collide_even_where_stand_ins_are_few() {
    let mut data = replacer("key", PersonalRules::default());
    let new = (0..5000).map(|n| replaced_by(&mut data, &format!("Phone: 555 {n:04}")));
    assert_eq!(new.collect::<HashSet<_>>().len(), 5000);
    assert_eq!(data.summary().unwrap(), "5000 phone numbers");
}

fn public_data(name: &str) -> Vec<Value> {
    let folder = std::env::var("RUNLINES_TEST_DATA").expect("RUNLINES_TEST_DATA is set");
    let bytes = fs_err::read(Path::new(&folder).join(name)).expect("the data is there");
    serde_json::from_slice(&bytes).expect("it is a list")
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn presidios_marked_values_are_replaced() {
    let mut data = replacer("key", PersonalRules::default());
    let mut marked = Vec::new();
    for sample in public_data("presidio/synth_dataset_v2.json") {
        let new = replaced_by(&mut data, sample["full_text"].as_str().unwrap());
        marked.extend(sample["spans"].as_array().unwrap().iter().map(|span| {
            (span["entity_type"].clone(), !new.contains(span["entity_value"].as_str().unwrap()))
        }));
    }
    let counts = |kind: &str| {
        let of_kind = || marked.iter().filter(|(marked_as, _)| marked_as == kind);
        (of_kind().filter(|(_, is_gone)| *is_gone).count(), of_kind().count())
    };
    let kinds = ["CREDIT_CARD", "EMAIL_ADDRESS", "IBAN_CODE", "US_SSN", "PHONE_NUMBER"];
    assert_eq!(kinds.map(counts), [(136, 136), (49, 49), (21, 21), (16, 16), (86, 92)]);
    assert_eq!(
        ["DATE_TIME", "STREET_ADDRESS", "ZIP_CODE", "IP_ADDRESS"].map(|kind| counts(kind).0),
        [0, 1, 0, 0]
    );
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn in_tau_bench_only_two_email_addresses_change() {
    let results = public_data("tau-bench/gpt-4o-airline.json");
    let conversations = runlines_import::read(serde_json::to_vec(&results).unwrap()).unwrap();
    assert_eq!(conversations.len(), 200);
    let mut data = replacer("key", PersonalRules::default());
    for real in conversations {
        let mut new = real.clone();
        data.replace(&mut new).unwrap();
        let [real, new] = [real, new].map(|talk| format!("{talk:?}"));
        assert_eq!(real.split(' ').count(), new.split(' ').count());
        for (real, new) in real.split(' ').zip(new.split(' ')) {
            assert!(real == new || real.contains("@gmail.com"), "{real} became {new}");
        }
    }
    assert_eq!(data.summary().unwrap(), "2 email addresses");
}

#[test]
fn a_field_is_found_when_it_is_nested_or_in_pythons_notation() {
    assert!(!replaced(r#"{"phone": {"number": "4158675377"}}"#).contains("4158675377"));
    let rules =
        PersonalRules { fields: vec!["first_name".into(), "house".into()], patterns: vec![] };
    let text = "{'first_name': 'May', 'house': '2024'} You may pay $2024 on 2024-05-12.";
    let new = replaced_by(&mut replacer("key", rules), text);
    assert!(!new.contains("'May'") && !new.contains("'2024'"), "{new}");
    assert!(new.ends_with("You may pay $2024 on 2024-05-12."), "{new}");
}
