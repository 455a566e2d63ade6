//! Giving one order the keys that it should have.

use apace_storage::index::{Entries, Freshness, IndexFile};
use apace_value::Result;

use super::Inspection;
use super::maintain::holder;

impl Inspection {
    /// Whether its tree is all that says which records it has.
    pub fn is_chosen(&self) -> bool {
        self.is_partial || self.order.is_custom()
    }

    /// A new tree, in a copy of its file or in the file itself. Gives the count of its keys.
    pub fn plant_in(&self, file: &IndexFile) -> Result<usize> {
        let (order, table) = (&self.order, self.table.file());
        if order.marks_deleted_rows() {
            return self.set_bits_in(file);
        }
        let (rows, mut held) = (table.snapshot()?.rows, Vec::new());
        if self.is_chosen() {
            order.file.read(&order.tag, Freshness::Latest, |tree| {
                held.clear();
                tree.audit(|key, number| {
                    held.extend((1..=rows).contains(&number).then(|| (number, key.to_vec())));
                    Ok(())
                })
            })?;
            held.sort_unstable();
            held.dedup();
        }
        let mut entries = Entries::new(order.definition().key_length);
        if order.is_custom() {
            held.iter().try_for_each(|(number, key)| entries.push(key, *number))?;
        } else {
            table.for_each_record(0..rows, |row, record| {
                let is_left_out = self.is_partial && held.binary_search_by_key(&(row + 1), |entry| entry.0).is_err()
                    || order.is_candidate() && table.is_placeholder(record);
                self.due_key(record, row + 1).filter(|_| !is_left_out).map_or(Ok(()), |key| entries.push(&key, row + 1))
            })?;
        }
        entries.sort(order.tag.format, &order.tag.definition)?;
        let count = entries.count();
        file.edit(|edit| edit.plant_tree(&order.tag, entries)).map(|()| count)
    }

    /// The keys of deleted rows that were appended and never written, as a cancelled append leaves them.
    pub fn add_cancelled(&self, rows: &[u32]) -> Result<()> {
        let (order, mut record) = (&self.order, vec![0; self.table.layout().record_length]);
        order.file.edit(|edit| {
            for &row in rows {
                self.table.file().read_records(row, &mut record)?;
                if order.marks_deleted_rows() {
                    edit.set_bit(&order.tag, row + 1, true)?;
                } else if let Some(key) =
                    self.due_key(&record, row + 1).filter(|_| !self.is_chosen() && !order.is_candidate())
                    && edit.tree(&order.tag).locate(&key, row + 1)?.record() != Some(row + 1)
                    && !(order.tag.drops_duplicates() && holder(&mut edit.tree(&order.tag), &key)?.is_some())
                {
                    edit.insert(&order.tag, &key, row + 1)?;
                }
            }
            Ok(())
        })
    }
}
