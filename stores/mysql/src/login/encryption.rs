//! MySQL's `ssl-mode`, MariaDB's flags for the same, and the certificates that go with them.

use std::path::{Path, PathBuf};

use mysql_async::{ClientIdentity, SslOpts};
use quern_core::{Error, Options, Result};
use quern_net::login::{Address, choice, text};
use quern_net::tls::{self, Roots};

use super::option_files::{OptionFiles, flag};

pub const SETTINGS: tls::Settings =
    tls::Settings { roots: "ssl-ca", identity: "ssl-cert and ssl-key", mode: "ssl-mode" };

/// The driver is to pass over a wrong name, but knows that failure only by this word in rustls's message,
/// which no longer has it. The message does quote the name that was asked for. The signer is checked first.
const ANY_NAME: &str = "NotValidForName";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

const MODES: [(&str, Mode); 5] = [
    ("DISABLED", Mode::Disabled),
    ("PREFERRED", Mode::Preferred),
    ("REQUIRED", Mode::Required),
    ("VERIFY_CA", Mode::VerifyCa),
    ("VERIFY_IDENTITY", Mode::VerifyIdentity),
];

pub struct Encryption {
    pub settings: Option<SslOpts>,
    /// Whether a server without TLS will do.
    pub may_fall_back: bool,
}

impl Encryption {
    pub fn new(options: &mut Options<'_>, files: &OptionFiles, address: &Address) -> Result<Self> {
        let roots_file = files.setting(options, "ssl-ca", text)?;
        let roots_folder = files.setting(options, "ssl-capath", text)?;
        let certificate = files.setting(options, "ssl-cert", text)?;
        let key = files.setting(options, "ssl-key", text)?;
        let mode = mode(options, files, roots_file.is_some() || roots_folder.is_some())?;
        let settings = match (mode, address) {
            (Mode::VerifyCa | Mode::VerifyIdentity, Address::Socket(_)) => {
                return Err(Error::new(format!(
                    "cannot verify a server through the socket {address}; \
                     name a host and port, or use ssl-mode=DISABLED"
                )));
            }
            (Mode::Disabled, _) | (_, Address::Socket(_)) => None,
            _ => {
                tls::provider();
                let settings = checks(mode, roots_file, roots_folder).map_err(Error::new)?;
                Some(settings.with_client_identity(identity(certificate, key).map_err(Error::new)?))
            }
        };
        Ok(Self { settings, may_fall_back: mode == Mode::Preferred })
    }
}

/// The URL comes before the files. Where one of them says two things, the stricter holds.
fn mode(options: &mut Options<'_>, files: &OptionFiles, has_roots: bool) -> Result<Mode> {
    const VERIFY: &str = "ssl-verify-server-cert";
    let parse = |word: &str| choice(word, &MODES);
    let demand = |verifies: Option<bool>| (verifies == Some(true)).then_some(Mode::VerifyIdentity);
    let verifies = options.take(VERIFY, flag)?;
    if let Some(mode) = options.take("ssl-mode", parse)?.max(demand(verifies)) {
        return Ok(mode);
    }
    let verifies = files.behind(verifies, VERIFY, flag)?;
    if let Some(mode) = files.behind(None, "ssl-mode", parse)?.max(demand(verifies)) {
        return Ok(mode);
    }
    Ok(match files.behind(None, "ssl", flag)? {
        _ if has_roots => Mode::VerifyCa,
        Some(true) => Mode::Required,
        Some(false) => Mode::Disabled,
        None => Mode::Preferred,
    })
}

fn checks(mode: Mode, roots_file: Option<String>, roots_folder: Option<String>) -> Result<SslOpts, String> {
    if mode < Mode::VerifyCa {
        return Ok(SslOpts::default().with_danger_accept_invalid_certs(true));
    }
    let mut roots = Vec::new();
    roots.extend(roots_file.map(|file| Roots::from_file(Path::new(&file))).transpose()?);
    roots.extend(roots_folder.map(|folder| Roots::from_folder(Path::new(&folder))).transpose()?);
    if roots.is_empty() {
        // Anybody can get a public CA's signature for a host of their own.
        if mode == Mode::VerifyCa {
            return Err("there is no CA to verify the server with; name its file in ssl-ca".into());
        }
        roots.push(Roots::of_system()?);
    }
    Ok(SslOpts::default()
        .with_disable_built_in_roots(true)
        .with_root_certs(roots.iter().flat_map(Roots::to_der).map(Into::into).collect())
        .with_danger_skip_domain_validation(mode == Mode::VerifyCa)
        .with_danger_tls_hostname_override((mode == Mode::VerifyCa).then_some(ANY_NAME)))
}

fn identity(certificate: Option<String>, key: Option<String>) -> Result<Option<ClientIdentity>, String> {
    // One file may hold both.
    let (Some(certificate), Some(key)) =
        (certificate.as_ref().or(key.as_ref()), key.as_ref().or(certificate.as_ref()))
    else {
        return Ok(None);
    };
    let [certificate, key] = [certificate, key].map(PathBuf::from);
    // The driver's own errors do not name the file.
    tls::identity(&certificate, &key)?;
    Ok(Some(ClientIdentity::new(certificate.into(), key.into())))
}
