//! A consistent copy of tables that are in use. It is made while writers go on, and catches up while they wait.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use apace_dictionary::security_path;
use apace_storage::find_path;
use apace_storage::{INDEX_EXTENSIONS, has_extension};
use apace_table::Table;
use apace_table::upkeep::{Subject, while_still};
use apace_value::{Error, Result, ace};
use rayon::prelude::*;

use super::destination::{Destination, is_list, plain};
use super::inventory::{Inventory, is_journal};
use super::mirror::Mirror;
use super::{Finding, Findings, Hints, Problem, Watcher};

/// The vendor's header has no name for it.
const CANNOT_OPEN: u32 = 7008;
/// A backup starts again when a table or an index file comes or goes.
const MOST_STARTS: u32 = 3;
/// Of a table that still changes while Apace's writers wait.
const MOST_READINGS: u32 = 20;

#[derive(Debug)]
pub struct Backup {
    pub tables: usize,
    pub files: usize,
    pub bytes: u64,
    /// How long writers had to wait.
    pub pause: Duration,
    pub notes: Findings,
}

/// A table with its files.
#[derive(PartialEq)]
struct Member {
    subject: Subject,
    files: Vec<PathBuf>,
    /// How many of them, from the first on, hold its rows and memos.
    own_files: usize,
}

/// What there is to copy.
struct Plan {
    members: Vec<Member>,
    /// Open, one for each member.
    tables: Vec<Table>,
    other_files: Vec<PathBuf>,
    notes: Findings,
}

impl Plan {
    fn of(path: &Path, hints: &Hints) -> Result<Self> {
        let Inventory { tables: subjects, files, findings, .. } = Inventory::of(path, hints)?;
        if let Some(gap) = findings.0.iter().find(|finding| finding.problem == Problem::Unchecked) {
            return Err(Error::new(ace::AE_READ_FAILED, gap.to_string()));
        }
        let notes = findings.0.into_iter().filter(|finding| !finding.file.is_file());
        let notes = Findings(notes.map(|finding| Finding { problem: Problem::Remark, ..finding }).collect());
        let mut plan = Self { members: Vec::new(), tables: Vec::new(), other_files: files, notes };
        let mut taken = HashSet::new();
        for subject in subjects {
            match subject.open_shared() {
                Ok(table) => {
                    if table.layout().has_memos() && !table.file().lacks_memo_file() {
                        table.file().check_memo_file()?;
                    }
                    let mut files = subject.files(&table)?;
                    files.extend(Some(security_path(&subject.path)).filter(|file| file.is_file()));
                    files.retain(|file| taken.insert(plain(file)));
                    plan.members.push(Member {
                        subject,
                        own_files: table.file().paths().len().min(files.len()),
                        files,
                    });
                    plan.tables.push(table);
                }
                Err(error) if is_passing(&error) => return Err(error),
                // Apace does not write what it cannot open.
                Err(error) => {
                    let what = format!("copied as it is, without a lock. {}", error.detail());
                    plan.notes.add(Finding::new(Problem::Remark, &subject.path, what));
                    let companions = ["fpt", "dbt", "adm", "cdx", "adi"]
                        .map(|extension| find_path(&subject.path.with_extension(extension)));
                    let indexes =
                        subject.index_files.into_iter().chain(subject.likely_index_files).filter(|file| file.is_file());
                    plan.other_files.extend(companions.into_iter().flatten().chain(indexes).chain([subject.path]));
                }
            }
        }
        plan.other_files.retain(|file| !is_journal(file) && !is_list(file) && taken.insert(plain(file)));
        Ok(plan)
    }

    /// The deepest folder that has all the files, so that the paths between them hold in the copy.
    fn root(&self, source: &Path) -> Result<PathBuf> {
        let mut root = plain(source);
        if !source.is_dir() {
            root.pop();
        }
        for file in
            self.members.iter().flat_map(|member| &member.files).chain(&self.other_files).map(|file| plain(file))
        {
            while !file.starts_with(&root) {
                if !root.pop() {
                    return Err(Error::new(
                        ace::AE_INVALID_OPTION,
                        format!("{} lies on another drive", file.display()),
                    ));
                }
            }
        }
        Ok(root)
    }
}

/// Other programs may well be writing such a table: it is in use, say, or this process is out of descriptors.
fn is_passing(error: &Error) -> bool {
    [ace::AE_TABLE_NOT_SHARED, CANNOT_OPEN].contains(&error.code())
}

/// `destination` becomes a folder. With `may_replace` it may hold an earlier backup.
pub fn back_up(
    path: &Path,
    destination: &Path,
    may_replace: bool,
    hints: &Hints,
    watcher: &dyn Watcher,
) -> Result<Backup> {
    let path = find_path(path).unwrap_or(path.into());
    for _ in 0..MOST_STARTS {
        let plan = Plan::of(&path, hints)?;
        let destination = Destination::new(destination, &path, may_replace)?;
        if let Some(backup) = copy(&path, plan, &destination.draft, hints, watcher)? {
            return destination.finish().map(|()| backup);
        }
    }
    Err(Error::new(ace::AE_READ_FAILED, "Tables or index files kept coming and going during the backup"))
}

