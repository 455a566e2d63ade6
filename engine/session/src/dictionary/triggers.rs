//! Firing a table's triggers, and turning them off and on.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use apace_columns::{is_watched, watched};
use apace_dictionary::{Id, Kind, Model, Object, Trigger};
use apace_sql::{Firing, current_row};
use apace_table::{Event, Listing, RowWrite, Table};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::Database;
use super::hooks::TableHooks;

/// A connection's serial, a table, and an event.
type Occasion = (u64, Id, u32);

thread_local! {
    /// That of the innermost trigger, unless that is a BEFORE trigger. Its own writes of that kind fire nothing.
    static MUTED: Cell<Option<Occasion>> = const { Cell::new(None) };
}

apace_storage::per_thread! {
    /// The tables of the running triggers that their connections hold exclusively.
    static HELD: Vec<(Occasion, Table)> = Vec::new();
}

/// The triggers of one row's write.
struct Volley<'a> {
    database: &'a Database,
    occasion: Occasion,
    triggers: Vec<(&'a Object, Trigger)>,
    table: Table,
    table_name: &'a [u8],
    record_number: u32,
    old: Option<Rc<Listing>>,
}

pub(super) fn number_of(event: Event) -> u32 {
    match event {
        Event::Insert => ADS_TRIGEVENT_INSERT,
        Event::Update => ADS_TRIGEVENT_UPDATE,
        Event::Delete => ADS_TRIGEVENT_DELETE,
    }
}

/// `checked_write` applies the relations, and writes the row.
pub(super) fn around(
    database: &Database,
    model: &Model,
    owner: Id,
    write: &mut RowWrite,
    checked_write: impl Fn(&mut RowWrite) -> Result<()>,
) -> Result<()> {
    let event = number_of(write.event);
    let occasion = (database.connection.serial(), owner, event);
    let may_fire = database.login.fires_triggers.load(Ordering::Relaxed) && MUTED.get() != Some(occasion);
    let triggers = model.enabled_triggers(owner).into_iter().map(|object| (object, Trigger::of(object)));
    let is_due = |trigger: &Trigger| may_fire && trigger.event == event && trigger.timing != ADS_TRIGTYPE_CONFLICTON;
    let triggers: Vec<_> = triggers.filter(|(_, trigger)| is_due(trigger)).collect();
    if triggers.is_empty() {
        return checked_write(write);
    }
    // One that cannot run must stop the write, even if it would run afterwards.
    triggers.iter().try_for_each(|(object, trigger)| trigger.body.script(object).map(drop))?;
    let (table, table_name) = (write.cursor.own_table()?.clone(), &model.get(owner)?.name);
    let record_number = write.record_number();
    let has_transaction = triggers.iter().all(|(_, trigger)| trigger.options & ADS_TRIGOPTIONS_NO_TRANSACTION == 0);
    let mut volley = Volley { database, occasion, triggers, table, table_name, record_number, old: None };
    if !has_transaction || !database.connection.transactions().are_on() {
        return fire_around(&mut volley, write, &checked_write);
    }
    let outcome =
        database.connection.transactions().with_triggers(&mut || fire_around(&mut volley, write, &checked_write));
    if outcome.is_err() && !write.cursor.has_pending_change() {
        write.cursor.forget_rolled_back_rows()?;
    }
    outcome
}

fn fire_around(
    volley: &mut Volley,
    write: &mut RowWrite,
    checked_write: &dyn Fn(&mut RowWrite) -> Result<()>,
) -> Result<()> {
    volley.old = volley.row(write, true)?;
    let new = volley.row(write, false)?;
    if write.event == Event::Delete && !volley.table.layout().fields.iter().any(|field| write.is_changed(field)) {
        // Nothing is lost if a trigger changes the row first: the deletion starts again.
        write.lending(|| volley.fire(ADS_TRIGTYPE_BEFORE, &new))?;
        if !write.cursor.has_pending_change() {
            write.cursor.set_deleted(true)?;
        }
    } else {
        volley.fire(ADS_TRIGTYPE_BEFORE, &new)?;
    }
    if volley.triggers.iter().any(|(_, trigger)| trigger.timing == ADS_TRIGTYPE_INSTEADOF) {
        return write.lending(|| volley.fire(ADS_TRIGTYPE_INSTEADOF, &new));
    }
    checked_write(write)?;
    // The write may have set a row version or a time.
    let new = volley.row(write, false)?;
    write.lending(|| volley.fire(ADS_TRIGTYPE_AFTER, &new))
}

