use std::time::Duration;

use deadpool_postgres::{Manager, Object, Pool};
use tokio::time::{Instant, sleep};
use tokio_postgres::config::SslMode;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Config, NoTls, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::ClusterError;

const FORMAT: i32 = 2;
const CONNECTIONS: usize = 4;
/// A reply that was paid for is held this long for a database that is away.
const PATIENCE: Duration = Duration::from_secs(300);
const RETRY_EVERY: Duration = Duration::from_millis(500);
const NETWORK_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Store(Pool);

impl Store {
    /// Makes the tables if they are missing, and brings them to the latest format.
    pub(crate) async fn open(url: &str) -> Result<Self, ClusterError> {
        // The driver knows only `require`, for which we check the certificate and the name.
        let url = url.replace("=verify-full", "=require").replace("=verify-ca", "=require");
        let mut config: Config = url.parse()?;
        config.connect_timeout(NETWORK_TIMEOUT).tcp_user_timeout(NETWORK_TIMEOUT);
        config.keepalives_idle(NETWORK_TIMEOUT).application_name("runlines");
        let manager = if config.get_ssl_mode() == SslMode::Require {
            let (tls, _) = MakeRustlsConnect::with_native_certs().map_err(|_| {
                ClusterError::Database(
                    "no certificate authority is known; set SSL_CERT_FILE".into(),
                )
            })?;
            Manager::new(config, tls)
        } else {
            Manager::new(config, NoTls)
        };
        let pool = Pool::builder(manager).max_size(CONNECTIONS).build();
        let store = Self(pool.map_err(|error| ClusterError::database(&error))?);
        let prepared = tokio::time::timeout(NETWORK_TIMEOUT, store.prepare()).await;
        prepared.map_err(|_| ClusterError::Database("it does not answer".into()))??;
        Ok(store)
    }

    async fn prepare(&self) -> Result<(), ClusterError> {
        let mut connection = self.connection().await?;
        let transaction = connection.transaction().await?;
        // Workers often start together.
        transaction.batch_execute("SELECT pg_advisory_xact_lock(hashtext('runlines'))").await?;
        let listed = "SELECT FROM pg_tables WHERE schemaname = 'runlines' AND tablename = 'format'";
        if transaction.query_opt(listed, &[]).await?.is_none() {
            transaction.batch_execute(include_str!("schema.sql")).await?;
        }
        match transaction.query_one("SELECT version FROM runlines.format", &[]).await?.try_get(0)? {
            1 => {
                transaction.batch_execute(include_str!("format-2.sql")).await?;
                Ok(transaction.commit().await?)
            }
            FORMAT => Ok(transaction.commit().await?),
            newer => Err(ClusterError::Run(format!(
                "the database has format {newer}, and this runlines reads up to {FORMAT}; upgrade runlines"
            ))),
        }
    }

    pub(super) async fn connection(&self) -> Result<Object, ClusterError> {
        self.0.get().await.map_err(|error| match &error {
            deadpool_postgres::PoolError::Backend(error) => ClusterError::database(error),
            other => ClusterError::database(other),
        })
    }

    /// One statement, as its own transaction, so that a frozen worker holds no lock. It is sent
    /// again after a lost connection, so running twice must do no harm.
    pub(super) async fn query(
        &self,
        sql: &str,
        values: Values<'_>,
    ) -> Result<Vec<Row>, ClusterError> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let error = match self.connection().await {
                Ok(connection) => match query_on(&connection, sql, values).await {
                    Ok(rows) => return Ok(rows),
                    Err(error) if connection.is_closed() || may_pass(&error) => error.into(),
                    Err(error) => return Err(error.into()),
                },
                Err(error) => error,
            };
            if Instant::now() > deadline {
                return Err(error);
            }
            sleep(RETRY_EVERY).await;
        }
    }
}

async fn query_on(
    connection: &Object,
    sql: &str,
    values: Values<'_>,
) -> Result<Vec<Row>, tokio_postgres::Error> {
    connection.query(&connection.prepare_cached(sql).await?, values).await
}

/// A lost connection, a deadlock, a lack of resources or a shutdown.
fn may_pass(error: &tokio_postgres::Error) -> bool {
    let classes = ["08", "40", "53", "57"];
    error.is_closed()
        || error.code().is_some_and(|state| classes.iter().any(|c| state.code().starts_with(c)))
}

/// Counts are `u32` here and `bigint` there.
pub(super) fn count(row: &Row, column: &str) -> Result<u32, ClusterError> {
    Ok(row.try_get::<_, i64>(column)? as u32)
}
