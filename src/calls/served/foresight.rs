//! Answers to questions that a program has not asked yet: about a table that it has opened, and about its place in one.

use std::ops::Range;
use std::time::{Duration, Instant};

use apace_remote::protocol::{Answer, Bytes, Call, Foreseen, Value, Wishes};
use apace_value::ace::{ADS_BASENAME, ADS_FULLPATHNAME, ADS_IGNOREFILTERS};

use super::windows::Kept;
use super::{Session, route_of, run, subjects};
use crate::export::{self, Export, Route};
use crate::handles::{FromHandle, Handle, Table};

/// For the rows after the current one.
const ASKING_TIME: Duration = Duration::from_millis(500);
/// Of one question, from the current row on.
const MOST_ROWS: usize = 256;
const ROOM: Value = Value::Buffer { exists: true, capacity: Some(u32::MAX) };

/// What drivers ask of every table that they open.
pub(super) fn describe(table: Handle, foreseen: &mut Vec<Foreseen>) {
    let mut ask = |handle: u32, export: Export, rest: &[Value]| {
        let question = Call { ordinal: export.ordinal, values: [&[Value::Handle(handle)], rest].concat() };
        let answer = Some(run(&question)).filter(|answer| answer.failure.is_none())?;
        let first_output = answer.writes.first().map(|write| write.bytes.to_vec());
        foreseen.push(Foreseen { table: table.0 as u32, question, answers: vec![Some(answer)] });
        first_output
    };
    let (own, number) = (table.0 as u32, |number: u32| Value::Number(number.into()));
    for export in
        [export::AdsGetHandleType, export::AdsGetTableType, export::AdsGetTableCharType, export::AdsGetTableLockType]
    {
        ask(own, export, &[Value::Out]);
    }
    // A result's orders are made when they are asked for.
    if Table::from_handle(table).is_ok_and(|cursor| cursor.is_from_sql()) {
        return;
    }
    ask(own, export::AdsGetRecordCount, &[number(ADS_IGNOREFILTERS), Value::Out]);
    ask(own, export::AdsGetTableAlias, &[ROOM]);
    (ADS_BASENAME..=ADS_FULLPATHNAME).for_each(|part| _ = ask(own, export::AdsGetTableFilename, &[number(part), ROOM]));
    for export in [
        export::AdsGetNumIndexes,
        export::AdsGetMemoBlockSize,
        export::AdsGetBookmarkLength,
        export::AdsIsTableEncrypted,
    ] {
        ask(own, export, &[Value::Out]);
    }
    let indexes = ask(own, export::AdsGetAllIndexes, &[ROOM]).unwrap_or_default();
    for (index, nth) in indexes.as_chunks().0.iter().copied().map(u32::from_le_bytes).zip(1..) {
        let name = ask(index, export::AdsGetIndexName, &[ROOM]).unwrap_or_default().to_ascii_uppercase();
        ask(own, export::AdsGetIndexHandle, &[name.strip_suffix(b"\0").unwrap_or(&name).into(), Value::Out]);
        ask(own, export::AdsGetIndexHandleByOrder, &[number(nth), Value::Out]);
        [export::AdsGetIndexExpr, export::AdsGetIndexCondition]
            .into_iter()
            .for_each(|export| _ = ask(index, export, &[ROOM]));
        (ADS_BASENAME..=ADS_FULLPATHNAME)
            .for_each(|part| _ = ask(index, export::AdsGetIndexFilename, &[number(part), ROOM]));
        use export::*;
        for export in [
            AdsGetKeyType,
            AdsGetKeyLength,
            AdsGetIndexFlags,
            AdsGetIndexOrderByHandle,
            AdsIsIndexUnique,
            AdsIsIndexDescending,
            AdsIsIndexCompound,
            AdsIsIndexCustom,
            AdsGetBookmarkLength,
        ] {
            ask(index, export, &[Value::Out]);
        }
    }
}

