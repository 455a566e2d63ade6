//! Text as bytes or UTF-16, both held as 16-bit units, and its spelling in a script.

use std::fmt::Write;

use super::read;

pub type Units = Vec<u16>;

pub fn units(bytes: impl AsRef<[u8]>) -> Units {
    bytes.as_ref().iter().map(|&byte| byte.into()).collect()
}

/// An ASCII unit in lower case. Any other is 0x80.
pub fn folded(unit: u16) -> u8 {
    (unit.min(0x80) as u8).to_ascii_lowercase()
}

pub fn lower_case(text: &[u16]) -> String {
    text.iter().map(|&unit| folded(unit)).map(|byte| if byte.is_ascii() { byte.into() } else { '?' }).collect()
}

/// # Safety
/// The memory holds as many units as are taken.
pub unsafe fn units_at(address: i64, is_wide: bool) -> impl Iterator<Item = u16> {
    (0..).map(move |nth| unsafe { if is_wide { read::<u16>(address, nth) } else { read::<u8>(address, nth).into() } })
}

/// Replaces from left to right. `found` gives the length and the replacement of what starts at a place.
pub fn replaced(text: &[u16], mut found: impl FnMut(usize) -> Option<(usize, Units)>) -> Units {
    let (mut result, mut at) = (Units::with_capacity(text.len()), 0);
    while at < text.len() {
        match found(at) {
            Some((length, replacement)) => {
                result.extend(replacement);
                at += length;
            }
            None => {
                result.push(text[at]);
                at += 1;
            }
        }
    }
    result
}

pub fn quoted(text: &[u16], is_wide: bool) -> String {
    let mut word = String::from(if is_wide { "w\"" } else { "\"" });
    for &unit in text {
        _ = match (u8::try_from(unit), is_wide) {
            (Ok(byte @ (b'"' | b'\\')), _) => write!(word, "\\{}", char::from(byte)),
            (Ok(byte @ b' '..=b'~'), _) => word.write_char(byte.into()),
            (Ok(byte @ (b'\n' | b'\r' | b'\t')), true) => write!(word, "{}", byte.escape_ascii()),
            (Ok(byte), false) => write!(word, "\\x{byte:02x}"),
            _ => write!(word, "\\u{unit:04x}"),
        };
    }
    word + "\""
}
