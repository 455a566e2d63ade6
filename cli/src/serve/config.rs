//! The server's config file. A key that it does not know is an error, as a misspelt one could leave a door open.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use apace_remote::DEFAULT_PORT;
use apace_remote::server::{Config, Limits, Tls, User, is_password_hash};
use apace_storage::site_file;
use serde::Deserialize;

use super::Arguments;
use crate::failure::Failure;

const LARGEST_FRAME_MB: u32 = 1024;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    listen: Option<SocketAddr>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    allow_network_without_tls: bool,
    allow_network_without_login: bool,
    shares: BTreeMap<String, PathBuf>,
    users: BTreeMap<String, UserEntry>,
    limits: LimitsEntry,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserEntry {
    password_hash: String,
    shares: Option<Vec<String>>,
    #[serde(default)]
    manager: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitsEntry {
    connections: Option<NonZeroU32>,
    handles: Option<NonZeroU32>,
    frame_mb: Option<NonZeroU32>,
    idle_seconds: Option<NonZeroU32>,
    failed_logins: Option<NonZeroU32>,
    lockout_seconds: Option<NonZeroU32>,
}

fn read(path: &Path) -> Result<File, Failure> {
    let bytes = std::fs::read(path).map_err(|error| Failure::Path(path.into(), error))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    // Only the number of the line is shown: it may hold a secret.
    toml::from_str(&text).map_err(|error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        let message = error.message();
        let hint = match () {
            () if message.contains("escape") => ". Put a path with backslashes in single quotes",
            () if message.contains("socket address") => ". Give a numeric address and a port, as in \"0.0.0.0:6262\"",
            () if message.contains("UserEntry") => ". Each user has a section [users.NAME]",
            () if message.contains("path string") || message.contains("unknown field") => {
                ". The server's own keys go above the sections"
            }
            () => "",
        };
        let cause = message
            .split_once("string \"")
            .zip(message.rsplit_once('"'))
            .map_or(message.into(), |((before, _), (_, after))| format!("{before}text{after}"));
        Failure::Input(format!("{}, line {line}: {cause}{hint}", path.display()))
    })
}

fn folder(path: &Path) -> Result<PathBuf, Failure> {
    let absolute =
        path.read_dir().and_then(|_| if cfg!(windows) { std::path::absolute(path) } else { path.canonicalize() });
    absolute.map_err(|error| Failure::Path(path.into(), error))
}

/// By their names in lower case.
fn named<T, U>(
    what: &str,
    entries: BTreeMap<String, T>,
    convert: impl Fn(&str, T) -> Result<U, Failure>,
) -> Result<BTreeMap<String, U>, Failure> {
    let mut all = BTreeMap::new();
    for (name, entry) in entries {
        if name.is_empty()
            || name.contains(['/', '\\'])
            || all.insert(name.to_lowercase(), convert(&name, entry)?).is_some()
        {
            return Err(Failure::Input(format!(
                "The {what} \"{name}\" is empty, has a slash, or differs from another only in letter case"
            )));
        }
    }
    Ok(all)
}

pub fn load(arguments: &Arguments) -> Result<Config, Failure> {
    let file = arguments.config.as_deref().map(read).transpose()?.unwrap_or_default();
    let base = arguments.config.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let shares = named("share", file.shares, |name, path| match name {
        _ if path.as_os_str().is_empty() => Err(Failure::Input(format!("The share {name} has no folder"))),
        "listen" | "certificate" | "key" if !base.join(&path).is_dir() => {
            Err(Failure::Input(format!("The key {name} goes above [shares]")))
        }
        _ => folder(&base.join(path)),
    })?;
    let users = named("user", file.users, |name, UserEntry { password_hash, shares: own, manager }| {
        let own: Option<Vec<_>> = own.map(|own| own.iter().map(|share| share.to_lowercase()).collect());
        if let Some(unknown) = own.iter().flatten().find(|share| !shares.contains_key(*share)) {
            return Err(Failure::Input(format!(
                "The user {name} has the share {unknown}, which is not under [shares]"
            )));
        } else if !is_password_hash(&password_hash) {
            return Err(Failure::Input(format!(
                "The password_hash of {name} is not one that `apace password` has printed"
            )));
        }
        Ok(User { password_hash, shares: own, is_manager: manager })
    })?;
    let [certificate, key] = [file.certificate, file.key].map(|path| path.map(|path| base.join(path)));
    let tls = match (&certificate, &key) {
        (Some(certificate), Some(key)) => Some(Tls::load(certificate, key).map_err(Failure::Input)?),
        (None, None) => None,
        _ => return Err(Failure::Input("Give both certificate and key, or neither".into())),
    };
    let (given, usual) = (file.limits, Limits::default());
    let seconds =
        |given: Option<NonZeroU32>, usual| given.map_or(usual, |seconds| Duration::from_secs(seconds.get().into()));
    if given.frame_mb.is_some_and(|megabytes| megabytes.get() > LARGEST_FRAME_MB) {
        return Err(Failure::Input(format!("frame_mb is at most {LARGEST_FRAME_MB}")));
    }
    let sites = ["ads.ini", "adslocal.cfg"].map(site_file);
    let secrets = [arguments.config.clone(), certificate, key, std::env::current_exe().ok()].into_iter().chain(sites);
    Ok(Config {
        listen: arguments.listen.or(file.listen).unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()),
        folder: arguments.folder.as_deref().map(folder).transpose()?,
        shares,
        users,
        tls,
        allows_network_without_tls: file.allow_network_without_tls,
        allows_network_without_login: file.allow_network_without_login,
        secrets: secrets.flatten().collect(),
        limits: Limits {
            connections: given.connections.map_or(usual.connections, u32::from),
            handles: given.handles.map_or(usual.handles, u32::from),
            frame_bytes: given.frame_mb.map_or(usual.frame_bytes, |megabytes| megabytes.get() << 20),
            idle: seconds(given.idle_seconds, usual.idle),
            failed_logins: given.failed_logins.map_or(usual.failed_logins, u32::from),
            lockout: seconds(given.lockout_seconds, usual.lockout),
        },
    })
}
