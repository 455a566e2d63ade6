//! The types of results, by the vendor's rules.

use apace_columns::Aggregate;
use apace_expr::{Arithmetic, Class, Type};
use apace_value::{Error, FieldType, Result, ace};

use super::literal::LONGEST_VARCHAR;

/// A quotient that has run out of digits keeps at most this many decimals.
const MOST_QUOTIENT_DECIMALS: u32 = 20;
/// The digits that a sum has more than its terms.
const SUM_DIGITS: u32 = 10;

fn most_digits(scale: u32) -> u32 {
    Type::MOST_DIGITS + u32::from(scale == 0)
}

/// Fields that are wider than the vendor allows raise the cap.
fn capped(digits: u32, scale: u32, operands: &[Type]) -> Result<Type> {
    let cap = operands.iter().fold(most_digits(scale), |cap, operand| cap.max(operand.width));
    if scale > cap.min(38) {
        return Err(Error::new(ace::AE_SQL_NUMERIC_OVERFLOW, format!("A result would have {scale} decimals")));
    }
    Ok(Type::numeric(digits.min(cap), scale as u8))
}

/// What a mix with doubles or money gives.
fn dominant(left: Type, right: Type) -> Option<Type> {
    let either = |kind| left.kind == kind || right.kind == kind;
    match (either(FieldType::CurDouble), either(FieldType::Double), either(FieldType::Money)) {
        (true, ..) | (_, true, true) => Some(Type::plain(FieldType::CurDouble)),
        (_, true, _) => Some(Type::DOUBLE),
        (_, _, true) => Some(Type::MONEY),
        _ => None,
    }
}

/// An integer keeps a count of digits too, which matters once it meets a numeric.
fn integer(digits: u32, left: Type, right: Type) -> Option<Type> {
    let widest = match (left.kind, right.kind) {
        _ if !left.is_integer() || !right.is_integer() => return None,
        (FieldType::Short, FieldType::Short) if digits <= Type::SHORT.width => Type::SHORT,
        (FieldType::Short | FieldType::Integer, FieldType::Short | FieldType::Integer) => Type::INTEGER,
        (FieldType::RowVersion, _) | (_, FieldType::RowVersion) => Type { kind: FieldType::RowVersion, ..Type::LONG },
        _ => Type::LONG,
    };
    Some(Type { width: digits.min(widest.width), ..widest })
}

/// For two numbers.
pub fn arithmetic(operator: Arithmetic, left: Type, right: Type) -> Result<Type> {
    let (left_scale, right_scale) = (u32::from(left.scale), u32::from(right.scale));
    let finer = left_scale.max(right_scale);
    let (digits, scale) = match operator {
        Arithmetic::Add | Arithmetic::Subtract => (left.whole_digits().max(right.whole_digits()) + finer + 1, finer),
        Arithmetic::Multiply => (left.width + right.width, left_scale + right_scale),
        Arithmetic::Remainder => (right.whole_digits() + finer, finer),
        Arithmetic::Divide if left.is_integer() && right.is_integer() => (left.width, 0),
        Arithmetic::Divide => match (left.width + right.width + left_scale, left_scale + right.whole_digits()) {
            (digits, scale) if digits > most_digits(scale) => (digits, scale.min(MOST_QUOTIENT_DECIMALS)),
            fitting => fitting,
        },
    };
    dominant(left, right).or(integer(digits, left, right)).map_or_else(|| capped(digits, scale, &[left, right]), Ok)
}

/// For two texts.
pub fn concatenation(left: Type, right: Type) -> Type {
    text(left, right, left.width + right.width)
}

fn text(left: Type, right: Type, width: u32) -> Type {
    match (left.kind, right.kind) {
        (FieldType::Memo, _) | (_, FieldType::Memo) => Type::MEMO,
        _ if width > LONGEST_VARCHAR => Type::MEMO,
        (FieldType::CiChar, _) | (_, FieldType::CiChar) => Type::sized(FieldType::CiChar, width),
        (left, right) => Type::sized(if left == right { left } else { FieldType::Varchar }, width),
    }
}

/// The type that holds the values of both; `None` if there is none.
pub fn common(left: Type, right: Type) -> Option<Type> {
    let counts = |ty: Type| if ty == Type::LOGICAL { Type::sized(FieldType::Integer, 1) } else { ty };
    let width = left.width.max(right.width);
    match (left.class(), right.class()) {
        (Class::Double, _) | (_, Class::Double) if counts(left).is_number() && counts(right).is_number() => {
            Some(Type::DOUBLE)
        }
        _ if left == right => Some(left),
        _ if counts(left).is_number() && counts(right).is_number() => {
            let (left, right) = (counts(left), counts(right));
            let scale = u32::from(left.scale.max(right.scale));
            let digits = left.whole_digits().max(right.whole_digits()) + scale;
            dominant(left, right).or(integer(digits, left, right)).or(capped(digits, scale, &[left, right]).ok())
        }
        (Class::Text, Class::Text) => Some(text(left, right, width)),
        (Class::Binary, Class::Binary) => match (left.kind, right.kind) {
            (own, other) if own == other => Some(Type { width, ..left }),
            (own, other) if own.is_unicode() != other.is_unicode() => None,
            (FieldType::NMemo, _) | (_, FieldType::NMemo) => Some(Type::plain(FieldType::NMemo)),
            (own, _) if own.is_unicode() => Some(Type::sized(FieldType::NVarchar, width)),
            (own, other) if own.is_in_memo_file() || other.is_in_memo_file() => Some(Type::plain(FieldType::Binary)),
            _ => Some(Type::sized(FieldType::Varbinary, width)),
        },
        (own, other) => (own == other).then_some(left),
    }
}

/// As [`common`], except that a later branch's decimals come out of the earlier ones' digits.
/// Where a value then does not fit, the vendor's engine fails and we widen the column.
pub fn union(earlier: Type, later: Type) -> Option<Type> {
    // The first branch decides whether text ignores case.
    let is_plain_text = matches!(earlier.kind, FieldType::Char | FieldType::Varchar);
    let later =
        if is_plain_text && later.kind == FieldType::CiChar { Type { kind: earlier.kind, ..later } } else { later };
    let is_finer = earlier.class() == Class::Exact && later.scale > earlier.scale;
    common(if is_finer { Type { scale: later.scale, ..earlier } } else { earlier }, later)
}

/// `None` if the aggregate does not take that type.
pub fn aggregate(aggregate: Aggregate, of: Type) -> Option<Type> {
    match aggregate {
        Aggregate::Count => Some(Type::INTEGER),
        Aggregate::CountDistinct => (!of.kind.is_in_memo_file()).then_some(Type::INTEGER),
        Aggregate::Sum if of.kind == FieldType::Numeric => capped(of.width + SUM_DIGITS, of.scale.into(), &[of]).ok(),
        Aggregate::Sum if of.kind == FieldType::Integer => Some(Type::INTEGER),
        Aggregate::Sum | Aggregate::Average => of.is_number().then_some(of),
        Aggregate::Concatenate(_) => None,
        Aggregate::Min | Aggregate::Max => (!of.kind.is_in_memo_file() && of.class() != Class::Binary).then_some(of),
    }
}
