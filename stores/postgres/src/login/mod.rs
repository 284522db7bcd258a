//! Logs in as libpq does: what the URL leaves out comes from the `PG*` variables, and then from files.

mod encryption;
mod password_file;

use std::path::Path;
use std::time::Duration;

use encryption::Encryption;
use quern_core::{Error, Options, Result, Url};
use quern_net::login::{self, Address, KEEP_ALIVE, PATIENCE, one_line, root_cause, text};
use quern_net::{Network, tls};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls};

const DEFAULT_PORT: u16 = 5432;
/// Where the builds of Linux distributions, and then all others, put the socket.
const SOCKET_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];
const PASSWORD_SOURCES: &str = "the URL, PGPASSWORD or ~/.pgpass";

/// All that it takes to open connections to one database.
pub struct Login {
    config: Config,
    address: Address,
    encryption: Encryption,
    patience: Duration,
    /// Why the password file was passed over.
    ignored_file: Option<String>,
}

impl Login {
    /// Takes the options of a login from `options`. It reads files, but does not use the network.
    pub fn new(url: &Url, database: Option<&str>, options: &mut Options<'_>) -> Result<Self> {
        let (host, port) = login::host_and_port(url.host()).map_err(Error::new)?;
        let host = setting(options, "host", host, "PGHOST", text)?;
        let port = setting(options, "port", port, "PGPORT", login::port)?.unwrap_or(DEFAULT_PORT);
        let user = setting(options, "user", url.user(), "PGUSER", text)?;
        let user = user.map_or_else(login::system_user, Ok).map_err(Error::new)?;
        let password = url.password().filter(|password| !password.is_empty());
        let password = setting(options, "password", password, "PGPASSWORD", text)?;
        let password_file = setting(options, "passfile", None, "PGPASSFILE", text)?;
        let patience = setting(options, "connect_timeout", None, "PGCONNECT_TIMEOUT", login::seconds)?;
        let application = setting(options, "application_name", None, "PGAPPNAME", text)?;
        let database = match database {
            Some(database) => database.to_owned(),
            None => login::variable("PGDATABASE", text).map_err(Error::new)?.unwrap_or_else(|| user.clone()),
        };
        let host = host.map_or_else(|| default_host(port), Ok)?;

        let mut config = Config::new();
        config.host(&host).port(port).user(&user).dbname(&database).keepalives_idle(KEEP_ALIVE);
        config.application_name(application.as_deref().unwrap_or("quern"));
        let address = match host.starts_with('/') {
            true => Address::Socket(Path::new(&host).join(socket_name(port))),
            false => Address::Tcp(host.clone(), port),
        };
        let encryption = Encryption::new(options, &address, &mut config)?;

        let filed = || {
            // The socket in its usual place also goes by `localhost`.
            let alias = SOCKET_FOLDERS.contains(&host.as_str()).then_some("localhost");
            let wanted = [&host, alias.unwrap_or(&host)];
            password_file::look_up(password_file.as_deref(), &wanted, port, &database, &user)
        };
        let password = password.map_or_else(filed, |password| Ok(Some(password.into_bytes())));
        if let Ok(Some(password)) = &password {
            config.password(password);
        }
        let patience = patience.unwrap_or(PATIENCE);
        Ok(Self { config, address, encryption, patience, ignored_file: password.err() })
    }

    /// Opens a connection, which `network` serves until the client is dropped.
    pub fn connect(&self, network: Network) -> Result<Client> {
        let login = async { self.negotiate(network).await.map_err(|error| self.explain(&error)) };
        self.address
            .log_in(network, self.patience, "connect_timeout", login)
            .map_err(|cause| Error::io("log in to PostgreSQL at", &self.address, cause))
    }

    async fn negotiate(&self, network: Network) -> Result<Client, tokio_postgres::Error> {
        let is_refusal = |error: &tokio_postgres::Error| {
            error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
        };
        match (self.attempt(network, self.encryption.first).await, self.encryption.second) {
            (Err(first), Some(mode)) if is_refusal(&first) || tls::failure(&first).is_some() => {
                let second = self.attempt(network, mode).await;
                // The second failure matters only if it got further.
                second.map_err(
                    |second| if second.code().is_some() && !is_refusal(&second) { second } else { first },
                )
            }
            (outcome, _) => outcome,
        }
    }

    async fn attempt(&self, network: Network, mode: SslMode) -> Result<Client, tokio_postgres::Error> {
        let mut config = self.config.clone();
        config.ssl_mode(mode);
        match &self.encryption.connector {
            Some(connector) => {
                let (client, connection) = config.connect(connector.clone()).await?;
                network.handle().spawn(connection);
                Ok(client)
            }
            None => {
                let (client, connection) = config.connect(NoTls).await?;
                network.handle().spawn(connection);
                Ok(client)
            }
        }
    }

    fn explain(&self, error: &tokio_postgres::Error) -> String {
        if let Some(failure) = tls::failure(error) {
            return tls::explain(failure, &encryption::SETTINGS);
        }
        let cause = cause(error);
        let advice = match error.code() {
            Some(&SqlState::INVALID_PASSWORD) => {
                format!("check the user, and the password in {PASSWORD_SOURCES}")
            }
            Some(&SqlState::INVALID_CATALOG_NAME) => "check the database in the URL or PGDATABASE".into(),
            Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
                "check the user, sslmode and sslcert against the server's pg_hba.conf".into()
            }
            Some(&SqlState::TOO_MANY_CONNECTIONS) => "use fewer threads, or raise the server's limit".into(),
            Some(_) => return cause,
            // The driver tells these apart only by their words.
            None if cause == "password missing" => {
                let advice = self.ignored_file.clone().unwrap_or(format!("give it in {PASSWORD_SOURCES}"));
                return format!("the server asks for a password; {advice}");
            }
            None if cause == "server does not support TLS" => "check the port, or lower sslmode".into(),
            None if cause.contains("channel binding") => "check sslmode and channel_binding".into(),
            None if cause.contains("authentication method") => "use a password or a certificate".into(),
            None => self.address.advice("PostgreSQL", error),
        };
        format!("{cause}; {advice}")
    }
}

/// One line with the server's message and its detail, or else with what broke.
pub fn cause(error: &tokio_postgres::Error) -> String {
    let Some(refusal) = error.as_db_error() else { return root_cause(error) };
    one_line(&match refusal.detail() {
        Some(detail) => format!("{}: {}", refusal.message(), detail.trim_end_matches('.')),
        None => refusal.message().to_owned(),
    })
}

/// The option `name`, or else the URL's own part, or else the variable.
fn setting<T>(
    options: &mut Options<'_>,
    name: &'static str,
    in_url: Option<T>,
    variable: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>> {
    match options.take(name, &parse)?.or(in_url) {
        Some(value) => Ok(Some(value)),
        None => login::variable(variable, parse).map_err(Error::new),
    }
}

fn socket_name(port: u16) -> String {
    format!(".s.PGSQL.{port}")
}

fn default_host(port: u16) -> Result<String> {
    // Passing over these would reach another server than the one that the user means.
    for name in ["PGSERVICE", "PGHOSTADDR"] {
        if login::variable(name, text).map_err(Error::new)?.is_some() {
            return Err(Error::new(format!("{name} is not supported; name the host in the URL or PGHOST")));
        }
    }
    let folder = SOCKET_FOLDERS.into_iter().find(|folder| Path::new(folder).join(socket_name(port)).exists());
    Ok(folder.unwrap_or("localhost").to_owned())
}
