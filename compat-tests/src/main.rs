//! The `run-cases` command.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use compat_tests::{
    Case, PlatformAnswers, Replay, Runner, Step, Suite, WORKER_FLAG, check_queries, check_sequences, diff_queries,
    load_cases, query_cases, record, sequence, serve, totals,
};
use regex_lite::Regex;

/// Checks an ACE library against recorded answers or another library, or records its answers.
#[derive(Parser)]
#[command(name = "run-cases")]
struct Options {
    /// The library to load
    library: PathBuf,
    /// .cases files, or folders of them
    #[arg(required_unless_present_any = ["required", "ratchet", "generated"])]
    paths: Vec<PathBuf>,
    /// Write the library's answers into the files
    #[arg(long, conflicts_with = "diff")]
    record: bool,
    /// On Windows: list the answers that are not the recorded ones in expectations/win32.answers or win64.answers
    #[arg(long, conflicts_with_all = ["record", "diff", "writer", "ratchet", "generated"])]
    record_platform: bool,
    /// Expect the answers that this library gives now, not the recorded ones
    #[arg(long, value_name = "LIBRARY")]
    diff: Option<PathBuf>,
    /// Run the project's cases that must pass
    #[arg(long, conflicts_with_all = ["paths", "record"])]
    required: bool,
    /// Run all the project's cases, and add the pending ones that pass to expectations/passing.txt
    #[arg(long, conflicts_with_all = ["paths", "record", "required", "diff", "writer", "only"])]
    ratchet: bool,
    /// Run so many random sequences of calls, against the model or with --diff against another library
    #[arg(long, value_name = "COUNT", group = "generated")]
    #[arg(conflicts_with_all = ["paths", "record", "required", "ratchet", "only"])]
    random: Option<u32>,
    /// Run so many random queries, with and without indexes and threads, or with --diff against another library
    #[arg(long, value_name = "COUNT", group = "generated")]
    #[arg(conflicts_with_all = ["paths", "record", "required", "ratchet", "only", "writer"])]
    queries: Option<u32>,
    /// The seed of the first random sequence or query
    #[arg(long, requires = "generated", default_value_t = 0)]
    seed: u32,
    /// Print the random sequences or queries as cases, and run nothing
    #[arg(long, requires = "generated")]
    print: bool,
    /// Replay traces on copies of this data folder, and report every difference
    #[arg(long, value_name = "FOLDER")]
    #[arg(conflicts_with_all = ["record", "required", "ratchet", "generated", "writer", "only", "fixtures", "at_least"])]
    replay: Option<PathBuf>,
    /// A file whose line N is the value of a trace's {passwordN}
    #[arg(long, value_name = "FILE", requires = "replay")]
    passwords: Option<PathBuf>,
    /// How long one library may take over a trace
    #[arg(long, value_name = "SECONDS", requires = "replay", default_value_t = 3600)]
    timeout: u64,
    /// Run only cases whose name matches
    #[arg(long, value_name = "REGEX")]
    only: Option<Regex>,
    /// Run one case in so many, and all that have an answer of this platform's own
    #[arg(long, value_name = "COUNT", conflicts_with_all = ["record", "record_platform", "ratchet", "generated"])]
    one_in: Option<NonZeroUsize>,
    /// Let a process serve cases until one may have changed a setting; this saves much time under Wine
    #[arg(long)]
    share_processes: bool,
    /// The program for each case's process, such as a script that starts an emulated run-cases
    #[arg(long, value_name = "PROGRAM")]
    worker_program: Option<PathBuf>,
    /// A line for every case's adslocal.cfg, such as ANSI_CHAR_SET=German; needs ACE_VENDOR_DIR
    #[arg(long, value_name = "KEY=VALUE")]
    site: Vec<String>,
    /// Another library, for the steps before `restart`; cases without one are left out
    #[arg(long, value_name = "LIBRARY")]
    writer: Option<PathBuf>,
    /// Run in FOLDER, through the server that has it at URL. With --required, leave out the cases for local connections
    #[arg(long, value_name = "FOLDER=URL", conflicts_with_all = ["record", "record_platform", "ratchet", "diff", "writer", "replay"])]
    served: Option<String>,
    /// One more folder of fixtures
    #[arg(long, value_name = "FOLDER")]
    fixtures: Vec<PathBuf>,
    /// Copy each case's files to FOLDER/CASE
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// The percentage of cases that must pass
    #[arg(long, value_name = "PERCENT", default_value_t = 100.0)]
    at_least: f64,
    /// Print the totals only
    #[arg(long)]
    quiet: bool,
}

