//! Recovery beside other engines, power failures after a flush, and the log.

use std::fs;

use apace_storage::journal_path;

use crate::TYPES;
use crate::shop::{Shop, TABLES, add, contents, name, set};
use crate::simulated::{Fault, Machine};
use crate::workloads::{COMMIT, UPDATE};

/// Another engine knows nothing of journals.
fn as_another_engine<T>(shop: &Shop, work: impl FnOnce() -> T) -> T {
    let journals = TABLES.map(|table| journal_path(&shop.path_of(table)));
    let kept = journals.each_ref().map(|journal| fs::read(journal).inspect(|_| fs::remove_file(journal).unwrap()));
    let outcome = work();
    journals.iter().zip(kept).for_each(|(journal, bytes)| _ = bytes.map(|bytes| fs::write(journal, bytes).unwrap()));
    outcome
}

#[test]
fn what_another_engine_has_written_since_stays() {
    for (table_type, (workload, number)) in
        TYPES.into_iter().flat_map(|kind| [(kind, (UPDATE, 3)), (kind, (COMMIT, 1))])
    {
        let (start, machine, mut overtaken) = (Shop::new(table_type), Machine::new(), 0);
        for at in 0.. {
            let shop = start.copy();
            if !machine.run_until(Fault::Kill, at, || (workload.run)(&shop, false)).1 {
                break;
            }
            let write = || {
                let mut items = shop.open(&shop.connect(false)?, TABLES[0], false)?;
                items.rows()?.go_to_record(number)?;
                set(&mut items, ["", "mine", "my own note"])
            };
            if machine.run(|| as_another_engine(&shop, write)).is_ok() {
                let found = machine.run(|| contents(&mut shop.open_all(false).unwrap()));
                let found = found.unwrap_or_else(|fault| panic!("{table_type:?} at {at}: {fault}"));
                assert!(found[0].iter().any(|row| row[1..] == ["mine", "my own note"]), "{table_type:?} at {at}");
                let log = fs::read_to_string(shop.folder().join("apace-recovery.log")).unwrap_or_default();
                overtaken += u32::from(log.to_lowercase().contains("another program"));
            }
        }
        assert!(overtaken > 0, "{table_type:?}");
    }
}

#[test]
fn a_flushed_write_survives_a_power_failure() {
    for (table_type, seed) in TYPES.into_iter().flat_map(|kind| (0..6).map(move |seed| (kind, seed))) {
        let (shop, machine) = (Shop::new(table_type), Machine::new());
        let flushed = machine.run(|| {
            let mut cursors = shop.open_all(seed % 2 == 0).unwrap();
            set(&mut cursors[0], [&name(100), "up", "shorter"]).unwrap();
            add(&mut cursors[0], [&name(101), "new", "note"]).unwrap();
            cursors[0].rows().unwrap().flush().unwrap();
            contents(&mut cursors)
        });
        machine.lose_power(seed);
        assert_eq!(contents(&mut shop.open_all(false).unwrap()), flushed);
        shop.audit().unwrap();
    }
}
