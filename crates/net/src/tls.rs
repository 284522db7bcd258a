//! TLS as the clients of databases set it up: whom to trust, how far to check, and how to say what failed.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::login::causes;

/// The program's provider of cryptography. Drivers panic if two are linked in and none is installed.
pub fn provider() -> Arc<CryptoProvider> {
    if CryptoProvider::get_default().is_none() {
        // Losing the race to another thread is as good.
        let _ = crypto::aws_lc_rs::default_provider().install_default();
    }
    CryptoProvider::get_default().cloned().unwrap_or_else(|| Arc::new(crypto::aws_lc_rs::default_provider()))
}

/// The authorities that may sign a server's certificate. There is at least one.
#[derive(Debug)]
pub struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Roots {
    /// Those in a PEM file.
    pub fn from_file(file: &Path) -> Result<Self, String> {
        Self::usable(certificates(file)?).ok_or_else(|| format!("{} holds no usable CA", file.display()))
    }

    /// Those in the PEM files of a folder.
    pub fn from_folder(folder: &Path) -> Result<Self, String> {
        Self::usable(rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs)
            .ok_or_else(|| format!("{} is no folder of CA certificates", folder.display()))
    }

    /// Those of the operating system, which take milliseconds to load.
    pub fn of_system() -> Result<Self, String> {
        Self::usable(rustls_native_certs::load_native_certs().certs)
            .ok_or_else(|| "this system has no CA certificates; name a file of them in SSL_CERT_FILE".into())
    }

    fn usable(mut certificates: Vec<CertificateDer<'static>>) -> Option<Self> {
        let mut store = RootCertStore::empty();
        certificates.retain(|certificate| store.add(certificate.clone()).is_ok());
        (!certificates.is_empty()).then_some(Self { certificates, store })
    }

    /// Each certificate, in DER.
    pub fn to_der(&self) -> impl Iterator<Item = Vec<u8>> {
        self.certificates.iter().map(|certificate| certificate.to_vec())
    }
}

/// Reads a client's certificate and key from PEM files, and checks that they belong together.
pub fn identity(certificate: &Path, key: &Path) -> Result<CertifiedKey, String> {
    let chain = certificates(certificate)?;
    let secret = PrivateKeyDer::from_pem_file(key)
        .map_err(|error| unreadable(key, "private key without a passphrase", &error))?;
    CertifiedKey::from_der(chain, secret, &provider())
        .map_err(|error| format!("cannot use {} with {}: {error}", certificate.display(), key.display()))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|found| if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) })
        .map_err(|error| unreadable(file, "certificate", &error))
}

fn unreadable(file: &Path, wanted: &str, error: &pem::Error) -> String {
    match error {
        pem::Error::Io(error) => format!("cannot read {}: {error}", file.display()),
        // The parser's own message may quote a key.
        _ => format!("{} holds no {wanted} in PEM form", file.display()),
    }
}

/// What a server's certificate must satisfy.
#[derive(Debug)]
pub enum Check {
    /// Any will do.
    Nothing,
    /// One of these signed it.
    Signer(Roots),
    /// One of these signed it, and it names the host.
    SignerAndName(Roots),
}

/// For a driver that takes the whole configuration.
pub fn client_config(check: Check, identity: Option<CertifiedKey>) -> Result<ClientConfig, String> {
    let provider = provider();
    let verifier = Verifier { check, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| format!("cannot set up TLS: {error}"))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
        None => builder.with_no_client_auth(),
    })
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Check::Signer(roots) | Check::SignerAndName(roots) = &self.check {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let algorithms = self.algorithms.all;
            match verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots.store,
                intermediates,
                now,
                algorithms,
            ) {
                // A self-signed certificate may be its own root. Its dates have been checked by now.
                Err(rustls::Error::InvalidCertificate(flaw))
                    if is_authority(&flaw) && roots.certificates.contains(certificate) => {}
                outcome => outcome?,
            }
            if matches!(self.check, Check::SignerAndName(_)) {
                verify_server_name(&parsed, host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// Whether the server shows a CA's certificate as its own, as `openssl req -x509` makes them.
fn is_authority(flaw: &CertificateError) -> bool {
    matches!(flaw, CertificateError::Other(flaw) if flaw.to_string() == "CaUsedAsEndEntity")
}

/// The failure of TLS behind a driver's error, if there is one.
pub fn failure<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

/// What a store calls its settings, for advice.
pub struct Settings {
    /// Names the file of roots.
    pub roots: &'static str,
    /// Names the client's certificate and key.
    pub identity: &'static str,
    /// Chooses whether to use TLS, and what to check.
    pub mode: &'static str,
}

/// Says why TLS failed, and what to do.
pub fn explain(failure: &rustls::Error, settings: &Settings) -> String {
    use CertificateError::{BadSignature, NotValidForName, NotValidForNameContext, UnknownIssuer};
    let Settings { roots, identity, mode } = settings;
    match failure {
        rustls::Error::InvalidCertificate(flaw)
            if matches!(flaw, UnknownIssuer | BadSignature) || is_authority(flaw) =>
        {
            format!("no trusted CA signed the server's certificate; name its CA's file in {roots}")
        }
        rustls::Error::InvalidCertificate(flaw @ (NotValidForName | NotValidForNameContext { .. })) => {
            format!("{flaw}; use a host name that the certificate has")
        }
        rustls::Error::InvalidCertificate(flaw) => {
            format!("the server's certificate is not valid: {flaw}; have it replaced, or check {mode}")
        }
        rustls::Error::AlertReceived(alert) => {
            format!("the server refused TLS with the alert {alert:?}; check {identity}, and {mode}")
        }
        other => format!("TLS failed: {other}; check the port, and {mode}"),
    }
}
