//! Keeping the open orders up to date as records change.

use apace_storage::index::{Tag, Tree, TreeEdit};
use apace_value::{Error, Result, ace};

use super::IndexOrder;
use super::rebuild::is_cured_by_reindex;
use crate::Cursor;

/// What one record's change does to one order.
struct KeyChange<'a> {
    order: &'a IndexOrder,
    old: Option<Vec<u8>>,
    /// For a binary index of `DELETED()`, any key means a live row.
    new: Option<Vec<u8>>,
    /// Whether a candidate order refuses a second record with one key.
    is_checked: bool,
}

impl KeyChange<'_> {
    /// Gives the change that undoes it.
    fn apply(&self, edit: &mut TreeEdit, number: u32) -> Result<Self> {
        let Self { order, old, new, is_checked } = self;
        let mut undo = Self { order, old: None, new: None, is_checked: false };
        if order.marks_deleted_rows() {
            let was_deleted = edit.set_bit(&order.tag, number, new.is_none())?;
            return Ok(Self { new: (!was_deleted).then(Vec::new), ..undo });
        }
        if let Some(old) = old
            && edit.remove(&order.tag, old, number)?
        {
            undo.new = Some(old.clone());
        }
        // A custom order only moves the keys that it was given.
        let Some(new) = new.as_ref().filter(|_| !order.is_custom() || undo.new.is_some()) else { return Ok(undo) };
        let refuses = *is_checked && order.is_candidate() && !order.is_custom();
        match if refuses || order.tag.drops_duplicates() { holder(&mut edit.tree(&order.tag), new)? } else { None } {
            Some(other) if refuses && other != number => return Err(duplicate_key(order, other)),
            Some(_) => {}
            None => {
                edit.insert(&order.tag, new, number)?;
                undo.old = Some(new.clone());
            }
        }
        Ok(undo)
    }
}

/// A record that has the key. An order that drops duplicates keeps those that only weigh the same, as the vendor's does.
pub(crate) fn holder(tree: &mut Tree, key: &[u8]) -> Result<Option<u32>> {
    let tag = tree.tag();
    let is_same = |own: &[u8]| if tag.drops_duplicates() { own == key } else { tag.starts(own, key) };
    Ok(tree.seek(key, false)?.entry().filter(|entry| is_same(entry.0)).map(|entry| entry.1))
}

pub(super) fn duplicate_key(order: &IndexOrder, other: u32) -> Error {
    Error::new(
        ace::AE_UPDATE_REFUSED,
        format!("Record {other} has the same key in order {}", order.name().escape_ascii()),
    )
}

pub(crate) struct KeyPair {
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

impl IndexOrder {
    /// `None` if both records have the same key, or none.
    pub(crate) fn key_change(&self, number: u32, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<Option<KeyPair>> {
        let key = |record: Option<&[u8]>| record.map_or(Ok(None), |record| self.entry_for(record, number));
        // A record whose key cannot be worked out got none.
        let (old, new) = (key(old).unwrap_or(None), key(new)?);
        Ok((old != new).then_some(KeyPair { old, new }))
    }
}

/// Changes each file once, under its lock. A failure takes back the changes to the files before it.
fn apply_all(changes: &[KeyChange], number: u32) -> Result<()> {
    let apply = |changes: &[KeyChange<'_>]| {
        changes[0].order.file.edit(|edit| changes.iter().try_for_each(|change| change.apply(edit, number).map(drop)))
    };
    let mut undos: Vec<Vec<KeyChange>> = Vec::new();
    for of_file in changes.chunk_by(|one, next| one.order.file.id() == next.order.file.id()) {
        let applied =
            of_file[0].order.file.edit(|edit| of_file.iter().map(|change| change.apply(edit, number)).collect());
        undos.push(applied.inspect_err(|_| undos.iter().rev().for_each(|undo| _ = apply(undo)))?);
    }
    Ok(())
}

impl Cursor {
    /// Fails if a write would leave an index behind.
    pub(crate) fn check_orders_can_follow(&mut self) -> Result<()> {
        self.load_orders();
        let keyed = self.orders.open.iter().filter(|open| !open.order.marks_deleted_rows());
        let obstacles = keyed.filter_map(|open| open.order.check_keys().err());
        let mut obstacles = obstacles.filter(|error| !(self.orders.is_reindexing && is_cured_by_reindex(error)));
        let Some(obstacle) = self.orders.obstacle.clone().or_else(|| obstacles.next()) else { return Ok(()) };
        let cause = format!("The table cannot be written, as an index would not follow. {}", obstacle.detail());
        Err(Error::new(ace::AE_TABLE_READONLY, cause))
    }

