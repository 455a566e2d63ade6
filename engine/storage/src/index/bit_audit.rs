//! Reading all of an ADI's binary index.

use ahash::AHashSet;
use apace_value::{Result, ace};

use super::codec::{u16_at, u32_at};
use super::{Tree, TreeFault};

const LEAF: u8 = 2;
const BODY: usize = 12;
const BITS: usize = 16;

impl Tree<'_> {
    /// Shows each record number whose bit is set. Gives the first fault of the pages.
    pub fn audit_bits(&mut self, mut show: impl FnMut(u32)) -> Result<Option<TreeFault>> {
        let (mut waiting, mut seen) = (vec![self.root()?], AHashSet::new());
        while let Some(address) = waiting.pop() {
            let offset = self.pages.format.offset_of(address);
            let fault = Ok(Some(TreeFault { offset, what: "a page is missing, or is no part of a tree" }));
            let page = match self.pages.bytes(address) {
                Err(error) if error.code() == ace::AE_DAMAGED_INDEX => return fault,
                page => page?,
            };
            let (count, is_leaf) = (u16_at(page, 2), page[0] & LEAF != 0);
            let fits =
                if is_leaf { count <= (page.len() - BITS) * 8 } else { (1..=(page.len() - BODY) / 8).contains(&count) };
            if !fits || !seen.insert(address) {
                return fault;
            } else if is_leaf {
                let first = u32_at(page, BODY).swap_bytes();
                let set = (0..count).filter(|bit| page[BITS + bit / 8] >> (bit % 8) & 1 != 0);
                set.for_each(|bit| show(first.saturating_add(bit as u32)));
            } else {
                waiting.extend((0..count).rev().map(|nth| u32_at(page, BODY + 8 * nth + 4).swap_bytes()));
            }
        }
        Ok(None)
    }
}
