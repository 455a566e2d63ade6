//! Making an order: its options, its name, and the file that it goes to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_storage::index::{Definition, Entries, IndexFile, IndexFormat};
use apace_storage::{Files, path_to_bytes};
use apace_value::{Collation, Error, Result, ace};

use super::key_rules::{Keys, logical};
use super::order::OTHER_LANGUAGE;
use super::progress::Progress;
use super::{IndexOrder, OrderId};
use crate::recovery::Rebuild;
use crate::{Action, Compiled, Cursor, Purpose, Table, TableType};

#[derive(Clone, Copy, Debug, Default)]
pub struct IndexOptions {
    pub is_compound: bool,
    pub is_unique: bool,
    pub is_descending: bool,
    pub is_custom: bool,
    pub is_candidate: bool,
    /// For a new ADI. With 0 the keys decide it.
    pub page_size: u32,
    /// In place of the table's.
    pub collation: Option<Collation>,
}

/// Any text but the expression may be empty.
#[derive(Clone, Copy, Debug)]
pub struct NewIndex<'a> {
    /// Empty for the table's own name.
    pub file: &'a Path,
    pub tag: &'a [u8],
    pub expression: &'a [u8],
    pub condition: &'a [u8],
    /// The build starts at the current record, and stops at the first for which this is not true.
    pub while_true: &'a [u8],
    pub options: IndexOptions,
}

impl NewIndex<'_> {
    fn check_options(&self, table_type: TableType) -> Result<()> {
        let IndexOptions { is_compound, is_custom, is_candidate, .. } = self.options;
        let cause = match table_type {
            TableType::Ntx if is_compound => "An NTX is not compound",
            TableType::Ntx | TableType::Vfp if is_custom => "Only a CDX table has custom orders",
            TableType::Ntx | TableType::Cdx if is_candidate => "Only a Visual FoxPro table has candidate orders",
            _ => return Ok(()),
        };
        Err(Error::new(ace::AE_INVALID_OPTION, cause))
    }

    fn place(&self, table: &Table) -> (PathBuf, IndexFormat) {
        let format = match table.options().table_type {
            TableType::Cdx | TableType::Vfp if !self.options.is_compound => IndexFormat::Idx,
            _ => table.usual_index_format(),
        };
        let is_unnamed = self.file.as_os_str().is_empty();
        let path = if is_unnamed && format.is_adi() {
            table.structural_path()
        } else if is_unnamed {
            table.file().path().with_extension(format.extension())
        } else {
            table.index_path(self.file, format)
        };
        (
            path.clone(),
            if format == IndexFormat::Idx && is_structural(table, &path) { IndexFormat::Cdx } else { format },
        )
    }

    fn definition(&self, table: &Table, path: &Path, format: IndexFormat) -> Result<Definition> {
        let name = match self.tag.trim_ascii() {
            [_, ..] if self.options.is_compound || format.is_adi() => self.tag.trim_ascii().to_vec(),
            _ => path_to_bytes(path.file_stem().unwrap_or_default().as_ref()),
        };
        if format.is_compound() && name.len() > format.longest_name() {
            let cause = format!("A tag's name has at most {} characters", format.longest_name());
            return Err(Error::new(ace::AE_NAME_TOO_LONG, cause));
        }
        if self.expression.trim_ascii().is_empty() {
            return Err(Error::new(ace::AE_INVALID_EXPRESSION, "The key expression is empty"));
        }
        let stored = |text: &[u8]| {
            if text.trim_ascii().is_empty() { Vec::new() } else { table.charset().to_stored(text).into_owned() }
        };
        let IndexOptions { is_unique, is_custom, is_candidate, .. } = self.options;
        Ok(Definition {
            name: name.to_ascii_uppercase(),
            expression: stored(self.expression),
            condition: stored(self.condition),
            is_unique: if format.is_adi() { is_unique || is_candidate } else { is_unique && !is_candidate },
            is_descending: self.options.is_descending,
            collation: table.collation_in_header(self.options.collation),
            is_custom_or_candidate: is_custom || is_candidate && !format.is_adi(),
            ..Definition::default()
        })
    }
}