fn main() -> ExitCode {
    let is_worker = std::env::args_os().nth(1).is_some_and(|argument| argument == WORKER_FLAG);
    match if is_worker { serve().map(|()| true) } else { run(&Options::parse()) } {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("run-cases: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(options: &Options) -> Result<bool> {
    if let Some(data) = &options.replay {
        return replay(options, data);
    }
    let mut runner =
        Runner::new(options.worker_program.as_ref().map_or_else(std::env::current_exe, std::path::absolute)?)?;
    let fixtures = options.fixtures.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
    runner.fixtures.splice(0..0, fixtures);
    runner.writer.clone_from(&options.writer);
    runner.shares_processes = options.share_processes;
    runner.keep.clone_from(&options.keep);
    runner.site = compat_tests::site::steps_for(&options.site);
    if let Some(mapping) = &options.served {
        runner = runner.served(mapping)?;
    }
    if options.ratchet {
        return ratchet(options, &runner);
    }
    if let Some(count) = options.random {
        return run_sequences(options, &runner, count.into());
    }
    if let Some(count) = options.queries {
        return run_queries(options, &runner, count.into());
    }
    let mut cases = select(options)?;
    let platform_answers = PlatformAnswers::of_this_platform()?;
    if options.record || options.record_platform {
        let faults = if options.record {
            record(&runner, &cases, &options.library)?
        } else {
            platform_answers.context("--record-platform is for Windows")?.record(&runner, &cases, &options.library)?
        };
        faults.iter().for_each(|fault| println!("{fault}"));
        println!("recorded {} cases, {} unusable", cases.len(), faults.len());
        return Ok(faults.is_empty());
    }
    let on_linux = options.served.is_some().then(|| cases.clone());
    platform_answers.iter().try_for_each(|answers| answers.apply(&mut cases))?;
    if let Some(one_in) = options.one_in {
        let mut turns = (0..one_in.get()).cycle();
        cases.retain(|case| turns.next() == Some(0) || platform_answers.iter().any(|answers| answers.has(case)));
    }
    let mut outcomes = runner.check(&cases, &options.library, options.diff.as_deref())?;
    // A Linux server does some steps of a Windows client, and answers them as Linux does.
    for outcome in outcomes.iter_mut().filter(|outcome| cfg!(windows) && !outcome.passed()) {
        if let Some(other) = on_linux.iter().flatten().find(|other| other.id() == outcome.case.id()) {
            let (mut either, answers) = (outcome.case.clone(), runner.run(outcome.case, &options.library)?);
            for ((step, on_linux), answer) in either.steps.iter_mut().zip(&other.steps).zip(&answers) {
                if on_linux.answer == *answer {
                    step.answer.clone_from(answer);
                }
            }
            outcome.difference = either.first_difference(&answers);
        }
    }
    if !options.quiet {
        outcomes.iter().flat_map(|outcome| &outcome.difference).for_each(|difference| println!("{difference}"));
    }
    println!("{}", totals(&outcomes));
    let passed = outcomes.iter().filter(|outcome| outcome.passed()).count();
    Ok(100.0 * passed as f64 >= options.at_least * cases.len() as f64)
}

fn replay(options: &Options, data: &std::path::Path) -> Result<bool> {
    let replay = Replay {
        worker: &std::env::current_exe()?,
        library: &options.library,
        reference: options.diff.as_deref(),
        data,
        passwords: options.passwords.as_deref(),
        keep: options.keep.as_deref(),
        timeout: std::time::Duration::from_secs(options.timeout),
    };
    replay.report(&select(options)?, !options.quiet, &mut std::io::stdout().lock())
}

fn run_sequences(options: &Options, runner: &Runner, count: u64) -> Result<bool> {
    let seeds = options.seed.into()..u64::from(options.seed) + count;
    if options.print {
        return print(seeds.map(sequence));
    }
    let differences = check_sequences(runner, seeds, &options.library, options.diff.as_deref())?;
    if !options.quiet {
        differences.iter().for_each(|difference| println!("{difference}"));
    }
    println!("{} of {count} sequences differ", differences.len());
    Ok(differences.is_empty())
}

fn run_queries(options: &Options, runner: &Runner, count: u64) -> Result<bool> {
    let seeds = options.seed.into()..u64::from(options.seed) + count;
    if options.print {
        return print(query_cases(seeds));
    }
    let differences = match &options.diff {
        Some(reference) => diff_queries(runner, seeds, &options.library, reference)?,
        None => {
            let found = check_queries(runner, seeds, &options.library)?;
            println!("{} queries gave rows, and {} used an index", found.with_rows, found.with_index);
            found.differences
        }
    };
    if !options.quiet {
        differences.iter().for_each(|difference| println!("{difference}"));
    }
    println!("{} differences in {count} queries", differences.len());
    Ok(differences.is_empty())
}

fn print(cases: impl Iterator<Item = Case>) -> Result<bool> {
    let mut output = std::io::stdout().lock();
    for case in cases {
        writeln!(output, "case {}", case.name)?;
        for step in case.prelude.into_iter().chain(case.steps) {
            writeln!(output, "  {}", [vec![step.text], step.answer].concat().join(" => "))?;
        }
    }
    Ok(true)
}

fn load_suite() -> Result<Suite> {
    let suite = Suite::load()?;
    suite.skipped().inspect(|skipped| println!("{skipped}"));
    Ok(suite)
}

fn select(options: &Options) -> Result<Vec<Case>> {
    let mut cases = load_cases(&options.paths)?;
    if let count @ 1.. = compat_tests::site::leave_out_unrunnable(&mut cases) {
        println!("skipped {count} cases that need the collation files of ACE_VENDOR_DIR");
    }
    if options.required {
        let suite = load_suite()?;
        cases.extend(suite.cases.into_iter().filter(|case| {
            suite.expectations.must_pass(case) && (options.served.is_none() || suite.expectations.can_be_served(case))
        }));
    }
    cases.retain(|case| options.only.as_ref().is_none_or(|only| only.is_match(&case.name)));
    cases.retain(|case| options.writer.is_none() || case.steps.iter().any(Step::is_restart));
    ensure!(!cases.is_empty(), "no case selected");
    Ok(cases)
}

fn ratchet(options: &Options, runner: &Runner) -> Result<bool> {
    let mut suite = load_suite()?;
    let cases = std::mem::take(&mut suite.cases);
    let outcomes = runner.check(&cases, &options.library, None)?;
    let violations = suite.expectations.violations(&outcomes);
    if !options.quiet {
        violations.iter().for_each(|violation| println!("{violation}"));
    }
    println!("{}", totals(&outcomes));
    println!("added {} cases to passing.txt; {} not as expected", suite.ratchet(&outcomes)?, violations.len());
    Ok(violations.is_empty())
}
