//! One thread's groups: finds each row's group, and feeds the tallies.

use std::sync::Arc;

use apace_expr::{Expr, Value};
use apace_simd::{count_and_sum_by_code, count_by_code};
use apace_value::Result;

use super::concatenation::{Concatenation, Lists};
use super::dense::DenseKeys;
use super::tally::{Argument, Membership, NO_GROUP, Tally};
use super::{Aggregate, Grouping};
use crate::budget::Reservation;
use crate::key_table::{KeyTable, Share};
use crate::keys::KeyLayout;
use crate::sort::sorted_rows;
use crate::vector::{Builder, Data, batch_rows_for};
use crate::{Batch, Bitmap, Column, Spool};

/// Below one selected row in this many, copying them out beats passing over the others.
const SPARSE: usize = 4;

pub(super) struct Plan {
    grouping: Grouping,
    layout: KeyLayout,
    /// Measures of one expression share a pass over it.
    pub arguments: Vec<Argument>,
    /// For each COUNT(DISTINCT): its argument, and keys of the group's words and then the argument's.
    distinct: Vec<(Expr, KeyLayout)>,
    /// For each GROUP_CONCAT: its argument, its rules, and its greatest length.
    pub concatenations: Vec<(Expr, Concatenation, u32)>,
}

impl Plan {
    pub fn new(grouping: &Grouping) -> Self {
        let keys = || grouping.keys.iter().map(|(_, key, rule)| (key.ty, *rule));
        let (mut arguments, mut distinct) = (Vec::<Argument>::new(), Vec::new());
        let mut concatenations = Vec::new();
        for (_, measure) in &grouping.measures {
            let Some(expr) = &measure.argument else { continue };
            if let Aggregate::Concatenate(how) = measure.aggregate {
                concatenations.push((expr.clone(), how, measure.ty.width));
                continue;
            }
            if measure.aggregate == Aggregate::CountDistinct {
                distinct.push((
                    expr.clone(),
                    KeyLayout::new(keys().chain([(expr.ty, grouping.distinct_rule(expr.ty))]), 0),
                ));
                continue;
            }
            let nth = arguments.iter().position(|known| known.expr == *expr).unwrap_or_else(|| {
                arguments.push(Argument { expr: expr.clone(), wants_sum: false, wants_extremes: false });
                arguments.len() - 1
            });
            arguments[nth].wants_sum |= matches!(measure.aggregate, Aggregate::Sum | Aggregate::Average);
            arguments[nth].wants_extremes |= matches!(measure.aggregate, Aggregate::Min | Aggregate::Max);
        }
        // A key that has several spellings comes out in the least of them.
        for (_, expr, _) in grouping.keys.iter().filter(|(_, key, rule)| !rule.keeps_spelling(key.ty)) {
            arguments.push(Argument { expr: expr.clone(), wants_sum: false, wants_extremes: true });
        }
        Self { grouping: grouping.clone(), layout: KeyLayout::new(keys(), 0), arguments, distinct, concatenations }
    }
}

pub(super) struct Groups {
    plan: Arc<Plan>,
    share: Share,
    table: KeyTable,
    /// For each group; not kept up where nothing is measured.
    rows: Vec<u64>,
    tallies: Vec<Tally>,
    distinct: Vec<KeyTable>,
    lists: Vec<Lists>,
    memory: Reservation,
}

impl Groups {
    pub fn new(plan: &Arc<Plan>, share: Share) -> Self {
        let mut groups = Self {
            plan: plan.clone(),
            share,
            table: KeyTable::new(plan.layout.words),
            rows: Vec::new(),
            tallies: plan.arguments.iter().map(|argument| Tally::new(argument, plan.grouping.collation)).collect(),
            distinct: plan.distinct.iter().map(|(_, layout)| KeyTable::new(layout.words)).collect(),
            lists: plan.concatenations.iter().map(|&(_, how, longest)| Lists::new(how, longest)).collect(),
            memory: Reservation::default(),
        };
        groups.grow();
        groups
    }

    fn grow(&mut self) {
        let count = if self.plan.layout.words == 0 { 1 } else { self.table.len() };
        self.rows.resize(count, 0);
        self.tallies.iter_mut().for_each(|tally| tally.grow(count));
        self.lists.iter_mut().for_each(|lists| lists.grow(count));
    }

