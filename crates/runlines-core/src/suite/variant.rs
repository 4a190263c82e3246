//! Named versions of the target, which one run plays side by side.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Case, CaseId, Suite, Target};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// Of the same kind as the suite's own.
    pub target: Target,
}

impl Suite {
    /// Gives each variant a copy of each case, named `CASE@VARIANT`. The copies of a case are next
    /// to each other, so that the variants are played in turns.
    pub fn copy_cases_for_variants(&mut self) {
        if self.variants.is_empty() {
            return;
        }
        let copy = |case: &Case, Variant { name, .. }: &Variant| {
            let id = CaseId(format!("{}@{name}", case.id));
            Arc::new(Case { id, variant: Some(name.clone()), ..case.clone() })
        };
        let copies = self.cases.iter().flat_map(|case| self.variants.iter().map(|v| copy(case, v)));
        self.cases = copies.collect();
    }

    /// The variants' targets, or else its own.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        let own = self.variants.is_empty().then_some(&self.target);
        self.variants.iter().map(|variant| &variant.target).chain(own)
    }

    pub fn target_of(&self, case: &Case) -> &Target {
        let variant = self.variants.iter().find(|variant| variant.plays(case));
        variant.map_or(&self.target, |variant| &variant.target)
    }

    /// The places of a variant's cases.
    pub fn places_of<'a>(&'a self, variant: &'a Variant) -> impl Iterator<Item = usize> + 'a {
        (0..self.cases.len()).filter(|place| variant.plays(&self.cases[*place]))
    }

    /// An ordinary suite of that variant's target and cases.
    pub fn as_variant(&self, variant: &Variant) -> Self {
        let cases = self.places_of(variant).map(|place| self.cases[place].clone()).collect();
        Self { target: variant.target.clone(), variants: Vec::new(), cases, ..self.clone() }
    }
}

impl Variant {
    fn plays(&self, case: &Case) -> bool {
        case.variant.as_ref() == Some(&self.name)
    }
}

impl Case {
    /// Its id in the suite file, which is all that the user's own code is told.
    pub fn written_id(&self) -> &str {
        let without = |name: &str| self.id.0.strip_suffix(name)?.strip_suffix('@');
        self.variant.as_deref().and_then(without).unwrap_or(&self.id.0)
    }
}
