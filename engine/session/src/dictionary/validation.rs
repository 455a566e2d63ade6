//! Holding a table's present rows to a new rule.

use apace_dictionary::{Id, Model};
use apace_storage::find_path;
use apace_table::{CopiedRows, Cursor, RowSet};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::Database;
use crate::catalog::open_file;
use crate::{TableOptions, paths};

#[derive(Clone, Copy, Default)]
pub struct Validation<'a> {
    /// One of the `ADS_VALIDATE_` options.
    pub option: u32,
    /// Empty for `savefail`, beside the table.
    pub fail_table: &'a [u8],
}

impl Database {
    /// Does with the rows that are not sound what the option says. `code` is for refusing them.
    pub(super) fn validate(
        &self,
        model: &Model,
        table: Id,
        cursor: &mut Cursor,
        Validation { option, fail_table }: Validation,
        code: u32,
        is_sound: impl Fn(&[u8], u32) -> Result<bool>,
    ) -> Result<()> {
        match option {
            ADS_NO_VALIDATE => return Ok(()),
            ADS_VALIDATE_NO_SAVE..=ADS_VALIDATE_RETURN_ERROR => {}
            _ => return Err(Error::new(AE_INVALID_OPTION, format!("Validation option {option}."))),
        }
        let mut failed = Vec::new();
        cursor.set_show_deleted(false);
        cursor.go_top()?;
        while let Ok(record) = cursor.record() {
            if !is_sound(record, cursor.record_number())? {
                failed.push(cursor.record_number());
            }
            cursor.skip(1)?;
        }
        let Some(first) = failed.first() else { return Ok(()) };
        // Taking rows out of a parent could make orphans.
        if option == ADS_VALIDATE_RETURN_ERROR || model.relations().any(|relation| relation.parent == table) {
            let detail =
                format!("{} rows of {} break the rule, the first in record {first}.", failed.len(), model.get(table)?);
            return Err(Error::new(code, detail));
        }
        self.require(model, model.get(table)?, ADS_PERMISSION_DELETE)?;
        if option != ADS_VALIDATE_NO_SAVE {
            self.require(model, model.get(table)?, ADS_PERMISSION_READ)?;
            self.save(cursor, &failed, fail_table, option == ADS_VALIDATE_APPEND_FAIL)?;
        }
        cursor.drop_hooks();
        failed.into_iter().try_for_each(|number| {
            cursor.go_to_record(number)?;
            cursor.set_deleted(true).and_then(|()| cursor.write_record())
        })
    }

    fn save(&self, cursor: &Cursor, numbers: &[u32], name: &[u8], appends: bool) -> Result<()> {
        let table = cursor.own_table()?.clone().with_hooks(None);
        let (options, dates) = (table.options(), self.connection.settings()?.date_format);
        let name = paths::from_client(if name.is_empty() { b"savefail" } else { name });
        let path = options.table_type.complete(&table.file().path().with_file_name("").join(name));
        self.check_vacant(&path)?;
        let columns = table.layout().fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        let mut rows =
            Cursor::live(table, columns, RowSet::Ordered(numbers.iter().map(|number| number - 1).collect()))?;
        if !appends || find_path(&path).is_none() {
            return rows.copy_to_new(&path, options, CopiedRows::Visible, &dates);
        }
        let target = open_file(
            &path,
            &TableOptions { table_type: options.table_type, text: options.text, ..Default::default() },
        )?;
        rows.copy_into(&mut Cursor::for_table(target, true)?, CopiedRows::Visible, &dates)
    }
}
