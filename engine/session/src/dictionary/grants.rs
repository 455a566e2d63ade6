//! Granting and revoking rights, and telling who has them.

use apace_dictionary::{DATABASE, Id, Kind, Model, PUBLIC, Rights, Target, User, shown};
use apace_table::Grant;
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::objects::bad_type;
use super::{Address, DATA_RIGHTS, Database, denied};

/// The kinds of object that a user may be given the right to create, as `system.permissions` names them.
pub(super) const CREATABLE: [(u32, &str); 10] = [
    (ADS_DD_TABLE_OBJECT, "TABLE"),
    (ADS_DD_VIEW_OBJECT, "VIEW"),
    (ADS_DD_USER_OBJECT, "USER"),
    (ADS_DD_USER_GROUP_OBJECT, "USER GROUP"),
    (ADS_DD_PROCEDURE_OBJECT, "PROCEDURE"),
    (ADS_DD_FUNCTION_OBJECT, "FUNCTION"),
    (ADS_DD_PACKAGE_OBJECT, "PACKAGE"),
    (ADS_DD_LINK_OBJECT, "LINK"),
    (ADS_DD_PUBLICATION_OBJECT, "PUBLICATION"),
    (ADS_DD_SUBSCRIPTION_OBJECT, "SUBSCRIPTION"),
];

/// What the API's rights are on. Without a name it is the making of such objects, or the database.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub object_type: u32,
    pub name: &'a [u8],
    pub parent: &'a [u8],
}

impl Subject<'_> {
    fn creation(&self) -> Result<Target> {
        let known = CREATABLE.iter().find(|kind| kind.0 == self.object_type);
        known.map(|kind| Target::New(kind.0)).ok_or_else(|| bad_type(self.object_type))
    }

    fn object(&self, model: &Model) -> Result<Target> {
        let has_rights = |kind: &Kind| !matches!(kind, Kind::Key | Kind::IndexFile | Kind::Trigger | Kind::Permission);
        let kind = Kind::from_number(self.object_type).filter(has_rights).ok_or_else(|| bad_type(self.object_type))?;
        Address { kind, parent: self.parent, name: self.name }.find(model).map(|object| Target::Object(object.id))
    }
}

fn holder_named(model: &Model, name: &[u8]) -> Result<Id> {
    let missing = |_| Error::new(AE_INVALID_OBJECT_NAME, format!("There is no user or group {}.", shown(name)));
    model.find(Kind::User, name).map(|user| user.id).or_else(|_| model.group_named(name)).map_err(missing)
}

impl Database {
    /// `bits` may include `ADS_PERMISSION_WITH_GRANT`.
    pub fn change_rights(&self, subject: Subject, grantee: &[u8], bits: u32, is_revoke: bool) -> Result<()> {
        self.change(|model| {
            let is_creation = subject.name.is_empty() && subject.object_type != ADS_DD_DATABASE_OBJECT;
            let target = if is_creation { subject.creation() } else { subject.object(model) }?;
            let (bits, concerns_option) = match bits {
                ADS_PERMISSION_ALL => (bits, false),
                ADS_PERMISSION_ALL_WITH_GRANT => (ADS_PERMISSION_ALL, true),
                _ => (bits & !ADS_PERMISSION_WITH_GRANT, bits & ADS_PERMISSION_WITH_GRANT != 0),
            };
            self.change_one(model, target, grantee, bits, [is_revoke, concerns_option])
        })
    }

    /// Replaces the rights to use an object with those of the letters R, W, X, L and I.
    pub fn set_rights_by_letters(&self, name: &[u8], grantee: &[u8], letters: &[u8]) -> Result<()> {
        let bits_of = |letter: &u8| match letter.to_ascii_uppercase() {
            b'R' => Ok(ADS_PERMISSION_READ),
            b'W' => Ok(ADS_PERMISSION_UPDATE | ADS_PERMISSION_INSERT | ADS_PERMISSION_DELETE),
            b'X' => Ok(ADS_PERMISSION_EXECUTE),
            b'L' => Ok(ADS_PERMISSION_LINK_ACCESS),
            b'I' => Ok(ADS_PERMISSION_INHERIT),
            _ => Err(Error::new(AE_INVALID_OBJECT_RIGHT, format!("{} names no right.", letter.escape_ascii()))),
        };
        let bits = letters.iter().try_fold(0, |bits, letter| bits_of(letter).map(|more| bits | more))?;
        self.change(|model| {
            let missing =
                || Error::new(AE_INVALID_OBJECT_NAME, format!("The dictionary has no object {}.", shown(name)));
            let target = Target::Object(model.named(name).ok_or_else(missing)?.id);
            let old = model.granted_rights(holder_named(model, grantee)?, target).held;
            self.change_one(model, target, grantee, old & (DATA_RIGHTS | ADS_PERMISSION_INHERIT), [true, false])?;
            self.change_one(model, target, grantee, bits, [false, false])
        })
    }

