//! Rows in memory with their keys, and the sort of those keys.

use apace_value::Result;

use super::Order;
use crate::keys::KeyLayout;
use crate::vector::Pick;
use crate::{Batch, Spool};

pub(super) struct Buffer {
    order: Order,
    /// Ends with the row's place in the source, so no two keys are equal.
    layout: KeyLayout,
    batches: Vec<Batch>,
    batch_bytes: usize,
    keys: Vec<u64>,
    picks: Vec<Pick>,
}

impl Buffer {
    pub fn new(order: &Order) -> Self {
        Self {
            order: order.clone(),
            layout: order.layout(1),
            batches: Vec::new(),
            batch_bytes: 0,
            keys: Vec::new(),
            picks: Vec::new(),
        }
    }

    pub fn rows(&self) -> usize {
        self.picks.len()
    }

    /// With what sorting will take.
    pub fn memory(&self) -> usize {
        self.batch_bytes + size_of_val(&self.keys[..]) + self.rows() * (size_of::<Pick>() + size_of::<(u64, u32)>())
    }

    pub fn row_bytes(&self) -> usize {
        self.memory() / self.rows().max(1)
    }

    /// Takes a batch without a selection, and the place of each of its rows.
    pub fn push(&mut self, batch: Batch, places: impl IntoIterator<Item = u64>) -> Result<()> {
        let (start, words) = (self.keys.len(), self.layout.words);
        self.order.encode(&self.layout, &batch, &mut self.keys)?;
        let flip = if self.order.reverses_ties { u64::MAX } else { 0 };
        self.keys[start..].chunks_exact_mut(words).zip(places).for_each(|(key, place)| key[words - 1] = place ^ flip);
        self.add(batch);
        Ok(())
    }

    fn add(&mut self, batch: Batch) {
        let nth = self.batches.len() as u32;
        self.picks.extend((0..batch.rows as u32).map(|row| Pick { batch: nth, row }));
        self.batch_bytes += batch.memory();
        self.batches.push(batch);
    }

    pub fn append(&mut self, other: Self) {
        self.keys.extend(other.keys);
        other.batches.into_iter().for_each(|batch| self.add(batch));
    }

    /// Keeps the first rows only, as one sorted batch, and returns it.
    pub fn prune(&mut self, wanted: usize) -> Option<&Batch> {
        let sorted = sorted_rows(&self.keys, self.layout.words, wanted);
        let kept = (!sorted.is_empty()).then(|| self.gather(&sorted));
        let keys = sorted.iter().flat_map(|&row| &self.keys[row as usize * self.layout.words..][..self.layout.words]);
        *self = Self { keys: keys.copied().collect(), ..Self::new(&self.order) };
        self.add(kept?);
        self.batches.first()
    }

    pub fn drain_sorted(&mut self, wanted: u64, batch_rows: usize, out: &mut Spool) -> Result<()> {
        let sorted = sorted_rows(&self.keys, self.layout.words, wanted.try_into().unwrap_or(usize::MAX));
        self.keys = Vec::new();
        sorted.chunks(batch_rows).try_for_each(|rows| out.push(self.gather(rows)))?;
        *self = Self::new(&self.order);
        Ok(())
    }

    fn gather(&self, rows: &[u32]) -> Batch {
        Batch::interleave(&self.batches, &rows.iter().map(|&row| self.picks[row as usize]).collect::<Vec<_>>())
    }
}

/// The rows of the `wanted` least keys, in order. It sorts by one word at a time, so that comparing reads no key.
pub(crate) fn sorted_rows(keys: &[u64], words: usize, wanted: usize) -> Vec<u32> {
    let mut rows: Vec<(u64, u32)> = (0..keys.len() / words).map(|row| (keys[row * words], row as u32)).collect();
    if wanted < rows.len() / 2 {
        let key = |row: u32| &keys[row as usize * words..][..words];
        rows.select_nth_unstable_by(wanted, |a, b| a.0.cmp(&b.0).then_with(|| key(a.1).cmp(key(b.1))));
        rows.truncate(wanted);
    }
    let mut unsorted = vec![(0..rows.len(), 0)];
    while let Some((range, word)) = unsorted.pop() {
        let mut start = range.start;
        let rows = &mut rows[range];
        if word > 0 {
            rows.iter_mut().for_each(|(key, row)| *key = keys[*row as usize * words + word]);
        }
        rows.sort_unstable_by_key(|&(key, _)| key);
        for ties in rows.chunk_by(|a, b| a.0 == b.0).take_while(|_| word + 1 < words) {
            unsorted.extend((ties.len() > 1).then(|| (start..start + ties.len(), word + 1)));
            start += ties.len();
        }
    }
    rows.into_iter().take(wanted).map(|(_, row)| row).collect()
}
