//! A table, a memo file or an index among sound files. An input is its number, a byte of options, and its bytes.

use std::fs;
use std::sync::LazyLock;

use apace_session::TableType::{Adt, Cdx, Ntx, Vfp};
use apace_session::{Connection, Cursor, FieldChanges, IndexRequest, TableOptions, paths};
use apace_value::Result;

use crate::damage::damage_file;
use crate::exercise::{self, Tolerate, query};
use crate::{Scratch, Stage, Target, connect, open, run_sql};

/// The damage comes while a cursor and a query are open, and not before.
pub(super) const LATE: u8 = 1;
const EXCLUSIVE: u8 = 2;
const IN_TRANSACTION: u8 = 4;
/// The bits from here on choose how a run ends.
const ENDING: u8 = 3;

/// A stage, and the file in it that the input replaces.
pub(super) type Victim = (Stage, String);

fn small(table_type: apace_session::TableType, file: &str) -> Victim {
    (Stage::small(table_type).clone(), file.into())
}

fn fixture(fixture: &str, table: &str, table_type: apace_session::TableType, file: &str) -> Victim {
    (Stage::of_one_table(fixture, table, table_type), file.into())
}

static TABLE_FILES: LazyLock<Vec<Victim>> = LazyLock::new(|| {
    let typed = [("cdx.dbf", Cdx), ("ntx.dbf", Ntx), ("odd.dbf", Cdx), ("oem.dbf", Cdx), ("vfp.dbf", Vfp)];
    let mut all = vec![small(Ntx, "t.dbf"), small(Cdx, "t.dbf"), small(Vfp, "t.dbf"), small(Adt, "t.adt")];
    all.extend(typed.map(|(table, table_type)| fixture("field-types", table, table_type, table)));
    all.push(fixture("field-types", "wide.dbf", Vfp, "wide.dbf"));
    all.push(fixture("shop-adt", "payments.adt", Adt, "payments.adt"));
    all.push(fixture("adt-binary-tag", "b.adt", Adt, "b.adt"));
    all
});

static MEMO_FILES: LazyLock<Vec<Victim>> = LazyLock::new(|| {
    vec![
        small(Ntx, "t.dbt"),
        small(Cdx, "t.fpt"),
        small(Adt, "t.adm"),
        fixture("field-types", "ntx.dbf", Ntx, "ntx.dbt"),
        fixture("field-types", "cdx.dbf", Cdx, "cdx.fpt"),
        fixture("field-types", "vfp.dbf", Vfp, "vfp.fpt"),
        fixture("field-types", "wide.dbf", Vfp, "wide.fpt"),
        fixture("shop-adt", "customers.adt", Adt, "customers.adm"),
    ]
});

static INDEX_FILES: LazyLock<Vec<Victim>> = LazyLock::new(|| {
    vec![
        small(Ntx, "name.ntx"),
        small(Ntx, "born.ntx"),
        small(Cdx, "t.cdx"),
        small(Cdx, "name.idx"),
        small(Vfp, "t.cdx"),
        small(Adt, "t.adi"),
        fixture("adt-binary-tag", "b.adt", Adt, "b.adi"),
        fixture("shop-adt", "products.adt", Adt, "products.adi"),
        fixture("shop-vfp", "products.dbf", Vfp, "products.cdx"),
    ]
});

macro_rules! target {
    ($name:literal, $victims:ident) => {
        Target {
            name: $name,
            seeds: || seeds(&$victims, &[0, LATE, IN_TRANSACTION, EXCLUSIVE | 1 << ENDING, EXCLUSIVE | 2 << ENDING]),
            prepare: || _ = LazyLock::force(&$victims),
            damage: damage_file,
            body: |scratch, input| run(&$victims, scratch, input),
        }
    };
}

pub static TABLES: Target = target!("tables", TABLE_FILES);
pub static MEMOS: Target = target!("memos", MEMO_FILES);
pub static INDEXES: Target = target!("indexes", INDEX_FILES);

