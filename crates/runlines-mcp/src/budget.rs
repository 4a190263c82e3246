//! The budget of the whole session. No tool argument and no suite file can raise it.

use runlines_app::{Ceiling, Failure, Pace};
use runlines_core::Spend;
use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};

const ONLY_THE_USER: &str = "This budget is for the whole session, and only the user can raise \
                             it. Report what you have, and do not run the suite another way.";

pub(crate) struct Budget(Mutex<Left>);

#[derive(Clone, Copy)]
pub(crate) struct Left {
    calls: u64,
    dollars: Option<f64>,
}

impl Budget {
    pub(crate) fn new(calls: u64, dollars: Option<f64>) -> Self {
        Self(Mutex::new(Left { calls, dollars }))
    }

    /// One tool spends at a time, so two cannot both count on what is left.
    pub(crate) async fn open(&self) -> MutexGuard<'_, Left> {
        self.0.lock().await
    }
}

impl Left {
    /// What the next tool may spend.
    pub(crate) fn pace(self) -> Result<Pace, Failure> {
        if self.is_spent() {
            return Err(Failure::new(format!("the budget is spent\n{ONLY_THE_USER}")));
        }
        let ceiling = Ceiling { calls: Some(self.calls), dollars: self.dollars };
        Ok(Pace { ceiling, ..Pace::default() })
    }

    /// Takes `spend` off, and gives the account for the tool's result.
    pub(crate) fn pay(&mut self, spend: Spend) -> Value {
        self.calls = self.calls.saturating_sub(spend.calls);
        // With no price to go by, the calls may have cost all that was left.
        let has_no_price = spend.calls > 0 && spend.unpriced_calls >= spend.calls;
        let cost = if has_no_price { f64::INFINITY } else { spend.estimated_cost_usd() };
        self.dollars = self.dollars.map(|left| (left - cost).max(0.0));
        let mut account = json!({
            "calls": spend.calls,
            "cost_usd": spend.cost_usd(),
            "calls_left": self.calls,
            "usd_left": self.dollars,
        });
        if self.is_spent() {
            account["note"] = ONLY_THE_USER.into();
        }
        account
    }

    /// For work whose cost cannot be read.
    pub(crate) fn forfeit(&mut self) {
        self.calls = 0;
    }

    fn is_spent(self) -> bool {
        self.calls == 0 || self.dollars.is_some_and(|left| left <= 0.0)
    }
}
