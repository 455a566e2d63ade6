//! Reports on the sales schema, each beside the plain computation of its answer.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Column::{Number, Text};
use super::{Column, Dialect, Target, Variant, Work, Workload};
use crate::answer::{Answer, Cell, text_cell, whole_cell};
use crate::data::Data;
use crate::sales::{FIRST_YEAR, Line, REGIONS, STATUSES, Sales};
use crate::schema::iso;
use crate::table::Table;

const WITH_ORDERS: &str = "lines l INNER JOIN orders o ON o.ID = l.ORDERID";
const WITH_CUSTOMERS: &str = "INNER JOIN customers c ON c.ID = o.CUSTOMER";
const REVENUE: &str = "SUM(l.QTY * l.PRICE)";

pub(super) const fn report(
    name: &'static str,
    columns: &'static [Column],
    sql: fn(Target, Variant) -> String,
    expected: fn(Table, Variant) -> Answer,
) -> Workload {
    let agrees =
        |_, expected: &Answer, got: &Answer| got.has_same_rows(expected) && got.first_rows == expected.first_rows;
    Workload { name, work: Work::Query { sql, columns }, expected, agrees, data: Data::Sales, scans: true }
}

pub const BY_REGION: Workload = report(
    "by-region",
    &[Text, Number, Number],
    |_, variant| {
        format!(
            "SELECT c.REGION, COUNT(*), {REVENUE} FROM {WITH_ORDERS} {WITH_CUSTOMERS} WHERE o.PLACED >= '{}' \
             GROUP BY c.REGION ORDER BY 3 DESC, 1",
            iso(since(variant))
        )
    },
    |table, variant| {
        let recent = Sales(table).lines().filter(|(_, order)| order.date >= since(variant));
        let totals = totals(recent.map(|(line, order)| (REGIONS[Sales(table).customer(order.customer).region], line)));
        best(totals, usize::MAX).map(|(region, (count, cents))| [text(region), whole_cell(count), cents]).collect()
    },
);

pub const TOP_CUSTOMERS: Workload = report(
    "top-customers",
    &[Text, Number],
    |target, variant| {
        let body = format!(
            "c.NAME, {REVENUE} FROM {WITH_ORDERS} {WITH_CUSTOMERS} WHERE o.STATUS <> '{}' \
             GROUP BY c.NAME ORDER BY 2 DESC, 1",
            status(variant)
        );
        first(target, 20, &body)
    },
    |table, variant| {
        let counted = Sales(table).lines().filter(|(_, order)| STATUSES[order.status] != status(variant));
        let totals = totals(counted.map(|(line, order)| (order.customer, line)));
        let named = totals.into_iter().map(|(id, total)| (Sales(table).customer_name(id), total));
        best(named, 20).map(|(name, (_, cents))| [text(&name), cents]).collect()
    },
);

pub const BY_MONTH: Workload = report(
    "by-month",
    &[Number, Number, Number, Number],
    |_, variant| {
        format!(
            "SELECT YEAR(o.PLACED), MONTH(o.PLACED), COUNT(*), {REVENUE} FROM {WITH_ORDERS} WHERE l.QTY > {} \
             GROUP BY YEAR(o.PLACED), MONTH(o.PLACED) ORDER BY 1, 2",
            few(variant)
        )
    },
    |table, variant| {
        let large = Sales(table).lines().filter(|(line, _)| line.quantity > few(variant));
        let totals = totals(large.map(|(line, order)| ((order.date[0], order.date[1]), line))).into_iter();
        totals
            .map(|((year, month), (count, cents))| [whole_cell(year), whole_cell(month), whole_cell(count), cents])
            .collect()
    },
);

pub const TOP_PRODUCTS: Workload = report(
    "top-products",
    &[Text, Number, Number],
    |target, variant| {
        let rows = format!("lines l WHERE l.QTY > {}", few(variant));
        first(target, 20, &format!("l.SKU, COUNT(*), {REVENUE} FROM {rows} GROUP BY l.SKU ORDER BY 3 DESC, 1"))
    },
    |table, variant| {
        let large = Sales(table).lines().filter(|(line, _)| line.quantity > few(variant));
        let totals = totals(large.map(|(line, _)| (line.product, line)));
        let named = totals.into_iter().map(|(product, total)| (Sales(table).sku(product), total));
        best(named, 20).map(|(sku, (count, cents))| [text(&sku), whole_cell(count), cents]).collect()
    },
);

pub const NOTE_SEARCH: Workload = report(
    "note-search",
    &[Text, Number, Number],
    |_, variant| {
        format!(
            "SELECT o.STATUS, COUNT(*), {REVENUE} FROM {WITH_ORDERS} WHERE l.NOTE LIKE '%{}%' \
             GROUP BY o.STATUS ORDER BY 1",
            sought(variant)
        )
    },
    |table, variant| {
        let sought = sought(variant);
        let found = Sales(table).lines().filter(|(line, _)| Sales(table).note(line.id).contains(&sought));
        let totals = totals(found.map(|(line, order)| (STATUSES[order.status], line))).into_iter();
        totals.map(|(status, (count, cents))| [text(status), whole_cell(count), cents]).collect()
    },
);

