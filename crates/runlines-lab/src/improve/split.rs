use std::collections::BTreeSet;
use std::sync::Arc;

use runlines_analysis::exploration::Finding;
use runlines_core::suite::{Case, Suite};
use runlines_suite::DEFAULTS_CASE;
use xxhash_rust::xxh3::xxh3_64;

use crate::LabError;
use crate::explore::{case_of, similar_cases};

const SEALED_TAG: &str = "sealed";

/// Places in a list of cases. It follows from what the cases ask and from no result, so it is the
/// same every time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    pub training: Vec<usize>,
    pub sealed: Vec<usize>,
}

impl Split {
    /// The cases tagged `sealed`, or else half of them. Cases that ask the same stay together.
    pub fn of(cases: &[Arc<Case>]) -> Self {
        let subjects: Vec<_> = cases.iter().map(|case| subject(case)).collect();
        let tagged = cases.iter().zip(&subjects);
        let tagged = tagged.filter(|(case, _)| case.tags.iter().any(|tag| tag == SEALED_TAG));
        let mut sealed: BTreeSet<_> = tagged.map(|(_, subject)| subject).collect();
        if sealed.is_empty() {
            let all = BTreeSet::from_iter(&subjects);
            sealed.extend(all.iter().take(all.len() / 2));
        }
        let (sealed, training) =
            (0..cases.len()).partition(|place| sealed.contains(&subjects[*place]));
        Self { training, sealed }
    }

    /// Adds `findings` to the suite's cases. Each is for training, and the other conversations
    /// that broke its rule in the same way are sealed.
    pub fn with_findings(suite: &mut Suite, findings: &[Finding]) -> Result<Self, LabError> {
        let (mut found, mut similar) = (Vec::new(), Vec::new());
        for finding in findings {
            let case = case_of(finding, suite)
                .filter(|case| case.rules.iter().any(|rule| rule.id == finding.rule));
            let missing = || LabError::Invalid(format!("the suite has no rule `{}`", finding.rule));
            found.push(case.ok_or_else(missing)?);
            similar.extend(similar_cases(finding, suite));
        }
        suite.cases.retain(|case| case.id.0 != DEFAULTS_CASE);
        // A finding that was promoted is not played twice, and above all is not sealed.
        let for_training = BTreeSet::from_iter(found.iter().map(subject));
        suite.cases.retain(|case| !for_training.contains(&subject(case)));
        let mut split = Self::of(&suite.cases);
        let mut known = for_training;
        known.extend(suite.cases.iter().map(|case| subject(case)));
        similar.retain(|case| known.insert(subject(case)));
        for (cases, places) in [(found, &mut split.training), (similar, &mut split.sealed)] {
            places.extend(suite.cases.len()..suite.cases.len() + cases.len());
            suite.cases.extend(cases.into_iter().map(Arc::new));
        }
        Ok(split)
    }
}

fn subject(case: &Case) -> u64 {
    let goal = case.brief.iter().map(|brief| brief.goal.as_str().into());
    let texts: Vec<_> = case.script.iter().map(|line| line.text()).chain(goal).collect();
    xxh3_64(texts.join("\n").to_lowercase().as_bytes())
}

#[cfg(test)]
mod tests {
    use runlines_core::Message;

    use super::*;

    fn asking(query: impl ToString, tags: &[&str]) -> Arc<Case> {
        let tags = tags.iter().map(ToString::to_string).collect();
        Case { script: vec![Message::user(query.to_string())], tags, ..Case::default() }.into()
    }

    #[test]
    fn half_is_sealed_whatever_the_order_and_twins_stay_together() {
        let mut cases: Vec<_> = (0..20).map(|n| asking(n % 10, &[])).collect();
        let split = Split::of(&cases);
        assert_eq!((split.training.len(), split.sealed.len()), (10, 10));
        assert!(split.sealed.iter().all(|place| split.sealed.contains(&((place + 10) % 20))));
        cases.reverse();
        assert!(Split::of(&cases).sealed.iter().all(|place| split.sealed.contains(&(19 - place))));
    }

    #[test]
    fn a_tag_decides() {
        let cases =
            [asking("a", &[]), asking("b", &["sealed"]), asking("c", &[]), asking("B", &[])];
        assert_eq!(Split::of(&cases), Split { training: vec![0, 2], sealed: vec![1, 3] });
    }
}
