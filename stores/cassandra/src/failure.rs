//! Which failures may pass, and what to say of those that do not.

use std::time::Duration;

use quern_core::Error;
use quern_net::login::{self, Address, one_line, root_cause};
use quern_net::tls;
use scylla::errors::{
    ConnectionError, ConnectionPoolError, ConnectionSetupRequestErrorKind as Setup, DbError, ExecutionError,
    MetadataError, NewSessionError, PrepareError, RequestAttemptError,
};

use crate::login::TLS_SETTINGS;

/// Their pauses add up to about a quarter of a minute, in which a cluster notices a dead node.
pub const MAX_TRIES: u32 = 11;

/// Why a request failed for good.
pub struct Failure(Box<ExecutionError>);

impl Failure {
    fn of_server(&self) -> Option<(&DbError, &str)> {
        match &*self.0 {
            ExecutionError::LastAttemptError(attempt)
            | ExecutionError::PrepareError(PrepareError::AllAttemptsFailed { first_attempt: attempt }) => {
                match attempt {
                    RequestAttemptError::DbError(kind, message) => Some((kind, message)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether the cluster is slow or short of nodes, so that the request may succeed later.
    pub fn may_pass(&self) -> bool {
        use DbError::*;
        use RequestAttemptError::{BrokenConnectionError, UnableToAllocStreamId};
        match (&*self.0, self.of_server()) {
            (_, Some((kind, _))) => matches!(
                kind,
                Unavailable { .. }
                    | Overloaded
                    | IsBootstrapping
                    | ReadTimeout { .. }
                    | WriteTimeout { .. }
                    | ReadFailure { .. }
                    | WriteFailure { .. }
                    | RateLimitReached { .. }
            ),
            (ExecutionError::LastAttemptError(attempt), _) => {
                matches!(attempt, BrokenConnectionError(_) | UnableToAllocStreamId)
            }
            (error, _) => matches!(
                error,
                ExecutionError::RequestTimeout(_)
                    | ExecutionError::ConnectionPoolError(_)
                    | ExecutionError::PrepareError(_)
            ),
        }
    }

    /// Whether the server has refused what the request holds.
    pub fn is_invalid(&self) -> bool {
        matches!(self.of_server(), Some((DbError::Invalid | DbError::SyntaxError, _)))
            || matches!(*self.0, ExecutionError::BadQuery(_))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(match failure.of_server() {
            Some((DbError::Unavailable { required, alive, .. }, _)) => format!(
                "{alive} of the {required} replicas that it needs are up; start the others, or lower `consistency`"
            ),
            Some((DbError::ReadFailure { .. }, message)) => {
                format!(
                    "{}; the node's log has the cause, which is often too many tombstones",
                    one_line(message)
                )
            }
            Some((_, message)) => one_line(message),
            None => root_cause(&*failure.0),
        })
    }
}

/// Repeats a request while its failure may pass. It is told how many tries have failed.
pub async fn persist<T>(
    mut request: impl AsyncFnMut(u32) -> Result<T, ExecutionError>,
) -> Result<T, Failure> {
    let mut failed = 0;
    loop {
        match request(failed).await.map_err(|error| Failure(error.into())) {
            Err(failure) if failure.may_pass() && failed + 1 < MAX_TRIES => failed += 1,
            outcome => return outcome,
        }
        tokio::time::sleep(Duration::from_millis((20 << failed).min(4000))).await;
    }
}

/// What went wrong with a login to `address`, and what to do.
pub fn of_login(error: &NewSessionError, address: &Address, has_tls: bool) -> String {
    const GIVE_LOGIN: &str =
        "give the user and password in the URL, or in CASSANDRA_USER and CASSANDRA_PASSWORD";
    let connection = match error {
        NewSessionError::FailedToResolveAnyHostname(_) => return "there is no such host".to_owned(),
        NewSessionError::MetadataError(MetadataError::ConnectionPoolError(ConnectionPoolError::Broken {
            last_connection_error,
        })) => last_connection_error,
        other => return root_cause(other),
    };
    let cause: &(dyn std::error::Error + 'static) = match connection {
        ConnectionError::IoError(error) => &**error,
        ConnectionError::ConnectionSetupRequestError(setup) => match setup.get_error() {
            Setup::MissingAuthentication => return format!("it wants a login; {GIVE_LOGIN}"),
            Setup::DbError(DbError::AuthenticationError, message) => {
                return format!("{}; {GIVE_LOGIN}", one_line(message));
            }
            Setup::DbError(_, message) => return one_line(message),
            _ if has_tls => {
                return "it hung up; check `tls_cert`, and that a Cassandra server listens there".to_owned();
            }
            _ => {
                return "it does not answer as Cassandra does; check the port, and whether it wants `tls`"
                    .to_owned();
            }
        },
        other => other,
    };
    match tls::failure(cause) {
        Some(failure) => tls::explain(failure, &TLS_SETTINGS),
        None => format!("{}; {}", login::root_cause(cause), address.advice("Cassandra", cause)),
    }
}
