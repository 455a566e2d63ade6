//! An ADT's list of free rows against the rows that are deleted.

use apace_value::Result;

use super::{Problem, Remedy, Survey};
use crate::adt::FREE_LIST;
use crate::cell::array;

/// A deleted row of an ADT.
#[derive(Clone, Copy)]
pub(super) struct Deleted {
    pub row: u32,
    /// The number of the next free record.
    pub link: u32,
    pub is_written: bool,
}

impl Survey<'_> {
    pub(super) fn check_free_list(&mut self, rows: u32) -> Result<()> {
        let (table, mut head) = (self.table, [0; FREE_LIST.end - FREE_LIST.start]);
        let mut at = FREE_LIST.start as u64;
        table.file.read_exactly(at, &mut head, "the end of its header")?;
        let [mut number, count] = [0, 8].map(|at| u32::from_le_bytes(array(&head[at..])));
        let mut is_listed = vec![false; self.deleted.len()];
        let fault = loop {
            let place = self.deleted.binary_search_by_key(&number.wrapping_sub(1), |deleted| deleted.row);
            match place.ok().map(|nth| (nth, self.deleted[nth].link)) {
                Some((nth, _)) if is_listed[nth] => break Some(format!("runs in a circle, back to record {number}")),
                Some((nth, next)) => (is_listed[nth], at, number) = (true, table.offset_of(number - 1) + 1, next),
                None if number == 0 => break None,
                None if number > rows => break Some(format!("names record {number}, of {rows}")),
                None if count > rows => break None,
                None => {
                    let what = format!(
                        "the list of free records ends at record {number}, which is in use. The vendor's engine leaves a recalled record there"
                    );
                    return self.tell(self.finding(Problem::Remark, at, what), None);
                }
            }
        };
        if let Some(fault) = fault {
            let finding = self.finding(Problem::FreeList, at, format!("the list of free records {fault}"));
            return self.tell(finding, Some(Remedy::FreeList));
        }
        let (mut remedy, mut free) = (Some(Remedy::FreeList), 0);
        for (nth, is_listed) in is_listed.into_iter().enumerate() {
            let Deleted { row, is_written, .. } = self.deleted[nth];
            if !is_written && !is_listed && (table.is_hidden_append(row) || table.is_row_in_use(row)?) {
                continue;
            }
            free += 1;
            if !is_listed {
                let what = "it is deleted, and not on the list of free records";
                let finding = self.finding(Problem::FreeList, table.offset_of(row), what).of_record(row + 1);
                self.tell(finding, remedy.replace(Remedy::Done))?;
            }
        }
        if count != free {
            let what = format!("the header counts {count} deleted records, and there are {free}");
            self.tell(self.finding(Problem::FreeList, FREE_LIST.start as u64 + 8, what), remedy)?;
        }
        Ok(())
    }
}

impl crate::TableFile {
    /// Whether a transaction that is still open may have appended the row.
    pub fn is_hidden_append(&self, row: u32) -> bool {
        // A damaged journal is reported on its own.
        self.hidden_appends().unwrap_or_default().iter().any(|appends| appends.span.contains(&row))
    }
}
