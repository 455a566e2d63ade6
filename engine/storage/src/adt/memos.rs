//! Writing and freeing the values of an ADM file. Blocks are freed only after the record that names them has changed.

use apace_value::{Result, ace};

pub(crate) use super::space::{FIRST_VALUE, new_header};
use super::space::{Run, Space};
use crate::memo::MemoFile;
use crate::{Cell, Field, LockScheme, MemoRef, Overwrite, TableFile};

impl MemoFile {
    fn space(&self) -> Result<Space<'_>> {
        Space::read(&self.file, self.format().block_size)
    }

    fn run_of(&self, memo: MemoRef) -> Run {
        Run { start: memo.number, blocks: memo.length.div_ceil(self.format().block_size.max(1)) }
    }

    pub(crate) fn check_adm(&self) -> Result<()> {
        let scheme = LockScheme::for_adt();
        // A header that looks damaged may only be torn by another user's write.
        self.space().map(drop).or_else(|_| self.file.lock(scheme.memo()).and_then(|_lock| self.space().map(drop)))
    }

    /// The caller holds the memo lock. A value stays in its place if it fits there, or in the free blocks after it.
    pub(crate) fn write_to_adm(
        &self,
        old: Option<MemoRef>,
        value: &[u8],
        overwrites: &mut Vec<Overwrite>,
    ) -> Result<MemoRef> {
        let mut space = self.space()?;
        let mut memo = MemoRef::new(0, value.len() as u32);
        let needed = self.run_of(memo).blocks;
        if let Some(old) = old
            && let run = self.run_of(old)
            && space.is_in_use(run)
            && let Ok(replaced) = self.read(MemoRef { length: old.length.min(memo.length), ..old })
            && (needed <= run.blocks || space.take(Run { start: run.end(), blocks: needed - run.blocks }))
        {
            let offset = self.format().offset_of(old.number);
            space.save()?;
            overwrites.push(Overwrite { offset, old: replaced.bytes, new: value.to_vec() });
            return Ok(MemoRef { number: old.number, ..memo });
        }
        memo.number = space.allocate(needed)?;
        space.save()?;
        let written = self.file.write_all(self.format().offset_of(memo.number), value);
        written.map(|()| memo).inspect_err(|_| _ = self.release(memo, old))
    }

    /// Frees the blocks of a value, except those that `kept` has too.
    fn release(&self, memo: MemoRef, kept: Option<MemoRef>) -> Result<()> {
        let run = self.run_of(memo);
        let shared = kept.filter(|kept| kept.number == memo.number).map_or(0, |kept| self.run_of(kept).blocks);
        if run.blocks <= shared {
            return Ok(());
        }
        let mut space = self.space()?;
        space.release(Run { start: run.start.saturating_add(shared), blocks: run.blocks - shared })?;
        space.save()
    }
}

impl TableFile {
    /// Frees the blocks of an ADT's value, except those that `kept` has too.
    pub fn free_memo(&self, memo: MemoRef, kept: Option<MemoRef>, scheme: LockScheme) -> Result<()> {
        let memos = self.memo_file()?;
        memos.file.lock(scheme.memo()).and_then(|_lock| memos.release(memo, kept))
    }

    /// The whole value of a record's memo field.
    pub fn read_memo_of(&self, field: &Field, record: &[u8]) -> Result<Vec<u8>> {
        let mut value = field.memo(record).map(|memo| self.read_memo(memo)).transpose()?.unwrap_or_default();
        value.splice(..0, field.memo_start(record).iter().copied());
        Ok(value)
    }

    /// The value that a deleted row of an ADT had, unless other values have its blocks now.
    pub fn read_freed_memo(&self, memo: MemoRef) -> Result<Option<Vec<u8>>> {
        let memos = self.memo_file()?;
        let is_free = memos.space()?.is_free(memos.run_of(memo));
        match is_free.then(|| memos.read(memo)) {
            Some(Err(error)) if error.code() == ace::AE_READ_FAILED => Err(error),
            value => Ok(value.and_then(Result::ok).map(|value| value.bytes)),
        }
    }
}

impl Field {
    /// The address in a memo field that has a value.
    pub fn memo(&self, record: &[u8]) -> Option<MemoRef> {
        if let Cell::Memo(memo) = self.cell(record) { Some(memo) } else { None }
    }
}
