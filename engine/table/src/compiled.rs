//! An xBase expression compiled for a table: evaluated for one record, or as a scan of the column cache.

use std::sync::Arc;

use apace_columns::{Input, TableScan, cell_value, field_type, lane_type, read_memo};
pub use apace_expr::xbase::Purpose;
use apace_expr::xbase::{self, NamedField, Names, Options, Syntax};
use apace_expr::{Class, Expr, Row, Slot, Type, Value};
use apace_storage::{Field, Layout};
use apace_value::{Charset, Collation, DateFormat, Error, Result, ace};

use crate::{Table, TableType};

/// The settings that an expression's meaning depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpressionSettings {
    pub exact: bool,
    pub date_format: DateFormat,
    pub decimals: u16,
    /// The table's name in `alias->field`. If it is empty, any alias is the table's.
    pub alias: Vec<u8>,
    /// In place of the table's.
    pub collation: Option<Collation>,
}

impl Default for ExpressionSettings {
    fn default() -> Self {
        Self { exact: false, date_format: DateFormat::default(), decimals: 2, alias: Vec::new(), collation: None }
    }
}

/// A slot is a field's index in the layout. The two after the last hold `DELETED()` and `RECNO()`.
#[derive(Clone, Debug)]
pub struct Compiled {
    text: Vec<u8>,
    purpose: Purpose,
    expr: Expr,
    shown: (u32, u16),
    layout: Arc<Layout>,
}

/// The columns that an expression may name.
pub(crate) struct Columns<'a> {
    pub layout: &'a Arc<Layout>,
    pub charset: Charset,
    /// `None` for a static result, whose memos no expression reads.
    pub table: Option<&'a Table>,
    pub settings: &'a ExpressionSettings,
}

impl Columns<'_> {
    fn named(&self, slot: Slot) -> Option<NamedField> {
        let field = &self.layout.fields[slot];
        let value = match field.kind.is_in_memo_file() {
            true => read_memo(self.table?.file(), field, slot, false),
            false => Expr::column(slot, field_type(field)),
        };
        Some(NamedField { value, length: field.length, decimals: field.decimals })
    }

    pub fn compile(&self, text: &[u8], purpose: Purpose) -> Result<Compiled> {
        Ok(Compiled {
            text: text.into(),
            ..self.bind(&xbase::parse(text, purpose, &odd_names(self.layout))?, purpose)?
        })
    }

    /// The result has no text.
    pub fn bind(&self, syntax: &Syntax, purpose: Purpose) -> Result<Compiled> {
        let table_type = self.table.map_or(TableType::Adt, |table| table.options().table_type);
        let options = Options {
            purpose,
            exact: self.settings.exact,
            date_format: self.settings.date_format,
            decimals: self.settings.decimals,
            charset: self.charset,
            collation: self.settings.collation.or(self.table.map(Table::collation)).unwrap_or_default(),
            joins: matches!(table_type, TableType::Adt | TableType::Vfp),
            is_adt: table_type == TableType::Adt,
            clock: apace_storage::local_time,
        };
        let term = xbase::bind(syntax, self, &options)?;
        crate::write::check_none_hidden(&term.expr, self.layout).map_err(|error| match purpose {
            Purpose::Evaluation => Error::new(ace::AE_COLUMN_PERMISSION_DENIED, error.detail()),
            _ => error,
        })?;
        Ok(Compiled { text: Vec::new(), purpose, expr: term.expr, shown: term.shown, layout: self.layout.clone() })
    }
}

impl Names for Columns<'_> {
    fn field(&self, name: &[u8]) -> Option<NamedField> {
        let numbered = || numbered_field(name).filter(|&nth| self.layout.is_adt && nth < self.layout.fields.len());
        self.named(self.layout.field_named(name).or_else(numbered)?)
    }

    fn is_alias(&self, name: &[u8]) -> bool {
        self.settings.alias.is_empty() || self.settings.alias.eq_ignore_ascii_case(name)
    }

    fn deleted_slot(&self) -> Slot {
        self.layout.fields.len()
    }

    fn record_number_slot(&self) -> Slot {
        self.layout.fields.len() + 1
    }
}

/// On an ADT, `F1` is the first field unless one has that name.
pub(crate) fn numbered_field(name: &[u8]) -> Option<usize> {
    let [b'F' | b'f', digits @ ..] = name else { return None };
    str::from_utf8(digits).ok()?.parse::<usize>().ok()?.checked_sub(1)
}

/// An ADT's field names that the parser would not take for names.
pub(crate) fn odd_names(layout: &Layout) -> Vec<&[u8]> {
    let names = layout.fields.iter().map(|field| &field.name[..]);
    names.filter(|name| layout.is_adt && !xbase::is_plain_name(name)).collect()
}

pub(crate) struct Record<'a> {
    pub layout: &'a Layout,
    pub bytes: &'a [u8],
    pub number: u32,
    pub nulls_are_blank: bool,
}

