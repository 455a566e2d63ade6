//! Functions that measure, cut and build text. Positions count from 1.

use std::borrow::Cow;

use apace_expr::scalar::text::{self, part_of};
use apace_expr::{Expr, Op, Type, Value, trim_blanks};
use apace_value::{Charset, Collation, Error, FieldType, Result, ace};
use memchr::memmem;

use super::Cursor::{Live, Static};
use super::{Call, Definition, SMALL, USUAL_WIDTH, bad_argument, derived_text, integer, varchar};
use crate::bind::{expr, literal, typing};

/// The most that REPLACE makes of a memo.
const LONGEST_MEMO: usize = 256 << 20;

pub const FUNCTIONS: &[Definition] = &[
    ("UPPER UCASE", "c", Live, |call| in_case(call, Collation::upper)),
    ("LOWER LCASE", "c", Live, |call| in_case(call, Collation::lower)),
    ("REVERSE", "c", Live, |call| mapped(call, |_, text| text.iter().rev().copied().collect())),
    ("LENGTH", "c", Live, |call| call.gives_count(Type::INTEGER, |v| trim_blanks(v[0].bytes()).len())),
    ("CHAR_LENGTH CHARACTER_LENGTH OCTET_LENGTH LEN", "c", Live, |call| {
        call.gives_count(Type::INTEGER, |values| values[0].bytes().len())
    }),
    ("BIT_LENGTH", "c", Live, |call| call.gives_count(Type::INTEGER, |values| 8 * values[0].bytes().len())),
    ("ASCII", "c", Static, |call| call.gives_count(SMALL, |v| v[0].bytes().first().map_or(0, |&b| b.into()))),
    ("CHAR CHR", "i", Live, |call| {
        call.gives(Type::sized(FieldType::Char, 1), |values| match integer(&values[0]) as u8 {
            0 => Ok(Value::Null),
            byte => Ok(vec![byte].into()),
        })
    }),
    ("CONCAT", "c c", Live, |call| {
        let ty = typing::concatenation(call.ty(0), call.ty(1));
        Ok(expr::call(Op::Concatenate, call.arguments, ty))
    }),
    ("LTRIM", "c", Live, |call| trimmed(call, text::trim_start)),
    ("RTRIM", "c", Live, |call| trimmed(call, trim_blanks)),
    ("ALLTRIM", "c", Live, |call| trimmed(call, |all| text::trim_start(trim_blanks(all)))),
    ("TRIM", "c c? c?", Static, trim),
    ("LEFT", "c i", Live, |call| end(call, text::left)),
    ("RIGHT", "c i", Live, |call| end(call, text::right)),
    ("SUBSTRING", "c i i?", Live, |call| {
        let ty = part_type(&call, 2);
        call.gives(ty, |values| {
            let (start, count) = (position(&values[1])?, values.get(2).map_or(Ok(i64::MAX), count)?);
            Ok(cut(&values[0], |all| text::substring(all, start, count)))
        })
    }),
    ("SUBSTR", "c i i?", Live, |call| {
        let ty = part_type(&call, 2);
        call.gives(ty, |v| {
            Ok(cut(&v[0], |all| text::substring(all, integer(&v[1]), v.get(2).map_or(i64::MAX, integer))))
        })
    }),
    ("REPLACE", "c c c", Static, replace),
    ("INSERT", "c i i c", Static, insert),
    ("REPEAT", "c i", Static, repeat),
    ("SPACE", "i", Live, |mut call| {
        call.arguments.insert(0, literal::text(b" ".into()));
        call.written.insert(0, super::Written::Literal);
        repeat(call)
    }),
];

pub fn count(number: &Value) -> Result<i64> {
    Some(integer(number)).filter(|&count| count >= 0).ok_or_else(|| bad_argument("A count of characters is negative"))
}

pub fn position(number: &Value) -> Result<i64> {
    Some(integer(number)).filter(|&at| at > 0).ok_or_else(|| bad_argument("A position in text must be 1 or more"))
}

fn cut<'a>(text: &Value<'a>, part: impl Fn(&[u8]) -> &[u8]) -> Value<'a> {
    if let Value::Bytes(all) = text { Value::Bytes(part_of(all, part)) } else { Value::Null }
}

/// Under a named collation, a search takes characters that weigh the same for one, in either case.
#[inline]
pub(super) fn as_searched(text: &[u8], collation: Collation) -> Cow<'_, [u8]> {
    if collation.name().is_some() { collation.unify(&collation.lower(text)).into() } else { text.into() }
}

fn mapped(call: Call, map: fn(Collation, &[u8]) -> Vec<u8>) -> Result<Expr> {
    let (ty, collation) = (call.ty(0), call.collation);
    call.gives(ty, move |values| Ok(map(collation, values[0].bytes()).into()))
}

/// For a result, the vendor's engine changes the case of OEM text as the client sees it: by the ANSI language.
fn in_case(call: Call, map: fn(Collation, &[u8]) -> Vec<u8>) -> Result<Expr> {
    if !call.shows_oem_text || call.collation.name().is_some() || call.collation == Collation::site_ansi() {
        return mapped(call, map);
    }
    let changed: [u8; 256] = std::array::from_fn(|byte| {
        let shown = Charset::Oem.to_client(&[byte as u8]).into_owned();
        let changed = map(Collation::site_ansi(), &shown);
        if changed == shown { byte as u8 } else { Charset::Oem.to_stored(&changed)[0] }
    });
    let ty = call.ty(0);
    call.gives(ty, move |values| {
        Ok(values[0].bytes().iter().map(|&byte| changed[usize::from(byte)]).collect::<Vec<_>>().into())
    })
}

