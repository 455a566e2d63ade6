//! Gives a table new contents in place, so that other processes' descriptors, links and permissions stay valid.
//!
//! The contents are first written in full beside the table. While they are copied over it, the table's first byte is
//! a mark that no engine takes for a table. An open that finds the mark finishes the copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_value::{Error, Result, ace};

use crate::draft::PIECE;
use crate::header::Header;
use crate::memo::{MemoKind, find_memo_file, new_memo_path};
use crate::memo_writes::MemoFormat;
use crate::{Cell, Dialect, Draft, FileSystem, SharedFile, Sharing, TableDesign, TableFile};

/// Also the version of this scheme.
pub(crate) const BEING_REPLACED: u8 = 0xa1;
const NEW_TABLE: &str = "apace-new";
const NEW_MEMOS: &str = "apace-memo";

impl TableFile {
    /// Removes the deleted records, or else recalls them, and the memo blocks that no record uses.
    /// The caller holds the table exclusively.
    pub fn pack(&self, system: &dyn FileSystem, recalls: bool, memo_block_size: Option<u16>) -> Result<()> {
        let (layout, rows) = (self.layout(), self.snapshot()?.rows);
        let mut header = vec![0; self.offset_of(0) as usize];
        self.file.read_exactly(0, &mut header, "the end of its header")?;
        let format = self.memo_file.as_ref().map(|_| self.memo_file().map(|memos| memos.format())).transpose()?;
        let resized = |format: MemoFormat| match memo_block_size {
            Some(size @ 1..) if format.kind != MemoKind::Dbt => MemoFormat { block_size: size.into(), ..format },
            _ => format,
        };
        let mut draft = self.draft_with(system, header, format.map(resized))?;
        let (piece_rows, mut piece) = ((PIECE / layout.record_length) as u32, Vec::new());
        for first in (0..rows).step_by(piece_rows as usize) {
            piece.resize(piece_rows.min(rows - first) as usize * layout.record_length, 0);
            self.read_records(first, &mut piece)?;
            for record in piece.chunks_mut(layout.record_length).filter(|record| recalls || !layout.is_deleted(record))
            {
                let was_freed = layout.is_adt && layout.is_deleted(record);
                layout.set_deleted(record, false);
                for field in layout.fields.iter().filter(|field| field.kind.is_in_memo_file()) {
                    let cell = match field.cell(record) {
                        Cell::Memo(memo) if was_freed => match self.read_freed_memo(memo)? {
                            Some(value) => Cell::Memo(draft.push_stored_memo(&value)?),
                            None => Cell::Null,
                        },
                        Cell::Memo(memo) => Cell::Memo(draft.push_stored_memo(&self.memo_file()?.read_stored(memo)?)?),
                        Cell::Null => Cell::Null,
                        _ => continue,
                    };
                    field.store(record, &cell)?;
                }
                draft.push(record)?;
            }
        }
        let new_format = draft.memos.as_ref().map(|&(_, format)| format);
        self.replace_with(draft)?;
        new_format.map_or(Ok(()), |format| self.memo_file().map(|memos| memos.set_format(format)))
    }

    /// A table with other fields, for [`Self::replace_with`].
    pub fn draft<'s>(&self, system: &'s dyn FileSystem, design: &TableDesign) -> Result<Draft<'s>> {
        let mut header = design.header()?;
        self.hand_down_transaction_mark(&mut header);
        if design.dialect == Dialect::Adt {
            self.hand_down(&mut header)?;
        }
        self.draft_with(system, header, design.memo_format())
    }

    fn draft_with<'s>(
        &self,
        system: &'s dyn FileSystem,
        header: Vec<u8>,
        memos: Option<MemoFormat>,
    ) -> Result<Draft<'s>> {
        let memos = memos.map(|format| (self.path().with_added_extension(NEW_MEMOS), format));
        Draft::begin(system, &self.path().with_added_extension(NEW_TABLE), header, memos)
    }

    /// The caller holds the table exclusively, and must open it again if the fields change.
    pub fn replace_with(&self, mut draft: Draft) -> Result<()> {
        draft.complete()?;
        draft.outputs().try_for_each(|output| output.file()?.sync())?;
        let unsynced =
            |error| Error::new(ace::AE_WRITE_FAILED, format!("Cannot sync {}: {error}", self.path().display()));
        draft.system.sync_name(&draft.table.path).map_err(unsynced)?;
        let mut copies = vec![(draft.table.file()?.clone(), self.file.clone())];
        if let Some((output, format)) = &draft.memos {
            let target = match &self.memo_file {
                Some(_) => self.memo_file()?.file.clone(),
                None => SharedFile::claim(draft.system, &new_memo_path(self.path(), format.kind))?,
            };
            copies.push((output.file()?.clone(), target));
        }
        let version = first_byte(&self.file)?;
        let sizes: Vec<u64> = copies.iter().map(|(_, to)| Ok(to.status()?.size)).collect::<Result<_>>()?;
        // What lies past the old ends goes first, so that a full disk shows while the old contents are whole.
        let grown = self
            .file
            .write_all(0, &[BEING_REPLACED])
            .and_then(|()| self.file.sync())
            .and_then(|()| copies.iter().zip(&sizes).try_for_each(|((from, to), &size)| copy_from(size, from, to)));
        if grown.is_err() {
            let shrunk = copies.iter().zip(&sizes).try_for_each(|((_, to), &size)| to.set_size(size));
            if shrunk.and_then(|()| self.file.write_all(0, &[version])).is_ok() {
                return grown;
            }
        }
        grown.and_then(|()| copy_over(&copies)).map_err(|error| {
            draft.is_kept = true;
            self.file.refuse_use();
            let copy = draft.table.path.display();
            Error::new(
                error.code(),
                format!("{}. Its rows are safe in {copy}: close it and open it again", error.detail()),
            )
        })
    }

    /// Those of a pack or restructure, unless the table is half replaced and needs them.
    pub fn remove_drafts(&self) {
        if first_byte(&self.file).is_ok_and(|first| first != BEING_REPLACED) {
            for draft in [NEW_TABLE, NEW_MEMOS] {
                _ = crate::Files.remove(&self.path().with_added_extension(draft));
            }
            _ = crate::Files.sync_name(self.path());
        }
    }

    /// Copies the table and its memo file to `NAME.BAK`.
    pub fn back_up(&self, system: &dyn FileSystem) -> Result<()> {
        self.file.back_up(system)?;
        self.memo_file.iter().flatten().try_for_each(|memos| memos.file.back_up(system))
    }

    /// The table's file, and its memo file if it has one.
    pub fn paths(&self) -> Vec<PathBuf> {
        let memos = self.memo_file.iter().flatten().map(|memos| memos.path.as_path());
        [self.path()].into_iter().chain(memos).map(Path::to_owned).collect()
    }
}

