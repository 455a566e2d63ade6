//! Finds and opens a table's index files, whoever is to use them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_storage::index::{IndexFile, IndexFormat};
use apace_storage::{Files, Sharing, has_extension};
use apace_value::{Error, Result, ace};

use super::IndexOrder;
use crate::recovery::IndexSentry;
use crate::{ExpressionSettings, Table, TableType};

impl Table {
    /// The orders of the index file that the table's header names, as it is now.
    pub fn structural_orders(&self) -> Result<Vec<IndexOrder>> {
        let open = || {
            let path = self.file().flagged_index()?.filter(|path| is_readable(path));
            path.map(|path| self.open_index_file(&path)).transpose()
        };
        let file = self.visit.as_ref().map_or_else(open, |visit| visit.structural_index(open))?;
        file.map_or(Ok(Vec::new()), |file| self.orders_of(&file, &ExpressionSettings::default(), true))
    }

    /// Those, and the orders of the other files that its dictionary lists.
    pub fn known_orders(&self) -> Result<Vec<IndexOrder>> {
        let mut orders = self.structural_orders()?;
        for path in self.hooks().map(|hooks| hooks.index_files()).transpose()?.unwrap_or_default().iter() {
            orders.extend(self.orders_of(&self.open_index_file(path)?, &ExpressionSettings::default(), false)?);
        }
        Ok(orders)
    }

    pub(super) fn structural_path(&self) -> PathBuf {
        let extension = if self.layout().is_adt { IndexFormat::ADI } else { IndexFormat::Cdx }.extension();
        self.file().path().with_extension(if self.file().is_dictionary() { "ai" } else { extension })
    }

    /// Of an index file whose name has no extension.
    pub(super) fn usual_index_format(&self) -> IndexFormat {
        match self.options().table_type {
            TableType::Ntx => IndexFormat::Ntx,
            TableType::Adt => IndexFormat::ADI,
            TableType::Cdx | TableType::Vfp => IndexFormat::Cdx,
        }
    }

    pub(super) fn open_index_file(&self, path: &Path) -> Result<Arc<IndexFile>> {
        self.adopt_index_file(IndexFile::open(&Files, path, self.sharing())?)
    }

    pub(super) fn adopt_index_file(&self, file: IndexFile) -> Result<Arc<IndexFile>> {
        if file.format().is_adi() != self.layout().is_adt {
            return Err(of_another_table_type(self, &file));
        }
        Ok(Arc::new(file.guarded_by(Box::new(IndexSentry(self.file().seen_with(None))))))
    }

    pub(super) fn sharing(&self) -> Sharing {
        if self.file().is_held_exclusively() { Sharing::Exclusive } else { Sharing::Shared }
    }

    pub(super) fn orders_of(
        &self,
        file: &Arc<IndexFile>,
        settings: &ExpressionSettings,
        is_structural: bool,
    ) -> Result<Vec<IndexOrder>> {
        let bind = |tag| IndexOrder::bind(self, file.clone(), tag, settings, is_structural);
        Ok(file.tags()?.into_iter().map(bind).collect())
    }

    /// A bare name lies beside the table.
    pub(super) fn index_path(&self, name: &Path, format: IndexFormat) -> PathBuf {
        let is_bare = name.parent().is_none_or(|folder| folder.as_os_str().is_empty());
        let path = if is_bare { self.file().path().with_file_name(name) } else { name.to_owned() };
        if path.extension().is_some() { path } else { path.with_extension(format.extension()) }
    }
}

/// A DBF's header may flag the index of another product.
pub(super) fn is_readable(path: &Path) -> bool {
    has_extension(path, &["cdx", "adi", "ai"])
}

pub(super) fn of_another_table_type(table: &Table, file: &IndexFile) -> Error {
    let code = if table.options().table_type == TableType::Ntx { ace::AE_DAMAGED_NTX } else { ace::AE_DAMAGED_INDEX };
    Error::new(code, format!("{} is not an index for this table type (offset 0)", file.path().display()))
}
