//! `TRANSFORM`: formats a value by a picture, which is optional `@` letters, a blank and a template.

use super::numbers::digits;
use super::text::trim_start;
use crate::Value;

pub struct Picture<'a> {
    letters: &'a [u8],
    template: &'a [u8],
}

impl<'a> Picture<'a> {
    pub fn new(picture: &'a [u8]) -> Self {
        let Some(rest) = picture.strip_prefix(b"@") else { return Self { letters: &[], template: picture } };
        let mut parts = rest.splitn(2, |&byte| byte == b' ');
        Self { letters: parts.next().unwrap_or_default(), template: parts.next().unwrap_or_default() }
    }

    fn has(&self, letter: u8) -> bool {
        self.letters.iter().any(|own| own.eq_ignore_ascii_case(&letter))
    }

    pub fn text(&self, text: &[u8]) -> Vec<u8> {
        let (mut source, inserts) = (text.iter().copied(), self.has(b'R'));
        let place = |&mark: &u8| match mark.to_ascii_uppercase() {
            b'A' | b'N' | b'X' | b'9' | b'#' => source.next().unwrap_or(mark),
            b'!' => source.next().unwrap_or(mark).to_ascii_uppercase(),
            _ if inserts => mark,
            _ => source.next().map_or(mark, |_| mark),
        };
        let mut shown =
            if self.template.is_empty() { text.to_vec() } else { self.template.iter().map(place).collect() };
        if self.has(b'!') {
            shown.make_ascii_uppercase();
        }
        shown
    }

    pub fn logical(&self, value: bool) -> Vec<u8> {
        let letters = self.template.iter().find_map(|mark| match mark.to_ascii_uppercase() {
            b'Y' => Some(b"NY"),
            b'L' => Some(b"FT"),
            _ => None,
        });
        vec![letters.map_or(b' ', |letters| letters[usize::from(value)])]
    }

    pub fn number(&self, number: f64) -> Vec<u8> {
        if number == 0.0 && self.has(b'Z') {
            return vec![b' '; self.template.len()];
        }
        let marks_sign = number < 0.0 && (self.has(b'X') || self.has(b'('));
        let mut shown = self.fill(if marks_sign { -number } else { number });
        if number < 0.0 && self.has(b'X') {
            shown.extend(b"DR");
        } else if number >= 0.0 && self.has(b'C') {
            shown.extend(b"CR");
        }
        if number < 0.0 && self.has(b'(') {
            match shown.len() - trim_start(&shown).len() {
                0 => shown.insert(0, b'('),
                start => shown[start - 1] = b'(',
            }
            shown.push(b')');
        }
        if self.has(b'B') { trim_start(&shown).to_vec() } else { shown }
    }

    /// The template with the number's digits in its places, or asterisks there if they are too few.
    fn fill(&self, number: f64) -> Vec<u8> {
        let is_place = |mark: &u8| b"9#ANX$*".contains(&mark.to_ascii_uppercase());
        let point = self.template.iter().position(|&mark| mark == b'.').unwrap_or(self.template.len());
        let decimals = self.template[point..].iter().filter(|mark| is_place(mark)).count();
        let mut digits = digits(&Value::Double(number), decimals.min(u8::MAX.into()));
        digits.retain(|&digit| digit != b'.');
        let mut shown = self.template.to_vec();
        if digits.len() > shown.iter().filter(|mark| is_place(mark)).count() {
            shown.iter_mut().filter(|mark| is_place(mark)).for_each(|mark| *mark = b'*');
            return shown;
        }
        let filler = if shown.contains(&b'*') { b'*' } else { b' ' };
        let mut dollar = shown.contains(&b'$').then_some(b'$');
        for mark in shown.iter_mut().rev() {
            if is_place(mark) || (*mark == b',' && digits.last().is_none_or(|&next| next == b'-')) {
                *mark = digits.pop().or_else(|| dollar.take()).unwrap_or(filler);
            }
        }
        shown
    }
}
