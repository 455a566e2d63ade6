//! Holds the decoded chunks of every table, and gives them up under memory pressure.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use apace_storage::forks::ProcessWide;
use apace_storage::{FileId, Layout, Stamp, TableFile};

use crate::Column;
use crate::budget::Reservation;
use crate::vector::batch_rows_for;

/// Programs make and drop work tables all day, and their entries would pile up before the budget is full.
const MOST_TABLES: usize = 512;

static TABLES: ProcessWide<Vec<Arc<CachedTable>>> = ProcessWide::new(Vec::new());
/// Counts scans.
static CLOCK: AtomicU64 = AtomicU64::new(1);

/// Why bytes that were read earlier are known to be in the file still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ground {
    Exclusive(u64),
    Stamp(Stamp),
}

pub(super) struct CachedTable {
    id: FileId,
    layout: Arc<Layout>,
    /// For each field and the deletion flag, the tick of its last scan.
    last_used: Vec<AtomicU64>,
    chunks: ProcessWide<Vec<Option<Chunk>>>,
}

/// All columns of a chunk come from the same bytes.
struct Chunk {
    version: Version,
    columns: Vec<(usize, Arc<Column>, Reservation)>,
}

#[derive(Clone, Copy)]
pub(super) struct Version {
    pub rows: usize,
    pub hash: u128,
    pub ground: Option<Ground>,
    /// The scan that last read the bytes. It may run again, for a subquery, without reading them again.
    pub tick: u64,
}

impl CachedTable {
    /// The file's entry, and the tick of a scan of those fields that starts now.
    pub fn for_scan(file: &TableFile, fields: &[usize]) -> (Arc<Self>, u64) {
        let mut tables = TABLES.lock();
        let known = tables.iter().position(|table| table.id == file.id()).map(|nth| tables.remove(nth));
        let table = known.filter(|table| table.layout == *file.layout()).unwrap_or_else(|| {
            let last_used = (0..=file.layout().fields.len()).map(|_| AtomicU64::new(0)).collect();
            Arc::new(Self { id: file.id(), layout: file.layout().clone(), last_used, chunks: ProcessWide::default() })
        });
        tables.insert(0, table.clone());
        tables.truncate(MOST_TABLES);
        let tick = CLOCK.fetch_add(1, Relaxed);
        fields.iter().for_each(|&field| table.last_used[field].store(tick, Relaxed));
        (table, tick)
    }

    /// What there is of those fields, fresh or not.
    pub fn find(&self, chunk: usize, fields: &[usize]) -> Option<(Version, Vec<Option<Arc<Column>>>)> {
        let chunks = self.chunks.lock();
        let chunk = chunks.get(chunk)?.as_ref()?;
        let column = |field: &usize| chunk.columns.iter().find(|held| held.0 == *field).map(|held| held.1.clone());
        Some((chunk.version, fields.iter().map(column).collect()))
    }

    /// Never evicts what this scan or a later one uses: a table larger than the budget keeps its first chunks,
    /// and streams the rest.
    pub fn keep(&self, chunk: usize, version: Version, tick: u64, columns: impl Iterator<Item = (usize, Arc<Column>)>) {
        let reserve = |(field, column): (usize, Arc<Column>)| {
            Reservation::take(column.memory(), tick).map(|memory| (field, column, memory))
        };
        let mut columns: Vec<_> = columns.filter_map(reserve).collect();
        let mut chunks = self.chunks.lock();
        if chunks.len() <= chunk {
            chunks.resize_with(chunk + 1, || None);
        }
        if let Some(earlier) = chunks[chunk].take().filter(|earlier| earlier.version.hash == version.hash) {
            let added = columns.len();
            for held in earlier.columns {
                if columns[..added].iter().all(|new| new.0 != held.0) {
                    columns.push(held);
                }
            }
        }
        chunks[chunk] = (!columns.is_empty()).then_some(Chunk { version, columns });
    }

    /// Drops the field's last chunks. Returns how many bytes that freed.
    fn evict(&self, field: usize, wanted: usize) -> usize {
        let mut freed = 0;
        for chunk in self.chunks.lock().iter_mut().rev().flatten() {
            if let Some(nth) = chunk.columns.iter().position(|held| held.0 == field) {
                freed += chunk.columns.swap_remove(nth).2.bytes();
            }
            if freed >= wanted {
                break;
            }
        }
        freed
    }
}

/// Drops the chunks that hold those rows. Only a table that is held exclusively needs this after a write.
pub fn forget_rows(file: &TableFile, rows: Range<u32>) {
    let Some(table) = TABLES.lock().iter().find(|table| table.id == file.id()).cloned() else { return };
    let chunk_rows = batch_rows_for(table.layout.record_length);
    let mut chunks = table.chunks.lock();
    let touched =
        chunks.iter_mut().take((rows.end as usize).div_ceil(chunk_rows)).skip(rows.start as usize / chunk_rows);
    touched.for_each(|chunk| *chunk = None);
}

/// Frees about that many bytes, from the columns that were used longest ago and before the tick.
/// Returns whether it freed any.
pub(crate) fn evict(wanted: usize, before: u64) -> bool {
    let tables = TABLES.lock().clone();
    let mut candidates = Vec::new();
    for table in &tables {
        let ticks = table.last_used.iter().map(|tick| tick.load(Relaxed)).enumerate();
        candidates
            .extend(ticks.filter(|(_, tick)| (1..before).contains(tick)).map(|(field, tick)| (tick, field, table)));
    }
    candidates.sort_by_key(|&(tick, ..)| tick);
    let mut freed = 0;
    for (_, field, table) in candidates {
        freed += table.evict(field, wanted - freed);
        if freed >= wanted {
            break;
        }
    }
    freed > 0
}