impl Session {
    /// `asked` is a question that has just been answered for the current row.
    pub(super) fn foresee(&self, table: Handle, wishes: &Wishes, asked: Option<(&Call, &Answer)>) -> Vec<Foreseen> {
        let may_ask =
            || Table::from_handle(table).is_ok_and(|cursor| cursor.may_be_probed() && !cursor.has_outdated_rows());
        let Some(kept) = self.windows.get(&table.0).filter(|_| !wishes.questions.is_empty() && may_ask()) else {
            return Vec::new();
        };
        let is_fit = |question: &&Call| route_of(question).is_question() && subjects(question).eq([table]);
        let (started, rows) = (Instant::now(), kept.window.spots().len());
        let foreseen = wishes.questions.iter().filter(is_fit).map(|question| {
            let asking = Asking { table, kept, question, started };
            let own =
                asked.filter(|asked| asked.0 == question).map(|asked| asked.1.clone()).or_else(|| asking.at(kept.nth));
            let answers = match route_of(question) {
                Route::Count => vec![own],
                route => {
                    let end = if wishes.ahead.is_some() { rows.min(kept.nth + MOST_ROWS) } else { kept.nth + 1 };
                    let mut answers = vec![None; end];
                    answers[kept.nth] = own;
                    let is_along_order =
                        kept.order.is_some_and(|order| question.values[0] == Value::Handle(order.0 as u32));
                    // Only a row that a skip has reached is sure to be counted.
                    let later = kept.nth + 1..end;
                    if route == Route::Rank && is_along_order {
                        asking.rank(later, &mut answers)
                    } else {
                        asking.each(later, &mut answers)
                    }
                    answers
                }
            };
            Foreseen { table: table.0 as u32, question: question.clone(), answers }
        });
        foreseen.collect()
    }
}

struct Asking<'a> {
    table: Handle,
    kept: &'a Kept,
    question: &'a Call,
    started: Instant,
}

impl Asking<'_> {
    /// `None` if asking there would change the cursor, which the client must then do itself.
    fn at(&self, nth: usize) -> Option<Answer> {
        let (Kept { window, nth: current, .. }, table) = (self.kept, || Table::from_handle(self.table).ok());
        if nth != *current && self.started.elapsed() > ASKING_TIME {
            return None;
        }
        table()?.plain_rows().stand_at(window, nth);
        let (answer, mut table) = (run(self.question), table()?);
        let has_stayed = table.stands_at(window, nth);
        table.plain_rows().stand_at(window, *current);
        has_stayed.then_some(answer)
    }

    fn each(&self, rows: Range<usize>, answers: &mut [Option<Answer>]) {
        rows.for_each(|nth| answers[nth] = self.at(nth));
    }

    /// Each answer takes a count. But where two differ by the number of steps between them, those in between are plain.
    fn rank(&self, rows: Range<usize>, answers: &mut [Option<Answer>]) {
        if rows.len() <= 2 {
            return rows.for_each(|nth| answers[nth] = answers[nth].take().or_else(|| self.at(nth)));
        }
        let [first, last] = [rows.start, rows.end - 1].map(|nth| {
            answers[nth] = answers[nth].take().or_else(|| self.at(nth));
            let answer = answers[nth]
                .as_ref()
                .filter(|answer| answer.failure.is_none() && self.kept.window.spots()[nth].is_on_row())?;
            Some(i64::from(u32::from_le_bytes(answer.writes.first()?.bytes[..].try_into().ok()?)))
                .filter(|&rank| rank > 0)
        });
        match first.zip(last).filter(|(first, last)| first.abs_diff(*last) + 1 == rows.len() as u64) {
            Some((first, last)) => {
                for (steps, nth) in (0..).zip(rows.clone()) {
                    let mut answer = answers[rows.start].clone();
                    let rank = (first + steps * (last - first).signum()) as u32;
                    answer.iter_mut().for_each(|answer| answer.writes[0].bytes = Bytes::from(rank.to_le_bytes()));
                    answers[nth] = answer;
                }
            }
            None => {
                let middle = if last.is_none() { rows.end - 2 } else { rows.start.midpoint(rows.end) };
                self.rank(rows.start..middle + 1, answers);
                self.rank(middle..rows.end, answers);
            }
        }
    }
}
