//! Rounds of: a writer is killed, the library recovers, and every finished write must be there.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::TABLE_TYPES;
use crate::child::{Child, Role, Site};
use crate::ledger::{Progress, Rows};

/// Then a new table starts, so that reading it stays quick.
const ROUNDS_A_TABLE: u32 = 10;

struct Ledger {
    site: Site,
    vendor: Option<Site>,
    rows: Rows,
    next_id: u32,
    finished_writes: usize,
}

pub fn run(library: &Path, rounds: u32, random: &mut Rng) -> Result<()> {
    let (vendor, mut writes, mut recoveries) = (ace_loader::vendor_library()?, 0, 0);
    let rounds_a_table = ROUNDS_A_TABLE.min(rounds.div_ceil(TABLE_TYPES.len() as u32));
    for (first, (table_type, format)) in
        (0..rounds).step_by(rounds_a_table.max(1) as usize).zip(TABLE_TYPES.into_iter().cycle())
    {
        let folder = tempfile::tempdir()?;
        let site = Site::new(library, folder.path(), table_type);
        site.start(Role::MakeLedger)?.finish::<()>()?;
        let vendor = vendor.as_ref().map(|vendor| Site::new(vendor, folder.path(), table_type));
        let mut ledger = Ledger { site, vendor, rows: Rows::new(), next_id: 1, finished_writes: 0 };
        for round in first..rounds.min(first + rounds_a_table) {
            if let Err(error) = ledger.survive_a_kill(round, random) {
                return Err(error.context(format!("round {round}, {format}, in {}", folder.keep().display())));
            }
        }
        writes += ledger.finished_writes;
        recoveries +=
            std::fs::read_to_string(folder.path().join("apace-recovery.log")).unwrap_or_default().lines().count();
    }
    let witness =
        if vendor.is_some() { "the vendor's library agrees" } else { "skipped the vendor: ACE_VENDOR_DIR is not set" };
    println!("{rounds} kills, {recoveries} recoveries, {writes} finished writes, none lost; {witness}");
    Ok(())
}

fn reader(site: &Site) -> Result<Child> {
    let mut reader = site.start(Role::ReadLedger)?;
    reader.next().map(|()| reader)
}

impl Ledger {
    fn survive_a_kill(&mut self, round: u32, random: &mut Rng) -> Result<()> {
        let is_exclusive = round % 2 == 1;
        let open_meanwhile = round.is_multiple_of(4).then(|| reader(&self.site)).transpose()?;
        let mut writer =
            self.site.start(Role::WriteLedger { is_exclusive, first_id: self.next_id, seed: random.u64(..) })?;
        let mut progress = (0..random.u32(1..100)).map(|_| writer.next()).collect::<Result<Vec<Progress>>>()?;
        sleep(Duration::from_micros(random.u64(..2000)));
        progress.extend(writer.kill::<Progress>()?);
        if open_meanwhile.is_none() && random.bool() {
            let recoverer = self.site.start(Role::ReadLedger)?;
            sleep(Duration::from_micros(random.u64(..10_000)));
            recoverer.kill::<()>()?;
        }

        let mut if_last_is_whole = self.rows.clone();
        for step in progress {
            match step {
                Progress::Begins(id, Some(version)) => {
                    if_last_is_whole.insert(id, version);
                    self.next_id = self.next_id.max(id + 1);
                }
                Progress::Begins(id, None) => _ = if_last_is_whole.remove(&id),
                Progress::Finished if self.rows != if_last_is_whole => {
                    self.rows.clone_from(&if_last_is_whole);
                    self.finished_writes += 1;
                }
                Progress::Finished => {}
            }
        }
        let found: Rows = open_meanwhile.map_or_else(|| reader(&self.site), Ok)?.finish()?;
        ensure!(found == self.rows || found == if_last_is_whole, "a finished write is lost, or another has appeared");
        self.rows = found;
        let Some(vendor) = &self.vendor else { return Ok(()) };
        let seen: Rows = reader(vendor).and_then(Child::finish).context("the vendor's library")?;
        ensure!(seen == self.rows, "the vendor's library finds other rows");
        Ok(())
    }
}
