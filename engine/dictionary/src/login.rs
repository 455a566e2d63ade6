//! Passwords and logins, and when a dictionary must be adopted first.

use apace_value::{Error, Result, ace};
use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use uuid::Uuid;

use crate::security::Security;
use crate::slot::{database, user};
use crate::{DATABASE, Id, Kind, Model, User, shown};

pub const ADMINISTRATOR: &str = "ADSSYS";

// What the vendor's engine writes in every new dictionary. Apace only copies and compares these bytes.
pub(crate) const SEAL: &[u8] = b"\x96\x3e\x38\x30\x6f\xdc\xba\x4e\x04\xdc\xd1\x52\x2f\xc2\x99\xcd\xa3\x70\x87\x3a";
pub(crate) const NO_PASSWORD: &[u8] =
    b"\x96\xea\x5b\x45\x63\x7c\xe2\x9e\x63\x7b\x35\xa9\xbb\xc6\x1a\x03\x19\x9b\xfa\xf2\
    \x11\x2a\x84\x66\x24\xc5\x6a\xf9\x79\xf2\x20\x72\xd9\x1f\x59\xda\x52\x5a\x20\xff\xad";
pub(crate) const ANONYMOUS: &[u8] = b"\x9b\xf9\xc3\xef\x1a\x8e\x47\xe9\xcb\xfe\x87\x72\x62\x45\x45\x89\x81\xf7\xff\x89";

