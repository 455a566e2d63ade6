//! One order against the rows.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use apace_storage::index::{Content, Freshness, IndexFile, Tag, Tree};
use apace_storage::survey::{Finding, Findings, MOST_LISTED, Problem, quoted};
use apace_value::{Error, FieldType, Result, ace};

use super::IndexOrder;
use super::other_language::could_follow_another;
use crate::{ExpressionSettings, Table};

const ROWS_A_REPORT: u32 = 4096;
/// Another engine writes a row's keys before the row. A fault of a locked row counts only if it lasts this long.
const WRITERS_TIME: Duration = Duration::from_millis(100);
/// More suspects than this are no writer's work in progress, so their keys need not be kept for a second look.
const MOST_SUSPECTS: usize = 1 << 20;

/// In the words of a tree's fault.
const OUT_OF_ORDER: &str = "out of order";

/// In place of a key's hash.
const NO_KEY: u64 = 0;
const IS_FOUND: u64 = 1;

/// An order, under one guess at the settings of the program that keeps it.
pub(crate) struct Inspection {
    pub table: Table,
    pub order: IndexOrder,
    /// It was built for some of the rows, so no key counts as missing.
    pub is_partial: bool,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub findings: Findings,
    /// The keys that agree with their rows.
    pub sound_keys: u64,
    has_busy_rows: bool,
}

impl Verdict {
    /// The keys that are there, and should not be.
    pub fn contradictions(&self) -> u64 {
        self.findings.count(|problem| matches!(problem, Problem::WrongKey | Problem::ExtraKey))
    }

    /// Less speaks for the settings. That a broken tree lacks keys says nothing about them.
    pub fn doubts(&self) -> [u64; 4] {
        let [broken, unchecked] =
            [Problem::Tree, Problem::Unchecked].map(|wanted| self.findings.count(|problem| problem == wanted));
        [self.contradictions(), broken, if broken > 0 { 0 } else { self.findings.faults() }, unchecked]
    }
}

impl Inspection {
    pub fn new(table: Table, file: Arc<IndexFile>, tag: Tag, settings: &ExpressionSettings, is_partial: bool) -> Self {
        // Harbour's mark of a partial order is Visual FoxPro's of a nullable key.
        let is_marked = tag.definition.is_nullable && table.file().dialect() != apace_storage::Dialect::VisualFoxPro;
        Self { order: IndexOrder::bind(&table, file, tag, settings, false), table, is_partial: is_partial || is_marked }
    }

    pub fn finding(&self, problem: Problem, what: impl Into<String>) -> Finding {
        let order = Some(self.order.name().escape_ascii().to_string());
        Finding { order, ..Finding::new(problem, self.order.path(), what) }
    }

    /// Why the keys of the rows cannot be worked out.
    pub fn obstacle(&self) -> Option<&Error> {
        self.order.keys.as_ref().err()
    }

    pub fn uses_text(&self) -> bool {
        self.order.keys.as_ref().is_ok_and(|keys| keys.uses_text())
    }

    /// A record whose key cannot be worked out got none.
    pub(super) fn due_key(&self, record: &[u8], number: u32) -> Option<Vec<u8>> {
        let layout = self.table.layout();
        if layout.is_adt && layout.is_deleted(record) {
            None
        } else {
            self.order.entry_for(record, number).unwrap_or(None)
        }
    }

