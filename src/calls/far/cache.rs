//! What a client knows of one cursor beyond its row: the rows that it would come to, and answers to questions.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::{Duration, Instant};

use apace_remote::protocol::{self, Answer, Call, Foreseen, MOST_QUESTIONS, Value, Window, Wishes};
use apace_session::{Cursor, Memo, Settable, Shape, Spot, configuration, settings_revision};
use apace_value::{Error, FieldType, Result, ace};

use super::habits::{Habits, Walk};
use super::nonsense;
use crate::export::{self, Export, Route};

const DEFAULT_LIFETIME_MS: usize = 500;
/// A question is no longer asked ahead once it has gone unasked for so many requests that moved.
const PATIENCE: u8 = 3;
/// Each row then costs the server an answer too.
const MOST_ROWS_WITH_QUESTIONS: u32 = 128;
const MOST_FIXED_ANSWERS: usize = 4096;

/// Counts this process's calls to any server that may have written.
static WRITES: AtomicU64 = AtomicU64::new(0);
static STRUCTURES: AtomicU64 = AtomicU64::new(0);
pub(super) static LIFETIME: LazyLock<Result<Duration>> = LazyLock::new(|| {
    Ok(Duration::from_millis(configuration::number("CACHE_MS", 0, 86_400_000)?.unwrap_or(DEFAULT_LIFETIME_MS) as u64))
});

pub(super) fn note_write() {
    WRITES.fetch_add(1, AcqRel);
}

pub(super) fn note_new_structure() {
    STRUCTURES.fetch_add(1, AcqRel);
}

/// What had happened before a request left.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    writes: u64,
    settings: u64,
}

impl Stamp {
    pub fn now() -> Self {
        Self { writes: WRITES.load(Acquire), settings: settings_revision() }
    }

    /// Its own reply is newer than that write.
    pub fn note_own_write(&mut self) {
        note_write();
        self.writes += 1;
    }
}

#[derive(Clone, Copy)]
struct Freshness(Stamp, Instant);

impl Freshness {
    #[inline]
    fn holds(&self, is_static: bool) -> bool {
        self.0.settings == settings_revision()
            && (is_static || self.0.writes == WRITES.load(Acquire) && Instant::now() < self.1)
    }
}

struct Question {
    call: Call,
    is_for_each_row: bool,
    unasked_for: u8,
    /// With where the cursor was, as a count depends on how many rows that knows of.
    answers: Option<(Vec<Option<Answer>>, Freshness, Spot)>,
}

pub struct Cache {
    window: Window,
    freshness: Option<Freshness>,
    nth: usize,
    /// The first row of the window on which a skip back could land.
    first_reachable: usize,
    has_untold_steps: bool,
    is_static: bool,
    lifetime: Duration,
    questions: Vec<Question>,
    fixed: HashMap<Call, Answer>,
    structure: u64,
    pub(super) habits: Habits,
}

/// The call as it is kept: with room for any answer. `None` if it must reach the server.
pub(super) fn as_question(export: Export, call: &Call) -> Option<Call> {
    let mut call = call.clone();
    for value in &mut call.values {
        match value {
            Value::Buffer { exists: true, capacity: Some(capacity @ 1..) } => *capacity = u32::MAX,
            Value::Buffer { .. } => return None,
            Value::Bytes(name) if export == export::AdsGetIndexHandle => name.make_ascii_uppercase(),
            _ => {}
        }
    }
    Some(call)
}

fn is_pending(cursor: &Cursor) -> bool {
    cursor.mirror().is_some_and(|mirror| mirror.has_pending_change)
}

impl Cache {
    pub(super) fn new(shape: &Shape) -> Result<Self> {
        let (window, freshness, nth, first_reachable, has_untold_steps, questions, fixed) = Default::default();
        let (lifetime, structure) = (*LIFETIME.as_ref().map_err(Error::clone)?, STRUCTURES.load(Acquire));
        let (is_static, habits) = (!shape.is_table, Habits::new(&shape.layout));
        Ok(Self {
            window,
            freshness,
            nth,
            first_reachable,
            has_untold_steps,
            is_static,
            lifetime,
            questions,
            fixed,
            structure,
            habits,
        })
    }

    #[inline]
    fn spot(&self, nth: usize) -> Option<Spot> {
        self.window.spots.as_chunks().0.get(nth).map(Spot::from_bytes)
    }

    fn rows(&self) -> usize {
        self.window.spots.len() / Spot::SIZE
    }

