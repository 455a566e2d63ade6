//! Keeps a dictionary's fields and indexes in step with its tables' files, and makes missing files from them.

use std::sync::Arc;

use apace_dictionary::slot::{field, index, key, table as slot};
use apace_dictionary::{Id, Kind, Model, Object, relative_path};
use apace_storage::index::IndexFormat;
use apace_storage::{FieldDefinition, Layout, find_path};
use apace_table::{ColumnRule, Cursor, FieldEdits, IndexOptions, IndexOrder, NewIndex, Table, design_table, renamed};
use apace_value::ace::*;
use apace_value::{Error, FieldType as T, Result};

use super::tables::{self, exclusively, file_name, mark_as_member, open_bare, options_of};
use super::{Database, constraints};
use crate::{TableOptions, files};

const FIELD_TYPES: [T; 26] = [
    T::Logical,
    T::Numeric,
    T::Date,
    T::Char,
    T::Memo,
    T::Binary,
    T::Image,
    T::CompactDate,
    T::Double,
    T::Integer,
    T::Short,
    T::Time,
    T::Timestamp,
    T::AutoInc,
    T::Raw,
    T::CurDouble,
    T::Money,
    T::LongLong,
    T::CiChar,
    T::RowVersion,
    T::ModTime,
    T::Varchar,
    T::Varbinary,
    T::NChar,
    T::NVarchar,
    T::NMemo,
];

/// An ADT's varying field is listed with the two bytes that hold its length.
fn counted_bytes(kind: T, is_adt: bool) -> u32 {
    if is_adt && matches!(kind, T::Varchar | T::Varbinary) { 2 } else { 0 }
}

fn find_or_add<'m>(model: &'m mut Model, table: Id, kind: Kind, name: &[u8]) -> Result<&'m mut Object> {
    match model.find_in(table, kind, name).map(|found| found.id) {
        Ok(id) => model.get_mut(id),
        Err(_) => model.add(table, kind, name, b""),
    }
}

fn remove_children(model: &mut Model, table: Id, kind: Kind, is_gone: impl Fn(&Object) -> bool) {
    let gone: Vec<Id> = model.children(table, kind).filter(|child| is_gone(child)).map(|child| child.id).collect();
    gone.into_iter().for_each(|id| model.remove(id));
}

/// A field that keeps its name keeps its properties.
pub(super) fn record_fields(model: &mut Model, table: Id, layout: &Layout) -> Result<()> {
    remove_children(model, table, Kind::Field, |listed| layout.field_named(&listed.name).is_none());
    for (nth, own) in layout.fields.iter().enumerate().rev() {
        let object = find_or_add(model, table, Kind::Field, &own.name)?;
        let shape = [own.kind as u16, (own.length + counted_bytes(own.kind, layout.is_adt)) as u16, own.decimals];
        let binary = if own.is_binary { ADS_DD_FIELD_OPT_VFP_BINARY } else { 0 };
        object.info1 = Some(nth as i32 + 1);
        object.slots.set(field::SHAPE, Some(shape.map(u16::to_le_bytes).as_flattened()));
        object.slots.set_long(field::OPTIONS, binary | own.null_bit.map_or(0, |_| ADS_DD_FIELD_OPT_VFP_NULLABLE));
    }
    model.get_mut(table).map(|object| object.slots.set_short(slot::FIELD_COUNT, layout.fields.len() as u16))
}

/// Lists the files of these orders with just these orders, and forgets a listed file that is gone.
pub(super) fn record_orders(model: &mut Model, table: Id, orders: &[Arc<IndexOrder>]) -> Result<()> {
    let is_gone = |file: &&Object| find_path(&model.file_of(file)).is_none();
    let gone: Vec<Id> = model.children(table, Kind::IndexFile).filter(is_gone).map(|file| file.id).collect();
    gone.into_iter().try_for_each(|file| forget_file(model, file))?;
    for of_file in orders.chunk_by(|one, next| one.path() == next.path()) {
        let (path, format) = (of_file[0].path(), of_file[0].format());
        let stored = relative_path(model.folder(), &crate::paths::absolute(path)?);
        let file = find_or_add(model, table, Kind::IndexFile, &file_name(path))?;
        file.info1 = Some(match format {
            IndexFormat::Ntx => 1,
            IndexFormat::Cdx => 3,
            IndexFormat::Idx => 4,
            IndexFormat::Adi { .. } => 6,
        });
        file.slots.set_text(index::PATH, &stored);
        file.slots.set_short(index::KEY_COUNT, of_file.len() as u16);
        file.slots.set_long(index::PAGE_SIZE, format.page_size() as u32);
        let file = file.id;
        let is_dropped =
            |key: &Object| key.info1 == Some(file) && !of_file.iter().any(|order| key.is_named(order.name()));
        remove_children(model, table, Kind::Key, is_dropped);
        of_file
            .iter()
            .try_for_each(|order| record_key(find_or_add(model, table, Kind::Key, order.name())?, file, order))?;
    }
    forget_lost_keys(model, table)
}

