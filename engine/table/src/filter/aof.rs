//! An optimized filter: a bitmap of rows, made when it is set and kept up to date with this process's writes.

use std::time::{Duration, Instant};

use apace_expr::Type;
use apace_expr::xbase::{self, Syntax};
use apace_storage::{Stamp, TableFile};
use apace_value::{Error, Result, ace};

use super::changes::{Listener, announce};
use super::plan::{Level, Plan, Planner};
use super::{RowBits, no_filter};
use crate::{Compiled, Cursor, ExpressionSettings, Purpose};

// The vendor's header has no names for these.
const NOT_A_CONDITION: u32 = 6209;
const NO_SUCH_RECORD: u32 = 6221;

const PURPOSE: Purpose = Purpose::OptimizedFilter;
/// A customization may name rows that are yet to be appended, up to this many.
const MOST_FUTURE_ROWS: u32 = 1 << 24;
/// After a pause this long between moves, the file is asked whether it has changed.
const PAUSE: Duration = Duration::from_micros(500);
/// How long a stamp counts that was too young to be sure of.
const YOUNG_STAMP_LIFETIME: Duration = Duration::from_millis(100);

/// Whose writes change which rows an AOF has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// Those of any cursor of this process.
    Dynamic,
    /// Those of its own cursor.
    Keyset,
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AofOptions {
    /// Decide every row now. Otherwise, what the orders do not answer is decided when a move reaches the row.
    pub resolves_now: bool,
    pub membership: Membership,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Customization {
    Add,
    Remove,
    Toggle,
}

pub(super) struct Aof {
    whole: Compiled,
    settings: ExpressionSettings,
    options: AofOptions,
    level: Level,
    remainder_text: Vec<u8>,
    /// To be tested on each row that a move reaches.
    pub remainder: Option<Compiled>,
    pub foresight: Option<Foresight>,
    follows_writes: bool,
    listener: Option<Listener>,
}

/// Candidates that no move has reached, which a scan found to fail. Moves pass them by while the file stays the same.
pub(super) struct Foresight {
    pub failed: RowBits,
    /// As it was before the scan.
    stamp: Option<Stamp>,
    stamp_expires: Option<Instant>,
    last_move: Instant,
}

impl Foresight {
    fn begin(file: &TableFile) -> Result<Self> {
        let (stamp, now) = (file.stamp()?.filter(|_| apace_storage::trusts_stamps()), Instant::now());
        let stamp_expires = stamp.is_none_or(|stamp| !stamp.is_settled()).then(|| now + YOUNG_STAMP_LIFETIME);
        Ok(Self { failed: RowBits::default(), stamp, stamp_expires, last_move: now })
    }

    #[inline]
    fn still_holds(&mut self, file: &TableFile) -> bool {
        if file.is_held_exclusively() {
            return true;
        }
        let now = Instant::now();
        now - std::mem::replace(&mut self.last_move, now) < PAUSE
            || self.stamp_expires.is_none_or(|end| now < end) && self.stamp.is_some() && file.stamp() == Ok(self.stamp)
    }
}

impl Cursor {
    fn plan_aof(&mut self, text: &[u8], settings: &ExpressionSettings) -> Result<(Compiled, Syntax, Plan)> {
        let (whole, syntax) = (
            self.compile(text, PURPOSE, settings)?,
            xbase::parse(text, PURPOSE, &crate::compiled::odd_names(&self.layout))?,
        );
        if whole.ty() != Type::LOGICAL {
            return Err(Error::new(NOT_A_CONDITION, "An optimized filter must be a logical expression"));
        }
        let keys = self.keys_of_all_rows(settings);
        let plan = Planner { columns: self.columns(settings), keys }.plan(&syntax);
        Ok((whole, syntax, plan))
    }

    /// The level that the AOF would have.
    pub fn judge_aof(&mut self, text: &[u8], settings: &ExpressionSettings) -> Result<Level> {
        Ok(self.plan_aof(text, settings)?.2.reported_level())
    }

    /// Applies from the next move on. After a failure the old AOF stays.
    pub fn set_aof(&mut self, text: &[u8], options: AofOptions, settings: ExpressionSettings) -> Result<()> {
        self.write_record()?;
        self.refresh_count()?;
        let (whole, syntax, plan) = self.plan_aof(text, &settings)?;
        let (rest, remainder_text) = plan.remainder(&syntax).unzip();
        let file = self.table().map(|table| table.file().clone());
        let listens = options.membership == Membership::Dynamic;
        let listener = file.as_ref().filter(|_| listens).map(|file| Listener::new(file.id()));

        let bind = |syntax: &Syntax| self.columns(&settings).bind(syntax, PURPOSE);
        let (candidates, remainder) = (bind(&plan.candidates)?, rest.map(bind).transpose()?);
        let mut rows = self.rows_where(&candidates)?;
        // The vendor's engine reports nothing left to test once the orders have ruled out every row.
        let has_candidates = plan.level != Level::Part || self.has_keyed_row(&rows)?;
        let remainder_text = remainder_text.filter(|_| has_candidates);
        let mut foresight = None;
        match (&remainder, &file) {
            (None, _) => {}
            (Some(remainder), _) if options.resolves_now => rows = self.narrowed(rows, remainder)?,
            (Some(remainder), Some(file)) if self.is_worth_a_scan(&rows) => {
                let begun = Foresight::begin(file)?;
                // A row that cannot be evaluated is to fail the move that reaches it.
                if let Ok(passed) = self.narrowed(rows.clone(), remainder) {
                    let failed = std::mem::replace(&mut rows, passed).combined(&rows, |all, passed| all & !passed);
                    foresight = Some(Foresight { failed, last_move: Instant::now(), ..begun });
                }
            }
            _ => {}
        }
        self.order.mask = Some(rows);
        self.filters.aof = Some(Box::new(Aof {
            whole,
            settings,
            options,
            level: plan.reported_level(),
            remainder_text: remainder_text.unwrap_or_default(),
            remainder: remainder.filter(|_| !options.resolves_now),
            foresight,
            follows_writes: options.membership != Membership::Fixed,
            listener,
        }));
        self.forget_batch();
        Ok(())
    }

    /// An ADT's deleted rows have no keys.
    fn has_keyed_row(&mut self, rows: &RowBits) -> Result<bool> {
        for row in rows.rows() {
            if !self.is_free_row(row)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_free_row(&mut self, row: u32) -> Result<bool> {
        if !self.layout.is_adt {
            return Ok(false);
        }
        let mut record = vec![0; self.layout.record_length];
        self.read_row(row, &mut record).map(|()| self.layout.is_deleted(&record))
    }

    fn aof(&self) -> Result<&Aof> {
        self.filters.aof.as_deref().ok_or_else(|| no_filter("optimized filter"))
    }

    pub fn aof_text(&self) -> Result<&[u8]> {
        Ok(self.aof()?.whole.text())
    }

    /// With the text of what the orders do not answer.
    pub fn aof_level(&self) -> Result<(Level, &[u8])> {
        self.aof().map(|aof| (aof.level, &aof.remainder_text[..]))
    }

    pub fn clear_aof(&mut self) -> Result<()> {
        self.aof()?;
        (self.filters.aof, self.order.mask) = (None, None);
        Ok(())
    }

    /// Builds it again, from the rows and orders as they are now.
    pub fn refresh_aof(&mut self) -> Result<()> {
        let aof = self.aof()?;
        let (text, options, settings) = (aof.whole.text().to_vec(), aof.options, aof.settings.clone());
        self.set_aof(&text, options, settings)
    }

    /// After a pack or a zap, which renumber the rows.
    pub(crate) fn rebuild_aof(&mut self) -> Result<()> {
        if self.filters.aof.is_some() { self.refresh_aof() } else { Ok(()) }
    }

    /// Record 0 is the current one. A candidate counts until a move has tested it.
    pub fn is_in_aof(&mut self, number: u32) -> Result<bool> {
        self.update_aof();
        let number = if number == 0 { self.record_number() } else { number };
        // An ADT's deleted row has no keys, and is a candidate only while neither they nor a scan have had a say.
        let is_narrowed = self.aof().map(|aof| aof.level != Level::None || aof.options.resolves_now)?;
        if is_narrowed && (1..=self.order.source_rows).contains(&number) && self.is_free_row(number - 1)? {
            return Ok(false);
        }
        let foresight = self.aof()?.foresight.as_ref();
        let is_member = |row| self.order.is_in_mask(row) || foresight.is_some_and(|ahead| ahead.failed.has(row));
        Ok(number.checked_sub(1).is_some_and(is_member))
    }

    /// From now on no write changes the AOF.
    pub fn customize_aof(&mut self, numbers: &[u32], how: Customization) -> Result<()> {
        self.aof()?;
        if numbers.is_empty() {
            return Err(Error::new(ace::AE_INVALID_VALUE, "There are no record numbers"));
        }
        self.refresh_count()?;
        let allowed = 1..=self.order.source_rows.saturating_add(MOST_FUTURE_ROWS);
        if let Some(number) = numbers.iter().find(|number| !allowed.contains(number)) {
            return Err(Error::new(NO_SUCH_RECORD, format!("The table has no record {number}")));
        }
        self.update_aof();
        self.give_up_foresight();
        let (Some(aof), Some(mask)) = (&mut self.filters.aof, &mut self.order.mask) else { return Ok(()) };
        (aof.follows_writes, aof.listener) = (false, None);
        for row in numbers.iter().map(|number| number - 1) {
            mask.set(row, how == Customization::Add || how == Customization::Toggle && !mask.has(row));
        }
        Ok(())
    }

    /// The current row has reached the file.
    pub(crate) fn tell_aofs(&mut self, file: &TableFile, row: u32) {
        announce(file.id(), row, self.filters.aof.as_ref().and_then(|aof| aof.listener.as_ref()));
        match self.filters.aof.as_ref() {
            Some(aof) if aof.follows_writes => {
                let is_member = aof.whole.holds(&self.record, row + 1) == Ok(true);
                self.set_membership(row, is_member);
            }
            Some(aof) if aof.foresight.as_ref().is_some_and(|ahead| ahead.failed.has(row)) => {
                self.set_membership(row, true);
            }
            _ => {}
        }
    }

    fn set_membership(&mut self, row: u32, is_member: bool) {
        self.filters.pass_over(row..row + 1);
        self.order.mask.iter_mut().for_each(|mask| mask.set(row, is_member));
    }

    /// Takes in what others have written. Every move and count starts with this.
    #[inline]
    pub(crate) fn update_aof(&mut self) {
        if self.filters.aof.is_some() {
            self.take_in_writes();
        }
    }

    fn take_in_writes(&mut self) {
        let Some(mut aof) = self.filters.aof.take() else { return };
        let (mut verdicts, mut is_stale) = (Vec::new(), false);
        if let Some(table) = self.table() {
            is_stale = aof.foresight.as_mut().is_some_and(|foresight| !foresight.still_holds(table.file()));
            if let Some(written) = aof.listener.as_ref().and_then(Listener::take_rows) {
                let mut record = vec![0; self.layout.record_length];
                // A row that cannot be read stays a member, so that the move to it reports the cause.
                let mut holds = |row: u32| {
                    table.file().read_records(row, &mut record).is_err()
                        || aof.whole.holds(&record, row + 1) == Ok(true)
                };
                verdicts = written.map(|row| (row, holds(row))).collect();
            }
        }
        self.filters.aof = Some(aof);
        for (row, is_member) in verdicts {
            self.order.source_rows = self.order.source_rows.max(row + 1);
            self.set_membership(row, is_member);
        }
        if is_stale {
            self.give_up_foresight();
        }
    }

    /// Moves test every candidate from now on.
    fn give_up_foresight(&mut self) {
        if let Some(foresight) = self.filters.aof.as_mut().and_then(|aof| aof.foresight.take()) {
            self.order.mask =
                self.order.mask.take().map(|mask| mask.combined(&foresight.failed, |one, other| one | other));
        }
    }
}
