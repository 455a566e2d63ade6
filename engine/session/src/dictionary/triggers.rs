//! Firing a table's triggers, and turning them off and on.

use std::sync::atomic::Ordering;

use apace_dictionary::{Kind, Trigger};
use apace_table::{Event, RowWrite};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::Database;
use super::hooks::TableHooks;

/// `checked_write` applies the constraints and relations, and writes the row.
pub(super) fn around(
    hooks: &TableHooks,
    write: &mut RowWrite,
    checked_write: impl FnOnce(&mut RowWrite) -> Result<()>,
) -> Result<()> {
    let event = match write.event {
        Event::Insert => ADS_TRIGEVENT_INSERT,
        Event::Update => ADS_TRIGEVENT_UPDATE,
        Event::Delete => ADS_TRIGEVENT_DELETE,
    };
    let known = hooks.known()?;
    let may_fire = hooks.database.login.fires_triggers.load(Ordering::Relaxed);
    for object in known.model.enabled_triggers(hooks.id).into_iter().filter(|_| may_fire) {
        let trigger = Trigger::of(object);
        if trigger.event == event && trigger.timing != ADS_TRIGTYPE_CONFLICTON {
            trigger.body.script(object)?;
            return Err(Error::new(AE_NOT_IMPLEMENTED, format!("Running {object}.")));
        }
    }
    checked_write(write)
}

impl Database {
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
