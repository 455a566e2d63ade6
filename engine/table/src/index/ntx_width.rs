//! The width and decimals that a number gets as the key of an NTX.

use apace_expr::xbase::{self, Syntax};
use apace_expr::{Class, Value};
use apace_value::Result;

use crate::compiled::Columns;
use crate::{Compiled, ExpressionSettings, Purpose, Table};

/// The places before the point, where the expression does not say.
const USUAL_DIGITS: usize = 10;
const DESCEND_DECIMALS: u8 = 2;

/// `sample` is a record. It decides which argument of `MIN`, `MAX` or `IIF` counts, as in the vendor's engine.
pub(super) fn digits_of(
    table: &Table,
    number: &Compiled,
    settings: &ExpressionSettings,
    sample: &[u8],
) -> Result<(usize, u8)> {
    // A quotient has no decimals there.
    let settings = &ExpressionSettings { decimals: 0, ..settings.clone() };
    let columns = Columns { layout: table.layout(), charset: *table.charset(), table: Some(table), settings };
    digits(&xbase::parse(number.text(), Purpose::Key, &[])?, &columns, sample)
}

fn digits(syntax: &Syntax, columns: &Columns, sample: &[u8]) -> Result<(usize, u8)> {
    let number = columns.bind(syntax, Purpose::Key)?;
    let value = |syntax| Ok(columns.bind(syntax, Purpose::Key)?.evaluate(sample, 1).unwrap_or(Value::Null));
    let usual = |decimals: u8| (USUAL_DIGITS + usize::from(decimals) + usize::from(decimals > 0), decimals);
    if let Some(Value::Number(constant)) = number.expr().as_constant() {
        let written = if constant.scale == 0 { USUAL_DIGITS + 1 } else { 0 };
        return Ok((constant.to_string().len().max(written), constant.scale));
    }
    match syntax {
        Syntax::Call(name, arguments) if name == "MIN" || name == "MAX" => {
            let (first, second) = (value(&arguments[0])?.double(), value(&arguments[1])?.double());
            let is_second = if name == "MAX" { second > first } else { second < first };
            return Ok(usual(digits(&arguments[usize::from(is_second)], columns, sample)?.1));
        }
        Syntax::Call(name, arguments) if name == "IIF" || name == "IF" => {
            let condition: Result<Value> = value(&arguments[0]);
            return digits(&arguments[if condition?.is_true() { 1 } else { 2 }], columns, sample);
        }
        _ => {}
    }
    if xbase::descended(number.expr()).is_some_and(|argument| argument.ty.class() != Class::Date) {
        return Ok(usual(DESCEND_DECIMALS));
    }
    let (width, decimals) = number.shown();
    // `VAL` is as wide as its text.
    let of_text = number.expr().operands().first().map(|text| text.ty.width as usize).filter(|&width| width > 0);
    Ok((if width == 0 { of_text.unwrap_or(USUAL_DIGITS) } else { width as usize }, decimals as u8))
}
