//! Making orders and making them again: keys from the column cache, sorted, and written as full pages.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_columns::{Source, filter, for_each_in_order, project};
use apace_storage::index::{Definition, Entries, IndexFile, IndexFormat};
use apace_storage::{Disk, path_to_bytes};
use apace_value::{Error, Result, ace};

use super::order::{Keys, logical};
use super::progress::Progress;
use super::{IndexOrder, OrderId};
use crate::{Compiled, Cursor, Purpose, Table, TableType};

const LONGEST_TAG_NAME: usize = 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct IndexOptions {
    pub is_compound: bool,
    pub is_unique: bool,
    pub is_descending: bool,
    pub is_custom: bool,
    pub is_candidate: bool,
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
            TableType::Ntx => IndexFormat::Ntx,
            _ if self.options.is_compound => IndexFormat::Cdx,
            _ => IndexFormat::Idx,
        };
        let is_unnamed = self.file.as_os_str().is_empty();
        let path = if is_unnamed {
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
            [_, ..] if self.options.is_compound => self.tag.trim_ascii().to_vec(),
            _ => path_to_bytes(path.file_stem().unwrap_or_default().as_ref()),
        };
        if format == IndexFormat::Cdx && name.len() > LONGEST_TAG_NAME {
            return Err(Error::new(
                ace::AE_NAME_TOO_LONG,
                format!("A tag's name has at most {LONGEST_TAG_NAME} characters"),
            ));
        }
        if self.expression.trim_ascii().is_empty() {
            return Err(Error::new(ace::AE_INVALID_EXPRESSION, "The key expression is empty"));
        }
        let stored = |text: &[u8]| {
            if text.trim_ascii().is_empty() { Vec::new() } else { table.charset().to_stored(text).into_owned() }
        };
        Ok(Definition {
            name: name.to_ascii_uppercase(),
            expression: stored(self.expression),
            condition: stored(self.condition),
            is_unique: self.options.is_unique && !self.options.is_candidate,
            is_descending: self.options.is_descending,
            is_custom_or_candidate: self.options.is_custom || self.options.is_candidate,
            ..Definition::default()
        })
    }
}

fn is_structural(table: &Table, path: &Path) -> bool {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_default().into_os_string();
    table.options().table_type != TableType::Ntx
        && absolute(path).eq_ignore_ascii_case(absolute(&table.structural_path()))
}

pub(super) fn check_key_length(length: usize, format: IndexFormat) -> Result<()> {
    if (1..=format.longest_key()).contains(&length) {
        return Ok(());
    }
    let code = if length == 0 { ace::AE_INVALID_EXPRESSION } else { ace::AE_INVALID_KEY_LENGTH };
    Err(Error::new(code, format!("The key has {length} bytes, and may have 1 to {}", format.longest_key())))
}

/// An order whose keys are still to be gathered.
struct Plan {
    keys: Keys,
    definition: Definition,
    format: IndexFormat,
    is_candidate: bool,
}

impl Plan {
    fn is_custom(&self) -> bool {
        self.definition.is_custom_or_candidate && !self.is_candidate
    }

    /// From every row of the table, unless the order is a custom one.
    fn scan(&self, table: &Table, progress: &mut Progress) -> Result<Entries> {
        let Keys { expression, parts, condition, format } = &self.keys;
        let (mut entries, mut key) = (Entries::new(format.length()), Vec::new());
        if self.is_custom() {
            return Ok(entries);
        }
        let scan = expression.scan(table, condition.as_ref().as_slice())?;
        let (rows, numbers) = (scan.rows(), expression.record_number_slot());
        let mut source: Arc<dyn Source> = Arc::new(scan);
        if let Some(condition) = condition {
            source = filter(source, condition.expr().clone());
        }
        let mut outputs: Vec<_> = parts.iter().map(|part| part.expr().clone()).enumerate().collect();
        outputs.push((parts.len(), apace_expr::Expr::column(numbers, apace_expr::Type::LONG)));
        progress.report(0, rows.max(1))?;
        let gather = |batch: apace_columns::Batch| {
            let (columns, mut number): (Vec<_>, _) = ((0..=parts.len()).map(|slot| batch.column(slot)).collect(), 0);
            for row in 0..batch.rows {
                format.encode(|nth| Ok(columns[nth].value(row)), &mut key)?;
                number = columns[parts.len()].units(row) as u32;
                entries.push(&key, number)?;
            }
            progress.report(number, rows).map(ControlFlow::Continue)
        };
        for_each_in_order(&project(source, outputs, true), gather).map_err(|error| Purpose::Key.recode(error))?;
        Ok(entries)
    }

