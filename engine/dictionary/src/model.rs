//! A dictionary at one moment: its objects, and its security.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use apace_value::{Error, Result, ace};

use crate::replication::Replication;
use crate::security::Security;
use crate::{ADMINISTRATOR, DATABASE, Id, Kind, Object, ROLES, shown};

#[derive(Clone, Debug)]
pub struct Model {
    path: PathBuf,
    pub(crate) objects: BTreeMap<Id, Object>,
    /// Each object after its parent.
    family: BTreeSet<(Id, Id)>,
    pub(crate) next_id: Id,
    pub(crate) security: Security,
    pub(crate) replication: Replication,
}

impl Model {
    pub(crate) fn new(path: &Path, objects: Vec<Object>, next_id: Id) -> Self {
        let family = objects.iter().map(|object| (object.parent, object.id)).collect();
        let objects = objects.into_iter().map(|object| (object.id, object)).collect();
        Self {
            path: path.to_owned(),
            objects,
            family,
            next_id,
            security: Security::default(),
            replication: Replication::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// A dictionary without it does not open, and it cannot be removed.
    pub fn database(&self) -> &Object {
        &self.objects[&DATABASE]
    }

    pub fn get(&self, id: Id) -> Result<&Object> {
        self.objects.get(&id).ok_or_else(|| gone(id))
    }

    /// Only [`Self::rename`] may change the name, and nothing the ID, the parent or the kind.
    pub fn get_mut(&mut self, id: Id) -> Result<&mut Object> {
        self.objects.get_mut(&id).ok_or_else(|| gone(id))
    }

    /// In the order of their making.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.objects.values().filter(move |object| object.kind == kind && self.objects.contains_key(&object.parent))
    }

    fn family_of(&self, parent: Id) -> impl Iterator<Item = &Object> {
        self.family.range((parent, Id::MIN)..=(parent, Id::MAX)).map(|(_, id)| &self.objects[id])
    }

    /// In the order of their making.
    pub fn children(&self, parent: Id, kind: Kind) -> impl Iterator<Item = &Object> {
        self.family_of(parent).filter(move |object| object.kind == kind)
    }

    /// The database's own objects share one set of names, whatever their kind.
    pub fn named(&self, name: &[u8]) -> Option<&Object> {
        self.family_of(DATABASE).find(|object| object.is_named(name))
    }

    pub fn find_in(&self, parent: Id, kind: Kind, name: &[u8]) -> Result<&Object> {
        let missing = || bad_name(format!("The dictionary has no {} {}.", kind.noun(), shown(name)));
        self.children(parent, kind).find(|object| object.is_named(name)).ok_or_else(missing)
    }

    pub fn find(&self, kind: Kind, name: &[u8]) -> Result<&Object> {
        self.find_in(DATABASE, kind, name)
    }

    pub fn table_or_view(&self, name: &[u8]) -> Result<&Object> {
        self.find(Kind::View, name).or_else(|_| self.find(Kind::Table, name))
    }

    /// The object has no slots yet.
    pub fn add(&mut self, parent: Id, kind: Kind, name: &[u8], comment: &[u8]) -> Result<&mut Object> {
        let (id, name) = (self.next_id, self.free_name(parent, kind, name)?);
        self.next_id = id.checked_add(1).ok_or_else(|| gone(id))?;
        self.family.insert((parent, id));
        let (slots, comment) = (Default::default(), comment.to_vec());
        Ok(self.objects.entry(id).or_insert(Object {
            id,
            parent,
            kind,
            name,
            slots,
            info1: None,
            info2: None,
            comment,
        }))
    }

    pub fn rename(&mut self, id: Id, name: &[u8]) -> Result<()> {
        let object = self.get(id)?;
        let name = match object.is_named(name) {
            true => name.trim_ascii_end().to_vec(),
            false => self.free_name(object.parent, object.kind, name)?,
        };
        self.get_mut(id).map(|object| object.name = name)
    }

    /// The name as it would be stored.
    pub fn free_name(&self, parent: Id, kind: Kind, name: &[u8]) -> Result<Vec<u8>> {
        let name = name.trim_ascii_end();
        if !(1..=ace::ADS_DD_MAX_OBJECT_NAME_LEN as usize).contains(&name.len()) || name.contains(&0) {
            return Err(bad_name(format!("The name of a {} has 1 to 200 characters.", kind.noun())));
        }
        let mut reserved = ROLES.iter().map(|role| role.1).chain([ADMINISTRATOR]).filter(|_| parent == DATABASE);
        let is_rival = |other: &Object| other.is_named(name) && (parent == DATABASE || other.kind == kind);
        if reserved.any(|word| word.as_bytes().eq_ignore_ascii_case(name)) || self.family_of(parent).any(is_rival) {
            return Err(bad_name(format!("The name {} is taken.", shown(name))));
        }
        Ok(name.to_vec())
    }

    /// With all that it owns, and all rights on them.
    pub fn remove(&mut self, id: Id) {
        let strays = self.all(Kind::Permission).filter(|right| right.info1 == Some(id));
        let mut doomed: Vec<Id> = strays.map(|right| right.id).chain([id]).collect();
        while let Some(id) = doomed.pop() {
            let Some(object) = self.objects.get(&id).filter(|_| id != DATABASE) else { continue };
            self.family.remove(&(object.parent, id));
            self.objects.remove(&id);
            doomed.extend(self.family_of(id).map(|child| child.id));
        }
        self.forget_absent();
    }

    pub(crate) fn forget_absent(&mut self) {
        self.security.retain(|id| id < 0 || self.objects.contains_key(&id));
    }
}

fn gone(id: Id) -> Error {
    Error::new(ace::AE_INVALID_OBJECT_ID, format!("The dictionary has no object {id}."))
}

pub(crate) fn bad_name(detail: String) -> Error {
    Error::new(ace::AE_INVALID_OBJECT_NAME, detail)
}