impl Volley<'_> {
    /// If the event has such a row, and any trigger wants it.
    fn row(&self, write: &mut RowWrite, as_it_was: bool) -> Result<Option<Rc<Listing>>> {
        let options = self.triggers.iter().fold(0, |all, (_, trigger)| all | trigger.options);
        if write.event == (if as_it_was { Event::Insert } else { Event::Delete })
            || options & ADS_TRIGOPTIONS_DEFAULT == 0
        {
            return Ok(None);
        }
        let has_memos = options & ADS_TRIGOPTIONS_WANT_MEMOS_AND_BLOBS != 0;
        write.read(as_it_was, |cursor| current_row(cursor, has_memos)).map(|row| Some(row.into()))
    }

    fn fire(&self, timing: u32, new: &Option<Rc<Listing>>) -> Result<()> {
        struct Restore(Option<Occasion>, usize);
        impl Drop for Restore {
            fn drop(&mut self) {
                MUTED.set(self.0);
                HELD.with_borrow_mut(|held| held.truncate(self.1));
            }
        }
        let muted = Some(self.occasion).filter(|_| timing != ADS_TRIGTYPE_BEFORE);
        let _restore = Restore(MUTED.replace(muted), HELD.with_borrow(Vec::len));
        if self.table.file().is_held_exclusively() {
            HELD.with_borrow_mut(|held| held.push((self.occasion, self.table.clone())));
        }
        for (object, trigger) in self.triggers.iter().filter(|(_, trigger)| trigger.timing == timing) {
            let firing = Firing {
                name: &object.name,
                script: trigger.body.script(object)?,
                table: &self.table,
                table_name: self.table_name,
                event: trigger.event,
                timing,
                record_number: self.record_number,
                rows: [self.old.clone(), new.clone()],
            };
            let statement = self.database.connection.statement();
            let (definer, options) = (statement.catalog().definer(self.database.privileged()), statement.options()?);
            let run = || definer.with(|catalog| firing.run(catalog, &options));
            // A write through a cursor has no statement that could be cancelled.
            if is_watched() { run() } else { watched(statement.poll(), run) }?;
        }
        Ok(())
    }
}

impl Database {
    /// A trigger may read its table, although no second open of that would succeed.
    pub(super) fn held_by_trigger(&self, model: &Arc<Model>, object: &Object) -> Option<Table> {
        let is_meant = |&(serial, id, _): &Occasion| (serial, id) == (self.connection.serial(), object.id);
        let table = HELD.with_borrow(|held| held.iter().find(|held| is_meant(&held.0)).map(|held| held.1.clone()))?;
        let reader = Self { withheld: !ADS_PERMISSION_READ, ..self.clone() };
        let hooks = TableHooks::new(&reader, model, object, &table.clone().with_hooks(None));
        Some(table.with_hooks(Some(Arc::new(hooks))))
    }

    /// Of a trigger of `parent`, of a table or view, or with no name of the whole database or just this connection.
    pub(super) fn switch_triggers(&self, name: &[u8], parent: &[u8], for_all: bool, is_on: bool) -> Result<()> {
        if !for_all {
            if !name.is_empty() {
                let code = if is_on { AE_UNABLE_TO_ENABLE_TRIGGERS } else { AE_UNABLE_TO_DISABLE_TRIGGERS };
                return Err(Error::new(code, "One connection can only switch all of its triggers."));
            }
            self.login.fires_triggers.store(is_on, Ordering::Relaxed);
            return Ok(());
        }
        self.change(|model| {
            let object = match (name, parent) {
                ([], _) => model.database(),
                (_, []) => model.table_or_view(name)?,
                _ => model.find_in(model.table_or_view(parent)?.id, Kind::Trigger, name)?,
            };
            self.require_alter(model, object)?;
            let (id, switch) = (object.id, object.trigger_switch());
            let slots = &mut model.get_mut(id)?.slots;
            switch.into_iter().for_each(|switch| slots.set_present(switch, !is_on));
            Ok(())
        })
    }
}