    fn finish(&self, mut entries: Entries) -> Result<(Definition, Entries)> {
        entries.sort(self.format, &self.definition)?;
        if self.is_candidate
            && let Some((one, other)) = entries.first_duplicate()
        {
            let cause =
                format!("Records {one} and {other} have the same key in order {}", self.definition.name.escape_ascii());
            return Err(Error::new(ace::AE_DUPLICATE_KEYS, cause));
        }
        Ok((self.definition.clone(), entries))
    }
}

impl Cursor {
    /// While an order is selected, the new one takes only its records. It replaces an order of the same name.
    pub fn create_index(&mut self, new: &NewIndex) -> Result<OrderId> {
        self.write_record()?;
        self.load_orders();
        let static_result = || Error::new(ace::AE_NOT_IMPLEMENTED, "An index on a static SQL cursor.");
        let table = self.table().ok_or_else(static_result)?.clone();
        new.check_options(table.options().table_type)?;
        let (path, format) = new.place(&table);
        let plan = self.plan_order(new.definition(&table, &path, format)?, format, new.options.is_candidate)?;
        let compile = |text| logical(Compiled::new(&table, text, Purpose::While, &self.orders.settings)?);
        let while_true = Some(new.while_true).filter(|text| !text.trim_ascii().is_empty()).map(compile).transpose()?;
        let compound = self.compound_file_at(&table, &path, format)?;

        let mut progress = Progress::new(true);
        let is_partial = !plan.is_custom() && (while_true.is_some() || self.orders.is_selecting());
        let entries = if is_partial {
            self.walk_for_keys(&plan.keys, while_true, &mut progress)
        } else {
            plan.scan(&table, &mut progress)
        };
        let (definition, entries) = plan.finish(entries?)?;
        progress.report(1, 1)?;

        let is_structural = is_structural(&table, &path);
        let (file, tag) = match compound {
            Some(file) => {
                let tag = file.add_tag(definition, entries)?;
                self.orders
                    .close(|old| old.file.id() == file.id() && old.name().eq_ignore_ascii_case(&tag.definition.name));
                (file, tag)
            }
            None => self.create_file(&table, &path, format, (definition, entries))?,
        };
        let id = self.orders.add(IndexOrder::bind(&table, file, tag, &self.orders.settings, is_structural));
        if is_structural {
            self.orders.note_structural_change();
            table.file().set_index_flag(true)?;
        }
        Ok(id)
    }

    fn plan_order(&self, definition: Definition, format: IndexFormat, is_candidate: bool) -> Result<Plan> {
        let table = self.own_table()?;
        let sample = self.record().map_or_else(|_| table.layout().blank_record(), <[u8]>::to_vec);
        let keys = Keys::design(table, format, &definition, &self.orders.settings, &sample)?;
        let key_length = keys.format.length();
        check_key_length(key_length, format)?;
        let definition = Definition {
            key_length,
            decimals: keys.format.segments[0].decimals(),
            is_nullable: keys.format.is_nullable,
            is_visual_foxpro: table.options().table_type == TableType::Vfp,
            filler: keys.format.filler(),
            ..definition
        };
        Ok(Plan { keys, definition, format, is_candidate })
    }

    /// The file that a new tag joins, which this opens if need be. `None` if the order gets a new file.
    fn compound_file_at(&mut self, table: &Table, path: &Path, format: IndexFormat) -> Result<Option<Arc<IndexFile>>> {
        if format != IndexFormat::Cdx {
            return Ok(None);
        }
        if self.orders.file_at(path).is_none() {
            let on_disk = apace_storage::find_path(path).map(|path| table.open_index_file(&path));
            let is_damaged = |file: &IndexFile| file.tags().is_err_and(|error| error.code() == ace::AE_DAMAGED_INDEX);
            match on_disk {
                Some(Ok(file)) if file.format() == format && !is_damaged(&file) => self.check_own(&file)?,
                Some(Err(error)) if error.code() != ace::AE_DAMAGED_INDEX => return Err(error),
                _ => return Ok(None),
            }
            self.open_index(path)?;
        }
        let file = self.orders.file_at(path).filter(|file| file.format() == format);
        file.map(|file| self.check_own(&file).map(|()| file)).transpose()
    }

