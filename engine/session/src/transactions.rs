//! A connection's transactions: their nesting, their savepoints, and the units of work inside them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use apace_storage::Journal;
use apace_table::{Autocommit, Control, Durability, Mark, Table, Transaction, Unit};
use apace_value::ace::{AE_ILLEGAL_COMMAND_DURING_TRANS, AE_NO_SUCH_SAVEPOINT, AE_TRANS_OUT_OF_SEQUENCE};
use apace_value::{Error, Result};

use crate::settings;

/// Each SQL statement opens its tables anew, and would make and remove their journals too.
const KEPT_JOURNALS: usize = 16;

pub struct Transactions {
    are_on: bool,
    engine: Arc<Transaction>,
    nesting: Mutex<Nesting>,
    /// Counts those that the program has asked for.
    rollbacks: AtomicU64,
    /// The one used last comes last.
    journals: Mutex<Vec<Arc<Journal>>>,
    /// Writes the pending changes of the program's cursors, which only the front end knows.
    pub write_pending: OnceLock<Box<dyn Fn() -> Result<()> + Send + Sync>>,
}

#[derive(Default)]
struct Nesting {
    levels: Vec<Level>,
    autocommit: Autocommit,
}

/// A begin, or else a routine. Nothing inside a routine may end what began outside it, or name its savepoints.
struct Level {
    is_routine: bool,
    savepoints: Vec<(Vec<u8>, Mark)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn out_of_sequence(cause: &str) -> Error {
    Error::new(AE_TRANS_OUT_OF_SEQUENCE, cause)
}

impl Nesting {
    fn count(&self) -> usize {
        self.levels.iter().filter(|level| !level.is_routine).count()
    }

    fn savepoints(&mut self) -> Result<&mut Vec<(Vec<u8>, Mark)>> {
        let is_active = self.count() > 0;
        let level = self.levels.last_mut().filter(|_| is_active);
        level.map(|level| &mut level.savepoints).ok_or_else(|| out_of_sequence("There is no transaction."))
    }

    /// Fails unless the innermost routine has begun so many of the transactions.
    fn check_own(&mut self, count: usize) -> Result<()> {
        self.savepoints()?;
        match self.levels.iter().rev().take_while(|level| !level.is_routine).count() >= count {
            true => Ok(()),
            false => Err(out_of_sequence("A routine cannot end a transaction that it has not begun.")),
        }
    }
}

impl Transactions {
    pub(crate) fn new(are_on: bool) -> Self {
        let (engine, nesting, rollbacks, journals, write_pending) = Default::default();
        Self { are_on, engine, nesting, rollbacks, journals, write_pending }
    }

    /// Otherwise every write is final, as in the vendor's local engine.
    pub fn are_on(&self) -> bool {
        self.are_on
    }

    /// Unlike [`Self::count`], this does not wait for a commit.
    pub fn is_active(&self) -> bool {
        self.engine.is_active()
    }

    /// How deeply they are nested.
    pub fn count(&self) -> u32 {
        lock(&self.nesting).count() as u32
    }

    /// For the calls that the vendor's client refuses in a transaction, even in one that writes through.
    pub fn refuse(&self, what: &str) -> Result<()> {
        match self.engine.is_active() {
            true => Err(Error::new(AE_ILLEGAL_COMMAND_DURING_TRANS, format!("A transaction cannot {what}."))),
            false => Ok(()),
        }
    }

    fn begin(&self, durability: Durability) {
        lock(&self.nesting).levels.push(Level { is_routine: false, savepoints: Vec::new() });
        self.engine.begin(durability);
    }

    /// Only the outermost commit writes. If that fails, the transaction is rolled back.
    pub fn commit(&self) -> Result<()> {
        self.end_level().inspect_err(|_| self.note_rollback())
    }

    fn end_level(&self) -> Result<()> {
        let mut nesting = lock(&self.nesting);
        nesting.check_own(1)?;
        nesting.levels.pop();
        if nesting.count() == 0 { self.engine.commit() } else { Ok(()) }
    }

    /// Ends the transaction, however deeply it is nested.
    pub fn roll_back(&self) -> Result<()> {
        let mut nesting = lock(&self.nesting);
        let count = nesting.count();
        nesting.check_own(count)?;
        nesting.levels.retain(|level| level.is_routine);
        self.note_rollback();
        self.engine.roll_back()
    }

    /// It takes the place of one of that name.
    pub fn set_savepoint(&self, name: &[u8]) -> Result<()> {
        let mut nesting = lock(&self.nesting);
        let savepoints = nesting.savepoints()?;
        savepoints.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        savepoints.push((name.to_vec(), self.engine.mark()));
        Ok(())
    }

