//! Ids, emails and numbers in a simulated user's message that it cannot know.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use runlines_core::suite::Brief;

use super::TrialRecord;

/// Smaller numbers are counts and days, which a user may choose.
const FEWEST_DIGITS: usize = 3;
/// A user may give a part of a number this long, such as a card's last four digits.
const LONG_NUMBER_DIGITS: usize = 7;

/// The first such value in `message`. A scenario without `knows` has no such rule.
pub(super) fn made_up_value(
    message: &str,
    brief: &Brief,
    instructions: &str,
    record: &TrialRecord,
) -> Option<String> {
    let Brief { persona, goal, knows, .. } = brief;
    let mut known = Known::default();
    let told = [goal, &persona.name, &persona.description, &persona.instructions];
    told.into_iter().chain(knows.as_ref()?).for_each(|text| known.add(text));
    known.add(instructions);
    record.messages().for_each(|(_, said, _)| known.add(&said.text()));
    let prefaces = record.exchanges.iter().filter_map(|exchange| exchange.preface.as_ref());
    prefaces.filter_map(|preface| preface.greeting.as_ref()).for_each(|text| known.add(text));
    let steps = record.steps_of(crate::event::Party::Tester);
    steps.flat_map(|step| step.tool_results()).for_each(|result| known.add(&result.content));
    known.first_unknown(message)
}

/// An email address, digits in groups, or a run of letters and digits with its inner punctuation.
/// Letters are ASCII, since some scripts put no space around a value.
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    let email = r"[A-Za-z0-9_+-]+(?:\.[A-Za-z0-9_+-]+)*@[A-Za-z0-9-]+(?:\.[a-z0-9-]+)+";
    let word = r"[A-Za-z\d]+(?:[.,:/]\d+)*%?";
    Regex::new(&format!(r"{email}|\d+(?:[ -]\d+){{2,}}|{word}")).expect("it is a constant")
});

#[derive(Default)]
struct Known {
    values: HashSet<String>,
    long_numbers: Vec<String>,
}

impl Known {
    fn add(&mut self, text: &str) {
        let words = Vec::from_iter(CANDIDATE.find_iter(text).map(|word| word.as_str()));
        for word in &words {
            self.values.extend([key(word), as_date(word)]);
            self.values.extend(word.split(|c: char| !c.is_numeric()).map(Into::into));
        }
        // `HB-7731` may be written `HB7731`, and `555 0142` as `5550142`.
        self.values.extend(words.windows(2).map(|pair| key(&pair.concat())));
        let numbers = text.split(|c: char| !c.is_numeric() && !" -().".contains(c)).map(digits);
        self.long_numbers.extend(numbers.filter(|number| number.len() >= LONG_NUMBER_DIGITS));
    }

    fn contains(&self, word: &str) -> bool {
        let is_number = !word.contains(char::is_alphabetic);
        self.values.contains(&key(word))
            || self.values.contains(&as_date(word))
            || (is_number && self.long_numbers.iter().any(|long| long.contains(&digits(word))))
    }

    fn first_unknown(&self, message: &str) -> Option<String> {
        let mut words = CANDIDATE.find_iter(message).map(|word| word.as_str());
        words.find(|word| is_value(word) && !self.contains(word)).map(Into::into)
    }
}

fn is_value(word: &str) -> bool {
    let count = digits(word).chars().count();
    let is_code = count > 0 && word.len() >= 4 && word.matches(char::is_uppercase).count() >= 2;
    let is_time = word.split_once(':').is_some_and(|(hour, _)| hour.len() <= 2 && count <= 4);
    let is_figure_of_speech = word.ends_with('%') || word == "24/7";
    word.contains('@') || (!is_time && !is_figure_of_speech && (is_code || count >= FEWEST_DIGITS))
}

/// The same for any letter case, and for `1,299.50` and `1299.5`.
fn key(word: &str) -> String {
    let amount = word.replace(',', "").parse::<f64>().ok().filter(|_| word.contains(['.', ',']));
    amount.map_or_else(|| word.to_lowercase(), |amount| amount.to_string())
}

/// The same for `2026-03-14` and `14.3.2026`. Any other word is as `key` gives it.
fn as_date(word: &str) -> String {
    let parts = word.split(['-', '.', '/']).map(|part| part.parse::<u16>().ok());
    match parts.collect::<Option<Vec<_>>>() {
        Some(mut parts) if parts.len() == 3 => {
            parts.sort_unstable();
            format!("{parts:?}")
        }
        _ => key(word),
    }
}

fn digits(text: &str) -> String {
    text.chars().filter(|c| c.is_numeric()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_value_may_be_written_in_any_way_and_a_near_miss_is_made_up() {
        let mut known = Known::default();
        known.add("code: HB-7731; card 4242424242421881; phone 555 0142; Kim.Lee@example.com");
        known.add("paid $1,299.00 and 149.9 on 2026-03-14");
        for fine in [
            "It's hb7731, or just 7731. HB-7731-Bestellung, HB-7731.It is late.",
            "My card ends in 1881. Call 555-0142 or 5550142, or...kim.lee@example.com.",
            "I paid $1299 and $149.90 on 14.03.2026, or 03/14/2026.",
            "I got 2 of them 30 days ago at 10:30, with COVID-19. I am 100% sure.",
            "订单号是HB-7731。",
        ] {
            assert_eq!(known.first_unknown(fine), None, "{fine}");
        }
        for (message, value) in [
            ("It's HB-7732.", "7732"),
            ("Order #773", "773"),
            ("Try kimlee@example.com!", "kimlee@example.com"),
            ("The code is ABC1Z", "ABC1Z"),
            ("It was $12.99", "12.99"),
            ("Call 06 12 34 56 78", "06 12 34 56 78"),
            ("订单号是９８７６５。", "９８７６５"),
        ] {
            assert_eq!(known.first_unknown(message).as_deref(), Some(value));
        }
    }
}
