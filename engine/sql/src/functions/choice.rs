//! Functions that choose among their arguments. Only the chosen one is computed.

use apace_expr::{Comparison, Expr, Node, Op, Type, Value};
use apace_value::{Error, FieldType, Result, ace};

use super::Cursor::{Live, Static};
use super::{Call, Definition, Written, fold_case};
use crate::bind::expr::{self, as_logical, choice, is_null_literal};
use crate::bind::typing;

pub const FUNCTIONS: &[Definition] = &[
    ("IIF", "_ _ _", Live, |mut call| {
        call.arguments[0] = as_logical(call.arguments[0].clone(), "IIF")?;
        choice(call.arguments)
    }),
    ("IFNULL ISNULL", "_ _", Live, |mut call| {
        // Unlike COALESCE, it replaces the empty value of a Visual FoxPro field too.
        if call.written[0] == Written::NullableField {
            call.written[0] = Written::BlankableField;
        }
        let is_missing = is_missing(&call, 0);
        call.arguments.reverse();
        call.arguments.insert(0, is_missing);
        choice(call.arguments)
    }),
    ("COALESCE", "_*", Static, |call| {
        let numeric = numeric_type(&call);
        let result = |value: &Expr| numeric.map_or_else(|| value.clone(), |ty| expr::convert(value.clone(), ty));
        let is_present = |nth| expr::call(Op::Not, vec![is_missing(&call, nth)], Type::LOGICAL);
        let pairs = call.arguments.iter().enumerate().flat_map(|(nth, value)| [is_present(nth), result(value)]);
        choice(pairs.chain([null()]).collect())
    }),
    ("NULLIF", "_ _", Static, null_if),
    ("EMPTY", "_", Live, |call| match call.written[0] {
        Written::NullableField => {
            let test = |op| expr::call(op, call.arguments.clone(), Type::LOGICAL);
            let is_present = expr::call(Op::Not, vec![test(Op::IsNull)], Type::LOGICAL);
            Ok(Expr { node: Node::And(vec![is_present, test(Op::IsEmpty)]), ty: Type::LOGICAL })
        }
        _ => Ok(is_missing(&call, 0)),
    }),
];

/// COALESCE sizes exact numbers as UNION does.
fn numeric_type(call: &Call) -> Option<Type> {
    let mut types = call.arguments.iter().filter(|value| !is_null_literal(value)).map(|value| value.ty);
    types.next().and_then(|first| types.try_fold(first, typing::union)).filter(|ty| ty.kind == FieldType::Numeric)
}

fn null() -> Expr {
    Expr::constant(Value::Null, Type::INTEGER)
}

fn is_missing(call: &Call, nth: usize) -> Expr {
    let test = if call.written[nth] == Written::BlankableField { Op::IsEmpty } else { Op::IsNull };
    expr::call(test, vec![call.arguments[nth].clone()], Type::LOGICAL)
}

fn null_if(mut call: Call) -> Result<Expr> {
    let value = call.arguments[0].clone();
    if call.arguments.iter().any(is_null_literal) {
        return Ok(value);
    }
    call.arguments[1] = super::cast::text_as(call.arguments[1].clone(), value.ty, &call.date_format)?;
    let (left, right) = (call.ty(0), call.ty(1));
    if typing::common(left, right).is_none() {
        let detail = format!("NULLIF cannot compare {:?} with {:?}", left.kind, right.kind);
        return Err(Error::new(ace::AE_SQL_BAD_OPERAND, detail));
    }
    fold_case(&mut call.arguments, call.collation);
    choice(vec![
        expr::folded(apace_expr::collate::comparison(Comparison::Equal, call.arguments, call.collation)),
        null(),
        value,
    ])
}