    /// The rows are read while writers go on. They wait while the tree is read, and the rows that differ are read again.
    pub fn run(&self, advance: &dyn Fn(u32)) -> Result<Verdict> {
        if let Some(obstacle) = self.obstacle() {
            advance(self.table.file().snapshot()?.rows);
            return if self.order.marks_deleted_rows() { self.check_bits() } else { self.without_keys(obstacle) };
        }
        let hasher = RandomState::new();
        let hash = |key: &[u8]| hasher.hash_one(key).max(IS_FOUND + 1);
        let (file, mut due) = (self.table.file(), Vec::new());
        let rows = file.snapshot()?.rows;
        let no_room = |_| Error::new(ace::AE_ALLOCATION_FAILED, "A hash for each record does not fit in memory");
        due.try_reserve_exact(rows as usize).map_err(no_room)?;
        file.for_each_record(0..rows, |row, record| {
            if (row + 1).is_multiple_of(ROWS_A_REPORT) {
                advance(ROWS_A_REPORT);
            }
            due.push(self.due_key(record, row + 1).map_or(NO_KEY, |key| hash(&key)));
            Ok(())
        })?;
        advance(rows % ROWS_A_REPORT);
        let look =
            || self.order.file.read(&self.order.tag, Freshness::Latest, |tree| self.compare(tree, due.clone(), &hash));
        let mut verdict = look()?;
        if verdict.has_busy_rows {
            std::thread::sleep(WRITERS_TIME);
            let earlier = std::mem::replace(&mut verdict, look()?);
            verdict.findings.keep_those_in(&earlier.findings);
        }
        if verdict.findings.count(|problem| problem == Problem::WrongKey) > verdict.sound_keys && self.has_other_width()
        {
            let what = "its keys are not checked. Its program gives the expression another width than Apace does";
            verdict.findings.0.retain(|finding| finding.problem == Problem::Tree);
            verdict.findings.add(self.finding(Problem::Unchecked, what));
        }
        Ok(verdict)
    }

    /// FoxPro's `STR` of an integer has 10 characters, for one, and the vendor's 11.
    fn has_other_width(&self) -> bool {
        let (Ok(keys), blank) = (&self.order.keys, self.table.layout().blank_record()) else { return false };
        let stored = self.order.definition().key_length - usize::from(keys.format.is_nullable);
        let is_text = keys.format.kind() == FieldType::Char && !keys.stores_weights;
        is_text && keys.expression.key_width(&blank, 1).is_ok_and(|width| width > stored)
    }

    fn without_keys(&self, obstacle: &Error) -> Result<Verdict> {
        let (mut verdict, order) = (Verdict::default(), &self.order);
        let cause = obstacle
            .detail()
            .split_once(&format!("{}: ", order.path().display()))
            .map_or(obstacle.detail(), |parts| parts.1);
        verdict.findings.add(self.finding(Problem::Unchecked, format!("its keys are not checked. {cause}")));
        if order.definition().content == Content::Keys {
            let fault = order.file.read(&order.tag, Freshness::Latest, |tree| tree.audit(|_, _| Ok(())))?;
            // Without the keys' type and collation, their order is not known.
            if let Some(fault) = fault.filter(|fault| !fault.what.contains(OUT_OF_ORDER)) {
                verdict.findings.add(self.finding(Problem::Tree, fault.what).at(fault.offset));
            }
        }
        Ok(verdict)
    }

