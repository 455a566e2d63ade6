//! Finding a table's index files, and for each order the settings that explain its keys.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_storage::index::{IndexFile, IndexFormat, Tag};
use apace_storage::{Dialect, Files, Sharing, find_path};
use apace_value::{DateFormat, Result, ace};
use rayon::prelude::*;

use super::{Finding, Findings, ListedFile, Problem, Subject, Watcher, is_same_file};
use crate::index::{Inspection, Verdict};
use crate::recovery::IndexSentry;
use crate::{ExpressionSettings, OpenOptions, Table, TableType, TextMode};

/// Those of xBase's `SET DATE`, with and without the century.
const DATE_PATTERNS: [&str; 14] = [
    "MM/DD/YY",
    "DD/MM/YY",
    "DD/MM/CCYY",
    "DD.MM.YY",
    "DD.MM.CCYY",
    "DD-MM-YY",
    "DD-MM-CCYY",
    "YY.MM.DD",
    "CCYY.MM.DD",
    "YY/MM/DD",
    "CCYY/MM/DD",
    "MM-DD-YY",
    "MM-DD-CCYY",
    "CCYY-MM-DD",
];

pub(super) struct Found {
    pub path: PathBuf,
    is_certain: bool,
    pub file: Result<Arc<IndexFile>>,
}

pub(super) struct Checked {
    pub path: PathBuf,
    /// Of the file as a whole.
    pub own: Findings,
    pub orders: Vec<(Inspection, Verdict)>,
}

impl Checked {
    pub fn findings(&self) -> Findings {
        let of_orders = self.orders.iter().flat_map(|(_, verdict)| &verdict.findings.0);
        Findings(self.own.0.iter().chain(of_orders).cloned().collect())
    }
}

impl Subject {
    /// Each once, with whether it is known to be this table's.
    pub(super) fn index_paths(&self, table: &Table) -> Result<Vec<(PathBuf, bool)>> {
        let file = table.file();
        let unflagged = || find_path(&file.path().with_extension("cdx")).filter(|_| !table.layout().is_adt);
        let certain = file.flagged_index()?.or_else(unflagged).into_iter().chain(self.index_files.iter().cloned());
        let mut paths: Vec<(PathBuf, bool)> = Vec::new();
        for (path, is_certain) in
            certain.map(|path| (path, true)).chain(self.likely_index_files.iter().map(|path| (path.clone(), false)))
        {
            let path = find_path(&path).unwrap_or(path);
            if !paths.iter().any(|known| is_same_file(&known.0, &path)) {
                paths.push((path, is_certain));
            }
        }
        Ok(paths)
    }

    pub(super) fn listed(&self, index: &Path) -> Option<&ListedFile> {
        self.listed_files.iter().find(|listed| is_same_file(&listed.path, index))
    }

    /// `is_guarded` keeps Apace's writers out during each read, which takes a journal that works.
    pub(super) fn open_index_files(&self, table: &Table, is_guarded: bool) -> Result<Vec<Found>> {
        let open = |(path, is_certain): (PathBuf, bool)| {
            let guard = |file: IndexFile| {
                if is_guarded { file.guarded_by(Box::new(IndexSentry(table.file().clone()))) } else { file }
            };
            Found { file: IndexFile::open(&Files, &path, Sharing::Shared).map(guard).map(Arc::new), path, is_certain }
        };
        Ok(self.index_paths(table)?.into_iter().map(open).collect())
    }

    pub(super) fn check_index_files(
        &self,
        table: &Table,
        files: Vec<Found>,
        watcher: &dyn Watcher,
    ) -> Result<Vec<Checked>> {
        files.into_par_iter().map(|found| self.check_index_file(table, found, watcher)).collect()
    }

