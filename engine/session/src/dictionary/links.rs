//! Links to other dictionaries. Each is a connection of its own, whose login that dictionary checks.

use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use apace_dictionary::slot::link;
use apace_dictionary::{DATABASE, Kind, Proof, relative_path, resolved_path, shown};
use apace_storage::{find_path, path_to_bytes};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::{Database, is_dictionary_path};
use crate::paths;

pub(super) struct Link {
    /// Empty for one that a statement named by its path.
    alias: Vec<u8>,
    is_global: bool,
    database: Database,
}

/// As `AdsDDCreateLink` takes them.
pub struct NewLink<'a> {
    pub alias: &'a [u8],
    pub path: &'a [u8],
    pub user: &'a [u8],
    pub password: &'a [u8],
    pub options: u32,
}

impl Database {
    fn links(&self) -> MutexGuard<'_, Vec<Link>> {
        self.login.links.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn path_of_link(&self, path: &[u8]) -> PathBuf {
        resolved_path(self.connection.folder(), &path_to_bytes(&paths::from_client(path)))
    }

    /// Without a login of its own, it is this connection's.
    fn reach(&self, path: &Path, login: Option<(&[u8], Proof)>) -> Result<Self> {
        if find_path(path).is_none() {
            return Err(Error::new(AE_NO_SUCH_FILE, format!("There is no data dictionary {}.", path.display())));
        }
        let password = self.login.password.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (user, proof) = login.unwrap_or((&self.login.name, Proof::Password(&password)));
        self.connection.beside(super::Login::new(path, user, proof)?).database()
    }

    fn activate(&self, alias: &[u8], is_global: bool, database: Self) -> Self {
        self.links().push(Link { alias: alias.to_vec(), is_global, database: database.clone() });
        database
    }

    /// Or with `replaces`, changes a global link.
    pub fn create_link(&self, new: &NewLink, replaces: bool) -> Result<()> {
        let (is_global, path) = (replaces || new.options & ADS_LINK_GLOBAL != 0, self.path_of_link(new.path));
        let is_active = self.links().iter().any(|link| link.alias.eq_ignore_ascii_case(new.alias));
        if !replaces && (is_active || new.alias.is_empty() || self.model()?.find(Kind::Link, new.alias).is_ok()) {
            return Err(Error::new(
                AE_INVALID_OBJECT_NAME,
                format!("A link cannot be called \"{}\".", shown(new.alias)),
            ));
        }
        let has_login = new.options & ADS_LINK_AUTH_ACTIVE_USER == 0;
        let other = self.reach(&path, has_login.then_some((new.user, Proof::Password(new.password))));
        let other = other.map_err(|error| match error.code() {
            AE_LOGIN_REFUSED => Error::new(AE_INVALID_USERNAME, error.detail()),
            _ => error,
        })?;
        if !is_global {
            self.activate(new.alias, false, other);
            return Ok(());
        }
        let hash = other.model()?.password_hash(other.login.user).filter(|_| has_login).unwrap_or_default().to_owned();
        self.change(|model| {
            let id = match replaces {
                true => {
                    model.find(Kind::Link, new.alias).and_then(|old| self.require_alter(model, old).map(|()| old.id))?
                }
                false => self.add(model, Kind::Link, new.alias, b"")?.id,
            };
            let is_static = new.options & ADS_LINK_PATH_IS_STATIC != 0;
            let stored = if is_static { path_to_bytes(&path) } else { relative_path(model.folder(), &path) };
            let object = model.get_mut(id)?;
            object.info1 =
                Some((new.options & (ADS_LINK_AUTH_ACTIVE_USER | ADS_LINK_PATH_IS_STATIC) | ADS_LINK_GLOBAL) as i32);
            object.slots.set_text(link::PATH, &stored);
            object.slots.set_text(link::USER, if has_login { new.user } else { b"" });
            model.set_stored_hash(id, hash);
            Ok(())
        })?;
        self.deactivate(new.alias);
        Ok(())
    }

    /// By alias or by path.
    fn deactivate(&self, name: &[u8]) -> bool {
        let (path, mut links) = (self.path_of_link(name), self.links());
        let found =
            links.iter().position(|link| link.alias.eq_ignore_ascii_case(name) || link.database.login.path() == path);
        found.map(|nth| links.remove(nth)).is_some()
    }

    pub fn drop_link(&self, name: &[u8], is_global: bool) -> Result<()> {
        if is_global {
            self.remove_object(Kind::Link, name)?;
        }
        let missing = || Error::new(AE_INVALID_OBJECT_NAME, format!("No link {} is active.", shown(name)));
        if self.deactivate(name) || is_global { Ok(()) } else { Err(missing()) }
    }

    /// Each as `alias;user;path`.
    pub fn active_links(&self) -> Vec<Vec<u8>> {
        let described = |Link { alias, database: Self { login, .. }, .. }: &Link| {
            [alias.clone(), login.name.clone(), paths::to_client(login.path())].join(&b';')
        };
        self.links().iter().map(described).collect()
    }

    /// The dictionary and the table that `link.table` or `other.add.table` names, if it is such a name.
    pub(crate) fn follow_link<'n>(&self, name: &'n [u8]) -> Result<Option<(Self, &'n [u8])>> {
        let splits =
            name.iter().enumerate().filter(|(_, byte)| **byte == b'.').map(|(at, _)| (&name[..at], &name[at + 1..]));
        for (prefix, table) in splits.filter(|(prefix, _)| !prefix.is_empty()) {
            let failed = |error: Error| match error.code() {
                AE_PERMISSION_DENIED => error,
                _ => Error::new(AE_LINK_ACTIVATION_FAILED, format!("Link {}: {}", shown(prefix), error.detail())),
            };
            if let Some(database) = self.link_named(prefix).map_err(failed)? {
                if table.to_ascii_lowercase().starts_with(b"system.") {
                    return Err(Error::new(AE_SQL_UNEXPECTED_TOKEN, "System tables cannot be read through a link."));
                }
                return Ok(Some((database, table)));
            }
        }
        Ok(None)
    }

    fn link_named(&self, name: &[u8]) -> Result<Option<Self>> {
        let (model, path) = (self.model()?, self.path_of_link(name));
        let global = model.find_in(DATABASE, Kind::Link, name).ok();
        global.map_or(Ok(()), |link| self.require(&model, link, ADS_PERMISSION_LINK_ACCESS))?;
        let is_meant = |link: &&Link| match &link.alias[..] {
            [] => link.database.login.path() == path,
            alias => alias.eq_ignore_ascii_case(name) && link.is_global == global.is_some(),
        };
        if let Some(active) = self.links().iter().find(is_meant) {
            return Ok(Some(active.database.clone()));
        }
        let Some(link) = global else {
            return is_dictionary_path(&path)
                .then(|| Ok(self.activate(b"", false, self.reach(&path, None)?)))
                .transpose();
        };
        let has_login = link.info1.unwrap_or(0) as u32 & ADS_LINK_AUTH_ACTIVE_USER == 0;
        let login =
            has_login.then(|| (link.text(link::USER), Proof::Hash(model.stored_hash(link.id).unwrap_or_default())));
        let other = self.reach(&resolved_path(model.folder(), link.text(link::PATH)), login)?;
        Ok(Some(self.activate(&link.name, true, other)))
    }
}
