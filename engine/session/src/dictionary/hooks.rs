//! The dictionary's side of the write path: rights, rules, integrity and triggers, for one open table.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use apace_dictionary::slot::field as slot;
use apace_dictionary::{COLUMN_RIGHTS, Id, Kind, Model, Object, Relation, change_count, shown};
use apace_storage::Field;
use apace_table::{Action, Cursor, Event, Hooks, RowWrite, Table};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::constraints::Rules;
use super::integrity::Family;
use super::tables::file_name;
use super::{Database, denied, structure, triggers};

pub(super) struct TableHooks {
    pub database: Database,
    pub id: Id,
    name: Vec<u8>,
    /// Without these hooks.
    pub table: Table,
    /// As they were at the open.
    rights: u32,
    /// By offset, for the fields that have fewer than the table.
    field_rights: Vec<(usize, u32)>,
    /// A subscription that would miss the changes. The vendor's local server does not replicate either.
    subscriber: Option<Vec<u8>>,
    /// Off for the tables that a cascade writes, which it has checked as a whole.
    checks_integrity: bool,
    known: Mutex<Arc<Known>>,
    /// Taken out while it is in use.
    family: Mutex<Family>,
}

/// What the dictionary says of the table, until this process next changes a dictionary.
pub(super) struct Known {
    changes: u64,
    pub model: Arc<Model>,
    index_files: Arc<[PathBuf]>,
    /// A reader never needs these.
    rules: OnceLock<Result<Rules>>,
    relations: OnceLock<Vec<Relation>>,
}

impl Known {
    fn new(model: Arc<Model>, object: &Object, changes: u64) -> Arc<Self> {
        let index_files = structure::extra_indexes(&model, object).map(|file| model.file_of(file)).collect();
        Arc::new(Self { changes, model, index_files, rules: OnceLock::new(), relations: OnceLock::new() })
    }
}

impl std::fmt::Debug for TableHooks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shown(&self.name))
    }
}

pub(super) fn right_for(event: Event) -> (u32, &'static str) {
    match event {
        Event::Insert => (ADS_PERMISSION_INSERT, "insert into"),
        Event::Update => (ADS_PERMISSION_UPDATE, "update"),
        Event::Delete => (ADS_PERMISSION_DELETE, "delete from"),
    }
}

impl TableHooks {
    pub fn new(database: &Database, model: &Arc<Model>, object: &Object, table: &Table) -> Self {
        let rights = database.held(model, object.id);
        let is_bound = model.verifies_rights() && !model.is_administrator(database.user());
        let rights_on = |field: &Field| {
            let listed = model.find_in(object.id, Kind::Field, &field.name);
            (field.offset, listed.map_or(0, |listed| database.held(model, listed.id)))
        };
        let field_rights = table.layout().fields.iter().filter(|_| is_bound).map(rights_on);
        Self {
            database: database.clone(),
            id: object.id,
            name: object.name.clone(),
            table: table.clone(),
            rights,
            field_rights: field_rights.filter(|&(_, own)| own != rights & COLUMN_RIGHTS).collect(),
            subscriber: model
                .subscriber_of(object.id)
                .filter(|_| !database.connection.is_local_only())
                .map(<[u8]>::to_vec),
            checks_integrity: true,
            known: Known::new(model.clone(), object, change_count()).into(),
            family: Mutex::default(),
        }
    }

    pub fn for_cascades(self) -> Self {
        Self { checks_integrity: false, ..self }
    }

    pub fn known(&self) -> Result<Arc<Known>> {
        let slot = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let (known, changes) = (slot().clone(), change_count());
        if known.changes == changes {
            return Ok(known);
        }
        let model = self.database.model()?;
        let known = Known::new(model.clone(), model.get(self.id)?, changes);
        *slot() = known.clone();
        Ok(known)
    }

    fn with_rules<T>(&self, check: impl FnOnce(&Rules) -> Result<T>) -> Result<T> {
        let known = self.known()?;
        let compile = || Rules::new(&known.model, self.id, &self.table, &self.database.connection.settings()?);
        check(known.rules.get_or_init(compile).as_ref().map_err(Error::clone)?)
    }

    fn hides_any(&self) -> bool {
        self.table.layout().fields.iter().any(|field| self.hides(field))
    }

    /// Checks the relations, and writes the row.
    fn write_checked(&self, write: &mut RowWrite) -> Result<()> {
        let known = self.known()?;
        let relations = known.relations.get_or_init(|| known.model.relations().collect());
        let is_related = relations.iter().any(|relation| [relation.parent, relation.child].contains(&self.id));
        if !is_related || !self.checks_integrity || !self.database.login.enforces_integrity.load(Ordering::Relaxed) {
            return write.perform();
        }
        let slot = || self.family.lock().unwrap_or_else(PoisonError::into_inner);
        let mut family = std::mem::take(&mut *slot());
        let written = family.write(self, &known.model, relations, write);
        *slot() = family;
        written
    }

    fn permit_order_change(&self, name: &[u8]) -> Result<()> {
        let model = &self.known()?.model;
        model.find_in(self.id, Kind::Key, name).map_or(Ok(()), |key| {
            self.database.require(model, model.get(self.id)?, ADS_PERMISSION_ALTER)?;
            model.check_unrelated(key)
        })
    }
}

