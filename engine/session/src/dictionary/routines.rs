//! Storing views, procedures and triggers.

use apace_dictionary::{Body, Id, Kind, Model, Procedure, Trigger, relative_path};
use apace_table::parse_fields;
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::Database;
use crate::paths;

impl Database {
    /// Its maker must be able to run it, since its users will not need to.
    pub(super) fn verify_view(&self, sql: &[u8]) -> Result<()> {
        let mut statement = self.connection.statement();
        statement.prepare(sql)?;
        statement.verify().map_err(|error| apace_value::Error::new(error.code(), error.detail()))
    }

    pub fn add_view(&self, name: &[u8], comment: &[u8], sql: &[u8]) -> Result<()> {
        self.require_create(&*self.model()?, Kind::View)?;
        self.verify_view(sql)?;
        self.change(|model| self.add(model, Kind::View, name, comment).map(|view| view.set_view_sql(sql)))
    }

    pub fn add_procedure(&self, name: &[u8], comment: &[u8], procedure: Procedure) -> Result<()> {
        self.change(|model| {
            let procedure = checked_procedure(model, procedure)?;
            self.add(model, Kind::Procedure, name, comment).map(|object| procedure.store(object))
        })
    }

    pub fn add_trigger(&self, name: &[u8], owner: &[u8], comment: &[u8], trigger: &Trigger) -> Result<()> {
        self.change(|model| {
            let owner = model.table_or_view(owner)?;
            self.require(model, owner, ADS_PERMISSION_ALTER)?;
            self.require_create(model, Kind::Procedure)?;
            let id = model.add(owner.id, Kind::Trigger, name, comment)?.id;
            store_trigger(model, id, trigger)
        })
    }
}

/// With its library's path as the dictionary keeps it.
pub(super) fn checked_procedure(model: &Model, mut procedure: Procedure) -> Result<Procedure> {
    for fields in [&procedure.inputs, &procedure.outputs].into_iter().filter(|fields| !fields.is_empty()) {
        parse_fields(fields)?;
    }
    if let Body::External { kind: ADS_STORED_PROC, library, .. } = &mut procedure.body {
        *library = relative_path(model.folder(), &model.folder().join(paths::from_client(library)));
    }
    Ok(procedure)
}

/// An INSTEAD OF trigger shares its event with no other, and with no BEFORE trigger.
pub(super) fn store_trigger(model: &mut Model, id: Id, trigger: &Trigger) -> Result<()> {
    let clashes = |other: Trigger| {
        let timings = [other.timing, trigger.timing];
        other.event == trigger.event
            && timings.contains(&ADS_TRIGTYPE_INSTEADOF)
            && timings.iter().all(|timing| [ADS_TRIGTYPE_INSTEADOF, ADS_TRIGTYPE_BEFORE].contains(timing))
    };
    let rival = model
        .children(model.get(id)?.parent, Kind::Trigger)
        .find(|other| other.id != id && clashes(Trigger::of(other)));
    match rival {
        Some(rival) => Err(Error::new(AE_TRIG_CREATION_FAILED, format!("It cannot share its event with {rival}."))),
        None => trigger.store(model.get_mut(id)?),
    }
}
