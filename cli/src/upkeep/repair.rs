//! `apace repair`.

use std::process::ExitCode;

use apace_session::upkeep::{Consent, Problem, Repaired, repair};

use super::{Bar, CANNOT, Orders, Target, finish, lines_of, status_of, unchecked};

#[derive(clap::Args)]
#[command(after_help = "\
The files of each table that it changes are first copied to apace-originals/ beside the table, with a full report.
Close the programs that use a damaged table. If a repair is interrupted, run it again.

Examples:
  apace repair /srv/data
  apace repair orders.dbf --index bydate.ntx

Exit status: 0 if all is sound now, 1 if a fault is left, 2 if a repair was refused or something could not be checked.")]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    orders: Orders,
    /// Give a table whose memo file is gone an empty one. All its memos become empty
    #[arg(long)]
    new_memo_file: bool,
    /// Go on even if most rows or memos would be emptied, or whole records after the end mark dropped
    #[arg(long)]
    force: bool,
}

pub fn run(Arguments { target, orders, new_memo_file, force }: &Arguments) -> ExitCode {
    let consent = Consent { new_memo_file: *new_memo_file, large_loss: *force };
    let repaired = repair(&target.path, &orders.hints(target), consent, &Bar::new("Repairing"));
    finish(repaired.map(|Repaired { mended, lost, left, originals }| {
        let mut lines: Vec<_> = mended.0.iter().map(|finding| format!("mended: {finding}")).collect();
        lines.extend(lost.0.iter().map(|finding| format!("lost: {finding}")).chain(lines_of(&left)));
        lines.extend(
            originals.iter().map(|folder| format!("The originals and a full report are in {}", folder.display())),
        );
        let [mended, lost] = [mended, lost].map(|findings| findings.count(|_| true));
        lines.push(format!(
            "Mended: {mended}. Losses: {lost}. Faults left: {}. Unchecked: {}.",
            left.faults(),
            unchecked(&left)
        ));
        (lines, if left.count(|problem| problem == Problem::Refused) > 0 { CANNOT } else { status_of(&left) })
    }))
}