fn trimmed(call: Call, trim: fn(&[u8]) -> &[u8]) -> Result<Expr> {
    let ty = derived_text(call.ty(0), call.ty(0).width);
    call.gives(ty, move |values| Ok(cut(&values[0], trim)))
}

/// The text alone; or the side, the text, and what to remove if that is not a blank.
fn trim(mut call: Call) -> Result<Expr> {
    if call.arguments.len() == 1 {
        return trimmed(call, |all| text::trim_start(trim_blanks(all)));
    }
    let sides = [("LEADING", (true, false)), ("TRAILING", (false, true)), ("BOTH", (true, true))];
    let (at_start, at_end) = call.take_keyword(0, &sides)?;
    let ty = derived_text(call.ty(0), call.ty(0).width);
    call.gives(ty, move |values| {
        let unwanted = values.get(1).map_or(&b" "[..], Value::bytes);
        Ok(cut(&values[0], |mut all| {
            while let Some(rest) = all.strip_prefix(unwanted).filter(|_| at_start && !unwanted.is_empty()) {
                all = rest;
            }
            while let Some(rest) = all.strip_suffix(unwanted).filter(|_| at_end && !unwanted.is_empty()) {
                all = rest;
            }
            all
        }))
    })
}

fn part_type(call: &Call, count_at: usize) -> Type {
    match (call.ty(0), call.literal_count(count_at)) {
        (whole, Some(count)) if whole.kind.is_in_memo_file() => varchar(count),
        (whole, count) => derived_text(whole, whole.width.min(count.unwrap_or(u32::MAX))),
    }
}

fn end(call: Call, part: fn(&[u8], i64) -> &[u8]) -> Result<Expr> {
    let ty = part_type(&call, 1);
    call.gives(ty, move |values| count(&values[1]).map(|count| cut(&values[0], |all| part(all, count))))
}

fn replace(call: Call) -> Result<Expr> {
    let [whole, old, new] = [0, 1, 2].map(|nth| call.ty(nth).width);
    let growth = (whole / old.max(1)).saturating_mul(new.saturating_sub(old));
    let ty = derived_text(call.ty(if call.ty(2) == Type::MEMO { 2 } else { 0 }), whole.saturating_add(growth));
    let collation = call.collation;
    let ignores_case = [0, 1].iter().any(|&nth| call.ty(nth).kind == FieldType::CiChar);
    call.gives(ty, move |values| {
        let [whole, old, new] = [0, 1, 2].map(|nth| values[nth].bytes());
        if old.is_empty() {
            return Err(bad_argument("REPLACE cannot look for empty text"));
        }
        let (mut replaced, mut done) = (Vec::with_capacity(whole.len()), 0);
        let [searched, sought] = [whole, old].map(|text| match ignores_case && collation.name().is_none() {
            true => collation.lower(text).into(),
            false => as_searched(text, collation),
        });
        for at in memmem::find_iter(&searched, &sought) {
            if replaced.len() + new.len() > LONGEST_MEMO {
                let detail = format!("REPLACE would make more than {LONGEST_MEMO} bytes");
                return Err(Error::new(ace::AE_SQL_STRING_TOO_LONG, detail));
            }
            replaced.extend_from_slice(&whole[done..at]);
            replaced.extend_from_slice(new);
            done = at + old.len();
        }
        replaced.extend_from_slice(&whole[done..]);
        Ok(replaced.into())
    })
}

fn insert(call: Call) -> Result<Expr> {
    let whole = call.ty(0).width;
    let from_start = call.literal_count(1).map_or(whole, |start| (whole + 1).saturating_sub(start));
    let width = whole - call.literal_count(2).unwrap_or(0).min(from_start).min(whole) + call.ty(3).width;
    let ty = derived_text(call.ty(if call.ty(3) == Type::MEMO { 3 } else { 0 }), width);
    call.gives(ty, |values| {
        let (whole, before) = (values[0].bytes(), position(&values[1])? - 1);
        if before > whole.len() as i64 {
            return Err(bad_argument("INSERT starts past the end of the text"));
        }
        let (start, rest) = whole.split_at(before as usize);
        Ok([start, values[3].bytes(), &rest[text::left(rest, count(&values[2])?).len()..]].concat().into())
    })
}

fn repeat(call: Call) -> Result<Expr> {
    let known = call.literal_count(1).filter(|&count| count > 0 && call.ty(0) != Type::MEMO);
    let width = known.map_or(USUAL_WIDTH, |count| count.saturating_mul(call.ty(0).width).min(USUAL_WIDTH));
    let ty = if call.ty(0) == Type::MEMO { varchar(width) } else { derived_text(call.ty(0), width) };
    call.gives(ty, |values| match (values[0].bytes(), count(&values[1])?) {
        (text, count) if count.saturating_mul(text.len() as i64) <= USUAL_WIDTH.into() => {
            Ok(text.repeat(count as usize).into())
        }
        _ => Err(bad_argument(format!("REPEAT and SPACE make at most {USUAL_WIDTH} bytes"))),
    })
}
