//! xBase expressions and SQL. An input is the number of a stage, and the text.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use apace_session::TableType::{Adt, Cdx, Ntx, Vfp};
use apace_session::{IndexOptions, IndexRequest};

use crate::damage::damage_text;
use crate::exercise::{self, Tolerate};
use crate::{Scratch, Stage, Target, cases, connect, open};

/// Ends each statement of an input.
const SEPARATOR: u8 = 0;
const MOST_STATEMENTS: usize = 12;
const LONGEST_SEED: usize = 2000;

pub(super) static TABLES: LazyLock<[&Stage; 4]> = LazyLock::new(|| [Cdx, Adt, Vfp, Ntx].map(Stage::small));

pub static EXPRESSIONS: Target = Target {
    name: "expressions",
    seeds: expression_seeds,
    prepare: || _ = LazyLock::force(&TABLES),
    damage: damage_text,
    body: run_expression,
};

fn expression_seeds() -> Vec<Vec<u8>> {
    let (files, calls) = (cases::files(), ["AdsEval", "AdsIsExprValid", "AdsSetFilter", "AdsSetAOF", "AdsLocate"]);
    let texts = files.iter().flat_map(|file| file.lines()).filter_map(|step| cases::text_of(step, &calls));
    let texts: BTreeSet<_> = texts.filter(|text| text.len() < LONGEST_SEED).collect();
    texts.iter().zip((0..4).cycle()).map(|(text, nth)| [&[nth][..], text].concat()).collect()
}

fn run_expression(scratch: &Scratch, input: &[u8]) {
    let [nth, text @ ..] = input else { return };
    let Some(stage) = TABLES.get(usize::from(*nth)) else { return };
    stage.put_in(scratch.path());
    let connection = connect(scratch.path(), stage.table_type, false).unwrap();
    let mut table = open(&connection, stage, true).unwrap();
    exercise::filter(&mut table, text);
    if table.expression_type(text).tolerate().is_none() {
        return;
    }
    for number in [1, 2] {
        table.rows().and_then(|rows| rows.go_to_record(number)).unwrap();
        table.evaluate_logical(text).tolerate();
        table.evaluate_number(text).tolerate();
        table.evaluate_text(text).tolerate();
    }
    table.set_filter(text).tolerate().inspect(|()| exercise::walk_both_ways(&mut table));
    let options = IndexOptions { is_compound: stage.table_type != Ntx, ..Default::default() };
    let (file, tag, condition, while_true, collation) = (b"new", b"NEW", b"", b"", b"");
    let request = IndexRequest { file, tag, expression: text, condition, while_true, collation, options };
    if table.create_index(&request).tolerate().is_some() {
        exercise::append(&mut table, 2).tolerate();
        table.current_key().and_then(|key| table.rows()?.has_key(&key)).tolerate();
    }
}

/// The last has no fixture: its seeds are the cases that use a dictionary.
const FIXTURES: [&str; 4] = ["shop-adt", "shop-cdx", "shop-vfp", "dictionary"];

static DATABASES: LazyLock<[Stage; 4]> = LazyLock::new(|| {
    let shop = |nth: usize, table_type| Stage::of_fixture(FIXTURES[nth], "", table_type);
    [shop(0, Adt), shop(1, Cdx), shop(2, Vfp), Stage::dictionary().clone()]
});

pub static SQL: Target = Target {
    name: "sql",
    seeds: sql_seeds,
    prepare: || _ = LazyLock::force(&DATABASES),
    damage: damage_text,
    body: run_statements,
};

/// Each case's statements, after the first few that its file runs before every case.
fn sql_seeds() -> Vec<Vec<u8>> {
    let statements = |steps: &str| -> Vec<_> {
        steps
            .lines()
            .filter_map(|step| cases::text_of(step, &["sql", "AdsPrepareSQL", "AdsExecuteSQLDirect"]))
            .collect()
    };
    let mut seeds = BTreeSet::new();
    for file in cases::files() {
        let mut parts = file.split("\ncase ");
        let before = parts.next().unwrap_or_default();
        for case in parts.filter(|case| !statements(case).is_empty()) {
            let signs = [&[FIXTURES[1], "shop-dbf", "ADS_CDX"][..], &[FIXTURES[2], "ADS_VFP"], &[".add"]];
            let is_shown = |signs: &&[&str]| signs.iter().any(|sign| case.contains(sign) || before.contains(sign));
            let nth = signs.iter().rposition(is_shown).map_or(0, |nth| nth as u8 + 1);
            let all: Vec<_> = statements(before).into_iter().take(4).chain(statements(case)).collect();
            seeds.insert([vec![nth], all.join(&SEPARATOR)].concat());
        }
    }
    seeds.into_iter().filter(|seed| seed.len() < LONGEST_SEED).collect()
}

fn run_statements(scratch: &Scratch, input: &[u8]) {
    let [nth, text @ ..] = input else { return };
    let Some(stage) = DATABASES.get(usize::from(*nth)) else { return };
    stage.put_in(scratch.path());
    let connection = connect(&scratch.path().join(&stage.main), stage.table_type, true).unwrap();
    scratch.cancel_slow_statements_of(&connection);
    for statement in text.split(|&byte| byte == SEPARATOR).take(MOST_STATEMENTS) {
        exercise::query(&connection, statement);
    }
}
