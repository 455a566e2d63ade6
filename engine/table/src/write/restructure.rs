//! Adding, deleting and changing a table's fields.

use std::path::Path;

use apace_storage::{Dialect, FieldDefinition, FileSystem, Files, Layout, TableDesign, TableFile};
use apace_value::{DateFormat, Error, FieldType, Result, ace};

use super::CopiedRows;
use super::transfer::Origin;
use crate::definitions::{entries, items, leading_integer, memo_block_size, parse_field};
use crate::index::Renames;
use crate::recovery::Rebuild;
use crate::{Cursor, ExpressionSettings, OpenOptions, Table, design_table};

/// As `AdsRestructureTable` takes them. Each is a list, separated by semicolons, and may be empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct FieldChanges<'a> {
    /// Definitions, each with an optional place: `QTY,Integer,(2)`.
    pub add: &'a [u8],
    /// Names.
    pub delete: &'a [u8],
    /// As `add`, each after the name that the field has now.
    pub change: &'a [u8],
    /// As `AdsCreateTable` takes it, or 0 for no change.
    pub memo_size: u32,
}

/// [`FieldChanges`] as data. A field may come with its place, from 1.
#[derive(Clone, Debug, Default)]
pub struct FieldEdits {
    pub add: Vec<Placed>,
    pub delete: Vec<Vec<u8>>,
    /// Each after the name that the field has now.
    pub change: Vec<(Vec<u8>, Placed)>,
    pub memo_size: u32,
}

type Placed = (FieldDefinition, Option<i64>);

impl FieldEdits {
    pub fn is_empty(&self) -> bool {
        self.add.is_empty() && self.delete.is_empty() && self.change.is_empty() && self.memo_size == 0
    }
}

struct Planned {
    definition: FieldDefinition,
    origin: Origin,
    /// From 1.
    place: Option<i64>,
}

impl Cursor {
    pub fn restructure(mut self, changes: FieldChanges, dates: &DateFormat) -> Result<()> {
        self.exclusive_file()?;
        let edits = self.edits_from(changes)?;
        self.edit_fields(edits, dates)
    }

    pub fn edits_from(&self, changes: FieldChanges) -> Result<FieldEdits> {
        let list = |text| entries(text).filter(|entry| !entry.trim_ascii().is_empty());
        let mut edits = FieldEdits { memo_size: changes.memo_size, ..Default::default() };
        for entry in list(changes.change) {
            let items = items(entry);
            let (name, definition) = items.split_first().unwrap_or((&entry, &[]));
            edits.change.push((self.own_field(name).map(|_| name.to_vec())?, placed(definition)?));
        }
        edits.delete = list(changes.delete).map(<[u8]>::to_vec).collect();
        edits.add = list(changes.add).map(|entry| placed(&items(entry))).collect::<Result<_>>()?;
        Ok(edits)
    }

    /// The fields that the table would have.
    pub fn layout_after(&self, changes: &FieldEdits) -> Result<Layout> {
        let table = self.own_table()?;
        if changes.is_empty() {
            return Ok(Layout::clone(table.layout()));
        }
        let fields = self.plan(changes)?.into_iter().map(|field| field.definition).collect();
        let draft = table.file().draft(&Files, &design_table(table.options(), fields, 0)?)?;
        Ok(Layout { blank_is_null: table.layout().blank_is_null, ..draft.layout().clone() })
    }

    /// The table must be open exclusively. Its files stay as they were, as `NAME.EXT.BAK`.
    pub fn edit_fields(mut self, changes: FieldEdits, dates: &DateFormat) -> Result<()> {
        let file = self.exclusive_file()?;
        let (fields, origins): (Vec<FieldDefinition>, Vec<_>) =
            self.plan(&changes)?.into_iter().map(|field| (field.definition, field.origin)).unzip();
        let new_name =
            |nth| origins.iter().position(|&origin| origin == Origin::Field(nth)).map(|at| fields[at].name.clone());
        let renames: Renames =
            self.layout.fields.iter().enumerate().map(|(nth, field)| (field.name.clone(), new_name(nth))).collect();
        self.check_orders_survive(&renames)?;
        let usual = design_table(self.own_table()?.options(), fields, 0)?;
        let has_memos = file.layout().has_memos();
        let kept_size = if has_memos { file.memo_block_size()? as u16 } else { usual.memo_block_size };
        let design = TableDesign {
            dialect: if has_memos || file.dialect() == Dialect::VisualFoxPro { file.dialect() } else { usual.dialect },
            memo_block_size: memo_block_size(changes.memo_size, self.layout.is_adt)?.unwrap_or(kept_size),
            code_page_mark: file.code_page_mark(),
            is_dictionary: file.is_dictionary(),
            ..usual
        };
        let rebuild =
            Rebuild { renames: renames.clone(), is_durable: true, ..Rebuild::of(self.orders.structural_file()) };
        let held = self.begin_rebuild(rebuild)?;
        let replaced = file.draft(&Files, &design).and_then(|mut draft| {
            self.check_orders_suit(draft.layout(), &renames)?;
            self.set_show_deleted(true);
            self.fill(&mut draft, &design, &origins, CopiedRows::All, dates)?;
            file.back_up(&Files)?;
            self.back_up_indexes()?;
            file.replace_with(draft)
        });
        file.remove_drafts();
        apace_columns::forget_rows(&file, 0..u32::MAX);
        match &replaced {
            Err(error) => Self::end_intent(&file, held, Some(error)),
            // No recovery may run on this open, which knows only the old fields.
            Ok(()) => held.into_iter().filter(|_| !self.has_structural_index()).for_each(|mut held| _ = held.finish()),
        }
        replaced?;
        let unused_memos = file.paths().into_iter().nth(1).filter(|_| !design.has_memos());
        let (path, options, settings) =
            (file.path().to_owned(), self.own_table()?.options(), self.key_settings().clone());
        let is_indexed = self.has_structural_index();
        drop((self, file));
        // One that stays does no harm.
        unused_memos.inspect(|path| _ = Files.remove(path));
        if is_indexed { rebuild_index(&path, options, settings, &renames) } else { Ok(()) }
    }

