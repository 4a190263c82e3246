//! A round's account of `--max-cost`, which its workers change in turn without holding a lock.

use std::collections::BTreeMap;

use runlines_engine::Account;
use serde::{Deserialize, Serialize};

use super::{RoundId, Store};
use crate::ClusterError;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SharedAccount {
    pub(crate) account: Account,
    /// By each worker's random id.
    pub(crate) leases: BTreeMap<u64, Lease>,
}

/// Says that a worker's calls are still in flight.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lease {
    /// In seconds, by the database's clock.
    pub(crate) renewed_at: i64,
    /// The account's number after this worker's last write.
    pub(crate) wrote: i64,
    pub(crate) holds: Vec<u64>,
}

pub(crate) struct Reading {
    pub(crate) shared: SharedAccount,
    pub(crate) number: i64,
    pub(crate) now: i64,
}

impl Store {
    /// A round's first reading starts from what the run had spent before it.
    pub(crate) async fn account(
        &self,
        round: RoundId,
        limit: f64,
    ) -> Result<Reading, ClusterError> {
        let select = "SELECT account, account_number, cost, unpriced_calls > 0,
                extract(epoch FROM clock_timestamp())::bigint
            FROM runlines.rounds WHERE round = $1";
        let rows = self.query(select, &[&round.0]).await?;
        let row = rows.first().ok_or(ClusterError::UnknownRound)?;
        let shared = match row.try_get::<_, Option<&str>>(0)? {
            Some(json) => serde_json::from_str(json)?,
            None => SharedAccount {
                account: Account::new(limit, row.try_get(2)?, row.try_get(3)?),
                leases: BTreeMap::new(),
            },
        };
        Ok(Reading { shared, number: row.try_get(1)?, now: row.try_get(4)? })
    }

    /// `false` if the account has changed since `number` was read, perhaps by this very statement
    /// before its connection was lost.
    pub(crate) async fn replace_account(
        &self,
        round: RoundId,
        number: i64,
        shared: &SharedAccount,
    ) -> Result<bool, ClusterError> {
        let update = "UPDATE runlines.rounds SET account = $3, account_number = account_number + 1
            WHERE round = $1 AND account_number = $2 RETURNING round";
        let json = serde_json::to_string(shared)?;
        Ok(!self.query(update, &[&round.0, &number, &json]).await?.is_empty())
    }
}
