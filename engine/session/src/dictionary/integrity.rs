//! Referential integrity. A write first finds, locks and checks every row that it reaches, and only then changes any.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use apace_dictionary::{Id, Model, Relation, Rule, shown};
use apace_storage::{Cell, Field};
use apace_table::{Cursor, Event, IndexOrder, KeptRow, RowWrite, Table};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::constraints::value_in;
use super::hooks::TableHooks;
use crate::TableOptions;

/// One end of a relation.
pub(super) struct Side {
    table: Table,
    order: Arc<IndexOrder>,
    /// The key's, each with its index.
    pub fields: Vec<(usize, Field)>,
}

impl Side {
    pub fn new(model: &Model, key: Id, cursor: &mut Cursor) -> Result<Self> {
        let (key, table) = (model.get(key)?, cursor.own_table()?.clone().with_hooks(None));
        let order = cursor.all_orders()?.into_iter().find(|order| key.is_named(order.name()));
        let order =
            order.ok_or_else(|| Error::new(AE_RI_FAILED, format!("An integrity rule needs {key}, which is gone.")))?;
        let field = |nth: usize| Some((nth, table.layout().fields.get(nth)?.clone()));
        Ok(Self { fields: order.key_fields()?.into_iter().filter_map(field).collect(), table, order })
    }

    /// A record of this side's table with the key of the other side's record. `None` if any part of that is NULL.
    pub fn probe(&self, other: &Self, record: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut probe = self.table.layout().blank_record();
        let has_null = other.fields.iter().any(|(_, field)| field.cell(record) == Cell::Null);
        if has_null { Ok(None) } else { self.take_key(&mut probe, other, record).map(|()| Some(probe)) }
    }

    fn take_key(&self, own: &mut [u8], other: &Self, record: &[u8]) -> Result<()> {
        self.fields.iter().zip(&other.fields).try_for_each(|((_, to), (_, from))| to.store(own, &from.cell(record)))
    }

    fn read(&self, number: u32) -> Result<Vec<u8>> {
        let mut record = vec![0; self.table.layout().record_length];
        self.table.file().read_records(number - 1, &mut record).map(|()| record)
    }

    fn has_key(&self, record: &[u8], probe: &[u8]) -> Result<bool> {
        Ok(!self.table.layout().is_deleted(record) && self.order.has_same_key(record, probe)?)
    }

