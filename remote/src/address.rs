//! A server's name in a path, and what the site has set for that server.

use std::fmt;

use apace_session::configuration;
use apace_value::{Error, Result, ace};

use crate::protocol::{Bytes, Login};

pub const DEFAULT_PORT: u16 = 6262;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// In lower case. An IPv6 address keeps its brackets.
    pub host: String,
    pub port: Option<u16>,
    /// `None` for a UNC path, which leaves it to the settings.
    pub uses_tls: Option<bool>,
}

/// A path that names a server.
pub(crate) struct Named<'a> {
    pub address: Address,
    /// Up to the end of the port, as it was given.
    pub spelling: &'a [u8],
    /// With its first slash, or empty.
    pub path: &'a [u8],
}

pub(crate) fn is_slash(byte: &u8) -> bool {
    b"/\\".contains(byte)
}

impl<'a> Named<'a> {
    /// `None` for an ordinary path.
    pub fn parse(text: &'a [u8]) -> Result<Option<Self>> {
        let has_scheme = |scheme: &[u8]| text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
        let (uses_tls, start) = match text {
            _ if has_scheme(b"tcp://") => (Some(false), 6),
            _ if has_scheme(b"tls://") => (Some(true), 6),
            [one, two, third, ..] if is_slash(one) && is_slash(two) && !b"?./\\".contains(third) => (None, 2),
            _ => return Ok(None),
        };
        let (spelling, path) = text.split_at(start + text[start..].iter().take_while(|byte| !is_slash(byte)).count());
        let name = String::from_utf8_lossy(&spelling[start..]).to_lowercase();
        let bad = |cause| Error::new(ace::AE_BAD_SERVER_ADDRESS, format!("The path {cause}."));
        let (host, port) = match name.rsplit_once(':').filter(|_| !name.ends_with(']')) {
            // The text is not shown: it may hold a password.
            _ if name.contains('@') && uses_tls.is_some() => {
                return Err(bad("has a user before its host; put the login in ads.ini"));
            }
            Some((host, port)) => {
                (host, Some(port.parse().map_err(|_| bad("has a port that is no number up to 65535"))?))
            }
            None => (&*name, None),
        };
        if host.is_empty() {
            return Err(bad("has no host"));
        }
        Ok(Some(Self { address: Address { host: host.into(), port, uses_tls }, spelling, path }))
    }
}

impl Address {
    /// A host, `host:port`, or any path that names a server.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let with_slashes = [b"//", text].concat();
        let named = Named::parse(text)?.map_or_else(|| Named::parse(&with_slashes), |named| Ok(Some(named)))?;
        let none = || Error::new(ace::AE_BAD_SERVER_ADDRESS, format!("\"{}\" names no server.", text.escape_ascii()));
        named.map(|named| named.address).ok_or_else(none)
    }

    /// From the server's section of `ads.ini`.
    fn own_setting(&self, key: &str) -> Option<&'static str> {
        configuration::value(&self.host, key)
    }

    /// From `APACE_KEY`, the server's section, or `[APACE]`.
    pub(crate) fn setting(&self, key: &str) -> Option<String> {
        let variable = std::env::var(format!("APACE_{key}")).ok().filter(|value| !value.is_empty());
        variable.or_else(|| self.own_setting(key).or_else(|| configuration::value("APACE", key)).map(Into::into))
    }

    /// Whether the site or the path has said where the server listens.
    pub fn is_pinned(&self) -> bool {
        self.port.is_some() || ["LAN_IP", "INTERNET_IP"].iter().any(|key| self.own_setting(key).is_some())
    }

    /// The hosts and ports to try for these server types, in order.
    pub(crate) fn endpoints(&self, server_types: u16) -> Result<Vec<(String, u16)>> {
        let endpoint = |network: &str| {
            let port = self.own_setting(&format!("{network}_PORT")).map(|port| {
                let cause = format!("{network}_PORT of [{}] in ads.ini is \"{port}\".", self.host);
                port.parse().map_err(|_| Error::new(ace::AE_BAD_SERVER_ADDRESS, cause))
            });
            let host = self.own_setting(&format!("{network}_IP")).unwrap_or(&self.host).trim_matches(['[', ']']);
            Ok((host.to_owned(), self.port.or(port.transpose()?).unwrap_or(DEFAULT_PORT)))
        };
        let wants = |server_type| u32::from(server_types) & server_type != 0;
        let has_internet = wants(ace::ADS_AIS_SERVER) && self.own_setting("INTERNET_IP").is_some();
        let networks = [("LAN", wants(ace::ADS_REMOTE_SERVER) || !has_internet), ("INTERNET", has_internet)];
        networks.into_iter().filter(|network| network.1).map(|network| endpoint(network.0)).collect()
    }

    pub(crate) fn wants_tls(&self) -> bool {
        self.uses_tls.unwrap_or_else(|| {
            let is_asked_for = configuration::value("SETTINGS", "USE_TLS").is_some_and(|value| value != "0");
            is_asked_for || ["FINGERPRINT", "CA_FILE"].iter().any(|key| self.setting(key).is_some())
        })
    }

    pub(crate) fn stored_login(&self) -> Option<Login> {
        let password = Bytes::from(self.setting("PASSWORD").unwrap_or_default());
        self.setting("USER").map(|user| Login { user: Bytes::from(user), password })
    }

    pub fn is_same_server(&self, other: &Self) -> bool {
        self.host == other.host && self.port.unwrap_or(DEFAULT_PORT) == other.port.unwrap_or(DEFAULT_PORT)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_gives_its_host_port_and_rest() {
        for (text, host, port, uses_tls, path) in [
            (r"\\Db1\sales\2024", "db1", None, None, r"\sales\2024"),
            ("//10.0.0.7:6263/sales", "10.0.0.7", Some(6263), None, "/sales"),
            ("TCP://[::1]", "[::1]", None, Some(false), ""),
            ("tls://[::1]:7/a b", "[::1]", Some(7), Some(true), "/a b"),
        ] {
            let named = Named::parse(text.as_bytes()).unwrap().unwrap();
            assert_eq!((named.address, named.path), (Address { host: host.into(), port, uses_tls }, path.as_bytes()));
        }
        for local in ["/data", r"C:\data", r"\\?\C:\data", "///data", "tcp", ""] {
            assert!(Named::parse(local.as_bytes()).unwrap().is_none(), "{local}");
        }
        for bad in ["tcp://", "tcp://h:99999/", "//h:x/", "tls://me:secret@h/"] {
            assert!(!Named::parse(bad.as_bytes()).err().unwrap().detail().contains("secret"), "{bad}");
        }
    }
}
