//! Moving a cursor along its selected order.

use apace_expr::Value;
use apace_storage::index::Freshness;
use apace_value::{Error, Result, ace};

use super::ScopeEnd;
use crate::Cursor;
use crate::cursor::{Ahead, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seek {
    /// The first match, or EOF.
    Hard,
    /// The first match, or the key that follows.
    Soft,
    /// The key that follows any matches.
    Greater,
    /// The last match, or EOF.
    Last,
}

impl Cursor {
    /// `key` is what the wanted keys start with.
    pub fn seek(&mut self, key: &[u8], kind: Seek) -> Result<bool> {
        self.with_current_orders(|cursor| cursor.seek_once(key, kind))
    }

    fn seek_once(&mut self, key: &[u8], kind: Seek) -> Result<bool> {
        self.begin_jump()?;
        let open = self.selected_mut()?;
        if open.is_beyond_scope(key, true)
            || matches!(kind, Seek::Hard | Seek::Last) && open.is_beyond_scope(key, false)
        {
            // The vendor's engine does not search, and leaves BOF as it was.
            self.position = if self.is_at_bof() { Position::Nowhere } else { Position::AfterLast };
            return Ok(false);
        }
        open.enter(key, kind == Seek::Greater, kind != Seek::Last)?;
        match kind {
            Seek::Hard => self.land(true, 1, key, Position::AfterLast),
            Seek::Soft | Seek::Greater => self.approach(true, 1, false, Position::AfterLast),
            Seek::Last => self.land_on_last(key),
        }?;
        // For the vendor's engine, a seek for nothing is a move to the top.
        if key.is_empty() && matches!(kind, Seek::Hard | Seek::Soft) && self.is_at_eof() {
            self.position = Position::Nowhere;
        }
        let matches = self.selected()?.is_on_key(key) == Some(true);
        self.is_found = !self.is_at_eof() && (matches || kind == Seek::Greater);
        Ok(self.is_found)
    }

    /// Whether the order has the whole key, in its scope or not. The cursor stays.
    pub fn has_key(&mut self, key: &[u8]) -> Result<bool> {
        self.write_record()?;
        let order = &self.selected()?.order;
        let mut key = key.to_vec();
        let filler = order.check_keys().map_or(order.tag.definition.filler, |keys| keys.format.filler());
        key.resize(order.definition().key_length, filler);
        order.read(Freshness::Latest, |tree| {
            Ok(tree.seek(&key, false)?.entry().is_some_and(|entry| order.tag.starts(entry.0, &key)))
        })
    }

    /// Follows a parent table's move: seeks the value, or goes to EOF for none.
    pub fn follow(&mut self, value: Option<&Value>, is_scoped: bool) -> Result<()> {
        let Some(value) = value else { return self.go_eof() };
        let open = self.selected_mut()?;
        let key = open.order.start_of_keys(value)?;
        if is_scoped {
            [ScopeEnd::Top, ScopeEnd::Bottom].into_iter().for_each(|end| open.set_scope(end, Some(key.clone())));
        }
        self.seek(&key, Seek::Hard).map(drop)
    }

    /// Counts only the first record of each key, or going back the last.
    pub fn skip_unique(&mut self, keys: i32) -> Result<()> {
        self.write_record()?;
        for _ in 0..keys.unsigned_abs() {
            if self.record().is_ok() {
                let (key, number) = (self.current_key()?, self.record_number());
                let open = self.selected_mut()?;
                open.begin_skip(Some(number), keys > 0);
                open.laps.step(&open.order.file, &open.position)?;
                let laps = std::mem::take(&mut open.laps);
                self.begin_jump()?;
                self.selected_mut()?.laps = laps;
                self.selected_mut()?.enter(&key, true, keys > 0)?;
                self.land(keys > 0, 1, &[], self.end_position(keys > 0))?;
            } else {
                self.skip(keys.signum())?;
            }
            if self.record().is_err() {
                break;
            }
        }
        Ok(())
    }

    /// The key of the record buffer, with any unwritten change.
    pub fn current_key(&self) -> Result<Vec<u8>> {
        let (open, record) = (self.selected()?, self.record()?);
        let own_entry = open.position.entry().filter(|entry| entry.1 == self.record_number());
        match own_entry {
            Some((key, _)) if open.order.check_keys().is_err() => Ok(key.to_vec()),
            _ => open.order.key_of(record, self.record_number()),
        }
    }

    pub(crate) fn go_to_end_of_order(&mut self, is_top: bool) -> Result<()> {
        self.with_current_orders(|cursor| cursor.selected_mut()?.enter_scope(is_top))?;
        let open = self.selected()?;
        let has_only_bottom = open.near_end(true).is_empty() && open.has_scope();
        self.land(is_top, 1, &[], Position::Nowhere)?;
        // Without a top, the vendor's engine goes to the first visible row, and to EOF if that is below the scope.
        if is_top && has_only_bottom && self.is_at_eof() && self.finds_visible_row(true)? {
            self.position = Position::AfterLast;
        }
        Ok(())
    }

    pub(crate) fn skip_in_order(&mut self, rows: i32) -> Result<()> {
        self.with_current_orders(|cursor| cursor.skip_once(rows))
    }

    #[inline]
    fn skip_once(&mut self, rows: i32) -> Result<()> {
        let (is_forward, number) = (rows > 0, self.record_number());
        let (beyond, mut steps) = (self.end_position(is_forward), rows.unsigned_abs());
        let (position, open) = (self.position, self.orders.selected_mut()?);
        open.begin_skip(matches!(position, Position::On { .. }).then_some(number), is_forward);
        match (position, is_forward) {
            (Position::On { .. }, _) if open.is_on(number)? => open.advance(is_forward)?,
            (Position::On { .. }, _) => {
                let key = open.order.key_of(&self.record, number).ok();
                open.advance_from(key.as_deref(), number, is_forward)?;
            }
            (Position::BeforeFirst | Position::BeforeNone, true) | (Position::AfterLast, false) => {
                self.go_to_end_of_order(is_forward)?;
                steps -= 1;
                if steps == 0 || self.record().is_err() {
                    return Ok(());
                }
                self.selected_mut()?.advance(is_forward)?;
            }
            _ => {
                self.position = beyond;
                return Ok(());
            }
        }
        self.approach(is_forward, steps, is_forward, beyond)
    }

    /// Where a skip that runs out of rows ends.
    fn end_position(&self, is_forward: bool) -> Position {
        match self.position {
            _ if is_forward => Position::AfterLast,
            Position::On { .. } | Position::BeforeFirst | Position::AfterLast => Position::BeforeFirst,
            _ => Position::BeforeNone,
        }
    }

    /// As [`Self::land`], but visible rows before the scope count too. A move that ends on one goes to the scope's start.
    /// `top_decides` puts a key that lies between crossed ends before the scope.
    #[inline]
    fn approach(&mut self, is_forward: bool, mut steps: u32, top_decides: bool, beyond: Position) -> Result<()> {
        while let open = self.selected()?
            && open.has_scope()
            && let Some((key, number)) = open.position.entry()
            && (open.against_scope(key, is_forward).is_lt() || top_decides && open.is_beyond_scope(key, false))
        {
            steps -= u32::from(self.load_keyed_row(number, is_forward)?);
            if steps == 0 {
                return self.go_to_end_of_order(is_forward);
            }
            self.selected_mut()?.advance(is_forward)?;
        }
        self.land(is_forward, steps, &[], beyond)
    }

    /// A miss sets BOF too if no visible row comes before the key. In an order that runs against its file, the
    /// vendor's engine starts that search one key early, and gives up if the key lies beyond either end.
    fn land_on_last(&mut self, key: &[u8]) -> Result<()> {
        self.land(false, 1, key, Position::AfterLast)?;
        // Here alone, the vendor's engine does not take a key that only weighs the same.
        if self.selected()?.position.entry().is_some_and(|entry| !entry.0.starts_with(key)) {
            self.position = Position::AfterLast;
        }
        if self.is_at_eof() {
            let open = self.selected_mut()?;
            open.enter(key, false, false)?;
            if !open.as_stored(true) && open.is_on_key(key) == Some(false) {
                open.enter(key, false, true)?;
            }
            if !self.finds_visible_row(false)? {
                self.position = Position::Nowhere;
            }
        }
        Ok(())
    }

    /// From the order's position on, in the scope or not. The cursor stays.
    fn finds_visible_row(&mut self, is_forward: bool) -> Result<bool> {
        while let Some(number) = self.selected()?.position.record() {
            if self.load_keyed_row(number, is_forward)? {
                return Ok(true);
            }
            self.selected_mut()?.advance(is_forward)?;
        }
        Ok(false)
    }

    /// Settles on the `steps`th visible row from the order's position on, that one included, while the keys start with
    /// `wanted`. Otherwise goes to `beyond`.
    pub(super) fn land(&mut self, is_forward: bool, mut steps: u32, wanted: &[u8], beyond: Position) -> Result<()> {
        while let open = self.selected_mut()?
            && let Some(number) = open.record_in_scope(is_forward)?
            && (wanted.is_empty() || open.is_on_key(wanted) == Some(true))
        {
            // Where no row is hidden, those on the way need not be read.
            if steps > 1 && self.shows_every_key() || self.load_keyed_row(number, is_forward)? {
                steps -= 1;
                if steps == 0 {
                    return self.settle_on_row(number - 1);
                }
            }
            self.selected_mut()?.advance(is_forward)?;
        }
        self.position = beyond;
        Ok(())
    }

    /// An ADT hides its deleted rows, but they have no keys.
    pub(super) fn shows_every_key(&self) -> bool {
        if self.layout.is_adt { !self.filters.hide_rows() && self.order.is_all() } else { self.shows_every_row() }
    }

    /// Says whether a move may land on it.
    #[inline]
    fn load_keyed_row(&mut self, number: u32, is_forward: bool) -> Result<bool> {
        let row = self.row_of_key(number)?;
        self.load_row(row, Ahead::InIndexOrder(is_forward))
    }

    #[inline]
    pub(super) fn row_of_key(&mut self, number: u32) -> Result<u32> {
        if number > self.source_rows() {
            self.refresh_count()?;
        }
        number.checked_sub(1).filter(|&row| row < self.source_rows()).ok_or_else(|| self.stray_key(number))
    }

    #[cold]
    fn stray_key(&self, number: u32) -> Error {
        let cause = format!("it has a key for record {number}, which the table lacks");
        let placed = self.selected().and_then(|open| {
            let position = open.order.read(Freshness::Latest, |tree| open.locate(tree, None, number))?;
            Ok(open.order.file.damaged(&position, &cause))
        });
        placed.map_or_else(|error| error, |damage| Error::new(ace::AE_NO_SUCH_RECORD, damage.detail()))
    }
}
