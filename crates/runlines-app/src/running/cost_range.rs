//! What a run is likely to cost, from the suite's last run where there is one.

use std::collections::{BTreeMap, BTreeSet};

use runlines_core::suite::{Case, ModelSpec, Suite, Target};
use runlines_core::{Outcome, Spend, Usage};
use runlines_engine::event::Party;
use runlines_engine::journal::Progress;
use runlines_engine::models_of;
use runlines_engine::run::{Origin, Plan, StoredRun, runs_in};
use runlines_engine::trial::most_calls;
use runlines_llm::price_of_spec;
use serde::Serialize;

use super::Estimate;

/// How many folders are looked at for a run of the same suite.
const SEARCHED_RUNS: usize = 200;

/// The tokens in and out of a call that no run has shown, beside its role's instructions.
const SHORT_CALL: (u64, u64) = (100, 30);
const LONG_CALL: (u64, u64) = (3000, 1000);

#[derive(Default, Serialize)]
pub struct CostRange {
    pub least_usd: f64,
    pub most_usd: f64,
    /// The id of the run whose usage it is from.
    pub from_run: Option<String>,
    /// The roles that are left out, since their cost is unknown.
    pub unpriced: BTreeSet<Party>,
}

/// The dollars that one role costs in one trial. `None` if that is unknown.
type Bounds = Option<(f64, f64)>;

/// Of each role in the last run: in each case, and under `None` in any.
type SeenCosts = BTreeMap<(Option<String>, Party), Bounds>;

impl CostRange {
    fn plus(mut self, other: Self) -> Self {
        self.unpriced.extend(other.unpriced);
        Self {
            least_usd: self.least_usd + other.least_usd,
            most_usd: self.most_usd + other.most_usd,
            from_run: self.from_run.or(other.from_run),
            ..self
        }
    }
}

impl Estimate {
    pub fn cost_range(&self) -> CostRange {
        let Self { suite, plan } = self;
        let of_variant = |variant| {
            let plan = Plan::ByCase(suite.places_of(variant).map(|p| plan.repeats_of(p)).collect());
            Self { suite: suite.as_variant(variant), plan }.cost_range()
        };
        if let Some(sum) = suite.variants.iter().map(of_variant).reduce(CostRange::plus) {
            return sum;
        }
        let (from_run, seen) = last_costs(suite).unzip();
        let (seen, mut range) =
            (seen.unwrap_or_default(), CostRange { from_run, ..Default::default() });
        let mut by_prices = BTreeMap::new();
        for (place, case) in suite.cases.iter().enumerate() {
            for (party, calls) in most_calls(suite, case).into_iter().filter(|(_, n)| *n > 0) {
                let seen =
                    seen.get(&(Some(case.written_id().into()), party)).or(seen.get(&(None, party)));
                let bounds = seen.copied().unwrap_or_else(|| {
                    let of_call = by_prices.entry(party).or_insert_with(|| call_cost(suite, party));
                    of_call.map(|(short, long)| (short, long * calls as f64))
                });
                let Some((least, most)) = bounds else {
                    range.unpriced.insert(party);
                    continue;
                };
                range.least_usd += least * f64::from(plan.repeats_of(place));
                range.most_usd += most * f64::from(plan.repeats_of(place));
            }
        }
        range
    }
}

/// From the newest run of the suite that paid for something.
fn last_costs(suite: &Suite) -> Option<(String, SeenCosts)> {
    let dirs = runs_in(&suite.run.output_dir).into_iter().take(SEARCHED_RUNS);
    let mut own = dirs.filter(|dir| {
        StoredRun::peek(dir).is_ok_and(|(header, last)| {
            matches!(header.origin, Origin::Live) && last.is_version_of(suite)
        })
    });
    own.find_map(|dir| {
        let last = StoredRun::open(&dir).ok()?;
        let seen = costs_in(&last, suite);
        (!seen.is_empty()).then_some((last.header.id, seen))
    })
}

fn costs_in(last: &StoredRun, suite: &Suite) -> SeenCosts {
    let cases: BTreeMap<_, _> =
        suite.cases.iter().map(|case| (case.written_id(), &**case)).collect();
    let mut seen = SeenCosts::new();
    for trial in last.trials() {
        let Ok(Progress::Finished(end)) = last.progress(trial.id) else { continue };
        if end.outcome == Outcome::Error {
            continue;
        }
        let case = cases.get(trial.case.written_id()).copied().unwrap_or(&trial.case);
        let growth = end.ended.map_or(1.0, |(_, replies)| room_to_grow(case, replies));
        for (party, spend) in end.spend.iter() {
            let then = match party {
                Party::Target => target_models(last.suite.target_of(&trial.case)),
                _ => models_in(&last.suite, party),
            };
            let now = models_in(suite, party);
            if then.iter().any(|model| model.is_fake()) || (now.is_empty() && then != now) {
                continue;
            }
            let cost = if then == now { spend.cost_usd() } else { repriced(spend, &now) };
            let bounds = cost.map(|cost| (cost, cost * growth));
            for key in [Some(trial.case.written_id().into()), None] {
                let so_far = seen.entry((key, party)).or_insert(bounds);
                *so_far = so_far.zip(bounds).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
            }
        }
    }
    seen
}

/// How many times longer a conversation could be than it was.
fn room_to_grow(case: &Case, replies: u32) -> f64 {
    let most = if case.simulated { case.max_replies } else { case.script.len() as u32 };
    (f64::from(most) / f64::from(replies.max(1))).max(1.0)
}

fn models_in(suite: &Suite, party: Party) -> Vec<ModelSpec> {
    if party == Party::Target {
        return target_models(&suite.target);
    }
    models_of(suite)
        .into_iter()
        .filter(|(of, _)| *of == party)
        .map(|(_, model)| model.clone())
        .collect()
}

/// None if the agent chooses its own.
fn target_models(target: &Target) -> Vec<ModelSpec> {
    let own = target.agent().map(|agent| agent.model.clone());
    Vec::from_iter(own.or(target.model_name().map(ModelSpec::named)))
}

/// The same tokens at the prices of other models. By the mean call, since a long one can cost more
/// a token.
fn repriced(spend: Spend, models: &[ModelSpec]) -> Option<f64> {
    let calls = spend.tokens().map(|_| spend.calls.max(1))?;
    let mean = (spend.input_tokens.div_ceil(calls), spend.output_tokens.div_ceil(calls));
    Some(highest_price(models, mean)? * calls as f64)
}

/// Of a short and a long call.
fn call_cost(suite: &Suite, party: Party) -> Bounds {
    let (agent, policy) = match party {
        Party::Target if suite.target == Target::Mock => return Some((0.0, 0.0)),
        Party::Target => (suite.target.agent(), None),
        Party::Tester => (suite.tester.as_ref(), None),
        Party::Observer => (suite.observer.as_ref(), None),
        Party::Grader => (suite.grader.as_ref(), suite.policy.as_deref()),
    };
    let bytes = agent.map_or(0, |agent| agent.instructions().len()) + policy.map_or(0, str::len);
    let price = |(input, output)| {
        highest_price(&models_in(suite, party), (input + bytes as u64 / 4, output))
    };
    price(SHORT_CALL).zip(price(LONG_CALL))
}

fn highest_price(models: &[ModelSpec], (input, output): (u64, u64)) -> Option<f64> {
    let usage = Usage { input, output, ..Usage::default() };
    let price =
        |model: &ModelSpec| if model.is_fake() { Some(0.0) } else { price_of_spec(model, usage) };
    let prices: Option<Vec<_>> = models.iter().map(price).collect();
    prices?.into_iter().reduce(f64::max)
}
