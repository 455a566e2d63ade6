//! Sources of batches, and the steps that make one source from another.

use std::ops::ControlFlow;
use std::sync::Arc;

use apace_expr::{Expr, Slot};
use apace_value::{Error, Result, ace};

use crate::{Batch, limits, parallel};

/// Memos have no bound on their size, so few rows of them are held at a time.
const MEMO_ROWS: usize = 64;

pub trait Source: Send + Sync {
    /// The rows come in this many parts, which may run in any order and at once.
    fn parts(&self) -> usize;

    /// Emits the part's rows in order. No batch has an empty selection.
    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()>;

    /// Whether a part may be too large to hold whole.
    fn is_bulky(&self) -> bool {
        false
    }
}

struct Filter {
    input: Arc<dyn Source>,
    condition: Expr,
}

/// Selects the rows for which the condition is true.
pub fn filter(input: Arc<dyn Source>, condition: Expr) -> Arc<dyn Source> {
    Arc::new(Filter { input, condition })
}

impl Source for Filter {
    fn parts(&self) -> usize {
        self.input.parts()
    }

    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.input.run(part, &mut |mut batch| {
            let passed = batch.rows_where(&self.condition)?;
            if passed.is_clear() {
                return Ok(());
            }
            batch.selection = Some(passed);
            emit(batch)
        })
    }

    fn is_bulky(&self) -> bool {
        self.input.is_bulky()
    }
}

struct Project {
    input: Arc<dyn Source>,
    outputs: Vec<(Slot, Expr)>,
    has_memos: bool,
    compacts: bool,
}

/// Gives batches of just these slots. If it `compacts`, they hold the selected rows only.
pub fn project(input: Arc<dyn Source>, outputs: Vec<(Slot, Expr)>, compacts: bool) -> Arc<dyn Source> {
    let has_memos = outputs.iter().any(|(_, expr)| expr.ty.kind.is_in_memo_file());
    Arc::new(Project { input, outputs, has_memos, compacts })
}

impl Project {
    fn apply(&self, batch: &Batch) -> Result<Batch> {
        let mut projected = Batch::new(batch.rows);
        for (slot, expr) in &self.outputs {
            projected.set(*slot, batch.evaluate(expr)?);
        }
        projected.selection.clone_from(&batch.selection);
        Ok(if self.compacts { projected.compact() } else { projected })
    }
}

impl Source for Project {
    fn parts(&self) -> usize {
        self.input.parts()
    }

    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.input.run(part, &mut |batch| {
            if !self.has_memos {
                return emit(self.apply(&batch)?);
            }
            batch.selected_rows().chunks(MEMO_ROWS).try_for_each(|rows| emit(self.apply(&batch.gather(rows))?))
        })
    }

    fn is_bulky(&self) -> bool {
        self.has_memos || self.input.is_bulky()
    }
}

struct Chain(Vec<(usize, Arc<dyn Source>)>);

/// The rows of each source in turn.
pub fn chain(sources: Vec<Arc<dyn Source>>) -> Arc<dyn Source> {
    let mut end = 0;
    let with_end = |source: Arc<dyn Source>| {
        end += source.parts();
        (end, source)
    };
    Arc::new(Chain(sources.into_iter().map(with_end).collect()))
}

impl Source for Chain {
    fn parts(&self) -> usize {
        self.0.last().map_or(0, |(end, _)| *end)
    }

    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let (end, source) = &self.0[self.0.partition_point(|(end, _)| *end <= part)];
        source.run(part + source.parts() - end, emit)
    }

    fn is_bulky(&self) -> bool {
        self.0.iter().any(|(_, source)| source.is_bulky())
    }
}

/// Makes the batches in parallel and hands them over in order, on the caller's thread.
///
/// Parts run in waves that start small, so a consumer that stops early has caused little work,
/// and meets no error from beyond where it stopped.
pub fn for_each_in_order(
    source: &Arc<dyn Source>,
    mut consume: impl FnMut(Batch) -> Result<ControlFlow<()>>,
) -> Result<()> {
    type Finished = Vec<(usize, Result<Batch>)>;
    if source.is_bulky() {
        return one_by_one(&**source, consume);
    }
    let (mut start, mut size) = (0, 1);
    while start < source.parts() {
        let wave = start..source.parts().min(start + size);
        (start, size) = (wave.end, (size * 8).min(limits::parts_in_flight()));
        let source = source.clone();
        let states = parallel::fold(wave, move |finished: &mut Finished, part| {
            let outcome = source.run(part, &mut |batch| {
                finished.push((part, Ok(batch)));
                Ok(())
            });
            finished.extend(outcome.err().map(|error| (part, Err(error))));
            Ok(())
        })?;
        let mut finished: Finished = states.into_iter().flatten().collect();
        finished.sort_by_key(|(part, _)| *part);
        for (_, batch) in finished {
            if consume(batch?)?.is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn one_by_one(source: &dyn Source, mut consume: impl FnMut(Batch) -> Result<ControlFlow<()>>) -> Result<()> {
    let mut has_stopped = false;
    for part in 0..source.parts() {
        // A part can be very long, and an error is the one way out of it.
        crate::check_watch()?;
        let outcome = source.run(part, &mut |batch| {
            has_stopped = consume(batch)?.is_break();
            if has_stopped { Err(Error::new(ace::AE_SQL_INTERNAL, "No more rows are wanted")) } else { Ok(()) }
        });
        if has_stopped {
            break;
        }
        outcome?;
    }
    Ok(())
}
