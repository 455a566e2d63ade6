//! The calls that change records and lock them.

use super::script::Script;
use super::table::{Kind, NAME_WIDTH, Row};
use super::user::{Change, Place};

const LOCK_FAILED: u32 = 5035;
const APPEND_FAILED: u32 = 1024;
const DUPLICATE_KEY: u32 = 7057;

impl Script {
    pub fn is_free(&self, number: usize) -> bool {
        self.free_records.contains(&number)
    }

    /// The current record, unless either handle has made it a free row of an ADT.
    pub fn live_record(&self) -> Option<usize> {
        let is_gone = self.kind == Kind::Adt && self.user.row.is_deleted && self.user.pending.is_none();
        self.user.record().filter(|&number| !is_gone && !self.is_free(number))
    }

    /// The vendor's engine would show the unwritten memo of a dropped row in the next append.
    fn clear_note(&mut self) {
        self.change("AdsSetEmpty $t \"NOTE\"".into(), |row| row.note.clear());
    }

    /// What a write, a move or a close does to the pending change. One that an order refuses is cancelled first.
    pub fn commit(&mut self) {
        let Some((change, number)) = self.user.pending.zip(self.user.record()) else { return };
        if self.orders.iter().any(|order| order.refuses(number, &self.user.row)) {
            if change == Change::Append {
                self.clear_note();
            }
            // The vendor's engine overwrites the memo before it looks at the keys.
            if self.user.row.note == self.rows[number - 1].note {
                self.step("AdsWriteRecord $t", DUPLICATE_KEY);
            }
            return self.drop_change();
        }
        if self.kind == Kind::Adt && self.user.row.is_deleted && self.rows[number - 1].note != self.user.row.note {
            self.clear_note();
        }
        self.user.pending = None;
        let old = std::mem::replace(&mut self.rows[number - 1], self.user.row.clone());
        let old = (change == Change::Update).then_some(&old);
        self.orders.iter_mut().for_each(|order| order.change(number, old, &self.user.row));
        if self.kind == Kind::Adt && self.user.row.is_deleted {
            self.free_records.push(number);
            self.user.locked_records.remove(&number);
        }
        self.other.iter_mut().chain([&mut self.user]).for_each(|user| user.has_written_under_aof = true);
        if let Some(other) = self.other.as_mut().filter(|_| self.kind != Kind::Ntx) {
            other.stale_tags.extend(self.orders.iter().map(|order| order.design.tag));
        }
    }

    pub fn write_record(&mut self) {
        if self.user.pending.is_some() {
            self.commit();
            self.step("AdsWriteRecord $t", 0);
        }
    }

    pub fn append(&mut self) {
        self.commit();
        if self.other.as_ref().is_some_and(|other| other.has_table_lock) {
            // The vendor's refused append loses count of an ADT's free rows.
            if !self.free_records.is_empty() {
                return self.go_to_end();
            }
            self.step("AdsAppendRecord $t", APPEND_FAILED);
            return self.arrive(Place::Nowhere);
        }
        self.step("AdsAppendRecord $t", 0);
        let number = self.free_records.pop().unwrap_or(self.rows.len() + 1);
        self.rows.resize(self.rows.len().max(number), Row::default());
        self.rows[number - 1] = Row::blank(self.kind);
        self.arrive(Place::On(number));
        self.user.pending = Some(Change::Append);
        for set in [Self::set_name, Self::set_quantity, Self::set_note] {
            if !self.one_in(6) {
                set(self);
            }
        }
    }

    pub fn set_field(&mut self) {
        self.pick(&[Self::set_name, Self::set_quantity, Self::set_note])(self);
    }

    pub fn any_letters(&mut self) -> String {
        (0..=self.below(2)).map(|_| self.rng.char('A'..='D')).collect()
    }

    pub fn any_quantity(&mut self) -> i32 {
        self.rng.i32(-4..8)
    }

    /// Long names fill index pages, so that they split and empty.
    fn set_name(&mut self) {
        let mut name = self.any_letters();
        let tail = self.pick(&[0, NAME_WIDTH - 2]);
        name.extend((0..tail).map(|_| self.rng.lowercase()));
        self.change(format!("AdsSetString $t \"NAME\" \"{name}\" {}", name.len()), |row| row.name = Some(name));
    }

