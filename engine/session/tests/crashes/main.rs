//! Each workload with a fault at each of its calls to the file system, in every format.

mod dictionary;
mod others;
mod shop;
mod simulated;
mod transactions;
mod workloads;

use std::fs;
use std::time::Duration;

use apace_session::TableType;

use crate::shop::{Contents, Shop, add, contents, name};
use crate::simulated::{Fault, Machine};
use crate::workloads::*;

const TYPES: [TableType; 4] = [TableType::Ntx, TableType::Cdx, TableType::Vfp, TableType::Adt];

/// Opens the tables until that succeeds, with a kill at a later write each time.
fn recover_with_kills(shop: &Shop, machine: Machine, exclusive: bool) {
    for sound_calls in 0.. {
        if !machine.run_until(Fault::Kill, sound_calls, || drop(shop.open_all(exclusive))).1 {
            break;
        }
    }
}

/// What the next program finds, which must also be able to write.
fn found_in(shop: &Shop, exclusive: bool) -> Result<Contents, String> {
    let mut cursors = shop.open_all(exclusive).map_err(|error| error.to_string())?;
    let found = contents(&mut cursors)?;
    add(&mut cursors[0], [&name(200), "z", "next"]).map_err(|error| error.to_string())?;
    drop(cursors);
    shop.audit()?;
    let litter = shop.files().into_iter().find(|file| file.to_string_lossy().contains(".apace"));
    litter.map_or(Ok(found), |file| Err(format!("{file:?} is left")))
}

struct Trial<'a> {
    workload: Workload,
    start: &'a Shop,
    exclusive: bool,
    before: Contents,
    after: Contents,
}

impl<'a> Trial<'a> {
    fn new(workload: Workload, start: &'a Shop, exclusive: bool) -> Self {
        let (machine, done) = (Machine::new(), start.copy());
        machine.run(|| (workload.run)(&done, exclusive)).unwrap();
        let [before, after] = [&start.copy(), &done].map(|shop| machine.run(|| found_in(shop, false)).unwrap());
        Self { workload, start, exclusive, before, after }
    }

    /// Whether the fault struck, or else which promise was broken. `meddle` comes between the fault and the recovery.
    fn run(&self, fault: Fault, at: u32, meddle: fn(&Shop)) -> Result<bool, String> {
        let (shop, machine) = (self.start.copy(), Machine::new());
        let has_witness = !self.exclusive && fault == Fault::Kill;
        let mut witness = has_witness.then(|| machine.run(|| shop.open_all(false)).unwrap());
        let (outcome, has_struck) = machine.run_until(fault, at, || (self.workload.run)(&shop, self.exclusive));
        if fault == Fault::PowerLoss {
            machine.lose_power(at.into());
        }
        meddle(&shop);
        let mut seen = Vec::new();
        if let Some(cursors) = &mut witness {
            let copy = shop.copy();
            std::thread::sleep(Duration::from_millis(1));
            seen.push(machine.run(|| contents(cursors)).map_err(|fault| format!("an open table: {fault}"))?);
            recover_with_kills(&copy, machine, false);
            seen.push(machine.run(|| found_in(&copy, false))?);
        } else {
            seen.push(machine.run(|| found_in(&shop, at.is_multiple_of(2)))?);
        }
        let has_stopped = has_struck && matches!(fault, Fault::Kill | Fault::PowerLoss);
        for found in seen {
            let (is_before, is_after) = (found == self.before, found == self.after);
            let holds = match &outcome {
                Ok(()) if !has_stopped || self.workload.promise == Promise::SurvivesPowerLoss => is_after,
                Err(_) if !has_stopped && !self.workload.may_fail_late => is_before,
                _ => is_before || is_after,
            };
            if !holds || outcome.is_err() && !has_struck {
                return Err(format!("{outcome:?}, and the rows are as before: {is_before}, as after: {is_after}"));
            }
        }
        Ok(has_struck)
    }
}

fn keeps_its_promises(workload: Workload) {
    let mut broken = Vec::new();
    for (nth, table_type) in TYPES.into_iter().enumerate() {
        let start = Shop::new(table_type);
        for exclusive in [true, false].into_iter().filter(|&exclusive| exclusive || workload.can_share) {
            let trial = Trial::new(workload, &start, exclusive);
            let mut faults = vec![Fault::Kill, Fault::FullDisk];
            faults.extend((workload.promise == Promise::SurvivesPowerLoss).then_some(Fault::PowerLoss));
            // Most calls are reads, so this fault is the slow one. The formats take turns with the two ways of opening.
            faults.extend((!workload.can_share || exclusive == (nth % 2 == 0)).then_some(Fault::Error));
            for fault in faults {
                for at in 0.. {
                    match trial.run(fault, at, |_| ()) {
                        Ok(true) => {}
                        Ok(false) => break,
                        Err(why) => {
                            broken.push(format!("{table_type:?}, exclusive: {exclusive}, {fault:?} at {at}: {why}"));
                            break;
                        }
                    }
                }
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

macro_rules! tests {
    ($($test:ident: $workload:expr,)*) => {
        $(#[test]
        fn $test() {
            keeps_its_promises($workload);
        })*
    };
}

tests! {
    an_append: APPEND,
    an_update: UPDATE,
    a_memo_in_place: MEMO_IN_PLACE,
    a_delete: DELETE,
    a_recall: RECALL,
    a_commit: COMMIT,
    a_rollback: ROLLBACK,
    a_pack: PACK,
    a_zap: ZAP,
    a_reindex: REINDEX,
    a_replaced_order: REPLACE_ORDER,
    a_restructure: RESTRUCTURE,
}

#[test]
fn without_recovery_the_promises_are_broken() {
    let remove_journals = |shop: &Shop| {
        shop.files()
            .iter()
            .filter(|file| file.extension().unwrap() == "apace")
            .for_each(|file| fs::remove_file(file).unwrap())
    };
    for table_type in TYPES {
        let start = Shop::new(table_type);
        for workload in [APPEND, UPDATE, COMMIT, PACK, REINDEX] {
            let trial = Trial::new(workload, &start, true);
            let last = (0..).map(|at| trial.run(Fault::Kill, at, remove_journals)).find(|outcome| *outcome != Ok(true));
            assert!(last.unwrap().is_err(), "{table_type:?}");
        }
    }
}
