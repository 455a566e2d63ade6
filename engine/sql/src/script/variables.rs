//! A script's variables and cursors, as its expressions see them.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use apace_columns::{cell_value, field_type};
use apace_expr::{Class, Expr, Op, Type, Value};
use apace_storage::{Cell, parse_number};
use apace_table::{Cursor, Listing};
use apace_value::{Decimal, Error, FieldType, Result, ace};

use crate::Parameter;
use crate::bind::text_literal;
use crate::routines::frames;
use crate::syntax::{Name, TypeName};

#[derive(Default)]
pub struct Variables {
    entries: Vec<(Vec<u8>, Entry)>,
    /// The rows that the script has changed so far.
    pub changed: Option<u32>,
    /// Those that the functions of the current step have changed.
    pub changed_by_functions: Arc<AtomicU32>,
    /// `None` while a statement is only verified.
    pub parameters: Option<Vec<Option<Parameter>>>,
}

pub enum Entry {
    /// Without a type it is a STRING, which is as long as its value. Text is the client's.
    Scalar(Option<Type>, Value<'static>),
    Cursor(Option<Box<OpenCursor>>),
}

pub struct OpenCursor {
    pub cursor: Cursor,
    pub has_fetched: bool,
    /// The values of the row that was fetched last; `None` before the first and after the last.
    pub row: Option<Vec<Expr>>,
}

pub fn declared_type(written: TypeName) -> Result<Option<Type>> {
    use FieldType as T;
    let name = written.name.text.to_ascii_uppercase();
    let fault = |code, why: &str| Err(Error::new(code, format!("Type {} {why}", written.name)).at(written.name.at));
    let (ty, arguments) = match &name[..] {
        b"STRING" => return Ok(None),
        b"CHAR" | b"CHARACTER" | b"CICHAR" | b"NCHAR" => (Type::plain(T::Char), 1..=1),
        b"VARCHAR" | b"VARCHARFOX" | b"NVARCHAR" => (Type::plain(T::Varchar), 1..=1),
        b"RAW" => (Type::plain(T::Raw), 1..=1),
        b"VARBINARY" | b"VARBINARYFOX" => (Type::plain(T::Varbinary), 1..=1),
        b"NUMERIC" | b"DECIMAL" => (Type::numeric(0, 0), 2..=2),
        b"DOUBLE" | b"CURDOUBLE" => (Type::DOUBLE, 0..=1),
        b"INTEGER" | b"INT" => (Type::INTEGER, 0..=0),
        b"SHORT" | b"SHORTINT" => (Type::SHORT, 0..=0),
        b"LONG" | b"LONGINT" => (Type::LONG, 0..=0),
        b"MONEY" => (Type::MONEY, 0..=0),
        b"LOGICAL" => (Type::LOGICAL, 0..=0),
        b"DATE" | b"SHORTDATE" => (Type::DATE, 0..=0),
        b"TIME" => (Type::TIME, 0..=0),
        b"TIMESTAMP" => (Type::TIMESTAMP, 0..=0),
        b"MEMO" | b"NMEMO" => (Type::MEMO, 0..=0),
        b"BLOB" => (Type::plain(T::Binary), 0..=0),
        _ => return fault(ace::AE_SQL_UNKNOWN_TYPE, "is unknown"),
    };
    Ok(Some(match *written.arguments {
        _ if !arguments.contains(&written.arguments.len()) => {
            return fault(ace::AE_SQL_TYPE_ARGUMENT_COUNT, &format!("takes {} numbers", arguments.end()));
        }
        [digits @ 1..=31, scale] if scale <= digits => Type::numeric(digits as u32, scale as u8),
        [width @ 1..=65_000] if *arguments.start() == 1 => Type { width: width as u32, ..ty },
        _ if *arguments.start() == 0 => ty,
        _ => return fault(ace::AE_SQL_OUT_OF_RANGE, "cannot have that size"),
    }))
}

/// The value, which is of the type's class or a number, as a variable of that type holds it.
pub fn assigned(value: Value<'static>, ty: Type) -> Result<Value<'static>> {
    let convert = |value: &Value<'static>, ty| Op::Convert.apply(std::slice::from_ref(value), &[], ty);
    match (ty.class(), &value) {
        (_, Value::Null) => Ok(value),
        (Class::Text | Class::Binary, Value::Bytes(bytes)) if ty.width > 0 => {
            convert(&bytes[..bytes.len().min(ty.width as usize)].to_vec().into(), ty)
        }
        (Class::Exact, _) if ty.kind == FieldType::Numeric => {
            let units = match value {
                Value::Double(double) => Some((double * 10f64.powi(ty.scale.into())).round() as i128),
                _ => value.decimal().cut_to(ty.scale),
            };
            let too_long =
                || Error::new(ace::AE_SQL_ARITHMETIC_OVERFLOW, format!("The value has more than {} digits", ty.width));
            let held = Value::Number(Decimal::new(
                units.filter(|units| units.unsigned_abs() < 10u128.pow(ty.width)).ok_or_else(too_long)?,
                ty.scale,
            ));
            if held.compare(&value).is_eq() {
                Ok(held)
            } else {
                Err(Error::new(ace::AE_SQL_TRUNCATED, format!("The value has more than {} decimals", ty.scale)))
            }
        }
        (Class::Exact, _) => {
            convert(&value, ty).map_err(|error| Error::new(ace::AE_SQL_SCRIPT_ASSIGNMENT_OVERFLOW, error.detail()))
        }
        _ => convert(&value, ty),
    }
}

/// As a function takes or returns it. Unlike a variable's, its surplus decimals are cut.
pub fn passed(value: Value<'static>, ty: Type) -> Result<Value<'static>> {
    let units = match value {
        _ if ty.kind != FieldType::Numeric => None,
        Value::Number(number) => number.cut_to(ty.scale),
        // By its shortest digits, so that 0.29 stays 0.29.
        Value::Double(double) if let Cell::Number(number) = parse_number(double.to_string().as_bytes()) => {
            number.cut_to(ty.scale)
        }
        _ => None,
    };
    assigned(units.map_or(value, |units| ty.value_of(units)), ty)
}

impl Variables {
    pub fn declare(&mut self, name: Name, entry: Entry) -> Result<()> {
        if self.find(name).is_some() {
            return Err(Error::new(ace::AE_SQL_BAD_DECLARE, format!("{name} is declared twice")).at(name.at));
        }
        self.entries.push((name.text.to_vec(), entry));
        Ok(())
    }

    fn find(&self, name: Name) -> Option<&Entry> {
        self.entries.iter().find(|(known, _)| name.is(known)).map(|(_, entry)| entry)
    }

    pub fn entry(&mut self, name: Name) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|(known, _)| name.is(known)).map(|(_, entry)| entry)
    }

    /// The value of a variable, or of a cursor's column, if the name is one. Text is the client's.
    pub fn value(&self, cursor: Option<Name>, name: Name) -> Result<Option<Expr>> {
        let fault = |code, detail: String| Err(Error::new(code, detail).at(name.at));
        match (cursor, self.find(cursor.unwrap_or(name))) {
            (None, Some(Entry::Scalar(None, Value::Bytes(text)))) => Ok(Some(text_literal(text.to_vec()))),
            (None, Some(Entry::Scalar(ty, value))) => {
                Ok(Some(Expr::constant(value.clone(), ty.unwrap_or(Type::plain(FieldType::Varchar)))))
            }
            (Some(cursor), Some(Entry::Cursor(None))) => {
                fault(ace::AE_SQL_CURSOR_CLOSED, format!("Cursor {cursor} is not open"))
            }
            (Some(cursor), Some(Entry::Cursor(Some(open)))) => {
                match (open.cursor.layout().field_named(name.text), &open.row) {
                    (None, _) => fault(ace::AE_SQL_COLUMN_NOT_FOUND, format!("Cursor {cursor} has no column {name}")),
                    (_, None) => fault(ace::AE_SQL_NO_CURRENT_ROW, format!("Cursor {cursor} is not on a row")),
                    (Some(field), Some(row)) => Ok(Some(row[field].clone())),
                }
            }
            _ => Ok(None),
        }
    }

    pub fn parameter(&self, index: usize) -> Result<Expr> {
        let Some(parameters) = &self.parameters else { return Parameter::Value(Value::Null).constant() };
        let unset = || Error::new(ace::AE_SQL_PARAMETER_NOT_SET, format!("Parameter {} has no value", index + 1));
        parameters.get(index).and_then(Option::as_ref).ok_or_else(unset)?.constant()
    }

    /// `::stmt.UpdateCount` and its kin.
    pub fn system_value(&self, owner: Name, name: Name, catalog: &dyn apace_table::Catalog) -> Result<Expr> {
        let integer = |value: u32| Expr::constant(Value::integer(value.into()), Type::INTEGER);
        Ok(match (&owner.text.to_ascii_lowercase()[..], &name.text.to_ascii_lowercase()[..]) {
            (b"stmt", b"updatecount") => integer(self.changed.unwrap_or(0)),
            (b"stmt", fact @ (b"trigname" | b"trigtablename")) => {
                Expr::constant(frames::fact(fact), Type::sized(FieldType::Varchar, 200))
            }
            (b"stmt", fact @ b"trigrowid") => Expr::constant(frames::fact(fact), Type::sized(FieldType::Char, 18)),
            (b"stmt", fact @ (b"trigtype" | b"trigeventtype")) => Expr::constant(frames::fact(fact), Type::INTEGER),
            (b"stmt", fact @ b"trigrecno") => integer(frames::fact(fact).units() as u32),
            (b"conn", b"transactioncount") => integer(catalog.transaction_count()),
            (b"conn", b"isroot") => Expr::constant(Value::Logical(false), Type::LOGICAL),
            (b"server", b"oldestactivetxn") => Expr::constant(Value::Null, Type::TIMESTAMP),
            (b"conn" | b"stmt", b"collation") => {
                Expr::constant(b"default_ansi"[..].into(), Type::sized(FieldType::Varchar, 100))
            }
            _ => {
                return Err(Error::new(
                    ace::AE_SQL_TABLE_NOT_FOUND,
                    format!("There is no system variable ::{owner}.{name}"),
                ));
            }
        })
    }
}

impl OpenCursor {
    /// Whether it is on a row afterwards.
    pub fn fetch(&mut self) -> Result<bool> {
        if std::mem::replace(&mut self.has_fetched, true) {
            self.cursor.skip(1)?;
        }
        self.row = None;
        if !self.cursor.is_at_eof() {
            self.row = Some(
                (0..self.cursor.layout().fields.len())
                    .map(|field| column(&mut self.cursor, field))
                    .collect::<Result<_>>()?,
            );
        }
        Ok(self.row.is_some())
    }
}

/// As a listing of one row. A DBF's blanks are NULL, and without `has_memos` so are memos.
pub fn current_row(cursor: &mut Cursor, has_memos: bool) -> Result<Listing> {
    let (layout, mut columns, mut row) = (cursor.layout().clone(), Vec::new(), Vec::new());
    for (nth, field) in layout.fields.iter().enumerate() {
        let is_blank =
            layout.blank_is_null && field_type(field).class() != Class::Text && cursor.cell(nth)? == Cell::Blank;
        let is_wanted = !is_blank && (has_memos || !field.kind.is_in_memo_file());
        let value = is_wanted.then(|| column(cursor, nth)).transpose()?;
        columns.push((cursor.charset().to_client(&field.name).into_owned(), field_type(field)));
        row.push(value.as_ref().and_then(Expr::as_constant).cloned().unwrap_or(Value::Null));
    }
    Ok(Listing { columns, rows: vec![row] })
}

fn column(cursor: &mut Cursor, index: usize) -> Result<Expr> {
    let (layout, charset) = (cursor.layout().clone(), *cursor.charset());
    let (field, mut ty) = (&layout.fields[index], field_type(&layout.fields[index]));
    if ty.kind == FieldType::Numeric && cursor.table().is_none() {
        // A static cursor's numerics have a place for the sign.
        ty.width -= 1;
    }
    let value = match cursor.cell(index)? {
        // A memo that is not written yet has no address.
        Cell::Null if !field.kind.is_in_memo_file() => Value::Null,
        cell if field.kind.is_in_memo_file() => match (cell == Cell::Null, cursor.memo_bytes(index)?) {
            (true, []) => Value::Null,
            (_, memo) => memo.to_vec().into(),
        },
        cell => cell_value(field, ty, cell)?.map_or_else(|| zero(ty), Value::into_owned),
    };
    let is_text = ty.class() == Class::Text && !value.is_null();
    Ok(Expr::constant(if is_text { charset.to_client(value.bytes()).into_owned().into() } else { value }, ty))
}

/// What a blank counts as.
pub fn zero(ty: Type) -> Value<'static> {
    if ty.class() == Class::Double { Value::Double(0.0) } else { ty.value_of(0) }
}