    fn create_file(
        &mut self,
        table: &Table,
        path: &Path,
        format: IndexFormat,
        order: (Definition, Entries),
    ) -> Result<(Arc<IndexFile>, apace_storage::index::Tag)> {
        let replaced = self.orders.file_at(path).map(|file| file.id());
        self.orders.close(|old| Some(old.file.id()) == replaced);
        let name = order.0.name.clone();
        let file = IndexFile::create(&Disk, path, table.sharing(), format, order).inspect_err(|_| {
            // The old file is as it was, and must go on following the table.
            replaced.inspect(|_| _ = self.open_index(path));
        })?;
        let mut tag = file.tags()?.pop().ok_or_else(|| Error::new(ace::AE_DAMAGED_INDEX, "The new index is empty"))?;
        tag.definition.name = name;
        self.orders.made.push(file.id());
        Ok((Arc::new(file), tag))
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

    /// Rebuilds the selected order's file, or else every open one.
    pub fn reindex(&mut self) -> Result<()> {
        self.exclusive_file()?;
        let files = self.selected().map_or_else(|_| self.orders.files(), |open| vec![open.order.file.clone()]);
        files.iter().try_for_each(|file| self.rebuild_file(file, true))
    }

    /// After all rows were rewritten. A cancelled build would leave an order wrong, so the callback cannot cancel.
    pub(crate) fn rebuild_keys(&mut self) -> Result<()> {
        self.orders.files().iter().map(|file| self.rebuild_file(file, false)).fold(Ok(()), Result::and)
    }

    /// After the table's fields have changed. An order that cannot be built is deleted, and the first is reported.
    pub(crate) fn rebuild_structural_index(&mut self, renames: &super::Renames) -> Result<()> {
        self.own_table()?.file().set_index_flag(true)?;
        self.load_orders();
        let Some(file) = self.orders.files().pop() else { return Ok(()) };
        let table = self.own_table()?.clone();
        for open in &mut self.orders.open {
            let mut tag = open.order.tag.clone();
            for text in [&mut tag.definition.expression, &mut tag.definition.condition] {
                *text = super::renames::renamed(text, renames).unwrap_or_else(|| text.clone());
            }
            open.order = Arc::new(IndexOrder::bind(&table, file.clone(), tag, &self.orders.settings, true));
        }
        let failure = |order: &IndexOrder| {
            let plan = self.plan_again(order);
            // Shortened fields can make a candidate order's keys collide.
            let scan = |plan: Plan| plan.finish(plan.scan(&table, &mut Progress::new(false))?).map(drop);
            let error = plan.and_then(|plan| if plan.is_candidate { scan(plan) } else { Ok(()) }).err()?;
            let cause =
                format!("The table is changed, but lost order {}. {}", order.name().escape_ascii(), error.detail());
            Some(Error::new(error.code(), cause))
        };
        let lost: Vec<_> = self.orders.open.iter().filter_map(|open| Some((open.id, failure(&open.order)?))).collect();
        self.orders.open.retain(|open| lost.iter().all(|(id, _)| *id != open.id));
        if self.orders.open.is_empty() { self.delete_file(file, true) } else { self.rebuild_file(&file, false) }?;
        lost.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
    }

    fn plan_again(&self, order: &IndexOrder) -> Result<Plan> {
        self.plan_order(order.definition().clone(), order.format(), order.is_candidate())
    }

    fn rebuild_file(&mut self, file: &Arc<IndexFile>, may_cancel: bool) -> Result<()> {
        let table = self.own_table()?.clone();
        let is_own = |order: &IndexOrder| order.file.id() == file.id();
        file.rewrite(self.orders.open.iter().filter(|open| is_own(&open.order)).map(|open| {
            let (plan, mut progress) = (self.plan_again(&open.order)?, Progress::new(may_cancel));
            let built = plan.finish(plan.scan(&table, &mut progress)?)?;
            progress.report(1, 1).map(|()| built)
        }))?;
        let settings = self.orders.settings.clone();
        for (open, mut tag) in self.orders.open.iter_mut().filter(|open| is_own(&open.order)).zip(file.tags()?) {
            tag.definition.name = open.order.name().to_vec();
            open.order = Arc::new(IndexOrder::bind(&table, file.clone(), tag, &settings, open.order.is_structural));
            open.position = Default::default();
        }
        Ok(())
    }
}
