//! Finds the views, procedures and functions that a statement names, if its user may run them.

use std::cell::Cell;
use std::sync::Arc;

use apace_dictionary::slot::{procedure, view};
use apace_dictionary::{Function, Kind, Procedure};
use apace_table::{Definer, Event, StoredFunction, StoredProcedure, StoredView, parse_fields};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::view_hooks::ViewHooks;
use super::{Database, tables};
use crate::catalog::Folder;
use crate::{Cursor, TableOptions};

/// What a view's user may do to its tables only with the same right on the view.
const VIEW_RIGHTS: u32 = ADS_PERMISSION_INSERT | ADS_PERMISSION_UPDATE | ADS_PERMISSION_DELETE | ADS_PERMISSION_ALTER;

impl Folder<'_> {
    /// A catalog like this one, with that dictionary and its rights.
    pub(super) fn definer(&self, database: Database) -> Definer {
        let &Self { options, is_writable, on_open, .. } = self;
        Definer::new(move |work| {
            let (last_autoincrement, last_row_version) = (&Cell::default(), &Cell::default());
            let (connection, acting) = (&database.connection, Some(&database));
            work(&Folder { connection, acting, options, is_writable, on_open, last_autoincrement, last_row_version })
        })
    }

    pub(crate) fn find_view(&self, name: &[u8], event: Option<Event>) -> Result<Option<StoredView>> {
        let Some((database, name)) = self.member(name)? else { return Ok(None) };
        let model = database.model()?;
        let Some(object) = tables::find(&model, name).ok().filter(|object| object.kind == Kind::View) else {
            return Ok(None);
        };
        database.require_access(&model, object, event)?;
        let withheld = VIEW_RIGHTS & !database.held(&model, object.id);
        let has_triggers = model.children(object.id, Kind::Trigger).next().is_some();
        Ok(Some(StoredView {
            sql: object.text(view::SQL).to_vec(),
            definer: self.definer(Database { withheld, ..database.privileged() }),
            triggers: has_triggers.then(|| Arc::new(ViewHooks::new(&database, object)) as _),
        }))
    }

    pub(crate) fn find_procedure(&self, name: &[u8]) -> Result<Option<StoredProcedure>> {
        let Ok(database) = self.authority() else { return Ok(None) };
        let model = database.model()?;
        let Ok(object) = model.find(Kind::Procedure, name) else { return Ok(None) };
        database.require(&model, object, ADS_PERMISSION_EXECUTE)?;
        let Procedure { inputs, outputs, body } = Procedure::of(object);
        let fields = |text: &[u8]| if text.is_empty() { Ok(Vec::new()) } else { parse_fields(text) };
        Ok(Some(StoredProcedure {
            script: body.script(object)?.to_vec(),
            inputs: fields(&inputs)?,
            outputs: fields(&outputs)?,
            has_varying_output: object.number(procedure::INVOCATION) & ADS_PROC_VARYING_OUTPUT != 0,
            definer: self.definer(database.privileged()),
        }))
    }

    pub(crate) fn find_function(&self, name: &[u8]) -> Result<Option<StoredFunction>> {
        let Ok(database) = self.authority() else { return Ok(None) };
        let model = database.model()?;
        let in_package = || {
            let dot = name.iter().position(|&byte| byte == b'.')?;
            let package = model.find(Kind::Package, &name[..dot]).ok()?;
            Some((model.find_in(package.id, Kind::Function, &name[dot + 1..]).ok()?, package))
        };
        let own = model.find_in(apace_dictionary::DATABASE, Kind::Function, name).ok();
        let Some((object, guarded)) = own.map(|own| (own, own)).or_else(in_package) else { return Ok(None) };
        database.require(&model, guarded, ADS_PERMISSION_EXECUTE)?;
        let Function { returns, parameters, script, .. } = Function::of(object);
        Ok(Some(StoredFunction { parameters, returns, script, definer: self.definer(database.privileged()) }))
    }
}

impl Database {
    /// For `AdsOpenTable`. `None` if the name is no view's.
    pub(crate) fn open_view(&self, name: &[u8], wanted: TableOptions) -> Result<Option<Cursor>> {
        let model = self.model()?;
        let Some(view) = tables::find(&model, name).ok().filter(|object| object.kind == Kind::View) else {
            return Ok(None);
        };
        self.require_access(&model, view, None)?;
        let quoted = name.split(|&byte| byte == b']').collect::<Vec<_>>().join(&b"]]"[..]);
        let mut statement = self.connection.statement();
        statement.tables.read_only = wanted.read_only;
        statement.prepare(&[b"SELECT * FROM [", &quoted[..], b"]"].concat())?;
        let mut rows = statement.execute().map_err(|error| match error.code() {
            AE_FILE_NOT_FOUND => Error::new(AE_NO_SUCH_FILE, error.detail()).in_sql(),
            code => Error::new(code, error.detail()).in_sql(),
        })?;
        let triggers = statement.catalog().find_view(name, None)?.and_then(|view| view.triggers);
        if let Some((rows, triggers)) = rows.as_mut().filter(|rows| rows.is_static() && !wanted.read_only).zip(triggers)
        {
            rows.make_writable_copy(triggers)?;
        }
        Ok(rows)
    }
}
