//! A round as a whole: handing it over, stopping it, its budget, and deleting it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::Transaction;
use runlines_core::Spend;
use runlines_core::suite::Case;
use runlines_engine::event::Entry;
use runlines_engine::journal::JournalError;
use runlines_engine::trial::Trial;
use runlines_engine::{PreparedSuite, Stop};
use serde::{Deserialize, Serialize};

use super::Store;
use super::pool::count;
use crate::ClusterError;

/// Trials or cases in one statement.
const PAGE: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RoundId(pub(crate) i64);

/// What a round was handed over with, and whether it was stopped since.
pub(crate) struct Terms {
    pub(crate) version: String,
    pub(crate) suite: String,
    pub(crate) trials: u32,
    pub(crate) stop: Option<Stop>,
}

type Owed = (Trial, Vec<Entry>);

impl Store {
    /// Stores the suite of `prepared` and the trials to play, whole or not at all. `None` for no trials.
    pub(crate) async fn hand_over(
        &self,
        run: &str,
        prepared: &PreparedSuite,
        spent: Spend,
        mut owed: impl Iterator<Item = Result<Owed, JournalError>>,
    ) -> Result<Option<RoundId>, ClusterError> {
        // Small enough for any reader of JSON, such as Temporal's web page.
        let round = RoundId(fastrand::i64(1..1 << 53));
        let mut connection = self.connection().await?;
        let transaction = connection.transaction().await?;
        let mut upload = Upload::new(&transaction, round, prepared);
        loop {
            let page: Vec<_> = owed.by_ref().take(PAGE).collect::<Result<_, _>>()?;
            if page.is_empty() {
                break;
            }
            upload.add_trials(page).await?;
        }
        let trials = upload.trials;
        if trials == 0 {
            return Ok(None);
        }
        upload.add_cases().await?;
        let insert = "INSERT INTO runlines.rounds (round, run, version, suite, trials, calls, cost)
            VALUES ($1, $2, $3, $4, $5, $6, $7)";
        let (version, suite) = (env!("CARGO_PKG_VERSION"), prepared.stored_json(prepared.suite())?);
        let (calls, cost) = (spent.calls as i64, spent.estimated_cost_usd());
        transaction
            .execute(insert, &[&round.0, &run, &version, &suite, &trials, &calls, &cost])
            .await?;
        transaction.commit().await?;
        Ok(Some(round))
    }

    pub(crate) async fn terms(&self, round: RoundId) -> Result<Terms, ClusterError> {
        let rows =
            self.query("SELECT * FROM runlines.rounds WHERE round = $1", &[&round.0]).await?;
        let row = rows.first().ok_or(ClusterError::UnknownRound)?;
        Ok(Terms {
            version: row.try_get("version")?,
            suite: row.try_get("suite")?,
            trials: count(row, "trials")?,
            stop: stop_in(row)?,
        })
    }

    pub(crate) async fn cases(&self, round: RoundId) -> Result<Vec<Arc<Case>>, ClusterError> {
        let select = "SELECT body FROM runlines.cases WHERE round = $1 ORDER BY place";
        let rows = self.query(select, &[&round.0]).await?;
        rows.iter().map(|row| Ok(serde_json::from_str(row.try_get(0)?)?)).collect()
    }

    /// Each trial hears of it at its next commit. The first reason stands.
    pub(crate) async fn stop(&self, round: RoundId, why: &Stop) -> Result<(), ClusterError> {
        let update = "UPDATE runlines.rounds SET stop = $2 WHERE round = $1 AND stop IS NULL";
        self.query(update, &[&round.0, &serde_json::to_string(why)?]).await.map(drop)
    }

    /// Adds `calls`, and gives the sum. Sent twice, it errs toward spending less.
    pub(crate) async fn count(&self, round: RoundId, calls: u64) -> Result<u64, ClusterError> {
        let update =
            "UPDATE runlines.rounds SET calls = calls + $2 WHERE round = $1 RETURNING calls";
        // A target reports what it likes, and the sum must not overflow.
        let rows = self.query(update, &[&round.0, &(calls.min(1 << 32) as i64)]).await?;
        Ok(rows.first().ok_or(ClusterError::UnknownRound)?.try_get::<_, i64>(0)? as u64)
    }

