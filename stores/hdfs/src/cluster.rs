//! A connection to one HDFS, whose requests outlast a failover.

use hadoop_native::config::Configuration;
use hadoop_native::security::user::User;
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, ClientBuilder, HdfsError};
use quern_core::fs::{join, normalize};
use quern_core::{Error, Result, Url};
use quern_net::Network;

use crate::cause;
use crate::config::Config;
use crate::namenode::{self, NameNodes};

/// How often a request is sent, if a NameNode goes away each time.
const MAX_SENDS: usize = 5;
/// Keeps the driver from reading the configuration a second time, in its own way.
const NO_DIRECTORY: &str = "/dev/null";

pub struct Cluster {
    pub network: Network,
    pub client: Client,
    pub name_nodes: NameNodes,
    /// `hdfs://host`.
    pub root: String,
    pub home: String,
    /// Whether the client's configuration turns the trash on, even if the server's does not.
    pub wants_trash: bool,
}

impl Cluster {
    pub fn connect(url: &Url) -> Result<Self> {
        let config = Config::from_environment()?;
        let host = if url.host().is_empty() { default_host(url, &config)? } else { url.host().to_owned() };
        let root = format!("hdfs://{host}");
        let unusable = |cause: String| Error::io("connect to", &root, cause);
        if url.password().is_some() {
            return Err(unusable("HDFS takes no password; for Kerberos, log in with kinit".to_owned()));
        }
        let network = Network::start().map_err(|error| unusable(error.to_string()))?;
        let (addresses, service) = match config.name_nodes(&host) {
            none if none.is_empty() => (vec![config.address(&host)], None),
            several => (several, Some(host.as_str())),
        };
        let connected = network.wait(async {
            let for_rpc = Configuration::new(Some(NO_DIRECTORY.to_owned()), Some(config.for_driver()))?;
            let user = User::get_user_info(url.user(), for_rpc.security_enabled());
            let name_nodes = NameNodes::new(addresses.clone(), service, url.user(), for_rpc);
            name_nodes.greet().await?;
            let builder = ClientBuilder::new()
                .with_url(format!("hdfs://{}", service.unwrap_or(&addresses[0])))
                .with_config_dir(NO_DIRECTORY)
                .with_config(config.for_driver())
                .with_io_runtime(network.handle().clone());
            let client = url.user().into_iter().fold(builder, ClientBuilder::with_user).build()?;
            Ok((client, name_nodes, user.effective_user.or(user.real_user).unwrap_or_default()))
        });
        let (client, name_nodes, user) = connected.map_err(|error| match cause::is_unanswered(&error) {
            true => unusable(format!(
                "no NameNode answers at {}: {}; give its RPC address, or a name service from HADOOP_CONF_DIR",
                addresses.join(" or "),
                cause::of(&error)
            )),
            false => unusable(cause::of(&error)),
        })?;
        let home = join(config.get("dfs.user.home.dir.prefix").unwrap_or("/user"), &user);
        let wants_trash =
            config.get("fs.trash.interval").and_then(|minutes| minutes.parse().ok()) > Some(0.0);
        Ok(Self { network, client, name_nodes, root, home, wants_trash })
    }

    /// A relative path starts at the user's home, as in Hadoop.
    pub fn absolute(&self, path: &str) -> String {
        if path.starts_with('/') { normalize(path) } else { normalize(&join(&self.home, path)) }
    }

    /// Sends a request that does no harm if it is carried out twice. The driver waits for a
    /// NameNode to become active, but never repeats a change whose answer was lost.
    pub async fn repeat<T>(
        &self,
        request: impl AsyncFn() -> hdfs_native::Result<T>,
    ) -> hdfs_native::Result<T> {
        for _ in 1..MAX_SENDS {
            match request().await {
                Err(error) if namenode::is_elsewhere(&error) => drop(self.client.get_file_info("/").await?),
                answer => return answer,
            }
        }
        request().await
    }

    /// Sends a request that makes `path` vanish, which tells whether an unanswered one was carried out.
    pub async fn consume(
        &self,
        path: &str,
        request: impl AsyncFn() -> hdfs_native::Result<()>,
    ) -> hdfs_native::Result<()> {
        self.repeat(async || match request().await {
            Err(error) if cause::is_unanswered(&error) && self.status(path).await?.is_none() => Ok(()),
            answer => answer,
        })
        .await
    }

    pub async fn rename(&self, from: &str, to: &str, replace: bool) -> hdfs_native::Result<()> {
        self.consume(from, async || self.client.rename(from, to, replace).await).await
    }

    pub async fn remove(&self, path: &str, recursive: bool) -> hdfs_native::Result<()> {
        self.repeat(async || self.client.delete(path, recursive).await).await.map(drop)
    }

    pub async fn status(&self, path: &str) -> hdfs_native::Result<Option<FileStatus>> {
        match self.repeat(async || self.client.get_file_info(path).await).await {
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            // This is how it refuses a path below a file.
            Err(HdfsError::PermissionDenied(message)) if message.contains("is not a directory") => Ok(None),
            status => status.map(Some),
        }
    }
}

fn default_host(url: &Url, config: &Config) -> Result<String> {
    let default = config.default_file_system().map(Url::parse).transpose()?;
    match default.filter(|default| default.scheme() == "hdfs" && !default.host().is_empty()) {
        Some(default) => Ok(default.host().to_owned()),
        None => Err(Error::new(format!(
            "{url} names no host, and Hadoop's configuration has no hdfs:// in fs.defaultFS; \
             write hdfs://HOST:PORT/path, or set HADOOP_CONF_DIR"
        ))),
    }
}
