//! The calls that move, read and count, and those that hide rows from them. An order of `None` is the natural one.

use super::script::Script;
use super::table::{CONDITIONS, Key, Kind, NAME_WIDTH, Row};
use super::user::Place;

impl Script {
    pub fn any_order(&mut self) -> Option<usize> {
        (!self.orders.is_empty()).then(|| self.below(self.orders.len()))
    }

    fn any_way(&mut self) -> Option<usize> {
        self.any_order().filter(|_| !self.one_in(3))
    }

    fn any_key(&mut self, order: usize) -> Key {
        match self.orders[order].design.key.1(&Row::blank(Kind::Cdx)).first_segment() {
            Key::Text(_) => Key::Text(self.any_letters()),
            _ => Key::Number(self.any_quantity()),
        }
    }

    fn handle_of(&self, order: Option<usize>) -> String {
        format!("$t{}", order.map_or("", |nth| self.orders[nth].design.tag))
    }

    /// Whatever the scopes.
    fn is_shown(&self, number: usize) -> bool {
        let row = &self.rows[number - 1];
        (self.shows_deleted && self.kind != Kind::Adt || !row.is_deleted)
            && self.user.filter.iter().chain(&self.user.aof).all(|holds| holds(row))
    }

    /// The record numbers from the top down, each with whether a move may land on it.
    fn records(&self, order: Option<usize>) -> Vec<(usize, bool)> {
        let is_shown = |number| self.is_shown(number);
        let Some(order) = order.map(|nth| &self.orders[nth]) else {
            return (1..=self.rows.len()).map(|number| (number, is_shown(number))).collect();
        };
        let [top, bottom] = self.user.scopes.get(order.design.tag).cloned().unwrap_or_default();
        let is_in_scope = |key| {
            top.iter().all(|top| order.against(key, top).is_ge())
                && bottom.iter().all(|bottom| order.against(key, bottom).is_le())
        };
        order.entries.iter().map(|(key, number)| (*number, is_shown(*number) && is_in_scope(key))).collect()
    }

    pub fn visible(&self, order: Option<usize>) -> Vec<usize> {
        shown(&self.records(order))
    }

    pub fn arrive(&mut self, place: Place) {
        (self.user.place, self.user.has_cancelled) = (place, false);
        if let Place::On(number) = place {
            self.user.row = self.rows[number - 1].clone();
        }
        self.check_place();
        if self.one_in(3) {
            self.read_row();
        }
    }

    pub fn check_place(&mut self) {
        match self.user.place {
            Place::On(number) => return self.step("pos $t", format!("recno={number} bof=0 eof=0")),
            Place::Bof => self.step("AdsAtBOF $t >u16", "0 1"),
            Place::Eof => self.step("AdsAtEOF $t >u16", "0 1"),
            Place::Nowhere => {}
        }
        // The vendor's record number at EOF lags behind the other handle's appends.
        match self.other {
            Some(_) => ["AdsAtBOF $t >u16", "AdsAtEOF $t >u16"].into_iter().for_each(|step| self.open_step(step)),
            None => self.open_step("pos $t"),
        }
    }

    pub fn read_row(&mut self) {
        let Some(number) = self.live_record() else { return };
        let Row { name, quantity, note, is_deleted } = self.user.row.clone();
        if self.kind == Kind::Adt {
            self.step("AdsIsNull $t \"QTY\" >u16", format!("0 {}", u8::from(quantity.is_none())));
        }
        let (name, quantity) = (name.unwrap_or_default(), quantity.unwrap_or_default());
        let size = NAME_WIDTH + 1;
        self.step(
            format!("AdsGetString $t \"NAME\" >text:{size} >u32={size} ADS_RTRIM"),
            format!("0 \"{name}\" {}", name.len()),
        );
        self.step("AdsGetLong $t \"QTY\" >i32", format!("0 {quantity}"));
        self.step("AdsIsRecordDeleted $t >u16", format!("0 {}", u8::from(is_deleted)));
        // A memo that the other handle has since replaced may be the old one or the new.
        if self.user.pending.is_some() || note == self.rows[number - 1].note {
            self.step("AdsGetString $t \"NOTE\" >text:2000 >u32=2000 ADS_NONE", format!("0 \"{note}\" {}", note.len()));
        }
    }

    pub fn go_to_end(&mut self) {
        self.commit();
        let order = self.any_way();
        let (visible, handle) = (self.visible(order), self.handle_of(order));
        let (call, end) =
            if self.one_in(2) { ("AdsGotoTop", visible.first()) } else { ("AdsGotoBottom", visible.last()) };
        self.step(format!("{call} {handle}"), 0);
        self.note_fresh(order);
        self.arrive(end.map_or(Place::Nowhere, |&number| Place::On(number)));
    }

