//! `apace verify`.

use std::process::ExitCode;

use apace_session::upkeep::{Report, verify};

use super::{Bar, Orders, Target, finish, lines_of, status_of, unchecked};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  apace verify /srv/data
  apace verify shop.add
  apace verify orders.dbf --index bydate.ntx --index byname.ntx

Exit status: 0 if all is sound, 1 if there is a fault, 2 if something could not be checked.")]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    orders: Orders,
}

pub fn run(Arguments { target, orders }: &Arguments) -> ExitCode {
    let report = verify(&target.path, &orders.hints(target), &Bar::new("Checking"));
    finish(report.map(|Report { tables, findings }| {
        let summary = format!("Tables: {tables}. Faults: {}. Unchecked: {}.", findings.faults(), unchecked(&findings));
        (lines_of(&findings).chain([summary]).collect(), status_of(&findings))
    }))
}