fn is_structural(table: &Table, path: &Path) -> bool {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_default().into_os_string();
    table.options().table_type != TableType::Ntx
        && absolute(path).eq_ignore_ascii_case(absolute(&table.structural_path()))
}

impl Cursor {
    /// While an order is selected, the new one takes only its records. It replaces an order of the same name.
    pub fn create_index(&mut self, new: &NewIndex) -> Result<OrderId> {
        self.write_record()?;
        self.permit(Action::AddOrder(new.tag.trim_ascii()))?;
        self.load_orders();
        let static_result = || Error::new(ace::AE_NOT_IMPLEMENTED, "An index on a static SQL cursor.");
        let table = self.table().ok_or_else(static_result)?.clone();
        new.check_options(table.options().table_type)?;
        let (path, format) = new.place(&table);
        let definition = new.definition(&table, &path, format)?;
        let is_candidate = if format.is_adi() { definition.is_unique } else { new.options.is_candidate };
        let plan = self.plan_order(definition, format, is_candidate)?;
        let format = match new.options.page_size {
            _ if !format.is_adi() => format,
            0 => IndexFormat::adi_for(plan.definition.key_length),
            page_size => IndexFormat::adi(page_size)?,
        };
        let compile = |text| logical(Compiled::new(&table, text, Purpose::While, &self.orders.settings)?);
        let while_true = Some(new.while_true).filter(|text| !text.trim_ascii().is_empty()).map(compile).transpose()?;
        let compound = self.compound_file_at(&table, &path, format)?;

        // Others keep a structural order up to date once it is there, and must not change rows until then.
        let is_structural = is_structural(&table, &path);
        let _writers = if is_structural { self.lock_out_writers()? } else { None };
        let mut progress = Progress::new(true);
        let is_partial = !plan.is_custom() && (while_true.is_some() || self.orders.is_selecting());
        // A new tag gets the committed rows, and the commit brings it up to date. The transaction could not follow more.
        let replaces = || {
            self.open_orders().any(|order| order.name().eq_ignore_ascii_case(&plan.definition.name))
                || compound.is_none() && self.orders.file_at(&path).is_some()
        };
        let needs_room = compound.as_ref().is_some_and(|file| plan.definition.key_length > file.format().longest_key());
        if table.file().has_own_rows(0..u32::MAX) && (is_partial || needs_room || replaces()) {
            self.check_no_transaction("build this order on a table that it has written")?;
        }
        let entries = if is_partial {
            self.walk_for_keys(&plan.keys, while_true, &mut progress)
        } else {
            plan.scan(&table, &mut progress)
        };
        let (definition, entries) = plan.finish(entries?)?;
        progress.report(1, 1)?;

        let skeleton = || IndexFile::skeleton_of(format, [definition.clone()].into_iter()).ok().filter(|_| !is_partial);
        let alone =
            || Rebuild { skeletons: vec![(path.clone(), skeleton().unwrap_or_default())], ..Rebuild::default() };
        let rebuild = compound.as_ref().map_or_else(alone, |file| Rebuild::of([file]));
        let id =
            self.rebuilding(rebuild, |cursor| cursor.store_order(&path, format, compound, (definition, entries)))?;
        self.entrust_orders();
        self.note_orders(Some(&path)).map(|()| id)
    }

    fn store_order(
        &mut self,
        path: &Path,
        format: IndexFormat,
        compound: Option<Arc<IndexFile>>,
        (definition, entries): (Definition, Entries),
    ) -> Result<OrderId> {
        let table = self.own_table()?.clone();
        let is_structural = is_structural(&table, path);
        let (file, tag) = match compound {
            Some(file) => {
                self.make_room_for_keys(&file, definition.key_length)?;
                let tag = file.add_tag(definition, entries)?;
                self.orders
                    .close(|old| old.file.id() == file.id() && old.name().eq_ignore_ascii_case(&tag.definition.name));
                (file, tag)
            }
            // The vendor's code for this depends on whether there is a condition.
            None if definition.key_length > format.longest_key() && !definition.condition.is_empty() => {
                let cause = format!("Pages of {} bytes hold no keys of {}", format.page_size(), definition.key_length);
                return Err(Error::new(ace::AE_INVALID_KEY_LENGTH, cause));
            }
            None => self.create_file(&table, path, format, (definition, entries))?,
        };
        if !is_structural {
            file.watch_tags()?;
        }
        let id = self.orders.add(IndexOrder::bind(&table, file, tag, &self.orders.settings, is_structural));
        if is_structural {
            self.orders.note_structural_change();
            table.file().set_index_flag(true)?;
        }
        Ok(id)
    }

