//! Operators and conversions that are computed as functions.

use std::sync::Arc;

use apace_expr::{Class, Expr, Function, Node, Op, Pattern, Type, Value};
use apace_value::{Charset, Collation, Error, FieldType, Result, ace};

use super::Cursor::Static;
use super::cast::cast;
use super::{Call, Definition, Scalar, USUAL_WIDTH, Written};

const COLLATE: &str = "COLLATE";

pub(super) const FUNCTIONS: &[Definition] = &[
    ("&", "_ _", Static, |call| bits(call, Type::INTEGER, |a, b| a & b)),
    ("|", "_ _", Static, |call| bits(call, Type::INTEGER, |a, b| a | b)),
    ("^", "_ _", Static, |call| bits(call, Type::INTEGER, |a, b| a ^ b)),
    ("<<", "_ _", Static, |call| bits(call, Type::INTEGER, |a, b| a.wrapping_shl(b as u32))),
    (">>", "_ _", Static, |call| bits(call, Type::INTEGER, |a, b| a.wrapping_shr(b as u32))),
    ("~", "_", Static, |call| {
        let is_short = call.written[0] == Written::Literal && call.ty(0).width < Type::SHORT.width;
        bits(call, if is_short { Type::SHORT } else { Type::INTEGER }, |a, _| !a)
    }),
    (COLLATE, "c c", Static, collate),
];

fn bits(call: Call, ty: Type, compute: fn(i32, i32) -> i32) -> Result<Expr> {
    if call.arguments.iter().any(|operand| operand.ty.class() != Class::Exact || operand.ty.scale > 0) {
        return Err(Error::new(ace::AE_SQL_BAD_OPERAND, format!("Operator {} takes whole numbers", call.name)));
    }
    call.gives(ty, move |values| {
        let operand = |nth: usize| Type::INTEGER.checked(Some(values.get(nth).map_or(0, Value::units)));
        ty.checked(Some(compute(operand(0)?.units() as i32, operand(1)?.units() as i32).into()))
    })
}

fn collate(mut call: Call) -> Result<Expr> {
    let own = call.ty(0);
    let ty = match &call.keyword(1)[..] {
        "ADS_DEFAULT_CI" => Type::sized(FieldType::CiChar, if own == Type::MEMO { USUAL_WIDTH } else { own.width }),
        "ADS_DEFAULT_CS" if own.kind == FieldType::CiChar => Type::sized(FieldType::Char, own.width),
        "ADS_DEFAULT_CS" => own,
        _ => return Err(Error::new(ace::AE_SQL_EXPECTED_TOKEN, "Expected ads_default_ci or ads_default_cs")),
    };
    let text = call.arguments.swap_remove(0);
    let text = if ty == own { text } else { cast(text, ty, &call.date_format)? };
    Ok(Scalar::new(COLLATE, |values| Ok(values[0].clone())).call_each_time(vec![text], ty))
}

fn has_stated_collation(text: &Expr) -> bool {
    text.any(&|part| matches!(&part.node, Node::Call(Op::Function(function), _) if function.name() == COLLATE))
}

/// Columns that ignore letter case and columns that heed it meet only under a COLLATE.
pub fn check_collations(operands: &[Expr], code: u32) -> Result<()> {
    let has_column = |ignores_case: bool| {
        let is_such =
            |text: &Expr| text.ty.class() == Class::Text && (text.ty.kind == FieldType::CiChar) == ignores_case;
        let is_read = |part: &Expr| {
            is_such(part) && (part.as_column().is_some() || part.ty == Type::MEMO && part.as_constant().is_none())
        };
        operands.iter().any(|operand| is_such(operand) && operand.any(&is_read))
    };
    if has_column(true) && has_column(false) && !operands.iter().any(has_stated_collation) {
        return Err(Error::new(
            code,
            "One column ignores case and one heeds it: add COLLATE ads_default_ci or ads_default_cs",
        ));
    }
    Ok(())
}

/// If the operands of a comparison ignore letter case, puts them all in lower case.
pub fn fold_case(operands: &mut [Expr], collation: Collation) {
    let ignores_case = |operand: &Expr| operand.ty.kind == FieldType::CiChar;
    if operands.iter().any(ignores_case)
        && operands.iter().find(|text| has_stated_collation(text)).is_none_or(ignores_case)
    {
        for text in operands.iter_mut().filter(|operand| operand.ty.class() == Class::Text) {
            let lower = Scalar::new("LOWER", move |values| Ok(collation.lower(values[0].bytes()).into()));
            *text = lower.call(vec![text.clone()], text.ty);
        }
    }
    // They now compare as they are, so a join can hash them.
    operands
        .iter_mut()
        .filter(|text| ignores_case(text) && text.as_column().is_none())
        .for_each(|text| text.ty.kind = FieldType::Varchar);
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
        (Charset::Utf8(_), kind @ (FieldType::Char | FieldType::Varchar)) => Type::sized(kind, 3 * text.ty.width),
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
