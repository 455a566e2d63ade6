//! Which certificates a client trusts: one with a pinned fingerprint, or those of a CA.

use std::sync::Arc;

use apace_value::{Error, Result, ace};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::Address;

#[allow(deprecated, reason = "the other provider does not build for Windows 7")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

/// The SHA-256 of a certificate's DER bytes, in hexadecimal.
pub fn fingerprint(certificate: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, certificate).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn client_for(address: &Address) -> Result<rustls::Connection> {
    let unusable = |cause: String| Error::new(ace::AE_NO_TRUSTED_CERTIFICATE, cause);
    let broken = |error: rustls::Error| unusable(error.to_string());
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().map_err(broken)?;
    let builder = match (address.setting("FINGERPRINT"), address.setting("CA_FILE")) {
        (Some(pinned), _) => {
            let pinned = pinned.to_ascii_lowercase().replace("sha256", "").replace([':', ' '], "");
            builder.dangerous().with_custom_certificate_verifier(Arc::new(Pinned(pinned, provider())))
        }
        (None, Some(file)) => {
            let unreadable = |error| unusable(format!("CA_FILE {file}: {error}."));
            let (certificates, mut roots) =
                (CertificateDer::pem_file_iter(&file).map_err(unreadable)?, RootCertStore::empty());
            if roots.add_parsable_certificates(certificates.flatten()).0 == 0 {
                return Err(unusable(format!("CA_FILE {file} has no certificate in PEM form.")));
            }
            builder.with_root_certificates(roots)
        }
        (None, None) => {
            return Err(unusable(format!("Set FINGERPRINT or CA_FILE under [{}] in ads.ini.", address.host)));
        }
    };
    let name = ServerName::try_from(address.host.trim_matches(['[', ']']).to_owned());
    let name = name.map_err(|_| unusable(format!("No certificate can name \"{}\".", address.host)))?;
    ClientConnection::new(Arc::new(builder.with_no_client_auth()), name).map(Into::into).map_err(broken)
}

/// The certificate's names and dates do not matter. The server must still prove that it has the key.
#[derive(Debug)]
struct Pinned(String, Arc<CryptoProvider>);

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        match fingerprint(own) {
            found if found == self.0 => Ok(ServerCertVerified::assertion()),
            found => Err(rustls::Error::General(format!("its fingerprint is {found}, not the one that is set"))),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, own, signed, &self.1.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, own, signed, &self.1.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.signature_verification_algorithms.supported_schemes()
    }
}
