//! An ADI's binary index of `DELETED()` against the rows.

use std::collections::HashSet;

use apace_storage::index::{Freshness, IndexFile, Tree};
use apace_storage::survey::Problem;
use apace_value::Result;

use super::{Inspection, Verdict};

impl Inspection {
    pub(super) fn check_bits(&self) -> Result<Verdict> {
        self.order.file.read(&self.order.tag, Freshness::Latest, |tree| self.compare_bits(tree))
    }

    fn compare_bits(&self, tree: &mut Tree) -> Result<Verdict> {
        let (file, mut verdict, mut marked) = (self.table.file(), Verdict::default(), HashSet::new());
        if let Some(fault) = tree.audit_bits(|number| _ = marked.insert(number))? {
            verdict.findings.add(self.finding(Problem::Tree, fault.what).at(fault.offset));
            return Ok(verdict);
        }
        file.for_each_record(0..file.snapshot()?.rows, |row, record| {
            let is_deleted = file.layout().is_deleted(record);
            if is_deleted != marked.contains(&(row + 1)) && !file.is_placeholder(record) {
                let what =
                    if is_deleted { "it is deleted, and not marked so" } else { "it is marked as deleted, and is not" };
                verdict.findings.add(self.finding(Problem::WrongKey, what).of_record(row + 1));
            }
            Ok(())
        })?;
        Ok(verdict)
    }

    /// In a copy of its file. Gives the count of the bits.
    pub(super) fn set_bits_in(&self, index: &IndexFile) -> Result<usize> {
        let (file, tag) = (self.table.file(), &self.order.tag);
        let rows = file.snapshot()?.rows;
        let set_all = |edit: &mut apace_storage::index::TreeEdit| {
            file.for_each_record(0..rows, |row, record| {
                edit.set_bit(tag, row + 1, file.layout().is_deleted(record)).map(drop)
            })
        };
        index.edit(set_all).map(|()| rows as usize)
    }
}