    fn note_fresh(&mut self, order: Option<usize>) {
        if let Some(nth) = order {
            self.user.stale_tags.remove(self.orders[nth].design.tag);
        }
    }

    pub fn go_to_record(&mut self) {
        let number = 1 + self.below(self.rows.len() + 1);
        let moves = self.user.record() != Some(number);
        if moves || self.kind == Kind::Adt && self.user.row.is_deleted {
            self.commit();
        }
        // Past an ADT's end, the vendor's engine reports a deleted record unless it was on a live one.
        if self.is_free(number) || self.kind == Kind::Adt && number > self.rows.len() && self.live_record().is_none() {
            return;
        }
        self.step(format!("AdsGotoRecord $t {number}"), 0);
        if moves {
            self.arrive(if number <= self.rows.len() { Place::On(number) } else { Place::Nowhere });
        }
    }

    pub fn skip(&mut self) {
        let (order, rows) = (self.any_way(), self.pick(&[1, 1, 1, 2, 5, -1, -1, -2, -5_i32]));
        // The vendor's EOF lags behind the other handle's appends.
        if self.user.place == Place::Nowhere || self.user.place == Place::Eof && self.other.is_some() && order.is_none()
        {
            return self.go_to_end();
        }
        self.commit();
        let records = self.records(order);
        let own = records.iter().position(|record| Some(record.0) == self.user.record());
        // While rows are hidden, the vendor's longer skip from a record without a key goes one too far.
        let hides_rows =
            !self.shows_deleted || self.kind == Kind::Adt || self.user.filter.is_some() || self.user.aof.is_some();
        let is_astray = hides_rows && own.is_none() && self.user.record().is_some();
        let rows = if is_astray { rows.signum() } else { rows };
        let tag = order.map(|nth| self.orders[nth].design.tag);
        // After a cancelled append, it skips from the key that the record was to have.
        let is_abandoned = self.live_record().is_none() && self.user.has_cancelled;
        if tag.is_some_and(|tag| {
            is_abandoned || is_astray && self.user.scopes.contains_key(tag) || self.user.stale_tags.contains(tag)
        }) {
            return self.go_to_end();
        }
        // The records above the place, and the first below it.
        let (above, below) = match (self.user.place, own, order.map(|nth| &self.orders[nth])) {
            (_, Some(own), _) => (own, own + 1),
            (Place::On(_), ..) if self.kind == Kind::Ntx => (0, records.len()),
            (Place::On(number), _, Some(order)) => {
                let place = order.place_for(&order.design.key.1(&self.user.row), number);
                (place, place)
            }
            (Place::Bof, ..) => (0, 0),
            _ => (records.len(), records.len()),
        };
        // Where a skip starts is not defined once the other handle has changed the row.
        if order.is_some() && self.user.record().is_some_and(|number| self.rows[number - 1] != self.user.row) {
            return;
        }
        let (mut ahead, beyond) = match rows > 0 {
            true => (records[below..].to_vec(), Place::Eof),
            false => (records[..above].iter().rev().copied().collect(), Place::Bof),
        };
        let first = shown(&ahead).first().copied();
        // From a record, the rows before the scope count too. A skip that ends on one goes to the scope's start.
        let counts_all = self.user.record().is_some();
        ahead.retain(|&(number, is_visible)| is_visible || counts_all && self.is_shown(number));
        let (before, steps) = (ahead.iter().take_while(|record| !record.1).count(), rows.unsigned_abs() as usize);
        let place = match (first, ahead.get(before.max(steps - 1))) {
            (None, _) => Place::Nowhere,
            (_, Some(&(number, true))) => Place::On(number),
            _ => beyond,
        };
        let place = if order.is_none() && place == Place::Nowhere { beyond } else { place };
        self.step(format!("AdsSkip {} {rows}", self.handle_of(order)), 0);
        self.arrive(place);
    }

