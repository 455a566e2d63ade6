//! Hash joins. One side is built into a table, and the other probes it part by part, in parallel.

mod index;
mod table;

use std::sync::Arc;

use apace_expr::{Expr, Slot, Type};
use apace_value::{Result, ace};

pub use self::table::{FirstMatches, JoinTable};
use crate::budget::over_budget;
use crate::key_table::Share;
use crate::{Batch, Bitmap, Source, Spool};

/// A part that can grow by more than this is not held whole.
const BULKY_FANOUT: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Join {
    /// Whether a probe row without a match stays, with NULLs.
    pub is_outer: bool,
    pub keys: Vec<JoinKey>,
    /// What else a pair of rows must satisfy.
    pub residual: Option<Expr>,
    /// The slots that come out, from each side.
    pub probe_slots: Vec<Slot>,
    pub build_slots: Vec<(Slot, Type)>,
}

/// Both sides are of the type's class and scale, and no wider.
#[derive(Clone, Debug)]
pub struct JoinKey {
    pub probe: Expr,
    pub build: Expr,
    pub ty: Type,
}

/// A build side that does not fit the budget is joined a share of its keys at a time, into a spool.
pub fn join(probe: Arc<dyn Source>, build: &Arc<dyn Source>, join: Join) -> Result<Arc<dyn Source>> {
    let (mut shares, mut joined) = (vec![Share::ALL], Spool::default());
    while let Some(share) = shares.pop() {
        match JoinTable::of_share(build, join.clone(), share) {
            Ok(table) if share == Share::ALL => return Ok(Arc::new(table).probed_by(probe)),
            Ok(table) => joined.extend(&Arc::new(table).probed_by(probe.clone()), 0, u64::MAX)?,
            Err(error) if error.code() != ace::AE_SQL_OUT_OF_MEMORY || join.keys.is_empty() => return Err(error),
            Err(_) => shares.extend(share.split().ok_or_else(|| over_budget("Joining rows of one key"))?),
        }
    }
    Ok(Arc::new(joined))
}

impl JoinTable {
    pub fn probed_by(self: Arc<Self>, input: Arc<dyn Source>) -> Arc<dyn Source> {
        Arc::new(Probe { input, table: self })
    }
}

struct Probe {
    input: Arc<dyn Source>,
    table: Arc<JoinTable>,
}

impl Source for Probe {
    fn parts(&self) -> usize {
        if self.table.most_matches == 0 && !self.table.join.is_outer { 0 } else { self.input.parts() }
    }

    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.input.run(part, &mut |batch| {
            let batch = self.table.own_share(batch)?;
            if self.table.most_matches <= 1 { self.at_most_one(&batch, emit) } else { self.many(&batch, emit) }
        })
    }

    fn is_bulky(&self) -> bool {
        self.table.most_matches > BULKY_FANOUT || self.input.is_bulky()
    }
}

impl Probe {
    /// The probe side's columns go on as they are, unless few of their rows remain.
    fn at_most_one(&self, batch: &Batch, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let FirstMatches { mut rows, found, .. } = self.table.first_matches(batch)?;
        let mut out = batch.only(&self.table.join.probe_slots);
        let mut missing = None;
        if self.table.join.is_outer {
            missing = found.inverted().and(&out.selection).unless_clear();
        } else if found.count() < batch.rows / 2 {
            let kept = found.positions();
            (out, rows) = (out.gather(&kept), kept.iter().map(|&row| rows[row as usize]).collect());
        } else {
            out.selection = (found.count() < batch.rows).then_some(found);
        }
        self.table.attach(&mut out, &rows, missing.as_ref());
        if out.selected_count() == 0 { Ok(()) } else { emit(out) }
    }

    fn many(&self, batch: &Batch, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let carried = batch.only(&self.table.join.probe_slots);
        let mut found = Bitmap::filled(batch.rows, false);
        self.table.for_each_pair(batch, &mut |probe_rows, build_rows| {
            probe_rows.iter().for_each(|&row| found.set(row as usize));
            let mut out = carried.gather(probe_rows);
            self.table.attach(&mut out, build_rows, None);
            emit(out)
        })?;
        let missing = found.inverted().and(&batch.selection);
        if !self.table.join.is_outer || missing.is_clear() {
            return Ok(());
        }
        let mut out = carried.gather(&missing.positions());
        let (rows, all) = (vec![0; out.rows], Bitmap::filled(out.rows, true));
        self.table.attach(&mut out, &rows, Some(&all));
        emit(out)
    }
}
