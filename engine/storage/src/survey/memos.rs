//! Where each memo lies, and whether its bytes are its own.

use std::ops::Range;

use apace_value::{Error, Result, ace};

use super::{Finding, Problem, Remedy, Survey};
use crate::MemoRef;
use crate::cell::array;
use crate::memo::{END_OF_TEXT, MemoFile, MemoKind};

pub(super) const FPT_PREFIX: u64 = 8;
/// FoxPro, SIx and Harbour have types of their own, and all are below this.
const FPT_TYPES: u32 = 1 << 16;

/// The bytes of one value.
pub(super) struct Extent {
    bytes: Range<u64>,
    row: u32,
    field: u32,
}

impl MemoFile {
    fn header_size(&self) -> u64 {
        if self.format().kind == MemoKind::Adm { 1024 } else { 512 }
    }

    /// They may end past the file. `None` if no value starts there.
    fn bytes_of(&self, memo: MemoRef) -> Result<Option<Range<u64>>> {
        let (start, mut prefix) = (self.format().offset_of(memo.number), [0; FPT_PREFIX as usize]);
        let found = self.file.read_up_to(start, &mut prefix)?;
        let length = match self.format().kind {
            _ if start < self.header_size() || found == 0 => None,
            MemoKind::Adm => Some(memo.length.into()),
            // A sector that was never written.
            MemoKind::Fpt if prefix == [0; FPT_PREFIX as usize] => None,
            MemoKind::Fpt => (found == prefix.len() && u32::from_be_bytes(array(&prefix)) < FPT_TYPES)
                .then(|| FPT_PREFIX + u64::from(u32::from_be_bytes(array(&prefix[4..])))),
            MemoKind::Dbt => match self.read_placed(memo) {
                Ok((value, 0)) => Some((value.bytes.len() + size_of_val(&END_OF_TEXT)) as u64),
                Ok((value, skipped)) => Some((value.bytes.len() + skipped) as u64),
                Err(error) if error.code() == ace::AE_ALLOCATION_FAILED => return Err(error),
                Err(_) => None,
            },
        };
        Ok(length.map(|length| start..start + length))
    }

    /// The bytes that the header offers to new values, in the order of the file. `Err` says how it is damaged.
    fn free_bytes(&self) -> Result<std::result::Result<Vec<Range<u64>>, String>> {
        let (format, mut first) = (self.format(), [0; 4]);
        self.file.read_up_to(0, &mut first)?;
        let end = if format.kind == MemoKind::Dbt { u32::from_le_bytes(first) } else { u32::from_be_bytes(first) };
        // A file that may not be written is not asked whether it could be.
        let verdict = if self.file.check_writable().is_ok() { self.check_writable() } else { Ok(()) };
        if verdict.as_ref().is_err_and(|error| error.code() == ace::AE_DAMAGED_MEMO_FILE) {
            return Ok(Err("its header is cut short, or its account of the free blocks is damaged".into()));
        }
        let runs = if format.kind == MemoKind::Adm { self.free_runs()? } else { Some(Vec::new()) };
        let Some(runs) = runs else {
            return Ok(Err("a chain of free blocks leaves the file, or runs in a circle".into()));
        };
        let mut free: Vec<_> = runs.iter().map(|run| format.offset_of(run.start)..format.offset_of(run.end)).collect();
        // Some programs do not count the block of a DBT's end mark.
        free.push(format.offset_of(end) + u64::from(format.kind == MemoKind::Dbt)..u64::MAX);
        free.sort_unstable_by_key(|bytes| bytes.start);
        Ok(Ok(free))
    }

    /// Of an ADM's list and chains. `None` if a chain is broken.
    fn free_runs(&self) -> Result<Option<Vec<Range<u32>>>> {
        let mut header = [0; 2048];
        self.file.read_up_to(0, &mut header)?;
        let run_of = |bytes: &[u8]| [0, 4].map(|at| u32::from_le_bytes(array(&bytes[at..])));
        let [count, version] = [8, 10].map(|at| u16::from_le_bytes(array(&header[at..])));
        let listed = header[16..1024].chunks(8).take(if version <= 1 { count.into() } else { 0 }).map(run_of);
        let mut runs: Vec<_> = listed.map(|[blocks, start]| start..start.saturating_add(blocks)).collect();
        let mut seen = ahash::AHashSet::new();
        for [_, mut start] in header[1024..].chunks(8).filter(|_| version == 1).map(run_of) {
            while start != 0 {
                if !seen.insert(start) {
                    return Ok(None);
                }
                let mut link = [0; 8];
                let is_there = self.file.read_up_to(self.format().offset_of(start), &mut link)? == link.len();
                let [blocks, next] = run_of(&link);
                if !is_there || blocks == 0 || start.saturating_add(blocks) > u32::from_be_bytes(array(&header)) {
                    return Ok(None);
                }
                runs.push(start..start.saturating_add(blocks));
                start = next;
            }
        }
        Ok(Some(runs))
    }
}

