//! A static view's triggers fire as a statement or a cursor changes a copy of its rows.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_dictionary::{Id, Kind, Object, Trigger, shown};
use apace_storage::Field;
use apace_table::{Action, Cursor, Hooks, RowWrite};
use apace_value::{Error, Result};

use super::{Database, triggers};

/// The vendor's header has no name for it.
const NO_TRIGGER_FOR_EVENT: u32 = 7135;

pub(super) struct ViewHooks {
    database: Database,
    id: Id,
    name: Vec<u8>,
}

impl ViewHooks {
    pub fn new(database: &Database, view: &Object) -> Self {
        Self { database: database.clone(), id: view.id, name: view.name.clone() }
    }
}

impl std::fmt::Debug for ViewHooks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shown(&self.name))
    }
}

/// The copy has no rules or indexes.
impl Hooks for ViewHooks {
    fn write(&self, write: &mut RowWrite) -> Result<()> {
        let (model, event) = (self.database.model()?, triggers::number_of(write.event));
        if !model.children(self.id, Kind::Trigger).any(|trigger| Trigger::of(trigger).event == event) {
            return Err(Error::new(NO_TRIGGER_FOR_EVENT, format!("View {self:?} has no {:?} trigger.", write.event)));
        }
        triggers::around(&self.database, &model, self.id, write, |write| write.perform())?;
        // The copy shows the change, also where a trigger made it instead.
        if write.cursor.has_pending_change() { write.perform() } else { Ok(()) }
    }

    fn name(&self) -> &[u8] {
        &self.name
    }

    fn rights(&self, _: Option<&Field>) -> u32 {
        u32::MAX
    }

    fn hides(&self, _: &Field) -> bool {
        false
    }

    fn index_files(&self) -> Result<Arc<[PathBuf]>> {
        Ok(Arc::default())
    }

    fn primary_key(&self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn requirement(&self, _: &Field) -> Result<(bool, Option<Vec<u8>>)> {
        Ok((false, None))
    }

    fn permit(&self, action: Action) -> Result<()> {
        let (Action::Change(event) | Action::Set(event, _)) = action else { return Ok(()) };
        let model = self.database.model()?;
        self.database.require(&model, model.get(self.id)?, super::hooks::right_for(event).0)
    }

    fn fill_defaults(&self, _: &mut [u8]) -> Result<()> {
        Ok(())
    }

    fn check_field(&self, _: &Field, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn limits(&self, _: &Field) -> bool {
        false
    }

    fn note_orders(&self, _: &mut Cursor, _: Option<&Path>) -> Result<()> {
        Ok(())
    }
}
