//! A table's fields and cells as typed values.

use std::sync::Arc;

use apace_expr::{Class, Expr, Function, Op, Slot, Type, Value};
use apace_storage::{Cell, CellFormat, Field, MemoRef, TableFile, parse_number};
use apace_value::{Error, FieldType, Result, ace};

/// The vendor's engine reckons with more digits for a money field than for computed money.
const MONEY_DIGITS: u32 = 22;

/// The type of a field's values.
pub fn field_type(field: &Field) -> Type {
    use FieldType as T;
    match field.kind {
        T::Numeric => {
            // An ADT keeps a place for the sign.
            let marks = u32::from(field.decimals > 0) + u32::from(field.format == CellFormat::AdtNumber);
            Type::numeric(field.length.saturating_sub(marks), field.decimals as u8)
        }
        T::Integer | T::AutoInc => Type::INTEGER,
        T::Short => Type::SHORT,
        T::Money => Type { width: MONEY_DIGITS, ..Type::MONEY },
        T::LongLong | T::RowVersion => Type::sized(field.kind, Type::LONG.width),
        T::CompactDate => Type::DATE,
        T::Char | T::CiChar | T::Varchar | T::Raw | T::Varbinary => Type::sized(field.kind, field.length),
        T::NChar | T::NVarchar => Type::sized(field.kind, field.length * 2),
        kind => Type::plain(kind),
    }
}

/// The type of what a scan gives for the field: for a memo, its address, and for an old varchar its cell.
pub fn lane_type(field: &Field) -> Type {
    match field.format {
        CellFormat::OldVarchar => Type::sized(FieldType::Raw, field.length),
        _ if field.kind.is_in_memo_file() => Type::LONG,
        _ => field_type(field),
    }
}

/// The cell as a value of the field's [`lane_type`]. `None` for one that is blank or meaningless.
pub fn cell_value<'r>(field: &Field, ty: Type, cell: Cell<'r>) -> Result<Option<Value<'r>>> {
    let too_large = || {
        let detail = format!("Field {} holds a number of more than 38 digits", field.name.escape_ascii());
        Error::new(ace::AE_VALUE_OVERFLOW, detail)
    };
    Ok(Some(match cell {
        Cell::Blank | Cell::Invalid => return Ok(None),
        Cell::Null => Value::Null,
        Cell::Logical(value) => Value::Logical(value),
        Cell::Number(number) => ty.value_of(number.round_to(ty.scale).ok_or_else(too_large)?),
        Cell::Integer(value) => Value::integer(value),
        Cell::Double(value) if ty.class() == Class::Double => Value::Double(value),
        Cell::Double(value) => {
            match parse_number(apace_value::FixedPoint(value, ty.scale.into()).to_string().as_bytes()) {
                number @ Cell::Number(_) => return cell_value(field, ty, number),
                _ => return Err(too_large()),
            }
        }
        Cell::Date(date) => Value::Date(date),
        Cell::Time(time) => Value::Time(time),
        Cell::Timestamp(timestamp) => Value::Timestamp(timestamp),
        Cell::Bytes(bytes) => bytes.into(),
        Cell::Memo(memo) => Value::integer((u64::from(memo.length) << 32 | u64::from(memo.number)) as i64),
    }))
}

/// The value of a memo field whose addresses a scan puts in the slot. Memos are read when needed, and never cached.
pub fn read_memo(file: &Arc<TableFile>, field: &Field, slot: Slot, ends_at_nul: bool) -> Expr {
    Expr::call(
        Op::Function(Arc::new(ReadMemo(file.clone(), ends_at_nul, Field { offset: 0, ..field.clone() }))),
        vec![Expr::column(slot, lane_type(field))],
        field_type(field),
    )
}

#[derive(Debug)]
struct ReadMemo(Arc<TableFile>, bool, Field);

impl Function for ReadMemo {
    fn name(&self) -> &str {
        "memo"
    }

    fn apply<'a>(&self, operands: &[Value<'a>], _: Type) -> Result<Value<'a>> {
        let mut memo = match operands[0].units() as u64 {
            _ if let Value::Bytes(cell) = &operands[0] => match self.0.read_memo_of(&self.2, cell)? {
                value if value.is_empty() => return Ok(Value::Null),
                value => value,
            },
            0 => Vec::new(),
            address => self.0.read_memo(MemoRef::new(address as u32, (address >> 32) as u32))?,
        };
        memo.truncate(memchr::memchr(0, &memo).filter(|_| self.1).unwrap_or(memo.len()));
        Ok(memo.into())
    }
}
