//! Logs in as the `mysql` client does: what the URL leaves out comes from option files, and then from variables.

mod encryption;
mod option_files;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use encryption::Encryption;
use mysql_async::{Conn, DriverError, Opts, OptsBuilder};
use option_files::OptionFiles;
use quern_core::{Error, Options, Result, Url};
use quern_net::login::{self, Address, KEEP_ALIVE, PATIENCE, one_line, root_cause, text};
use quern_net::{Network, tls};

const DEFAULT_PORT: u16 = 3306;
/// Where the builds of Debian, of Red Hat, and then all others put the socket.
const SOCKETS: [&str; 3] = ["/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"];
/// The most that the protocol allows.
const MAX_PACKET_BYTES: usize = 1 << 30;

const DATABASE_DENIED: u16 = 1044;
const ACCESS_DENIED: u16 = 1045;
const ACCESS_DENIED_WITHOUT_PASSWORD: u16 = 1698;
const UNKNOWN_DATABASE: u16 = 1049;
const TOO_MANY_CONNECTIONS: [u16; 3] = [1040, 1203, 1226];
const TLS_DEMANDED: u16 = 3159;

/// All that it takes to open connections to one server.
pub struct Login {
    plain: Opts,
    encrypted: Option<Opts>,
    may_fall_back: bool,
    /// Spares later connections an attempt that the server would count as an error.
    has_fallen_back: AtomicBool,
    address: Address,
    patience: Duration,
    /// Why an option file was passed over.
    ignored_file: Option<String>,
}

impl Login {
    /// Takes the options of a login from `options`. It reads files, but does not use the network.
    pub fn new(url: &Url, database: Option<&str>, options: &mut Options<'_>) -> Result<Self> {
        let files = OptionFiles::read(options.take("defaults-file", text)?.as_deref()).map_err(Error::new)?;
        let address = address(url, options, &files)?;
        let user = files.behind(options.take("user", text)?.or(url.user()), "user", text)?;
        let user = user.map_or_else(login::system_user, Ok).map_err(Error::new)?;
        let password = files.behind(options.take("password", text)?.or(url.password()), "password", text)?;
        let password = or_variable(password, "MYSQL_PWD", text)?;
        let database = files.behind(database.map(str::to_owned), "database", text)?;
        let patience = files.setting(options, "connect-timeout", login::seconds)?.unwrap_or(PATIENCE);
        let Encryption { settings, may_fall_back } = Encryption::new(options, &files, &address)?;

        let builder = match &address {
            Address::Tcp(host, port) => OptsBuilder::default().ip_or_hostname(host).tcp_port(*port),
            Address::Socket(path) => OptsBuilder::default().socket(Some(path.to_string_lossy())),
        };
        let builder = builder
            .user(Some(user))
            .pass(password.filter(|password| !password.is_empty()))
            .db_name(database)
            // Through a tunnel, the socket that the server names may be another server's.
            .prefer_socket(false)
            .max_allowed_packet(Some(MAX_PACKET_BYTES))
            .tcp_keepalive(Some(KEEP_ALIVE))
            .connect_attribute("program_name", "quern");
        Ok(Self {
            encrypted: settings.map(|settings| builder.clone().ssl_opts(settings).into()),
            plain: builder.into(),
            may_fall_back,
            has_fallen_back: AtomicBool::new(false),
            address,
            patience,
            ignored_file: files.ignored,
        })
    }

    /// The database that connections start in.
    pub fn database(&self) -> Option<&str> {
        self.plain.db_name()
    }

    /// Opens a connection. It belongs to `network`'s runtime.
    pub fn connect(&self, network: Network) -> Result<Conn> {
        let login = async { self.negotiate().await.map_err(|error| self.explain(&error)) };
        self.address
            .log_in(network, self.patience, "connect-timeout", login)
            .map_err(|cause| Error::io("log in to MySQL at", &self.address, cause))
    }

    async fn negotiate(&self) -> mysql_async::Result<Conn> {
        if let Some(encrypted) =
            self.encrypted.as_ref().filter(|_| !self.has_fallen_back.load(Ordering::Relaxed))
        {
            match Conn::new(encrypted.clone()).await {
                Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer))
                    if self.may_fall_back =>
                {
                    self.has_fallen_back.store(true, Ordering::Relaxed);
                }
                outcome => return outcome,
            }
        }
        Conn::new(self.plain.clone()).await
    }

    fn explain(&self, error: &mysql_async::Error) -> String {
        use mysql_async::Error::{Driver, Server};
        if let Some(failure) = tls::failure(error) {
            return tls::explain(failure, &encryption::SETTINGS);
        }
        let advice = match error {
            Server(refusal) => match refusal.code {
                ACCESS_DENIED | ACCESS_DENIED_WITHOUT_PASSWORD => {
                    self.ignored_file.clone().unwrap_or_else(|| {
                        "check the user, and the password in the URL, ~/.my.cnf or MYSQL_PWD".into()
                    })
                }
                UNKNOWN_DATABASE | DATABASE_DENIED => "check the database in the URL".into(),
                TLS_DEMANDED => "use ssl-mode=REQUIRED".into(),
                code if TOO_MANY_CONNECTIONS.contains(&code) => {
                    "use fewer threads, or raise the server's limit".into()
                }
                _ => return cause(error),
            },
            Driver(DriverError::NoClientSslFlagFromServer) => {
                return "the server does not support TLS; turn it on there, or lower ssl-mode".into();
            }
            // MySQL also asks an unknown user for a plugin, picked at random.
            Driver(
                DriverError::UnknownAuthPlugin { .. }
                | DriverError::CleartextPluginDisabled
                | DriverError::MysqlOldPasswordDisabled,
            ) => "check the user, who needs caching_sha2_password or mysql_native_password".into(),
            _ => self.address.advice("MySQL", error),
        };
        format!("{}; {advice}", cause(error).trim_end_matches('.'))
    }
}

/// One line with the server's message, or else with what broke.
pub fn cause(error: &mysql_async::Error) -> String {
    match error {
        mysql_async::Error::Server(refusal) => one_line(&refusal.message),
        other => root_cause(other),
    }
}

fn or_variable<T>(given: Option<T>, name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    given.map_or_else(|| login::variable(name, parse).map_err(Error::new), |value| Ok(Some(value)))
}

fn address(url: &Url, options: &mut Options<'_>, files: &OptionFiles) -> Result<Address> {
    let (host, url_port) = login::host_and_port(url.host()).map_err(Error::new)?;
    if let Some(socket) = options.take("socket", text)? {
        return Ok(Address::Socket(socket.into()));
    }
    let host = or_variable(files.behind(host, "host", text)?, "MYSQL_HOST", text)?;
    let host = host.unwrap_or_else(|| "localhost".into());
    let port = or_variable(files.behind(url_port, "port", login::port)?, "MYSQL_TCP_PORT", login::port)?;
    let wants_tcp =
        files.behind(None, "protocol", text)?.is_some_and(|name| name.eq_ignore_ascii_case("tcp"));
    if host == "localhost" && url_port.is_none() && !wants_tcp {
        let named = or_variable(files.behind(None, "socket", text)?, "MYSQL_UNIX_PORT", text)?;
        // Another port means another server than the one on the usual socket.
        let is_usual =
            |socket: &&str| port.is_none_or(|port| port == DEFAULT_PORT) && Path::new(socket).exists();
        if let Some(socket) = named.as_deref().or_else(|| SOCKETS.into_iter().find(is_usual)) {
            return Ok(Address::Socket(socket.into()));
        }
    }
    Ok(Address::Tcp(host, port.unwrap_or(DEFAULT_PORT)))
}
