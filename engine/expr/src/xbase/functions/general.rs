//! Functions of any type, and of the record itself.

use std::sync::Arc;

use apace_value::{Collation, FieldType, MILLISECONDS_A_DAY, Result, Timestamp};

use super::{Call, Definition};
use crate::scalar::text;
use crate::xbase::bind::{logical, text_type, wrong_types};
use crate::xbase::letter_case::{check_alike, ignores_case};
use crate::xbase::{Fault, Operator, Options, Purpose, Term};
use crate::{Builtin, Class, Comparison, Expr, Node, Op, Type, Value, ValueSet};

/// `DESCEND` counts days back from this one.
const LAST_DESCENDING_DAY: f64 = 5_231_808.0;
const MOST_COPIED_NODES: usize = 2000;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("IIF", "l cndtslb cndtslb", choice),
    ("IF", "l cndtslb cndtslb", choice),
    ("COALESCE", "cndtslb*", coalesce),
    ("INLIST", "cndtslb cndtslb cndtslb*", in_list),
    ("EMPTY", "cndtslbm", empty),
    ("ISNULL", "cndtslbm", |call| Ok(Term::plain(logical(Op::IsNull, vec![without_reading(call)])))),
    ("DESCEND", "cndtslb", descend),
    ("DELETED", "", |call| Ok(Term::plain(Expr::column(call.binder.names.deleted_slot(), Type::LOGICAL)))),
    ("RECNO", "", |call| {
        Ok(Term { expr: Expr::column(call.binder.names.record_number_slot(), Type::LONG), shown: (7, 0) })
    }),
];

/// The arguments from the nth on, as expressions of one type. NULL takes the type of the others.
fn alike(call: &mut Call, nth: usize) -> Result<(Vec<Expr>, Type)> {
    let terms = call.arguments.split_off(nth);
    let first = terms.iter().find(|term| !term.is_null()).unwrap_or(&terms[0]);
    let typed = || terms.iter().filter(|term| !term.is_null());
    let ty = match first.class() {
        class if typed().any(|term| term.class() != class) => return Err(wrong_types(call.name)),
        Class::Double => Type::DOUBLE,
        Class::Text => text_type(first.fixed_length().filter(|_| typed().all(|term| term.ty() == first.ty()))),
        Class::Binary => Type::plain(FieldType::Raw),
        _ => first.ty(),
    };
    let converted = |term: Term| match term.expr.node {
        Node::Constant(Value::Null) => Expr::constant(Value::Null, ty),
        _ if term.ty() == ty => term.expr,
        _ if ty == Type::DOUBLE => call.binder.as_double(term.expr),
        // A result keeps its own type inside a one-part concatenation.
        _ => Expr::call(Op::Concatenate, vec![term.expr], ty),
    };
    Ok((terms.into_iter().map(converted).collect(), ty))
}

fn choice(mut call: Call) -> Result<Term> {
    let shown = call.arguments[1].shown;
    check_alike(&call.arguments[1].expr, &call.arguments[2].expr)?;
    let ((results, ty), Options { is_adt, purpose, .. }) = (alike(&mut call, 1)?, call.options());
    if is_adt && purpose == Purpose::Key && matches!(ty.class(), Class::Time | Class::Timestamp | Class::Binary) {
        return Err(wrong_types(call.name));
    }
    let mut parts = call.operands();
    if is_adt && parts[0].as_constant().is_none() {
        // The condition is copied, so nested ones multiply.
        if size(&parts[0]) > MOST_COPIED_NODES {
            return Err(Fault::TooDeep.compiling("The condition of IIF is too large"));
        }
        parts.splice(..0, [logical(Op::IsNull, parts.clone()), Expr::constant(Value::Null, ty)]);
    }
    Ok(Term { expr: Expr { node: Node::Case([parts, results].concat()), ty }, shown })
}

fn coalesce(mut call: Call) -> Result<Term> {
    let (name, decimals) = (call.name, call.arguments[0].shown.1);
    let (values, ty) = alike(&mut call, 0)?;
    let builtin = Builtin {
        name,
        apply: |values, _| Ok(values.iter().find(|value| !value.is_null()).cloned().unwrap_or(Value::Null)),
        takes_null: true,
    };
    Ok(Term::number(builtin.call(values, ty), decimals))
}

fn in_list(mut call: Call) -> Result<Term> {
    let items = call.arguments.split_off(1);
    let value = call.arguments.remove(0);
    if items.iter().any(|item| !item.is_null() && item.class() != value.class()) {
        return Err(wrong_types(call.name));
    }
    let constant = |item: &Term| item.expr.as_constant().filter(|_| item.ty().class() == value.ty().class()).cloned();
    if matches!(value.ty().class(), Class::Exact | Class::Date)
        && let Some(set) = items.iter().map(constant).collect::<Option<Vec<_>>>()
    {
        return Ok(Term::plain(logical(Op::In(Arc::new(ValueSet::new(set))), vec![value.expr])));
    }
    // The value is copied for each item, so nested lists multiply.
    if size(&value.expr) * items.len() > MOST_COPIED_NODES {
        return Err(Fault::TooDeep.compiling("The first argument of INLIST is too large"));
    }
    let equals = |item| call.binder.compare(Operator::Compare(Comparison::Equal), value.clone(), item);
    Ok(Term::plain(Expr { node: Node::Or(items.into_iter().map(equals).collect::<Result<_>>()?), ty: Type::LOGICAL }))
}

