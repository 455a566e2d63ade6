//! One row of `adscollate.adt`, and the collation that its tables make.

use apace_value::{ByteMap, Collation, CollationName, Contraction, Error, Language, Result, Spelling, Weight, ace};

const KNOWN_VERSION: i32 = 1;
const ELEMENT: usize = 8;
/// Accents weigh less than any letter.
const LEAST_LETTER: u8 = 0x10;

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: CollationName,
    /// Of its record.
    pub offset: u64,
    pub description: Vec<u8>,
    pub version: i32,
    pub is_fox_compatible: bool,
    pub unicode_locale: Vec<u8>,
    /// Whether a table may be open under it while an order has another.
    pub allows_multiple: bool,
    /// For each byte: itself, its weight, its accent or second weight, whether it has an accent, whether it sorts
    /// as two letters, how many of those have an accent, and two unused bytes.
    pub elements: Vec<u8>,
    /// For each: two characters, their weight, and their accent or 0.
    pub contractions: Vec<u8>,
    pub upper: Vec<u8>,
    pub lower: Vec<u8>,
}

fn spelling(&[_, letter, second, has_accent, is_two_letters, accents, ..]: &[u8; ELEMENT]) -> Spelling {
    if is_two_letters == 0 && second < LEAST_LETTER {
        return Spelling(Weight { letter, accent: (has_accent != 0).then_some(second) }, None);
    }
    let weight = |letter, nth| Weight { letter, accent: (accents > nth).then_some(0) };
    Spelling(weight(letter, 0), Some(weight(second, 1)))
}

fn contraction(&[first, second, letter, accent]: &[u8; 4]) -> Contraction {
    Contraction([first, second], Weight { letter, accent: (accent != 0).then_some(accent) })
}

impl Entry {
    pub(super) fn collation(&self) -> Result<Collation> {
        let refuse =
            |code, what: &str| Error::new(code, format!("The collation {} {what}.", self.name.full.escape_ascii()));
        if self.version != KNOWN_VERSION {
            return Err(refuse(ace::AE_UNKNOWN_COLLATION_VERSION, "has a version that Apace does not know"));
        }
        let damaged = || {
            let what = format!("is damaged: replace adscollate.adt (offset {}) and adscollate.adm", self.offset);
            refuse(ace::AE_DAMAGED_COLLATION, &what)
        };
        let [upper, lower] = [&self.upper, &self.lower].map(|map| ByteMap::try_from(&map[..]).map_err(|_| damaged()));
        let ((elements, []), (contractions, [])) = (self.elements.as_chunks(), self.contractions.as_chunks()) else {
            return Err(damaged());
        };
        let elements: &[[u8; ELEMENT]; 256] = elements.try_into().map_err(|_| damaged())?;
        let has_two_levels = self.is_fox_compatible && !self.name.short.eq_ignore_ascii_case(b"MACHINE");
        let two_levels = || (elements.iter().map(spelling).collect(), contractions.iter().map(contraction).collect());
        let language = Language::new(elements.map(|element| element[1]), upper?, lower?);
        Ok(Collation::named(self.name.clone(), language, has_two_levels.then(two_levels)))
    }
}
