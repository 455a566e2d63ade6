//! What a writer tells the journal. `docs/formats/journal.md` has the bytes.

use std::path::{Path, PathBuf};

use apace_storage::Overwrite;
use apace_value::{Collation, DateFormat};

use super::wire::{Reader, Writer};
use crate::index::Renames;
use crate::{ExpressionSettings, TableType, TextMode};

const WRITE: u32 = 1;
const COMMIT: u32 = 2;
const REBUILD: u32 = 3;

/// All that the keys of a writer's orders depend on. The journal keeps it as a note.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Opening {
    pub table_type: TableType,
    pub text: TextMode,
    /// Empty for the site's.
    pub collation: Vec<u8>,
    /// What [`site_language`] was for the writer.
    pub language: u32,
    pub settings: ExpressionSettings,
    /// Besides the structural one.
    pub index_files: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RowChange<'a> {
    pub row: u32,
    pub old: &'a [u8],
    pub new: &'a [u8],
}

/// An index file, and the same without keys. That is empty if a file that was cut short is to be removed.
pub(crate) type Skeleton = (PathBuf, Vec<u8>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Intent<'a> {
    /// Taken back if it is cut short.
    Write { rows: Vec<RowChange<'a>>, memos: Vec<Overwrite>, changes_keys: bool },
    /// Finished if it is cut short, provided that the first of the journals has an intent with this id.
    Commit { rows: Vec<RowChange<'a>>, id: &'a [u8], journals: Vec<PathBuf>, own_place: u32 },
    /// A pack, zap, restructure or index build.
    Rebuild { skeletons: Vec<Skeleton>, rows_before: u32, fields_before: u32, renames: Renames },
}

/// The checksum of the weights that this process sorts such text by.
pub(super) fn site_language(text: TextMode) -> u32 {
    crc32fast::hash(if text == TextMode::Oem { Collation::site_oem() } else { Collation::site_ansi() }.weights())
}

impl Opening {
    pub fn to_bytes(&self, journal: &Path) -> Vec<u8> {
        let (mut out, ExpressionSettings { exact, date_format, decimals, .. }) = (Writer::new(journal), &self.settings);
        out.number(self.table_type as u32).number((self.text == TextMode::Oem).into());
        out.string(&self.collation).number(self.language);
        out.number((*exact).into()).number((*decimals).into());
        out.number(date_format.epoch().into()).string(date_format.pattern());
        out.list(&self.index_files, |out, path| out.path(path));
        out.bytes
    }

    pub fn from_bytes(bytes: &[u8], journal: &Path) -> Option<Self> {
        let mut input = Reader::new(bytes, journal);
        let table_type = TableType::from_number(input.number()?.try_into().ok()?)?;
        let text = if input.number()? == 0 { TextMode::Ansi } else { TextMode::Oem };
        let (collation, language) = (input.string()?.to_vec(), input.number()?);
        let (exact, decimals, mut date_format) = (input.number()? != 0, input.number()? as u16, DateFormat::default());
        date_format.set_epoch(input.number()? as u16).ok()?;
        date_format.set_pattern(input.string()?).ok()?;
        let settings = ExpressionSettings { exact, decimals, date_format, ..Default::default() };
        Some(Self { table_type, text, collation, language, settings, index_files: input.list(Reader::path)? })
    }
}

impl<'a> Intent<'a> {
    pub const KEYS_ALONE: Self = Self::Write { rows: Vec::new(), memos: Vec::new(), changes_keys: true };

    /// `note` is where the writer's [`Opening`] is.
    pub fn to_bytes(&self, note: u32, journal: &Path) -> Vec<u8> {
        fn row<'w, 'p>(out: &'w mut Writer<'p>, change: &RowChange) -> &'w mut Writer<'p> {
            out.number(change.row).string(change.old).string(change.new)
        }
        let mut out = Writer::new(journal);
        out.number(note);
        match self {
            Self::Write { rows, memos, changes_keys } => out
                .number(WRITE)
                .number((*changes_keys).into())
                .list(rows, row)
                .list(memos, |out, memo| out.string(&memo.offset.to_le_bytes()).string(&memo.old).string(&memo.new)),
            Self::Commit { rows, id, journals, own_place } => {
                out.number(COMMIT).string(id).number(*own_place).list(journals, |out, path| out.path(path));
                out.list(rows, row)
            }
            Self::Rebuild { skeletons, rows_before, fields_before, renames } => {
                out.number(REBUILD).number(*rows_before).number(*fields_before);
                out.list(skeletons, |out, (path, bytes)| out.path(path).string(bytes));
                out.list(renames, |out, (old, new)| out.string(old).string(new.as_deref().unwrap_or_default()))
            }
        };
        out.bytes
    }

    /// With the note.
    pub fn from_bytes(bytes: &'a [u8], journal: &'a Path) -> Option<(u32, Self)> {
        let row = |input: &mut Reader<'a>| {
            Some(RowChange { row: input.number()?, old: input.string()?, new: input.string()? })
        };
        let mut input = Reader::new(bytes, journal);
        let note = input.number()?;
        let intent = match input.number()? {
            WRITE => Self::Write {
                changes_keys: input.number()? != 0,
                rows: input.list(row)?,
                memos: input.list(|input| {
                    let offset = u64::from_le_bytes(input.string()?.try_into().ok()?);
                    Some(Overwrite { offset, old: input.string()?.to_vec(), new: input.string()?.to_vec() })
                })?,
            },
            COMMIT => Self::Commit {
                id: input.string()?,
                own_place: input.number()?,
                journals: input.list(Reader::path)?,
                rows: input.list(row)?,
            },
            REBUILD => Self::Rebuild {
                rows_before: input.number()?,
                fields_before: input.number()?,
                skeletons: input.list(|input| Some((input.path()?, input.string()?.to_vec())))?,
                renames: input.list(|input| {
                    Some((input.string()?.to_vec(), Some(input.string()?.to_vec()).filter(|name| !name.is_empty())))
                })?,
            },
            _ => return None,
        };
        Some((note, intent))
    }
}
