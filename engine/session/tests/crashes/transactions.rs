//! What a transaction and its neighbours see, in every format.

use apace_session::{Connection, Cursor, TableType};
use apace_value::ace::AE_LOCK_FAILED;

use crate::TYPES;
use crate::shop::{Shop, TABLES, add, live_rows, name, set};

fn user(shop: &Shop) -> (Connection, Vec<Cursor>) {
    let connection = shop.connect(true).unwrap();
    let cursors = TABLES.map(|table| shop.open(&connection, table, false).unwrap());
    (connection, cursors.into())
}

fn go_to_name(cursor: &mut Cursor, wanted: &str) {
    let rows = cursor.rows().unwrap();
    let by_name = rows.orders().find(|open| open.order.definition().key_length > 100).unwrap().id;
    rows.select_order(by_name).unwrap();
    assert!(rows.seek(wanted.as_bytes(), apace_session::Seek::Hard).unwrap());
    rows.select_natural_order();
}

#[test]
fn random_work_is_private_until_its_commit_and_gone_after_its_rollback() {
    for (table_type, seed) in TYPES.into_iter().zip(0..) {
        let (shop, mut random) = (Shop::new(table_type), fastrand::Rng::with_seed(seed));
        let ((writer, mut own), (_reader, mut others)) = (user(&shop), user(&shop));
        let (transactions, mut committed) = (writer.transactions(), live_rows(&mut others));
        let (mut model, mut at_savepoint) = (committed.clone(), None);
        transactions.begin_explicitly();
        for step in 1000..1080 {
            let (table, new) =
                (random.usize(..2), [name(step), format!("k{}", step % 9), format!("n{step} ").repeat(9)]);
            let (cursor, rows) = (&mut own[table], &mut model[table]);
            match random.u32(..12) {
                0..4 => add(cursor, new.each_ref().map(String::as_str)).map(|()| rows.push(new)).unwrap(),
                4..7 if !rows.is_empty() => {
                    go_to_name(cursor, &rows.remove(random.usize(..rows.len()))[0]);
                    set(cursor, new.each_ref().map(String::as_str)).map(|()| rows.push(new)).unwrap();
                }
                7 if !rows.is_empty() => {
                    go_to_name(cursor, &rows.remove(random.usize(..rows.len()))[0]);
                    cursor.rows().and_then(|rows| rows.set_deleted(true).and_then(|()| rows.write_record())).unwrap();
                }
                8 => transactions.set_savepoint(b"here").map(|()| at_savepoint = Some(model.clone())).unwrap(),
                9 if let Some(earlier) = &at_savepoint => {
                    transactions.roll_back_to(b"HERE").map(|()| model.clone_from(earlier)).unwrap()
                }
                ending => {
                    match ending {
                        10 => transactions.roll_back().map(|()| model.clone_from(&committed)).unwrap(),
                        _ => transactions.commit().map(|()| committed.clone_from(&model)).unwrap(),
                    }
                    at_savepoint = None;
                    transactions.begin_explicitly();
                }
            }
            model.iter_mut().flatten().flatten().for_each(|text| text.truncate(text.trim_end().len()));
            model.iter_mut().for_each(|rows| rows.sort());
            assert!(live_rows(&mut own) == model, "{table_type:?}, step {step}: the writer");
            assert!(live_rows(&mut others) == committed, "{table_type:?}, step {step}: a reader");
        }
        drop((writer, own));
        assert!(live_rows(&mut others) == committed, "{table_type:?}: a connection that ends rolls back");
        shop.audit().unwrap();
    }
}

#[test]
fn a_written_row_stays_locked_until_the_outermost_end() {
    for table_type in TYPES {
        let shop = Shop::new(table_type);
        let ((writer, mut own), (_other, mut others)) = (user(&shop), user(&shop));
        let mut try_other = || set(&mut others[0], ["", "mine", ""]).map_err(|error| error.code());
        (0..2).for_each(|_| writer.transactions().begin_explicitly());
        set(&mut own[0], ["", "held", ""]).unwrap();
        writer.transactions().commit().unwrap();
        assert_eq!(try_other(), Err(AE_LOCK_FAILED));
        writer.transactions().commit().unwrap();
        assert_eq!(try_other(), Ok(()));
    }
}

/// The first column of the last statement's first row.
fn sql(connection: &Connection, text: &str) -> apace_value::Result<Option<i32>> {
    let mut statement = connection.statement();
    statement.prepare(text.as_bytes())?;
    statement.execute()?.map(|cursor| cursor.get_long(0)).transpose()
}

#[test]
fn sql_has_savepoints_and_a_failed_statement_leaves_nothing() {
    for table_type in [TableType::Vfp, TableType::Adt] {
        let shop = Shop::new(table_type);
        let [one, other] = [(); 2].map(|()| shop.connect(true).unwrap());
        sql(&one, "CREATE TABLE t (id INTEGER PRIMARY KEY)").unwrap();
        let sums = || [&one, &other].map(|user| sql(user, "SELECT COALESCE(SUM(id), 0) FROM t").unwrap().unwrap());
        sql(&one, "BEGIN TRANSACTION; INSERT INTO t VALUES (1); SAVEPOINT a; INSERT INTO t VALUES (20)").unwrap();
        assert_eq!(sums(), [21, 0]);
        sql(&one, "ROLLBACK TO SAVEPOINT a").unwrap();
        sql(&one, "INSERT INTO t SELECT 300 FROM system.iota UNION ALL SELECT 1 FROM system.iota").unwrap_err();
        assert_eq!(sums(), [1, 0]);
        sql(&one, "COMMIT WORK; SET TRANSACTION AUTOCOMMIT_OFF; INSERT INTO t VALUES (4)").unwrap();
        assert_eq!(sums(), [5, 1]);
        // The key is free until a commit takes it.
        sql(&other, "INSERT INTO t VALUES (4); INSERT INTO t VALUES (50)").unwrap();
        sql(&one, "COMMIT WORK").unwrap_err();
        assert_eq!(sums(), [55, 55]);
    }
}
