//! The sets of tables that workloads run on.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};

use crate::library::Library;
use crate::schema::Schema;
use crate::table::Table;

/// Apace trusts a file's stamp only once it is two seconds old, and checks the bytes of a younger file at each query.
const SETTLING_TIME: Duration = Duration::from_millis(2100);

#[derive(Clone, Copy, PartialEq)]
pub enum Data {
    /// `bench.dbf`.
    Plain,
    /// The same rows in `keyed.dbf`, with an index on ID.
    Keyed,
    /// The same rows in `typed.adt`.
    Adt,
    Sales,
    /// `contacts.dbf`, which is queried with its deleted rows hidden.
    Wide,
}

/// Writes the tables, and waits until they are as old as tables at rest. Apace makes the indexes and the ADT.
pub fn install(needed: &[Data], table: Table, apace: &Library, folder: &Path) -> Result<()> {
    let (plain, mut statements) = (folder.join("bench.dbf"), Vec::new());
    table.write_dbf(&plain).with_context(|| format!("cannot write {}", plain.display()))?;
    if needed.contains(&Data::Keyed) {
        fs::copy(&plain, folder.join("keyed.dbf"))?;
        statements.push("CREATE INDEX ID ON keyed (ID)".into());
    }
    if needed.contains(&Data::Adt) {
        statements.push("CREATE TABLE [typed.adt] (ID INTEGER, TAG CHAR(4), AMT NUMERIC(7,2))".into());
        statements.push("INSERT INTO [typed.adt] SELECT * FROM bench".into());
    }
    for schema in Schema::all_of(needed) {
        schema.write_dbf(table, folder).with_context(|| format!("cannot write {}", schema.name))?;
        statements.extend(schema.indexed.iter().map(|key| format!("CREATE INDEX {key} ON {} ({key})", schema.name)));
    }
    apace.execute(statements, folder)?;
    // Otherwise the kernel would write the pages back during the timings.
    for entry in folder.read_dir()? {
        fs::OpenOptions::new().write(true).open(entry?.path())?.sync_all()?;
    }
    thread::sleep(SETTLING_TIME);
    Ok(())
}
