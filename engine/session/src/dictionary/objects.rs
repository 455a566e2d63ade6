//! What holds for objects of any kind: who sees them, finding, renaming and removing them.

use apace_dictionary::{Kind, Model, Object, Relation, User};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::{Address, Database};

impl Database {
    /// Whether the user may know of the object.
    pub(super) fn sees(&self, model: &Model, object: &Object) -> bool {
        let sees = |id| model.get(id).is_ok_and(|other| self.sees(model, other));
        match object.kind {
            _ if model.is_administrator(self.user()) => true,
            Kind::Database | Kind::Group => true,
            Kind::User if self.user() == User::Named(object.id) => true,
            Kind::Key | Kind::IndexFile | Kind::Trigger => {
                model.get(object.parent).is_ok_and(|owner| self.held(model, owner.id) != 0)
            }
            Kind::Relation => sees(Relation::of(object).parent) && sees(Relation::of(object).child),
            Kind::Field | Kind::Function => {
                self.held(model, object.id) != 0
                    || self.require_alter(model, object).is_ok()
                    || object.kind == Kind::Function && self.held(model, object.parent) & ADS_PERMISSION_EXECUTE != 0
            }
            _ => self.held(model, object.id) != 0,
        }
    }

    pub(super) fn visible<'m>(&'m self, model: &'m Model, kind: Kind) -> impl Iterator<Item = &'m Object> {
        model.all(kind).filter(|object| self.sees(model, object))
    }

    /// A part of a table is altered by the right on the table.
    pub(crate) fn require_alter(&self, model: &Model, object: &Object) -> Result<()> {
        let on = |id| self.require(model, model.get(id)?, ADS_PERMISSION_ALTER);
        match object.kind {
            Kind::Field | Kind::Key | Kind::IndexFile | Kind::Trigger => on(object.parent),
            Kind::Relation => on(Relation::of(object).parent).and(on(Relation::of(object).child)),
            Kind::Function if model.get(object.parent)?.kind == Kind::Package => {
                on(object.id).or_else(|_| on(object.parent))
            }
            _ => on(object.id),
        }
    }

    /// The names that `AdsDDFindFirstObject` gives for a type.
    pub fn find_objects(&self, object_type: u32, parent: &[u8]) -> Result<Vec<Vec<u8>>> {
        let model = &*self.model()?;
        let of = |kinds: &[Kind]| kinds.iter().flat_map(|&kind| model.all(kind)).collect::<Vec<_>>();
        let found = match (object_type, Kind::from_number(object_type)) {
            (ADS_DD_VIEW_OR_TABLE_OBJECT, _) => of(&[Kind::Table, Kind::View]),
            (ADS_DD_TABLE_VIEW_OR_LINK_OBJECT, _) => of(&[Kind::Table, Kind::View, Kind::Link]),
            (ADS_DD_PUBLICATION_OBJECT | ADS_DD_SUBSCRIPTION_OBJECT, _) => Vec::new(),
            (ADS_DD_ARTICLE_OBJECT, _) => return Err(Error::new(AE_INVALID_OBJECT_NAME, "Apace has no publications.")),
            (_, Some(Kind::Group)) => return Ok(model.groups().map(|group| group.1.to_vec()).collect()),
            (_, Some(Kind::Field)) => model.fields(model.find(Kind::Table, parent)?.id),
            (_, Some(kind @ (Kind::Key | Kind::IndexFile))) => {
                model.children(model.find(Kind::Table, parent)?.id, kind).collect()
            }
            (ADS_DD_QUALIFIED_TRIGGER_OBJ, _) | (_, Some(Kind::Trigger)) if parent.is_empty() => of(&[Kind::Trigger]),
            (ADS_DD_QUALIFIED_TRIGGER_OBJ, _) | (_, Some(Kind::Trigger)) => {
                model.children(model.table_or_view(parent)?.id, Kind::Trigger).collect()
            }
            (_, Some(Kind::User)) if !parent.is_empty() => {
                let group = model.group_named(parent)?;
                model.all(Kind::User).filter(|user| model.is_member(user.id, group)).collect()
            }
            (_, Some(Kind::Function)) if !parent.is_empty() => {
                model.children(model.find(Kind::Package, parent)?.id, Kind::Function).collect()
            }
            (_, None | Some(Kind::Database | Kind::Permission)) => return Err(bad_type(object_type)),
            (_, Some(kind)) => model.children(apace_dictionary::DATABASE, kind).collect(),
        };
        let name = |object: &Object| match object_type {
            ADS_DD_QUALIFIED_TRIGGER_OBJ => Ok([&model.get(object.parent)?.name[..], b"::", &object.name].concat()),
            _ => Ok(object.name.clone()),
        };
        found.into_iter().filter(|object| self.sees(model, object)).map(name).collect()
    }

    /// Any but a table or a part of one.
    pub fn remove_object(&self, kind: Kind, name: &[u8]) -> Result<()> {
        self.change(|model| {
            if kind == Kind::Group && model.group_named(name)? < 0 {
                return Err(super::denied("drop a role"));
            }
            let object = Address::of(kind, name).find(model)?;
            match kind {
                Kind::Relation | Kind::Trigger => self.require_alter(model, object)?,
                _ => self.require(model, object, ADS_PERMISSION_DROP)?,
            }
            model.remove(object.id);
            Ok(())
        })
    }

    pub fn rename_object(&self, object_type: u32, name: &[u8], new_name: &[u8], options: u32) -> Result<()> {
        let is_part =
            |kind: &Kind| matches!(kind, Kind::Field | Kind::Key | Kind::IndexFile | Kind::Database | Kind::Permission);
        let kind = Kind::from_number(object_type).filter(|kind| !is_part(kind)).ok_or_else(|| bad_type(object_type))?;
        if kind == Kind::Table && options & ADS_KEEP_TABLE_FILE_NAME == 0 {
            return self.rename_with_files(name, new_name);
        }
        // A trigger's or function's new name may repeat its owner's.
        let is_owned = matches!(kind, Kind::Trigger | Kind::Function);
        let new_name = new_name.rsplit(|&byte| is_owned && byte == b':').next().unwrap_or(new_name);
        self.change(|model| {
            let object = Address::of(kind, name).find(model)?;
            self.require_alter(model, object)?;
            model.rename(object.id, new_name)
        })
    }
}

pub(super) fn bad_type(object_type: u32) -> Error {
    Error::new(AE_INVALID_OBJECT_TYPE, format!("This call takes no object of type {object_type}."))
}
