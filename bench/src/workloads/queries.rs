//! Queries on the one table, each beside the plain computation of its answer.

use std::collections::{BTreeSet, BinaryHeap};

use super::Column::{Number, Text};
use super::{Column, Dialect, Target, Variant, Work, Workload, same_rows};
use crate::answer::{Answer, Cell, KEPT_ROWS, text_cell, whole_cell};
use crate::data::Data;
use crate::table::{Row, TAGS, Table, tag_text};

const fn query(
    name: &'static str,
    columns: &'static [Column],
    sql: fn(Target, Variant) -> String,
    expected: fn(Table, Variant) -> Answer,
) -> Workload {
    Workload { name, work: Work::Query { sql, columns }, expected, agrees: same_rows, data: Data::Plain, scans: true }
}

pub const COUNT: Workload = Workload {
    scans: false,
    ..query(
        "count",
        &[Number],
        |target, _| format!("SELECT COUNT(*) FROM {}", target.table_name()),
        |table, _| Answer::from_iter([[whole_cell(table.rows)]]),
    )
};

pub const COUNT_TAG: Workload = query(
    "count-tag",
    &[Number],
    |target, variant| select_tag(target, variant).replace("ID, AMT", "COUNT(*)"),
    |table, variant| Answer::from_iter([[whole_cell(rows_with_tag(table, variant).count() as i64)]]),
);

pub const WHERE_TAG: Workload =
    query("where-tag", &[Number, Number], select_tag, |table, variant| rows_with_tag(table, variant).collect());

pub const AGGREGATES: Workload = Workload {
    agrees: agrees_but_for_rounding,
    ..query(
        "aggregates",
        &[Number, Number, Number, Number],
        |target, _| format!("SELECT SUM(AMT), AVG(AMT), MIN(AMT), MAX(AMT) FROM {}", target.table_name()),
        |table, _| {
            let add = |(sum, min, max), row: Row| (sum + row.cents, row.cents.min(min), row.cents.max(max));
            let (sum, min, max) = table.iter().fold((0, i64::MAX, i64::MIN), add);
            Answer::from_iter([[sum, sum / i64::from(table.rows), min, max]])
        },
    )
};

pub const GROUP_BY: Workload = query(
    "group-by",
    &[Text, Number, Number],
    |target, _| format!("SELECT TAG, COUNT(*), SUM(AMT) FROM {} GROUP BY TAG", target.table_name()),
    |table, _| totals(table.iter()),
);

pub const ORDER_LIMIT: Workload = Workload {
    agrees: agrees_but_for_ties,
    ..query(
        "order-limit",
        &[Number, Number],
        |target, variant| match target.dialect {
            Dialect::Vendor => {
                format!("SELECT TOP {} ID, AMT FROM {} ORDER BY AMT", limit(variant), target.table_name())
            }
            _ => format!("SELECT ID, AMT FROM {} ORDER BY AMT LIMIT {}", target.table_name(), limit(variant)),
        },
        |table, variant| {
            let mut lowest = BinaryHeap::new();
            for row in table.iter() {
                lowest.push((row.cents, row.id));
                if lowest.len() > limit(variant) {
                    lowest.pop();
                }
            }
            lowest.into_sorted_vec().into_iter().map(|(cents, id)| [whole_cell(id), cents]).collect()
        },
    )
};

pub const DISTINCT: Workload = query(
    "distinct",
    &[Text],
    |target, _| format!("SELECT DISTINCT TAG FROM {}", target.table_name()),
    |table, _| groups(table.iter()).map(|(tag, ..)| [tag]).collect(),
);

pub const BETWEEN: Workload = query(
    "between",
    &[Number],
    |target, variant| {
        let (low, high) = bounds(variant);
        format!("SELECT COUNT(*) FROM {} WHERE AMT BETWEEN {low} AND {high}", target.table_name())
    },
    |table, variant| {
        let (low, high) = bounds(variant);
        let count = table.iter().filter(|row| (whole_cell(low)..=whole_cell(high)).contains(&row.cents)).count();
        Answer::from_iter([[whole_cell(count as i64)]])
    },
);

pub const UNION_ALL: Workload = query(
    "union-all",
    &[Number, Number],
    |target, variant| format!("{} UNION ALL {}", select_tag(target, variant), select_tag(target, variant + 1)),
    |table, variant| rows_with_tag(table, variant).chain(rows_with_tag(table, variant + 1)).collect(),
);