    pub(crate) fn run_grant(&self, grant: &Grant) -> Result<()> {
        self.change(|model| {
            let missing =
                |name| Error::new(AE_NO_OBJECT_FOUND, format!("The dictionary has no object {}.", shown(name)));
            let object =
                grant.object.map(|name| model.named(name).map(|object| object.id).ok_or_else(|| missing(name)));
            let object = object.transpose()?.unwrap_or(DATABASE);
            grant.privileges.iter().try_for_each(|privilege| {
                let target = match (privilege.creates, privilege.column) {
                    (Some(kind), _) => Target::New(kind),
                    (_, Some(column)) => Target::Object(model.find_in(object, Kind::Field, column)?.id),
                    _ => Target::Object(object),
                };
                self.change_one(model, target, grant.grantee, privilege.bits, [grant.is_revoke, grant.concerns_option])
            })
        })
    }

    fn change_one(
        &self,
        model: &mut Model,
        target: Target,
        grantee: &[u8],
        bits: u32,
        [is_revoke, concerns_option]: [bool; 2],
    ) -> Result<()> {
        let (holder, own) = (holder_named(model, grantee)?, model.rights(self.user(), target).grantable);
        if holder < 0 && holder != PUBLIC {
            return Err(Error::new(AE_INVALID_OBJECT_TYPE, format!("The rights of {} are fixed.", shown(grantee))));
        }
        let is_user = model.get(holder).is_ok_and(|holder| holder.kind == Kind::User);
        let possible = model.possible_rights(target) | if is_user { ADS_PERMISSION_INHERIT } else { 0 };
        let bits = if bits == ADS_PERMISSION_ALL { possible & own } else { bits };
        if bits & !possible != 0 {
            return Err(Error::new(
                AE_INVALID_OBJECT_RIGHT,
                format!("There are no rights {:#x} to give here.", bits & !possible),
            ));
        } else if bits & !own != 0 || own == 0 {
            return Err(denied("pass on those rights"));
        }
        // A right on one column shows on its table, and must not be passed on for all of them.
        if let Target::Object(id) = target
            && model.children(id, Kind::Field).any(|field| {
                bits & apace_dictionary::COLUMN_RIGHTS & !model.rights(self.user(), Target::Object(field.id)).grantable
                    != 0
            })
        {
            return Err(denied("pass on those rights for every column"));
        }
        let grantable = if concerns_option { bits & !ADS_PERMISSION_INHERIT } else { 0 };
        match is_revoke {
            true => model.revoke(holder, target, Rights { held: if concerns_option { 0 } else { bits }, grantable }),
            false => model.grant(holder, target, Rights { held: bits, grantable }),
        }
        Ok(())
    }

    /// `question` is one of the `ADS_GET_PERMISSIONS_` values, or else asks for the rights held.
    pub fn permissions(&self, subject: Subject, grantee: &[u8], inherited: bool, question: u32) -> Result<u32> {
        let model = self.model()?;
        let is_creation = matches!(question, ADS_GET_PERMISSIONS_CREATE | ADS_GET_PERMISSIONS_CREATE_WITH_GRANT);
        let target = if is_creation { subject.creation() } else { subject.object(&model) }?;
        let rights = match model.user_named(grantee) {
            Ok(User::Named(user)) if !self.sees(&model, model.get(user)?) => {
                return Err(denied("read another user's rights"));
            }
            Ok(User::Administrator) if is_creation => {
                model.rights(User::Administrator, target).only(ADS_PERMISSION_CREATE)
            }
            Ok(user) if inherited || user == User::Administrator => model.rights(user, target),
            _ => model.granted_rights(holder_named(&model, grantee)?, target),
        };
        let wants_option = matches!(question, ADS_GET_PERMISSIONS_WITH_GRANT | ADS_GET_PERMISSIONS_CREATE_WITH_GRANT);
        Ok(if wants_option { rights.grantable } else { rights.held })
    }
}
