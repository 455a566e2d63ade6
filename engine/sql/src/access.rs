//! Chooses between a scan and an index. An index only narrows the rows that are read: the whole condition is still
//! tested on them, and the same steps follow, so it never changes an answer.

use std::ops::Bound;
use std::sync::{Arc, OnceLock};

use apace_columns::{Blanks, KeyRule, Source, TableScan};
use apace_expr::{Class, Comparison, Expr, Node, Op, Slot, Value, trim_blanks, xbase};
use apace_table::{IndexOrder, KeyRange as Range};
use apace_value::{Collation, Date, FieldType, Result};

use crate::plan::Scan;

/// Reading a row through an index costs about as much as decoding this many in a scan,
const SCANNED_ROWS_A_PICK: usize = 16;
/// and a cached chunk of up to this many rows
const ROWS_A_CHUNK: u32 = 16_384;
/// about as much as this many rows through an index.
const PICKS_A_CACHED_CHUNK: usize = 2;
/// Opening the index costs as much as scanning this many cached chunks.
const CACHED_CHUNKS_AN_OPEN: usize = 16;
/// Up to here a date may be a blank one in disguise, whose key is the least of all.
const LAST_DOUBTFUL_DATE: Date = Date(2_415_019);

/// A table, opened for one statement.
pub struct Access {
    pub scan: Arc<TableScan>,
    orders: OnceLock<Vec<IndexOrder>>,
}

pub struct Picked<'a> {
    pub order: &'a IndexOrder,
    pub records: Vec<u32>,
}

impl Scan {
    pub fn access(&self) -> Result<&Access> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let scan = TableScan::new(self.table.file(), self.table.layout(), self.inputs.clone(), self.hides_deleted)?;
        Ok(self.opened.get_or_init(|| Access { scan: scan.into(), orders: OnceLock::new() }))
    }

    /// The most rows for which an index beats a scan.
    fn most_picks(&self, access: &Access) -> usize {
        match access.scan.parts().max(access.scan.rows().div_ceil(ROWS_A_CHUNK) as usize) {
            0 | 1 => 0,
            chunks if access.scan.is_cached() => chunks.saturating_sub(CACHED_CHUNKS_AN_OPEN) * PICKS_A_CACHED_CHUNK,
            _ => access.scan.rows() as usize / SCANNED_ROWS_A_PICK,
        }
    }

    /// An order whose keys are the slot's field, or with `may_go_on` start with it.
    fn order_on<'a>(&self, access: &'a Access, slot: Slot, may_go_on: bool) -> Option<&'a IndexOrder> {
        let field = self.inputs.iter().find(|input| input.0 == slot)?.1.field()?;
        let (may_be_joined, may_go_on) = (may_go_on, may_go_on && self.table.layout().blank_is_null);
        // A scan needs no index, so one that cannot be read is no reason to fail.
        let orders = access.orders.get_or_init(|| self.table.known_orders().unwrap_or_default());
        orders.iter().find(|order| {
            let mut key = order.complete_key().map(|key| key.expr());
            if let Some([first, ..]) = key.and_then(xbase::joined_parts) {
                key = Some(first).filter(|_| may_be_joined && order.format().is_adi());
            }
            while let Some(Expr { node: Node::Call(op, operands), ty }) = key {
                let keeps_order =
                    *op == Op::Convert && ty.class() == Class::Double || *op == Op::Concatenate && may_go_on;
                key = operands.first().filter(|_| keeps_order);
            }
            key.is_some_and(|key| {
                key.as_column() == Some(field)
                    && (key.ty.class() != Class::Text || order.collation() == self.table.collation())
            })
        })
    }

    /// Records among which are all that satisfy the condition, if an index finds few enough.
    pub fn pick(&self, condition: &Expr) -> Result<Option<Picked<'_>>> {
        let access = self.access()?;
        let (mut most, mut best) = (self.most_picks(access), None);
        for ((slot, collation), ranges) in
            if most == 0 { Vec::new() } else { ranges_of(condition, self.table.collation()) }
        {
            // A Clipper program's index may follow a language that the site does not name.
            let is_text = ranges.iter().flatten().flatten().any(|end| matches!(end, Value::Bytes(_)));
            let is_doubtful = self.table.charset().is_dos() && self.table.collation() == Collation::BYTES;
            if is_text && is_doubtful && ranges.iter().any(|[low, high]| low != high) {
                continue;
            }
            // Only an ADI keeps a time exactly.
            let is_moment =
                ranges.iter().flatten().flatten().any(|end| matches!(end, Value::Time(_) | Value::Timestamp(_)));
            if is_moment && !self.table.layout().is_adt {
                continue;
            }
            let Some(order) = self.order_on(access, slot, true) else { continue };
            let records = ranges.into_iter().try_fold(Vec::new(), |mut records, range| {
                let (range, _) = order.covering(&self.table, collation, range)?;
                let [low, high] = range.each_ref().map(|end| end.as_ref().map_or(Bound::Unbounded, Bound::Included));
                records.extend(order.first_records_between(low, high, (most + 1).checked_sub(records.len())?).ok()?);
                Some(records)
            });
            if let Some(records) = records.filter(|records| records.len() <= most) {
                most = records.len();
                best = Some(Picked { order, records });
            }
        }
        Ok(best)
    }

    /// The first records in the order of one key, if an index has that order and they are few enough.
    pub fn pick_first(&self, slot: Slot, rule: KeyRule, count: usize) -> Result<Option<Picked<'_>>> {
        let access = self.access()?;
        // Text with a NUL, and Visual FoxPro's NULLs, do not sort in an index as they do here.
        let has_blanks_in_place = match self.table.layout().is_adt {
            true => rule.nulls_first != rule.descending,
            false => self.table.layout().blank_is_null && rule.blanks == Blanks::AsZero,
        };
        let is_plain = has_blanks_in_place
            && self.inputs.iter().any(|&(own, input)| {
                own == slot && matches!(input.ty(self.table.layout()).class(), Class::Exact | Class::Date)
            });
        if !is_plain || count > self.most_picks(access) || access.scan.is_cached() {
            return Ok(None);
        }
        let order = self.order_on(access, slot, false).filter(|order| !order.definition().is_descending);
        Ok(order
            .and_then(|order| Some(Picked { order, records: order.outermost_records(count, rule.descending).ok()?? })))
    }
}

