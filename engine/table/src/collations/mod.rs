//! The named collations of the site's `adscollate.adt`, and which collation a table or an order has.

mod entry;
mod repository;

use std::sync::OnceLock;

use apace_storage::index::{Definition, IndexFormat};
use apace_value::{Collation, Error, Result, ace};

pub use self::entry::Entry;
pub use self::repository::{allow_multiple, entries};
use crate::{OpenOptions, Table, TableType, TextMode};

/// The marks that a Visual FoxPro table's header has for the collations' code pages.
const MARKS: [(u16, u8); 20] = [
    (437, 1),
    (850, 2),
    (1252, 3),
    (852, 100),
    (866, 101),
    (865, 102),
    (861, 103),
    (895, 104),
    (620, 105),
    (737, 106),
    (857, 107),
    (863, 108),
    (1250, 200),
    (1251, 201),
    (1254, 202),
    (1253, 203),
    (1257, 204),
    (851, 230),
    (860, 231),
    (775, 232),
];
const FIRST_ANSI_CODE_PAGE: u16 = 1250;
const USUAL_CODE_PAGE: u16 = 1252;
/// The character types of the API, as lines of `NAME = number`.
const CHAR_TYPES: &str = include_str!("../../../../spec/constants/collation.toml");
/// Those that the API takes and its header does not name.
const UNLISTED_CHAR_TYPES: &str = "UNIQWT_VFP_CS_AS_1252 = 19\nUNIQWT_VFP_CS_AS_437 = 33\nUNIQWT_VFP_CS_AS_850 = 46";

/// What `adslocal.cfg` calls the ANSI language and the OEM one.
pub static LANGUAGE_NAMES: OnceLock<[Option<String>; 2]> = OnceLock::new();

pub fn named(name: &[u8]) -> Result<Collation> {
    repository::find(name, |entry| entry.name.full.eq_ignore_ascii_case(name))
}

/// By its number as a character type. The constants have no parentheses: `ENGL_UK_...` is `Engl(UK)_...`.
pub fn numbered(char_type: u16) -> Result<Collation> {
    let constant = CHAR_TYPES.lines().chain(UNLISTED_CHAR_TYPES.lines()).find_map(|line| {
        let (name, rest) = line.split_once(" = ")?;
        (rest.split(' ').next()?.parse() == Ok(char_type)).then_some(name.as_bytes())
    });
    let constant =
        constant.ok_or_else(|| Error::new(ace::AE_INVALID_CHARSETTYPE, format!("The value was {char_type}.")))?;
    let letters =
        |name: &[u8]| -> Vec<u8> { name.to_ascii_uppercase().into_iter().filter(u8::is_ascii_alphanumeric).collect() };
    repository::find(constant, |entry| letters(&entry.name.full) == letters(constant))
}

/// `None` for no name, and for byte order where the site has no file to load it from.
pub fn for_order(name: &[u8]) -> Result<Option<Collation>> {
    let is_machine = name.to_ascii_uppercase().starts_with(b"MACHINE_VFP_BIN_");
    if name.is_empty() || is_machine && !repository::exists() { Ok(None) } else { named(name).map(Some) }
}

fn by_short_name(short: &[u8], code_page: u16) -> Result<Collation> {
    let wanted = [short, format!(" of code page {code_page}").as_bytes()].concat();
    repository::find(&wanted, |entry| entry.name.short.eq_ignore_ascii_case(short) && entry.name.code_page == code_page)
}

fn code_page_of(mark: u8) -> Option<u16> {
    MARKS.iter().find(|known| known.1 == mark).map(|known| known.0)
}

impl TableType {
    pub fn check_takes_collation(self) -> Result<()> {
        match self {
            Self::Adt | Self::Vfp => Ok(()),
            Self::Cdx | Self::Ntx => {
                Err(Error::new(ace::AE_INVALID_TABLETYPE, "Only ADT and VFP tables have a named collation."))
            }
        }
    }
}

