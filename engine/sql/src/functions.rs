//! Scalar functions.

use std::sync::Arc;

use apace_expr::{Class, Expr, Function, Op, Pattern, Type, Value, trim_blanks};
use apace_value::{Charset, Error, FieldType, Result, ace};

use crate::syntax::Name;

pub fn call(name: Name, operands: Vec<Expr>) -> Result<Expr> {
    if !name.is(b"LENGTH") {
        return Err(Error::new(ace::AE_SQL_UNKNOWN_FUNCTION, format!("Unknown function: {name}")));
    }
    match &operands[..] {
        [text] if text.ty.class() == Class::Text => {
            Ok(Expr::call(Op::Function(Arc::new(Length)), operands, Type::INTEGER))
        }
        _ => Err(Error::new(ace::AE_SQL_BAD_ARGUMENT, format!("{name} takes one text"))),
    }
}

#[derive(Debug)]
struct Length;

impl Function for Length {
    fn name(&self) -> &str {
        "LENGTH"
    }

    fn apply<'a>(&self, operands: &[Value<'a>], _: Type) -> Result<Value<'a>> {
        Ok(Value::integer(trim_blanks(operands[0].bytes()).len() as i64))
    }
}

/// LIKE with a pattern that differs from row to row. The operands are the text, the pattern and the escape.
#[derive(Debug)]
pub struct Like;

impl Function for Like {
    fn name(&self) -> &str {
        "LIKE"
    }

    fn apply<'a>(&self, operands: &[Value<'a>], _: Type) -> Result<Value<'a>> {
        Ok(Value::Logical(
            Pattern::new(operands[1].bytes(), operands[2].bytes().first().copied()).matches(operands[0].bytes()),
        ))
    }
}

/// Stored text as the client's.
pub fn to_client(text: Expr, charset: Charset) -> Expr {
    // A character of any code page takes at most three bytes of UTF-8.
    let ty = match (charset, text.ty.kind) {
        (Charset::Utf8(_), FieldType::Char | FieldType::Varchar) => Type::sized(FieldType::Varchar, 3 * text.ty.width),
        _ => text.ty,
    };
    Expr::call(Op::Function(Arc::new(ToClient(charset))), vec![text], ty)
}

#[derive(Debug)]
struct ToClient(Charset);

impl Function for ToClient {
    fn name(&self) -> &str {
        "decode"
    }

    fn apply<'a>(&self, operands: &[Value<'a>], _: Type) -> Result<Value<'a>> {
        Ok(self.0.to_client(operands[0].bytes()).into_owned().into())
    }
}
