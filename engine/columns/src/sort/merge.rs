//! Merges sorted runs.

use apace_value::Result;

use super::{Order, RUN_BATCH_DIVISOR};
use crate::keys::KeyLayout;
use crate::vector::Pick;
use crate::{Batch, Source, Spool};

/// More runs than this are merged in rounds, which bounds both memory and open files.
const MOST_RUNS: usize = 2 * RUN_BATCH_DIVISOR;

/// The runs are in the order of their rows in the source.
pub(super) fn merge(mut runs: Vec<Spool>, order: &Order, wanted: u64) -> Result<Spool> {
    if order.reverses_ties {
        runs.reverse();
    }
    while runs.len() > MOST_RUNS {
        runs = runs
            .chunks(MOST_RUNS)
            .map(|some| merge_into(Spool::on_disk(), some, order, wanted))
            .collect::<Result<_>>()?;
    }
    merge_into(Spool::default(), &runs, order, wanted)
}

struct Reader<'a> {
    run: &'a Spool,
    next_part: usize,
    keys: Vec<u64>,
    row: usize,
}

impl Reader<'_> {
    fn load(&mut self, order: &Order, layout: &KeyLayout) -> Result<Batch> {
        let batch = self.run.batch(self.next_part)?;
        self.keys.clear();
        order.encode(layout, &batch, &mut self.keys)?;
        (self.next_part, self.row) = (self.next_part + 1, 0);
        Ok(batch)
    }
}

/// Of equal keys, that of the earlier run comes first.
fn merge_into(mut out: Spool, runs: &[Spool], order: &Order, wanted: u64) -> Result<Spool> {
    let layout = order.layout(0);
    let runs = runs.iter().filter(|run| run.parts() > 0);
    let mut readers: Vec<_> = runs.map(|run| Reader { run, next_part: 0, keys: Vec::new(), row: 0 }).collect();
    let mut batches: Vec<Batch> =
        readers.iter_mut().map(|reader| reader.load(order, &layout)).collect::<Result<_>>()?;
    // The readers with rows left, the least key last.
    let mut queue = Vec::new();
    let enqueue = |queue: &mut Vec<usize>, readers: &[Reader], nth: usize| {
        let rank = |nth: usize| (&readers[nth].keys[readers[nth].row * layout.words..][..layout.words], nth);
        queue.insert(queue.partition_point(|&other| rank(other) > rank(nth)), nth);
    };
    (0..readers.len()).for_each(|nth| enqueue(&mut queue, &readers, nth));
    let mut picks = Vec::new();
    while let Some(nth) = queue.pop().filter(|_| out.rows() < wanted) {
        let reader = &mut readers[nth];
        picks.push(Pick { batch: nth as u32, row: reader.row as u32 });
        reader.row += 1;
        if reader.row == batches[nth].rows || picks.len() == batches[0].rows.max(batches[nth].rows) {
            out.push(Batch::interleave(&batches, &std::mem::take(&mut picks)))?;
        }
        if reader.row == batches[nth].rows {
            if reader.next_part == reader.run.parts() {
                continue;
            }
            batches[nth] = reader.load(order, &layout)?;
        }
        enqueue(&mut queue, &readers, nth);
    }
    Ok(out)
}
