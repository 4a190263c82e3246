//! The figures of `docs/methods.md`: the real decision code, with a coin for an agent.

use std::cell::RefCell;

use fastrand::Rng;
use runlines_core::Outcome;
use runlines_core::suite::CaseId;
use runlines_lab::LabError;
use runlines_lab::converge::{
    ConvergeBackend, Convergence, Fix, MoreTurns, Order, Remedy, Setup, Status, Talk, WorkingSet,
};
use runlines_lab::improve::{
    Candidate, Effort, Example, ImproveBackend, Measure, Proposal, Search, Side, Split, Wording,
};

const ROUNDS: u64 = 2_000;
const MARK: char = '+';

#[derive(Clone, Copy, Debug)]
struct Simulation {
    /// As many are for training.
    sealed: usize,
    /// Each case's true rate is drawn from this range.
    rates: [f64; 2],
    /// What the one edit that does anything adds, in training and on sealed cases. More turns add
    /// the second.
    effect: [f64; 2],
}

const IDLE: Simulation = Simulation { sealed: 40, rates: [0.5, 0.5], effect: [0.0, 0.0] };
const IDLE_AND_SMALL: Simulation = Simulation { sealed: 10, rates: [0.3, 0.9], ..IDLE };
const RISE: Simulation = Simulation { effect: [0.2, 0.2], ..IDLE };
const OVERFIT: Simulation = Simulation { effect: [0.3, -0.1], ..IDLE };

struct Agent {
    effect: [f64; 2],
    rates: Vec<f64>,
    split: Split,
    /// The attempt, of the first three, that gives the edit with an effect.
    lucky_attempt: u32,
    random: RefCell<Rng>,
}

#[derive(Clone)]
struct Toss(bool);

impl Agent {
    fn of(
        Simulation { sealed, rates: [low, high], effect }: Simulation,
        training: usize,
        seed: u64,
    ) -> Self {
        let (mut random, all) = (Rng::with_seed(seed), sealed + training);
        Self {
            effect,
            rates: (0..all).map(|_| low + (high - low) * random.f64()).collect(),
            split: Split { sealed: (0..sealed).collect(), training: (sealed..all).collect() },
            lucky_attempt: random.u32(1..=3),
            random: random.into(),
        }
    }

    fn passes(&self, case: usize, is_changed: bool) -> bool {
        let effect = self.effect[usize::from(case < self.split.sealed.len())];
        self.random.borrow_mut().f64() < self.rates[case] + if is_changed { effect } else { 0.0 }
    }

    async fn converge(&self, remedy: &mut impl Remedy<Self>) -> Convergence {
        let first_tries = (0..self.rates.len()).map(|case| (case, Toss(self.passes(case, false))));
        let mut state = Convergence { target: 0.8, max_cycles: 5, trials: 5, ..Default::default() };
        state.pursue(self, remedy, &mut WorkingSet::from_iter(first_tries)).await.unwrap();
        state
    }
}

impl ImproveBackend for Agent {
    async fn measure(&self, of: &Wording, side: Side, _: &str) -> Result<Measure, LabError> {
        let (cases, trials) = match side {
            Side::Training => (&self.split.training, Effort::default().training_trials()),
            Side::Sealed => (&self.split.sealed, Effort::default().trials),
        };
        let is_changed = of.prompt.contains(MARK);
        let trial =
            |case| if self.passes(case, is_changed) { Outcome::Pass } else { Outcome::Fail };
        let cases = cases.iter().map(|case| (0..trials).map(|_| trial(*case)).collect()).collect();
        Ok(Measure { cases, examples: vec![Example::default()], ..Measure::default() })
    }

    async fn propose(
        &self,
        parent: &Candidate,
        _: &[Candidate],
        attempt: u32,
    ) -> Result<Option<Proposal>, LabError> {
        let addition =
            format!("{attempt}{}", if attempt == self.lucky_attempt { MARK } else { ' ' });
        let wording = Wording { prompt: parent.wording.prompt.clone() + &addition, skills: vec![] };
        Ok(Some(Proposal { wording, reason: String::new(), addition, refusal: None }))
    }
}