    /// As [`Self::check_orders_can_follow`], with the tags that others have added since.
    #[inline]
    pub(crate) fn check_orders_follow_now(&mut self) -> Result<()> {
        let has_news = self.load_orders_for_writing()? || self.orders.obstacle.is_some() || !self.edit.is_checked;
        if has_news { self.check_orders_can_follow() } else { Ok(()) }
    }

    /// Moves a row's keys from those of one record to those of another, all or none. `None` is in no order.
    /// `announce` learns beforehand whether any will change.
    pub(crate) fn change_keys(
        &mut self,
        row: u32,
        (old, new): (Option<&[u8]>, Option<&[u8]>),
        mut announce: impl FnMut(&Self, bool) -> Result<()>,
    ) -> Result<()> {
        self.with_current_orders(|cursor| cursor.change_keys_once(row, old, new, &mut announce))
    }

    fn change_keys_once(
        &mut self,
        row: u32,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
        announce: impl FnOnce(&Self, bool) -> Result<()>,
    ) -> Result<()> {
        self.check_orders_follow_now()?;
        let mut changes = Vec::new();
        for open in self.orders.open.iter().filter(|open| !(self.orders.is_abandoning && open.order.is_candidate())) {
            let (order, number) = (&*open.order, row + 1);
            if order.marks_deleted_rows() {
                if old.is_none() || new.is_none() {
                    changes.push(KeyChange { order, old: None, new: new.map(|_| Vec::new()), is_checked: false });
                }
                continue;
            }
            if let Some(KeyPair { old, new }) = order.key_change(number, old, new)? {
                order.check_language(self.own_table()?)?;
                changes.push(KeyChange { order, old, new, is_checked: !self.orders.takes_duplicates });
            }
        }
        announce(self, !changes.is_empty())?;
        let adds_unique_key = |change: &KeyChange| change.order.is_candidate() && change.new.is_some();
        let _unique_keys = match self.layout.is_adt && changes.iter().any(adds_unique_key) {
            true => Some(self.own_table()?.file().lock_unique_keys(self.lock_scheme()?)?),
            false => None,
        };
        apply_all(&changes, row + 1)
    }

    /// Whether writes may give two records one key in a candidate order.
    pub fn set_takes_duplicates(&mut self, takes: bool) {
        self.orders.takes_duplicates = takes;
    }

    /// Writes the row of a cancelled append. It stays out of candidate orders, where two such rows would collide.
    pub(crate) fn abandon_new_row(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.layout.set_deleted(&mut self.record, true);
        self.orders.is_abandoning = true;
        let written = write(self);
        self.orders.is_abandoning = false;
        written
    }

    /// Gives the current record a key in the selected order, which is a custom one.
    pub fn add_custom_key(&mut self) -> Result<()> {
        self.change_custom_key(|edit, tag, key, number| {
            if edit.tree(tag).locate(key, number)?.entry() == Some((key, number)) {
                return Err(Error::new(ace::AE_CUSTOM_KEY_FAILED, format!("Record {number} has a key already")));
            }
            if tag.drops_duplicates() && holder(&mut edit.tree(tag), key)?.is_some() {
                return Ok(());
            }
            edit.insert(tag, key, number)
        })
    }

    pub fn delete_custom_key(&mut self) -> Result<()> {
        self.change_custom_key(|edit, tag, key, number| edit.remove(tag, key, number).map(drop))
    }

    fn change_custom_key(&mut self, change: impl FnOnce(&mut TreeEdit, &Tag, &[u8], u32) -> Result<()>) -> Result<()> {
        if !self.selected()?.order.is_custom() {
            return Err(Error::new(ace::AE_INVALID_INDEX_TYPE, "The order is not a custom one"));
        }
        self.write_record()?;
        let (order, number) = (self.selected()?.order.clone(), self.record_number());
        let key = order.key_of(self.record()?, number)?;
        order.check_language(self.own_table()?)?;
        if self.own_table()?.file().has_own_rows(number - 1..number) {
            self.check_no_transaction("change the custom keys of a record that it has written")?;
        }
        self.changing_keys(|| order.file.edit(|edit| change(edit, &order.tag, &key, number)))
    }
}