    fn own_field(&self, name: &[u8]) -> Result<usize> {
        let missing = || Error::new(ace::AE_INVALID_EXPRESSION, format!("There is no field {}", name.escape_ascii()));
        self.layout.field_named(name.trim_ascii()).ok_or_else(missing)
    }

    fn plan(&self, changes: &FieldEdits) -> Result<Vec<Planned>> {
        let planned =
            |(definition, place): &Placed, origin| Planned { definition: definition.clone(), origin, place: *place };
        let mut fields = Vec::new();
        for (nth, field) in self.layout.fields.iter().enumerate() {
            fields.push(Planned { definition: self.definition_of(field)?, origin: Origin::Field(nth), place: None });
        }
        for (name, new) in &changes.change {
            let nth = self.own_field(name)?;
            let old = std::mem::replace(&mut fields[nth], planned(new, Origin::Field(nth))).definition;
            if old.kind == FieldType::AutoInc {
                fields[nth].definition.counter.next = fields[nth].definition.counter.next.max(old.counter.next);
            }
        }
        for name in &changes.delete {
            let origin = Origin::Field(self.own_field(name)?);
            fields.retain(|field| field.origin != origin);
        }
        fields.extend(changes.add.iter().map(|new| planned(new, Origin::Nothing)));
        if fields.is_empty() || changes.is_empty() {
            return Err(Error::new(
                ace::AE_RESTRUCTURE_FAILED,
                "There is nothing to change, or no field would be left",
            ));
        }
        arrange(fields)
    }
}

/// The restructure's intent is still in the journal, unless another program has taken it for an orphan and done this.
fn rebuild_index(path: &Path, options: OpenOptions, settings: ExpressionSettings, renames: &Renames) -> Result<()> {
    let file = TableFile::open(path, options.sharing)?;
    file.find_journal()?;
    let mut held = file.hold_journal()?;
    if held.as_ref().map_or(file.make_journal()?.is_some(), |held| !held.has_intent()) {
        return Ok(());
    }
    held.iter_mut().try_for_each(|held| held.begin_mending().map(drop))?;
    let mut changed = Cursor::for_table(Table::over(file.clone(), options)?, true)?;
    changed.set_key_settings(settings);
    let outcome = changed.rebuild_structural_index(renames);
    let outcome = changed.sync_indexes().and(outcome);
    Cursor::end_intent(&file, held, outcome.as_ref().err());
    outcome
}

fn placed(items: &[&[u8]]) -> Result<Placed> {
    let (items, place) = match items {
        [items @ .., [b'(', place @ ..]] => (items, Some(leading_integer(place.trim_ascii()))),
        _ => (items, None),
    };
    Ok((parse_field(items)?, place))
}

/// Puts the fields that ask for a place there, and the others around them.
fn arrange(fields: Vec<Planned>) -> Result<Vec<Planned>> {
    let refuse = |field: &Planned, why| {
        Err(Error::new(ace::AE_INVALID_FIELDDEF, format!("Field {} {why}", field.definition.name.escape_ascii())))
    };
    let count = fields.len() as i64;
    for (nth, field) in fields.iter().enumerate() {
        if fields[..nth].iter().any(|other| other.definition.name.eq_ignore_ascii_case(&field.definition.name)) {
            return refuse(field, "would be there twice");
        } else if field.place.is_some_and(|place| !(1..=count).contains(&place)) {
            return refuse(field, "asks for a place that the table lacks");
        }
    }
    let (mut placed, mut others): (Vec<_>, Vec<_>) = fields.into_iter().partition(|field| field.place.is_some());
    placed.sort_by_key(|field| field.place);
    for field in placed {
        others.insert((field.place.unwrap_or(1) as usize - 1).min(others.len()), field);
    }
    Ok(others)
}
