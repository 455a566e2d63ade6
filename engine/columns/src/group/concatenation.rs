//! The tally of GROUP_CONCAT, which must be fed in row order.

use std::sync::Arc;

use apace_expr::Value;
use apace_value::{Error, Result, ace};

use super::tally::Membership;
use crate::Column;

/// Each value of the argument is a sort key, the separator, and then the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Concatenation {
    pub is_distinct: bool,
    pub key_length: u32,
    pub separator_length: u32,
}

#[derive(Clone, Default)]
struct List {
    items: Vec<Box<[u8]>>,
    /// Of the texts, each with a separator.
    length: usize,
}

pub(super) struct Lists {
    how: Concatenation,
    longest: u32,
    lists: Vec<List>,
    pub bytes: usize,
}

impl Lists {
    pub fn new(how: Concatenation, longest: u32) -> Self {
        Self { how, longest, lists: Vec::new(), bytes: 0 }
    }

    pub fn grow(&mut self, groups: usize) {
        self.bytes += 2 * size_of::<List>() * (groups - self.lists.len());
        self.lists.resize(groups, List::default());
    }

    pub fn add(&mut self, column: &Arc<Column>, membership: &Membership) -> Result<()> {
        let key = self.how.key_length as usize;
        let (most, mut fits) = (self.longest as usize + self.how.separator_length as usize, true);
        membership.for_each(column.rows(), None, |row, group| {
            let (value, list) = (column.value(row), &mut self.lists[group]);
            let Value::Bytes(item) = &value else { return };
            let text = &item[key..];
            let is_repeat = |known: &[u8]| apace_expr::compare_padded(&known[key..], text).is_eq();
            let adds_nothing = text.is_empty() && !list.items.is_empty();
            if !fits || adds_nothing || self.how.is_distinct && list.items.iter().any(|known| is_repeat(known)) {
                return;
            }
            list.length += text.len();
            fits = list.length <= most;
            self.bytes += item.len() + 3 * size_of::<Box<[u8]>>();
            list.items.push(item[..].into());
        });
        let detail = || format!("A GROUP_CONCAT is longer than its MAX_LENGTH of {}", self.longest);
        if fits { Ok(()) } else { Err(Error::new(ace::AE_SQL_TRUNCATED, detail())) }
    }

    pub fn result(&self, group: usize) -> Value<'static> {
        let key = self.how.key_length as usize;
        let mut items: Vec<_> = self.lists[group].items.iter().map(|item| item.split_at(key)).collect();
        items.sort_by_key(|&(key, _)| key);
        let joined = items.iter().flat_map(|(_, text)| *text).skip(self.how.separator_length as usize);
        if items.is_empty() { Value::Null } else { joined.copied().collect::<Vec<u8>>().into() }
    }
}
