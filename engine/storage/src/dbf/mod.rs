//! The header of a DBF table.

mod create;
mod encode;
mod fields;

use apace_value::{CodePage, Date, Result, ace};

pub(crate) use self::create::new_header;
pub(crate) use self::encode::{units_of_money, whole};
use crate::cell::array;
use crate::header::{Fault, Header, damaged, encrypted};
use crate::shared_file::{CANNOT_READ, SharedFile};
use crate::{CellFormat, Dialect, Layout};

const NOT_A_DBF: u32 = 7014;
const DAMAGED_TABLE: u32 = 7016;
const HEADER_LENGTH_AT: usize = 8;
const RECORD_LENGTH_AT: usize = 10;
const FIXED_PART: usize = 32;
const DESCRIPTOR: usize = 32;
/// Where in its descriptor an autoincrement field has its next value, and then its step.
const COUNTER_AT: usize = 19;
pub(crate) const FLAGS_AT: usize = 28;
pub(crate) const HAS_STRUCTURAL_INDEX: u8 = 1;
const HAS_MEMO_FILE: u8 = 2;
pub(crate) const END_OF_FILE: u8 = 0x1a;

/// From a table's first byte.
pub fn dialect_of(version: u8) -> Option<Dialect> {
    match version {
        0x02 | 0x03 | 0x83 | 0xfb | 0xe5 | 0x13 | 0x23 | 0x33 | 0x93 | 0xb3 => Some(Dialect::Dbase3),
        0x05 | 0x43 | 0x63 | 0x7b | 0x8b | 0x8e | 0xcb | 0xeb => Some(Dialect::Dbase4),
        0x04 | 0x8c => Some(Dialect::Dbase7),
        0xf5 => Some(Dialect::FoxPro),
        0x30..=0x32 => Some(Dialect::VisualFoxPro),
        _ => None,
    }
}

pub(crate) fn header_length(bytes: &[u8]) -> usize {
    bytes.get(HEADER_LENGTH_AT..RECORD_LENGTH_AT).map_or(0, |length| u16::from_le_bytes(array(length)).into())
}

pub(crate) fn parse(bytes: &[u8], size: u64) -> std::result::Result<Header, Fault> {
    if bytes.len() < FIXED_PART {
        return Err(Fault(CANNOT_READ, bytes.len(), format!("it has {size} bytes, fewer than a DBF header")));
    }
    let dialect = match (dialect_of(bytes[0]), bytes[0]) {
        (Some(Dialect::Dbase4 | Dialect::Dbase7), _) if bytes[15] == 1 => return Err(encrypted(15)),
        // The vendor's check of the password: single records may be encrypted.
        (Some(_), _) if bytes[12] == 2 && bytes[13..22].iter().filter(|&&byte| byte != 0).count() > 6 => {
            return Err(encrypted(12));
        }
        (Some(dialect), _) => dialect,
        (None, 0x06 | 0x07 | 0x86 | 0x87 | 0xe6 | 0xf6..=0xf8) => return Err(encrypted(0)),
        (None, version) => {
            return Err(Fault(NOT_A_DBF, 0, format!("it is not a DBF file (its first byte is {version:#04x})")));
        }
    };
    let length = header_length(bytes);
    let Some(bytes) = bytes.get(..length).filter(|_| length >= FIXED_PART) else {
        return damaged(HEADER_LENGTH_AT, format!("its header claims to be {length} bytes long, in a file of {size}"));
    };
    let stated_rows = u32::from_le_bytes(array(&bytes[4..]));
    let stated = fields::Records {
        count: stated_rows,
        length: u16::from_le_bytes(array(&bytes[RECORD_LENGTH_AT..])).into(),
        bytes_in_file: size - length as u64,
    };
    let layout = fields::layout(bytes, dialect, stated)?;
    let code_page = CodePage::from_mark(bytes[29]).or_else(|| driver_code_page(bytes, dialect));
    let (counters, write_fault) = (fields::counters(bytes, dialect), write_fault(bytes, &layout));
    let code_page_mark = bytes[29];
    Ok(Header {
        is_transaction_free: crate::transaction_free::is_marked(bytes, dialect),
        dialect,
        stated_rows,
        length: length as u64,
        code_page,
        code_page_mark,
        layout,
        counters,
        write_fault,
        adt: Default::default(),
    })
}

fn write_fault(header: &[u8], layout: &Layout) -> Option<(u32, &'static str)> {
    let is_foreign = |field: &crate::Field| match field.format {
        CellFormat::SortableDouble | CellFormat::FoxVarying(None) => true,
        CellFormat::MemoDigits => field.width < 10,
        _ => field.kind == apace_value::FieldType::AutoInc && header[0] & 0xfc != 0x30,
    };
    if !matches!(header[0], 0x03 | 0x83 | 0xf5 | 0x30..=0x32) || layout.fields.iter().any(is_foreign) {
        Some((
            ace::AE_TABLE_READONLY,
            "only dBase III, Clipper, FoxPro and Visual FoxPro tables and types can be written",
        ))
    } else if layout.record_length != usize::from(u16::from_le_bytes(array(&header[RECORD_LENGTH_AT..]))) {
        Some((DAMAGED_TABLE, "its header misstates the length of its records (offset 10)"))
    } else {
        layout.fields.is_empty().then_some((DAMAGED_TABLE, "it has no fields (offset 32)"))
    }
}

/// The local date, as a header holds it.
pub(crate) fn today() -> [u8; 3] {
    let (year, month, day) = crate::local_time().date().ymd();
    let (month, day) = (month as u8, day as u8);
    [(year - 1900) as u8, month, day]
}

/// dBase 7 names its language driver: `DB866RU0`, `DBWINUS0`.
fn driver_code_page(header: &[u8], dialect: Dialect) -> Option<CodePage> {
    let name = header.get(32..37).filter(|_| dialect == Dialect::Dbase7)?;
    match str::from_utf8(name).ok()?.to_ascii_uppercase().strip_prefix("DB")? {
        "WIN" => Some(CodePage::WINDOWS_1252),
        number => CodePage::from_number(number.parse().ok()?),
    }
}

pub(crate) fn read_date(file: &SharedFile) -> Result<Option<Date>> {
    let mut bytes = [0; 3];
    file.read_exactly(1, &mut bytes, "the end of its header")?;
    Ok(Date::from_ymd(1900 + i32::from(bytes[0]), bytes[1].into(), bytes[2].into()))
}