fn record_key(object: &mut Object, file: Id, order: &IndexOrder) -> Result<()> {
    let is_listed = object.info1.replace(file).is_some();
    let (definition, kind) = (order.definition(), order.key_type());
    // Of a full-text or collated order, the dictionary knows more than Apace.
    if kind.is_err() && is_listed {
        return Ok(());
    }
    object.slots.set_text(key::EXPRESSION, &definition.expression);
    object.slots.set_text(key::CONDITION, &definition.condition);
    object.slots.set_long(key::OPTIONS, order.option_bits());
    object.slots.set_short(key::LENGTH, (definition.key_length - usize::from(definition.is_nullable)) as u16);
    object.slots.set_short(key::TYPE, kind.unwrap_or(T::Raw) as u16);
    object.slots.set(key::COLLATION, Some(&[order.collation_name(), b"\0"].concat()));
    Ok(())
}

fn forget_file(model: &mut Model, file: Id) -> Result<()> {
    let table = model.get(file)?.parent;
    remove_children(model, table, Kind::Key, |key| key.info1 == Some(file));
    model.remove(file);
    forget_lost_keys(model, table)
}

fn forget_lost_keys(model: &mut Model, table: Id) -> Result<()> {
    let object = model.get(table)?;
    let has_primary = object.primary_key().is_none_or(|key| model.get(key).is_ok());
    let has_default = model.find_in(table, Kind::Key, object.text(slot::DEFAULT_INDEX)).is_ok();
    let object = model.get_mut(table)?;
    if !has_primary {
        object.set_primary_key(None);
    }
    if !has_default {
        object.slots.set(slot::DEFAULT_INDEX, None);
    }
    Ok(())
}

/// The listed index files that do not open with the table by themselves.
pub(super) fn extra_indexes<'m>(model: &'m Model, table: &'m Object) -> impl Iterator<Item = &'m Object> {
    let own = model.file_of(table);
    let is_structural = move |path: std::path::PathBuf| {
        ["adi", "cdx"].iter().any(|extension| own.with_extension(extension).as_os_str().eq_ignore_ascii_case(&path))
    };
    model.children(table.id, Kind::IndexFile).filter(move |file| !is_structural(model.file_of(file)))
}

pub(super) fn keys_in<'m>(model: &'m Model, file: &'m Object) -> impl Iterator<Item = &'m Object> {
    model.children(file.parent, Kind::Key).filter(|key| key.info1 == Some(file.id))
}

pub(super) fn check_rebuildable(key: &Object) -> Result<()> {
    if key.number(key::OPTIONS) & ADS_FTS_INDEX == 0 {
        return Ok(());
    }
    Err(Error::new(AE_NOT_IMPLEMENTED, format!("Building {key}, which is a full-text one.")))
}

pub(super) fn listed_definition(listed: &Object, is_adt: bool) -> Result<FieldDefinition> {
    let ([kind, length, decimals], options) = (listed.shape(), listed.number(field::OPTIONS));
    let unknown = || Error::new(AE_INVALID_FIELDDEF, format!("The {listed} has the unknown type {kind}."));
    let kind = FIELD_TYPES.into_iter().find(|&known| known as u16 == kind).ok_or_else(unknown)?;
    let length = u32::from(length).saturating_sub(counted_bytes(kind, is_adt));
    Ok(FieldDefinition {
        is_nullable: options & ADS_DD_FIELD_OPT_VFP_NULLABLE != 0,
        is_binary: options & ADS_DD_FIELD_OPT_VFP_BINARY != 0 && matches!(kind, T::Char | T::Varchar | T::Memo),
        ..FieldDefinition::new(&listed.name, kind, length, decimals)
    })
}