/// `None` if the plan is out of date.
fn copy(path: &Path, plan: Plan, folder: &Path, hints: &Hints, watcher: &dyn Watcher) -> Result<Option<Backup>> {
    let root = plan.root(path)?;
    let Plan { members, tables, other_files, mut notes } = plan;
    drop(tables);
    let place =
        |file: &PathBuf| plain(file).strip_prefix(&root).map_or_else(|_| folder.into(), |rest| folder.join(rest));
    let start = |file: &PathBuf| {
        let mut mirror = Mirror::new(file.clone(), place(file))?;
        match mirror.catch_up(watcher) {
            Err(error) if error.code() == ace::AE_NO_SUCH_FILE => Ok(std::fs::remove_file(&mirror.to).ok().and(None)),
            copied => copied.map(|_| Some(mirror)),
        }
    };
    let start_all =
        |files: &Vec<PathBuf>| files.iter().filter_map(|file| start(file).transpose()).collect::<Result<Vec<_>>>();
    let all = members.iter().flat_map(|member| &member.files).chain(&other_files);
    watcher.plan(all.filter_map(|file| file.metadata().ok()).map(|status| status.len()).sum());
    let mut others = start_all(&other_files)?;
    let mut mirrors: Vec<_> = members.iter().map(|member| start_all(&member.files)).collect::<Result<_>>()?;
    if mirrors.iter().zip(&members).any(|(mirrors, member)| mirrors.len() != member.files.len()) {
        return Ok(None);
    }
    // What has changed during the long first copy need not be written while writers wait. A failure will come again.
    mirrors.par_iter_mut().flatten().for_each(|mirror| _ = mirror.catch_up(&()));
    let (signs, now) = (signs_of_change(&members), Plan::of(path, hints)?);
    if now.members != members {
        return Ok(None);
    }
    let began = Instant::now();
    let unwritten = while_still(&now.tables, |unwritten| {
        if signs_of_change(&members) != signs && Plan::of(path, hints)?.members != members {
            return Ok(None);
        }
        mirrors.par_iter_mut().zip(&members).try_for_each(|(mirrors, member)| catch_up(mirrors, member))?;
        // An index whose name does not tell its table may still be one's.
        let mut indexes = others.iter_mut().filter(|other| has_extension(&other.from, INDEX_EXTENSIONS));
        indexes.try_for_each(|index| index.catch_up(&()).map(drop))?;
        Ok(Some(unwritten))
    })?;
    let (Some(unwritten), pause) = (unwritten, began.elapsed()) else { return Ok(None) };
    drop(now);
    for (Member { subject, files, own_files }, unwritten) in members.iter().zip(unwritten) {
        let is_index = |file: &&PathBuf| !has_extension(file, &["cpg", "security"]);
        let index_files = files[*own_files..].iter().filter(is_index).map(place).collect();
        let copy =
            Subject { path: place(&subject.path), index_files, likely_index_files: Vec::new(), ..subject.clone() };
        copy.settle_copy(&unwritten)?;
        if has_extension(&copy.path, &["add"]) {
            let named = Inventory::of(&copy.path, &Hints::default())?.tables;
            for outside in named
                .iter()
                .flat_map(|table| table.index_files.iter().chain([&table.path]))
                .filter(|file| !file.starts_with(folder))
            {
                let what = format!("its copy still leads to {}, which it names by a full path", outside.display());
                notes.add(Finding::new(Problem::Remark, &subject.path, what));
            }
        }
    }
    let all: Vec<_> = mirrors.iter().flatten().chain(&others).collect();
    all.par_iter().try_for_each(|mirror| mirror.finish())?;
    Ok(Some(Backup {
        tables: members.len(),
        files: all.len(),
        bytes: all.iter().map(|mirror| mirror.size).sum(),
        pause,
        notes,
    }))
}

/// The names in the tables' folders, and the times of dictionaries. They are quicker to get than a plan.
fn signs_of_change(members: &[Member]) -> BTreeMap<PathBuf, Option<SystemTime>> {
    let folders: HashSet<_> = members.iter().filter_map(|member| member.subject.path.parent()).collect();
    let entries = folders.into_iter().flat_map(|folder| Path::new(".").join(folder).read_dir()).flatten().flatten();
    let time_of = |file: &Path| has_extension(file, &["add"]).then(|| file.metadata().ok()?.modified().ok()).flatten();
    entries
        .map(|entry| entry.path())
        .filter(|file| !is_journal(file))
        .map(|file| (file.clone(), time_of(&file)))
        .collect()
}

/// A single write that had begun may still land in the rows or the memos, so those are read until two readings agree.
fn catch_up(mirrors: &mut [Mirror], member: &Member) -> Result<()> {
    let (own, others) = mirrors.split_at_mut(member.own_files);
    let any_changed = |mirrors: &mut [Mirror]| {
        mirrors.iter_mut().try_fold(false, |any, mirror| Ok::<_, Error>(mirror.catch_up(&())? | any))
    };
    for _ in 0..MOST_READINGS {
        if !any_changed(own)? {
            return any_changed(others).map(drop);
        }
    }
    let cause = "keeps changing. Another engine is writing it, or a program that has locked all of it";
    Err(Error::new(ace::AE_LOCK_FAILED, format!("{} {cause}", member.subject.path.display())))
}
