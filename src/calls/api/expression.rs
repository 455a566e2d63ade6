//! Evaluating xBase expressions for the current record.

use apace_session::{with_field_names, with_field_numbers};
use apace_value::Result;

use crate::boundary::{Buffer, Out};
use crate::handles::Table;

pub fn is_expr_valid(table: Table, text: &[u8], is_valid: Out<u16>) -> Result<()> {
    is_valid.set(table.expression_type(text).is_ok())
}

pub fn eval_test_expr(table: Table, text: &[u8], kind: Option<Out<u16>>) -> Result<()> {
    let found = table.expression_type(text)?;
    kind.map_or(Ok(()), |kind| kind.set(found))
}

pub fn eval_logical_expr(table: Table, text: &[u8], result: Out<u16>) -> Result<()> {
    result.set(table.evaluate_logical(text)?)
}

pub fn eval_numeric_expr(table: Table, text: &[u8], result: Out<f64>) -> Result<()> {
    result.set(table.evaluate_number(text)?)
}

pub fn eval_string_expr(table: Table, text: &[u8], result: Buffer<u8, u16>) -> Result<()> {
    result.set_text(&table.evaluate_text(text)?)
}

pub fn expression_long_to_short(table: Table, text: &[u8], result: Buffer<u8, u16>) -> Result<()> {
    result.set_text(&with_field_numbers(text, table.layout()))
}

pub fn expression_short_to_long(table: Table, text: &[u8], result: Buffer<u8, u16>) -> Result<()> {
    result.set_text(&with_field_names(text, table.layout())?)
}

pub fn expression_long_to_short90(table: Table, text: &[u8], result: Buffer<u8, u32>) -> Result<()> {
    result.set_text(&with_field_numbers(text, table.layout()))
}

pub fn expression_short_to_long90(table: Table, text: &[u8], result: Buffer<u8, u32>) -> Result<()> {
    result.set_text(&with_field_names(text, table.layout())?)
}
