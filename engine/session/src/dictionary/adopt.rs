//! Letting the owner of a dictionary's files say who may log in, where the vendor's cipher hides that.

use std::path::Path;

use apace_dictionary::{ADMINISTRATOR, DATABASE, Dictionary, Kind, Proof, User};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::Login;
use crate::{ConnectOptions, Connection, paths};

pub struct Adoption(Dictionary);

/// A user or group that the dictionary lists.
pub struct Holder {
    pub name: Vec<u8>,
    pub is_group: bool,
    /// Whether Apace can check its password.
    pub has_login: bool,
    /// The objects on which the vendor's engine records some right for it.
    pub objects: Vec<Vec<u8>>,
}

impl Adoption {
    pub fn open(path: &Path) -> Result<Self> {
        Dictionary::open(&paths::absolute(path)?).map(Self)
    }

    /// The administrator comes first.
    pub fn holders(&self) -> Result<Vec<Holder>> {
        let model = self.0.read_unguarded()?;
        let admin = Holder {
            name: ADMINISTRATOR.into(),
            is_group: false,
            has_login: self.0.read().is_ok(),
            objects: Vec::new(),
        };
        let others = model.all(Kind::User).chain(model.all(Kind::Group)).map(|holder| {
            let objects = model.children(holder.id, Kind::Permission).filter_map(|right| model.get(right.info1?).ok());
            Holder {
                name: holder.name.clone(),
                is_group: holder.kind == Kind::Group,
                has_login: model.password_hash(User::Named(holder.id)).is_some(),
                objects: objects.map(|object| object.name.clone()).collect(),
            }
        });
        Ok([admin].into_iter().chain(others).collect())
    }

    /// Sets these users' passwords, and gives the administrator's connection. A dictionary that refuses logins
    /// needs the administrator's among them.
    pub fn adopt(self, passwords: &[(Vec<u8>, Vec<u8>)]) -> Result<Connection> {
        if self.0.read().is_err()
            && !passwords.iter().any(|(name, _)| name.eq_ignore_ascii_case(ADMINISTRATOR.as_bytes()))
        {
            return Err(Error::new(AE_INVALID_PASSWORD, format!("Give a password for {ADMINISTRATOR}.")));
        }
        self.0.adopt(|model| {
            passwords.iter().try_for_each(|(name, password)| match model.user_named(name)? {
                User::Named(id) => model.set_password(id, password),
                _ => model.set_password(DATABASE, password),
            })
        })?;
        let model = self.0.read()?;
        let proof = Proof::Hash(model.password_hash(User::Administrator).unwrap_or_default());
        Ok(Connection::open(ConnectOptions::default())?.beside(Login::new(
            self.0.path(),
            ADMINISTRATOR.as_bytes(),
            proof,
        )?))
    }
}
