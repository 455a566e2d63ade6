//! Which blocks of an ADM file are free, as its header says.

use apace_value::{Error, Result, ace};

use super::{put, u16_at, u32_at};
use crate::SharedFile;
use crate::cell::array;

const COUNT_AT: usize = 8;
const VERSION_AT: usize = 10;
/// Counts the first 255 allocations.
const USES_AT: usize = 13;
const RUNS_AT: usize = 16;
const MOST_RUNS: usize = 126;
const CHAINS_AT: usize = 1024;
const CHAINS: usize = 128;
const HEADER: usize = CHAINS_AT + 8 * CHAINS;
/// Where the values start in a file that has chains.
pub(crate) const FIRST_VALUE: u64 = 4096;
/// The version that has chains. Version 0 has the list alone, and of later ones nothing is known.
const CHAINED: u16 = 1;
/// A header may name a block somewhat past the file's end, but one far past it is damaged.
const MOST_UNWRITTEN_BYTES: u64 = 1 << 32;

/// Consecutive blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub start: u32,
    pub blocks: u32,
}

impl Run {
    pub fn end(self) -> u32 {
        self.start.saturating_add(self.blocks)
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        Self { blocks: u32_at(bytes, 0), start: u32_at(bytes, 4) }
    }

    fn to_bytes(self) -> [u8; 8] {
        (u64::from(self.start) << 32 | u64::from(self.blocks)).to_le_bytes()
    }

    fn overlaps(self, other: Self) -> bool {
        self.start < other.end() && other.start < self.end()
    }
}

/// A header as it was read, with changes that [`Self::save`] writes. The caller holds the memo lock.
pub(super) struct Space<'f> {
    file: &'f SharedFile,
    block_size: u32,
    stored: Vec<u8>,
    header: Vec<u8>,
    version: u16,
    first: u32,
    /// All blocks from here on are free.
    end: u32,
    /// In the order of the file.
    runs: Vec<Run>,
}

pub(crate) fn new_header(block_size: u32) -> Vec<u8> {
    let mut header = vec![0; HEADER];
    put(&mut header, 0, &(FIRST_VALUE as u32).div_ceil(block_size).to_be_bytes());
    put(&mut header, 4, &block_size.to_be_bytes());
    put(&mut header, VERSION_AT, &CHAINED.to_le_bytes());
    for chain in 0..CHAINS {
        let least = ((25.0 * chain as f64 / CHAINS as f64).exp2() as u32).max(chain as u32 + 1);
        put(&mut header, CHAINS_AT + 8 * chain, &least.to_le_bytes());
    }
    header
}

impl<'f> Space<'f> {
    pub fn read(file: &'f SharedFile, block_size: u32) -> Result<Self> {
        let damaged = |offset: usize, why| {
            Error::new(
                ace::AE_DAMAGED_MEMO_FILE,
                format!("Cannot write {}: its header {why} (offset {offset})", file.path().display()),
            )
        };
        let mut header = vec![0; HEADER];
        let length = file.read_up_to(0, &mut header)?;
        let version = u16_at(&header, VERSION_AT);
        header.truncate(if version == CHAINED { HEADER } else { CHAINS_AT });
        if length < header.len() {
            return Err(damaged(length, "is cut short"));
        } else if block_size < 8 {
            return Err(damaged(crate::memo::BLOCK_SIZE_AT, "gives no block size"));
        }
        let (first, end) = ((header.len() as u32).div_ceil(block_size), u32::from_be_bytes(array(&header)));
        if end < first || u64::from(end) * u64::from(block_size) > file.status()?.size + MOST_UNWRITTEN_BYTES {
            return Err(damaged(0, "names a free block outside the file"));
        }
        let count = if version > CHAINED { 0 } else { usize::from(u16_at(&header, COUNT_AT)) };
        let mut runs: Vec<Run> = header[RUNS_AT..CHAINS_AT].chunks(8).take(count).map(Run::from_bytes).collect();
        runs.sort_unstable_by_key(|run| run.start);
        let is_inside = |run: &Run| first <= run.start && run.end() <= end;
        if count > MOST_RUNS || !runs.iter().all(is_inside) || runs.windows(2).any(|two| two[0].overlaps(two[1])) {
            return Err(damaged(RUNS_AT, "has a damaged list of free blocks"));
        }
        Ok(Self { file, block_size, stored: header.clone(), header, version, first, end, runs })
    }

    /// Whether a value may have these blocks, as far as the list shows.
    pub fn is_in_use(&self, run: Run) -> bool {
        self.first <= run.start && run.end() <= self.end && !self.runs.iter().any(|free| free.overlaps(run))
    }

    pub fn is_free(&self, run: Run) -> bool {
        run.start >= self.end || self.runs.iter().any(|free| free.start <= run.start && run.end() <= free.end())
    }

