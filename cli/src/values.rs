//! A result's values as UTF-8 text, the same for every output format.

use std::fmt::{self, Write};

use apace_storage::Cell;
use apace_table::{Cursor, Trim};
use apace_value::{Date, FieldType as T, Result};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// NULL, blank or meaningless. The text is empty.
    #[default]
    Missing,
    Number,
    Logical,
    /// Also dates and times.
    Text,
    /// The text is hexadecimal.
    Binary,
}

#[derive(Clone, Default)]
pub struct Value {
    pub kind: Kind,
    pub text: String,
}

pub struct Rows<'c> {
    cursor: &'c mut Cursor,
    row: Vec<Value>,
    has_started: bool,
    lacks_memo_file: bool,
}

impl<'c> Rows<'c> {
    pub fn new(cursor: &'c mut Cursor) -> Self {
        let memo_file =
            cursor.table().filter(|_| cursor.layout().has_memos()).map(|table| table.file().check_memo_file());

        let row = vec![Value::default(); cursor.layout().fields.len()];
        Self { cursor, row, has_started: false, lacks_memo_file: matches!(memo_file, Some(Err(_))) }
    }

    pub fn names(&self) -> Vec<String> {
        self.cursor.layout().fields.iter().map(|field| String::from_utf8_lossy(&field.name).into_owned()).collect()
    }

    pub fn next_row(&mut self) -> Result<Option<&[Value]>> {
        self.cursor.skip(std::mem::replace(&mut self.has_started, true).into())?;
        if self.cursor.is_at_eof() {
            return Ok(None);
        }
        for (field, value) in self.row.iter_mut().enumerate() {
            value.text.clear();
            let is_lost = self.lacks_memo_file && self.cursor.layout().fields[field].kind.is_in_memo_file();
            value.kind = if is_lost { Kind::Missing } else { read(self.cursor, field, &mut value.text)? };
        }
        Ok(Some(&self.row))
    }
}

fn read(cursor: &mut Cursor, field: usize, text: &mut String) -> Result<Kind> {
    let mut put = |kind, value: fmt::Arguments| {
        // Writing to memory cannot fail.
        let _ = text.write_fmt(value);
        Ok(kind)
    };
    match cursor.cell(field)? {
        Cell::Blank if matches!(cursor.layout().fields[field].kind, T::Memo | T::NMemo) => Ok(Kind::Text),
        Cell::Null | Cell::Blank | Cell::Invalid | Cell::Date(Date::BLANK) => Ok(Kind::Missing),
        Cell::Logical(value) => put(Kind::Logical, format_args!("{value}")),
        Cell::Number(value) => put(Kind::Number, format_args!("{value}")),
        Cell::Integer(value) => put(Kind::Number, format_args!("{value}")),
        Cell::Double(value) => put(Kind::Number, format_args!("{value}")),
        Cell::Date(date) => put(Kind::Text, format_args!("{}", iso_date(date))),
        Cell::Time(time) => put(Kind::Text, format_args!("{}", iso_time(time))),
        Cell::Timestamp(at) => put(Kind::Text, format_args!("{}T{}", iso_date(at.date()), iso_time(at.time()))),
        Cell::Bytes(_) | Cell::Memo(_) => read_bytes(cursor, field, text),
    }
}

fn read_bytes(cursor: &mut Cursor, field: usize, text: &mut String) -> Result<Kind> {
    let kind = match cursor.layout().fields[field].kind {
        T::Memo => cursor.memo_data_type(field)?,
        kind => kind,
    };
    if matches!(kind, T::Binary | T::Image | T::Raw | T::Varbinary) {
        let digits = cursor.get_binary(field, 0)?.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        text.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
        return Ok(Kind::Binary);
    }
    let value = String::from_utf8_lossy(cursor.get_string(field, Trim::None)?);
    let is_padded = matches!(kind, T::Char | T::CiChar | T::NChar);
    text.push_str(if is_padded { value.trim_end_matches([' ', '\0']) } else { &value });
    Ok(Kind::Text)
}

fn iso_date(date: Date) -> impl fmt::Display {
    let (year, month, day) = date.ymd();
    fmt::from_fn(move |f| write!(f, "{year:04}-{month:02}-{day:02}"))
}

fn iso_time(milliseconds: i32) -> impl fmt::Display {
    let (seconds, fraction) = (milliseconds / 1000, milliseconds % 1000);
    fmt::from_fn(move |f| {
        write!(f, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if fraction == 0 { Ok(()) } else { write!(f, ".{fraction:03}") }
    })
}
