//! The connections to a cluster.

use std::sync::Arc;
use std::time::Duration;

use quern_core::{Error, Result};
use quern_net::Network;
use quern_net::login::{KEEP_ALIVE, PATIENCE};
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::deserialize::row::DeserializeRow;
use scylla::errors::{ExecutionError, PrepareError};
use scylla::policies::retry::FallthroughRetryPolicy;
use scylla::response::query_result::{QueryResult, QueryRowsResult};
use scylla::statement::prepared::PreparedStatement;
use scylla::statement::{Consistency, Statement};

use crate::failure::{self, Failure, persist};
use crate::login::Login;
use crate::ring::Ring;

/// Longer than a server's own limits, whose errors say more.
const REQUEST_PATIENCE: Duration = Duration::from_secs(30);
/// A node whose machine has vanished closes no connection.
const HEARTBEAT: Duration = Duration::from_secs(10);

pub struct Cluster {
    pub network: Network,
    pub session: Session,
    pub ring: Ring,
}

impl Cluster {
    pub fn connect(login: &Login) -> Result<Self> {
        let network = Network::start().map_err(|error| Error::io("start", "the network's threads", error))?;
        // quern repeats requests itself, since the driver neither waits nor asks for less.
        let profile = ExecutionProfile::builder()
            .consistency(login.consistency)
            .request_timeout(Some(REQUEST_PATIENCE))
            .retry_policy(Arc::new(FallthroughRetryPolicy::new()));
        let mut builder = SessionBuilder::new()
            .known_nodes(login.contacts.iter().map(ToString::to_string))
            .default_execution_profile_handle(profile.build().into_handle())
            .tls_context(login.tls.clone())
            .connection_timeout(PATIENCE / 2)
            .tcp_keepalive_interval(KEEP_ALIVE)
            .keepalive_interval(HEARTBEAT)
            .schema_agreement_interval(Duration::from_millis(20))
            .refresh_metadata_on_auto_schema_agreement(false)
            .fetch_schema_metadata(false);
        if let Some((user, password)) = &login.user_and_password {
            builder = builder.user(user, password);
        }
        let (address, patience) = (&login.contacts[0], PATIENCE * (login.contacts.len() as u32 + 1));
        let session = match network.wait(async { tokio::time::timeout(patience, builder.build()).await }) {
            Ok(session) => session.map_err(|error| failure::of_login(&error, address, login.tls.is_some())),
            Err(_) => Err(format!("no answer in {} s; check the host and port", patience.as_secs())),
        };
        let session = session.map_err(Error::new)?;
        let ring = network.wait(Ring::fetch(&session, login.datacenter.as_deref()))?;
        Ok(Self { network, session, ring })
    }

    /// Runs a statement of quern's own that may be repeated.
    pub fn run(&self, cql: &str) -> Result {
        self.query(cql, &[]).map(drop)
    }

    /// All rows of a query of the system's tables.
    pub fn rows<R: for<'a, 'b> DeserializeRow<'a, 'b>>(&self, cql: &str, values: &[&str]) -> Result<Vec<R>> {
        typed_rows(&with_rows(self.query(cql, values)?)?)
    }

    fn query(&self, cql: &str, values: &[&str]) -> Result<QueryResult> {
        let query = async |failed: u32| {
            let mut statement = Statement::new(cql);
            statement.set_consistency(Consistency::One);
            statement.set_load_balancing_policy(Some(self.ring.route(0, failed)));
            self.session.query_unpaged(statement, values).await
        };
        Ok(self.network.wait(persist(query))?)
    }

    pub fn prepare(&self, cql: &str) -> Result<PreparedStatement, Failure> {
        let prepare = async |_| {
            self.session.prepare(cql).await.map_err(|error: PrepareError| ExecutionError::from(error))
        };
        self.network.wait(persist(prepare))
    }
}

pub fn with_rows(result: QueryResult) -> Result<QueryRowsResult> {
    result.into_rows_result().map_err(Error::new)
}

pub fn typed_rows<R: for<'a, 'b> DeserializeRow<'a, 'b>>(result: &QueryRowsResult) -> Result<Vec<R>> {
    result.rows().map_err(Error::new)?.map(|row| row.map_err(Error::new)).collect()
}
