//! Users, groups and passwords.

use std::sync::PoisonError;

use apace_dictionary::slot::user;
use apace_dictionary::{DATABASE, Kind, Proof, User};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::Database;

impl Database {
    /// As in the vendor's engine, the user stays even if it cannot join the group.
    pub fn create_user(&self, name: &[u8], password: &[u8], comment: &[u8], group: &[u8]) -> Result<()> {
        self.change(|model| {
            let object = self.add(model, Kind::User, name, comment)?;
            object.info1 = Some(0);
            object.slots.set_present(user::INTERNET, true);
            let id = object.id;
            model.set_password(id, password)
        })?;
        if group.is_empty() { Ok(()) } else { self.set_member(name, group, true) }
    }

    pub fn create_group(&self, name: &[u8], comment: &[u8]) -> Result<()> {
        self.change(|model| self.add(model, Kind::Group, name, comment).map(drop))
    }

    pub fn set_member(&self, user: &[u8], group: &[u8], is_member: bool) -> Result<()> {
        self.change(|model| {
            let (user, group) = (model.find(Kind::User, user)?.id, model.group_named(group)?);
            match model.get(group) {
                Ok(group) => self.require(model, group, ADS_PERMISSION_ALTER)?,
                Err(_) => self.require_administrator("choose the members of a role")?,
            }
            model.set_member(user, group, is_member)
        })
    }

    pub(super) fn change_own_password(&self, old: &[u8], new: &[u8]) -> Result<()> {
        self.change(|model| match self.login.user {
            User::Anonymous => Err(Error::new(AE_ILLEGAL_USER_OPERATION, "An anonymous user has no password.")),
            who if !model.is_password(who, Proof::Password(old)) => {
                Err(Error::new(AE_INVALID_PASSWORD, "The old password is wrong."))
            }
            User::Administrator => model.set_password(DATABASE, new),
            User::Named(id) => model.set_password(id, new),
        })?;
        *self.login.password.lock().unwrap_or_else(PoisonError::into_inner) = new.to_vec();
        Ok(())
    }
}