impl SharedFile {
    /// Copies the file to `NAME.BAK`.
    pub(crate) fn back_up(&self, system: &dyn FileSystem) -> Result<()> {
        let copy = Self::create(system, &self.path().with_added_extension("BAK"))?;
        copy_from(0, self, &copy).and_then(|()| copy.sync())
    }
}

/// Finishes a replacement that a crash or a fault cut short.
pub(crate) fn resume(system: &dyn FileSystem, path: &Path) -> Result<()> {
    // On Linux others may have the table open although the pack was exclusive.
    let (table, _) = SharedFile::open(system, path, Sharing::Shared)?;
    let busy = || Error::new(crate::shared_file::CANNOT_OPEN, format!("Cannot open {}: it is in use", path.display()));
    let _alone = table.try_lock(0..1 << 62)?.ok_or_else(busy)?;
    if first_byte(&table)? != BEING_REPLACED {
        return Ok(());
    }
    let open = |extension| {
        SharedFile::open(system, &path.with_added_extension(extension), Sharing::Exclusive).map_err(|error| {
            let (path, cause) = (path.display(), error.detail());
            Error::new(ace::AE_NOT_A_DBF, format!("{path} is no DBF, or its pack was cut short (offset 0). {cause}"))
        })
    };
    let (new_table, size) = open(NEW_TABLE)?;
    let header = Header::read(&new_table, size, new_table.path())?;
    let mut copies = vec![(new_table, table)];
    if header.layout.has_memos() {
        let found = find_memo_file(path, header.dialect).map(|(path, _)| path);
        let target = found.unwrap_or_else(|_| new_memo_path(path, MemoKind::of(header.dialect)));
        let shared = || SharedFile::open(system, &target, Sharing::Shared).map(|opened| opened.0);
        copies.push((open(NEW_MEMOS)?.0, shared().or_else(|_| SharedFile::claim(system, &target))?));
    }
    copy_over(&copies)?;
    let drafts: Vec<PathBuf> = copies.into_iter().map(|(from, _)| from.path().to_owned()).collect();
    drafts.iter().for_each(|draft| _ = system.remove(draft));
    Ok(())
}

/// The first pair is the table, whose mark goes last.
fn copy_over(copies: &[(Arc<SharedFile>, Arc<SharedFile>)]) -> Result<()> {
    for (nth, (from, to)) in copies.iter().enumerate() {
        copy_from(u64::from(nth == 0), from, to)?;
        to.set_size(from.status()?.size)?;
        to.sync()?;
    }
    let (from, to) = &copies[0];
    to.write_all(0, &[first_byte(from)?])?;
    to.sync()
}

fn copy_from(mut offset: u64, from: &SharedFile, to: &SharedFile) -> Result<()> {
    let mut piece = vec![0; PIECE];
    while let count @ 1.. = from.read_up_to(offset, &mut piece)? {
        to.write_all(offset, &piece[..count])?;
        offset += count as u64;
    }
    Ok(())
}

pub(crate) fn first_byte(file: &SharedFile) -> Result<u8> {
    let mut byte = [0];
    file.read_up_to(0, &mut byte)?;
    Ok(byte[0])
}
