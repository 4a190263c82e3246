use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use runlines_core::env::Env;
use temporalio_client::errors::ClientConnectError;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Request, Status};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use crate::ClusterError;
use crate::error::with_causes;
use crate::store::Store;

pub(crate) const DATABASE_VARIABLE: &str = "RUNLINES_DATABASE_URL";
const USUAL_ADDRESS: &str = "localhost:7233";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Where trials wait for workers. What is `None` comes from Temporal's own settings.
pub struct Place {
    pub address: Option<String>,
    pub namespace: Option<String>,
    pub queue: String,
}

/// Connections to Temporal and PostgreSQL, both known to work.
pub struct Cluster {
    pub address: String,
    pub namespace: String,
    pub queue: String,
    pub(crate) temporal: Client,
    pub(crate) store: Store,
}

impl Cluster {
    /// TLS and the API key are set as for Temporal's own tools.
    pub async fn connect(place: Place, env: &Env) -> Result<Self, ClusterError> {
        let url = env.get(DATABASE_VARIABLE).ok_or(ClusterError::NoDatabase)?;
        let variables: HashMap<_, _> = env.iter().map(|(k, v)| (k.into(), v.into())).collect();
        let mut profile = load_client_config_profile(Default::default(), Some(&variables))
            .map_err(|error| ClusterError::Run(format!("Temporal's settings: {error}")))?;
        let address = place.address.or(profile.address.take()).unwrap_or(USUAL_ADDRESS.into());
        let namespace = place.namespace.or(profile.namespace.take()).unwrap_or("default".into());
        profile.address = Some(address.clone());
        if address.starts_with("https://") {
            profile.tls.get_or_insert_default();
        }
        let failed = |message| ClusterError::Temporal { address: address.clone(), message };
        let options = ConnectionOptions::try_from(profile).map_err(|e| failed(with_causes(&e)))?;
        let connection = tokio::time::timeout(CONNECT_TIMEOUT, Connection::connect(options)).await;
        let connection = connection.map_err(|_| failed("it does not answer".into()))?;
        let connection = connection.map_err(|error| match &error {
            ClientConnectError::SystemInfoCallError(status) => failed(describe(status)),
            ClientConnectError::TonicTransportError(error) => failed(with_causes(error)),
            other => failed(with_causes(other)),
        })?;
        let temporal = Client::new(connection, ClientOptions::new(namespace.clone()).build())
            .map_err(|error| failed(with_causes(&error)))?;
        let store = Store::open(url).await?;
        let cluster = Self { address, namespace, queue: place.queue, temporal, store };
        // Finds a namespace that is missing, or closed to this key.
        cluster.has_workers().await?;
        Ok(cluster)
    }

    /// Whether any worker has asked for a trial in the last minutes.
    pub async fn has_workers(&self) -> Result<bool, ClusterError> {
        let request = Request::new(DescribeTaskQueueRequest {
            namespace: self.namespace.clone(),
            task_queue: Some(TaskQueue { name: self.queue.clone(), ..Default::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..Default::default()
        });
        let described = self.temporal.clone().describe_task_queue(request).await;
        Ok(!described
            .map_err(|status| self.failed(describe(&status)))?
            .get_ref()
            .pollers
            .is_empty())
    }

    pub(crate) fn failed(&self, message: impl Display) -> ClusterError {
        ClusterError::Temporal { address: self.address.clone(), message: message.to_string() }
    }
}

pub(crate) fn describe(status: &Status) -> String {
    match std::error::Error::source(status) {
        Some(cause) => with_causes(cause),
        None if status.message().is_empty() => status.code().to_string(),
        None => status.message().to_owned(),
    }
}