    /// The savepoint stays, and later ones go.
    pub fn roll_back_to(&self, name: &[u8]) -> Result<()> {
        let mut nesting = lock(&self.nesting);
        let savepoints = nesting.savepoints()?;
        match savepoints.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(nth) => {
                savepoints.truncate(nth + 1);
                self.engine.roll_back_to(savepoints[nth].1);
            }
            None if self.are_on() => return Err(Error::new(AE_NO_SUCH_SAVEPOINT, name.escape_ascii().to_string())),
            None => {}
        }
        self.note_rollback();
        Ok(())
    }

    /// The connection is closing, or starts afresh.
    pub fn reset(&self) -> Result<()> {
        *lock(&self.nesting) = Nesting::default();
        self.release_journals();
        self.engine.roll_back()
    }

    pub fn release_journals(&self) {
        lock(&self.journals).clear();
    }

    pub(crate) fn keep_journal(&self, table: &Table) {
        let Some(journal) = table.file().known_journal() else { return };
        let mut kept = lock(&self.journals);
        kept.retain(|known| !Arc::ptr_eq(known, journal));
        kept.push(journal.clone());
        let surplus = kept.len().saturating_sub(KEPT_JOURNALS);
        kept.drain(..surplus);
    }

    pub(crate) fn join(&self, table: Table) -> Table {
        if self.are_on { self.engine.join(table) } else { table }
    }

    pub fn rollbacks(&self) -> u64 {
        self.rollbacks.load(Relaxed)
    }

    /// Cursors notice at their next call.
    fn note_rollback(&self) {
        self.rollbacks.fetch_add(1, Relaxed);
        settings::note_change();
    }

    /// The vendor's local engine ignores these statements altogether.
    pub(crate) fn control(&self, control: Control) -> Result<()> {
        let is_programs = self.are_on() && lock(&self.nesting).levels.iter().all(|level| !level.is_routine);
        if is_programs && matches!(control, Control::Begin | Control::Commit | Control::Savepoint(_)) {
            self.write_pending.get().map_or(Ok(()), |write| write())?;
        }
        match control {
            _ if !self.are_on() => {}
            Control::Begin => self.begin_explicitly(),
            Control::Commit => self.commit()?,
            Control::Rollback(name) => name.map_or_else(|| self.roll_back(), |name| self.roll_back_to(name))?,
            Control::Savepoint(name) => self.set_savepoint(name)?,
            Control::Set(_) if self.count() > 0 => {
                return Err(out_of_sequence("Autocommit cannot change in a transaction."));
            }
            Control::Set(autocommit) => lock(&self.nesting).autocommit = autocommit,
        }
        Ok(())
    }

    /// This also ends autocommit, unless a routine does it.
    pub fn begin_explicitly(&self) {
        let mut nesting = lock(&self.nesting);
        if nesting.levels.is_empty() {
            nesting.autocommit = Autocommit::Explicit;
        }
        drop(nesting);
        self.begin(Durability::SurvivesPowerLoss);
    }

    pub(crate) fn run_unit(&self, unit: Unit, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let autocommit = lock(&self.nesting).autocommit;
        match (unit, autocommit) {
            _ if !self.are_on() => work(),
            (Unit::Routine, _) => self.in_routine(work),
            (Unit::Change, _) if self.engine.is_active() => self.all_or_nothing(work),
            (Unit::Change, Autocommit::Explicit) => work(),
            (Unit::Change, Autocommit::On) => self.in_own_transaction(Durability::SurvivesPowerLoss, work),
            (Unit::Change, Autocommit::Off) => {
                self.begin(Durability::SurvivesPowerLoss);
                self.all_or_nothing(work)
            }
        }
    }

    /// A row's write and its triggers stand or fall together.
    pub(crate) fn with_triggers(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        if self.are_on() { self.in_own_transaction(Durability::SurvivesKill, work) } else { work() }
    }

    fn all_or_nothing(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let mark = self.engine.mark();
        work().inspect_err(|_| self.engine.roll_back_to(mark))
    }

    fn in_own_transaction(&self, durability: Durability, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.begin(durability);
        let outcome = self.all_or_nothing(work);
        outcome.and(self.end_level())
    }

    /// A transaction that the routine leaves open is committed, or after a failure rolled back, unless its caller has one.
    fn in_routine(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        lock(&self.nesting).levels.push(Level { is_routine: true, savepoints: Vec::new() });
        let outcome = work();
        let mut nesting = lock(&self.nesting);
        while nesting.levels.pop().is_some_and(|level| !level.is_routine) {}
        match outcome {
            outcome if nesting.count() > 0 || !self.engine.is_active() => outcome,
            Ok(()) => self.engine.commit(),
            failure => failure.and(self.engine.roll_back()),
        }
    }
}