impl<'a> Survey<'a> {
    fn memos(&self) -> Option<&'a MemoFile> {
        self.table.memo_file().ok().filter(|memos| memos.format().block_size > 0)
    }

    pub(super) fn check_memo(&mut self, row: u32, field: usize, memo: MemoRef) -> Result<()> {
        let Some(memos) = self.memos() else { return Ok(()) };
        if memos.format().kind == MemoKind::Adm && memo.length == 0 {
            return Ok(());
        }
        self.memos_named += 1;
        let Some(bytes) = memos.bytes_of(memo)? else {
            let what = format!("names block {} of the memo file, where no value starts", memo.number);
            return self
                .tell(self.in_field(Problem::MemoAddress, row, field, &what), Some(Remedy::Clear { row, field }));
        };
        let no_room = |_| Error::new(ace::AE_ALLOCATION_FAILED, "The places of the memos do not fit in memory");
        self.extents.try_reserve(1).map_err(no_room)?;
        self.extents.push(Extent { bytes, row, field: field as u32 });
        Ok(())
    }

    /// The header is mended before any value is copied, and no value is copied while another ends past the file.
    pub(super) fn check_memo_space(&mut self) -> Result<()> {
        let Ok(memos) = self.table.memo_file() else { return Ok(()) };
        let (table, path, size) = (self.table, memos.path.as_path(), memos.file.status()?.size);
        if self.memos().is_none() {
            return self.tell(Finding::new(Problem::MemoFile, path, "its header gives no block size").at(6), None);
        }
        let about = |problem, extent: &Extent, what: String| {
            let name = table.layout().fields[extent.field as usize].name.escape_ascii();
            Finding::new(problem, path, format!("the value of field {name} {what}"))
                .of_record(extent.row + 1)
                .at(extent.bytes.start)
        };
        let mut extents = std::mem::take(&mut self.extents);
        extents.sort_unstable_by_key(|extent| (extent.bytes.start, extent.row, extent.field));
        let last_start = extents.last().map(|last| last.bytes.start);
        for extent in extents.extract_if(.., |extent| extent.bytes.end > size) {
            let Extent { bytes: Range { start, end }, row, field } = extent;
            let field = field as usize;
            // With another value after it, it is the length or the address that is wrong.
            let remedy =
                if Some(start) == last_start { Remedy::Shorten { row, field } } else { Remedy::Clear { row, field } };
            let what = format!(
                "is cut short: it takes {} bytes, and the file ends after {}",
                end - start,
                size.saturating_sub(start)
            );
            self.tell(about(Problem::MemoCutShort, &extent, what), Some(remedy))?;
        }
        let fault = match memos.free_bytes()? {
            Err(what) => Some(Finding::new(Problem::MemoFile, path, what).at(0)),
            Ok(free) => first_in(&extents, &free)
                .map(|extent| about(Problem::MemoFile, extent, "lies in blocks that the header takes for free".into())),
        };
        fault.map_or(Ok(()), |finding| self.tell(finding, Some(Remedy::MemoHeader)))?;
        let mut before: Option<&Extent> = None;
        for extent in &extents {
            if let Some(earlier) = before.filter(|earlier| earlier.bytes.end > extent.bytes.start) {
                // The first of two with one address keeps it. A value that runs into the next one moves.
                let (moved, kept) =
                    if earlier.bytes.start == extent.bytes.start { (extent, earlier) } else { (earlier, extent) };
                let other = table.layout().fields[kept.field as usize].name.escape_ascii();
                let what = format!("shares its bytes with field {other} of record {}", kept.row + 1);
                let remedy = Remedy::Copy { row: moved.row, field: moved.field as usize };
                self.tell(about(Problem::MemoOverlap, moved, what), Some(remedy))?;
                before = Some(kept);
            } else {
                before = Some(extent);
            }
        }
        Ok(())
    }
}

/// Both lists are sorted by their starts.
fn first_in<'e>(extents: &'e [Extent], free: &[Range<u64>]) -> Option<&'e Extent> {
    let mut free = free.iter().filter(|bytes| !bytes.is_empty()).peekable();
    extents.iter().find(|extent| {
        while free.next_if(|bytes| bytes.end <= extent.bytes.start).is_some() {}
        free.peek().is_some_and(|bytes| bytes.start < extent.bytes.end)
    })
}
