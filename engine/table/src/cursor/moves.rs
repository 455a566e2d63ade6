//! The moves that a program asks for.

use apace_value::{Error, Result, ace};

use super::Position;
use crate::Cursor;
use crate::order::Direction::{Backward, Forward};

impl Cursor {
    pub fn go_top(&mut self) -> Result<()> {
        self.begin_jump()?;
        self.follow_writes()?;
        if self.is_in_index_order() {
            return self.go_to_end_of_order(true);
        }
        self.travel(-1, Forward, 1, Position::Nowhere)
    }

    pub fn go_bottom(&mut self) -> Result<()> {
        self.begin_jump()?;
        self.follow_writes()?;
        self.refresh_count()?;
        if self.is_in_index_order() {
            return self.go_to_end_of_order(false);
        }
        self.travel(self.order.end().into(), Backward, 1, Position::Nowhere)
    }

    pub fn go_bof(&mut self) -> Result<()> {
        self.begin_jump()?;
        self.position = Position::BeforeFirst;
        Ok(())
    }

    pub fn go_eof(&mut self) -> Result<()> {
        self.begin_jump()?;
        self.position = Position::AfterLast;
        self.refresh_count()
    }

    /// Reaches hidden rows too. A number that no row has sets both BOF and EOF.
    pub fn go_to_record(&mut self, number: u32) -> Result<()> {
        self.forget_batch();
        self.is_found = false;
        if self.current_row().is_some_and(|row| row + 1 == number) {
            return Ok(());
        }
        self.write_record()?;
        self.look_for_orphans()?;
        if number > self.order.source_rows {
            self.refresh_count()?;
        }
        match number.checked_sub(1).filter(|&row| row < self.order.source_rows) {
            Some(row) => self.read_afresh(self.order.place_of(row), row)?,
            None => self.position = Position::Nowhere,
        }
        if let (Position::On { row, .. }, Some(table)) = (self.position, self.table())
            && table.file().is_hidden(row, &self.record)?
        {
            self.position = Position::AfterLast;
        }
        Ok(())
    }

    /// `AdsGotoRecord`, which reaches an ADT's deleted row but reports it.
    pub fn go_to_live_record(&mut self, number: u32) -> Result<()> {
        self.go_to_record(number)?;
        match self.layout.is_adt && self.is_deleted().unwrap_or(false) {
            true => Err(Error::new(ace::AE_INVALID_RECORD_NUMBER, format!("Record {number} is deleted"))),
            false => Ok(()),
        }
    }

    pub fn skip(&mut self, rows: i32) -> Result<()> {
        self.write_record()?;
        self.follow_written_rows()?;
        self.is_found = false;
        let position = self.position;
        let from = match position {
            _ if rows == 0 => return Ok(()),
            _ if self.is_in_index_order() => return self.look_now_and_then().and_then(|()| self.skip_in_order(rows)),
            _ if rows == 1 && self.step_quickly() => {
                self.build_record();
                return self.record().map(drop);
            }
            Position::AfterLast if rows > 0 => return Ok(()),
            Position::AfterLast => {
                self.refresh_count()?;
                self.order.end().into()
            }
            Position::On { place, row } if place >= self.order.end() => self.start_from_outside(row, rows > 0)?,
            Position::On { place, .. } => place.into(),
            _ => -1,
        };
        self.look_now_and_then()?;
        let (direction, beyond) =
            if rows > 0 { (Forward, Position::AfterLast) } else { (Backward, Position::BeforeFirst) };
        self.travel(from, direction, rows.unsigned_abs(), beyond)
    }

    /// Starts any move but a skip.
    pub(crate) fn begin_jump(&mut self) -> Result<()> {
        self.write_record()?;
        self.forget_batch();
        self.is_found = false;
        if self.is_in_index_order() {
            self.selected_mut()?.laps = Default::default();
        }
        self.look_for_orphans()
    }
}