    #[inline]
    fn is_fresh(&self) -> bool {
        self.freshness.is_some_and(|freshness| freshness.holds(self.is_static))
    }

    /// `tell` comes before the first step that the server has not heard of.
    #[inline]
    pub(super) fn step(&mut self, cursor: &mut Cursor, order: u32, rows: i64, tell: impl FnOnce()) -> bool {
        let Some(ahead) = self.window.ahead.filter(|ahead| ahead.order == order && rows != 0) else { return false };
        let target = usize::try_from(self.nth as i64 + if ahead.is_forward { rows } else { -rows });
        let Some(target) = target.ok().filter(|&target| target >= self.first_reachable) else { return false };
        let (Some(from), Some(to)) = (self.spot(self.nth), self.spot(target)) else { return false };
        // A cursor that goes back keeps what it has learnt of the table's size.
        if !from.is_on_row() || target < self.nth && !from.has_counts_of(to) || is_pending(cursor) || !self.is_fresh() {
            return false;
        }
        if !std::mem::replace(&mut self.has_untold_steps, true) {
            tell();
            self.habits.note_skip(Walk { order, is_forward: rows > 0 });
        }
        self.show(cursor, target, to);
        true
    }

    #[inline]
    fn show(&mut self, cursor: &mut Cursor, nth: usize, spot: Spot) {
        self.nth = nth;
        let length = cursor.layout().record_length;
        let Some(mirror) = cursor.plain_rows().show(spot, &self.window.records[nth * length..][..length]) else {
            return;
        };
        if nth > 0 && !mirror.settable.on_every_row {
            mirror.settable.fields.clear();
        }
        let memos = &self.window.memos[self.window.memos.partition_point(|memo| (memo.nth as usize) < nth)..];
        for protocol::Memo { field, mark, bytes, .. } in memos.iter().take_while(|memo| memo.nth as usize == nth) {
            mirror
                .memos
                .push((*field as usize, Memo { bytes: bytes.to_vec(), marked_as: FieldType::from_number(*mark) }));
        }
    }

    pub(super) fn tell_place(&mut self) -> u32 {
        self.has_untold_steps = false;
        self.nth as u32
    }

    pub(super) fn add_memo(&mut self, cursor: &mut Cursor, field: usize, memo: Memo) {
        // The rows ahead lack such memos too, so the next skip had better bring them.
        if self.habits.note_fetched_memo(field, memo.bytes.len()) {
            self.window.ahead = None;
        }
        cursor
            .plain_rows()
            .mirror_mut()
            .into_iter()
            .zip([memo])
            .for_each(|(mirror, memo)| mirror.memos.push((field, memo)));
    }

    pub(super) fn recall(&mut self, cursor: &Cursor, export: Export, call: &Call) -> Option<Answer> {
        if export.route == Route::Fixed {
            self.forget_old_structure();
            return self.fixed.get(call).cloned();
        }
        let Some(question) = self.questions.iter_mut().find(|question| question.call == *call) else {
            self.questions.drain(..self.questions.len().saturating_sub(MOST_QUESTIONS - 1));
            let is_for_each_row = export.route != Route::Count;
            self.questions.push(Question { call: call.clone(), is_for_each_row, unasked_for: 0, answers: None });
            return None;
        };
        let is_first_since_move = std::mem::take(&mut question.unasked_for) > 0;
        // Harbour's grids ask for a new count with each row. One that came with the row is as new as that.
        let refreshes =
            |value: &Value| matches!(*value, Value::Number(option) if option as u32 & ace::ADS_REFRESHCOUNT != 0);
        if export.route == Route::Count
            && self.window.ahead.is_none()
            && !is_first_since_move
            && call.values.iter().any(refreshes)
        {
            return None;
        }
        let (answers, freshness, spot) = question.answers.as_ref().filter(|_| !is_pending(cursor))?;
        let (now, nth) = (cursor.spot(), if question.is_for_each_row { self.nth } else { 0 });
        // A count at BOF can move the cursor.
        let is_same = question.is_for_each_row || now == *spot || now.has_counts_of(*spot) && !cursor.is_at_bof();
        answers.get(nth).filter(|_| is_same && freshness.holds(self.is_static))?.clone()
    }

    fn forget_old_structure(&mut self) {
        let structure = STRUCTURES.load(Acquire);
        if std::mem::replace(&mut self.structure, structure) != structure || self.fixed.len() > MOST_FIXED_ANSWERS {
            self.fixed.clear();
        }
    }

