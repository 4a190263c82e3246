use std::collections::HashMap;

use runlines_core::suite::Case;
use runlines_engine::trial::TrialId;

use super::Labels;
use super::file::Key;

/// Something that a label may name.
pub struct Labelled<'a> {
    pub case: &'a Case,
    pub trial: Option<TrialId>,
    pub answer: String,
}

impl Labels {
    /// The label of each of `items`, and why each other label was not used. A case's label goes to
    /// its first trial, and only if all its trials gave one answer: it is one person's one look.
    pub fn assign(&self, items: &[Labelled<'_>]) -> (Vec<Option<bool>>, Vec<String>) {
        let mut places = HashMap::<String, Vec<usize>>::new();
        let mut trials = HashMap::new();
        for (place, item) in items.iter().enumerate() {
            trials.extend(item.trial.map(|id| (id, place)));
            for name in [Key::name(&item.case.id.0), Key::name(&item.case.query())] {
                places.entry(name.to_string()).or_default().push(place);
            }
        }
        let (mut found, mut unused) = (vec![None; items.len()], Vec::new());
        // Trials come first, so their own labels outrank their case's.
        for (key, label) in self.0.iter().filter(|(_, label)| label.is_some()) {
            let name = key.to_string();
            let by_number = name.parse().ok().and_then(|id| trials.get(&id));
            let by_number = by_number.map(std::slice::from_ref);
            let by_name = places.get(&name).map(Vec::as_slice);
            let named = match key {
                Key::Trial(_) => by_number.or(by_name),
                Key::Name(_) => by_name.or(by_number),
            };
            match named.unwrap_or_default() {
                [] => unused.push(format!("{name}: it names no judged answer")),
                [first, rest @ ..]
                    if rest.iter().all(|r| items[*r].answer == items[*first].answer) =>
                {
                    found[*first] = found[*first].or(*label);
                }
                _ => unused.push(format!("{name}: its answers differ, so label them by trial id")),
            }
        }
        (found, unused)
    }
}