pub const HAVING: Workload = query(
    "having",
    &[Text, Number],
    |target, variant| {
        format!(
            "SELECT TAG, COUNT(*) FROM {} GROUP BY TAG HAVING COUNT(*) > {}",
            target.table_name(),
            threshold(variant)
        )
    },
    |table, variant| {
        let large = groups(table.iter()).filter(|&(_, count, _)| count > threshold(variant));
        large.map(|(tag, count, _)| [tag, whole_cell(count)]).collect()
    },
);

pub const MOST_COUNT: Workload = query(
    "most-count",
    &[Number],
    |target, variant| format!("SELECT COUNT(*) FROM {} WHERE AMT > {}", target.table_name(), floor(variant)),
    |table, variant| Answer::from_iter([[whole_cell(most_rows(table, variant).count() as i64)]]),
);

pub const MOST_SUMS: Workload = query(
    "most-sums",
    &[Number, Number],
    |target, variant| {
        let tag = tag_text(variant);
        format!("SELECT COUNT(*), SUM(AMT) FROM {} WHERE TAG <> '{}'", target.table_name(), tag.escape_ascii())
    },
    |table, variant| {
        let others = table.iter().filter(|row| row.tag != variant % TAGS);
        Answer::from_iter([others.fold([0, 0], |[count, sum], row| [count + whole_cell(1), sum + row.cents])])
    },
);

pub const MOST_GROUPS: Workload = query(
    "most-groups",
    &[Text, Number, Number],
    |target, variant| {
        let name = target.table_name();
        format!("SELECT TAG, COUNT(*), SUM(AMT) FROM {name} WHERE AMT > {} GROUP BY TAG", floor(variant))
    },
    |table, variant| totals(most_rows(table, variant)),
);

fn floor(variant: Variant) -> i64 {
    50 + variant as i64 % 50
}

fn most_rows(table: Table, variant: Variant) -> impl Iterator<Item = Row> {
    table.iter().filter(move |row| row.cents > whole_cell(floor(variant)))
}

pub(super) fn totals(rows: impl Iterator<Item = Row>) -> Answer {
    groups(rows).map(|(tag, count, sum)| [tag, whole_cell(count), sum]).collect()
}

fn limit(variant: Variant) -> usize {
    10 + variant % (KEPT_ROWS - 10)
}

fn bounds(variant: Variant) -> (i64, i64) {
    let shift = variant as i64 % 400;
    (100 + shift, 500 + shift)
}

fn threshold(variant: Variant) -> i64 {
    100 + variant as i64
}

fn select_tag(target: Target, tag: usize) -> String {
    format!("SELECT ID, AMT FROM {} WHERE TAG = '{}'", target.table_name(), tag_text(tag).escape_ascii())
}

fn rows_with_tag(table: Table, tag: usize) -> impl Iterator<Item = [Cell; 2]> {
    table.iter().filter(move |row| row.tag == tag % TAGS).map(|row| [whole_cell(row.id), row.cents])
}

/// Each tag that occurs, with its number of rows and its sum.
fn groups(rows: impl Iterator<Item = Row>) -> impl Iterator<Item = (Cell, i64, Cell)> {
    let mut groups: [_; TAGS] = std::array::from_fn(|tag| (text_cell(&tag_text(tag)), 0, 0));
    for row in rows {
        groups[row.tag].1 += 1;
        groups[row.tag].2 += row.cents;
    }
    groups.into_iter().filter(|&(_, count, _)| count > 0)
}

/// An engine may cut the average to hundredths or round it.
fn agrees_but_for_rounding(_: Table, expected: &Answer, got: &Answer) -> bool {
    let mut rounded_up = expected.first_rows[0].clone();
    rounded_up[1] += 1;
    got.has_same_rows(expected) || got.has_same_rows(&Answer::from_iter([rounded_up]))
}

/// Of rows with equal amounts an engine may give any, in any order, but each only once.
fn agrees_but_for_ties(table: Table, expected: &Answer, got: &Answer) -> bool {
    let amounts = |answer: &Answer| answer.first_rows.iter().map(|row| row[1]).collect::<Vec<_>>();
    let id_in_table = |row: &Vec<Cell>| {
        let id = u32::try_from(row[0] / 100).ok().filter(|id| (1..=table.rows).contains(id))?;
        (row[..] == [whole_cell(id), table.row(id).cents]).then_some(id)
    };
    let ids: BTreeSet<_> = got.first_rows.iter().filter_map(id_in_table).collect();
    amounts(got) == amounts(expected) && ids.len() as u64 == got.rows
}
