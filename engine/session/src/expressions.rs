//! Expressions and filters on a cursor, under its connection's settings.

use apace_expr::{Class, Value};
use apace_table::{AofOptions, Compiled, Level, Purpose};
use apace_value::ace::{ADS_LOGICAL, ADS_NUMERIC, ADS_RAW, ADS_STRING, AE_INVALID_EXPRESSION};
use apace_value::{Error, Result, write_time};

use crate::Cursor;

/// Which call evaluates the expression. A date field is text, and a computed date is its Julian day.
fn reported_type(expression: &Compiled) -> u32 {
    match expression.ty().class() {
        Class::Logical => ADS_LOGICAL,
        Class::Date if expression.field().is_some() => ADS_STRING,
        Class::Exact | Class::Double | Class::Date => ADS_NUMERIC,
        Class::Text => ADS_STRING,
        Class::Time | Class::Timestamp | Class::Binary => ADS_RAW,
    }
}

impl Cursor {
    fn expression(&self, text: &[u8]) -> Result<Compiled> {
        self.compile(text, Purpose::Evaluation, &self.expression_settings()?)
    }

    fn expression_of(&self, text: &[u8], types: &[u32], wanted: &str) -> Result<Compiled> {
        let expression = Some(self.expression(text)?).filter(|expression| types.contains(&reported_type(expression)));
        expression.ok_or_else(|| Error::new(AE_INVALID_EXPRESSION, format!("The expression is not {wanted}.")))
    }

    pub fn expression_type(&self, text: &[u8]) -> Result<u16> {
        Ok(reported_type(&self.expression(text)?) as u16)
    }

    /// NULL is false.
    pub fn evaluate_logical(&self, text: &[u8]) -> Result<bool> {
        Ok(self.evaluate(&self.expression_of(text, &[ADS_LOGICAL], "logical")?)?.is_true())
    }

    /// NULL is 0.
    pub fn evaluate_number(&self, text: &[u8]) -> Result<f64> {
        Ok(self.evaluate(&self.expression_of(text, &[ADS_NUMERIC], "numeric")?)?.double())
    }

    /// NULL is as many zero bytes as the text would have.
    pub fn evaluate_text(&self, text: &[u8]) -> Result<Vec<u8>> {
        let expression = self.expression_of(text, &[ADS_STRING, ADS_RAW], "text")?;
        let (format, mut shown) = (self.expression_settings()?.date_format, Vec::new());
        match self.evaluate(&expression)? {
            Value::Bytes(bytes) if expression.ty().class() == Class::Binary => shown = bytes.into(),
            Value::Bytes(text) => self.charset().append_client_text(&text, &mut shown),
            Value::Date(date) => shown = format.format(date),
            Value::Time(time) => write_time(time, &mut shown),
            Value::Timestamp(timestamp) => format.write_timestamp(timestamp, &mut shown),
            _ => shown.resize(expression.key_width(self.record()?, self.record_number())?, 0),
        }
        Ok(shown)
    }

    pub fn locate(&mut self, text: &[u8], is_forward: bool) -> Result<bool> {
        let condition = self.expression_of(text, &[ADS_LOGICAL], "logical")?;
        self.rows()?.locate(condition, is_forward)
    }

    pub fn set_filter(&mut self, text: &[u8]) -> Result<()> {
        let settings = self.expression_settings()?;
        self.rows()?.set_filter(text, settings)
    }

    pub fn set_aof(&mut self, text: &[u8], options: AofOptions) -> Result<()> {
        let settings = self.expression_settings()?;
        self.rows()?.set_aof(text, options, settings)
    }

    pub fn level_of_aof(&mut self, text: &[u8]) -> Result<Level> {
        let settings = self.expression_settings()?;
        self.rows()?.judge_aof(text, &settings)
    }
}
