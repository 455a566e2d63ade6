//! SQL's LIKE, which ignores the trailing blanks of both value and pattern.

use memchr::memmem::Finder;

use crate::trim_blanks;

/// The stretches between the `%` signs. Taking the first match of each never needs to go back.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(Vec<Stretch>);

#[derive(Clone, Debug, Default)]
struct Stretch {
    /// `None` stands for `_`.
    bytes: Vec<Option<u8>>,
    /// For a stretch without `_` that must be searched for.
    finder: Option<Finder<'static>>,
}

impl PartialEq for Stretch {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Stretch {
    #[inline]
    fn starts(&self, text: &[u8]) -> bool {
        text.len() >= self.bytes.len()
            && self.bytes.iter().zip(text).all(|(wanted, byte)| wanted.is_none_or(|wanted| wanted == *byte))
    }

    #[inline]
    fn find(&self, text: &[u8]) -> Option<usize> {
        match &self.finder {
            Some(finder) => finder.find(text),
            None => (0..=text.len().checked_sub(self.bytes.len())?).find(|&at| self.starts(&text[at..])),
        }
    }
}

impl Pattern {
    pub fn new(pattern: &[u8], escape: Option<u8>) -> Self {
        let (mut stretches, mut current) = (Vec::new(), Stretch::default());
        let mut bytes = trim_blanks(pattern).iter().copied();
        while let Some(byte) = bytes.next() {
            match byte {
                _ if Some(byte) == escape => current.bytes.push(bytes.next().or(escape)),
                b'%' => stretches.push(std::mem::take(&mut current)),
                b'_' => current.bytes.push(None),
                _ => current.bytes.push(Some(byte)),
            }
        }
        for stretch in stretches.iter_mut().skip(1) {
            let literal: Option<Vec<u8>> = stretch.bytes.iter().copied().collect();
            stretch.finder = literal.map(|literal| Finder::new(&literal).into_owned());
        }
        stretches.push(current);
        Self(stretches)
    }

    /// What every match starts with.
    pub fn prefix(&self) -> Vec<u8> {
        self.0[0].bytes.iter().map_while(|&byte| byte).collect()
    }

    /// The longest text that every match holds somewhere in its middle.
    pub fn landmark(&self) -> Option<&Finder<'static>> {
        let finders = self.0.iter().filter_map(|stretch| stretch.finder.as_ref());
        finders.max_by_key(|finder| finder.needle().len()).filter(|finder| !finder.needle().is_empty())
    }

    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        let [first, rest @ ..] = &self.0[..] else { return false };
        // Most rows fail here, before they are trimmed.
        if !first.starts(text) {
            return false;
        }
        let Some(mut text) = trim_blanks(text).get(first.bytes.len()..) else { return false };
        let [middle @ .., last] = rest else { return text.is_empty() };
        for stretch in middle {
            let Some(at) = stretch.find(text) else { return false };
            text = &text[at + stretch.bytes.len()..];
        }
        text.len().checked_sub(last.bytes.len()).is_some_and(|at| last.starts(&text[at..]))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn by_backtracking(text: &[u8], pattern: &[u8]) -> bool {
        match (pattern, text) {
            ([], _) => text.is_empty(),
            ([b'%', rest @ ..], _) => (0..=text.len()).any(|at| by_backtracking(&text[at..], rest)),
            ([b'!', wanted, rest @ ..], _) => text.first() == Some(wanted) && by_backtracking(&text[1..], rest),
            ([wanted, rest @ ..], [byte, text @ ..]) => {
                (*wanted == b'_' || wanted == byte) && by_backtracking(text, rest)
            }
            _ => false,
        }
    }

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn equals_backtracking(text in "[aab% ]{0,6}", pattern in "[ab%%_! ]{0,5}") {
            let expected = by_backtracking(text.trim_end().as_bytes(), pattern.trim_end().as_bytes());
            prop_assert_eq!(Pattern::new(pattern.as_bytes(), Some(b'!')).matches(text.as_bytes()), expected);
        }
    }
}
