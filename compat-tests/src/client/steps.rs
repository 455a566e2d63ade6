//! The steps that stand for several calls, and those that look at files.

use std::{fs, io};

use ace_loader::CallError;
use ace_loader::bindings::*;
use anyhow::{Context, Result, bail};

use super::arguments::Value;
use super::memory::{Memory, Scalar};
use super::{Client, Got};
use crate::case::Answer;
use crate::syntax::quote;

const MAX_ROWS: usize = 2000;
const CELL_SIZE: u32 = 70_000;
const NAME_SIZE: u16 = 256;
const SHARING_VIOLATION: i32 = 32;

/// The field types whose leading blanks `show` cuts.
const NUMBER_TYPES: [u32; 8] =
    [ADS_NUMERIC, ADS_DOUBLE, ADS_INTEGER, ADS_SHORTINT, ADS_AUTOINC, ADS_CURDOUBLE, ADS_MONEY, ADS_LONGLONG];

struct Direction {
    start: &'static str,
    stop: &'static str,
    skip: i32,
}

const FORWARD: Direction = Direction { start: "AdsGotoTop", stop: "AdsAtEOF", skip: 1 };
const BACKWARD: Direction = Direction { start: "AdsGotoBottom", stop: "AdsAtBOF", skip: -1 };

fn spell(got: Got) -> String {
    got.map_or_else(|code| format!("!{code}"), |value| value.to_string())
}

impl Client {
    pub(super) fn compound_step(&mut self, name: &str, words: &[&str]) -> Result<Answer> {
        let line = match (name, words) {
            ("sql" | "sql-any-order", [text]) => return self.sql("$stmt", text, name == "sql"),
            ("sql" | "sql-any-order", [statement, text]) => return self.sql(statement, text, name == "sql"),
            ("show", [table] | [table, _]) => {
                let (table, order) = self.table_and_order(table, words.get(1))?;
                return Ok([vec!["0".into()], self.show(table, order)?].concat());
            }
            ("walk" | "walk-back", [table] | [table, _]) => {
                let (table, order) = self.table_and_order(table, words.get(1))?;
                let direction = if name == "walk" { FORWARD } else { BACKWARD };
                format!("[{}]", self.each_row(table, order, direction, || self.record_number(table))?.join(" "))
            }
            ("pos", [table]) => {
                let table = self.integer(table)?;
                let flag = |name| self.get(Scalar::U16, name, &[table.into()]).map(spell);
                format!("recno={} bof={} eof={}", self.record_number(table)?, flag("AdsAtBOF")?, flag("AdsAtEOF")?)
            }
            ("add", [table, assignments @ ..]) => self.add(table, assignments)?,
            ("fixture", [name]) => {
                let source = self.fixtures.iter().map(|folder| folder.join(name)).find(|folder| folder.is_dir());
                crate::runner::copy_folder(&source.with_context(|| format!("no fixture {name}"))?, &self.folder)?;
                "0".into()
            }
            ("mkdir", [name]) => fs::create_dir_all(self.path(name)?).map(|()| "0".into())?,
            ("cd", [name]) => std::env::set_current_dir(self.path(name)?).map(|()| "0".into())?,
            // The runner has done it, before the process started.
            ("site", _) => "0".into(),
            ("meet", [name, count]) => self.meet(name, count.parse()?)?,
            ("files", []) => self.file_names()?.join(" "),
            ("size", [file]) => self.describe_file(file, |bytes| bytes.len().to_string())?,
            ("bytes", [file, offset, count]) => {
                let (offset, count) = (self.integer(offset)?.try_into()?, self.integer(count)?.try_into()?);
                self.describe_file(file, |bytes| {
                    quote(&bytes.into_iter().skip(offset).take(count).collect::<Vec<_>>())
                })?
            }
            _ => bail!("no step {name} with {} arguments", words.len()),
        };
        Ok(vec![line])
    }

    fn table_and_order(&mut self, table: &str, index: Option<&&str>) -> Result<(i64, i64)> {
        let table = self.integer(table)?;
        let index = index.map(|index| self.integer(index)).transpose()?;
        Ok((table, index.filter(|&index| index != 0).unwrap_or(table)))
    }

    fn record_number(&self, table: i64) -> Result<String> {
        self.get(Scalar::U32, "AdsGetRecordNum", &[table.into(), ADS_IGNOREFILTERS.into()]).map(spell)
    }

    fn each_row(
        &self,
        table: i64,
        order: i64,
        way: Direction,
        row: impl Fn() -> Result<String>,
    ) -> Result<Vec<String>> {
        let mut rows = Vec::new();
        let mut code = self.call(way.start, &[order.into()])?;
        while rows.len() < MAX_ROWS && code == 0 && self.get(Scalar::U16, way.stop, &[table.into()])? == Ok(0) {
            rows.push(row()?);
            code = self.call("AdsSkip", &[order.into(), way.skip.into()])?;
        }
        Ok(rows)
    }