impl Row for Record<'_> {
    #[inline]
    fn value(&self, slot: Slot) -> Result<Value<'_>> {
        let Some(field) = self.layout.fields.get(slot) else {
            let is_flag = slot == self.layout.fields.len();
            return Ok(match is_flag {
                true => Value::Logical(self.layout.is_deleted(self.bytes)),
                false => Value::integer(self.number.into()),
            });
        };
        let ty = lane_type(field);
        let value = cell_value(field, ty, field.cell(self.bytes))?;
        Ok(value.filter(|value| !(self.nulls_are_blank && value.is_null())).unwrap_or_else(|| blank(ty)))
    }
}

/// Whether the expression reads a field that can be NULL.
pub(crate) fn can_be_null(expr: &Expr, layout: &Layout) -> bool {
    expr.any(&|part| part.as_column().and_then(|slot| layout.fields.get(slot)).is_some_and(|field| field.is_nullable))
}

fn blank(ty: Type) -> Value<'static> {
    match ty.class() {
        Class::Double => Value::Double(0.0),
        Class::Text | Class::Binary => vec![b' '; ty.width as usize].into(),
        _ => ty.value_of(0),
    }
}

impl Compiled {
    /// The text is in the client's character set, and text values come out in the table's.
    pub fn new(table: &Table, text: &[u8], purpose: Purpose, settings: &ExpressionSettings) -> Result<Self> {
        Columns { layout: table.layout(), charset: *table.charset(), table: Some(table), settings }
            .compile(text, purpose)
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Two expressions that differ only in blanks, letter case and aliases have equal trees.
    pub fn expr(&self) -> &Expr {
        &self.expr
    }

    /// A computed number is a double, and text whose length varies is a varchar.
    pub fn ty(&self) -> Type {
        self.expr.ty
    }

    /// The field, if the expression is nothing but one.
    pub fn field(&self) -> Option<&Field> {
        self.layout.fields.get(self.expr.as_column()?)
    }

    /// For a number, the width and decimals of `STR` of it. Width 0 is just as wide as the value needs.
    pub fn shown(&self) -> (u32, u16) {
        self.shown
    }

    pub(crate) fn can_be_null(&self) -> bool {
        can_be_null(&self.expr, &self.layout)
    }

    /// The operands of `a;b;c`.
    pub fn joined_parts(&self) -> Option<Vec<Self>> {
        let part = |expr: &Expr| Self { expr: expr.clone(), ..self.clone() };
        Some(xbase::joined_parts(&self.expr)?.iter().map(part).collect())
    }

    /// The operands of `a+b+c`, or else the whole.
    pub(crate) fn concatenated_parts(&self) -> Vec<Self> {
        let apace_expr::Node::Call(apace_expr::Op::Concatenate, parts) = &self.expr.node else {
            return vec![self.clone()];
        };
        parts.iter().flat_map(|expr| Self { expr: expr.clone(), ..self.clone() }.concatenated_parts()).collect()
    }

    /// The width of a text key. Where that depends on the data, this record decides it.
    pub fn key_width(&self, record: &[u8], record_number: u32) -> Result<usize> {
        let sample = Record { layout: &self.layout, bytes: record, number: record_number, nulls_are_blank: true };
        xbase::key_width(&self.expr, &sample).map_err(|error| self.purpose.recode(error))
    }

    /// Lends the value for one record to `take`, so that text need not be copied.
    #[inline]
    pub fn with_value<T>(&self, record: &[u8], record_number: u32, take: impl FnOnce(Value) -> T) -> Result<T> {
        let row = Record { layout: &self.layout, bytes: record, number: record_number, nulls_are_blank: false };
        self.expr.evaluate(&row).map(take).map_err(|error| self.purpose.recode(error))
    }

    pub fn evaluate(&self, record: &[u8], record_number: u32) -> Result<Value<'static>> {
        self.with_value(record, record_number, |value| value.into_owned())
    }

    /// Whether a condition is true, and neither false nor NULL.
    #[inline]
    pub fn holds(&self, record: &[u8], record_number: u32) -> Result<bool> {
        self.with_value(record, record_number, |value| value.is_true())
    }

    /// Every scan has the record numbers here, from 1. The slots after it are free.
    pub fn record_number_slot(&self) -> Slot {
        self.layout.fields.len() + 1
    }

    /// A scan of all rows, deleted ones too, with the slots that these expressions of one layout read.
    /// Its errors want [`Purpose::recode`].
    pub fn scan(&self, table: &Table, others: &[&Self]) -> Result<TableScan> {
        let mut slots = vec![self.record_number_slot()];
        others.iter().chain([&self]).for_each(|compiled| compiled.expr.list_slots(&mut slots));
        let stored = &table.file().layout().fields;
        let input = |slot: Slot| match self.layout.fields.get(slot) {
            Some(field) => stored.iter().position(|stored| stored.offset == field.offset).map(Input::Field),
            None if slot == self.record_number_slot() => Some(Input::RecordNumber),
            None => Some(Input::Field(stored.len())),
        };
        let inputs = slots.into_iter().map(|slot| Some((slot, input(slot)?))).collect::<Option<_>>();
        let foreign = || Error::new(ace::AE_INVALID_EXPRESSION, "The expression is of another table");
        TableScan::new(table.file(), table.file().layout(), inputs.ok_or_else(foreign)?, false)
    }
}
