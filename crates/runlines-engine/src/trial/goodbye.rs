//! Which replies count as a conversation's answer.

use runlines_core::checks::{Evidence, TurnEvidence};
use runlines_core::suite::Case;
use runlines_core::trace::Trace;

use super::{Exchange, TrialRecord};

const FAREWELLS: &str = "thank thanks thx bye goodbye cheers";
/// Words that ask for nothing and tell nothing new.
const COURTESIES: &str = "a all alright and appreciate appreciated awesome best care clear day else \
    everything excellent for good got great have help helpful helps i info information is it \
    know lot me much my need needed nice no nothing now ok okay perfect quick really s ll so sounds \
    take that the this time to today too very well will wonderful you your";

impl TrialRecord {
    /// What the checks of `case` on the whole conversation look at. `trace` is this record's.
    /// The answer is the last reply, together with those before it that only goodbyes followed.
    pub fn evidence<'a>(&'a self, case: &'a Case, trace: &'a Trace) -> Evidence<'a> {
        let replies: Vec<_> = self.answers().map(|answer| &answer.message).collect();
        let simulated = self.exchanges[..replies.len()].iter().skip(case.script.len().max(1));
        let goodbyes =
            simulated.rev().take_while(|said| case.simulated && is_goodbye(said)).count();
        Evidence::of_messages(&replies, 1 + goodbyes, trace)
            .with_baseline(case.baseline.as_deref())
            .with_turns(self.turns().collect())
    }

    /// What `per_turn` looks at.
    pub(crate) fn evidence_of_each_reply(&self) -> impl Iterator<Item = Evidence<'_>> {
        self.answers().zip(1..).map(|(answer, so_far)| {
            Evidence::of_messages(&[&answer.message], 1, &answer.trace)
                .with_turns(self.turns().take(so_far).collect())
        })
    }

    fn turns(&self) -> impl Iterator<Item = TurnEvidence<'_>> {
        self.exchanges.iter().filter_map(|Exchange { user, answer, .. }| {
            let answer = answer.as_ref()?;
            Some(TurnEvidence {
                user: user.text(),
                reply: answer.message.text(),
                trace: &answer.trace,
            })
        })
    }
}

/// A tester that is observed does not mark its last message, so there only the words can tell.
fn is_goodbye(exchange: &Exchange) -> bool {
    let text = exchange.user.text().to_lowercase();
    let words: Vec<_> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let count =
        |list: &str| words.iter().filter(|word| list.split(' ').any(|w| w == **word)).count();
    let farewells = count(FAREWELLS);
    let takes_leave = farewells > 0 && (farewells + count(COURTESIES)) * 3 >= words.len() * 2;
    (exchange.is_last || takes_leave) && !text.contains(['?', '？'])
}