    /// The file that a new tag joins, which this opens if need be. `None` if the order gets a new file.
    fn compound_file_at(&mut self, table: &Table, path: &Path, format: IndexFormat) -> Result<Option<Arc<IndexFile>>> {
        if !format.is_compound() {
            return Ok(None);
        }
        if self.orders.file_at(path).is_none() {
            let on_disk = apace_storage::find_path(path).map(|path| table.open_index_file(&path));
            let is_damaged = |file: &IndexFile| file.tags().is_err_and(|error| error.code() == ace::AE_DAMAGED_INDEX);
            match on_disk {
                Some(Ok(file)) if file.format().is_compound() && !is_damaged(&file) => self.check_own(&file)?,
                Some(Err(error)) if error.code() != ace::AE_DAMAGED_INDEX => return Err(error),
                _ => return Ok(None),
            }
            self.open_index(path)?;
        }
        let file = self.orders.file_at(path).filter(|file| file.format().is_compound());
        // A file has one collation for all its tags.
        let mut orders = self.orders.open.iter().map(|open| &open.order);
        if orders.any(|own| own.definition().is_of_other_language && file.iter().any(|file| file.id() == own.file.id()))
        {
            let cause = format!("{} {OTHER_LANGUAGE}", path.display());
            return Err(Error::new(ace::AE_INDEX_COLLATION_MISMATCH, cause));
        }
        file.map(|file| self.check_own(&file).map(|()| file)).transpose()
    }

    pub(super) fn create_file(
        &mut self,
        table: &Table,
        path: &Path,
        format: IndexFormat,
        order: (Definition, Entries),
    ) -> Result<(Arc<IndexFile>, apace_storage::index::Tag)> {
        let replaced = self.orders.file_at(path).map(|file| file.id());
        self.orders.close(|old| Some(old.file.id()) == replaced);
        let name = order.0.name.clone();
        let file = IndexFile::create(&Files, path, table.sharing(), format, order).inspect_err(|_| {
            // The old file is as it was, and must go on following the table.
            replaced.inspect(|_| _ = self.open_index(path));
        })?;
        let mut tag = file.tags()?.pop().ok_or_else(|| Error::new(ace::AE_DAMAGED_INDEX, "The new index is empty"))?;
        tag.definition.name = name;
        self.orders.made.push(file.id());
        Ok((table.adopt_index_file(file)?, tag))
    }

    /// From the visible rows of the selected order, whatever its scope, or of the table. The cursor stays where it was.
    fn walk_for_keys(&mut self, keys: &Keys, while_true: Option<Compiled>, progress: &mut Progress) -> Result<Entries> {
        let (position, record) = (self.position, self.record.clone());
        let scope = self.selected_mut().map(|open| std::mem::take(&mut open.scope));
        let mut found = Vec::new();
        let mut walk = || {
            if while_true.is_none() || self.is_at_bof() {
                self.go_top()?;
            }
            for visited in 0.. {
                let (Ok(record), number) = (self.record(), self.record_number()) else { break };
                if !while_true.as_ref().map_or(Ok(true), |condition| condition.holds(record, number))? {
                    break;
                }
                if keys.admits(record, number)? {
                    let mut key = Vec::new();
                    keys.write_key(record, number, &mut key)?;
                    found.push((number, key));
                }
                progress.report(visited, self.source_rows())?;
                self.skip(1)?;
            }
            Ok::<_, Error>(())
        };
        let outcome = walk();
        (self.position, self.record, self.memo.0) = (position, record, None);
        if let Ok(scope) = scope {
            self.selected_mut()?.scope = scope;
        }
        found.sort_unstable();
        let mut entries = Entries::new(keys.format.length());
        outcome.and_then(|()| found.iter().try_for_each(|(number, key)| entries.push(key, *number))).map(|()| entries)
    }
}