    /// Whether a live row besides `other_than` has the key.
    pub fn holds(&self, probe: &[u8], other_than: Option<u32>) -> Result<bool> {
        for number in self.order.records_like(probe)?.into_iter().filter(|&number| Some(number) != other_than) {
            if self.has_key(&self.read(number)?, probe)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// One row's part in a write.
#[derive(Clone)]
struct Step {
    table: Id,
    number: u32,
    old: Vec<u8>,
    /// `None` deletes it.
    new: Option<Vec<u8>>,
    /// Those that change.
    fields: Vec<(usize, Field)>,
}

/// What a step did to its row.
enum Done {
    Changed(Step),
    Deleted(KeptRow),
}

/// The related tables that one open table has needed so far. They stay open with it.
#[derive(Default)]
pub(super) struct Family {
    cursors: HashMap<Id, Cursor>,
    /// By key.
    sides: HashMap<Id, Arc<Side>>,
}

struct Cascade<'a, 'w> {
    children: Children<'a>,
    relations: &'a [Relation],
    write: &'a mut RowWrite<'w>,
}

/// Changes the other rows, and can take that back.
struct Children<'a> {
    family: &'a mut Family,
    hooks: &'a TableHooks,
    model: &'a Arc<Model>,
    done: Vec<(Id, Done)>,
}

impl Family {
    pub fn write(
        &mut self,
        hooks: &TableHooks,
        model: &Arc<Model>,
        relations: &[Relation],
        write: &mut RowWrite,
    ) -> Result<()> {
        let written =
            Cascade { children: Children { family: self, hooks, model, done: Vec::new() }, relations, write }.run();
        self.unlock();
        written
    }

    fn unlock(&mut self) {
        self.cursors
            .values_mut()
            .filter(|cursor| !cursor.locked_records().is_empty())
            .for_each(|cursor| _ = cursor.unlock_table());
    }
}

fn broken(code: u32, relation: &Relation, what: &str, message: &[u8]) -> Error {
    Error::new(code, format!("The integrity rule {} {what}. {}", shown(&relation.name), shown(message)).trim_end())
}

impl Cascade<'_, '_> {
    fn run(&mut self) -> Result<()> {
        let is_live = |record: &&[u8]| !self.children.hooks.table.layout().is_deleted(record);
        let old = Some(self.write.old_record())
            .filter(|_| self.write.event != Event::Insert)
            .filter(is_live)
            .map(<[u8]>::to_vec);
        let new = Some(self.write.new_record()).filter(is_live).map(<[u8]>::to_vec);
        if let Some(new) = &new {
            self.check_parents(old.as_deref(), new)?;
        }
        let Some(old) = old else { return self.write.perform() };
        let root =
            Step { table: self.children.hooks.id, number: self.write.record_number(), old, new, fields: Vec::new() };
        let mut steps = self.plan(root.clone())?;
        // A trigger's statements could not reach the rows that are locked here.
        if steps.iter().any(|step| !self.children.model.enabled_triggers(step.table).is_empty()) {
            self.children.family.unlock();
        }
        if root.new.is_none() {
            // Children go first, so that a failure leaves no orphans.
            steps.reverse();
            return self.delete_after(&steps).map_err(|error| self.children.take_back(error));
        }
        self.write.perform()?;
        self.children.apply(&steps).map_err(|error| self.children.take_back(error)).inspect_err(|_| {
            let fields = self.children.hooks.table.layout().fields.iter().filter(|field| !field.kind.is_in_memo_file());
            _ = self.write.restore(&fields.map(|field| (field, field.cell(&root.old))).collect::<Vec<_>>());
        })
    }

    /// The children's triggers may update the row that is about to go, as one that keeps its totals does.
    fn delete_after(&mut self, steps: &[Step]) -> Result<()> {
        self.write.lending(|| self.children.apply(steps))?;
        if !self.write.cursor.has_pending_change() {
            self.write.cursor.set_deleted(true)?;
        }
        self.write.perform()
    }

    fn side(&mut self, table: Id, key: Id) -> Result<Arc<Side>> {
        // The written table may be held exclusively, and its orders may be rebuilt.
        if table == self.children.hooks.id {
            return Side::new(self.children.model, key, self.write.cursor).map(Arc::new);
        }
        if !self.children.family.sides.contains_key(&key) {
            let side = Side::new(self.children.model, key, self.children.cursor(table)?)?;
            self.children.family.sides.insert(key, Arc::new(side));
        }
        Ok(self.children.family.sides[&key].clone())
    }

    /// Each foreign key that the write sets must have its parent.
    fn check_parents(&mut self, old: Option<&[u8]>, new: &[u8]) -> Result<()> {
        for relation in self.relations.iter().filter(|relation| relation.child == self.children.hooks.id) {
            let child = self.side(relation.child, relation.child_key)?;
            if old.map_or(Ok(false), |old| child.order.has_same_key(old, new))? {
                continue;
            }
            let parent = self.side(relation.parent, relation.parent_key)?;
            let Some(probe) = parent.probe(&child, new)? else { continue };
            let own = (relation.parent == relation.child).then(|| self.write.record_number());
            if !(own.is_some() && parent.has_key(new, &probe)? || parent.holds(&probe, own)?) {
                return Err(broken(
                    AE_NO_PARENT_KEY,
                    relation,
                    "finds no parent row with that key",
                    &relation.orphan_message,
                ));
            }
        }
        Ok(())
    }

    /// The steps that follow from the first, parents before their children.
    fn plan(&mut self, root: Step) -> Result<Vec<Step>> {
        // Rules may form a circle: a row is deleted once, and changed once by each rule.
        let mut met = HashSet::from_iter(root.new.is_none().then_some((root.table, root.number, None)));
        let (mut steps, mut next) = (vec![root], 0);
        while let Some(step) = steps.get(next).cloned() {
            for relation in self.relations.iter().filter(|relation| relation.parent == step.table) {
                steps.extend(self.follow(relation, &step, &mut met)?);
            }
            next += 1;
        }
        steps.remove(0);
        steps.retain(|step| step.new.is_none() || !met.contains(&(step.table, step.number, None)));
        Ok(steps)
    }

    fn follow(
        &mut self,
        relation: &Relation,
        step: &Step,
        met: &mut HashSet<(Id, u32, Option<Id>)>,
    ) -> Result<Vec<Step>> {
        let (parent, mut steps) = (self.side(relation.parent, relation.parent_key)?, Vec::new());
        if step.new.as_ref().map_or(Ok(false), |new| parent.order.has_same_key(&step.old, new))? {
            return Ok(steps);
        }
        let (child, table) = (self.side(relation.child, relation.child_key)?, relation.child);
        let Some(probe) = child.probe(&parent, &step.old)? else { return Ok(steps) };
        let rule = if step.new.is_some() { relation.on_update } else { relation.on_delete };
        let deletes = rule == Rule::Cascade && step.new.is_none();
        for number in child.order.records_like(&probe)? {
            let is_written = (table, number) == (self.children.hooks.id, self.write.record_number());
            if met.contains(&(table, number, None)) {
                continue;
            } else if !is_written && rule != Rule::Restrict {
                self.children.cursor(table)?.lock_record(number)?;
            }
            let old = if is_written { self.write.new_record().to_vec() } else { child.read(number)? };
            if !child.has_key(&old, &probe)? {
                continue;
            } else if rule == Rule::Restrict {
                return Err(broken(
                    AE_RI_RESTRICT,
                    relation,
                    "forbids it, as child rows have the key",
                    &relation.cascade_message,
                ));
            } else if met.insert((table, number, (!deletes).then_some(relation.child_key))) {
                let new = (!deletes).then(|| self.changed_child(relation, rule, step, &old)).transpose()?;
                steps.push(Step { table, number, old, new, fields: child.fields.clone() });
            }
        }
        Ok(steps)
    }

    /// The child row as the rule leaves it, if its constraints allow that.
    fn changed_child(&mut self, relation: &Relation, rule: Rule, step: &Step, old: &[u8]) -> Result<Vec<u8>> {
        let (parent, child) =
            (self.side(relation.parent, relation.parent_key)?, self.side(relation.child, relation.child_key)?);
        let (hooks, mut new) = (self.children.cursor(relation.child)?.hooks().cloned(), old.to_vec());
        match (rule, &step.new) {
            (Rule::Cascade, Some(parent_row)) => child.take_key(&mut new, &parent, parent_row)?,
            (Rule::SetDefault, _) => {
                let mut defaults = child.table.layout().blank_record();
                hooks.iter().try_for_each(|hooks| hooks.fill_defaults(&mut defaults))?;
                child.take_key(&mut new, &child, &defaults)?;
                if let Some(probe) = parent.probe(&child, &new)?
                    && !step.new.as_ref().map_or(Ok(false), |moved| parent.has_key(moved, &probe))?
                    && !parent.holds(&probe, Some(step.number))?
                {
                    return Err(broken(
                        AE_RI_CASCADE,
                        relation,
                        "finds no parent row for the default key",
                        &relation.cascade_message,
                    ));
                }
            }
            _ => child.fields.iter().try_for_each(|(_, field)| field.store(&mut new, &Cell::Null))?,
        }
        let checked = hooks
            .iter()
            .try_for_each(|hooks| child.fields.iter().try_for_each(|(_, field)| hooks.check_field(field, &new)));
        let explained = |error: Error| {
            broken(
                error.code(),
                relation,
                &format!("cannot cascade. {}", error.detail().trim_end_matches('.')),
                &relation.cascade_message,
            )
        };
        checked.map(|()| new).map_err(explained)
    }
}

impl Children<'_> {
    fn cursor(&mut self, table: Id) -> Result<&mut Cursor> {
        Ok(match self.family.cursors.entry(table) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(place) => {
                let (database, object) = (self.hooks.database.privileged(), self.model.get(table)?);
                let table = database.open_object(self.model, object, TableOptions::default())?.with_hooks(None);
                let hooks = TableHooks::new(&database, self.model, object, &table).for_cascades();
                place.insert(Cursor::for_table(table.with_hooks(Some(Arc::new(hooks))), true)?)
            }
        })
    }

