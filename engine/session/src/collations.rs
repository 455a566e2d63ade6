//! A connection's collation, and what opening a table does about indexes that have another.

use apace_table::collations;
use apace_value::ace::AE_INDEX_COLLATION_MISMATCH;
use apace_value::{Collation, Error, Result};

use crate::{Connection, Cursor, OpenRequest, TableOptions};

/// What a program does about an index of another collation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnMismatch {
    #[default]
    Report,
    Ignore,
    Reindex,
}

/// The part of `NAME:locale` that concerns other than Unicode text.
pub(crate) fn without_locale(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte == b':').next().unwrap_or(name).trim_ascii()
}

/// Whether it means a collation of `adscollate.adt`, and not one of the site's own two.
pub(crate) fn is_named(name: &[u8]) -> bool {
    ![&b""[..], b"ansi", b"oem"].iter().any(|own| without_locale(name).eq_ignore_ascii_case(own))
}

impl Connection {
    /// For the tables and statements that name none.
    pub fn collation(&self) -> Option<Collation> {
        self.state().collation
    }

    pub fn set_collation(&self, name: &[u8]) -> Result<()> {
        self.state().collation = is_named(name).then(|| collations::named(without_locale(name))).transpose()?;
        Ok(())
    }

    pub(crate) fn with_own_collation(&self, options: TableOptions) -> TableOptions {
        TableOptions { collation: options.collation.or_else(|| self.collation()), ..options }
    }

    pub(crate) fn open_collated(
        &self,
        request: &OpenRequest,
        open: impl Fn(&OpenRequest) -> Result<Cursor>,
    ) -> Result<Cursor> {
        let options = self.with_own_collation(request.options);
        let mut cursor = open(&OpenRequest { options, ..*request })?;
        if options.on_mismatch == OnMismatch::Reindex && cursor.rows()?.has_index_of_other_language() {
            drop(cursor);
            let alone =
                OpenRequest { options: TableOptions { exclusive: true, read_only: false, ..options }, ..*request };
            open(&alone).and_then(|mut table| table.rows()?.reindex_for_language()).map_err(|error| {
                let cause = format!("The index has another language, and cannot be built again. {}", error.detail());
                Error::new(AE_INDEX_COLLATION_MISMATCH, cause)
            })?;
            cursor = open(&OpenRequest { options, ..*request })?;
        }
        if options.on_mismatch != OnMismatch::Ignore {
            cursor.table().map_or(Ok(()), apace_table::Table::check_one_collation)?;
        }
        Ok(cursor)
    }
}
