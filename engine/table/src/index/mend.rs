//! Making orders agree with the rows as they are now. Other engines may be writing meanwhile.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use apace_storage::index::{Entries, TreeEdit};
use apace_storage::{LockScheme, find_path};
use apace_value::{Error, Result, ace};

use super::IndexOrder;
use super::maintain::holder;
use super::progress::Progress;
use super::rebuild::is_cured_by_reindex;
use crate::{Cursor, Table};

/// With more wrong records than this, a new tree is quicker than single changes.
const MOST_CHANGES: usize = 2000;

pub(crate) struct Doubt<'a> {
    /// Their locks died with the writer, so whoever has one now is not in the middle of a write.
    pub rows: &'a BTreeSet<u32>,
    /// Pages may be half written, and so any key may be wrong.
    pub doubts_all: bool,
    /// A custom order's record numbers mean nothing any more.
    pub have_rows_moved: bool,
    /// Whether a living user has appended the row and will give it its keys.
    pub is_unwritten: &'a dyn Fn(u32, &[u8]) -> bool,
}

/// An order against the table.
struct Survey {
    /// By record number: the keys that the rows ask for.
    due: Entries,
    /// Which of them the order is to have without a second look.
    is_settled: Vec<bool>,
    /// The other records, each with the keys that the order has for it.
    odd: BTreeMap<u32, Vec<Vec<u8>>>,
    needs_new_tree: bool,
}

struct Mender<'a> {
    table: &'a Table,
    scheme: LockScheme,
    order: &'a IndexOrder,
    doubt: &'a Doubt<'a>,
}

impl Cursor {
    /// Opens the structural index and those files, unless they are gone.
    pub(crate) fn open_for_mending(&mut self, paths: &[PathBuf], has_writers_language: bool) -> Result<()> {
        self.orders.joins_held_files = true;
        let orders = self
            .all_orders()
            .or_else(|error| if error.code() == ace::AE_NOT_IMPLEMENTED { Ok(Vec::new()) } else { Err(error) })?;
        let is_named = |order: &IndexOrder| paths.iter().any(|path| path.file_name() == order.path().file_name());
        if orders.iter().any(|order| is_named(order)) {
            self.own_table()?.file().set_index_flag(true)?;
        }
        let mut found = paths.iter().filter_map(|path| find_path(path));
        found.try_for_each(|path| {
            if self.orders.file_at(&path).is_some() { Ok(()) } else { self.open_index(&path).map(drop) }
        })?;
        let has_text = |order: &Arc<IndexOrder>| {
            order.definition().collation.is_empty()
                && order.keys.as_ref().map_or_else(is_cured_by_reindex, |keys| keys.uses_text())
        };
        if has_writers_language || !self.open_orders().any(has_text) {
            return Ok(());
        }
        let cause =
            "Its writer sorted text by another language. Open the table with that program's settings, or reindex it";
        Err(Error::new(ace::AE_INDEX_OF_ANOTHER_COLLATION, cause))
    }

    /// Tells what it changed.
    pub(crate) fn mend_orders(&self, doubt: &Doubt) -> Result<Vec<String>> {
        let (table, scheme, mut report) = (self.own_table()?, self.lock_scheme()?, Vec::new());
        for order in self.orders.open.iter().map(|open| &*open.order) {
            // The lock keeps other engines from changing keys between the scan and the mending.
            let change = order.file.edit(|edit| Mender { table, scheme, order, doubt }.mend(edit))?;
            let file = order.path().file_name().unwrap_or_default().display();
            report.extend(change.map(|change| format!("Order {} of {file} {change}", order.name().escape_ascii())));
        }
        Ok(report)
    }
}

