//! Who may do what. The bits are the API's `ADS_PERMISSION_` ones.

use apace_value::ace::{
    ADS_PERMISSION_ALTER as ALTER, ADS_PERMISSION_CREATE as CREATE, ADS_PERMISSION_DELETE as DELETE,
    ADS_PERMISSION_DROP as DROP, ADS_PERMISSION_EXECUTE as EXECUTE, ADS_PERMISSION_INHERIT as INHERIT,
    ADS_PERMISSION_INSERT as INSERT, ADS_PERMISSION_LINK_ACCESS as ACCESS, ADS_PERMISSION_READ as READ,
    ADS_PERMISSION_UPDATE as UPDATE,
};
use apace_value::{Error, Result, ace};

use crate::{Id, Kind, Model};

pub const ADMINS: Id = -1;
/// Every user is in it.
pub const PUBLIC: Id = -4;
/// The groups that every dictionary has. Security files hold their IDs.
pub const ROLES: [(Id, &str); 6] = [
    (ADMINS, "DB:Admin"),
    (-2, "DB:Backup"),
    (-3, "DB:Debug"),
    (PUBLIC, "DB:Public"),
    (-5, "SERVER:Admin"),
    (-6, "SERVER:Monitor"),
];
pub const COLUMN_RIGHTS: u32 = READ | UPDATE | INSERT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    Administrator,
    Anonymous,
    Named(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Object(Id),
    /// The making of objects of a kind, by its number.
    New(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights {
    pub held: u32,
    /// Those that the holder may pass on.
    pub grantable: u32,
}

impl std::ops::BitOr for Rights {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { held: self.held | other.held, grantable: self.grantable | other.grantable }
    }
}

impl Rights {
    pub fn only(self, bits: u32) -> Self {
        Self { held: self.held & bits, grantable: self.grantable & bits }
    }
}

impl Model {
    /// A group of the dictionary's own, or a role.
    pub fn group_named(&self, name: &[u8]) -> Result<Id> {
        let role = ROLES.iter().find(|role| role.1.as_bytes().eq_ignore_ascii_case(name));
        role.map_or_else(|| self.find(Kind::Group, name).map(|group| group.id), |role| Ok(role.0))
    }

    /// Each with its name. The roles come last.
    pub fn groups(&self) -> impl Iterator<Item = (Id, &[u8])> {
        self.all(Kind::Group)
            .map(|group| (group.id, &group.name[..]))
            .chain(ROLES.map(|(id, name)| (id, name.as_bytes())))
    }

    pub fn is_member(&self, user: Id, group: Id) -> bool {
        group == PUBLIC || self.security.members.contains(&(user, group))
    }

    pub fn set_member(&mut self, user: Id, group: Id, is_member: bool) -> Result<()> {
        let members = &mut self.security.members;
        match is_member {
            _ if group == PUBLIC => Err(Error::new(ace::AE_INVALID_OBJECT_NAME, "Every user is in DB:Public.")),
            true if !members.insert((user, group)) => Err(Error::new(ace::AE_ALREADY_MEMBER_OF_GROUP, "")),
            false if !members.remove(&(user, group)) => Err(Error::new(ace::AE_NOT_MEMBER_OF_GROUP, "")),
            _ => Ok(()),
        }
    }

    pub fn is_administrator(&self, who: User) -> bool {
        who == User::Administrator || matches!(who, User::Named(id) if self.is_member(id, ADMINS))
    }

    fn kind_of(&self, target: Target) -> Option<Kind> {
        if let Target::Object(id) = target { self.get(id).ok().map(|object| object.kind) } else { None }
    }

    /// The rights that there are on the target, besides that of inheriting.
    pub fn possible_rights(&self, target: Target) -> u32 {
        match self.kind_of(target) {
            _ if matches!(target, Target::New(_)) => CREATE,
            Some(Kind::Table | Kind::View) => COLUMN_RIGHTS | DELETE | ALTER | DROP,
            Some(Kind::Field) => COLUMN_RIGHTS,
            Some(Kind::Procedure | Kind::Function | Kind::Package) => EXECUTE | ALTER | DROP,
            Some(Kind::Link) => ACCESS | ALTER | DROP,
            Some(Kind::Database) => ALTER,
            _ => ALTER | DROP,
        }
    }

    /// A user inherits from its groups until that is revoked.
    fn usual_rights(&self, holder: Id) -> Rights {
        let is_user = self.get(holder).is_ok_and(|holder| holder.kind == Kind::User);
        Rights { held: if is_user { INHERIT } else { 0 }, grantable: 0 }
    }

    fn entry(&self, holder: Id, target: Target) -> Rights {
        self.security.rights.get(&(holder, target)).copied().unwrap_or_else(|| self.usual_rights(holder))
    }

    fn set_entry(&mut self, holder: Id, target: Target, rights: Rights) {
        match rights == self.usual_rights(holder) {
            true => self.security.rights.remove(&(holder, target)),
            false => self.security.rights.insert((holder, target), rights),
        };
    }

    fn columns_of(&self, target: Target) -> Vec<Target> {
        let Target::Object(id) = target else { return Vec::new() };
        self.children(id, Kind::Field).map(|field| Target::Object(field.id)).collect()
    }

    fn table_of(&self, target: Target) -> Option<Target> {
        let Target::Object(id) = target else { return None };
        self.get(id).ok().filter(|object| object.kind == Kind::Field).map(|field| Target::Object(field.parent))
    }

    /// What was granted to a user or group itself. A right on a table is one on each of its columns, and a right on
    /// any column shows on the table.
    pub fn granted_rights(&self, holder: Id, target: Target) -> Rights {
        let own = self.entry(holder, target);
        match self.table_of(target) {
            _ if holder == ADMINS => self.rights(User::Administrator, target).only(!INHERIT),
            Some(table) => own.only(COLUMN_RIGHTS) | self.entry(holder, table).only(COLUMN_RIGHTS | INHERIT),
            None => {
                let columns = self.columns_of(target).into_iter();
                columns.fold(own, |rights, column| rights | self.entry(holder, column).only(COLUMN_RIGHTS))
            }
        }
    }

    /// With those of the user's groups.
    pub fn rights(&self, who: User, target: Target) -> Rights {
        match who {
            _ if self.is_administrator(who) => {
                let all = self.possible_rights(target) | INHERIT;
                Rights { held: all, grantable: all }
            }
            User::Named(id) if self.get(id).is_ok() => {
                let own = self.granted_rights(id, target);
                let groups = self.security.members.range((id, Id::MIN)..=(id, Id::MAX)).map(|member| member.1);
                let groups = groups.chain([PUBLIC]).filter(|_| own.held & INHERIT != 0);
                groups.fold(own, |rights, group| rights | self.granted_rights(group, target))
            }
            _ => Rights::default(),
        }
    }

    pub fn grant(&mut self, holder: Id, target: Target, rights: Rights) {
        self.set_entry(holder, target, self.entry(holder, target) | rights);
    }

    pub fn revoke(&mut self, holder: Id, target: Target, Rights { held, grantable }: Rights) {
        let without =
            |rights: Rights| Rights { held: rights.held & !held, grantable: rights.grantable & !(held | grantable) };
        if let Some(table) = self.table_of(target) {
            // The other columns keep what they had through the table.
            let whole = self.entry(holder, table);
            for column in self.columns_of(table) {
                self.grant(holder, column, whole.only((held | grantable) & COLUMN_RIGHTS));
            }
            self.set_entry(holder, table, without(whole));
        }
        for column in self.columns_of(target) {
            self.set_entry(holder, column, without(self.entry(holder, column)) | self.usual_rights(holder));
        }
        self.set_entry(holder, target, without(self.entry(holder, target)));
    }
}