    fn set_quantity(&mut self) {
        let quantity = self.any_quantity();
        self.change(format!("AdsSetLong $t \"QTY\" {quantity}"), |row| row.quantity = Some(quantity));
    }

    /// The lengths lie around the ends of memo blocks.
    fn set_note(&mut self) {
        let length = self.pick(&[0, 1, 20, 55, 503, 510, 1100]) + self.pick(&[0, 0, 1, 2]);
        let note: String = (0..length).map(|_| self.rng.lowercase()).collect();
        self.change(format!("AdsSetString $t \"NOTE\" \"{note}\" {length}"), |row| row.note = note);
    }

    pub fn delete_or_recall(&mut self) {
        let deletes = !self.one_in(3);
        let call = if deletes { "AdsDeleteRecord $t" } else { "AdsRecallRecord $t" };
        self.change(call.into(), |row| row.is_deleted = deletes);
    }

    fn change(&mut self, call: String, change: impl FnOnce(&mut Row)) {
        let Some(number) = self.live_record() else { return };
        if self.is_taken(number) {
            return self.step(call, LOCK_FAILED);
        }
        if self.user.pending.is_none() {
            self.user.row = self.rows[number - 1].clone();
            self.user.pending = Some(Change::Update);
        }
        change(&mut self.user.row);
        self.step(call, 0);
    }

    pub fn cancel(&mut self) {
        // The vendor's engine goes on showing the memo of a cancelled append, even in the next one.
        if self.user.pending != Some(Change::Append) || self.user.row.note.is_empty() {
            self.drop_change();
        }
    }

    fn drop_change(&mut self) {
        let Some((change, number)) = self.user.pending.zip(self.user.record()) else { return };
        self.user.row = self.rows[number - 1].clone();
        self.user.row.is_deleted |= change == Change::Append;
        self.commit();
        self.user.has_cancelled = true;
        self.step("AdsCancelUpdate $t", 0);
        self.check_place();
        self.read_row();
    }

    fn is_taken(&self, number: usize) -> bool {
        self.other.as_ref().is_some_and(|other| other.has_table_lock || other.has_record_lock(number))
    }

    pub fn lock_record(&mut self) {
        if self.is_exclusive || self.rows.is_empty() {
            return;
        }
        let any = 1 + self.below(self.rows.len());
        let number = self.user.record().filter(|_| self.one_in(2)).unwrap_or(any);
        if self.is_free(number) {
            return;
        }
        if self.is_taken(number) {
            return self.step(format!("AdsLockRecord $t {number}"), LOCK_FAILED);
        }
        self.step(format!("AdsLockRecord $t {number}"), 0);
        if !self.user.has_table_lock {
            self.user.locked_records.insert(number);
        }
        if self.user.record() == Some(number) {
            self.read_again();
        }
        self.open_step("AdsGetNumLocks $t >u16");
    }

    pub fn unlock_record(&mut self) {
        let Some(number) = self.user.locked_records.pop_first() else { return };
        if self.user.record() == Some(number) {
            self.commit();
        }
        self.step(format!("AdsUnlockRecord $t {number}"), 0);
        self.step(format!("AdsIsRecordLocked $t {number} >u16"), "0 0");
    }

    pub fn lock_or_unlock_table(&mut self) {
        if self.is_exclusive {
            return;
        }
        let unlocks = self.user.has_table_lock || self.user.has_any_lock() && self.one_in(2);
        let is_refused = !unlocks && self.other.as_ref().is_some_and(|other| other.has_any_lock());
        self.commit();
        self.user.locked_records.clear();
        self.user.has_table_lock = !unlocks && !is_refused;
        let call = if unlocks { "AdsUnlockTable $t" } else { "AdsLockTable $t" };
        self.step(call, if is_refused { LOCK_FAILED } else { 0 });
        if self.user.has_table_lock {
            self.read_again();
        }
    }

    fn read_again(&mut self) {
        if let Some(number) = self.user.record().filter(|_| self.user.pending.is_none()) {
            self.user.row = self.rows[number - 1].clone();
        }
        self.read_row();
    }
}