fn size(expr: &Expr) -> usize {
    1 + expr.operands().iter().map(size).sum::<usize>()
}

/// The argument, or for a memo its address.
fn without_reading(call: Call) -> Expr {
    let value = call.operands().remove(0);
    if value.ty.kind.is_in_memo_file() { value.operands()[0].clone() } else { value }
}

fn empty(call: Call) -> Result<Term> {
    let tests_null = call.options().is_adt;
    if !tests_null && call.arguments[0].class() == Class::Text && !call.arguments[0].ty().kind.is_in_memo_file() {
        let is_blank = |text: &[u8]| text.iter().all(|byte| b" \t\r\n".contains(byte));
        let apply = move |values: &[Value]| Ok(Value::Logical(is_blank(values[0].bytes())));
        return Ok(Term::plain(false_if_null(call.gives(Type::LOGICAL, apply)?.expr)));
    }
    let value = without_reading(call);
    if tests_null {
        return Ok(Term::plain(logical(Op::IsNull, vec![value])));
    }
    let zero = Expr::constant(
        if value.ty.class() == Class::Double { Value::Double(0.0) } else { value.ty.value_of(0) },
        value.ty,
    );
    Ok(Term::plain(match value.ty.class() {
        Class::Binary => logical(Op::IsEmpty, vec![value]),
        _ => false_if_null(logical(Op::Compare(Comparison::Equal), vec![value, zero])),
    }))
}

/// A Visual FoxPro NULL is not empty.
fn false_if_null(test: Expr) -> Expr {
    let [yes, no] = [true, false].map(|value| Expr::constant(Value::Logical(value), Type::LOGICAL));
    Expr { node: Node::Case(vec![test, yes, no]), ty: Type::LOGICAL }
}

fn descend(call: Call) -> Result<Term> {
    let (ty, decimals) = (call.arguments[0].ty(), call.arguments[0].shown.1);
    let is_adt = call.options().is_adt;
    let is_exact_field = matches!(ty.kind, FieldType::Numeric | FieldType::Money | FieldType::RowVersion)
        && call.arguments[0].expr.as_column().is_some();
    match call.arguments[0].class() {
        Class::Text => descend_text(call),
        Class::Binary if is_adt => {
            call.gives(ty, |values| Ok(values[0].bytes().iter().map(|byte| !byte).collect::<Vec<_>>().into()))
        }
        Class::Time | Class::Timestamp if is_adt => call.gives(ty, |values| {
            Ok(match values[0] {
                Value::Time(time) => Value::Time((MILLISECONDS_A_DAY as i32).wrapping_sub(time)),
                Value::Timestamp(at) => {
                    Value::Timestamp(Timestamp((LAST_DESCENDING_DAY as i64 + 1) * MILLISECONDS_A_DAY - at.0))
                }
                _ => Value::Null,
            })
        }),
        Class::Double if is_adt && is_exact_field => {
            let negated = move |values: &[Value]| Ok(ty.value_of(-values[0].decimal().units));
            Ok(Term::number(call.gives(ty, negated)?.expr, decimals))
        }
        Class::Binary => call.gives(ty, |values| Ok(text::descend(values[0].bytes()).into())),
        Class::Logical => Ok(Term::plain(logical(Op::Not, call.operands()))),
        Class::Date => call.gives_number(0, |values| LAST_DESCENDING_DAY - values[0].double()),
        _ => call.gives_number(decimals, |values| 0.0 - values[0].double()),
    }
}

fn descend_text(call: Call) -> Result<Term> {
    let (text, collation) = (&call.arguments[0], call.options().collation);
    let ignores_case = ignores_case(&text.expr);
    if collation.has_two_levels() {
        // No text sorts the other way round, so the result is a key with its bits inverted.
        let width = text.fixed_length().ok_or_else(|| wrong_types("DESCEND under this collation"))?;
        let length = collation.key_length(width);
        return call.gives(Type::sized(FieldType::Raw, length as u32), move |values| {
            let mut key = Vec::with_capacity(length);
            collation.append_key(values[0].bytes(), &mut key);
            key.resize(length, 0);
            Ok(key.into_iter().map(|byte| !byte).collect::<Vec<_>>().into())
        });
    }
    // The vendor's engine negates the weights under the site's ANSI language, and otherwise the bytes.
    let order = if collation == Collation::site_ansi() { collation } else { Collation::BYTES };
    super::text::mapped(call, move |collation, text| {
        let mut text = if ignores_case { collation.lower(text) } else { text.to_vec() };
        order.weigh(&mut text);
        text.iter_mut().for_each(|weight| *weight = weight.wrapping_neg());
        order.unweigh(&mut text);
        text
    })
}
