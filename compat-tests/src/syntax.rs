//! The words of a step, and how values are written in steps and answers.

use std::fmt::Write;
use std::ops::Range;

use anyhow::{Context, Result};

/// Where the blank-separated words of a line are. A quoted string may hold blanks.
pub fn word_ranges(line: &str) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let (mut start, mut quoted, mut escaped) = (None, false, false);
    for (at, byte) in line.bytes().enumerate() {
        if byte.is_ascii_whitespace() && !quoted {
            words.extend(start.take().map(|start| start..at));
            continue;
        }
        start.get_or_insert(at);
        quoted ^= byte == b'"' && !escaped;
        escaped = quoted && byte == b'\\' && !escaped;
    }
    words.extend(start.map(|start| start..line.len()));
    words
}

pub fn words(line: &str) -> Vec<&str> {
    word_ranges(line).into_iter().map(|range| &line[range]).collect()
}

/// The bytes or UTF-16 units of a quoted string. An unknown escape keeps its backslash.
pub fn unquote(word: &str) -> Result<Vec<u16>> {
    let body = word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|body| body.is_ascii());
    let mut bytes = body.with_context(|| format!("{word} is not a quoted ASCII string"))?.bytes();
    let mut units = Vec::new();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            units.push(byte.into());
            continue;
        }
        let escape = bytes.next().with_context(|| format!("{word} ends in a backslash"))?;
        let mut hex = |digits| {
            let value = (0..digits).try_fold(0, |sum, _| Some(sum * 16 + char::from(bytes.next()?).to_digit(16)?));
            value.map(|value| value as u16).with_context(|| format!("{word} has a bad escape"))
        };
        match escape {
            b'x' => units.push(hex(2)?),
            b'u' => units.push(hex(4)?),
            b'0' => units.push(0),
            b'n' => units.push(b'\n'.into()),
            b'r' => units.push(b'\r'.into()),
            b't' => units.push(b'\t'.into()),
            b'"' | b'\'' | b'\\' => units.push(escape.into()),
            _ => units.extend([u16::from(b'\\'), escape.into()]),
        }
    }
    Ok(units)
}

pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => write!(text, "\\x{byte:02x}").expect("a String takes any text"),
        }
    }
    text + "\""
}

/// UTF-16 as a JSON string in ASCII, after a `w`.
pub fn quote_wide(units: &[u16]) -> String {
    let json = serde_json::Value::from(String::from_utf16_lossy(units)).to_string();
    let ascii = |unit| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    "w".to_owned() + &json.encode_utf16().map(ascii).collect::<String>()
}

/// The shortest text that gives the double back; an exponent has a sign and at least two digits.
pub fn double(value: f64) -> String {
    let text = format!("{value:?}").to_lowercase();
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}

pub fn replace<T: Clone + PartialEq>(mut bytes: &[T], from: &[T], to: &[T]) -> Vec<T> {
    let mut replaced = Vec::new();
    while let Some(at) = bytes.windows(from.len()).position(|window| window == from) {
        replaced.extend([&bytes[..at], to].concat());
        bytes = &bytes[at + from.len()..];
    }
    replaced.extend_from_slice(bytes);
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_hold_words_together() {
        assert_eq!(words(r#" add  A="x \" => y" "\\" b"#), ["add", r#"A="x \" => y""#, r#""\\""#, "b"]);
    }

    #[test]
    fn every_byte_survives_quoting() {
        let bytes: Vec<u8> = (0..=255).collect();
        assert_eq!(unquote(&quote(&bytes)).unwrap(), (0..=255).collect::<Vec<u16>>());
    }

    #[test]
    fn malformed_strings_are_refused() {
        for word in [r#""open"#, r#""\x4""#, r#""\u12zz""#, r#""\""#, "\"é\""] {
            assert!(unquote(word).is_err(), "{word}");
        }
    }

    #[test]
    fn wide_text_is_ascii() {
        assert_eq!(quote_wide(&[0x416, 0x78, 0x0a, 0xd83d, 0xde00]), r#"w"\u0416x\n\ud83d\ude00""#);
    }

    #[test]
    fn doubles_have_one_spelling() {
        let spelt = [2.0, 0.0001, 0.000015, 1e15, 1e16, -1e300, f64::NAN, f64::INFINITY].map(double);
        assert_eq!(spelt, ["2.0", "0.0001", "1.5e-05", "1000000000000000.0", "1e+16", "-1e+300", "nan", "inf"]);
    }
}
