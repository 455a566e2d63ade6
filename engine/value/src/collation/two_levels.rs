//! Visual FoxPro's collations: letters decide first, and accents among texts whose letters are the same.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weight {
    pub letter: u8,
    /// `None` takes no place among the accents. 0 is a letter that could have one.
    pub accent: Option<u8>,
}

/// A character sorts as one letter, or as two: `ß` as `ss`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling(pub Weight, pub Option<Weight>);

/// Two characters that sort as one letter, like the Spanish `ch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contraction(pub [u8; 2], pub Weight);

pub(super) struct TwoLevels {
    /// One for each byte.
    spellings: Vec<Spelling>,
    contractions: Vec<Contraction>,
    starts_contraction: [bool; 256],
}

/// Trailing blanks do not count, unless there is nothing else.
fn significant(text: &[u8]) -> &[u8] {
    text.iter().rposition(|&byte| byte != b' ').map_or(b" ", |last| &text[..=last])
}

fn compare_accents(left: impl Iterator<Item = Weight>, right: impl Iterator<Item = Weight>) -> Ordering {
    let (mut left, mut right) = (left.filter_map(|weight| weight.accent), right.filter_map(|weight| weight.accent));
    loop {
        match (left.next(), right.next()) {
            (None, None) => return Ordering::Equal,
            (one, other) if one.unwrap_or(0) != other.unwrap_or(0) => return one.unwrap_or(0).cmp(&other.unwrap_or(0)),
            _ => {}
        }
    }
}

fn compare(left: impl Iterator<Item = Weight> + Clone, right: impl Iterator<Item = Weight> + Clone) -> Ordering {
    let letter = |weight: Weight| weight.letter;
    left.clone().map(letter).cmp(right.clone().map(letter)).then_with(|| compare_accents(left, right))
}

impl TwoLevels {
    pub fn new(spellings: Vec<Spelling>, contractions: Vec<Contraction>) -> Self {
        assert_eq!(spellings.len(), 256);
        let starts_contraction = std::array::from_fn(|byte| contractions.iter().any(|pair| pair.0[0] == byte as u8));
        Self { spellings, contractions, starts_contraction }
    }

    pub fn are_alike(&self, one: u8, other: u8) -> bool {
        self.spellings[usize::from(one)] == self.spellings[usize::from(other)]
    }

    #[inline]
    fn weights<'a>(&'a self, mut text: &'a [u8]) -> impl Iterator<Item = Weight> + Clone + 'a {
        let mut second = None;
        std::iter::from_fn(move || {
            if second.is_some() {
                return second.take();
            }
            let byte = usize::from(*text.first()?);
            if self.starts_contraction[byte]
                && let Some(pair) = self.contractions.iter().find(|pair| text.starts_with(&pair.0))
            {
                text = &text[2..];
                return Some(pair.1);
            }
            (text, second) = (&text[1..], self.spellings[byte].1);
            Some(self.spellings[byte].0)
        })
    }

    /// The letters, then the accents up to the last that is not 0. Nothing but blanks keeps them all.
    pub fn append_key(&self, text: &[u8], key: &mut Vec<u8>) {
        let weights = self.weights(if text.iter().all(|&byte| byte == b' ') { text } else { significant(text) });
        key.extend(weights.clone().map(|weight| weight.letter));
        let letters_end = key.len();
        key.extend(weights.filter_map(|weight| weight.accent));
        key.truncate(letters_end + key[letters_end..].iter().rposition(|&accent| accent != 0).map_or(0, |at| at + 1));
    }

    pub fn compare(&self, left: &[u8], right: &[u8]) -> Ordering {
        compare(self.weights(significant(left)), self.weights(significant(right)))
    }

    pub fn compare_start(&self, text: &[u8], prefix: &[u8]) -> Ordering {
        let prefix = self.weights(prefix);
        compare(self.weights(text).take(prefix.clone().count()), prefix)
    }
}
