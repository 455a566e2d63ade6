//! Functions that take or make text.

use apace_value::{Collation, FieldType, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Call, Definition, integer, length};
use crate::scalar::numbers::digits;
use crate::scalar::picture::Picture;
use crate::scalar::search::Search;
use crate::scalar::text::{self, Side};
use crate::xbase::bind::text_type;
use crate::xbase::letter_case::{COLLATE, ignores_case};
use crate::xbase::{Fault, LONGEST, Term};
use crate::{Builtin, Type, Value, trim_blanks};

const RAW: Type = Type::plain(FieldType::Raw);

pub(super) const FUNCTIONS: &[Definition] = &[
    ("UPPER", "c", |call| in_case(call, Collation::upper)),
    ("LOWER", "c", |call| in_case(call, Collation::lower)),
    ("REVERSE", "c", |call| mapped(call, |_, text| text.iter().rev().copied().collect())),
    ("RTRIM", "c", |call| part(call, None, |values, _| cut(values, trim_blanks))),
    ("TRIM", "c", |call| call.binder.apply("RTRIM", call.arguments)),
    ("LTRIM", "c", |call| part(call, None, |values, _| cut(values, text::trim_start))),
    ("ALLTRIM", "c", |call| part(call, None, |values, _| cut(values, |all| text::trim_start(trim_blanks(all))))),
    ("LEFT", "c n", |call| end(call, |values, _| cut(values, |all| text::left(all, integer(&values[1]))))),
    ("RIGHT", "c n", |call| end(call, |values, _| cut(values, |all| text::right(all, integer(&values[1]))))),
    ("SUBSTR", "c n n?", substring),
    ("LEN", "c", |call| call.gives_number(0, |values| values[0].bytes().len() as f64)),
    ("LENGTH", "c", |call| call.gives_number(0, |values| trim_blanks(values[0].bytes()).len() as f64)),
    ("AT", "c c n?", |call| {
        let position = |v: &[Value]| text::position(v[0].bytes(), v[1].bytes(), v.get(2).map_or(1, integer)) as f64;
        in_one_case(call)?.gives_number(0, position)
    }),
    ("RAT", "c c", |call| {
        in_one_case(call)?.gives_number(0, |v| text::last_position(v[0].bytes(), v[1].bytes()) as f64)
    }),
    ("PADL", "cnd n c?", |call| pad(call, Side::Left)),
    ("PADC", "cnd n c?", |call| pad(call, Side::Both)),
    ("PADR", "cnd n c?", |call| pad(call, Side::Right)),
    ("PAD", "cnd n c", |call| pad(call, Side::Right)),
    ("SPACE", "n", |call| {
        let width = call.constant(0).map(length);
        call.gives_text(width, |values| vec![b' '; length(integer(&values[0]))])
    }),
    ("REPEAT", "c n", |call| {
        call.gives(text_type(None), |values| match (values[0].bytes(), length(integer(&values[1]))) {
            (text, count) if text.len().saturating_mul(count) <= LONGEST => Ok(text.repeat(count).into()),
            _ => Err(Fault::TooLong.evaluating(format!("REPEAT would make more than {LONGEST} bytes"))),
        })
    }),
    ("CHR", "n", |call| call.gives_text(Some(1), |values| vec![integer(&values[0]) as u8])),
    ("TRANSFORM", "cndl c", transform),
    ("SOUNDEX", "c", |call| call.gives_text(Some(4), |values| text::soundex(values[0].bytes()).into())),
    ("DIFFERENCE", "c c", |call| call.gives_number(0, |v| text::sound_likeness(v[0].bytes(), v[1].bytes()) as f64)),
    ("HEX2CHAR", "b", |call| encoded(call, text::to_hex)),
    ("CHAR2HEX", "c", |call| decoded(call, text::from_hex)),
    ("BASE64ENCODE", "cb", |call| encoded(call, |bytes| BASE64_STANDARD.encode(bytes).into())),
    ("BASE64DECODE", "c", |call| decoded(call, |text| BASE64_STANDARD.decode(trim_blanks(text)).ok())),
    ("CONTAINS", "cm c", contains),
    (COLLATE, "c c", collate),
];

type Apply = for<'a> fn(&[Value<'a>], Type) -> Result<Value<'a>>;

pub(super) fn mapped(call: Call, map: impl Fn(Collation, &[u8]) -> Vec<u8> + Send + Sync + 'static) -> Result<Term> {
    let (width, collation) = (call.arguments[0].fixed_length(), call.options().collation);
    call.gives_text(width, move |values| map(collation, values[0].bytes()))
}

/// As in the vendor's engine, the site's language decides even under a named collation. Keys depend on that.
fn in_case(call: Call, map: fn(Collation, &[u8]) -> Vec<u8>) -> Result<Term> {
    let language = if call.options().charset.is_dos() { Collation::site_oem() } else { Collation::site_ansi() };
    mapped(call, move |_, text| map(language, text))
}

