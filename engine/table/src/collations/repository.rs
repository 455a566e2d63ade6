//! The site's `adscollate.adt`. It is read once, at first need.

use std::path::PathBuf;
use std::sync::LazyLock;

use apace_storage::forks::ProcessWide;
use apace_storage::{Cell, Sharing, site_file};
use apace_value::{Collation, CollationName, DateFormat, Error, Result, ace};

use super::Entry;
use crate::{Cursor, Input, OpenOptions, Table, TableType};

const FILE: &str = "adscollate.adt";
/// The vendor's engine adds this field to a file that lacks it.
const ALLOW_MULTIPLE: &[u8] = b"AllowMultiple";

static PATH: LazyLock<Option<PathBuf>> = LazyLock::new(|| site_file(FILE));
/// Each with its collation, once that has been asked for.
type Loaded = Vec<(Entry, Option<Collation>)>;
static LOADED: ProcessWide<Option<Loaded>> = ProcessWide::new(None);

pub(super) fn exists() -> bool {
    PATH.is_some()
}

fn open(wanted: &[u8]) -> Result<Cursor> {
    let path = PATH.as_ref().ok_or_else(|| {
        let cause = format!("{} needs {FILE} and adscollate.adm beside adslocal.cfg.", wanted.escape_ascii());
        Error::new(ace::AE_NO_COLLATION_FILE, cause)
    })?;
    Cursor::for_table(
        apace_storage::fence::lifted(|| {
            Table::open(
                path,
                OpenOptions { table_type: TableType::Adt, sharing: Sharing::Shared, ..Default::default() },
            )
        })?,
        false,
    )
}

fn field(rows: &Cursor, name: &[u8]) -> Result<usize> {
    let missing = || Error::new(ace::AE_COLLATION_LOAD_FAILED, format!("It has no field {}", name.escape_ascii()));
    rows.layout.field_named(name).ok_or_else(missing)
}

fn bytes(rows: &mut Cursor, name: &str) -> Result<Vec<u8>> {
    let field = field(rows, name.as_bytes())?;
    Ok(match rows.cell(field)? {
        Cell::Bytes(text) => text.trim_ascii_end().to_vec(),
        Cell::Memo(_) => rows.memo_bytes(field)?.to_vec(),
        _ => Vec::new(),
    })
}

fn read_entry(rows: &mut Cursor) -> Result<Entry> {
    let number = |rows: &Cursor, name: &str| rows.get_long(field(rows, name.as_bytes())?);
    let code_page = number(rows, "Codepage")? as u16;
    Ok(Entry {
        name: CollationName { full: bytes(rows, "Name")?, short: bytes(rows, "ShortName")?, code_page },
        offset: rows.own_table()?.file().offset_of(rows.record_number() - 1),
        description: bytes(rows, "Desc")?,
        version: number(rows, "Version")?,
        is_fox_compatible: rows.get_logical(field(rows, b"FoxCompat")?)?,
        unicode_locale: bytes(rows, "UnicodeLocale").unwrap_or_default(),
        allows_multiple: field(rows, ALLOW_MULTIPLE).and_then(|field| rows.get_logical(field)).unwrap_or(false),
        elements: bytes(rows, "CE")?,
        contractions: bytes(rows, "Contractions")?,
        upper: bytes(rows, "Upper")?,
        lower: bytes(rows, "Lower")?,
    })
}

fn for_each_row(rows: &mut Cursor, mut visit: impl FnMut(&mut Cursor) -> Result<()>) -> Result<()> {
    rows.go_top()?;
    while !rows.is_at_eof() {
        visit(rows)?;
        rows.skip(1)?;
    }
    Ok(())
}

fn with_loaded<T>(wanted: &[u8], look: impl FnOnce(&mut Loaded) -> Result<T>) -> Result<T> {
    let mut loaded = LOADED.lock();
    if let Some(loaded) = &mut *loaded {
        return look(loaded);
    }
    let mut all = Vec::new();
    let read = open(wanted)
        .and_then(|mut rows| for_each_row(&mut rows, |rows| read_entry(rows).map(|entry| all.push((entry, None)))));
    read.map_err(|error| match &*PATH {
        Some(path) => Error::new(ace::AE_COLLATION_LOAD_FAILED, format!("{}: {}", path.display(), error.detail())),
        None => error,
    })?;
    look(loaded.insert(all))
}

/// `wanted` is what an error calls it.
pub(super) fn find(wanted: &[u8], is_it: impl Fn(&Entry) -> bool) -> Result<Collation> {
    with_loaded(wanted, |loaded| {
        let missing = || Error::new(ace::AE_NO_SUCH_COLLATION, format!("{FILE} has no {}.", wanted.escape_ascii()));
        let (entry, collation) = loaded.iter_mut().find(|(entry, _)| is_it(entry)).ok_or_else(missing)?;
        Ok(*collation.insert(collation.map_or_else(|| entry.collation(), Ok)?))
    })
}

pub fn entries() -> Result<Vec<Entry>> {
    with_loaded(b"The list of collations", |loaded| Ok(loaded.iter().map(|(entry, _)| entry.clone()).collect()))
}

/// The site's own two always do.
pub(super) fn allows_multiple(collation: Collation) -> bool {
    let allows =
        |loaded: &mut Loaded| Ok(loaded.iter().any(|(entry, own)| *own == Some(collation) && entry.allows_multiple));
    collation.name().is_none() || with_loaded(collation.full_name(), allows).unwrap_or(false)
}

/// For the collation of that name, or for all if it is empty. Gives their count. A file without the field that keeps
/// this stays as it is, and the change lasts as long as the process.
pub fn allow_multiple(name: &[u8], allows: bool) -> Result<usize> {
    let is_meant = |own: &[u8]| name.is_empty() || own.eq_ignore_ascii_case(name);
    with_loaded(b"sp_AllowMultipleCollations", |loaded| {
        let mut rows = open(name)?;
        if let Ok(field) = field(&rows, ALLOW_MULTIPLE) {
            for_each_row(&mut rows, |rows| match is_meant(&bytes(rows, "Name")?) {
                true => {
                    rows.set(field, Input::Logical(allows), &DateFormat::default()).and_then(|()| rows.write_record())
                }
                false => Ok(()),
            })?;
        }
        let meant = loaded.iter_mut().filter(|(entry, _)| is_meant(&entry.name.full));
        Ok(meant.map(|(entry, _)| entry.allows_multiple = allows).count())
    })
}
