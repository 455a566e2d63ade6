//! Functions that look for text in text: exactly, by sound, or by words.

use apace_expr::scalar::search::Search;
use apace_expr::scalar::text::last_position;
use apace_expr::{Expr, Type, Value};
use apace_value::Result;
use memchr::memmem;

use super::Cursor::{Live, Static};
use super::text::{as_searched, position};
use super::{Call, Definition, varchar};

pub const FUNCTIONS: &[Definition] = &[
    ("LOCATE POSITION AT", "c c i?", Live, |mut call| {
        super::fold_case(&mut call.arguments, call.collation);
        let collation = call.collation;
        call.gives(Type::INTEGER, move |values| {
            let [sought, whole] = [0, 1].map(|nth| as_searched(values[nth].bytes(), collation));
            let skipped = usize::try_from(values.get(2).map_or(Ok(1), position)? - 1).unwrap_or(usize::MAX);
            let found = whole.get(skipped..).and_then(|rest| memmem::find(rest, &sought));
            Ok(Value::integer(found.map_or(0, |at| skipped + at + 1) as i64))
        })
    }),
    ("RAT", "c c", Live, |call| call.gives_count(Type::INTEGER, |v| last_position(v[0].bytes(), v[1].bytes()))),
    ("STARTSWITH", "c c", Static, |call| call.gives_logical(|text, part| !part.is_empty() && text.starts_with(part))),
    ("ENDSWITH", "c c", Static, |call| call.gives_logical(|text, part| !part.is_empty() && text.ends_with(part))),
    ("SUBSTRINGOF", "c c", Static, |call| call.gives_logical(|part, text| memmem::find(text, part).is_some())),
    ("SOUNDEX", "c", Static, |call| call.gives(varchar(4), |values| Ok(soundex(values[0].bytes()).to_vec().into()))),
    ("DIFFERENCE", "c c", Static, |call| {
        call.gives_count(Type::INTEGER, |values| shared(&soundex(values[0].bytes()), &soundex(values[1].bytes())))
    }),
    ("CONTAINS", "c c", Live, |call| by_words(call, Type::LOGICAL, |search, text| search.finds(text).into())),
    ("SCORE", "c c", Static, |call| by_words(call, Type::INTEGER, |search, text| search.hits(text).iter().sum())),
    ("SCOREDISTINCT", "c c", Static, |call| {
        by_words(call, Type::INTEGER, |search, text| search.hits(text).iter().filter(|&&hits| hits > 0).count())
    }),
];

fn by_words(call: Call, ty: Type, answer: fn(&Search, &[u8]) -> usize) -> Result<Expr> {
    let known = call.constant(1).map(|condition| Search::new(condition.bytes())).transpose()?;
    call.gives(ty, move |values| {
        let answer = match &known {
            Some(search) => answer(search, values[0].bytes()),
            None => answer(&Search::new(values[1].bytes())?, values[0].bytes()),
        };
        Ok(ty.value_of(answer as i128))
    })
}

/// Unlike in the xBase function, anything parts two letters that sound alike, and no letters give `0000`.
fn soundex(text: &[u8]) -> [u8; 4] {
    let digit = |byte: u8| match byte.to_ascii_uppercase() {
        letter @ b'A'..=b'Z' => b"01230120022455012623010202"[usize::from(letter - b'A')],
        _ => b'0',
    };
    let mut code = *b"0000";
    if let Some(first) = text.iter().position(u8::is_ascii_alphabetic) {
        code[0] = text[first].to_ascii_uppercase();
        let changes = text[first..].windows(2).filter(|pair| digit(pair[0]) != digit(pair[1]));
        let sounds = changes.map(|pair| digit(pair[1])).filter(|&digit| digit != b'0');
        code[1..].iter_mut().zip(sounds).for_each(|(place, sound)| *place = sound);
    }
    code
}

/// The length of the longest sequence that both have in the same order.
fn shared(left: &[u8], right: &[u8]) -> usize {
    match (left, right) {
        ([a, left @ ..], [b, right @ ..]) if a == b => 1 + shared(left, right),
        ([_, left_rest @ ..], [_, right_rest @ ..]) => shared(left_rest, right).max(shared(left, right_rest)),
        _ => 0,
    }
}
