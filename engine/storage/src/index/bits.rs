//! An ADI's binary index: a bit for each record number from 0 on. Its tree only grows, and only at the right edge.

use apace_value::Result;

use super::codec::{put, put_u16, u16_at, u32_at};
use super::{Tag, TreeEdit};

const ROOT: u8 = 1;
const LEAF: u8 = 2;
const COUNT: usize = 2;
const LEFT: usize = 4;
const RIGHT: usize = 8;
/// A branch's entries start here. A leaf has the number of its first bit here.
const BODY: usize = 12;
const BITS: usize = 16;
/// The last number that a child has room for, and the child.
const ENTRY: usize = 8;
const NO_PAGE: u32 = u32::MAX;
/// More levels than any count of records needs.
const DEEPEST: usize = 8;

struct Page {
    address: u32,
    bytes: Vec<u8>,
}

impl Page {
    fn is_leaf(&self) -> bool {
        self.bytes[0] & LEAF != 0
    }

    fn count(&self) -> usize {
        u16_at(&self.bytes, COUNT)
    }

    fn room(&self) -> usize {
        if self.is_leaf() { (self.bytes.len() - BITS) * 8 } else { (self.bytes.len() - BODY) / ENTRY }
    }

    fn number_at(&self, at: usize) -> u32 {
        u32_at(&self.bytes, at).swap_bytes()
    }

    fn last_number(&self) -> u32 {
        match self.is_leaf() {
            true => self.number_at(BODY).saturating_add(self.room() as u32 - 1),
            false => self.number_at(BODY + (self.count() - 1) * ENTRY),
        }
    }

    fn set_entry(&mut self, nth: usize, child: &Self) {
        put(
            &mut self.bytes,
            BODY + nth * ENTRY,
            [child.last_number(), child.address].map(u32::to_be_bytes).as_flattened(),
        );
        put_u16(&mut self.bytes, COUNT, nth + 1);
    }
}

impl TreeEdit<'_> {
    /// Gives the bit as it was.
    pub fn set_bit(&mut self, tag: &Tag, number: u32, value: bool) -> Result<bool> {
        loop {
            let (branches, mut leaf) = self.path_to_bit(tag, number)?;
            let bit = number
                .checked_sub(leaf.number_at(BODY))
                .ok_or_else(|| self.0.damaged(leaf.address, "it lacks some bits"))?;
            let (bit, count) = (bit as usize, leaf.count());
            if bit >= leaf.room() {
                self.add_leaf(tag, branches, leaf)?;
                continue;
            }
            let (byte, mask) = (&mut leaf.bytes[BITS + bit / 8], 1 << (bit % 8));
            let old = *byte & mask != 0;
            *byte = if value { *byte | mask } else { *byte & !mask };
            put_u16(&mut leaf.bytes, COUNT, count.max(bit + 1));
            return self.stage_bits(tag, &leaf).map(|()| old);
        }
    }

    /// The branches from the root on, and the leaf that has the bit, or else the last one.
    fn path_to_bit(&mut self, tag: &Tag, number: u32) -> Result<(Vec<Page>, Page)> {
        let (mut branches, mut address) = (Vec::new(), self.tree(tag).root()?);
        while branches.len() < DEEPEST {
            let page = Page { address, bytes: self.0.bytes(address)?.to_vec() };
            if page.is_leaf() {
                return Ok((branches, page));
            } else if !(1..=page.room()).contains(&page.count()) {
                break;
            }
            let before = (0..page.count() - 1).take_while(|nth| page.number_at(BODY + nth * ENTRY) < number).count();
            address = page.number_at(BODY + before * ENTRY + 4);
            branches.push(page);
        }
        Err(self.0.damaged(address, "a binary index has a bad branch"))
    }

    fn add_leaf(&mut self, tag: &Tag, mut branches: Vec<Page>, mut full: Page) -> Result<()> {
        if u32_at(&full.bytes, RIGHT) != NO_PAGE {
            return Err(self.0.damaged(full.address, "it lacks some bits"));
        }
        let room = full.room();
        put_u16(&mut full.bytes, COUNT, room);
        let mut child = self.page_after(tag, &mut branches, &mut full)?;
        put(&mut child.bytes, BODY, &(full.last_number() + 1).to_be_bytes());
        let mut is_new = true;
        while let Some(mut parent) = branches.pop() {
            self.stage_bits(tag, &child)?;
            let splits = is_new && parent.count() == parent.room();
            if splits {
                parent = self.page_after(tag, &mut branches, &mut parent)?;
            }
            parent.set_entry(parent.count() - usize::from(!is_new), &child);
            (child, is_new) = (parent, splits);
        }
        self.stage_bits(tag, &child)
    }

    /// An empty right neighbour, still to be entered in the last of `branches`. A root first moves down a level.
    fn page_after(&mut self, tag: &Tag, branches: &mut Vec<Page>, full: &mut Page) -> Result<Page> {
        let size = full.bytes.len();
        let empty = |address, kind, left: u32| {
            let mut page = Page { address, bytes: vec![0; size] };
            page.bytes[0] = kind;
            put(&mut page.bytes, LEFT, [left, NO_PAGE].map(u32::to_le_bytes).as_flattened());
            page
        };
        if branches.is_empty() {
            let mut root = empty(full.address, ROOT, NO_PAGE);
            full.address = self.0.extend(size)?;
            full.bytes[0] &= !ROOT;
            root.set_entry(0, full);
            branches.push(root);
        }
        let next = empty(self.0.extend(size)?, full.bytes[0], full.address);
        put(&mut full.bytes, RIGHT, &next.address.to_le_bytes());
        self.stage_bits(tag, full).map(|()| next)
    }

    fn stage_bits(&mut self, tag: &Tag, page: &Page) -> Result<()> {
        self.0.stage(tag, page.address, page.bytes.clone(), None)
    }
}
