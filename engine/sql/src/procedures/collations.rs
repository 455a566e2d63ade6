//! The procedures on the site's named collations.

use apace_expr::{Type, Value};
use apace_table::Listing;
use apace_table::collations::{self, Entry};
use apace_value::{Error, FieldType as T, Result, ace};

use super::listings::is_like;
use super::text;
use crate::bind::Context;

const NAME: Type = Type::sized(T::CiChar, 100);
const SHORT_NAME: Type = Type::sized(T::CiChar, 8);
const LOCALE: Type = Type::sized(T::Char, 16);
const BLOB: Type = Type::plain(T::Binary);

type Column = (&'static str, Type, fn(&Entry) -> Value<'static>);

fn bytes(bytes: &[u8]) -> Value<'static> {
    if bytes.is_empty() { Value::Null } else { bytes.to_vec().into() }
}

const NAMES: [Column; 2] =
    [("Name", NAME, |entry| bytes(&entry.name.full)), ("ShortName", SHORT_NAME, |entry| bytes(&entry.name.short))];
const NUMBERS: [Column; 2] = [
    ("Version", Type::INTEGER, |entry| Value::integer(entry.version.into())),
    ("CodePage", Type::INTEGER, |entry| Value::integer(entry.name.code_page.into())),
];
const UNICODE_LOCALE: Column = ("UnicodeLocale", LOCALE, |entry| bytes(&entry.unicode_locale));
const ALLOW_MULTIPLE: Column = ("AllowMultiple", Type::LOGICAL, |entry| Value::Logical(entry.allows_multiple));

fn listing(columns: &[Column], entries: &[Entry]) -> Listing {
    let padded = |value: Value<'static>, ty: Type| match (&value, ty.kind) {
        (Value::Bytes(text), T::Char | T::CiChar) => {
            text.iter().copied().chain(std::iter::repeat(b' ')).take(ty.width as usize).collect::<Vec<_>>().into()
        }
        _ => value,
    };
    Listing {
        columns: columns.iter().map(|&(name, ty, _)| (name.into(), ty)).collect(),
        rows: entries.iter().map(|entry| columns.iter().map(|&(_, ty, of)| padded(of(entry), ty)).collect()).collect(),
    }
}

pub(super) fn list(given: &[Value], _: &Context) -> Result<Listing> {
    let mut entries = collations::entries()?;
    entries.retain(|entry| is_like(&entry.name.full, &given[0]));
    entries.sort_by_key(|entry| entry.name.full.to_ascii_lowercase());
    let description: Column = ("Description", Type::MEMO, |entry| bytes(&entry.description));
    let fox: Column = ("FoxCompat", Type::LOGICAL, |entry| Value::Logical(entry.is_fox_compatible));
    Ok(listing(&[&NAMES[..], &[description], &NUMBERS, &[fox, UNICODE_LOCALE, ALLOW_MULTIPLE]].concat(), &entries))
}

/// By its name, or else by its short name and code page.
pub(super) fn table(given: &[Value], _: &Context) -> Result<Listing> {
    let is_it = |entry: &Entry| match text(&given[0]) {
        [] => entry.name.short.eq_ignore_ascii_case(text(&given[1])) && given[2].units() == entry.name.code_page.into(),
        name => entry.name.full.eq_ignore_ascii_case(name),
    };
    let missing = || Error::new(ace::AE_NO_SUCH_COLLATION, "adscollate.adt has no such collation");
    let entry = collations::entries()?.into_iter().find(is_it).ok_or_else(missing)?;
    let id: Column = ("CollationID", Type::INTEGER, |_| Value::integer(1));
    let tables: [Column; 5] = [
        ("CE", BLOB, |entry| bytes(&entry.elements)),
        ("Upper", BLOB, |entry| bytes(&entry.upper)),
        ("Lower", BLOB, |entry| bytes(&entry.lower)),
        ("NumContractions", Type::INTEGER, |entry| Value::integer(entry.contractions.len() as i64 / 4)),
        ("Contractions", BLOB, |entry| bytes(&entry.contractions)),
    ];
    Ok(listing(&[&[id], &NAMES[..], &NUMBERS, &tables, &[ALLOW_MULTIPLE, UNICODE_LOCALE]].concat(), &[entry]))
}

/// Whatever its manual says, the vendor's engine takes no pattern here.
pub(super) fn allow_multiple(given: &[Value], context: &Context) -> Result<Listing> {
    context.catalog.writable()?;
    let count = collations::allow_multiple(text(&given[0]), given[1].is_true())?;
    let result = format!("{count} collation record{} processed.", if count == 1 { "" } else { "s" });
    Ok(Listing {
        columns: vec![("Result".into(), NAME)],
        rows: vec![vec![format!("{result:100}").into_bytes().into()]],
    })
}