/// Makes the table if it is missing, and each index file that is.
pub(super) fn make_missing_files(model: &Model, object: &Object) -> Result<()> {
    let (path, options) = (model.file_of(object), options_of(object, exclusively()).for_open());
    let index_files: Vec<_> =
        model.children(object.id, Kind::IndexFile).map(|file| (file, model.file_of(file))).collect();
    let table = if find_path(&path).is_some() || object.has_option(ADS_DD_TABLE_ENCRYPTED) {
        if index_files.iter().all(|(_, path)| find_path(path).is_some()) {
            return Ok(());
        }
        open_bare(model, object, TableOptions::default())?
    } else {
        let is_adt = object.table_type() == apace_table::TableType::Adt;
        let fields = model.fields(object.id).into_iter().map(|field| listed_definition(field, is_adt));
        let design = design_table(options, fields.collect::<Result<_>>()?, object.number(slot::MEMO_SIZE) as u16)?;
        // They would be those of the table that is gone.
        index_files.iter().filter_map(|(_, path)| find_path(path)).try_for_each(|stale| files::delete(&stale))?;
        let table = Table::create(&path, &design, options)?;
        mark_as_member(model, object.id, table.file()).map(|()| table)?
    };
    for (file, path) in index_files.iter().filter(|(_, path)| find_path(path).is_none()) {
        keys_in(model, file).try_for_each(check_rebuildable)?;
        let mut cursor = Cursor::for_table(table.clone(), true)?;
        let built = keys_in(model, file).try_for_each(|key| {
            let options = IndexOptions::from_bits(key.number(key::OPTIONS), file.number(index::PAGE_SIZE));
            let options =
                IndexOptions { collation: apace_table::collations::for_order(key.text(key::COLLATION))?, ..options };
            let [expression, condition] = [key::EXPRESSION, key::CONDITION].map(|slot| key.text(slot));
            cursor
                .create_index(&NewIndex { file: path, tag: &key.name, expression, condition, while_true: b"", options })
                .map(drop)
        });
        drop(cursor);
        built.inspect_err(|_| _ = files::delete(path))?;
    }
    Ok(())
}

/// Gives fields their new names, in the dictionary's expressions too, and drops the deleted ones.
fn follow_edits(model: &mut Model, table: Id, edits: &FieldEdits) -> Result<()> {
    let new_name = |old: &Object| match edits.change.iter().find(|(name, _)| old.is_named(name)) {
        _ if edits.delete.iter().any(|name| old.is_named(name.trim_ascii())) => None,
        Some((_, (new, _))) => Some(new.name.clone()),
        None => Some(old.name.clone()),
    };
    let (ids, renames): (Vec<Id>, Vec<_>) =
        model.children(table, Kind::Field).map(|old| (old.id, (old.name.clone(), new_name(old)))).unzip();
    let keys = model.children(table, Kind::Key).flat_map(|key| [(key.id, key::EXPRESSION), (key.id, key::CONDITION)]);
    for (id, slot) in keys.chain([(table, slot::RULE)]).collect::<Vec<_>>() {
        let object = model.get_mut(id)?;
        let lost = || Error::new(AE_RESTRUCTURE_FAILED, format!("An expression of {object} uses a deleted field."));
        let text = renamed(object.text(slot), &renames).ok_or_else(lost)?;
        object.slots.set_text(slot, &text);
    }
    for (id, (_, new)) in ids.into_iter().zip(renames) {
        match new {
            None => model.remove(id),
            Some(name) => model.get_mut(id)?.name = name,
        }
    }
    Ok(())
}

