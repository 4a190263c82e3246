//! A round's trials: claiming one, writing its events, and reading what is new.

use jiff::Timestamp;
use runlines_engine::Stop;
use runlines_engine::journal::Row;
use runlines_engine::trial::TrialId;
use serde::{Deserialize, Serialize};

use super::pool::count;
use super::rounds::stop_in;
use super::{RoundId, Store};
use crate::ClusterError;

/// A trial's place in its round, from 0.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct RoundSlot {
    pub(crate) round: RoundId,
    pub(crate) position: u32,
}

/// The right to write a trial's events, which a claim with a higher `attempt` takes away.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub(crate) round_slot: RoundSlot,
    pub(crate) attempt: i64,
}

pub(crate) struct Claimed {
    pub(crate) trial: TrialId,
    pub(crate) place: usize,
    pub(crate) repetition: u32,
    /// How many of its events are from before this round.
    pub(crate) brought: usize,
    pub(crate) rows: Vec<Row>,
    pub(crate) stop: Option<Stop>,
}

impl Store {
    /// `None` if a later attempt has the trial.
    pub(crate) async fn claim(&self, claim: Claim) -> Result<Option<Claimed>, ClusterError> {
        let Claim { round_slot: RoundSlot { round, position }, attempt } = claim;
        let update = "UPDATE runlines.trials SET attempt = $3
            WHERE round = $1 AND position = $2 AND attempt <= $3
            RETURNING trial, place, repetition, brought, length,
                (SELECT stop FROM runlines.rounds WHERE round = $1)";
        let rows = self.query(update, &[&round.0, &i64::from(position), &attempt]).await?;
        let Some(row) = rows.first() else { return self.terms(round).await.map(|_| None) };
        let trial = TrialId(count(row, "trial")?);
        Ok(Some(Claimed {
            trial,
            place: count(row, "place")? as usize,
            repetition: count(row, "repetition")?,
            brought: count(row, "brought")? as usize,
            // A statement of its own sees all that an earlier attempt wrote before the claim.
            rows: match count(row, "length")? {
                0 => Vec::new(),
                _ => self.rows_after(round, &[Mark { position, trial, length: 0 }]).await?,
            },
            stop: stop_in(row)?,
        }))
    }

    /// Stores `rows` as the events from number `first` on, and gives why the round is stopping.
    pub(crate) async fn append(
        &self,
        claim: Claim,
        first: usize,
        rows: &[Row],
    ) -> Result<Option<Stop>, ClusterError> {
        let append = "WITH held AS (
                UPDATE runlines.trials
                SET length = greatest(length, $4::bigint + cardinality($5::bigint[])),
                    changed = pg_current_xact_id()
                WHERE round = $1 AND position = $2 AND attempt = $3 RETURNING round
            ), stored AS (
                INSERT INTO runlines.events
                SELECT $1, $2, $4 + number - 1, at, body
                FROM held, unnest($5, $6::text[]) WITH ORDINALITY AS batch (at, body, number)
                ON CONFLICT DO NOTHING
            )
            SELECT (SELECT stop FROM runlines.rounds WHERE round = $1) FROM held";
        let (times, bodies): (Vec<_>, Vec<_>) =
            rows.iter().map(|row| (row.at.as_microsecond(), row.body.as_str())).unzip();
        let Claim { round_slot: RoundSlot { round, position }, attempt } = claim;
        let (position, first) = (i64::from(position), first as i64);
        let held =
            self.query(append, &[&round.0, &position, &attempt, &first, &times, &bodies]).await?;
        stop_in(held.first().ok_or_else(ClusterError::superseded)?)
    }

    /// The trials that may have grown since `cursor`, and the next cursor. 0 is the start.
    pub(crate) async fn grown(
        &self,
        round: RoundId,
        cursor: i64,
    ) -> Result<(Vec<Mark>, i64), ClusterError> {
        // Transactions commit out of order, but none below the snapshot's xmin is still to come.
        let select = "SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint,
                array_agg(position), array_agg(trial), array_agg(length)
            FROM runlines.trials WHERE round = $1 AND changed >= $2::bigint::text::xid8";
        let rows = self.query(select, &[&round.0, &cursor]).await?;
        let row = rows.first().ok_or(ClusterError::UnknownRound)?;
        let column =
            |n: usize| row.try_get::<_, Option<Vec<i64>>>(n).map(Option::unwrap_or_default);
        let columns = column(1)?.into_iter().zip(column(2)?).zip(column(3)?);
        let marks = columns.map(|((position, trial), length)| Mark {
            position: position as u32,
            trial: TrialId(trial as u32),
            length: length as u32,
        });
        Ok((marks.collect(), row.try_get(0)?))
    }

    /// The events past each mark, trial by trial.
    pub(crate) async fn rows_after(
        &self,
        round: RoundId,
        marks: &[Mark],
    ) -> Result<Vec<Row>, ClusterError> {
        // OFFSET keeps the planner, which knows nothing of a new round, from reading all of it.
        let select = "SELECT trial, at, body
            FROM unnest($2::bigint[], $3::bigint[], $4::bigint[]) AS mark (position, trial, length),
            LATERAL (
                SELECT * FROM runlines.events
                WHERE round = $1 AND position = mark.position AND number >= mark.length OFFSET 0
            ) AS event
            ORDER BY trial, number";
        let column = |of: fn(&Mark) -> u32| Vec::from_iter(marks.iter().map(of).map(i64::from));
        let [a, b, c] = [column(|m| m.position), column(|m| m.trial.0), column(|m| m.length)];
        let read = |row: &tokio_postgres::Row| {
            let at = Timestamp::from_microsecond(row.try_get("at")?).unwrap_or_default();
            Ok(Row { trial: TrialId(count(row, "trial")?), at, body: row.try_get("body")? })
        };
        self.query(select, &[&round.0, &a, &b, &c]).await?.iter().map(read).collect()
    }
}

/// A trial and a number of its events.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    position: u32,
    pub(crate) trial: TrialId,
    pub(crate) length: u32,
}

impl ClusterError {
    pub(crate) fn superseded() -> Self {
        Self::Run("another worker has taken the trial over".into())
    }
}
