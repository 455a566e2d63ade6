//! Neither the thread count nor the memory budget changes an answer. They hold for a process, so this is one test.

mod support;

use std::collections::BTreeMap;

use apace_columns::{Limits, configure};
use support::Folder;

const ROWS: u64 = 30_000;

/// ID, TAG, NAME and AMT in cents. A blank AMT is `None`.
type Row = (u64, String, String, Option<i64>);

fn row(id: u64) -> Row {
    let random = id.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 20;
    let amount = (!random.is_multiple_of(50)).then_some((random % 9973) as i64 - 1000);
    (id, format!("T{}", random % 7), format!("name {:012}", random % 40_000), amount)
}

fn money(cents: i64) -> String {
    apace_value::Decimal::new(cents.into(), 2).to_string()
}

fn totals(rows: &[Row], key: fn(&Row) -> &String) -> Vec<String> {
    let mut groups: BTreeMap<&String, Vec<i64>> = BTreeMap::new();
    rows.iter().for_each(|row| groups.entry(key(row)).or_default().push(row.3.unwrap_or(0)));
    let line = |(key, mut amounts): (&String, Vec<i64>)| {
        let (count, sum) = (amounts.len(), amounts.iter().sum());
        amounts.sort_unstable();
        amounts.dedup();
        format!("{key}|{count}|{}|{}|{}", money(sum), money(amounts[0]), amounts.len())
    };
    groups.into_iter().map(line).collect()
}

fn expectations(rows: &[Row]) -> Vec<(&'static str, Vec<String>)> {
    let sorted = |key: fn(&Row, &Row) -> std::cmp::Ordering| {
        let mut sorted = rows.to_vec();
        sorted.sort_by(key);
        sorted.into_iter().map(|row| row.0.to_string()).collect::<Vec<_>>()
    };
    let by_amount = sorted(|a, b| a.3.unwrap_or(0).cmp(&b.3.unwrap_or(0)));
    let by_name_reversed: Vec<_> = sorted(|a, b| a.2.cmp(&b.2)).into_iter().rev().collect();
    let mut names: BTreeMap<&String, usize> = BTreeMap::new();
    rows.iter().for_each(|row| *names.entry(&row.2).or_default() += 1);
    let doubles = rows.iter().fold(0.0, |sum, row| sum + row.3.unwrap_or(0) as f64 / 100.0 * 0.1);
    vec![
        (
            "SELECT tag, COUNT(*), SUM(amt), MIN(amt), COUNT(DISTINCT amt) FROM t GROUP BY tag",
            totals(rows, |row| &row.1),
        ),
        (
            "SELECT name, COUNT(*), SUM(amt), MIN(amt), COUNT(DISTINCT amt) FROM t GROUP BY name",
            totals(rows, |row| &row.2),
        ),
        ("SELECT TOP 300 id FROM t ORDER BY amt", by_amount[..300].to_vec()),
        ("SELECT id FROM t ORDER BY amt", by_amount),
        ("SELECT TOP 9 id FROM t ORDER BY name DESC", by_name_reversed[..9].to_vec()),
        ("SELECT {static} id FROM t ORDER BY name DESC", by_name_reversed),
        (
            "SELECT id FROM t ORDER BY amt, tag DESC LIMIT 2000",
            sorted(|a, b| a.3.cmp(&b.3).then(b.1.cmp(&a.1)))[..2000].to_vec(),
        ),
        (
            "SELECT COUNT(*), COUNT(b.id), MAX(b.name) FROM t a LEFT JOIN t b ON a.name = b.name AND b.id < a.id",
            vec![{
                let earlier = || names.values().flat_map(|&count| 0..count);
                let (all, matched) = (earlier().map(|count| count.max(1)).sum::<usize>(), earlier().sum::<usize>());
                format!("{all}|{matched}|{}", names.iter().rfind(|(_, count)| **count > 1).unwrap().0)
            }],
        ),
        ("SELECT COUNT(DISTINCT name) FROM t", vec![names.len().to_string()]),
        (
            "SELECT COUNT(*) FROM t a WHERE NOT EXISTS (SELECT 1 FROM t b WHERE b.id = a.id + 1)",
            vec![(1 + rows.windows(2).filter(|pair| pair[1].0 != pair[0].0 + 1).count()).to_string()],
        ),
        ("SELECT SUM(amt * 1e-1) FROM t", vec![doubles.to_string()]),
        (
            "SELECT {static} name, amt FROM t",
            rows.iter().map(|row| format!("{}|{}", row.2, row.3.map(money).unwrap_or_default())).collect(),
        ),
        (
            "SELECT id FROM t WHERE tag = 'T3' AND amt < 0",
            rows.iter().filter(|row| row.1 == "T3" && row.3.unwrap_or(0) < 0).map(|row| row.0.to_string()).collect(),
        ),
    ]
}

#[test]
fn answers_are_the_same_under_any_limits() {
    let folder = Folder::new();
    let is_deleted = |id: u64| id.is_multiple_of(97);
    let record = |(id, tag, name, amount): Row| {
        format!(
            "{}{id:8}{tag:4}{name:200}{:>9}",
            if is_deleted(id) { '*' } else { ' ' },
            amount.map(money).unwrap_or_default()
        )
    };
    let fields = [("ID", b'N', 8, 0), ("TAG", b'C', 4, 0), ("NAME", b'C', 200, 0), ("AMT", b'N', 9, 2)];
    folder.write("t", &fields, (0..ROWS).map(row).map(record));
    let expectations = expectations(&(0..ROWS).filter(|&id| !is_deleted(id)).map(row).collect::<Vec<_>>());
    for (megabytes, threads) in [(16, 2), (1024, 4), (1024, 1)] {
        configure(Limits { memory_budget: Some(megabytes << 20), threads: Some(threads), ..Limits::default() });
        for (sql, expected) in &expectations {
            assert!(folder.rows(sql) == *expected, "{sql} with {megabytes} MB and {threads} threads");
        }
    }
    let few_large_groups = "SELECT id < 9000, COUNT(DISTINCT name), SUM(amt), COUNT(DISTINCT id) FROM t GROUP BY 1";
    let expected = folder.rows(few_large_groups);
    configure(Limits { memory_budget: Some(3 << 20), ..Limits::default() });
    assert_eq!(folder.rows(few_large_groups), expected);
    configure(Limits { memory_budget: Some(1 << 20), ..Limits::default() });
    let refusal = folder.run("SELECT MAX(a.name + b.name) FROM t a, t b").err().unwrap();
    assert!(refusal.code() == 2101 && refusal.detail().contains("APACE_MEMORY_MB"));
}