impl Mender<'_> {
    fn mend(&self, edit: &mut TreeEdit) -> Result<Option<String>> {
        let (order, tag) = (self.order, &self.order.tag);
        if order.marks_deleted_rows() {
            for &row in self.doubt.rows {
                let is_deleted = self.record(row)?.map(|record| self.table.layout().is_deleted(&record));
                is_deleted.map(|is_deleted| edit.set_bit(tag, row + 1, is_deleted)).transpose()?;
            }
            return Ok(None);
        }
        // Nobody writes to an order without knowing its keys.
        if order.keys.is_err() || order.is_custom() && !self.doubt.doubts_all {
            return Ok(None);
        }
        let survey = if self.doubt.doubts_all { self.survey(edit)? } else { self.glance(edit)? };
        let wanted = |(&number, held): (&u32, &Vec<Vec<u8>>)| Ok((number, self.wanted(number, held)?));
        let wanted: BTreeMap<_, _> = survey.odd.iter().map(wanted).collect::<Result<_>>()?;
        if survey.needs_new_tree || wanted.len() > MOST_CHANGES && self.doubt.doubts_all {
            edit.replace_tree(tag, self.entries(&survey, wanted)?)?;
            return Ok(Some("is built anew".into()));
        }
        let mut changed = BTreeSet::new();
        for (&number, held) in &survey.odd {
            let kept = held.iter().position(|key| Some(key) == wanted[&number].as_ref());
            for (_, key) in held.iter().enumerate().filter(|&(nth, _)| Some(nth) != kept) {
                edit.remove(tag, key, number)?;
                changed.insert(number);
            }
        }
        for (number, key) in wanted.into_iter().filter_map(|(number, key)| Some((number, key?))) {
            let is_there = survey.odd[&number].contains(&key)
                || tag.drops_duplicates() && holder(&mut edit.tree(tag), &key)?.is_some();
            if !is_there {
                edit.insert(tag, &key, number)?;
                changed.insert(number);
            }
        }
        Ok((!changed.is_empty()).then(|| format!("is mended for {} of its records", changed.len())))
    }

    /// Looks only for the keys that the doubtful rows should have.
    fn glance(&self, edit: &mut TreeEdit) -> Result<Survey> {
        let mut odd = BTreeMap::new();
        for number in self.doubt.rows.iter().map(|row| row.saturating_add(1)) {
            if let Some(key) = self.wanted(number, &[])?
                && edit.tree(&self.order.tag).locate(&key, number)?.record() != Some(number)
            {
                odd.insert(number, Vec::new());
            }
        }
        Ok(Survey { due: Entries::new(0), is_settled: Vec::new(), odd, needs_new_tree: false })
    }

    fn survey(&self, edit: &mut TreeEdit) -> Result<Survey> {
        let (order, mut odd) = (self.order, BTreeMap::<u32, Vec<Vec<u8>>>::new());
        let due = match order.is_custom() {
            true => Entries::new(order.definition().key_length),
            false => order.check_keys()?.scan(self.table, &mut Progress::silent())?,
        };
        let (mut is_settled, mut is_far_off) = (vec![false; due.count()], false);
        let fault = edit.tree(&order.tag).audit(|key, number| {
            match due.place_of(number) {
                Some(nth) if due.entry(nth).0 == key && !is_settled[nth] => is_settled[nth] = true,
                _ if odd.len() > MOST_CHANGES && !order.is_custom() => is_far_off = true,
                _ => odd.entry(number).or_default().push(key.to_vec()),
            }
            Ok(())
        })?;
        // A unique order has one record for each key, and keeps the one that it has.
        let mut taken = HashSet::new();
        if order.tag.drops_duplicates() {
            taken.extend((0..due.count()).filter(|&nth| is_settled[nth]).map(|nth| due.entry(nth).0));
        }
        let lacking = (0..due.count()).filter(|&nth| !is_settled[nth]);
        let lacking: Vec<_> =
            lacking.filter(|&nth| !order.tag.drops_duplicates() || taken.insert(due.entry(nth).0)).collect();
        if is_far_off || lacking.len() > MOST_CHANGES {
            (is_far_off, odd) = (true, BTreeMap::new());
            lacking.into_iter().for_each(|nth| is_settled[nth] = true);
        } else {
            lacking.into_iter().for_each(|nth| _ = odd.entry(due.entry(nth).1).or_default());
        }
        self.doubt.rows.iter().for_each(|row| _ = odd.entry(row.saturating_add(1)).or_default());
        for (&number, held) in &mut odd {
            if let Some(nth) = due.place_of(number).filter(|&nth| is_settled[nth]) {
                held.insert(0, due.entry(nth).0.to_vec());
                is_settled[nth] = false;
            }
        }
        Ok(Survey { due, is_settled, odd, needs_new_tree: is_far_off || fault.is_some() })
    }

    /// The key that a record is to have, given those that it has.
    fn wanted(&self, number: u32, held: &[Vec<u8>]) -> Result<Option<Vec<u8>>> {
        let (order, file, row) = (self.order, self.table.file(), number.wrapping_sub(1));
        let is_doubted = self.doubt.rows.contains(&row);
        if order.is_custom() && (held.is_empty() || !is_doubted) {
            return Ok(held.first().filter(|_| !self.doubt.have_rows_moved).cloned());
        }
        if row >= file.snapshot()?.rows {
            return Ok(None);
        }
        let lock = if is_doubted { None } else { Some(file.try_lock_record(self.scheme, row)?) };
        let Some(record) = self.record(row)? else { return Ok(None) };
        // Another engine writes a row's keys before the row, and gives an appended row none until then.
        let is_appended = || file.checksum(&record) == file.checksum(&file.layout().blank_record());
        if matches!(lock, Some(None)) && (!held.is_empty() || is_appended()) {
            return Ok(held.first().cloned());
        }
        let has_no_keys = self.table.layout().is_adt && self.table.layout().is_deleted(&record)
            || (self.doubt.is_unwritten)(row, &record)
            || order.is_candidate() && file.is_placeholder(&record);
        // A record whose key cannot be worked out got none.
        Ok(if has_no_keys { None } else { order.entry_for(&record, number).unwrap_or(None) })
    }

    fn record(&self, row: u32) -> Result<Option<Vec<u8>>> {
        let (file, mut record) = (self.table.file(), vec![0; self.table.layout().record_length]);
        (row < file.snapshot()?.rows).then(|| file.read_records(row, &mut record).map(|()| record)).transpose()
    }

    fn entries(&self, survey: &Survey, wanted: BTreeMap<u32, Option<Vec<u8>>>) -> Result<Entries> {
        let tag = &self.order.tag;
        let mut entries = Entries::new(tag.definition.key_length);
        let mut others = wanted.into_iter().filter_map(|(number, key)| Some((key?, number))).peekable();
        for (key, number) in
            (0..survey.due.count()).filter(|&nth| survey.is_settled[nth]).map(|nth| survey.due.entry(nth))
        {
            while let Some((key, number)) = others.next_if(|other| other.1 < number) {
                entries.push(&key, number)?;
            }
            entries.push(key, number)?;
        }
        others.try_for_each(|(key, number)| entries.push(&key, number))?;
        entries.sort(tag.format, &tag.definition).map(|()| entries)
    }
}