#[derive(Clone, Copy)]
pub enum Proof<'a> {
    Password(&'a [u8]),
    /// What a link keeps in place of its password. It holds until the password changes.
    Hash(&'a str),
}

impl Model {
    pub fn requires_login(&self) -> bool {
        !self.database().slots.has(database::ANONYMOUS)
    }

    pub fn verifies_rights(&self) -> bool {
        !self.database().slots.has(database::TRUSTS_USERS)
    }

    fn vendor_password(&self) -> &[u8] {
        self.database().slots.get(database::PASSWORD).unwrap_or_default()
    }

    /// The token of the security file, and how often that has changed.
    fn security_mark(&self) -> Option<(&str, u64)> {
        let mark = str::from_utf8(self.database().slots.text(database::SECURITY)?).unwrap_or_default();
        Some(mark.split_once(' ').map_or((mark, 0), |(token, count)| (token, count.parse().unwrap_or(0))))
    }

    fn security_changes(&self) -> u64 {
        self.security_mark().map_or(0, |mark| mark.1)
    }

    /// Reads the security file. Fails closed: with the reason, unless all that guards the dictionary is known.
    pub(crate) fn load_security(&mut self) -> Result<()> {
        let fault = match self.security_mark().map(|(token, _)| (token.to_owned(), Security::read(self.path()))) {
            None if self.vendor_password() != NO_PASSWORD => "it has a password in the vendor's cipher".into(),
            None if self.requires_login() => "it requires logins, whose passwords are in the vendor's cipher".into(),
            None if self.verifies_rights() => "it verifies rights, which are in the vendor's cipher".into(),
            None => return Ok(()),
            Some((_, Err(fault))) => fault,
            Some((token, Ok(security))) if security.token != token => {
                "its security file is another dictionary's".into()
            }
            // An old copy would bring back passwords and rights that were taken away.
            Some((_, Ok(security))) if security.changes.is_some_and(|count| count < self.security_changes()) => {
                "its security file is older than the dictionary".into()
            }
            Some((_, Ok(security))) => {
                self.security = security;
                self.forget_absent();
                if self.security.vendor_password == crc32fast::hash(self.vendor_password()) {
                    return Ok(());
                }
                "the vendor's engine has changed its password".into()
            }
        };
        Err(self.unadopted(&fault))
    }

    fn unadopted(&self, fault: &str) -> Error {
        let path = self.path().display();
        let advice = "The owner of its files can set passwords and rights with `apace dictionary adopt`";
        Error::new(ace::AE_LOGIN_REFUSED, format!("No login to {path}: {fault}. {advice}."))
    }

    /// Makes this model's security the one that counts.
    pub(crate) fn claim_security(&mut self) {
        if self.security.token.is_empty() {
            self.security.token = Uuid::new_v4().simple().to_string();
        }
        self.security.vendor_password = crc32fast::hash(self.vendor_password());
    }

    /// Writes the security file if it has changed. The dictionary then changes too, so other processes notice.
    pub(crate) fn store_security(&mut self, before: &Self) -> Result<()> {
        let is_newly_guarded = self.security.token.is_empty() && (self.requires_login() || self.verifies_rights());
        if self.security == before.security && !is_newly_guarded {
            return Ok(());
        }
        self.claim_security();
        let changes = self.security_changes().saturating_add(1);
        self.security.changes = Some(changes);
        self.security.write(self.path())?;
        let mark = format!("{} {changes}", self.security.token);
        self.get_mut(DATABASE).map(|object| object.slots.set_text(database::SECURITY, mark.as_bytes()))
    }

    /// An empty name is an anonymous login.
    pub fn log_in(&self, name: &[u8], proof: Proof) -> Result<User> {
        let refused = || Error::new(ace::AE_LOGIN_REFUSED, "The user name or the password is wrong.");
        let who = match self.user_named(name) {
            _ if name.is_empty() && self.requires_login() => {
                return Err(Error::new(ace::AE_LOGIN_REFUSED, "The dictionary requires a user name."));
            }
            _ if name.is_empty() => User::Anonymous,
            Err(_) => return Err(refused()),
            Ok(who) if self.password_hash(who).is_none() => {
                return Err(self.unadopted(&format!("the password of {} is in the vendor's cipher", shown(name))));
            }
            Ok(who) if self.is_password(who, proof) => who,
            Ok(_) => return Err(refused()),
        };
        if self.database().number(database::LOGINS_DISABLED) != 0 && !self.is_administrator(who) {
            let message = self.database().slots.text(database::LOGINS_MESSAGE);
            return Err(Error::new(ace::AE_LOGINS_DISABLED, shown(message.unwrap_or(b"Logins are disabled."))));
        }
        match who {
            User::Named(id) if self.get(id)?.number(user::DISABLED) != 0 => {
                Err(Error::new(ace::AE_USER_DISABLED, format!("The logins of {} are disabled.", shown(name))))
            }
            who => Ok(who),
        }
    }

    pub fn user_named(&self, name: &[u8]) -> Result<User> {
        match name.eq_ignore_ascii_case(ADMINISTRATOR.as_bytes()) {
            true => Ok(User::Administrator),
            false => self.find(Kind::User, name).map(|user| User::Named(user.id)),
        }
    }

    /// Empty for no password, and `None` if only the vendor's engine knows it.
    pub fn password_hash(&self, who: User) -> Option<&str> {
        match who {
            User::Named(id) => self.stored_hash(id),
            User::Administrator => Some(self.stored_hash(DATABASE).unwrap_or_default()),
            User::Anonymous => Some(""),
        }
    }

    pub fn is_password(&self, who: User, proof: Proof) -> bool {
        self.password_hash(who).is_some_and(|hash| match proof {
            Proof::Hash(kept) => kept == hash,
            Proof::Password(password) if hash.is_empty() => password.is_empty(),
            Proof::Password(password) => {
                PasswordHash::new(hash).is_ok_and(|hash| Argon2::default().verify_password(password, &hash).is_ok())
            }
        })
    }

    /// The database stands for the administrator. An empty password is none.
    pub fn set_password(&mut self, id: Id, password: &[u8]) -> Result<()> {
        let hash = |salt| Argon2::default().hash_password(password, &salt).map(|hash| hash.to_string());
        let hash = match password {
            [] => Ok(String::new()),
            _ => SaltString::encode_b64(Uuid::new_v4().as_bytes()).and_then(hash),
        };
        let failed = |error| Error::new(ace::AE_INVALID_PASSWORD, format!("Cannot hash the password: {error}."));
        hash.map(|hash| self.set_stored_hash(id, hash)).map_err(failed)
    }

    pub fn stored_hash(&self, id: Id) -> Option<&str> {
        self.security.passwords.get(&id).map(String::as_str)
    }

    /// Only a user needs it on record that there is no password.
    pub fn set_stored_hash(&mut self, id: Id, hash: String) {
        match hash.is_empty() && self.get(id).is_ok_and(|object| object.kind != Kind::User) {
            true => self.security.passwords.remove(&id),
            false => self.security.passwords.insert(id, hash),
        };
    }
}
