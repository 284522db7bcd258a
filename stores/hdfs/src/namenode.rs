//! The requests that `hdfs-native` does not offer. Unlike its own, these try each NameNode once, so
//! the first of them also finds a wrong address in seconds.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{FuturesUnordered, StreamExt};
use hadoop_native::config::Configuration;
use hadoop_native::rpc::{RpcConnection, RpcConnectionSettings};
use hadoop_native::security::KerberosServerPrincipal;
use hdfs_native::{HdfsError, Result};
use prost::Message;
use quern_core::parallel::lock;
use tokio::runtime::Handle;

const FIRST_ANSWER: Duration = Duration::from_secs(8);

pub struct NameNodes {
    addresses: Vec<String>,
    /// Where there are several, the name that delegation tokens have for them.
    token_service: Option<String>,
    user: Option<String>,
    config: Configuration,
    active: Mutex<Option<Arc<RpcConnection<()>>>>,
}

#[derive(Message)]
struct Paths {
    #[prost(string, required, tag = "1")]
    path: String,
    #[prost(string, repeated, tag = "2")]
    sources: Vec<String>,
}

#[derive(Message)]
struct Answer {
    #[prost(bool, required, tag = "1")]
    yes: bool,
}

impl NameNodes {
    pub fn new(
        addresses: Vec<String>,
        service: Option<&str>,
        user: Option<String>,
        config: Configuration,
    ) -> Self {
        let token_service = service.map(|service| format!("ha-hdfs:{service}"));
        Self { addresses, token_service, user, config, active: Mutex::default() }
    }

    /// Fails unless one of them answers, if only to say that it is on standby.
    pub async fn greet(&self) -> Result<()> {
        let silence = || io::Error::new(ErrorKind::TimedOut, format!("no answer in {FIRST_ANSWER:?}"));
        match tokio::time::timeout(FIRST_ANSWER, self.call("getFileInfo", "/", &[])).await {
            Ok(Err(error)) if !is_standby(&error) => Err(error),
            Ok(_) => Ok(()),
            Err(_) => Err(silence().into()),
        }
    }

    pub async fn is_closed(&self, path: &str) -> Result<bool> {
        Ok(Answer::decode_length_delimited(self.call("isFileClosed", path, &[]).await?)?.yes)
    }

    /// Moves the blocks of `sources` to the end of `target`. All are in one directory.
    pub async fn concatenate(&self, target: &str, sources: &[String]) -> Result<()> {
        self.call("concat", target, sources).await.map(drop)
    }

    async fn call(&self, method: &str, path: &str, sources: &[String]) -> Result<Bytes> {
        let request =
            Paths { path: path.to_owned(), sources: sources.to_vec() }.encode_length_delimited_to_vec();
        let send = async |connection: Arc<RpcConnection<()>>| match connection
            .call(method, &request)
            .await
            .map_err(|error| HdfsError::from(error.into_error()))
        {
            Err(error) if is_elsewhere(&error) => Err(error),
            answer => {
                *lock(&self.active) = Some(connection);
                Ok(answer)
            }
        };
        let active = lock(&self.active).clone().filter(|connection| connection.is_alive());
        if let Some(connection) = active {
            return send(connection).await.inspect_err(|_| *lock(&self.active) = None)?;
        }
        // Only the active one acts, so all can be asked at once.
        let ask = async |address| send(self.connect(address).await?).await;
        let mut answers = FuturesUnordered::from_iter(self.addresses.iter().map(ask));
        let mut failures = Vec::new();
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(answer) => return answer,
                Err(failure) => failures.push(failure),
            }
        }
        let most_telling =
            failures.into_iter().max_by_key(|failure| (!is_elsewhere(failure), is_standby(failure)));
        Err(most_telling.unwrap_or_else(|| HdfsError::InvalidArgument("there is no NameNode".to_owned())))
    }

    async fn connect(&self, address: impl AsRef<str>) -> Result<Arc<RpcConnection<()>>> {
        let address = address.as_ref();
        let (config, owned_address) = (self.config.clone(), address.to_owned());
        let resolved = tokio::task::spawn_blocking(move || config.token_service(&owned_address));
        let aliases = [resolved.await.map_err(io::Error::from)?, address.to_owned()];
        let principal = match self.config.get("dfs.namenode.kerberos.principal") {
            Some(principal) => KerberosServerPrincipal::Configured(principal.to_owned()),
            None => KerberosServerPrincipal::Pattern(
                self.config.get("dfs.namenode.kerberos.principal.pattern").unwrap_or("*").to_owned(),
            ),
        };
        let settings = RpcConnectionSettings {
            protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol",
            token_kind: "HDFS_DELEGATION_TOKEN",
            token_service: self.token_service.as_ref().unwrap_or(&aliases[0]),
            token_service_aliases: &aliases,
            effective_user: self.user.clone(),
            auth: None,
            token: None,
            server_principal: Some(principal),
        };
        Ok(Arc::new(RpcConnection::connect(address, settings, None, &self.config, &Handle::current()).await?))
    }
}

/// Whether another NameNode, or this one later, may do what this one did not.
pub fn is_elsewhere(error: &HdfsError) -> bool {
    crate::cause::is_unanswered(error) || is_standby(error)
}

fn is_standby(error: &HdfsError) -> bool {
    let passing = ["StandbyException", "ObserverRetryOnActiveException", "RetriableException"];
    matches!(error, HdfsError::RPCError(class, _) | HdfsError::FatalRPCError(class, _)
        if passing.iter().any(|name| class.ends_with(name)))
}
