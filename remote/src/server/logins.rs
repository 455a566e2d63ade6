//! Checking passwords, and turning away an address that keeps failing.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Instant;

use apace_value::{CodePage, Error, Result, ace};
use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};

use super::{Config, User, random_key};
use crate::lock;
use crate::protocol::Login;

/// Beyond this many failing addresses, new ones are refused until some have served their time.
const MOST_ADDRESSES: usize = 100_000;

pub fn hash_password(password: &[u8]) -> std::result::Result<String, String> {
    let salt = SaltString::encode_b64(&random_key().map_err(|error| error.to_string())?);
    salt.and_then(|salt| Ok(Argon2::default().hash_password(password, &salt)?.to_string()))
        .map_err(|error| error.to_string())
}

pub fn is_password_hash(text: &str) -> bool {
    PasswordHash::new(text).is_ok_and(|hash| hash.algorithm.as_str().starts_with("argon2") && hash.hash.is_some())
}

/// A Windows program passes its own code page.
fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| CodePage::WINDOWS_1252.decode(bytes), Into::into)
}

#[derive(Default)]
pub(super) struct Logins {
    /// How often each has failed, and when last. The lock also lets only one hash, with its 19 MB, run at a time.
    failures: Mutex<HashMap<IpAddr, (u32, Instant)>>,
}

impl Logins {
    /// `None` where the server has no users. Only the first login with a known name counts, so no guess goes uncounted.
    pub fn check<'c>(
        &self,
        config: &'c Config,
        peer: IpAddr,
        logins: [Option<&Login>; 2],
    ) -> Result<Option<(&'c str, &'c User)>> {
        let mut failures = lock(&self.failures);
        failures.retain(|_, (_, last)| last.elapsed() < config.limits.lockout);
        let is_locked_out =
            failures.get(&peer).map_or(failures.len() >= MOST_ADDRESSES, |own| own.0 >= config.limits.failed_logins);
        if is_locked_out {
            let cause =
                format!("Too many logins from {peer} have failed. Wait {} seconds.", config.limits.lockout.as_secs());
            return Err(Error::new(ace::AE_LOGIN_REFUSED, cause));
        }
        let Some(anyone) = config.users.values().next() else { return Ok(None) };
        let is_right = |Login { user, password }: &Login| {
            let known = config.users.get_key_value(&text(user).to_lowercase());
            // An unknown name takes as long as a wrong password.
            let hash = PasswordHash::new(&known.map_or(anyone, |known| known.1).password_hash).ok()?;
            Argon2::default().verify_password(text(password).as_bytes(), &hash).ok().and(known)
        };
        let given = || logins.into_iter().flatten();
        let chosen =
            given().find(|login| config.users.contains_key(&text(&login.user).to_lowercase())).or(given().next());
        if let Some((name, user)) = chosen.and_then(is_right) {
            return Ok(Some((name, user)));
        } else if chosen.is_none() {
            let cause = "The server wants a login. Give one in the call, or as USER and PASSWORD in ads.ini.";
            return Err(Error::new(ace::AE_LOGIN_REFUSED, cause));
        }
        Self::count(&mut failures, peer);
        Err(Error::new(ace::AE_LOGIN_REFUSED, "The server knows no such user and password."))
    }

    pub fn note_failure(&self, peer: IpAddr) {
        Self::count(&mut lock(&self.failures), peer);
    }

    fn count(failures: &mut HashMap<IpAddr, (u32, Instant)>, peer: IpAddr) {
        failures.insert(peer, (failures.get(&peer).map_or(1, |own| own.0 + 1), Instant::now()));
    }
}