impl Database {
    /// Changes the table's fields, and then their rules.
    pub(crate) fn alter_table(&self, name: &[u8], edits: FieldEdits, rules: &[ColumnRule]) -> Result<()> {
        let (before, settings) = (self.model()?, self.connection.settings()?);
        let object = before.find(Kind::Table, &tables::find(&before, name)?.name)?;
        self.require(&before, object, ADS_PERMISSION_ALTER)?;
        let (id, mut cursor) = (object.id, Cursor::for_table(open_bare(&before, object, exclusively())?, true)?);
        // The rules are tried on the new fields before any file changes.
        let (mut trial, layout) = (Model::clone(&before), cursor.layout_after(&edits)?);
        follow_edits(&mut trial, id, &edits)?;
        record_fields(&mut trial, id, &layout)?;
        constraints::store_rules(&mut trial, id, &layout, rules)?;
        constraints::Rules::new(&trial, id, &cursor.own_table()?.as_if(layout), &settings)?.check_fit()?;
        self.check_related_fields_stay(&before, id, &mut cursor, &edits)?;
        if edits.is_empty() {
            let layout = cursor.layout().clone();
            return self.change(|model| constraints::store_rules(model, id, &layout, rules));
        }
        let extra: Vec<_> = extra_indexes(&before, object).collect();
        for key in extra.iter().flat_map(|file| keys_in(&before, file)) {
            check_rebuildable(key)?;
            if key.number(key::OPTIONS) & ADS_CUSTOM != 0 {
                return Err(Error::new(AE_RESTRUCTURE_FAILED, format!("The {key} is a custom one.")));
            }
        }
        // Rows and fields will move. An absent index stops the table from opening, where a stale one would mislead.
        extra.iter().filter_map(|file| find_path(&before.file_of(file))).try_for_each(|path| files::delete(&path))?;
        let old_layout = cursor.layout().clone();
        let edited = cursor.edit_fields(edits.clone(), &settings.date_format);
        let followed = self.change(|model| {
            let table = open_bare(model, model.get(id)?, exclusively())?;
            if edited.is_ok() || table.layout() != &old_layout {
                follow_edits(model, id, &edits)?;
                record_fields(model, id, table.layout())?;
                constraints::store_rules(model, id, table.layout(), rules)?;
            }
            drop(table);
            // The new fields are stored even if an index is lost.
            Ok(rebuild_listed(model, id))
        });
        edited.and(followed?)
    }

    pub fn add_index_file(&self, table: &[u8], file: &[u8], comment: &[u8]) -> Result<()> {
        let mut cursor = Cursor::for_table(self.open_whole(table, TableOptions::default(), false)?, true)?;
        self.change(|model| {
            let table = model.find(Kind::Table, table)?.id;
            let (opened, was_open) = cursor.open_index(&tables::index_path(model, file))?;
            let named = cursor.orders().find(|open| opened.contains(&open.id)).map(|open| file_name(open.order.path()));
            let name = model.free_name(table, Kind::IndexFile, &named.unwrap_or_default()).map_err(|error| {
                if cfg!(windows) && was_open { Error::new(AE_INDEX_ALREADY_OPEN, error.detail()) } else { error }
            })?;
            let mut orders = cursor.all_orders()?;
            orders.retain(|order| file_name(order.path()) == name);
            for order in &orders {
                model.free_name(table, Kind::Key, order.name())?;
            }
            record_orders(model, table, &orders)?;
            find_or_add(model, table, Kind::IndexFile, &name).map(|file| file.comment = comment.to_vec())
        })
    }

    pub fn remove_index_file(&self, table: &[u8], file: &[u8], deletes_file: bool) -> Result<()> {
        let path = self.change(|model| {
            let table = model.find(Kind::Table, table)?;
            self.require(model, table, ADS_PERMISSION_ALTER)?;
            let file = model.find_in(table.id, Kind::IndexFile, file)?;
            keys_in(model, file).try_for_each(|key| model.check_unrelated(key))?;
            open_bare(model, table, exclusively())?;
            let (id, path) = (file.id, model.file_of(file));
            forget_file(model, id).map(|()| path)
        })?;
        find_path(&path).filter(|_| deletes_file).map_or(Ok(()), |path| files::delete(&path))
    }

    pub fn delete_index(&self, table: &[u8], name: &[u8]) -> Result<()> {
        let model = self.model()?;
        let key = model.find_in(model.find(Kind::Table, table)?.id, Kind::Key, name)?;
        let mut cursor = Cursor::for_table(self.open_whole(table, TableOptions::default(), false)?, true)?;
        let order = cursor.orders().find(|open| key.is_named(open.order.name())).map(|open| open.id);
        cursor.select_order(
            order.ok_or_else(|| Error::new(AE_INVALID_INDEX_ORDER_NAME, format!("The file lacks {key}.")))?,
        )?;
        cursor.delete_order()
    }
}

/// After a restructure: makes the extra index files again, and lists all orders as they now are.
pub(super) fn rebuild_listed(model: &mut Model, table: Id) -> Result<()> {
    let rebuilt = make_missing_files(model, model.get(table)?);
    let mut cursor = Cursor::for_table(open_bare(model, model.get(table)?, exclusively())?, true)?;
    for file in extra_indexes(model, model.get(table)?).filter_map(|file| find_path(&model.file_of(file))) {
        cursor.open_index(&file)?;
    }
    record_orders(model, table, &cursor.all_orders()?).and(rebuilt)
}
