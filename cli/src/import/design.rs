//! The fields of a new table, from what the file declares and from what its values need.

use std::collections::HashSet;

use apace_api::Value;
use apace_storage::{Dialect, FieldDefinition};
use apace_value::{CodePage, FieldType as T};

use super::source::Column;

/// Longer text goes to a memo: other programs take no wider field.
const WIDEST_TEXT: u32 = 254;
const WIDEST_NUMBER: u32 = 32;
/// Room for a number, a date or a time in a column of text.
const WIDEST_SCALAR: u32 = 42;
const SHOWN_DECIMALS: u16 = 6;

/// What a column's values need.
#[derive(Clone, Default)]
pub struct Needs {
    kind: Option<T>,
    has_null: bool,
    is_mixed: bool,
    has_time_of_day: bool,
    has_milliseconds: bool,
    is_negative: bool,
    whole_digits: u32,
    decimals: u16,
    /// Without the zeros at the end.
    used_decimals: u16,
    pub largest_whole: i128,
    /// Whether the table's code page lacks a character.
    pub is_foreign: bool,
    /// Of the longest value: in that page, in UTF-8 and in UTF-16.
    lengths: [u32; 3],
}

impl Needs {
    pub fn take(&mut self, value: &Value, page: CodePage) {
        let mut lengths = [0; 3];
        let kind = match value {
            Value::Text(text) => {
                let encoded = page.encode_exactly(text);
                self.is_foreign |= encoded.is_none();
                lengths = [encoded.map_or(0, |bytes| bytes.len()), text.len(), text.encode_utf16().count()];
                T::Char
            }
            Value::Bytes(bytes) => {
                lengths = [bytes.len(); 3];
                T::Binary
            }
            Value::Decimal(number) => {
                let whole = number.units() / 10i128.pow(number.scale().into());
                self.whole_digits = self.whole_digits.max(whole.unsigned_abs().checked_ilog10().unwrap_or(0) + 1);
                (self.decimals, self.largest_whole) =
                    (self.decimals.max(number.scale().into()), self.largest_whole.max(whole));
                let is_used =
                    |&nth: &u16| number.units() % 10i128.pow(u32::from(number.scale()) + 1 - u32::from(nth)) != 0;
                let last_used = (self.used_decimals + 1..=number.scale().into()).rev().find(is_used);
                self.used_decimals = last_used.unwrap_or(self.used_decimals);
                self.is_negative |= number.units() < 0;
                T::Numeric
            }
            Value::Timestamp(_, time) => {
                self.has_time_of_day |= time.milliseconds() > 0;
                self.has_milliseconds |= time.milliseconds() % 1000 > 0;
                T::Date
            }
            Value::Date(_) => T::Date,
            Value::Time(_) => T::Time,
            Value::Logical(_) => T::Logical,
            Value::Double(_) => T::Double,
            _ => return self.has_null = true,
        };
        self.lengths = [0, 1, 2].map(|nth| self.lengths[nth].max(lengths[nth].try_into().unwrap_or(u32::MAX)));
        self.kind = Some(match (self.kind.unwrap_or(kind), kind) {
            (T::Numeric, T::Double) | (T::Double, T::Numeric) => T::Double,
            (known, _) if known == kind => kind,
            _ => {
                self.is_mixed = true;
                T::Char
            }
        });
    }

    /// In an ADT, text with a foreign character becomes Unicode.
    fn field(&self, declared: Option<&FieldDefinition>, is_adt: bool, page: CodePage) -> FieldDefinition {
        let inferred =
            self.kind.map_or(T::Char, |kind| if kind == T::Date && self.has_time_of_day { T::Timestamp } else { kind });
        let mut field = declared.cloned().unwrap_or_else(|| FieldDefinition::new(b"", inferred, 0, 0));
        let is_sized = field.length > 0;
        if !is_adt {
            fit_to_dbf(&mut field, self);
        }
        match field.kind {
            T::Numeric => {
                field.decimals = field.decimals.max(self.decimals);
                let marks = u32::from(self.is_negative || is_adt) + u32::from(field.decimals > 0);
                let before_decimals = self.whole_digits.max(1) + marks;
                field.length = field.length.max(before_decimals + u32::from(field.decimals));
                if before_decimals + u32::from(self.used_decimals) > WIDEST_NUMBER {
                    (field.kind, field.length, field.decimals) = (T::Char, field.length + 1, 0);
                } else if field.length > WIDEST_NUMBER {
                    field.length = WIDEST_NUMBER;
                    field.decimals = field.decimals.min((WIDEST_NUMBER - before_decimals) as u16);
                } else if is_adt && !is_sized && field.decimals == 0 && self.whole_digits < 10 {
                    field.kind = T::Integer;
                }
            }
            T::Double if !is_sized => field.decimals = SHOWN_DECIMALS,
            kind if kind.is_text() => {
                field.kind = match kind {
                    T::Char | T::CiChar if is_adt && self.is_foreign => T::NChar,
                    T::Varchar if is_adt && self.is_foreign => T::NVarchar,
                    T::Memo if is_adt && self.is_foreign => T::NMemo,
                    _ => kind,
                };
                let needed =
                    self.lengths[if field.kind.is_unicode() { 2 } else { usize::from(page == CodePage::UTF_8) }];
                let widest = if is_sized && (is_adt || field.kind != T::Varchar) {
                    field.length.max(WIDEST_TEXT)
                } else {
                    WIDEST_TEXT
                };
                field.length = field.length.max(needed).max(if self.is_mixed { WIDEST_SCALAR } else { 1 });
                if field.length > widest {
                    field.kind = if field.kind.is_unicode() { T::NMemo } else { T::Memo };
                }
            }
            _ => {}
        }
        field
    }
}

