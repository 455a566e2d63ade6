//! GROUP_CONCAT, as a measure over items that carry their own sort keys.

use apace_columns::{Aggregate, Concatenation, Measure};
use apace_expr::{Class, Expr, Type, Value};
use apace_value::{Collation, Error, FieldType, Result, ace};

use super::{Scalar, bad_argument, fold_case, integer, varchar};
use crate::bind::literal::LONGEST_VARCHAR;

const LONGEST: i64 = 32_000;

/// The arguments are DISTINCT, the separator, the greatest length, the value, and each key with whether it descends.
pub fn measure(arguments: &[Expr], collation: Collation) -> Result<Measure> {
    let [is_distinct, separator, longest, value, order @ ..] = arguments else {
        return Err(bad_argument("GROUP_CONCAT takes a value"));
    };
    let (Some(Value::Bytes(text)), Some(longest @ 1..=LONGEST), Class::Text) =
        (separator.as_constant(), longest.as_constant().map(integer), value.ty.class())
    else {
        return Err(bad_argument(format!(
            "GROUP_CONCAT takes text, a constant SEPARATOR, and a MAX_LENGTH to {LONGEST}"
        )));
    };
    let mut operands = vec![separator.clone(), value.clone()];
    let mut keys = Vec::new();
    for [key, descends] in order.as_chunks().0 {
        if key.ty.kind.is_in_memo_file() {
            return Err(Error::new(ace::AE_SQL_NOT_SORTABLE, "Cannot sort by a memo"));
        }
        let mut key = [key.clone()];
        fold_case(&mut key, collation);
        keys.push((key[0].ty, descends.as_constant().is_some_and(Value::is_true)));
        operands.extend(key);
    }
    let how = Concatenation {
        is_distinct: is_distinct.as_constant().is_some_and(Value::is_true),
        key_length: keys.iter().map(|&(ty, _)| key_length(ty, collation)).sum(),
        separator_length: text.len() as u32,
    };
    let width = how.key_length + how.separator_length + value.ty.width;
    let is_long = value.ty == Type::MEMO || width > LONGEST_VARCHAR;
    let ty = if is_long { Type::plain(FieldType::Binary) } else { Type::sized(FieldType::Varbinary, width) };
    let descents: Vec<_> = keys.iter().map(|key| key.1).collect();
    let item = Scalar::new(format!("item {descents:?}"), move |values| {
        let mut item = Vec::with_capacity(width as usize);
        keys.iter()
            .zip(&values[2..])
            .for_each(|(&(ty, descends), key)| write_key(key, (ty, collation), descends, &mut item));
        values[..2].iter().for_each(|text| item.extend_from_slice(text.bytes()));
        Ok(if values[1].is_null() { Value::Null } else { item.into() })
    });
    let argument = Some(item.taking_null().call(operands, ty));
    Ok(Measure { aggregate: Aggregate::Concatenate(how), argument, ty: varchar(longest as u32) })
}

fn key_length(ty: Type, collation: Collation) -> u32 {
    1 + match ty.class() {
        Class::Text => collation.key_length(ty.width as usize) as u32,
        Class::Binary => ty.width,
        _ => 16,
    }
}

/// Bytes that sort as the value does. NULL is first either way, as in ORDER BY.
fn write_key(value: &Value, (ty, collation): (Type, Collation), descends: bool, out: &mut Vec<u8>) {
    let start = out.len();
    out.push((!value.is_null()).into());
    let whole = |units: i128| (units ^ i128::MIN).to_be_bytes();
    match value {
        Value::Bytes(text) if ty.class() == Class::Text => collation.append_key(text, out),
        Value::Null | Value::Bytes(_) => out.extend_from_slice(value.bytes()),
        Value::Double(double) => out.extend(whole(i128::from(double.abs().to_bits()) * double.signum() as i128)),
        _ => out.extend(whole(value.units())),
    }
    out.resize(
        start + key_length(ty, collation) as usize,
        if ty.class() == Class::Text { collation.key_filler() } else { 0 },
    );
    if descends {
        out[start + 1..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}