    fn compare(&self, tree: &mut Tree, mut due: Vec<u64>, hash: &dyn Fn(&[u8]) -> u64) -> Result<Verdict> {
        let (order, mut verdict) = (&self.order, Verdict::default());
        let is_unique = order.tag.drops_duplicates() || order.is_candidate() && !order.is_custom();
        // Each with the keys that the order has for it, apart from one that was due.
        let (mut suspects, mut unkept) = (BTreeMap::<u32, Vec<Vec<u8>>>::new(), 0);
        let (mut taken, mut duplicates) = (HashSet::new(), Findings::default());
        let fault = tree.audit(|key, number| {
            let own = hash(key);
            if is_unique && !taken.insert(own) {
                let what = format!("another record has the key {} too, and the order is unique", quoted(key));
                duplicates.add(self.finding(Problem::DuplicateKey, what).of_record(number));
            }
            match due.get_mut((number as usize).wrapping_sub(1)) {
                Some(due) if *due == own => (*due, verdict.sound_keys) = (IS_FOUND, verdict.sound_keys + 1),
                _ if suspects.len() >= MOST_SUSPECTS => unkept += 1,
                _ => suspects.entry(number).or_default().push(key.to_vec()),
            }
            Ok(())
        })?;
        if let Some(fault) = fault.or_else(|| tree.cut_page()) {
            verdict.findings.add(self.finding(Problem::Tree, fault.what).at(fault.offset));
        }
        let (file, mut unheld) = (self.table.file(), 0);
        let (rows, mut record) = (file.snapshot()?.rows, vec![0; self.table.layout().record_length]);
        let lacking = (1..).zip(&due).filter(|&(number, &due)| due > IS_FOUND && !suspects.contains_key(&number));
        let lacking = lacking.filter(|&(_, due)| {
            unheld += u64::from(order.tag.drops_duplicates() && !self.is_partial && taken.insert(*due));
            !(order.is_selective() || self.is_partial)
        });
        let none = Vec::new();
        let all =
            suspects.iter().map(|(&number, held)| (number, held)).chain(lacking.map(|(number, _)| (number, &none)));
        for (number, held) in all {
            let is_there = (1..=rows).contains(&number);
            if is_there {
                file.read_records(number - 1, &mut record)?;
            }
            let was_found = due.get((number as usize).wrapping_sub(1)) == Some(&IS_FOUND);
            let Some((problem, key, what)) = self.judge(is_there.then_some(&record[..]), number, held, was_found)?
            else {
                continue;
            };
            let mut finding = self.finding(problem, what).of_record(number);
            if verdict.findings.count(|own| own == problem) < MOST_LISTED as u64 {
                finding.offset = tree.offset_of(&key, number)?;
                verdict.has_busy_rows |= is_there && file.is_row_in_use(number - 1)?;
            }
            verdict.findings.add(finding);
        }
        if unkept > 0 {
            verdict
                .findings
                .add(Finding { more: unkept - 1, ..self.finding(Problem::WrongKey, "a key is not its record's") });
        }
        if unheld > 0 && verdict.findings.faults() == 0 {
            let what = format!(
                "it lacks {unheld} keys, as a unique order does once the record that stood for a key has changed"
            );
            verdict.findings.add(self.finding(Problem::Remark, what));
        }
        verdict.findings.0.extend(duplicates.0);
        let is_only_unsorted = verdict.findings.faults() == 1 && verdict.findings.0[0].what.contains(OUT_OF_ORDER);
        if is_only_unsorted && self.uses_text() && could_follow_another(tree, verdict.sound_keys)? {
            let what = "its keys are right, but sorted by another language. Give adslocal.cfg the ANSI_CHAR_SET and OEM_CHAR_SET of its program";
            verdict.findings.0[0] = self.finding(Problem::Unchecked, what);
        }
        Ok(verdict)
    }

    /// What is wrong with a record that has these keys, and the key in question.
    fn judge(
        &self,
        record: Option<&[u8]>,
        number: u32,
        held: &[Vec<u8>],
        was_found: bool,
    ) -> Result<Option<(Problem, Vec<u8>, String)>> {
        let file = self.table.file();
        let extra = |key: &Vec<u8>, why: &str| {
            Some((Problem::ExtraKey, key.clone(), format!("it has the key {}, {why}", quoted(key))))
        };
        let Some(record) = record else {
            return Ok(held.first().and_then(|key| extra(key, "and the table has no such record")));
        };
        // A program may give a custom order any keys.
        if self.order.is_custom() {
            return Ok(None);
        }
        Ok(match (self.due_key(record, number), held) {
            (_, [key, ..]) if was_found => extra(key, "besides its own"),
            (_, [_, key, ..]) => extra(key, "and another"),
            (None, [key]) => extra(key, "and should have none"),
            (None, []) => None,
            (Some(due), [key]) if due == *key => None,
            (Some(due), [key]) => Some((
                Problem::WrongKey,
                key.clone(),
                format!("it has the key {}, and should have {}", quoted(key), quoted(&due)),
            )),
            (Some(due), []) => {
                // An appended row gets its keys when it is first written. A cancelled one gets no candidate key.
                let is_placeholder = file.is_placeholder(record);
                let is_new = is_placeholder || file.checksum(record) == file.checksum(&file.layout().blank_record());
                let is_excused = is_placeholder && (self.order.is_candidate() || file.is_hidden_append(number - 1))
                    || is_new && file.is_row_in_use(number - 1)?;
                let what = format!("its key {} is missing", quoted(&due));
                (!is_excused).then_some((Problem::MissingKey, due, what))
            }
        })
    }
}