pub const IDLE_CUSTOMERS: Workload = report(
    "idle-customers",
    &[Text, Text],
    |_, variant| {
        format!(
            "SELECT c.NAME, c.REGION FROM customers c WHERE NOT EXISTS \
             (SELECT 1 FROM orders o WHERE o.CUSTOMER = c.ID AND o.PLACED >= '{}') ORDER BY 1",
            iso(lately(variant))
        )
    },
    |table, variant| {
        let recent = Sales(table).orders().filter(|order| order.date >= lately(variant));
        let active: BTreeSet<_> = recent.map(|order| order.customer).collect();
        let idle = Sales(table).customers().filter(|customer| !active.contains(&customer.id));
        let named: BTreeMap<_, _> = idle.map(|idle| (Sales(table).customer_name(idle.id), idle.region)).collect();
        named.into_iter().map(|(name, region)| [text(&name), text(REGIONS[region])]).collect()
    },
);

pub const LARGE_ORDERS: Workload = report(
    "large-orders",
    &[Number, Text, Number],
    |_, variant| {
        format!(
            "SELECT o.ID, c.NAME, t.TOTAL FROM \
             (SELECT l.ORDERID, {REVENUE} TOTAL FROM lines l GROUP BY l.ORDERID HAVING {REVENUE} > {}) t \
             INNER JOIN orders o ON o.ID = t.ORDERID {WITH_CUSTOMERS} ORDER BY 3 DESC, 1",
            large(variant)
        )
    },
    |table, variant| {
        let totals = totals(Sales(table).lines().map(|(line, order)| (order.id, line))).into_iter();
        let name = |id| text(&Sales(table).customer_name(Sales(table).order(id).customer));
        let large = best(totals.filter(|(_, (_, cents))| *cents > whole_cell(large(variant))), usize::MAX);
        large.map(|(id, (_, cents))| [whole_cell(id), name(id), cents]).collect()
    },
);

pub const BUYERS: Workload = report(
    "buyers",
    &[Text, Number, Number],
    |_, variant| {
        format!(
            "SELECT c.REGION, COUNT(DISTINCT o.CUSTOMER), SUM(CASE WHEN o.STATUS = '{}' THEN l.QTY ELSE 0 END) \
             FROM {WITH_ORDERS} {WITH_CUSTOMERS} WHERE l.PRICE > 500 GROUP BY c.REGION ORDER BY 1",
            status(variant)
        )
    },
    |table, variant| {
        let mut regions = BTreeMap::<_, (BTreeSet<u32>, i64)>::new();
        for (line, order) in Sales(table).lines().filter(|(line, _)| line.cents > whole_cell(500)) {
            let (buyers, quantity) = regions.entry(REGIONS[Sales(table).customer(order.customer).region]).or_default();
            buyers.insert(order.customer);
            *quantity += if STATUSES[order.status] == status(variant) { line.quantity } else { 0 };
        }
        let rows = regions.into_iter();
        rows.map(|(region, (buyers, sum))| [text(region), whole_cell(buyers.len() as i64), whole_cell(sum)]).collect()
    },
);

pub(super) fn text(text: &str) -> Cell {
    text_cell(text.as_bytes())
}

pub(super) fn first(target: Target, count: usize, body: &str) -> String {
    match target.dialect {
        Dialect::DuckDb => format!("SELECT {body} LIMIT {count}"),
        _ => format!("SELECT TOP {count} {body}"),
    }
}

fn since(variant: Variant) -> [u32; 3] {
    [FIRST_YEAR + 1, 1, variant as u32 % 28 + 1]
}

fn lately(variant: Variant) -> [u32; 3] {
    [FIRST_YEAR + 4, 2, variant as u32 % 28 + 1]
}

fn status(variant: Variant) -> &'static str {
    STATUSES[variant % STATUSES.len()]
}

fn few(variant: Variant) -> i64 {
    variant as i64 % 3 + 1
}

fn large(variant: Variant) -> i64 {
    48_000 + variant as i64
}

fn sought(variant: Variant) -> String {
    ['Q', char::from(b'A' + (variant % 26) as u8)].into_iter().collect()
}

/// For each key, the number of its lines and their revenue in cents.
fn totals<K: Ord>(lines: impl Iterator<Item = (K, Line)>) -> BTreeMap<K, (i64, i64)> {
    let mut totals = BTreeMap::<K, (i64, i64)>::new();
    for (key, line) in lines {
        let (count, cents) = totals.entry(key).or_default();
        (*count, *cents) = (*count + 1, *cents + line.quantity * line.cents);
    }
    totals
}

/// By falling revenue, then by key.
fn best<K: Ord>(
    totals: impl IntoIterator<Item = (K, (i64, i64))>,
    count: usize,
) -> impl Iterator<Item = (K, (i64, i64))> {
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by(|a, b| (Reverse(a.1.1), &a.0).cmp(&(Reverse(b.1.1), &b.0)));
    totals.into_iter().take(count)
}
