//! Which rows a cursor visits, and in what order.

mod row_list;

pub(crate) use self::row_list::RowList;
use crate::filter::RowBits;

/// Rows count from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowSet {
    All,
    /// Bit `i` stands for row `i`.
    Bitmap(Vec<u64>),
    Ordered(Vec<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

pub(crate) enum Members {
    All,
    Bitmap(RowBits),
    Ordered(RowList),
}

impl From<RowSet> for Members {
    fn from(set: RowSet) -> Self {
        match set {
            RowSet::All => Self::All,
            RowSet::Bitmap(words) => Self::Bitmap(RowBits(words)),
            RowSet::Ordered(rows) => Self::Ordered(RowList::new(rows)),
        }
    }
}

/// A row set as a line of places. A row's place is its number, or in an ordered set its index.
pub(crate) struct Order {
    pub set: Members,
    /// How many rows the source had when it was last asked.
    pub source_rows: u32,
    /// The rows of an optimized filter. Steps pass the others by.
    pub mask: Option<RowBits>,
}

impl Order {
    pub fn new(set: RowSet, source_rows: u32) -> Self {
        Self { set: set.into(), source_rows, mask: None }
    }

    pub fn is_all(&self) -> bool {
        matches!(self.set, Members::All)
    }

    /// The place after the last.
    #[inline(always)]
    pub fn end(&self) -> u32 {
        match &self.set {
            Members::Ordered(rows) => rows.count(),
            _ => self.source_rows,
        }
    }

    #[inline]
    pub fn row_at(&self, place: u32) -> u32 {
        match &self.set {
            Members::Ordered(rows) => rows.row_at(place),
            _ => place,
        }
    }

    /// A row that an ordered set lacks is placed at its end.
    pub fn place_of(&self, row: u32) -> u32 {
        let Members::Ordered(rows) = &self.set else { return row };
        rows.place_of(row).unwrap_or(rows.count())
    }

    pub fn contains(&self, place: u32) -> bool {
        self.step_in_set(i64::from(place) - 1, Direction::Forward, 1) == Some(place)
            && self.is_in_mask(self.row_at(place))
    }

    /// The rows of the members beyond a place.
    #[inline]
    pub fn rows_after(&self, mut place: u32, direction: Direction) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            place = match direction {
                Direction::Forward if self.mask.is_none() => self.next_unmasked(place)?,
                _ => self.step(place.into(), direction, 1)?,
            };
            Some(self.row_at(place))
        })
    }

    /// How many members come before a place.
    pub fn count_before(&self, place: u32) -> u32 {
        let Members::Bitmap(RowBits(words)) = &self.set else { return place };
        let (whole, bits) = (place as usize / 64, place % 64);
        let partial = words.get(whole).map_or(0, |word| word & ((1 << bits) - 1));
        words.iter().take(whole).map(|word| word.count_ones()).sum::<u32>() + partial.count_ones()
    }

    /// The member that is `steps` members away from a place. -1 is the place before the first.
    #[inline]
    pub fn step(&self, from: i64, direction: Direction, steps: u32) -> Option<u32> {
        match (&self.set, &self.mask) {
            (Members::All, Some(mask)) => self.step_over(Some(&mask.0), from, direction, steps),
            (_, None) => self.step_in_set(from, direction, steps),
            (_, Some(mask)) => {
                let next = |place: &u32| self.step_in_set((*place).into(), direction, 1);
                let places = std::iter::successors(self.step_in_set(from, direction, 1), next);
                places.filter(|&place| mask.has(self.row_at(place))).nth(steps.saturating_sub(1) as usize)
            }
        }
    }

    /// The next place, unless a mask has a say in it.
    #[inline(always)]
    pub fn next_unmasked(&self, place: u32) -> Option<u32> {
        let next = match &self.set {
            _ if self.mask.is_some() => return None,
            Members::Bitmap(RowBits(words)) => next_bit(words, place.into())? as u32,
            _ => place.checked_add(1)?,
        };
        (next < self.end()).then_some(next)
    }

    #[inline]
    pub fn is_in_mask(&self, row: u32) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask.has(row))
    }

    #[inline]
    fn step_in_set(&self, from: i64, direction: Direction, steps: u32) -> Option<u32> {
        self.step_over(
            if let Members::Bitmap(RowBits(words)) = &self.set { Some(words) } else { None },
            from,
            direction,
            steps,
        )
    }

    #[inline]
    fn step_over(&self, bitmap: Option<&[u64]>, from: i64, direction: Direction, steps: u32) -> Option<u32> {
        let from = from.min(self.end().into());
        let place = match (bitmap, direction) {
            (Some(words), Direction::Forward) => (0..steps).try_fold(from, |at, _| next_bit(words, at))?,
            (Some(words), Direction::Backward) => (0..steps).try_fold(from, |at, _| previous_bit(words, at))?,
            (_, Direction::Forward) => from + i64::from(steps),
            (_, Direction::Backward) => from - i64::from(steps),
        };
        u32::try_from(place).ok().filter(|&place| place < self.end())
    }
}

#[inline(always)]
fn next_bit(words: &[u64], after: i64) -> Option<i64> {
    let start = (after + 1) as u64;
    let mut index = (start / 64) as usize;
    let mut word = words.get(index)? & u64::MAX << (start % 64);
    while word == 0 {
        index += 1;
        word = *words.get(index)?;
    }
    Some(index as i64 * 64 + i64::from(word.trailing_zeros()))
}

fn previous_bit(words: &[u64], before: i64) -> Option<i64> {
    let start = u64::try_from(before - 1).ok()?;
    let (last, bit) = ((start / 64) as usize, start % 64);
    (0..words.len().min(last + 1)).rev().find_map(|index| {
        let word = if index == last { words[index] & u64::MAX >> (63 - bit) } else { words[index] };
        (word != 0).then(|| index as i64 * 64 + i64::from(word.ilog2()))
    })
}
