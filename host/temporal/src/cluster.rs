//! A connection to a Temporal cluster.

use std::time::Duration;

use stepwell::Error;
use stepwell::detached::Family;
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::errors::ClientConnectError;
use temporalio_client::tonic::Status;
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, GrpcCompression, NamespacedClient, RetryOptions,
};
use temporalio_common::envconfig::load_client_config_profile;

use crate::packing::Packer;
use crate::wire::FORMAT;

/// How long a request is tried again, so that a restart of the server stops no client.
const PATIENCE: Duration = Duration::from_secs(60);

/// One namespace of a Temporal cluster. Cloning it is cheap.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: Client,
    pub(crate) packer: Packer,
    prefix: String,
}

/// Sets up a [`Cluster`].
///
/// What it is not told comes from where Temporal's own tools take it: `TEMPORAL_ADDRESS`, `TEMPORAL_NAMESPACE`,
/// `TEMPORAL_API_KEY`, the `TEMPORAL_TLS` variables, and the profile in `temporal.toml`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClusterBuilder {
    address: Option<String>,
    namespace: Option<String>,
    prefix: Option<String>,
    storage: Option<String>,
}

impl ClusterBuilder {
    /// The server, as `HOST:PORT`.
    pub fn address(self, address: impl Into<String>) -> Self {
        Self { address: Some(address.into()), ..self }
    }

    /// The namespace that the runs are in.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// What the names of task queues begin with. A run goes only to workers with the same. Defaults to `stepwell`.
    pub fn task_queue(self, prefix: impl Into<String>) -> Self {
        Self { prefix: Some(prefix.into()), ..self }
    }

    /// Where values go that are too large for a history: a folder, or an `s3://`, `gs://` or `az://` URL. Every worker
    /// and client needs the same. Defaults to none, and then a value over 400 kB, once compressed, fails its run.
    pub fn shared_storage(self, place: impl Into<String>) -> Self {
        Self { storage: Some(place.into()), ..self }
    }

    /// Reaches the server.
    pub async fn connect(self) -> Result<Cluster, Error> {
        let packer = self.storage.as_deref().map(Packer::with_storage).transpose()?.unwrap_or_default();
        let unfit = |error| Error::Input(format!("Temporal's settings cannot be used: {}", causes(&error)));
        let mut profile = load_client_config_profile(LoadClientConfigProfileOptions::default(), None).map_err(unfit)?;
        profile.address = self.address.or(profile.address);
        let namespace = self.namespace.or(profile.namespace.take()).unwrap_or_else(|| "default".into());
        let mut options = ConnectionOptions::try_from(profile).map_err(unfit)?;
        options.retry_options = RetryOptions::builder().max_retries(0).max_elapsed_time(Some(PATIENCE)).build();
        options.connect_timeout = Some(Duration::from_secs(10));
        // What is large is compressed already.
        options.grpc_compression = GrpcCompression::None;

        let server = &options.target;
        let server = format!("{}:{}", server.host_str().unwrap_or("?"), server.port_or_known_default().unwrap_or(0));
        let unreached = |reason| Error::Unavailable(format!("Temporal cannot be reached at {server}: {reason}"));
        let connection = Connection::connect(options).await.map_err(|error| match error {
            ClientConnectError::SystemInfoCallError(status) => {
                unreached(format!("{} ({:?}). Check its TLS settings and its API key", status.message(), status.code()))
            }
            error => unreached(innermost(&error)),
        })?;
        let client = Client::new(connection, ClientOptions::new(namespace).build())
            .map_err(|error| unreached(innermost(&error)))?;
        Ok(Cluster { client, packer, prefix: self.prefix.unwrap_or_else(|| "stepwell".into()) })
    }
}

impl Cluster {
    /// Starts from Temporal's own settings.
    pub fn builder() -> ClusterBuilder {
        ClusterBuilder::default()
    }

    /// Only workers with the same code and format poll it, so no other is ever handed one of its runs.
    pub(crate) fn task_queue(&self, family: &Family) -> String {
        format!("{}/{}/{FORMAT}-{:.32}", self.prefix, family.members[0].name(), family.digest)
    }

    pub(crate) fn namespace(&self) -> String {
        self.client.namespace()
    }
}

pub fn refused(status: Status) -> Error {
    Error::Unavailable(format!("Temporal says: {}", status.message()))
}

/// `error` and all that caused it.
pub fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub fn innermost(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Cluster").field(&self.namespace()).finish()
    }
}