/// Lowers the first two arguments if either ignores letter case.
fn in_one_case(mut call: Call) -> Result<Call> {
    if call.arguments[..2].iter().any(|text| ignores_case(&text.expr)) {
        for text in &mut call.arguments[..2] {
            *text = call.binder.apply("LOWER", vec![text.clone()])?;
        }
    }
    Ok(call)
}

fn cut<'a>(values: &[Value<'a>], part: impl Fn(&[u8]) -> &[u8]) -> Result<Value<'a>> {
    Ok(if let Value::Bytes(all) = &values[0] { Value::Bytes(text::part_of(all, part)) } else { Value::Null })
}

fn part(call: Call, width: Option<usize>, apply: Apply) -> Result<Term> {
    let builtin = Builtin { name: call.name, apply, takes_null: false };
    Ok(Term::plain(builtin.call(call.operands(), text_type(width))))
}

fn end(call: Call, apply: Apply) -> Result<Term> {
    let width = call.arguments[0].fixed_length().zip(call.constant(1)).map(|(all, count)| all.min(length(count)));
    part(call, width, apply)
}

fn substring(call: Call) -> Result<Term> {
    let count = if call.arguments.len() == 2 { Some(i64::MAX) } else { call.constant(2) };
    let known = call.arguments[0].fixed_length().zip(call.constant(1)).zip(count);
    let width = known.map(|((all, start), count)| text::substring(&vec![0; all], start, count).len());
    part(call, width, |values, _| {
        cut(values, |all| text::substring(all, integer(&values[1]), values.get(2).map_or(i64::MAX, integer)))
    })
}

fn pad(call: Call, side: Side) -> Result<Term> {
    let (width, decimals, format) = (call.constant(1), call.arguments[0].shown.1, call.options().date_format);
    call.gives_text(width.map(length), move |values| {
        let filler = values.get(2).and_then(|filler| filler.bytes().first().copied()).unwrap_or(b' ');
        let padded = |text: &[u8]| text::pad(text, length(integer(&values[1])), filler, side);
        match &values[0] {
            Value::Bytes(text) => padded(text),
            Value::Date(date) => padded(&format.format(*date)),
            number => padded(&digits(number, decimals.into())),
        }
    })
}

fn transform(call: Call) -> Result<Term> {
    let format = call.options().date_format;
    call.gives_text(None, move |values| {
        let picture = Picture::new(values[1].bytes());
        match &values[0] {
            Value::Bytes(text) => picture.text(text),
            Value::Logical(value) => picture.logical(*value),
            Value::Date(date) => format.format(*date),
            number => picture.number(number.double()),
        }
    })
}

/// Encoding lengthens text, so nested calls need a bound.
fn encoded(call: Call, encode: fn(&[u8]) -> Vec<u8>) -> Result<Term> {
    let name = call.name;
    call.gives(text_type(None), move |values| match encode(values[0].bytes()) {
        text if text.len() <= LONGEST => Ok(text.into()),
        _ => Err(Fault::TooLong.evaluating(format!("{name} would make more than {LONGEST} bytes"))),
    })
}

fn decoded(call: Call, decode: fn(&[u8]) -> Option<Vec<u8>>) -> Result<Term> {
    let name = call.name;
    call.gives(RAW, move |values| {
        let invalid = || Fault::Types.evaluating(format!("{name} was given text that it cannot decode"));
        decode(values[0].bytes()).map(Value::from).ok_or_else(invalid)
    })
}

fn contains(call: Call) -> Result<Term> {
    let known = call.arguments[1].expr.as_constant().and_then(|condition| Search::new(condition.bytes()).ok());
    call.gives(Type::LOGICAL, move |values| {
        Ok(Value::Logical(match &known {
            Some(search) => search.finds(values[0].bytes()),
            None => Search::new(values[1].bytes())?.finds(values[0].bytes()),
        }))
    })
}

/// Makes comparisons with the text heed or ignore letter case.
fn collate(mut call: Call) -> Result<Term> {
    let collation = call.arguments[1].expr.as_constant().map(|name| name.bytes().to_ascii_uppercase());
    let text = call.arguments.swap_remove(0);
    let kind = match (collation.as_deref(), text.fixed_length()) {
        (Some(b"ADS_DEFAULT_CI"), _) => FieldType::CiChar,
        (Some(b"ADS_DEFAULT_CS"), Some(_)) => FieldType::Char,
        (Some(b"ADS_DEFAULT_CS"), None) => return Ok(text),
        _ => return Err(Fault::Types.compiling("COLLATE takes 'ads_default_ci' or 'ads_default_cs'")),
    };
    let Some(width) = text.fixed_length() else {
        return Err(Fault::Types.compiling("COLLATE ignores letter case only in text of a fixed length"));
    };
    call.arguments = vec![text];
    call.gives(Type::sized(kind, width as u32), |values| Ok(values[0].clone().into_owned()))
}