    pub fn seek(&mut self) {
        let Some(nth) = self.any_order() else { return };
        self.commit();
        let (key, kind) = (self.any_key(nth), self.pick(&[Some("ADS_HARDSEEK"), Some("ADS_SOFTSEEK"), None]));
        let (order, visible, handle) = (&self.orders[nth], self.visible(Some(nth)), self.handle_of(Some(nth)));
        let entries = order.entries.iter().filter(|entry| visible.contains(&entry.1));
        let mut matches = entries.clone().filter(|entry| order.against(&entry.0, &key).is_eq());
        let found = if kind.is_some() { matches.next() } else { matches.next_back() };
        let next = entries.clone().find(|entry| kind == Some("ADS_SOFTSEEK") && order.against(&entry.0, &key).is_gt());
        let has_scope = self.user.scopes.contains_key(order.design.tag);
        let beyond = if kind.is_some() && !has_scope { Place::Eof } else { Place::Nowhere };
        let (place, is_found) = (found.or(next).map_or(beyond, |entry| Place::On(entry.1)), u8::from(found.is_some()));
        // The vendor's `AdsSeekLast` takes an earlier key for a match under a top scope, and can pass a bottom one.
        let [top, bottom] = self.user.scopes.get(order.design.tag).cloned().unwrap_or_default();
        let splits_matches = |end: &Option<Key>| matches!((end, &key), (Some(Key::Text(end)), Key::Text(key)) if end != key && end.starts_with(key));
        // Any of its seeks misses a key that is shorter than the top.
        if splits_matches(&top) || kind.is_none() && (found.is_none() && top.is_some() || splits_matches(&bottom)) {
            return self.go_to_end();
        }
        let call = match kind {
            Some(kind) => format!("AdsSeek {handle} {} {kind} >u16", key.arguments()),
            None => format!("AdsSeekLast {handle} {} >u16", key.arguments()),
        };
        self.step(call, format!("0 {is_found}"));
        self.note_fresh(Some(nth).filter(|_| is_found == 1));
        self.arrive(place);
    }

    pub fn walk(&mut self) {
        let (order, is_forward) = (self.any_way(), self.one_in(2));
        self.walk_in(order, is_forward);
    }

    pub fn walk_in(&mut self, order: Option<usize>, is_forward: bool) {
        self.commit();
        let mut numbers: Vec<_> = self.visible(order).iter().map(usize::to_string).collect();
        if !is_forward {
            numbers.reverse();
        }
        let (walk, end) = if is_forward { ("walk", Place::Eof) } else { ("walk-back", Place::Bof) };
        self.step(format!("{walk} $t {}", self.handle_of(order)), format!("[{}]", numbers.join(" ")));
        self.arrive(if numbers.is_empty() { Place::Nowhere } else { end });
    }

    pub fn count(&mut self) {
        self.write_record();
        let order = self.any_way();
        let (call, handle) = (order.map_or("AdsGetRecordCount", |_| "AdsGetKeyCount"), self.handle_of(order));
        let refresh = if self.other.is_some() && order.is_none() { "|ADS_REFRESHCOUNT" } else { "" };
        self.step(
            format!("{call} {handle} ADS_IGNOREFILTERS{refresh} >u32"),
            format!("0 {}", self.records(order).len() - order.map_or(self.free_records.len(), |_| 0)),
        );
        // The vendor's count under an AOF misses what was written since.
        if self.user.aof.is_none() || !self.user.has_written_under_aof {
            self.step(format!("{call} {handle} ADS_RESPECTFILTERS >u32"), format!("0 {}", self.visible(order).len()));
        }
        self.check_place();
    }

    pub fn set_scope(&mut self) {
        let Some(nth) = self.any_order() else { return };
        self.write_record();
        let (end, key, clears) = (self.below(2), self.any_key(nth), self.one_in(2));
        let arguments = format!("{} {}", self.handle_of(Some(nth)), ["ADS_TOP", "ADS_BOTTOM"][end]);
        let scope = &mut self.user.scopes.entry(self.orders[nth].design.tag).or_default()[end];
        if scope.take().is_some() && clears {
            return self.step(format!("AdsClearScope {arguments}"), 0);
        }
        let call = format!("AdsSetScope {arguments} {}", key.arguments());
        *scope = Some(key);
        self.step(call, 0);
    }

    pub fn set_filter(&mut self) {
        self.write_record();
        if self.user.filter.take().is_some() && !self.one_in(3) {
            return self.step("AdsClearFilter $t", 0);
        }
        let (text, holds) = self.pick(&CONDITIONS);
        self.user.filter = Some(holds);
        self.step(format!("AdsSetFilter $t \"{text}\""), 0);
    }

    pub fn set_aof(&mut self) {
        if self.user.aof.is_some() && !self.one_in(3) {
            return self.clear_aof();
        }
        self.write_record();
        let ((text, holds), resolve) = (self.pick(&CONDITIONS), self.pick(&["IMMEDIATE", "DYNAMIC"]));
        (self.user.aof, self.user.has_written_under_aof) = (Some(holds), false);
        self.step(format!("AdsSetAOF $t \"{text}\" ADS_RESOLVE_{resolve}"), 0);
        self.open_step("AdsGetAOFOptLevel $t >u16 >text:200 >u16=200");
    }

    pub fn clear_aof(&mut self) {
        if self.user.aof.take().is_some() {
            self.write_record();
            self.step("AdsClearAOF $t", 0);
        }
    }

    pub fn toggle_deleted(&mut self) {
        self.shows_deleted = !self.shows_deleted;
        self.step(format!("AdsShowDeleted {}", u8::from(self.shows_deleted)), 0);
    }
}

fn shown(records: &[(usize, bool)]) -> Vec<usize> {
    records.iter().filter(|record| record.1).map(|record| record.0).collect()
}
