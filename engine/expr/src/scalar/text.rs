//! Functions of text. Positions count from 1.

use std::borrow::Cow;

use memchr::memmem;

pub fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| byte == b' ').count()..]
}

fn at_most(count: i64, limit: usize) -> usize {
    count.clamp(0, limit as i64) as usize
}

pub fn left(text: &[u8], count: i64) -> &[u8] {
    &text[..at_most(count, text.len())]
}

pub fn right(text: &[u8], count: i64) -> &[u8] {
    &text[text.len() - at_most(count, text.len())..]
}

/// A negative start counts from the end, and 0 means 1.
pub fn substring(text: &[u8], start: i64, count: i64) -> &[u8] {
    left(if start < 0 { right(text, start.saturating_neg()) } else { &text[at_most(start - 1, text.len())..] }, count)
}

/// Where `wanted` first occurs at or after `start`. 0 if it does not, or is empty.
pub fn position(wanted: &[u8], text: &[u8], start: i64) -> usize {
    let skipped = at_most(start.saturating_sub(1), text.len());
    memmem::find(&text[skipped..], wanted).filter(|_| !wanted.is_empty()).map_or(0, |at| skipped + at + 1)
}

pub fn last_position(wanted: &[u8], text: &[u8]) -> usize {
    memmem::rfind(text, wanted).filter(|_| !wanted.is_empty()).map_or(0, |at| at + 1)
}

/// Where the filler goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Both,
    Right,
}

/// Longer text keeps its start, whatever the side.
pub fn pad(text: &[u8], width: usize, filler: u8, side: Side) -> Vec<u8> {
    let spare = width.saturating_sub(text.len());
    let before = match side {
        Side::Left => spare,
        Side::Both => spare / 2,
        Side::Right => 0,
    };
    let mut padded = vec![filler; width];
    padded[before..][..width - spare].copy_from_slice(&text[..width - spare]);
    padded
}

/// Takes a part of the text, without copying text that is borrowed.
pub fn part_of<'a>(text: &Cow<'a, [u8]>, part: impl Fn(&[u8]) -> &[u8]) -> Cow<'a, [u8]> {
    match text {
        Cow::Borrowed(text) => part(text).into(),
        Cow::Owned(text) => part(text).to_vec().into(),
    }
}

/// Text that sorts in the opposite order.
pub fn descend(text: &[u8]) -> Vec<u8> {
    text.iter().map(|byte| byte.wrapping_neg()).collect()
}

pub fn to_hex(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| b"0123456789ABCDEF"[usize::from(digit)]).collect()
}

/// Skips blanks, and pads an odd last digit with 0. `None` for any other character.
pub fn from_hex(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.iter().filter(|&&byte| byte != b' ').map(|&byte| char::from(byte).to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>()?;
    Some(digits.chunks(2).map(|pair| (pair[0] << 4 | pair.get(1).unwrap_or(&0)) as u8).collect())
}

/// The first letter and three digits, or blanks for text without letters.
pub fn soundex(text: &[u8]) -> [u8; 4] {
    let digit = |letter: u8| b"0123012-02245501262301-202"[usize::from(letter - b'A')];
    let mut letters = text.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_uppercase);
    let Some(first) = letters.next() else { return *b"    " };
    let (mut code, mut length, mut previous) = ([first, b'0', b'0', b'0'], 1, digit(first));
    // H and W do not part two letters that sound alike; vowels do.
    for current in letters.map(digit).filter(|&digit| digit != b'-') {
        if current != b'0' && current != previous && length < code.len() {
            code[length] = current;
            length += 1;
        }
        previous = current;
    }
    code
}

/// In how many of their four places the Soundex codes agree.
pub fn sound_likeness(left: &[u8], right: &[u8]) -> usize {
    soundex(left).into_iter().zip(soundex(right)).filter(|(left, right)| left == right).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn soundex_follows_the_census_rules() {
        for (name, code) in [("Robert", b"R163"), ("Ashcraft", b"A261"), ("Tymczak", b"T522"), ("Pfister", b"P236")] {
            assert_eq!(&soundex(name.as_bytes()), code);
        }
    }

    #[test]
    fn extreme_positions_stay_inside_the_text() {
        assert_eq!(substring(b"abc", i64::MIN, i64::MAX), b"abc");
        assert_eq!(substring(b"abc", i64::MAX, i64::MIN), b"");
        assert_eq!(position(b"b", b"abab", i64::MIN), 2);
        assert_eq!(position(b"b", b"abab", 3), 4);
    }
}
