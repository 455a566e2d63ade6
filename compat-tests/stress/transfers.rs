//! Writers move amounts between the rows of two tables, and count their commits in a third. A reader sums the amounts.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use ace_loader::bindings::{ADS_NTX, AE_LOCK_FAILED};
use ace_loader::client::{Connection, Cursor, Refusal};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::TABLE_TYPES;
use crate::child::{Child, Role, Site, report, wait_for_parent};

const TABLES: [&CStr; 2] = [c"east", c"west"];
const CONNECTION_LOST: u32 = 6624;
const OPENING_AMOUNT: u32 = 1000;
const SUM: &CStr =
    c"SELECT SUM(amount), COUNT(*) FROM (SELECT amount FROM east UNION ALL SELECT amount FROM west) both";

/// In each table: few enough for writers to meet.
fn accounts(writers: u32) -> u32 {
    (2 * writers).max(20)
}

pub fn run(library: &Path, writers: u32, kills: u32, random: &mut Rng) -> Result<()> {
    // SQL keeps no NTX up to date.
    for (table_type, format) in TABLE_TYPES.into_iter().filter(|kind| kind.0 != ADS_NTX) {
        let folder = tempfile::tempdir()?;
        let mut site = Site::new(library, folder.path(), table_type);
        site.environment.push(("APACE_TRANSACTIONS".into(), "1".into()));
        let mut bank = Bank::open(site, writers, random)?;
        let mut auditor = bank.site.start(Role::Audit { writers })?;
        auditor.next::<()>()?;
        (0..kills).try_for_each(|_| bank.kill_one(random)).context(format)?;
        bank.kill_all()?;
        let (sums, commits) = bank.close(auditor).context(format)?;
        println!("{format}: {kills} kills, {commits} commits, none lost; the total was right in all {sums} sums");
    }
    Ok(())
}

pub struct Bank {
    pub site: Site,
    writers: Vec<Child>,
    /// For each writer: the commits that it has reported, and how often it has died.
    tallies: Vec<(u32, u32)>,
}

impl Bank {
    pub fn open(site: Site, writers: u32, random: &mut Rng) -> Result<Self> {
        site.start(Role::MakeAccounts { writers })?.finish::<()>()?;
        let start = |writer| site.start(Role::Transfer { writer, writers, seed: random.u64(..) });
        Ok(Self {
            writers: (0..writers).map(start).collect::<Result<_>>()?,
            tallies: vec![(0, 0); writers as usize],
            site,
        })
    }

    /// Soon after one of its commits. Another takes its place.
    pub fn kill_one(&mut self, random: &mut Rng) -> Result<()> {
        let nth = random.usize(..self.writers.len());
        self.writers[nth].next::<()>()?;
        sleep(Duration::from_micros(random.u64(..20_000)));
        let next = Role::Transfer { writer: nth as u32, writers: self.writers.len() as u32, seed: random.u64(..) };
        let commits = 1 + self.writers.remove(nth).kill::<()>()?.len() as u32;
        self.tallies[nth] = (self.tallies[nth].0 + commits, self.tallies[nth].1 + 1);
        self.writers.insert(nth, self.site.start(next)?);
        Ok(())
    }

    pub fn kill_all(&mut self) -> Result<()> {
        for (writer, tally) in self.writers.drain(..).zip(&mut self.tallies) {
            *tally = (tally.0 + writer.kill::<()>()?.len() as u32, tally.1 + 1);
        }
        Ok(())
    }

    /// Once their server is gone, each must fail by itself.
    pub fn outlive_server(&mut self) -> Result<()> {
        for (writer, tally) in self.writers.drain(..).zip(&mut self.tallies) {
            *tally = (tally.0 + writer.reports_until_end::<()>()?.len() as u32, tally.1 + 1);
        }
        Ok(())
    }

    /// Gives the number of the auditor's sums, and of the commits.
    pub fn close(self, auditor: Child) -> Result<(u32, u32)> {
        let (sums, stored): (u32, Vec<u32>) = auditor.finish()?;
        ensure!(stored.len() == self.tallies.len(), "a writer's count is gone");
        for (&stored, (reported, deaths)) in stored.iter().zip(self.tallies) {
            // A death may come between a commit and its report.
            ensure!(
                (reported..=reported + deaths).contains(&stored),
                "{reported} commits were reported, and {stored} are there"
            );
        }
        Ok((sums, stored.iter().sum()))
    }
}

pub fn make(connection: &Connection, writers: u32) -> Result<()> {
    for (name, rows, amount) in [
        (TABLES[0], accounts(writers), OPENING_AMOUNT),
        (TABLES[1], accounts(writers), OPENING_AMOUNT),
        (c"commits", writers, 0),
    ] {
        let table = connection.create_table(name, c"ID,Numeric,9,0;AMOUNT,Numeric,12,0")?;
        table.create_index(c"ID").and_then(|_| table.create_index(c"AMOUNT"))?;
        for id in 1..=rows {
            table.append().and_then(|()| table.set_number(1, id.into()))?;
            table.set_number(2, amount.into())?;
        }
        table.close()?;
    }
    report(&())
}

fn add(table: &Cursor, id: u32, amount: i32) -> Result<()> {
    ensure!(table.seek(table.order(c"ID")?, id.into())?, "account {id} is missing");
    table.lock()?;
    table.set_number(2, table.number(2)? + f64::from(amount))?;
    table.unlock()
}

/// Until it is killed. It reports each commit.
pub fn transfer(connection: &Connection, writer: u32, writers: u32, seed: u64) -> Result<()> {
    let (tables, commits) =
        ([connection.open_table(TABLES[0])?, connection.open_table(TABLES[1])?], connection.open_table(c"commits")?);
    let mut random = Rng::with_seed(seed);
    loop {
        let amount = random.i32(1..100);
        let outcome = connection.in_transaction(|| {
            for amount in [amount, -amount] {
                let (nth, id) = (random.usize(..2), random.u32(1..=accounts(writers)));
                let sql = format!("UPDATE {} SET amount = amount + {amount} WHERE id = {id}", TABLES[nth].to_str()?);
                if random.u32(..4) == 0 {
                    connection.execute(&CString::new(sql)?)
                } else {
                    add(&tables[nth], id, amount)
                }?;
            }
            add(&commits, writer + 1, 1)
        });
        match outcome {
            Err(error) if Refusal::is(&error, AE_LOCK_FAILED) => sleep(Duration::from_millis(1)),
            Err(error) if Refusal::is(&error, CONNECTION_LOST) => return Ok(()),
            outcome => outcome.and_then(|()| report(&()))?,
        }
    }
}

/// Reports how often it has summed, and then each writer's stored count of commits.
pub fn audit(connection: &Connection, writers: u32) -> Result<()> {
    let (told_to_stop, mut sums) = (std::thread::spawn(wait_for_parent), 0u32);
    report(&())?;
    loop {
        let (is_last, result) = (told_to_stop.is_finished(), connection.query(SUM)?);
        let found = [result.number(1)?, result.number(2)?];
        ensure!(
            found == [2 * accounts(writers) * OPENING_AMOUNT, 2 * accounts(writers)].map(f64::from),
            "the sum and the count are {found:?}"
        );
        result.close()?;
        sums += 1;
        if is_last {
            break;
        }
    }
    let (commits, mut stored) = (connection.open_table(c"commits")?, Vec::new());
    while !commits.at_end()? {
        stored.push(commits.number(2)? as u32);
        commits.skip(1)?;
    }
    report(&(sums, stored))
}
