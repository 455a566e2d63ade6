//! What an order's collation means to those who write to it or search it.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use apace_expr::{Class, Node, Op, Value};
use apace_storage::FileId;
use apace_storage::forks::ProcessWide;
use apace_storage::index::{Freshness, IndexFormat};
use apace_value::{Collation, Result, ace};

use super::IndexOrder;
use crate::{Cursor, Table};

const SAMPLED_KEYS: u32 = 16;
const MOST_REMEMBERED: usize = 4096;

/// The files, headers and collations that have passed the check. Each SQL statement opens its orders afresh.
static CHECKED: LazyLock<ProcessWide<HashSet<(FileId, u32, usize)>>> = LazyLock::new(ProcessWide::default);

/// Both ends are included. `None` is open.
pub type KeyRange = [Option<Value<'static>>; 2];

impl IndexOrder {
    pub fn collation(&self) -> Collation {
        self.collation
    }

    /// As the API reports it. Without the site's collations, that is what the file says.
    pub fn collation_name(&self) -> &[u8] {
        self.collation.name().map_or(&self.definition().collation, |name| &name.full)
    }

    /// Fails if the keys were made under another language, and the file has no mark to say so. It looks only once.
    #[inline]
    pub fn check_language(&self, table: &Table) -> Result<()> {
        if self.is_checked.load(Ordering::Relaxed) { Ok(()) } else { self.check_language_once(table) }
    }

    #[cold]
    fn check_language_once(&self, table: &Table) -> Result<()> {
        let Ok(keys) = &self.keys else { return Ok(()) };
        let is_marked = !self.definition().collation.is_empty()
            || self.format().is_adi() && !self.definition().is_of_unknown_language;
        if !is_marked && keys.format.segments.iter().any(|segment| segment.class == Class::Text) {
            let id = (self.file.id(), self.tag.header, self.collation.weights().as_ptr().addr());
            let checked = || CHECKED.lock();
            if !checked().contains(&id) {
                match keys.stores_weights {
                    true => self.check_sampled_keys(table),
                    false => self.read(Freshness::Latest, |tree| tree.check_sample()),
                }?;
                let mut checked = checked();
                if checked.len() >= MOST_REMEMBERED {
                    checked.clear();
                }
                checked.insert(id);
            }
        }
        self.is_checked.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Weights are in byte order under any language, so only their records tell. One of them may be under change.
    fn check_sampled_keys(&self, table: &Table) -> Result<()> {
        let mut sample = self.read(Freshness::Latest, |tree| {
            let places = (0..SAMPLED_KEYS).map(|nth| tree.at_fraction(f64::from(nth) / f64::from(SAMPLED_KEYS)));
            let places = places.collect::<Result<Vec<_>>>()?;
            Ok(places
                .iter()
                .filter_map(|place| place.entry().map(|(key, number)| (key.to_vec(), number)))
                .collect::<Vec<_>>())
        })?;
        sample.dedup();
        let mut record = table.layout().blank_record();
        let differs = |(key, number): &&(Vec<u8>, u32)| {
            table.file().read_records(number.wrapping_sub(1), &mut record).is_ok()
                && self.key_of(&record, *number).is_ok_and(|own| own != *key)
        };
        match sample.iter().filter(differs).count() {
            0 | 1 => Ok(()),
            _ => self.read(Freshness::Latest, |tree| Err(tree.out_of_order(tree.tag().header))),
        }
    }

    /// A range of keys that holds all the values of one whose text compares by `collation`, and whether it holds no
    /// others. `None` if the keys are in no order that helps.
    pub fn covering(&self, table: &Table, collation: Collation, range: KeyRange) -> Option<(KeyRange, bool)> {
        let is_point = range[0] == range[1];
        let Some(Value::Bytes(_)) = range.iter().flatten().next() else {
            // A language weighs the signs that stand for a negative number's digits, too.
            let is_muddled = self.format() == IndexFormat::Ntx && !self.collation.is_bytewise();
            return (is_point || !is_muddled).then_some((range, true));
        };
        self.check_language(table).ok()?;
        if self.collation.has_two_levels() {
            // The accents follow all the letters, so the start of a text is not the start of its key.
            let is_whole = !matches!(self.keys.as_ref().ok()?.parts[0].expr().node, Node::Call(Op::Concatenate, _));
            return (self.collation == collation && is_point && is_whole).then_some((range, false));
        } else if self.collation == collation || self.collation.is_bytewise() && collation.is_bytewise() {
            return Some((range, true));
        }
        // In any language, the texts with one start lie together.
        let [low, high] = [range[0].as_ref()?.bytes(), range[1].as_ref().filter(|_| collation.is_bytewise())?.bytes()];
        let shared = low.iter().zip(high).take_while(|(one, other)| one == other).count();
        let is_exact = self.collation.is_one_to_one()
            && low[shared..].iter().all(|&byte| byte == 0)
            && high[shared..].iter().all(|&byte| byte == u8::MAX);
        (shared > 0).then(|| ([(); 2].map(|()| Some(low[..shared].to_vec().into())), is_exact))
    }
}

impl Cursor {
    /// Before an append, which writes its row ahead of its keys.
    pub(crate) fn check_languages(&self) -> Result<()> {
        self.orders.open.iter().try_for_each(|open| open.order.check_language(self.own_table()?))
    }

    /// Whether an ADI's header says that it was built under another language than the site's.
    pub fn has_index_of_other_language(&mut self) -> bool {
        self.orders().any(|open| open.order.definition().is_of_other_language)
    }

    /// Builds such an index again, unless that would empty a custom order.
    pub fn reindex_for_language(&mut self) -> Result<()> {
        if self.orders().any(|open| open.order.is_custom()) {
            return Err(apace_value::Error::new(ace::AE_INDEX_COLLATION_MISMATCH, "It has a custom order"));
        }
        self.reindex(0)
    }
}