impl Hooks for TableHooks {
    fn name(&self) -> &[u8] {
        &self.name
    }

    fn rights(&self, field: Option<&Field>) -> u32 {
        let own = field.and_then(|field| self.field_rights.iter().find(|own| own.0 == field.offset));
        own.map_or(self.rights, |own| self.rights & !COLUMN_RIGHTS | own.1)
    }

    fn hides(&self, field: &Field) -> bool {
        self.rights(Some(field)) & ADS_PERMISSION_READ == 0
    }

    fn index_files(&self) -> Result<Arc<[PathBuf]>> {
        Ok(self.known()?.index_files.clone())
    }

    fn primary_key(&self) -> Result<Option<Vec<u8>>> {
        let model = &self.known()?.model;
        model.get(self.id)?.primary_key().map(|key| model.get(key).map(|key| key.name.clone())).transpose()
    }

    fn requirement(&self, field: &Field) -> Result<(bool, Option<Vec<u8>>)> {
        let known = self.known()?;
        let slots = known.model.find_in(self.id, Kind::Field, &field.name).map(|listed| &listed.slots);
        Ok(slots
            .map_or((false, None), |slots| (slots.has(slot::NOT_NULL), slots.text(slot::DEFAULT).map(<[u8]>::to_vec))))
    }

    fn permit(&self, action: Action) -> Result<()> {
        let name = shown(&self.name);
        match action {
            Action::Change(event) | Action::Set(event, _) if self.rights & right_for(event).0 == 0 => {
                Err(denied(format_args!("{} table {name}", right_for(event).1)))
            }
            Action::Set(event, field) if self.rights(Some(field)) & right_for(event).0 == 0 => {
                let detail = format!("The user lacks the right to set column {} of {name}.", shown(&field.name));
                Err(Error::new(AE_COLUMN_PERMISSION_DENIED, detail))
            }
            Action::Change(_) | Action::Set(..) if let Some(subscriber) = &self.subscriber => {
                let cause = format!("Apace cannot replicate table {name} for subscription {}", shown(subscriber));
                let advice = "Disable that with the vendor's engine, or connect with ADS_LOCAL_SERVER alone";
                Err(Error::new(AE_NOT_IMPLEMENTED, format!("{cause}. {advice}.")))
            }
            Action::Pack | Action::Zap if self.rights & ADS_PERMISSION_DELETE == 0 => {
                Err(Error::new(AE_TABLE_READONLY, format!("The user lacks the right to delete from table {name}.")))
            }
            Action::Zap if let Some(rule) = self.known()?.model.relations().find(|rule| rule.parent == self.id) => {
                Err(Error::new(AE_RI_RULE_EXISTS, format!("Table {name} is the parent in rule {}.", shown(&rule.name))))
            }
            Action::AddOrder(_) | Action::ReadAll if self.hides_any() => {
                Err(denied(format_args!("read all of {name}")))
            }
            Action::AddOrder(order) | Action::RemoveOrder(order) => self.permit_order_change(order),
            _ => Ok(()),
        }
    }

    fn fill_defaults(&self, record: &mut [u8]) -> Result<()> {
        self.with_rules(|rules| rules.fill_defaults(record))
    }

    fn check_field(&self, field: &Field, record: &[u8]) -> Result<()> {
        self.with_rules(|rules| rules.check_field(field, record))
    }

    fn limits(&self, field: &Field) -> bool {
        self.with_rules(|rules| Ok(rules.limits(field))).unwrap_or(true)
    }

    fn write(&self, write: &mut RowWrite) -> Result<()> {
        self.permit(Action::Change(write.event))?;
        if !self.field_rights.is_empty() || write.event == Event::Delete && self.rights & ADS_PERMISSION_UPDATE == 0 {
            // Not every way to change a record goes through a setter.
            let setting = if write.event == Event::Insert { Event::Insert } else { Event::Update };
            let mut changed = self.table.layout().fields.iter().filter(|field| write.is_changed(field));
            changed.try_for_each(|field| self.permit(Action::Set(setting, field)))?;
        }
        if !self.table.layout().is_deleted(write.new_record()) {
            let is_null = |field: &Field| write.is_null(field);
            self.with_rules(|rules| rules.check_row(write.new_record(), write.record_number(), is_null))?;
        }
        triggers::around(&self.database, &self.known()?.model, self.id, write, |write| self.write_checked(write))
    }

    fn note_orders(&self, cursor: &mut Cursor, made: Option<&Path>) -> Result<()> {
        let mut orders = cursor.all_orders()?;
        // The index of a user who may not alter the table is that user's own affair.
        let may_list = self.rights & ADS_PERMISSION_ALTER != 0;
        self.database.change(|model| {
            let is_listed = |path: &Path| model.find_in(self.id, Kind::IndexFile, &file_name(path)).is_ok();
            orders.retain(|order| {
                is_listed(order.path())
                    || made.is_some_and(|made| made.as_os_str().eq_ignore_ascii_case(order.path()))
                        && (may_list || order.is_structural())
            });
            structure::record_orders(model, self.id, &orders)
        })
    }
}
