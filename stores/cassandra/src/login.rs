//! Which cluster a URL names, and how to be let in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ini::{Ini, ParseOption};
use quern_core::{Error, Options, Result, Url};
use quern_net::login::{self, Address};
use quern_net::tls::{self, Check, Roots};
use scylla::statement::Consistency;

const PORT: u16 = 9042;
const CONSISTENCIES: [(&str, Consistency); 8] = [
    ("LOCAL_QUORUM", Consistency::LocalQuorum),
    ("LOCAL_ONE", Consistency::LocalOne),
    ("ONE", Consistency::One),
    ("TWO", Consistency::Two),
    ("THREE", Consistency::Three),
    ("QUORUM", Consistency::Quorum),
    ("EACH_QUORUM", Consistency::EachQuorum),
    ("ALL", Consistency::All),
];
/// Where `cqlsh` finds a login: a file of `~/.cassandra`, and its section.
const FILES: [(&str, &str); 2] = [("credentials", "PlainTextAuthProvider"), ("cqlshrc", "authentication")];
pub const TLS_SETTINGS: tls::Settings =
    tls::Settings { roots: "`tls_ca`", identity: "`tls_cert`", mode: "`tls`" };

#[derive(Clone, Copy, PartialEq)]
enum TlsMode {
    Off,
    Require,
    VerifyCa,
    VerifyFull,
}

pub struct Login {
    pub contacts: Vec<Address>,
    pub user_and_password: Option<(String, String)>,
    pub tls: Option<Arc<rustls::ClientConfig>>,
    pub datacenter: Option<String>,
    pub consistency: Consistency,
}

impl Login {
    pub fn new(url: &Url, options: &mut Options<'_>) -> Result<Self> {
        let in_url = |cause: String| Error::new(format!("{url}: {cause}"));
        let modes = [
            ("off", TlsMode::Off),
            ("require", TlsMode::Require),
            ("verify-ca", TlsMode::VerifyCa),
            ("verify-full", TlsMode::VerifyFull),
        ];
        let mode = options.choice("tls", &modes)?;
        let files = [options.text("tls_ca")?, options.text("tls_cert")?, options.text("tls_key")?];
        Ok(Self {
            contacts: contacts(url.host()).map_err(in_url)?,
            user_and_password: user_and_password(url).map_err(in_url)?,
            tls: encryption(mode, files.map(|file| file.map(PathBuf::from))).map_err(in_url)?,
            datacenter: options.text("datacenter")?,
            consistency: options.choice("consistency", &CONSISTENCIES)?.unwrap_or(Consistency::LocalQuorum),
        })
    }

    pub fn consistency_name(&self) -> &'static str {
        CONSISTENCIES.iter().find(|(_, level)| *level == self.consistency).map_or("", |(name, _)| name)
    }
}

/// All nodes listen on one port, so any host may name it.
fn contacts(hosts: &str) -> Result<Vec<Address>, String> {
    let hosts =
        hosts.split(',').map(|host| login::host_and_port(host.trim())).collect::<Result<Vec<_>, _>>()?;
    let shared = hosts.iter().rev().find_map(|(_, port)| *port).unwrap_or(PORT);
    let address = |(host, port): (Option<String>, Option<u16>)| {
        Address::Tcp(host.unwrap_or_else(|| "localhost".to_owned()), port.unwrap_or(shared))
    };
    Ok(hosts.into_iter().map(address).collect())
}

fn user_and_password(url: &Url) -> Result<Option<(String, String)>, String> {
    let mut user = url.user().or(login::variable("CASSANDRA_USER", login::text)?);
    let mut password = url.password().or(login::variable("CASSANDRA_PASSWORD", login::text)?);
    for (file, section) in FILES {
        let file = std::env::home_dir().map(|home| home.join(".cassandra").join(file));
        let Some(file) = file.filter(|file| password.is_none() && file.is_file()) else { continue };
        // One user's password is not sent for another.
        if let Some((saved_user, saved_password)) = saved_login(&file, section)?
            && user.as_ref().is_none_or(|user| *user == saved_user)
        {
            (user, password) = (Some(saved_user), saved_password);
        }
    }
    Ok(user.map(|user| (user, password.unwrap_or_default())))
}

fn saved_login(file: &Path, section: &str) -> Result<Option<(String, Option<String>)>, String> {
    let literally = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
    // The parser's message may quote a secret.
    let ini = Ini::load_from_file_opt(file, literally)
        .map_err(|_| format!("cannot read {} as lines of `name = value`", file.display()))?;
    let setting = |name| ini.get_from(Some(section), name).map(str::to_owned);
    Ok(setting("username").map(|user| (user, setting("password"))))
}

fn encryption(
    mode: Option<TlsMode>,
    [roots, certificate, key]: [Option<PathBuf>; 3],
) -> Result<Option<Arc<rustls::ClientConfig>>, String> {
    let implied = if roots.is_some() || certificate.is_some() { TlsMode::VerifyCa } else { TlsMode::Off };
    let check = match (mode.unwrap_or(implied), roots) {
        (TlsMode::Off, _) => return Ok(None),
        (TlsMode::Require, None) => Check::Nothing,
        (TlsMode::Require | TlsMode::VerifyCa, Some(file)) => Check::Signer(Roots::from_file(&file)?),
        (TlsMode::VerifyCa, None) => return Err("name the file of the server's CA in `tls_ca`".to_owned()),
        (TlsMode::VerifyFull, Some(file)) => Check::SignerAndName(Roots::from_file(&file)?),
        (TlsMode::VerifyFull, None) => Check::SignerAndName(Roots::of_system()?),
    };
    let identity = certificate.as_ref().map(|file| tls::identity(file, key.as_ref().unwrap_or(file)));
    Ok(Some(Arc::new(tls::client_config(check, identity.transpose()?)?)))
}