    /// By the database's clock, so that the workers' need not agree.
    pub(crate) async fn book(
        &self,
        endpoint: &str,
        gap: Duration,
    ) -> Result<Duration, ClusterError> {
        let book = "INSERT INTO runlines.turns AS last VALUES ($1, clock_timestamp())
            ON CONFLICT (endpoint) DO UPDATE
            SET at = greatest(last.at + make_interval(secs => $2), clock_timestamp())
            RETURNING extract(epoch FROM at - clock_timestamp())::float8";
        let rows = self.query(book, &[&endpoint, &gap.as_secs_f64()]).await?;
        let seconds = rows.first().map_or(Ok(0.0), |row| row.try_get(0))?;
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }

    /// A worker that still has one of its trials can write no more.
    pub(crate) async fn release(&self, round: RoundId) -> Result<(), ClusterError> {
        for table in ["trials", "events", "cases", "rounds"] {
            self.query(&format!("DELETE FROM runlines.{table} WHERE round = $1"), &[&round.0])
                .await?;
        }
        Ok(())
    }
}

pub(super) fn stop_in(row: &tokio_postgres::Row) -> Result<Option<Stop>, ClusterError> {
    Ok(row.try_get::<_, Option<&str>>("stop")?.map(serde_json::from_str).transpose()?)
}

struct Upload<'a> {
    transaction: &'a Transaction<'a>,
    round: RoundId,
    prepared: &'a PreparedSuite,
    places: HashMap<&'a str, i64>,
    trials: i64,
}

impl<'a> Upload<'a> {
    fn new(transaction: &'a Transaction<'a>, round: RoundId, prepared: &'a PreparedSuite) -> Self {
        let places =
            prepared.suite().cases.iter().map(|case| case.id.0.as_str()).zip(0..).collect();
        Self { transaction, round, prepared, places, trials: 0 }
    }

    async fn add_trials(&mut self, page: Vec<Owed>) -> Result<(), ClusterError> {
        let (mut trials, mut events) = (<[Vec<i64>; 5]>::default(), <[Vec<i64>; 3]>::default());
        let mut bodies = Vec::new();
        for (trial, history) in page {
            let (position, place) = (self.trials, self.places[trial.case.id.0.as_str()]);
            let (id, repetition) = (trial.id.0.into(), trial.repetition.into());
            push(&mut trials, [position, id, place, repetition, history.len() as i64]);
            for (entry, number) in history.iter().zip(0..) {
                push(&mut events, [position, number, entry.at.as_microsecond()]);
                bodies.push(self.prepared.stored_json(&entry.event)?);
            }
            self.trials += 1;
        }
        let insert = "INSERT INTO runlines.trials SELECT $1, * FROM unnest(
            $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $6::bigint[])";
        let [a, b, c, d, e] = &trials;
        self.transaction.execute(insert, &[&self.round.0, a, b, c, d, e]).await?;
        let insert = "INSERT INTO runlines.events
            SELECT $1, * FROM unnest($2::bigint[], $3::bigint[], $4::bigint[], $5::text[])";
        let [a, b, c] = &events;
        self.transaction.execute(insert, &[&self.round.0, a, b, c, &bodies]).await?;
        Ok(())
    }

    async fn add_cases(&self) -> Result<(), ClusterError> {
        let insert = "INSERT INTO runlines.cases
            SELECT $1, $2 + number - 1, body FROM unnest($3::text[]) WITH ORDINALITY AS page (body, number)";
        for (page, first) in self.prepared.suite().cases.chunks(PAGE).zip((0_i64..).step_by(PAGE)) {
            let bodies = page.iter().map(|case| self.prepared.stored_json(case));
            let bodies: Vec<_> = bodies.collect::<Result<_, _>>()?;
            self.transaction.execute(insert, &[&self.round.0, &first, &bodies]).await?;
        }
        Ok(())
    }
}

fn push<const N: usize>(columns: &mut [Vec<i64>; N], row: [i64; N]) {
    columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
}
