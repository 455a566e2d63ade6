//! A sorted result's rows. A gap stays at the last change, so that changes along a walk move few of them.

use std::cell::OnceCell;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct RowList {
    slots: Vec<u32>,
    gap: Range<usize>,
    /// By row: one more than its slot, or 0. Made at first need.
    slots_by_row: OnceCell<Vec<u32>>,
}

impl RowList {
    pub fn new(rows: Vec<u32>) -> Self {
        Self { slots: rows, ..Self::default() }
    }

    #[inline]
    pub fn count(&self) -> u32 {
        (self.slots.len() - (self.gap.end - self.gap.start)) as u32
    }

    #[inline]
    pub fn row_at(&self, place: u32) -> u32 {
        let place = place as usize;
        self.slots[if place < self.gap.start { place } else { place + self.gap.end - self.gap.start }]
    }

    pub fn place_of(&self, row: u32) -> Option<u32> {
        let by_row = self.slots_by_row.get_or_init(|| {
            let used = || (0..self.gap.start).chain(self.gap.end..self.slots.len());
            let mut by_row = vec![0; used().map(|slot| self.slots[slot] as usize + 1).max().unwrap_or(0)];
            used().for_each(|slot| by_row[self.slots[slot] as usize] = slot as u32 + 1);
            by_row
        });
        let slot = by_row.get(row as usize)?.checked_sub(1)?;
        Some(if (slot as usize) < self.gap.start { slot } else { slot - self.gap.len() as u32 })
    }

    pub fn place_of_last_change(&self) -> u32 {
        self.gap.start as u32
    }

    pub fn remove(&mut self, row: u32) {
        let Some(place) = self.place_of(row) else { return };
        self.move_gap(place as usize);
        self.gap.end += 1;
        self.note(row, 0);
    }

    pub fn insert(&mut self, place: u32, row: u32) {
        if self.gap.is_empty() {
            let count = self.slots.len();
            self.slots.resize(count + count / 16 + 1, 0);
            self.gap = count..self.slots.len();
        }
        self.move_gap(place as usize);
        self.put(self.gap.start, row);
        self.gap.start += 1;
    }

    fn move_gap(&mut self, place: usize) {
        let (Range { start, end }, width) = (self.gap.clone(), self.gap.len());
        if width > 0 {
            (place..start).rev().for_each(|slot| self.put(slot + width, self.slots[slot]));
            (end..place + width).for_each(|slot| self.put(slot - width, self.slots[slot]));
        }
        self.gap = place..place + width;
    }

    fn put(&mut self, slot: usize, row: u32) {
        self.slots[slot] = row;
        self.note(row, slot as u32 + 1);
    }

    fn note(&mut self, row: u32, entry: u32) {
        if let Some(by_row) = self.slots_by_row.get_mut() {
            by_row.resize(by_row.len().max(row as usize + 1), 0);
            by_row[row as usize] = entry;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_a_plain_list() {
        let mut plain: Vec<u32> = (0..20).rev().collect();
        let mut list = RowList::new(plain.clone());
        for step in 0..500u32 {
            let row = step * step % 37;
            list.remove(row);
            plain.retain(|&other| other != row);
            if !step.is_multiple_of(3) {
                let place = step * 7 % (list.count() + 1);
                list.insert(place, row);
                plain.insert(place as usize, row);
            }
            assert!((0..list.count()).map(|place| list.row_at(place)).eq(plain.iter().copied()));
            let place_of = |row| plain.iter().position(|&other| other == row).map(|place| place as u32);
            assert!((0..40).all(|row| list.place_of(row) == place_of(row)));
        }
    }
}