    fn apply(&mut self, steps: &[Step]) -> Result<()> {
        steps.iter().try_for_each(|step| self.put(step))
    }

    fn put(&mut self, step: &Step) -> Result<()> {
        let cursor = self.cursor(step.table)?;
        // A trigger may have deleted it.
        if !reach_live_row(cursor, step.number)? {
            return Ok(());
        }
        let Some(record) = &step.new else {
            let kept = cursor.keep_row()?;
            let deleted = cursor.set_deleted(true).and_then(|()| cursor.write_record());
            _ = cursor.cancel_update();
            // A trigger can fail after the delete, or succeed instead of it.
            if !matches!(cursor.is_deleted(), Ok(false)) {
                self.done.push((step.table, Done::Deleted(kept)));
            }
            return deleted;
        };
        let changed = set_key(cursor, step, record);
        self.done.push((step.table, Done::Changed(step.clone())));
        changed
    }

    /// Past rules and triggers, which could fail again. Gives the error, which tells of any row that stays changed.
    fn take_back(&mut self, mut error: Error) -> Error {
        let mut is_whole = true;
        for (table, done) in std::mem::take(&mut self.done).into_iter().rev() {
            let undone = self.cursor(table).and_then(|cursor| {
                cursor.drop_hooks();
                match done {
                    Done::Deleted(row) => cursor.put_back(row).inspect_err(|_| _ = cursor.cancel_update()),
                    Done::Changed(step) if reach_live_row(cursor, step.number)? => set_key(cursor, &step, &step.old),
                    Done::Changed(_) => Ok(()),
                }
            });
            if let Some(cause) = undone.err().filter(|_| is_whole) {
                let detail = format!("{} Some of the cascade stays done: {}", error.detail(), cause.detail());
                (error, is_whole) = (Error::new(error.code(), detail), false);
            }
        }
        self.family.cursors.retain(|_, cursor| cursor.hooks().is_some());
        error
    }
}

fn reach_live_row(cursor: &mut Cursor, number: u32) -> Result<bool> {
    cursor.go_eof()?;
    let reached = cursor.go_to_record(number);
    if cursor.is_on_free_row() { Ok(false) } else { reached.and_then(|()| Ok(!cursor.is_deleted()?)) }
}

fn set_key(cursor: &mut Cursor, step: &Step, record: &[u8]) -> Result<()> {
    let set = step.fields.iter().try_for_each(|(nth, field)| cursor.set_value(*nth, &value_in(field, record)?));
    set.and_then(|()| cursor.write_record()).inspect_err(|_| _ = cursor.cancel_update())
}