    /// A line for the columns, then one for each row.
    fn show(&self, table: i64, order: i64) -> Result<Vec<String>> {
        let (mut heads, mut columns) = (Vec::new(), Vec::new());
        for number in 1..=self.get(Scalar::U16, "AdsGetNumFields", &[table.into()])?.unwrap_or(0) {
            let field: [Value; 2] = [table.into(), number.into()];
            let (name, size) = (Memory::holding(&[0; NAME_SIZE as usize]), Memory::holding(&NAME_SIZE.to_le_bytes()));
            self.call("AdsGetFieldName", &[table.into(), number.into(), (&name).into(), (&size).into()])?;
            let kind = self.get(Scalar::U16, "AdsGetFieldType", &field)?;
            let length = self.get(Scalar::U32, "AdsGetFieldLength", &field)?;
            let decimals = self.get(Scalar::U16, "AdsGetFieldDecimals", &field)?;
            heads.push([quote(&name.text()), spell(kind), spell(length), spell(decimals)].join(":"));
            columns.push((field, NUMBER_TYPES.iter().any(|&number_type| kind == Ok(number_type.into()))));
        }
        let buffer = Memory::holding(&vec![0; CELL_SIZE as usize]);
        let row = || {
            let cells = columns.iter().map(|(field, is_number)| self.cell(field, *is_number, &buffer));
            Ok(cells.collect::<Result<Vec<_>>>()?.join(" "))
        };
        Ok([vec![heads.join(" ")], self.each_row(table, order, FORWARD, row)?].concat())
    }

    fn cell(&self, field: &[Value], is_number: bool, buffer: &Memory) -> Result<String> {
        match self.get(Scalar::U16, "AdsIsNull", field) {
            Ok(Ok(1)) => return Ok("NULL".into()),
            // Old libraries have no NULL.
            Err(error) if !matches!(error.downcast_ref(), Some(CallError::NotExported)) => return Err(error),
            _ => {}
        }
        let length = Memory::holding(&CELL_SIZE.to_le_bytes());
        let code = self.call("AdsGetField", &[field, &[buffer.into(), (&length).into(), ADS_NONE.into()]].concat())?;
        if code != 0 {
            return Ok(format!("!{code}"));
        }
        let bytes = buffer.first(Scalar::U32.integer(&length.bytes()) as usize);
        let end = bytes.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
        let start = bytes[..end].iter().take_while(|&&byte| is_number && byte == b' ').count();
        Ok(quote(&bytes[start..end]))
    }

    fn sql(&mut self, statement: &str, text: &str, keep_order: bool) -> Result<Answer> {
        let (statement, text) = (self.value(statement)?, self.value(text)?);
        let cursor = match self.get(Scalar::HANDLE, "AdsExecuteSQLDirect", &[statement.clone(), text])? {
            Err(code) => return Ok(vec![self.status(code)?]),
            Ok(0) => {
                let changed = self.get(Scalar::I32, "AdsGetRecordCount", &[statement, ADS_IGNOREFILTERS.into()])?;
                return Ok(vec![format!("0 changed={}", spell(changed))]);
            }
            Ok(cursor) => cursor,
        };
        let mut lines = self.show(cursor, cursor)?;
        self.call("AdsCloseTable", &[cursor.into()])?;
        if !keep_order {
            lines[1..].sort();
        }
        Ok([vec!["0".into()], lines].concat())
    }

    fn add(&mut self, table: &str, assignments: &[&str]) -> Result<String> {
        let table = self.integer(table)?;
        let mut code = self.call("AdsAppendRecord", &[table.into()])?;
        for assignment in assignments {
            let (name, text) = assignment.split_once('=').with_context(|| format!("{assignment} assigns nothing"))?;
            let text = self.string(text)?;
            if code == 0 {
                let length = u32::try_from(text.len())?.into();
                code = self
                    .call("AdsSetField", &[table.into(), Value::text(name.as_bytes()), Value::text(&text), length])?;
            }
        }
        if code == 0 {
            code = self.call("AdsWriteRecord", &[table.into()])?;
        }
        self.call("AdsUnlockRecord", &[table.into(), 0.into()])?;
        self.status(code)
    }

    /// Waits until so many processes have come to the step of that name.
    fn meet(&self, name: &str, count: usize) -> Result<String> {
        let place = self.folder.join(format!(".{name}"));
        fs::create_dir_all(place.join(std::process::id().to_string()))?;
        while fs::read_dir(&place)?.count() < count {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        Ok("0".into())
    }

    fn file_names(&self) -> Result<Vec<String>> {
        let names = fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<Result<Vec<_>>>()?;
        names.retain(|name| !name.starts_with("ads_err.") && !name.starts_with('.'));
        names.sort();
        Ok(names)
    }

    fn path(&self, word: &str) -> Result<std::path::PathBuf> {
        Ok(self.folder.join(String::from_utf8(self.string(word)?)?))
    }

    fn describe_file(&self, name: &str, describe: impl FnOnce(Vec<u8>) -> String) -> Result<String> {
        match fs::read(self.path(name)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok("no such file".into()),
            Err(error) if cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION) => Ok("in use".into()),
            bytes => Ok(describe(bytes?)),
        }
    }
}
