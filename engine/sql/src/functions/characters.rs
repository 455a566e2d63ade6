//! The functions that count, for text in UTF-8. The vendor's count bytes, which would cut a character in half.

use apace_expr::scalar::text;
use apace_expr::{Expr, Pattern, Type, Value, trim_blanks};
use apace_value::Result;

use super::Cursor::Static;
use super::text::{count, position};
use super::{Call, Definition, Scalar, bad_argument, derived_text, integer};

pub const FUNCTIONS: &[Definition] = &[
    ("LENGTH", "c", Static, |call| call.gives_count(Type::INTEGER, |v| split(trim_blanks(v[0].bytes())).len())),
    ("CHAR_LENGTH CHARACTER_LENGTH LEN", "c", Static, |call| {
        call.gives_count(Type::INTEGER, |v| split(v[0].bytes()).len())
    }),
    ("REVERSE", "c", Static, |call| {
        let ty = call.ty(0);
        call.gives(ty, |v| Ok(split(v[0].bytes()).into_iter().rev().flatten().copied().collect::<Vec<u8>>().into()))
    }),
    ("LEFT", "c i", Static, |call| cut(call, |all, v| Ok(text::left(all, count(&v[1])?)))),
    ("RIGHT", "c i", Static, |call| cut(call, |all, v| Ok(text::right(all, count(&v[1])?)))),
    ("SUBSTRING", "c i i?", Static, |call| {
        cut(call, |all, v| Ok(text::substring(all, position(&v[1])?, v.get(2).map_or(Ok(i64::MAX), count)?)))
    }),
    ("SUBSTR", "c i i?", Static, |call| {
        cut(call, |all, v| Ok(text::substring(all, integer(&v[1]), v.get(2).map_or(i64::MAX, integer))))
    }),
    ("LOCATE POSITION AT", "c c i?", Static, |call| {
        call.gives(Type::INTEGER, |v| {
            let skipped = usize::try_from(v.get(2).map_or(Ok(1), position)? - 1).unwrap_or(usize::MAX);
            let (wanted, all) = (split(v[0].bytes()), split(v[1].bytes()));
            let found = (skipped..=all.len()).find(|&at| all[at..].starts_with(&wanted));
            Ok(Value::integer(found.map_or(0, |at| at + 1) as i64))
        })
    }),
];

fn split(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|_, next| next & 0xC0 == 0x80).collect()
}

/// `part` cuts a stand-in that has one byte for each character.
fn cut(call: Call, part: for<'a> fn(&'a [u8], &[Value]) -> Result<&'a [u8]>) -> Result<Expr> {
    let ty = derived_text(call.ty(0), call.ty(0).width);
    call.gives(ty, move |values| {
        let characters = split(values[0].bytes());
        let stand_in = vec![0; characters.len()];
        let kept = part(&stand_in, values)?;
        let start = kept.first().and_then(|first| stand_in.element_offset(first)).unwrap_or(0);
        Ok(characters[start..][..kept.len()].concat().into())
    })
}

/// LIKE on text and a pattern. Each of the pattern's wide characters gets a byte of its own, and all others share one.
pub fn like(operands: Vec<Expr>, escape: Option<u8>) -> Expr {
    let matches = Scalar::new(format!("LIKE by characters {escape:?}"), move |values| {
        let mut wide = split(values[1].bytes());
        wide.retain(|character| !character.is_ascii());
        wide.sort_unstable();
        wide.dedup();
        if wide.len() > 127 {
            return Err(bad_argument("A pattern holds more than 127 different characters beyond ASCII"));
        }
        let narrow = |character: &[u8]| match character {
            &[ascii @ ..0x80] => ascii,
            _ => wide.binary_search(&character).map_or(0xFF, |nth| 0x80 + nth as u8),
        };
        let [text, pattern] = [0, 1].map(|nth| split(values[nth].bytes()).into_iter().map(narrow).collect::<Vec<_>>());
        Ok(Value::Logical(Pattern::new(&pattern, escape).matches(&text)))
    });
    matches.call(operands, Type::LOGICAL)
}
