//! What a server serves, to whom, and within which limits.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use apace_storage::{find_path, path_from_bytes};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::address::is_slash;
use crate::{fingerprint, trust};

pub struct Config {
    pub listen: SocketAddr,
    /// Absolute. It serves the paths that start with no share's name.
    pub folder: Option<PathBuf>,
    /// By their names in lower case. The folders are absolute.
    pub shares: BTreeMap<String, PathBuf>,
    /// By their names in lower case. Without any, no login is asked for.
    pub users: BTreeMap<String, User>,
    pub tls: Option<Tls>,
    pub allows_network_without_tls: bool,
    pub allows_network_without_login: bool,
    /// Files that no client may touch, even in a share.
    pub secrets: Vec<PathBuf>,
    pub limits: Limits,
}

pub struct User {
    pub password_hash: String,
    /// `None` for all, and the server's own folder.
    pub shares: Option<Vec<String>>,
    pub is_manager: bool,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub connections: u32,
    /// For each connection.
    pub handles: u32,
    pub frame_bytes: u32,
    pub idle: Duration,
    /// From one address, after which it is refused for `lockout`.
    pub failed_logins: u32,
    pub lockout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 500,
            handles: 5000,
            frame_bytes: 64 << 20,
            idle: Duration::from_secs(7 * 86_400),
            failed_logins: 5,
            lockout: Duration::from_secs(60),
        }
    }
}

pub struct Tls {
    pub(super) config: Arc<rustls::ServerConfig>,
    pub fingerprint: String,
}

impl Tls {
    /// From PEM files. The server's own certificate comes first in its file.
    pub fn load(certificates: &Path, key: &Path) -> Result<Self, String> {
        let chain: Vec<_> = CertificateDer::pem_file_iter(certificates)
            .and_then(Iterator::collect)
            .map_err(|error| format!("cannot read the certificate {}: {error}", certificates.display()))?;
        let own = chain.first().map(|own| fingerprint(own));
        let fingerprint = own.ok_or_else(|| format!("{} has no certificate in PEM form", certificates.display()))?;
        let secret = PrivateKeyDer::from_pem_file(key)
            .map_err(|error| format!("cannot read the key {}: {error}", key.display()))?;
        let config = rustls::ServerConfig::builder_with_provider(trust::provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret))
            .map_err(|error| format!("cannot use {} with {}: {error}", key.display(), certificates.display()))?;
        Ok(Self { config: Arc::new(config), fingerprint })
    }
}

/// Where a path from the server's root leads.
pub(super) struct Resolved<'a> {
    /// `None` for the server's own folder.
    pub share: Option<&'a str>,
    pub root: &'a Path,
    /// The path's first part, if that has chosen the root.
    pub name: Option<&'a [u8]>,
    pub path: PathBuf,
}

impl Config {
    /// Says why it is not safe to start.
    pub(super) fn check(&self) -> Result<(), String> {
        let lacks =
            |what, how| Err(format!("listening on {} needs {what}. Or set {how} = true in the config", self.listen));
        match self.listen.ip().is_loopback() {
            _ if self.folder.is_none() && self.shares.is_empty() => {
                Err("give a folder, or a config with shares".into())
            }
            false if self.users.is_empty() && !self.allows_network_without_login => {
                lacks("users", "allow_network_without_login")
            }
            false if self.tls.is_none() && !self.allows_network_without_tls => {
                lacks("a certificate and its key", "allow_network_without_tls")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn resolve<'a>(&'a self, path: &'a [u8]) -> Option<Resolved<'a>> {
        let parts: Vec<_> = path.split(is_slash).filter(|part| !part.is_empty()).collect();
        let first = parts.first().map(|first| String::from_utf8_lossy(first).to_lowercase());
        let (share, root, is_named) = match first.as_ref().and_then(|first| self.shares.get_key_value(first)) {
            Some((name, root)) => (Some(&**name), root, true),
            None => {
                // As in \\host\data for a server of /srv/data.
                let root = self.folder.as_ref()?;
                let is_own_name =
                    root.file_name().is_some_and(|own| Some(own.to_string_lossy().to_lowercase()) == first);
                (None, root, is_own_name && find_path(&root.join(path_from_bytes(parts[0]))).is_none())
            }
        };
        let path = parts.iter().skip(is_named.into()).fold(root.clone(), |path, part| path.join(path_from_bytes(part)));
        Some(Resolved { share, root, name: parts.first().copied().filter(|_| is_named), path })
    }
}
