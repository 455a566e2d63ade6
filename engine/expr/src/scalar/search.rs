//! `CONTAINS`: a full-text search condition, tested against text without an index.

use std::iter::Peekable;
use std::vec::IntoIter;

use apace_value::{Error, Result};

/// The vendor's header has no name for it.
const BAD_CONDITION: u32 = 7095;
const DEEPEST: usize = 50;
/// How many words apart `NEAR` allows, unless it says.
const USUAL_DISTANCE: usize = 8;
const QUOTES: &[u8] = b"\"'`";
/// Ignored at the ends of a word.
const PUNCTUATION: &[u8] = b",.?!;:@#$%^&()-_";

/// Words, `"phrases"`, `prefix*`, `*suffix` and `*part*`, with AND, OR, NOT, NEAR and parentheses. Case is ignored.
#[derive(Clone, Debug)]
pub enum Search {
    Phrase(Vec<Vec<u8>>),
    Near(Box<Search>, Vec<(usize, Search)>),
    Not(Box<Search>),
    All(Vec<Search>),
    Any(Vec<Search>),
}

fn words(text: &[u8]) -> Vec<Vec<u8>> {
    let word = |written: &[u8]| {
        let mut word: Vec<u8> =
            written.iter().filter(|byte| !QUOTES.contains(byte)).map(u8::to_ascii_lowercase).collect();
        word.truncate(word.iter().rposition(|byte| !PUNCTUATION.contains(byte))? + 1);
        word.drain(..word.iter().position(|byte| !PUNCTUATION.contains(byte))?);
        Some(word)
    };
    text.split(|byte| matches!(byte, b' ' | 8..=13)).filter_map(word).collect()
}

fn is_match(pattern: &[u8], word: &[u8]) -> bool {
    match pattern {
        [b'*', part @ .., b'*'] => memchr::memmem::find(word, part).is_some(),
        [b'*', suffix @ ..] => word.ends_with(suffix),
        [prefix @ .., b'*'] => word.starts_with(prefix),
        _ => pattern == word,
    }
}

fn malformed(cause: &str) -> Error {
    Error::new(BAD_CONDITION, format!("The search condition {cause}"))
}

struct Parser<'a>(Peekable<IntoIter<&'a [u8]>>);

impl<'a> Parser<'a> {
    fn new(condition: &'a [u8]) -> Result<Self> {
        let (mut tokens, mut rest) = (Vec::new(), condition.trim_ascii());
        while let [first, after @ ..] = rest {
            let length = 1 + match first {
                b'(' | b')' => 0,
                b'"' => memchr::memchr(b'"', after).ok_or_else(|| malformed("has an open quote"))? + 1,
                _ => after.iter().take_while(|byte| !byte.is_ascii_whitespace() && !b"()".contains(byte)).count(),
            };
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_ascii_start();
        }
        Ok(Self(tokens.into_iter().peekable()))
    }

    fn takes(&mut self, word: &[u8]) -> bool {
        self.0.next_if(|token| token.eq_ignore_ascii_case(word)).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<Search> {
        let (mut alternatives, mut terms) = (Vec::new(), Vec::new());
        loop {
            terms.push(self.near(depth)?);
            let is_last = self.0.peek().is_none_or(|token| *token == b")");
            if is_last || self.takes(b"or") {
                alternatives.push(Search::All(std::mem::take(&mut terms)));
            } else {
                self.takes(b"and");
            }
            if is_last {
                return Ok(Search::Any(alternatives));
            }
        }
    }

    fn near(&mut self, depth: usize) -> Result<Search> {
        let (first, mut rest) = (self.term(depth)?, Vec::new());
        while self.takes(b"near") {
            let mut ahead = self.0.clone();
            let given = match [ahead.next(), ahead.next(), ahead.next()] {
                [Some(b"("), Some(digits), Some(b")")] => String::from_utf8_lossy(digits).parse().ok(),
                _ => None,
            };
            if given.is_some() {
                self.0 = ahead;
            }
            rest.push((given.unwrap_or(USUAL_DISTANCE), self.term(depth)?));
        }
        Ok(if rest.is_empty() { first } else { Search::Near(first.into(), rest) })
    }

    fn term(&mut self, depth: usize) -> Result<Search> {
        if depth > DEEPEST {
            return Err(malformed("nests too deep"));
        }
        if self.takes(b"not") {
            return Ok(Search::Not(self.term(depth + 1)?.into()));
        }
        if self.takes(b"(") {
            let inner = self.any(depth + 1)?;
            return if self.takes(b")") { Ok(inner) } else { Err(malformed("has an open parenthesis")) };
        }
        let token = self.0.next().filter(|token| *token != b")");
        Ok(Search::Phrase(words(token.ok_or_else(|| malformed("lacks a word"))?)))
    }
}

impl Search {
    pub fn new(condition: &[u8]) -> Result<Self> {
        let mut parser = Parser::new(condition)?;
        if parser.0.peek().is_none() {
            return Ok(Self::Any(Vec::new()));
        }
        let search = parser.any(0)?;
        if parser.0.next().is_none() { Ok(search) } else { Err(malformed("closes a parenthesis too many")) }
    }

    pub fn finds(&self, text: &[u8]) -> bool {
        self.places(&words(text)).is_some()
    }

    /// How often each word or phrase of the condition occurs.
    pub fn hits(&self, text: &[u8]) -> Vec<usize> {
        let (text, mut pending, mut hits) = (words(text), vec![self], Vec::new());
        while let Some(search) = pending.pop() {
            match search {
                Self::Phrase(_) => hits.push(search.places(&text).map_or(0, |places| places.len())),
                Self::Near(first, rest) => pending.extend(rest.iter().map(|(_, next)| next).chain([&**first])),
                Self::Not(_) => {}
                Self::All(terms) | Self::Any(terms) => pending.extend(terms),
            }
        }
        hits
    }

    /// The numbers of the words that match, in order. `None` if the condition fails.
    fn places(&self, text: &[Vec<u8>]) -> Option<Vec<usize>> {
        let some = |places: Vec<usize>| (!places.is_empty()).then_some(places);
        let mut places = match self {
            Self::Phrase(phrase) => {
                let starts_at =
                    |&at: &usize| phrase.iter().zip(&text[at..]).all(|(wanted, word)| is_match(wanted, word));
                some((0..(text.len() + 1).saturating_sub(phrase.len())).filter(starts_at).collect())
                    .filter(|_| !phrase.is_empty())
            }
            Self::Near(first, rest) => rest.iter().try_fold(first.places(text)?, |before, (distance, next)| {
                let is_near = |&at: &usize| {
                    let first_in_reach = before.partition_point(|&other| other < at.saturating_sub(*distance));
                    before.get(first_in_reach).is_some_and(|other| other.abs_diff(at) <= *distance)
                };
                some(next.places(text)?.into_iter().filter(is_near).collect())
            }),
            Self::Not(inner) => inner.places(text).is_none().then(Vec::new),
            Self::All(terms) => Some(terms.iter().map(|term| term.places(text)).collect::<Option<Vec<_>>>()?.concat()),
            Self::Any(terms) => {
                terms.iter().filter_map(|term| term.places(text)).reduce(|all, more| [all, more].concat())
            }
        }?;
        places.sort_unstable();
        Some(places)
    }
}
