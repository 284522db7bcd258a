//! libpq's `sslmode`, and the certificates that go with it.

use std::env;
use std::path::PathBuf;

use quern_core::{Error, Options, Result};
use quern_net::login::{Address, choice, text};
use quern_net::tls::{self, Check, Roots};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::setting;

pub const SETTINGS: tls::Settings =
    tls::Settings { roots: "sslrootcert", identity: "sslcert and sslkey", mode: "sslmode" };

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];
const BINDINGS: [(&str, ChannelBinding); 3] = [
    ("disable", ChannelBinding::Disable),
    ("prefer", ChannelBinding::Prefer),
    ("require", ChannelBinding::Require),
];

pub struct Encryption {
    pub connector: Option<MakeRustlsConnect>,
    pub first: SslMode,
    /// What to try if the server refuses the first way.
    pub second: Option<SslMode>,
}

impl Encryption {
    pub fn new(options: &mut Options<'_>, address: &Address, config: &mut Config) -> Result<Self> {
        let mode = setting(options, "sslmode", None, "PGSSLMODE", |word| choice(word, &MODES))?;
        let roots = setting(options, "sslrootcert", None, "PGSSLROOTCERT", text)?;
        let certificate = setting(options, "sslcert", None, "PGSSLCERT", text)?;
        let key = setting(options, "sslkey", None, "PGSSLKEY", text)?;
        let binding =
            setting(options, "channel_binding", None, "PGCHANNELBINDING", |word| choice(word, &BINDINGS))?;
        config.channel_binding(binding.unwrap_or(ChannelBinding::Prefer));

        let mode = match (mode, roots.as_deref()) {
            (None | Some(Mode::VerifyFull), Some("system")) => Mode::VerifyFull,
            // Anybody can get a public CA's signature for a host of their own.
            (Some(_), Some("system")) => {
                return Err(Error::new("sslrootcert=system needs sslmode=verify-full"));
            }
            (mode, _) => mode.unwrap_or(Mode::Prefer),
        };
        let (first, second) = match (mode, address) {
            (Mode::Disable, _) | (_, Address::Socket(_)) => {
                return Ok(Self { connector: None, first: SslMode::Disable, second: None });
            }
            (Mode::Allow, _) => (SslMode::Disable, Some(SslMode::Require)),
            (Mode::Prefer, _) => (SslMode::Prefer, Some(SslMode::Disable)),
            (Mode::Require | Mode::VerifyCa | Mode::VerifyFull, _) => (SslMode::Require, None),
        };
        let connector = connector(mode, roots, certificate, key).map_err(Error::new)?;
        Ok(Self { connector: Some(connector), first, second })
    }
}

fn connector(
    mode: Mode,
    roots: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
) -> Result<MakeRustlsConnect, String> {
    let identity = match (file(certificate, "postgresql.crt"), file(key, "postgresql.key")) {
        (Some(certificate), Some(key)) => Some(tls::identity(&certificate, &key)?),
        (Some(certificate), None) => {
            return Err(format!("name the key of {} in sslkey", certificate.display()));
        }
        (None, _) => None,
    };
    let mut config = tls::client_config(check(mode, roots)?, identity)?;
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

fn check(mode: Mode, roots: Option<String>) -> Result<Check, String> {
    if roots.as_deref() == Some("system") {
        return Ok(Check::SignerAndName(Roots::of_system()?));
    }
    match (mode, file(roots, "root.crt")) {
        (Mode::Disable | Mode::Allow | Mode::Prefer, _) | (Mode::Require, None) => Ok(Check::Nothing),
        (Mode::Require | Mode::VerifyCa, Some(file)) => Ok(Check::Signer(Roots::from_file(&file)?)),
        (Mode::VerifyFull, Some(file)) => Ok(Check::SignerAndName(Roots::from_file(&file)?)),
        (Mode::VerifyCa | Mode::VerifyFull, None) => {
            Err("there is no CA to verify the server with; name its file in sslrootcert, put it in \
                 ~/.postgresql/root.crt, or use sslrootcert=system"
                .into())
        }
    }
}

/// The file that was named, or else the one in `~/.postgresql` if it exists.
fn file(named: Option<String>, default: &str) -> Option<PathBuf> {
    let usual = || Some(env::home_dir()?.join(".postgresql").join(default)).filter(|file| file.exists());
    named.map(PathBuf::from).or_else(usual)
}