/// Replaces a type that a DBF lacks.
fn fit_to_dbf(field: &mut FieldDefinition, needs: &Needs) {
    (field.kind, field.length) = match field.kind {
        T::Time => (T::Char, "00:00:00.000".len() as u32),
        // A DBF's timestamp has whole seconds.
        T::Timestamp | T::ModTime if needs.has_milliseconds => (T::Char, "0000-00-00T00:00:00.000".len() as u32),
        T::ModTime => (T::Timestamp, 0),
        T::Short => (T::Integer, 0),
        T::LongLong | T::RowVersion => (T::Numeric, 20),
        T::CurDouble => (T::Double, field.length),
        T::CiChar => (T::Char, field.length),
        T::Raw | T::Varbinary if field.length > WIDEST_TEXT => (T::Binary, 0),
        T::Raw => (T::Varbinary, field.length),
        kind => (kind, field.length),
    };
}

/// A DBF's names are ten letters, digits and underscores. None comes twice.
fn names(columns: &[Column], is_adt: bool) -> Vec<Vec<u8>> {
    let (longest, mut taken) = (if is_adt { 128 } else { 10 }, HashSet::new());
    let name = |(column, number): (&Column, usize)| {
        let spelt = CodePage::WINDOWS_1252
            .encode_exactly(&column.name)
            .filter(|_| is_adt && !column.name.contains(char::is_control));
        let mut name = spelt.map(|name| name.into_owned()).unwrap_or_else(|| {
            let words =
                column.name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("_").into()
        });
        if name.is_empty() {
            name = format!("COLUMN{number}").into();
        } else if !is_adt && name[0].is_ascii_digit() {
            name.insert(0, b'_');
        }
        let with_suffix = |repeat: usize| {
            let suffix = if repeat == 1 { String::new() } else { format!("_{repeat}") };
            [&name[..name.len().min(longest - suffix.len())], suffix.as_bytes()].concat()
        };
        (1..).map(with_suffix).find(|name| taken.insert(name.to_ascii_uppercase())).unwrap_or_default()
    };
    columns.iter().zip(1..).map(name).collect()
}

/// The names that a new DBF gives the columns, by which a later file finds its fields.
pub fn dbf_names(columns: &[Column]) -> Vec<Vec<u8>> {
    names(columns, false)
}

/// A DBF is FoxPro's, unless it needs what only Visual FoxPro has.
pub fn design(columns: &[Column], needs: &[Needs], is_adt: bool, page: CodePage) -> (Dialect, Vec<FieldDefinition>) {
    let field = |((column, needs), name): ((&Column, &Needs), _)| FieldDefinition {
        name,
        ..needs.field(column.declared.as_ref(), is_adt, page)
    };
    let mut fields: Vec<_> = columns.iter().zip(needs).zip(names(columns, is_adt)).map(field).collect();
    let needs_visual = |(field, needs): (&FieldDefinition, &Needs)| match field.kind {
        T::Timestamp | T::Money | T::AutoInc | T::Varchar | T::Varbinary => true,
        T::Integer | T::Double => needs.has_null || field.is_nullable,
        _ => field.is_nullable,
    };
    let is_visual = !is_adt && fields.iter().zip(needs).any(needs_visual);
    for ((field, needs), column) in fields.iter_mut().zip(needs).zip(columns) {
        let has_blank = matches!(field.kind, T::Numeric | T::Date | T::Logical)
            || field.kind.is_binary() && field.kind.is_in_memo_file();
        let is_as_declared = has_blank && column.declared.as_ref().is_some_and(|declared| declared.length > 0);
        field.is_nullable =
            is_visual && field.kind != T::AutoInc && (field.is_nullable || needs.has_null && !is_as_declared);
        field.kind = if is_visual && field.kind == T::CompactDate { T::Date } else { field.kind };
    }
    (
        if is_adt {
            Dialect::Adt
        } else if is_visual {
            Dialect::VisualFoxPro
        } else {
            Dialect::FoxPro
        },
        fields,
    )
}