impl OpenOptions {
    /// Only an ADT and a Visual FoxPro table have a named collation. Its code page tells whether the text is OEM.
    pub(crate) fn with_collation_applied(self) -> Self {
        let collation = self.collation.filter(|_| self.table_type.check_takes_collation().is_ok());
        let text = match collation.and_then(Collation::name) {
            _ if matches!(self.text, TextMode::Utf8(_)) => self.text,
            Some(name) if name.code_page < FIRST_ANSI_CODE_PAGE && self.table_type == TableType::Vfp => TextMode::Oem,
            Some(_) => TextMode::Ansi,
            None => self.text,
        };
        Self { collation, text, ..self }
    }

    /// For a new Visual FoxPro table.
    pub(crate) fn collation_mark(self) -> u8 {
        let code_page = self.collation.and_then(Collation::name).map(|name| name.code_page);
        MARKS.iter().find(|known| Some(known.0) == code_page).map_or(0, |known| known.1)
    }
}

impl Table {
    /// By which its text compares.
    pub fn collation(&self) -> Collation {
        self.options().collation.unwrap_or_else(|| self.unnamed_collation())
    }

    /// A Visual FoxPro table with a code page is in that page's byte order, whatever the site's language.
    fn unnamed_collation(&self) -> Collation {
        let is_visual = self.options().table_type == TableType::Vfp;
        match code_page_of(self.file().code_page_mark()).filter(|_| is_visual) {
            Some(_) if !repository::exists() => Collation::BYTES,
            Some(code_page) => by_short_name(b"MACHINE", code_page).unwrap_or_default(),
            None if self.charset().is_dos() => Collation::site_oem(),
            None => Collation::site_ansi(),
        }
    }

    /// That of an order, which is its own whatever the table was opened with.
    pub(crate) fn collation_of(&self, definition: &Definition, format: IndexFormat) -> Result<Collation> {
        let (name, own) = (&definition.collation[..], self.options().collation);
        let marked = code_page_of(self.file().code_page_mark());
        match name {
            [] if format.is_adi() => Ok(Collation::site_ansi()),
            [] => {
                Ok(own.filter(|own| own.is_machine() && marked.is_none()).unwrap_or_else(|| self.unnamed_collation()))
            }
            _ if format.is_adi() => for_order(name).map(Option::unwrap_or_default),
            _ => {
                let code_page = marked.or(own.and_then(Collation::name).map(|own| own.code_page));
                by_short_name(name, code_page.unwrap_or(USUAL_CODE_PAGE))
            }
        }
    }

    /// What a new order's header says of its collation, which is the table's unless one is wanted.
    pub(crate) fn collation_in_header(&self, wanted: Option<Collation>) -> Vec<u8> {
        let collation = wanted.or(self.options().collation);
        match (self.options().table_type, collation.and_then(Collation::name)) {
            (TableType::Adt, Some(name)) => name.full.clone(),
            (TableType::Vfp, Some(name)) if !collation.is_some_and(Collation::is_machine) => name.short.clone(),
            _ => Vec::new(),
        }
    }

    /// A program that names a collation learns that the structural orders have another, and so cannot speed it up.
    pub fn check_one_collation(&self) -> Result<()> {
        let Some(own) = self.options().collation else { return Ok(()) };
        let orders = self.structural_orders().unwrap_or_default();
        let mut others = orders.iter().filter(|order| order.collation() != own);
        let is_allowed = |collation| repository::allows_multiple(collation);
        let Some(other) = others.find(|order| !(is_allowed(own) && is_allowed(order.collation()))) else {
            return Ok(());
        };
        let cause = format!(
            "The table is opened with the collation {own:?}, and its order {} has {:?}. Open it with that one, or call \
             sp_AllowMultipleCollations for both",
            other.name().escape_ascii(),
            other.collation()
        );
        Err(Error::new(ace::AE_COLLATIONS_DO_NOT_MATCH, cause))
    }
}