impl Talk for Toss {
    fn is_satisfied(&self) -> bool {
        self.0
    }

    fn composite(&self) -> f64 {
        u8::from(self.0).into()
    }
}

impl ConvergeBackend for Agent {
    type Talk = Toss;

    fn case_count(&self) -> usize {
        self.rates.len()
    }

    fn case_id(&self, case: usize) -> CaseId {
        CaseId(case.to_string())
    }

    fn takes_more_turns(&self, _: usize) -> bool {
        true
    }

    fn candidates(&self, talks: &[Toss]) -> Vec<usize> {
        (0..talks.len()).filter(|place| !talks[*place].0).collect()
    }

    async fn play(
        &self,
        setup: &Setup,
        _: &str,
        orders: &[Order],
    ) -> Result<Vec<Option<Toss>>, LabError> {
        let is_edited = setup.wording.as_ref().is_some_and(|edited| edited.prompt.contains(MARK));
        let toss = |order: &Order| Toss(self.passes(order.case, is_edited || setup.more_turns));
        Ok(orders.iter().map(toss).map(Some).collect())
    }
}

/// The shares of rounds in which `improve`, `converge --fix` and `converge` claim a gain.
#[expect(clippy::print_stdout, reason = "the docs quote these lines")]
async fn claims(simulation: Simulation, rounds: u64) -> [f64; 3] {
    let mut claims = [0_u32; 3];
    for seed in 0..rounds {
        let agent = Agent::of(simulation, simulation.sealed, seed);
        let searched = Search::complete(&agent, Wording::default(), Effort::default()).await;
        claims[0] += u32::from(searched.unwrap().1.is_some_and(|proof| proof.shows_gain()));
        let width = Effort::default().candidates;
        let mut fix = Fix::new(&agent, &agent.split, Wording::default(), width);
        claims[1] += u32::from(agent.converge(&mut fix).await.gain_shown);
        claims[2] +=
            u32::from(Agent::of(simulation, 0, seed).converge(&mut MoreTurns).await.gain_shown);
    }
    let shares = claims.map(|claims| f64::from(claims) / rounds as f64);
    println!("{simulation:?}: improve, converge --fix, converge claim a gain in {shares:?}");
    shares
}

#[tokio::test]
async fn luck_is_seldom_a_gain_and_a_rise_is_seldom_missed() {
    assert!(claims(IDLE, 100).await.iter().all(|share| *share <= 0.06));
    assert!(claims(RISE, 100).await.iter().all(|share| *share >= 0.88));
}

#[tokio::test]
#[ignore = "slow"]
async fn the_documented_rates_hold() {
    for simulation in [IDLE, IDLE_AND_SMALL] {
        assert!(claims(simulation, ROUNDS).await.iter().all(|share| *share <= 0.05));
    }
    assert!(claims(RISE, ROUNDS).await.iter().all(|share| *share >= 0.9));
    assert!(claims(OVERFIT, ROUNDS).await.iter().all(|share| *share <= 0.001));
}

#[tokio::test]
#[ignore = "slow"]
async fn reruns_flatter_a_flaky_agent_and_the_final_rate_does_not() {
    let (mut steered, mut reported, mut converged) = (0.0, 0.0, 0);
    for seed in 0..ROUNDS {
        let state = Agent::of(IDLE, 0, seed).converge(&mut MoreTurns).await;
        steered += state.cycles.last().unwrap().satisfied_rate / ROUNDS as f64;
        reported += state.final_rate.unwrap_or(state.first_try_rate) / ROUNDS as f64;
        converged += u32::from(state.status == Status::Converged);
    }
    println!("last cycle {steered:.3}, final {reported:.3}, converged in {converged} rounds");
    assert!(steered > 0.8 && (reported - 0.5).abs() < 0.005 && converged <= 2);
}