/// A column, and how its text compares with the bounds.
type Bounded = (Slot, Collation);

/// For each column that the condition's terms bound, ranges that hold every value which passes. `own` is the table's collation.
fn ranges_of(condition: &Expr, own: Collation) -> Vec<(Bounded, Vec<Range>)> {
    let terms = if let Node::And(terms) = &condition.node { &terms[..] } else { std::slice::from_ref(condition) };
    let mut found: Vec<(Bounded, Vec<Range>)> = Vec::new();
    for (slot, ranges) in terms.iter().filter_map(|term| term_ranges(term, own)) {
        match (found.iter_mut().find(|known| known.0 == slot).map(|known| &mut known.1[..]), &ranges[..]) {
            (Some([[low @ None, _]]), [[own, None]]) => low.clone_from(own),
            (Some([[_, high @ None]]), [[None, own]]) => high.clone_from(own),
            _ => found.push((slot, ranges)),
        }
    }
    found
}

fn term_ranges(term: &Expr, own: Collation) -> Option<(Bounded, Vec<Range>)> {
    let Node::Call(op, operands) = &term.node else { return None };
    let (column, ranges) = match (op, &operands[..]) {
        (&Op::Compare(how) | &Op::Collated(how, _), [left, right]) => {
            let (column, how, value) =
                if right.as_constant().is_some() { (left, how, right) } else { (right, how.mirrored(), left) };
            let value = Some(value.as_constant()?.clone());
            let range = match how {
                Comparison::Equal => [value.clone(), value],
                Comparison::Less | Comparison::AtMost => [None, value],
                Comparison::Greater | Comparison::AtLeast => [value, None],
                Comparison::NotEqual => return None,
            };
            (column, vec![range])
        }
        (Op::Between, [column, low, high]) => {
            (column, vec![[Some(low.as_constant()?.clone()), Some(high.as_constant()?.clone())]])
        }
        (Op::In(set), [column]) => {
            (column, set.values().iter().map(|value| [Some(value.clone()), Some(value.clone())]).collect())
        }
        (Op::Like(pattern), [column]) => (column, vec![[(); 2].map(|()| Some(pattern.prefix().into()))]),
        _ => return None,
    };
    let mut ends = ranges.iter().flatten().flatten();
    let (column, is_keyed) = match (&column.node, column.ty.class()) {
        // A column that ignores letter case is lowered for a comparison, and in its keys.
        (Node::Call(Op::Function(function), text), _) if function.name() == "LOWER" => {
            let is_lowered = ends.all(|end| own.lower(end.bytes()) == end.bytes());
            (&text[0], is_lowered && text[0].ty.kind == FieldType::CiChar)
        }
        (_, Class::Time) => (column, ends.all(|end| matches!(end, Value::Time(_)))),
        (_, Class::Timestamp) => (column, ends.all(|end| matches!(end, Value::Timestamp(_)))),
        (_, class) => {
            (column, matches!(class, Class::Exact | Class::Double | Class::Date) || column.ty.kind == FieldType::Char)
        }
    };
    if !is_keyed || ranges.iter().flatten().flatten().any(Value::is_null) {
        return None;
    }
    // As a bound, text stands for all the keys that start with it.
    let end = |end: Option<Value<'static>>| {
        end.map(|end| if let Value::Bytes(text) = &end { trim_blanks(text).to_vec().into() } else { end })
    };
    let widened = |[low, high]: Range| {
        [end(low).filter(|low| !matches!(low, Value::Date(date) if *date <= LAST_DOUBTFUL_DATE)), end(high)]
    };
    let collation = if let Op::Collated(_, collation) = *op { collation } else { Collation::BYTES };
    Some(((column.as_column()?, collation), ranges.into_iter().map(widened).collect()))
}