    pub(super) fn wishes(&mut self, cursor: &mut Cursor, export: Export, call: &Call) -> Wishes {
        let has_written = is_pending(cursor)
            || !self.is_static && self.freshness.is_some_and(|own| own.0.writes != WRITES.load(Acquire));
        let mut wishes = Wishes::default();
        match export.route {
            Route::Move => {
                let is_used_up = self.nth > 0 && self.nth + 1 == self.rows();
                wishes.ahead = self.habits.ahead_for(export, call, has_written, is_used_up.then_some(self.nth as u32));
                self.questions.retain_mut(|question| {
                    question.unasked_for += 1;
                    question.unasked_for <= PATIENCE
                });
                if self.questions.iter().any(|question| question.is_for_each_row) {
                    wishes.ahead.iter_mut().for_each(|ahead| ahead.rows = ahead.rows.min(MOST_ROWS_WITH_QUESTIONS));
                }
                cursor
                    .plain_rows()
                    .mirror_mut()
                    .into_iter()
                    .for_each(|mirror| self.habits.note_wanted_memos(&mut mirror.wanted));
                wishes.questions =
                    self.questions.iter().filter(|_| !has_written).map(|question| question.call.clone()).collect();
            }
            route if route.is_question() => {
                wishes.ahead = self.window.ahead.filter(|_| self.is_fresh());
                wishes.questions.push(call.clone());
            }
            Route::Write | Route::Call | Route::Set => self.habits.note_write(),
            _ => {}
        }
        if !matches!(export.route, Route::Write | Route::Set) {
            wishes.memo_fields = self.habits.memo_fields();
        }
        wishes
    }

    /// `cause` is the call, if that was on this table.
    pub(super) fn take_window(
        &mut self,
        cursor: &mut Cursor,
        mut window: Window,
        cause: Option<&Call>,
        stamp: Stamp,
    ) -> Result<()> {
        let rows = window.spots.len() / Spot::SIZE;
        if Some(window.records.len()) != rows.checked_mul(cursor.layout().record_length) {
            return Err(nonsense());
        }
        let was_skip = cause.zip(window.ahead).is_some_and(|(call, ahead)| {
            call.ordinal == export::AdsSkip.ordinal && matches!(call.values[..], [Value::Handle(order), Value::Number(rows)] if order == ahead.order && rows != 0)
        });
        let mirror = cursor.plain_rows().mirror_mut().ok_or_else(nonsense)?;
        let Window { is_every_row_settable: on_every_row, may_refuse_null, .. } = window;
        mirror.settable = Settable { fields: std::mem::take(&mut window.settable), on_every_row, may_refuse_null };
        mirror.unwritten_memos =
            window.unwritten_memos.iter().map(|&(field, is_empty)| (field as usize, is_empty)).collect();
        mirror.has_pending_change = window.has_pending_change;
        (self.window, self.first_reachable) = (window, (!was_skip).into());
        self.freshness = Some(Freshness(stamp, Instant::now() + self.lifetime));
        self.questions.iter_mut().for_each(|question| question.answers = None);
        self.spot(0).map(|spot| self.show(cursor, 0, spot)).ok_or_else(nonsense)
    }

    pub(super) fn note_answer(&mut self, export: Export, call: Call, answer: &Answer) {
        self.forget_old_structure();
        match export.route {
            Route::Call => self.fixed.clear(),
            Route::Fixed if answer.failure.is_none() => _ = self.fixed.insert(call, answer.clone()),
            _ => {}
        }
    }

    pub(super) fn take_foreseen(
        &mut self,
        cursor: &Cursor,
        Foreseen { question: call, mut answers, .. }: Foreseen,
        stamp: Stamp,
    ) {
        let Some(export) = export::by_ordinal(call.ordinal) else { return };
        if export.route == Route::Fixed {
            return answers.pop().flatten().iter().for_each(|answer| self.note_answer(export, call.clone(), answer));
        } else if self.questions.iter().all(|question| question.call != call) {
            self.recall(cursor, export, &call);
        }
        let answers = Some((answers, Freshness(stamp, Instant::now() + self.lifetime), cursor.spot()));
        self.questions
            .iter_mut()
            .find(|question| question.call == call)
            .into_iter()
            .zip([answers])
            .for_each(|(question, answers)| question.answers = answers);
    }
}