    /// Before that many keys are added to any table.
    fn reserve(&mut self, more: usize) -> Result<()> {
        let tables: usize = self.distinct.iter().chain([&self.table]).map(|table| table.memory_after(more)).sum();
        // Vectors grow by doubling, and the final sort takes 20 bytes a group.
        let group_bytes = 20 + 2 * (8 + self.tallies.iter().map(Tally::bytes_a_group).sum::<usize>());
        let lists: usize = self.lists.iter().map(|lists| lists.bytes).sum();
        let needed = tables + lists + (self.rows.len() + more) * group_bytes;
        if needed > self.memory.bytes() { self.memory.resize(needed, "Grouping") } else { Ok(()) }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let plan = self.plan.clone();
        let evaluate =
            |exprs: &mut dyn Iterator<Item = &Expr>| exprs.map(|expr| batch.evaluate(expr)).collect::<Result<Vec<_>>>();
        let mut keys = evaluate(&mut plan.grouping.keys.iter().map(|(_, key, _)| key))?;
        let mut arguments = evaluate(&mut plan.arguments.iter().map(|argument| &argument.expr))?;
        arguments.extend(evaluate(&mut plan.concatenations.iter().map(|(expr, ..)| expr))?);
        let mut selection = batch.selection.clone();
        if self.share != Share::ALL {
            selection = Some(self.share.rows_of(&plan.layout, &keys, selection.as_ref())?);
        }
        for (nth, (expr, layout)) in plan.distinct.iter().enumerate() {
            let argument = batch.evaluate(expr)?;
            let counted =
                argument.nulls.clone().map(|nulls| nulls.inverted().and(&selection)).or_else(|| selection.clone());
            let words = distinct_candidates(layout, &[&keys[..], &[argument]].concat(), counted.as_ref())?;
            self.reserve(words.len() / layout.words)?;
            self.distinct[nth].number(&words);
        }
        let selected = selection.as_ref().map_or(batch.rows, Bitmap::count);
        if keys.is_empty() {
            self.rows[0] += selected as u64;
            return self.feed(&arguments, &Membership::One(selection.as_ref()), None);
        }
        let is_dense = DenseKeys::fit(&keys);
        if let Some(sparse) = selection.take_if(|_| !is_dense || selected < batch.rows / SPARSE) {
            let rows = sparse.positions();
            (keys, arguments) = (gather(&keys, &rows), gather(&arguments, &rows));
        }
        if selected == 0 {
            return Ok(());
        }
        if !DenseKeys::fit(&keys) {
            let groups = self.number(&plan.layout.encode_all(&keys)?)?;
            groups.iter().for_each(|&group| self.rows[group as usize] += 1);
            return self.feed(&arguments, &Membership::Each(&groups), None);
        }
        let dense = DenseKeys::new(&keys, selection.as_ref());
        let summed = self.sum_while_counting(&dense, &arguments);
        let (present, counts) = match &summed {
            Some((_, counts, _)) => (codes_with_rows(&dense, counts), *counts),
            None => present_codes(&dense, !plan.grouping.measures.is_empty()),
        };
        let mut groups = [NO_GROUP; 256];
        for (&code, group) in present.iter().zip(self.number(&plan.layout.encode_all(&dense.keys_of(&present))?)?) {
            groups[code as usize] = group;
            self.rows[group as usize] += u64::from(counts[code as usize]);
        }
        if let Some((nth, _, sums)) = &summed {
            present
                .iter()
                .try_for_each(|&code| self.tallies[*nth].add_sum(groups[code as usize], sums[code as usize]))?;
        }
        self.feed(&arguments, &Membership::ByCode(&dense.codes, &groups), summed.map(|summed| summed.0))
    }

    /// The first argument that only wants a sum and allows it, with each code's rows and sum.
    fn sum_while_counting(
        &self,
        dense: &DenseKeys,
        arguments: &[Arc<Column>],
    ) -> Option<(usize, [u32; 256], [i64; 256])> {
        self.plan.arguments.iter().zip(arguments).enumerate().find_map(|(nth, (argument, column))| match &column.data {
            Data::I32(lanes, bounds) if argument.wants_sum && !argument.wants_extremes && column.nulls.is_none() => {
                count_and_sum_by_code(&dense.codes, lanes, bounds.magnitude()).map(|(counts, sums)| (nth, counts, sums))
            }
            _ => None,
        })
    }

    fn number(&mut self, keys: &[u64]) -> Result<Vec<u32>> {
        self.reserve(keys.len() / self.plan.layout.words)?;
        let groups = self.table.number(keys);
        self.grow();
        Ok(groups)
    }

    /// `done` is an argument that needs no more.
    fn feed(&mut self, arguments: &[Arc<Column>], membership: &Membership, done: Option<usize>) -> Result<()> {
        for (nth, column) in arguments[self.tallies.len()..].iter().enumerate() {
            self.lists[nth].add(column, membership)?;
            self.reserve(0)?;
        }
        let mut due = self.tallies.iter_mut().zip(arguments).enumerate().filter(|(nth, _)| Some(*nth) != done);
        due.try_for_each(|(_, (tally, column))| tally.add(column, membership))
    }

