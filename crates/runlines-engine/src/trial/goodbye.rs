//! Which replies count as a conversation's answer.

use runlines_core::checks::Evidence;
use runlines_core::suite::Case;
use runlines_core::trace::Trace;

use super::{Exchange, TrialRecord};

const FAREWELLS: [&str; 6] = ["thank", "thx", "bye", "cheers", "that's all", "that is all"];
const MOST_WORDS: usize = 30;

impl TrialRecord {
    /// What the checks of `case` on the whole conversation look at. `trace` is this record's.
    /// The answer is the last reply, together with those before it that only goodbyes followed.
    pub fn evidence<'a>(&'a self, case: &'a Case, trace: &'a Trace) -> Evidence<'a> {
        let replies: Vec<_> = self.answers().map(|answer| &answer.message).collect();
        let simulated = self.exchanges[..replies.len()].iter().skip(case.script.len().max(1));
        let goodbyes =
            simulated.rev().take_while(|said| case.simulated && is_goodbye(said)).count();
        Evidence::of_messages(&replies, 1 + goodbyes, trace).with_baseline(case.baseline.as_deref())
    }
}

/// A tester that is observed does not mark its last message, so there only the words can tell.
fn is_goodbye(exchange: &Exchange) -> bool {
    let text = exchange.user.text().to_lowercase().replace('’', "'");
    let takes_leave = text.split_whitespace().count() <= MOST_WORDS
        && FAREWELLS.iter().any(|word| text.contains(word));
    (exchange.is_last || takes_leave) && !text.contains(['?', '？'])
}
