//! A static result becomes a table when a call needs one.

use std::path::Path;
use std::sync::Arc;

use apace_storage::Layout;
use apace_value::{DateFormat, Error, Result, ace};

use crate::cursor::Position;
use crate::{CopiedRows, Cursor, OpenOptions, Table};

impl Cursor {
    /// Copies the rows to a new ADT, and from then on reads them there. The position and the filters stay.
    pub fn store_result(&mut self, path: &Path, options: OpenOptions, dates: &DateFormat) -> Result<()> {
        let (position, filters) = (self.position, std::mem::take(&mut self.filters));
        let copied = self.copy_to_new(path, options, CopiedRows::All, dates);
        let table = copied.and_then(|()| Table::open(path, options));
        (self.position, self.filters) = (position, filters);
        let outcome = table.and_then(|table| {
            // The filters read the record by its offsets.
            let offsets =
                |layout: &Layout| layout.fields.iter().map(|field| (field.offset, field.width)).collect::<Vec<_>>();
            if offsets(table.layout()) != offsets(&self.layout) {
                return Err(Error::new(ace::AE_INVALID_FIELDDEF, "No table can have this static cursor's columns."));
            }
            self.layout = Arc::clone(table.layout());
            self.record.resize(self.layout.record_length, 0);
            self.read_from(table);
            Ok(())
        });
        if let Position::On { .. } = position {
            self.refresh_record()?;
        }
        outcome
    }
}