    pub fn absorb(&mut self, other: Self) -> Result<()> {
        let groups = if self.plan.layout.words == 0 { vec![0] } else { self.number(other.table.keys())? };
        groups.iter().zip(&other.rows).for_each(|(&group, rows)| self.rows[group as usize] += rows);
        self.tallies.iter_mut().zip(other.tallies).try_for_each(|(tally, other)| tally.absorb(other, &groups))?;
        for (nth, table) in other.distinct.iter().enumerate() {
            self.reserve(table.len())?;
            self.distinct[nth].number(table.keys());
        }
        Ok(())
    }

    fn count_distinct(&mut self, nth: usize) -> Vec<u64> {
        let (words, all_words) = (self.plan.layout.words, self.plan.distinct[nth].1.words);
        if words == 0 {
            return vec![self.distinct[nth].len() as u64];
        }
        let mut counts = vec![0; self.rows.len()];
        for some in self.distinct[nth].keys().chunks(all_words * batch_rows_for(8 * all_words)) {
            let group_keys: Vec<u64> = some.chunks(all_words).flat_map(|key| &key[..words]).copied().collect();
            self.table.number(&group_keys).into_iter().for_each(|group| counts[group as usize] += 1);
        }
        counts
    }

    pub fn finish(mut self, out: &mut Spool) -> Result<()> {
        let distinct: Vec<_> = (0..self.distinct.len()).map(|nth| self.count_distinct(nth)).collect();
        let (plan, words, keys) = (&self.plan, self.plan.layout.words, self.table.keys());
        let list_bytes: usize = plan.concatenations.iter().map(|&(.., longest)| longest as usize).sum();
        let order = if words == 0 { vec![0] } else { sorted_rows(keys, words, usize::MAX) };
        for groups in order.chunks(batch_rows_for(8 * words + list_bytes)) {
            let mut batch = Batch::new(groups.len());
            let groups = || groups.iter().map(|&group| group as usize);
            for (part, (slot, key, rule)) in plan.grouping.keys.iter().enumerate() {
                let column = match plan.arguments.iter().rposition(|argument| argument.expr == *key) {
                    Some(nth) if !rule.keeps_spelling(key.ty) => {
                        Column::from_values(key.ty, groups().map(|group| self.tallies[nth].least(group)))
                    }
                    _ => plan.layout.decode(part, groups().map(|group| &keys[group * words..][..words])),
                };
                batch.set(*slot, Arc::new(column));
            }
            let (mut distinct, mut lists) = (distinct.iter(), self.lists.iter());
            for (slot, measure) in &plan.grouping.measures {
                let counts = if measure.aggregate == Aggregate::CountDistinct { distinct.next() } else { None };
                let lists = if let Aggregate::Concatenate(_) = measure.aggregate { lists.next() } else { None };
                let tally =
                    plan.arguments.iter().position(|argument| Some(&argument.expr) == measure.argument.as_ref());
                let mut column = Builder::new(measure.ty, batch.rows);
                for group in groups() {
                    let value: Value = match (counts, lists, tally) {
                        (_, Some(lists), _) => lists.result(group),
                        (None, _, Some(tally)) => self.tallies[tally].result(measure, group, self.rows[group])?,
                        _ => measure.ty.checked(Some(counts.unwrap_or(&self.rows)[group].into()))?,
                    };
                    column.push(&value);
                }
                batch.set(*slot, Arc::new(column.finish()));
            }
            out.push(batch)?;
        }
        Ok(())
    }
}

fn gather(columns: &[Arc<Column>], rows: &[u32]) -> Vec<Arc<Column>> {
    columns.iter().map(|column| Arc::new(column.gather(rows))).collect()
}

/// The codes that some row has, and the rows of each code if they are wanted.
fn present_codes(dense: &DenseKeys, wants_counts: bool) -> (Vec<u32>, [u32; 256]) {
    if dense.is_full && !wants_counts {
        return ((0..dense.len() as u32).collect(), [0; 256]);
    }
    let counts = count_by_code(&dense.codes);
    (codes_with_rows(dense, &counts), counts)
}

fn codes_with_rows(dense: &DenseKeys, counts: &[u32; 256]) -> Vec<u32> {
    (0..dense.len() as u32).filter(|&code| counts[code as usize] > 0).collect()
}

/// The keys of the selected rows, with repeats left out where that is cheap.
fn distinct_candidates(layout: &KeyLayout, columns: &[Arc<Column>], selection: Option<&Bitmap>) -> Result<Vec<u64>> {
    if DenseKeys::fit(columns) {
        let dense = DenseKeys::new(columns, selection);
        return layout.encode_all(&dense.keys_of(&present_codes(&dense, false).0));
    }
    match selection {
        Some(selection) => layout.encode_rows(columns, &selection.positions()),
        None => layout.encode_all(columns),
    }
}
