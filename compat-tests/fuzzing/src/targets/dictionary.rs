//! One of a dictionary's four files. An input is its number, a byte of options, and its bytes.

use std::fs;
use std::sync::LazyLock;

use apace_session::dictionary::Adoption;
use apace_session::{ConnectOptions, Connection, TableType, paths};
use apace_value::ace::*;

use super::files::{LATE, Victim, seeds};
use crate::damage::damage_file;
use crate::exercise::{self, Tolerate, query};
use crate::stage::SECURITY;
use crate::{Scratch, Stage, Target, connect};

/// With the least costs, and of no known password.
const CHEAP_HASH: &str = "$argon2id$v=19$m=8,t=1,p=1$c2FsdHNhbHQ$aGFzaGhhc2hoYXNoaGFzaA";

/// The options choose one group, as each statement reads the whole dictionary again.
const STATEMENTS: [&[&str]; 8] = [
    &["system.dictionary", "system.tables", "system.columns", "system.indexes", "system.indexfiles"],
    &["system.views", "system.storedprocedures", "system.functions", "system.triggers", "system.relations"],
    &["system.users", "system.usergroups", "system.usergroupmembers", "system.effectivepermissions", "system.links"],
    &["v", "EXECUTE PROCEDURE p(3)", "UPDATE t SET id = id + f(2)", "DELETE FROM t"],
    &["CREATE TABLE n (a INTEGER PRIMARY KEY)", "ALTER TABLE t ADD COLUMN more CHAR(2)", "DROP TABLE c"],
    &["EXECUTE PROCEDURE sp_CreateUser('bob', NULL, NULL)", "GRANT SELECT ON t TO bob", "DROP TRIGGER g"],
    &["EXECUTE PROCEDURE sp_GetColumns(NULL, NULL, NULL, NULL)", "EXECUTE PROCEDURE sp_DropUser('ann')"],
    &[],
];

static VICTIMS: LazyLock<Vec<Victim>> = LazyLock::new(|| {
    let own = |file: &str| (Stage::dictionary().clone(), file.to_owned());
    let fixture = |name: &str, file: &str| {
        let main = file.split('.').next().unwrap().to_owned() + ".add";
        (Stage::of_fixture(name, &main, TableType::Adt), file.to_owned())
    };
    let mut hashed = own(SECURITY);
    let text = hashed.0.files.get_mut(SECURITY).unwrap();
    *text = String::from_utf8_lossy(text).replace(" -\n", &format!(" {CHEAP_HASH}\n")).into();
    vec![
        own("d.add"),
        own("d.am"),
        own("d.ai"),
        own(SECURITY),
        hashed,
        fixture("dd-depot", "depot.add"),
        fixture("dd-depot", "depot.am"),
        fixture("dd-library", "library.add"),
        fixture("dd-payroll", "payroll.add"),
        fixture("dd-replicated", "app.add"),
    ]
});

pub static DICTIONARY: Target = Target {
    name: "dictionary",
    seeds: || seeds(&VICTIMS, &[0, 2, 4, 6, 8 | LATE, 10, 12, 14, 14 | LATE]),
    prepare: || _ = LazyLock::force(&VICTIMS),
    damage: damage_file,
    body: run,
};

fn run(scratch: &Scratch, input: &[u8]) {
    let [nth, options, bytes @ ..] = input else { return };
    let Some((stage, file)) = VICTIMS.get(usize::from(*nth)) else { return };
    let (path, damage) = (scratch.path().join(&stage.main), || fs::write(scratch.path().join(file), bytes).unwrap());
    stage.put_in(scratch.path());
    if options & LATE == 0 {
        damage();
    }
    let Some(connection) = connect(&path, TableType::Adt, true).tolerate() else {
        Adoption::open(&path).and_then(|adoption| adoption.holders()).tolerate();
        return;
    };
    scratch.cancel_slow_statements_of(&connection);
    if options & LATE != 0 {
        damage();
    }
    let statements = STATEMENTS[usize::from(options >> 1) % STATEMENTS.len()];
    for &text in statements {
        query(&connection, if text.contains(' ') { text.into() } else { format!("SELECT * FROM {text}") }.as_bytes());
    }
    if statements.is_empty() {
        use_tables(&connection);
        let as_ann = ConnectOptions { path: paths::to_client(&path), user: b"ann".into(), ..Default::default() };
        Connection::open(as_ann).tolerate().inspect(|ann| query(ann, b"SELECT k, name FROM c, t"));
    }
}

fn use_tables(connection: &Connection) {
    let names = connection.database().and_then(|database| database.find_objects(ADS_DD_TABLE_OBJECT, b""));
    for name in names.tolerate().into_iter().flatten().take(3) {
        let Some(mut table) = connection.open_own_table(&name).tolerate() else { continue };
        exercise::read_row(&mut table);
        exercise::update(&mut table, 1, 2).tolerate();
        exercise::append(&mut table, 1).tolerate();
        exercise::set_deleted(&mut table, 2, true).tolerate();
    }
}
