//! The text that describes fields to `AdsCreateTable`: `NAME,Char,20;AMOUNT,Numeric,8,2`.

use apace_storage::{Counter, Dialect, FieldDefinition, TableDesign};
use apace_value::{Error, FieldType as T, Result, ace};

use crate::{OpenOptions, TableType, TextMode};

/// A name may be cut short, and then means the first type here that starts so.
const TYPE_NAMES: &[(&str, T)] = &[
    ("character", T::Char),
    ("numeric", T::Numeric),
    ("date", T::Date),
    ("logical", T::Logical),
    ("memo", T::Memo),
    ("double", T::Double),
    ("integer", T::Integer),
    ("image", T::Image),
    ("binary", T::Binary),
    ("shortint", T::Short),
    ("shortdate", T::CompactDate),
    ("time", T::Time),
    ("timestamp", T::Timestamp),
    ("autoinc", T::AutoInc),
    ("raw", T::Raw),
    ("curdouble", T::CurDouble),
    ("money", T::Money),
    ("cicharacter", T::CiChar),
    ("rowversion", T::RowVersion),
    ("modtime", T::ModTime),
    ("varcharfox", T::Varchar),
    ("varbinaryfox", T::Varbinary),
    ("nchar", T::NChar),
    ("nvarchar", T::NVarchar),
    ("nmemo", T::NMemo),
];
const DEFAULT_MEMO_BLOCK: u16 = 64;
const LEAST_ADM_BLOCK: u16 = 8;
const WINDOWS_1252_MARK: u8 = 3;

/// A new table of the type and character set that the options name. `memo_size` is as `AdsCreateTable` takes it.
pub fn design_table(options: OpenOptions, fields: Vec<FieldDefinition>, memo_size: u16) -> Result<TableDesign> {
    let dialect = match options.table_type {
        TableType::Ntx => Dialect::Dbase3,
        TableType::Cdx => Dialect::FoxPro,
        TableType::Vfp => Dialect::VisualFoxPro,
        TableType::Adt => Dialect::Adt,
    };
    let is_marked = options.text != TextMode::Oem && matches!(dialect, Dialect::Dbase3 | Dialect::FoxPro);
    let code_page_mark = match dialect {
        Dialect::VisualFoxPro => options.collation_mark(),
        _ if is_marked => WINDOWS_1252_MARK,
        _ => 0,
    };
    let memo_block_size = match dialect {
        Dialect::Dbase3 => 0,
        Dialect::Adt => memo_block_size(memo_size.into(), true)?.unwrap_or(LEAST_ADM_BLOCK),
        _ => memo_block_size(memo_size.into(), false)?.unwrap_or(DEFAULT_MEMO_BLOCK),
    };
    Ok(TableDesign { dialect, fields, memo_block_size, code_page_mark, is_dictionary: false })
}

/// For a DBF, as in FoxPro, sizes up to 32 count in units of 512 bytes.
pub(crate) fn memo_block_size(given: u32, is_adt: bool) -> Result<Option<u16>> {
    let refuse = |why| Err(Error::new(ace::AE_INVALID_MEMO_BLOCK_SIZE, format!("{given} is {why}.")));
    match given {
        0 => Ok(None),
        _ if is_adt && given < LEAST_ADM_BLOCK.into() => refuse("below 8"),
        1..=32 if !is_adt => Ok(Some(given as u16 * 512)),
        1..=1024 => Ok(Some(given as u16)),
        _ => refuse("above 1024"),
    }
}

pub fn parse_fields(text: &[u8]) -> Result<Vec<FieldDefinition>> {
    entries(text).map(|entry| parse_field(&items(entry))).collect()
}

pub(crate) fn entries(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.strip_suffix(b";").unwrap_or(text).split(|&byte| byte == b';')
}

pub(crate) fn items(entry: &[u8]) -> Vec<&[u8]> {
    entry.split(|&byte| byte == b',').filter(|item| !item.is_empty()).map(<[u8]>::trim_ascii).collect()
}

pub(crate) fn parse_field(items: &[&[u8]]) -> Result<FieldDefinition> {
    let refuse = |why| Error::new(ace::AE_INVALID_FIELDDEF, format!("\"{}\" {why}", items.join(&b',').escape_ascii()));
    let [name, type_name, rest @ ..] = items else { return Err(refuse("needs a name and a type")) };
    let wanted = type_name.to_ascii_lowercase();
    let kind = TYPE_NAMES.iter().find(|(name, _)| !wanted.is_empty() && name.as_bytes().starts_with(&wanted));
    let mut field = FieldDefinition::new(name, kind.ok_or_else(|| refuse("has an unknown type"))?.1, 0, 0);
    field.is_old_varchar = field.kind == T::Varchar && wanted.len() <= "varchar".len();
    let mut numbers = Vec::new();
    for item in rest {
        match &item.to_ascii_lowercase()[..] {
            b"null" => field.is_nullable = true,
            b"not null" => field.is_nullable = false,
            b"nocptrans" if matches!(field.kind, T::Char | T::Varchar | T::Memo) => field.is_binary = true,
            b"nocptrans" => return Err(refuse("is no text, and cannot be NOCPTRANS")),
            _ => numbers.push(leading_integer(item)),
        }
    }
    let decimals = |number: i64| u8::try_from(number).map(u16::from).map_err(|_| refuse("has impossible decimals"));
    match (field.kind, &numbers[..]) {
        (T::Double | T::CurDouble, []) => return Err(refuse("needs its decimals")),
        (T::Double | T::CurDouble, [given] | [_, given, ..]) => field.decimals = decimals(*given)?,
        (T::AutoInc, [start, rest @ ..]) => {
            field.counter = Counter { next: *start as i32, step: rest.first().map_or(1, |&step| (step as u8).max(1)) };
        }
        (kind, [length, rest @ ..]) => {
            field.length = u32::try_from(*length).unwrap_or(0);
            if let (T::Numeric, [given, ..]) = (kind, rest) {
                field.decimals = decimals(*given)?;
            }
        }
        (_, []) => {}
    }
    Ok(field)
}

/// 0 for text that does not start with a number.
pub(crate) fn leading_integer(text: &[u8]) -> i64 {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    let digits = digits.iter().take_while(|byte| byte.is_ascii_digit());
    sign * digits.fold(0i64, |value, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()))
}