pub(super) fn seeds(victims: &[Victim], options: &[u8]) -> Vec<Vec<u8>> {
    let numbered = victims.iter().zip(0..).map(|((stage, file), nth)| (nth, &stage.files[file]));
    numbered.flat_map(|(nth, bytes)| options.iter().map(move |&own| [&[nth, own][..], bytes].concat())).collect()
}

fn run(victims: &[Victim], scratch: &Scratch, input: &[u8]) {
    let [nth, options, bytes @ ..] = input else { return };
    let Some((stage, file)) = victims.get(usize::from(*nth)) else { return };
    let [is_late, exclusive, in_transaction] = [LATE, EXCLUSIVE, IN_TRANSACTION].map(|bit| options & bit != 0);
    let damage = || fs::write(scratch.path().join(file), bytes).unwrap();
    stage.put_in(scratch.path());
    if !is_late {
        damage();
    }
    let connection = connect(scratch.path(), stage.table_type, in_transaction).unwrap();
    let Some(mut table) = open(&connection, stage, exclusive).tolerate() else { return };
    if is_late {
        damage_under(&connection, stage, &mut table, damage);
    }
    let names: Vec<_> =
        table.layout().fields.iter().take(2).map(|field| field.name.escape_ascii().to_string()).collect();
    exercise::read_all(&mut table);
    exercise::use_orders(&mut table);
    if in_transaction {
        connection.transactions().begin_explicitly();
    }
    exercise::write(&mut table);
    exercise::use_orders(&mut table);
    if in_transaction {
        connection.transactions().commit().tolerate();
    }
    exercise::filter(&mut table, b"NAME > 'H' .AND. BORN > STOD('19900103')");
    end(&connection, stage, table, options >> ENDING).tolerate();
    if let [first, second] = &names[..] {
        let main = &stage.main;
        let text = match options >> ENDING & 1 {
            0 => format!("SELECT DISTINCT * FROM [{main}] WHERE [{first}] IS NOT NULL ORDER BY 2"),
            _ => format!("SELECT [{first}], MAX([{second}]) FROM [{main}] WHERE [{first}] > 'H' GROUP BY 1"),
        };
        query(&connection, text.as_bytes());
        query(&connection, format!("SELECT TOP 9 * FROM [{main}] ORDER BY 1 DESC").as_bytes());
    }
}

/// With a live and a static result open, and the table halfway through an order.
fn damage_under(connection: &Connection, stage: &Stage, table: &mut Cursor, damage: impl Fn()) {
    let results = ["", "TOP 99"].map(|top| format!("SELECT {top} * FROM [{}]", stage.main));
    let results = results.map(|text| run_sql(connection, text.as_bytes()).tolerate().flatten());
    let first = exercise::orders(table).first().copied();
    let rows = table.rows().unwrap();
    first
        .map_or(Ok(()), |id| rows.select_order(id))
        .and_then(|()| rows.go_top())
        .and_then(|()| rows.skip(1))
        .tolerate();
    damage();
    exercise::walk(table, 1, exercise::read_row).tolerate();
    for mut result in results.into_iter().flatten() {
        exercise::walk(&mut result, 1, exercise::read_row).tolerate();
    }
}

fn end(connection: &Connection, stage: &Stage, mut table: Cursor, ending: u8) -> Result<()> {
    match ending {
        1 => table.rows()?.pack(0)?,
        2 => table.rows()?.reindex(0)?,
        3 => table.rows()?.zap()?,
        4 => table.rows()?.recall_all()?,
        5 => {
            let (file, condition, while_true, collation) = Default::default();
            let options = apace_session::IndexOptions { is_compound: true, ..Default::default() };
            let (tag, expression) = (b"NEW", &table.layout().fields.first().map_or(Vec::new(), |own| own.name.clone()));
            table.create_index(&IndexRequest { file, tag, expression, condition, while_true, collation, options })?;
        }
        6 => {
            let name = paths::to_client(table.path());
            drop(table);
            let changes = FieldChanges { add: b"MORE,Char,3", ..Default::default() };
            let options = TableOptions { table_type: stage.table_type, ..Default::default() };
            return connection.restructure_table(&name, options, changes);
        }
        _ => return Ok(()),
    }
    exercise::append(&mut table, 3)
}