    fn check_index_file(
        &self,
        table: &Table,
        Found { path, is_certain, file }: Found,
        watcher: &dyn Watcher,
    ) -> Result<Checked> {
        let alone =
            |finding: Finding| Ok(Checked { path: path.clone(), own: Findings(vec![finding]), orders: Vec::new() });
        let whole = |problem, what: &str| alone(Finding::new(problem, &path, what));
        let has_extension = |wanted: &[&str]| {
            path.extension().is_some_and(|own| wanted.iter().any(|one| own.eq_ignore_ascii_case(one)))
        };
        let listed = file.and_then(|file| Ok((file.audit_directory()?, file.tags()?, file)));
        let (tags, file) = match listed {
            Ok((None, tags, file)) => (tags, file),
            Ok((Some(fault), ..)) => {
                return alone(
                    Finding::new(Problem::IndexFile, &path, format!("in the list of its tags, {}", fault.what))
                        .at(fault.offset),
                );
            }
            Err(_) if has_extension(&["mdx", "nsx", "dcx"]) => {
                return whole(Problem::Unchecked, "Apace does not read this format");
            }
            // FoxBASE's IDX is another format of that name.
            Err(error) if !is_certain && has_extension(&["idx"]) => return whole(Problem::Unchecked, error.detail()),
            Err(error) if [ace::AE_DAMAGED_INDEX, ace::AE_NO_SUCH_FILE].contains(&error.code()) => {
                return whole(Problem::IndexFile, error.detail());
            }
            Err(error) => return whole(Problem::Unchecked, error.detail()),
        };
        if file.format().is_adi() != table.layout().is_adt {
            return whole(
                if is_certain { Problem::Unchecked } else { Problem::Remark },
                "it is an index for another type of table",
            );
        }
        let mut listed =
            self.listed(&path).into_iter().flat_map(|listed| &listed.orders).filter(|_| file.format().is_compound());
        let lacking = listed.find(|name| tags.iter().all(|tag| !tag.definition.name.eq_ignore_ascii_case(name)));
        let lack = |name: &Vec<u8>| format!("it lacks order {}, which the dictionary lists", name.escape_ascii());
        let own =
            Findings(lacking.map(|name| Finding::new(Problem::MissingOrder, &path, lack(name))).into_iter().collect());
        watcher.plan(u64::from(table.file().snapshot()?.rows) * tags.len() as u64);
        let orders: Vec<_> =
            tags.into_par_iter().map(|tag| self.check_order(table, &file, tag, watcher)).collect::<Result<_>>()?;
        let lacks_fields =
            |(order, _): &(Inspection, Verdict)| order.obstacle().is_some_and(|error| error.code() < 4000);
        // A table that is cut off leaves many extra keys, but no wrong ones.
        let disagrees = |verdict: &Verdict| match verdict.sound_keys {
            0 => verdict.contradictions() > 0,
            sound => verdict.findings.count(|problem| problem == Problem::WrongKey) > sound,
        };
        let is_foreign = |order: &(Inspection, Verdict)| lacks_fields(order) || disagrees(&order.1);
        let has_own_name =
            path.file_stem().zip(self.path.file_stem()).is_some_and(|(one, other)| one.eq_ignore_ascii_case(other));
        if !is_certain && !has_own_name && orders.iter().all(is_foreign) {
            let table = self.path.file_name().unwrap_or_default().display();
            return match orders.iter().all(lacks_fields) {
                true => whole(
                    Problem::Remark,
                    &format!("not checked: it is no index of {table}. Give its table, with --index"),
                ),
                false => whole(
                    Problem::Unchecked,
                    &format!("most of its keys are not those of {table}. If it is that table's, name it with --index"),
                ),
            };
        }
        Ok(Checked { path: path.clone(), own, orders })
    }

    /// Under the settings that explain its keys best.
    fn check_order(
        &self,
        table: &Table,
        file: &Arc<IndexFile>,
        tag: Tag,
        watcher: &dyn Watcher,
    ) -> Result<(Inspection, Verdict)> {
        let first =
            self.inspection(table, file, &tag, self.text.unwrap_or_default(), &ExpressionSettings::default())?;
        let verdict = first.run(&|rows| watcher.advance(rows.into()))?;
        let mut best = (first, verdict);
        for (text, settings) in self.other_settings(&best.0) {
            if best.1.doubts() == [0; 4] {
                break;
            }
            let other = self.inspection(table, file, &tag, text, &settings)?;
            let verdict = other.run(&|_| ())?;
            if other.obstacle().is_none() && verdict.doubts() < best.1.doubts() {
                best = (other, verdict);
            }
        }
        Ok(best)
    }

    pub(super) fn inspection(
        &self,
        table: &Table,
        file: &Arc<IndexFile>,
        tag: &Tag,
        text: TextMode,
        settings: &ExpressionSettings,
    ) -> Result<Inspection> {
        let table_type = match (tag.format, table.file().dialect()) {
            (IndexFormat::Ntx, _) => TableType::Ntx,
            (_, Dialect::VisualFoxPro) => TableType::Vfp,
            _ => table.options().table_type,
        };
        let table = Table::over(table.file().clone(), OpenOptions { table_type, text, ..table.options() })?;
        let mut inspection = Inspection::new(table, file.clone(), tag.clone(), settings, file.is_marked_selective()?);
        inspection.is_partial |=
            self.partial_orders.iter().any(|name| name.eq_ignore_ascii_case(inspection.order.name()));
        Ok(inspection)
    }

    /// No file says which its program had.
    fn other_settings(&self, first: &Inspection) -> Vec<(TextMode, ExpressionSettings)> {
        let definition = first.order.definition();
        let source = [&definition.expression[..], &definition.condition].concat().to_ascii_uppercase();
        let has = |word: &[u8]| source.windows(word.len()).any(|own| own == word);
        let usual = ExpressionSettings::default();
        let mut settings = vec![usual.clone()];
        if first.uses_text() && [&b"="[..], b"<", b">", b"#"].into_iter().any(has) {
            settings.push(ExpressionSettings { exact: true, ..usual.clone() });
        }
        for pattern in DATE_PATTERNS.iter().filter(|_| has(b"DTOC") || has(b"CTOD")) {
            let mut date_format = DateFormat::default();
            if date_format.set_pattern(pattern.as_bytes()).is_ok() {
                settings.push(ExpressionSettings { date_format, ..usual.clone() });
            }
        }
        let may_be_oem = self.text.is_none()
            && !first.table.layout().is_adt
            && (first.uses_text() || first.order.format() == IndexFormat::Ntx);
        let texts = [self.text.unwrap_or_default()].into_iter().chain(may_be_oem.then_some(TextMode::Oem));
        texts.flat_map(|text| settings.iter().map(move |settings| (text, settings.clone()))).skip(1).collect()
    }
}