    /// Takes the shortest run that is long enough, or else blocks at the end.
    pub fn allocate(&mut self, blocks: u32) -> Result<u32> {
        self.header[USES_AT] = self.header[USES_AT].saturating_add(1);
        let fitting = self.runs.iter().filter(|run| run.blocks >= blocks).min_by_key(|run| run.blocks);
        let start = match fitting.copied() {
            Some(run) => run.start,
            None if let Some(run) = self.unchain(blocks)? => {
                self.release(Run { start: run.start + blocks, blocks: run.blocks - blocks })?;
                return Ok(run.start);
            }
            None => self.end,
        };
        match self.take(Run { start, blocks }) {
            true => Ok(start),
            false => Err(Error::new(ace::AE_FILE_TOO_BIG, "The memo file has no block numbers left")),
        }
    }

    /// Takes these very blocks, if a free run starts with them.
    pub fn take(&mut self, wanted: Run) -> bool {
        if wanted.start == self.end && wanted.end() < u32::MAX {
            self.end = wanted.end();
            return true;
        }
        let found = self.runs.iter_mut().find(|run| run.start == wanted.start && run.blocks >= wanted.blocks);
        let Some(run) = found else { return false };
        *run = Run { start: wanted.end(), blocks: run.blocks - wanted.blocks };
        self.runs.retain(|run| run.blocks > 0);
        true
    }

    /// Blocks that are free already, or outside the file, are left alone.
    pub fn release(&mut self, mut freed: Run) -> Result<()> {
        if freed.blocks == 0 || self.version > CHAINED || !self.is_in_use(freed) {
            return Ok(());
        }
        let given = freed;
        for run in self.runs.extract_if(.., |run| run.end() == given.start || run.start == given.end()) {
            freed = Run { start: freed.start.min(run.start), blocks: freed.blocks + run.blocks };
        }
        if freed.end() == self.end {
            self.end = freed.start;
            return Ok(());
        }
        if self.runs.len() == MOST_RUNS {
            if self.version == CHAINED {
                return self.chain(freed);
            }
            // Without chains, the shortest run stays unused until a pack.
            let shortest = (0..MOST_RUNS).min_by_key(|&nth| self.runs[nth].blocks).unwrap_or_default();
            if self.runs[shortest].blocks >= freed.blocks {
                return Ok(());
            }
            self.runs.remove(shortest);
        }
        self.runs.insert(self.runs.partition_point(|run| run.start < freed.start), freed);
        Ok(())
    }

    pub fn save(mut self) -> Result<()> {
        put(&mut self.header, 0, &self.end.to_be_bytes());
        if self.version <= CHAINED {
            put(&mut self.header, COUNT_AT, &(self.runs.len() as u16).to_le_bytes());
            self.header[RUNS_AT..CHAINS_AT].fill(0);
            for (nth, run) in self.runs.iter().enumerate() {
                put(&mut self.header, RUNS_AT + 8 * nth, &run.to_bytes());
            }
        }
        if self.header == self.stored {
            return Ok(());
        }
        self.file.write_all(0, &self.header).inspect_err(|_| _ = self.file.write_all(0, &self.stored))
    }

    /// Where each chain's entry is in the header, the least length of its runs, and its first block or 0.
    fn chains(&self) -> impl DoubleEndedIterator<Item = (usize, Run)> {
        (CHAINS_AT..self.header.len()).step_by(8).map(|at| (at, Run::from_bytes(&self.header[at..])))
    }

    /// A chained run starts with its own length and the first block of the next.
    fn chain(&mut self, run: Run) -> Result<()> {
        let Some((at, chain)) = self.chains().rfind(|(_, chain)| chain.blocks <= run.blocks) else { return Ok(()) };
        self.file.write_all(self.offset_of(run.start), &Run { start: chain.start, ..run }.to_bytes())?;
        put(&mut self.header, at + 4, &run.start.to_le_bytes());
        Ok(())
    }

    /// The first run of a chain, if one is long enough.
    fn unchain(&mut self, blocks: u32) -> Result<Option<Run>> {
        let chains: Vec<_> = self.chains().collect();
        for (nth, &(at, chain)) in chains.iter().enumerate() {
            let too_long = chains.get(nth + 1).map_or(u32::MAX, |(_, next)| next.blocks);
            if chain.start == 0 || too_long <= blocks {
                continue;
            }
            let mut bytes = [0; 8];
            self.file.read_up_to(self.offset_of(chain.start), &mut bytes)?;
            let link = Run::from_bytes(&bytes);
            let run = Run { start: chain.start, blocks: link.blocks };
            let is_sound = (chain.blocks..too_long).contains(&run.blocks) && self.is_in_use(run);
            if is_sound && run.blocks < blocks {
                continue;
            }
            // A damaged chain is dropped.
            put(&mut self.header, at + 4, &if is_sound { link.start } else { 0 }.to_le_bytes());
            if is_sound {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    fn offset_of(&self, block: u32) -> u64 {
        u64::from(block) * u64::from(self.block_size)
    }
}
