//! How text sorts, which texts are equal, and what their capitals are.

mod two_levels;

use std::cmp::Ordering;
use std::fmt;
use std::sync::OnceLock;

use two_levels::TwoLevels;
pub use two_levels::{Contraction, Spelling, Weight};

pub type ByteMap = [u8; 256];

/// A language of the site's `ansi.chr` or `extend.chr`, or of Windows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Language {
    pub weights: ByteMap,
    /// The character of each weight.
    pub characters: ByteMap,
    pub upper: ByteMap,
    pub lower: ByteMap,
}

/// What a collation of `adscollate.adt` is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CollationName {
    pub full: Vec<u8>,
    /// What a Visual FoxPro index calls it.
    pub short: Vec<u8>,
    pub code_page: u16,
}

struct Rules {
    language: Language,
    name: Option<CollationName>,
    two_levels: Option<Box<TwoLevels>>,
    /// For each character, one that stands for all that weigh the same.
    representatives: ByteMap,
    is_bytewise: bool,
    is_one_to_one: bool,
    has_ascii_case: bool,
}

/// Each is loaded once and lives as long as the process, so two are equal only if they are the same.
#[derive(Clone, Copy)]
pub struct Collation(&'static Rules);

const fn shifted(first: u8, last: u8, by: i8) -> ByteMap {
    let (mut map, mut byte) = ([0; 256], 0);
    while byte < 256 {
        let is_shifted = first <= byte as u8 && byte as u8 <= last;
        map[byte] = (byte as u8).wrapping_add_signed(if is_shifted { by } else { 0 });
        byte += 1;
    }
    map
}

const IDENTITY: ByteMap = shifted(0, 0, 0);

impl Language {
    pub const ASCII: Self = Self {
        weights: IDENTITY,
        characters: IDENTITY,
        upper: shifted(b'a', b'z', -32),
        lower: shifted(b'A', b'Z', 32),
    };

    pub fn new(weights: ByteMap, upper: ByteMap, lower: ByteMap) -> Self {
        Self { weights, characters: inverse(&weights), upper, lower }
    }
}

/// Where several bytes map to one, the least of them.
fn inverse(map: &ByteMap) -> ByteMap {
    let mut inverse = [0; 256];
    (0..=u8::MAX).rev().for_each(|byte| inverse[usize::from(map[usize::from(byte)])] = byte);
    inverse
}

static BYTES: Rules = Rules {
    language: Language::ASCII,
    name: None,
    two_levels: None,
    representatives: IDENTITY,
    is_bytewise: true,
    is_one_to_one: true,
    has_ascii_case: true,
};

/// For ANSI text, and for OEM text.
static SITE: OnceLock<[Collation; 2]> = OnceLock::new();

#[inline(always)]
fn look_up(map: &ByteMap, byte: u8) -> u8 {
    map[usize::from(byte)]
}

fn apply(map: &ByteMap, text: &mut [u8]) {
    text.iter_mut().for_each(|byte| *byte = look_up(map, *byte));
}

impl Collation {
    /// Byte order, with the capitals of ASCII.
    pub const BYTES: Self = Self(&BYTES);

    pub fn of_language(language: Language) -> Self {
        if language == Language::ASCII { Self::BYTES } else { Self::new(language, None, None) }
    }

    /// With `two_levels`, the language gives only the capitals.
    pub fn named(
        name: CollationName,
        language: Language,
        two_levels: Option<(Vec<Spelling>, Vec<Contraction>)>,
    ) -> Self {
        Self::new(language, Some(name), two_levels.map(|(each, pairs)| TwoLevels::new(each, pairs).into()))
    }

    fn new(language: Language, name: Option<CollationName>, two_levels: Option<Box<TwoLevels>>) -> Self {
        let are_alike = |one: u8, other: u8| match &two_levels {
            Some(levels) => levels.are_alike(one, other),
            None => look_up(&language.weights, one) == look_up(&language.weights, other),
        };
        // A blank and LIKE's wildcards stand for themselves.
        let candidates = || b" %_".iter().copied().chain(0..=u8::MAX);
        let representatives = IDENTITY.map(|byte| candidates().find(|&other| are_alike(byte, other)).unwrap_or(byte));
        Self(Box::leak(Box::new(Rules {
            is_bytewise: two_levels.is_none() && language.weights == IDENTITY,
            is_one_to_one: two_levels.is_none() && representatives == IDENTITY,
            has_ascii_case: (language.upper, language.lower) == (Language::ASCII.upper, Language::ASCII.lower),
            representatives,
            language,
            name,
            two_levels,
        })))
    }

    /// Only the first call counts, and it must come before any table opens.
    pub fn set_site(ansi: Self, oem: Self) {
        _ = SITE.set([ansi, oem]);
    }

    pub fn site_ansi() -> Self {
        SITE.get().map_or(Self::BYTES, |site| site[0])
    }

    pub fn site_oem() -> Self {
        SITE.get().map_or(Self::BYTES, |site| site[1])
    }

    /// `None` for the site's own two.
    pub fn name(self) -> Option<&'static CollationName> {
        self.0.name.as_ref()
    }

    pub fn full_name(self) -> &'static [u8] {
        self.name().map_or(&[], |name| &name.full)
    }

    /// Whether it is one of Visual FoxPro's byte orders, which its indexes do not name.
    pub fn is_machine(self) -> bool {
        self.name().is_some_and(|name| name.short.eq_ignore_ascii_case(b"MACHINE"))
    }

    #[inline]
    pub fn is_bytewise(self) -> bool {
        self.0.is_bytewise
    }

    /// Whether texts are equal just where their bytes are.
    #[inline]
    pub fn is_one_to_one(self) -> bool {
        self.0.is_one_to_one
    }

    /// Whether accents count only among texts whose letters are the same.
    #[inline]
    pub fn has_two_levels(self) -> bool {
        self.0.two_levels.is_some()
    }

    /// They decide the order unless it [has two levels](Self::has_two_levels).
    #[inline]
    pub fn weights(self) -> &'static ByteMap {
        &self.0.language.weights
    }

    /// A character of the least weight, and one of the greatest.
    pub fn extremes(self) -> [u8; 2] {
        if self.is_bytewise() {
            return [0, u8::MAX];
        }
        let (all, weight) = (0..=u8::MAX, |&byte: &u8| look_up(self.weights(), byte));
        [all.clone().min_by_key(weight).unwrap_or(0), all.max_by_key(weight).unwrap_or(u8::MAX)]
    }

    pub fn upper(self, text: &[u8]) -> Vec<u8> {
        if self.0.has_ascii_case {
            return text.to_ascii_uppercase();
        }
        text.iter().map(|&byte| look_up(&self.0.language.upper, byte)).collect()
    }

    pub fn lower(self, text: &[u8]) -> Vec<u8> {
        let mut text = text.to_vec();
        self.make_lower(&mut text);
        text
    }

    #[inline]
    pub fn make_lower(self, text: &mut [u8]) {
        if self.0.has_ascii_case { text.make_ascii_lowercase() } else { apply(&self.0.language.lower, text) }
    }

    /// Replaces characters by their [weights](Self::weights).
    #[inline]
    pub fn weigh(self, text: &mut [u8]) {
        if !self.is_bytewise() {
            apply(self.weights(), text);
        }
    }

    #[inline]
    pub fn unweigh(self, weights: &mut [u8]) {
        if !self.is_bytewise() {
            apply(&self.0.language.characters, weights);
        }
    }

    /// The text with one character for all that weigh the same.
    pub fn unify(self, text: &[u8]) -> Vec<u8> {
        text.iter().map(|&byte| look_up(&self.0.representatives, byte)).collect()
    }

    /// The length of the key of so many characters.
    #[inline]
    pub fn key_length(self, width: usize) -> usize {
        if self.has_two_levels() { 2 * width } else { width }
    }

    /// What fills the end of a key.
    pub fn key_filler(self) -> u8 {
        if self.has_two_levels() { 0 } else { look_up(self.weights(), b' ') }
    }

    /// Appends bytes that, filled up with [`Self::key_filler`], sort as the text does.
    pub fn append_key(self, text: &[u8], key: &mut Vec<u8>) {
        match &self.0.two_levels {
            Some(levels) => levels.append_key(text, key),
            None => key.extend(text.iter().map(|&byte| look_up(self.weights(), byte))),
        }
    }

    /// As if the shorter text were padded with blanks.
    #[inline]
    pub fn compare(self, left: &[u8], right: &[u8]) -> Ordering {
        if let Some(levels) = &self.0.two_levels {
            return levels.compare(left, right);
        }
        let (weights, common) = (self.weights(), left.len().min(right.len()));
        let against_blanks = |rest: &[u8]| {
            let mut orders = rest.iter().map(|&byte| look_up(weights, byte).cmp(&look_up(weights, b' ')));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        compare_weights(weights, &left[..common], &right[..common])
            .then_with(|| against_blanks(&left[common..]))
            .then_with(|| against_blanks(&right[common..]).reverse())
    }

    /// As [`Self::compare`] of both in lower case.
    pub fn compare_ignoring_case(self, left: &[u8], right: &[u8]) -> Ordering {
        if self.has_two_levels() {
            return self.compare(&self.lower(left), &self.lower(right));
        }
        let Language { weights, lower, .. } = &self.0.language;
        let weight = |text: &[u8], at: usize| look_up(weights, look_up(lower, *text.get(at).unwrap_or(&b' ')));
        let mut orders = (0..left.len().max(right.len())).map(|at| weight(left, at).cmp(&weight(right, at)));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Where a text lies against those that start with `prefix`.
    pub fn compare_start(self, text: &[u8], prefix: &[u8]) -> Ordering {
        match &self.0.two_levels {
            Some(levels) => levels.compare_start(text, prefix),
            None => compare_weights(self.weights(), &text[..text.len().min(prefix.len())], prefix),
        }
    }
}

/// Without padding: a text that starts another lies before it.
#[inline]
pub fn compare_weights(weights: &ByteMap, left: &[u8], right: &[u8]) -> Ordering {
    let differing = left.iter().zip(right).filter(|(one, other)| one != other);
    let mut orders = differing.map(|(&one, &other)| look_up(weights, one).cmp(&look_up(weights, other)));
    orders.find(|order| order.is_ne()).unwrap_or_else(|| left.len().cmp(&right.len()))
}

impl Default for Collation {
    fn default() -> Self {
        Self::BYTES
    }
}

impl PartialEq for Collation {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Collation {}

impl fmt::Debug for Collation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{}", name.full.escape_ascii()),
            None => f.write_str(if self.is_bytewise() { "byte order" } else { "the site's language" }),
        }
    }
}
