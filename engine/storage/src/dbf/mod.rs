//! The header of a DBF table.

mod create;
mod encode;
mod fields;

use apace_value::{CodePage, Date, Error, Result, ace};

pub(crate) use self::create::new_header;
use crate::cell::array;
use crate::shared_file::{CANNOT_READ, SharedFile};
use crate::{CellFormat, Layout};

const NOT_A_DBF: u32 = 7014;
const DAMAGED_TABLE: u32 = 7016;
const FIXED_PART: usize = 32;
const DESCRIPTOR: usize = 32;
/// Where in its descriptor an autoincrement field has its next value, and then its step.
const COUNTER_AT: usize = 19;
pub(crate) const FLAGS_AT: usize = 28;
pub(crate) const HAS_STRUCTURAL_INDEX: u8 = 1;
const HAS_MEMO_FILE: u8 = 2;
pub(crate) const END_OF_FILE: u8 = 0x1a;
/// Enough for a hundred fields in one read.
const FIRST_READ: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Also Clipper and FoxBASE.
    Dbase3,
    Dbase4,
    Dbase7,
    FoxPro,
    VisualFoxPro,
}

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

/// Why bytes are no table: the error code, and the cause.
struct Fault(u32, String);

fn damaged<T>(cause: String) -> std::result::Result<T, Fault> {
    Err(Fault(DAMAGED_TABLE, cause))
}

pub(crate) struct Header {
    pub dialect: Dialect,
    pub stated_rows: u32,
    /// Where the first record starts.
    pub length: u64,
    pub code_page: Option<CodePage>,
    pub code_page_mark: u8,
    pub layout: Layout,
    /// Each autoincrement field, and where in the file its counter is.
    pub counters: Vec<(usize, u64)>,
    /// Why the table can be read but not written: the error code, and the cause.
    pub write_fault: Option<(u32, &'static str)>,
}

impl Header {
    pub fn read(file: &SharedFile, size: u64, path: &std::path::Path) -> Result<Self> {
        let mut bytes = vec![0; size.min(FIRST_READ as u64) as usize];
        file.read_exactly(0, &mut bytes, "the end of its header")?;
        let length = bytes.get(8..10).map_or(0, |length| u16::from_le_bytes(array(length)));
        if usize::from(length) > bytes.len() && u64::from(length) <= size {
            bytes.resize(length.into(), 0);
            file.read_exactly(0, &mut bytes, "the end of its header")?;
        }
        Self::from_bytes(&bytes, size, path)
    }

    pub fn from_bytes(bytes: &[u8], size: u64, path: &std::path::Path) -> Result<Self> {
        Self::parse(bytes, size).map_err(|Fault(code, cause)| {
            Error::new(code, format!("Cannot read {} as a table: {cause}", path.display()))
        })
    }

    fn parse(bytes: &[u8], size: u64) -> std::result::Result<Self, Fault> {
        if bytes.len() < FIXED_PART {
            return Err(Fault(CANNOT_READ, format!("it has {size} bytes, fewer than a DBF header")));
        }
        let encrypted = || Fault(ace::AE_TABLE_ENCRYPTED, "it is encrypted, which is not supported".into());
        let dialect = match (dialect_of(bytes[0]), bytes[0]) {
            (Some(Dialect::Dbase4 | Dialect::Dbase7), _) if bytes[15] == 1 => return Err(encrypted()),
            // The vendor's check of the password: single records may be encrypted.
            (Some(_), _) if bytes[12] == 2 && bytes[13..22].iter().filter(|&&byte| byte != 0).count() > 6 => {
                return Err(encrypted());
            }
            (Some(dialect), _) => dialect,
            (None, 0x06 | 0x07 | 0x86 | 0x87 | 0xe6 | 0xf6..=0xf8) => return Err(encrypted()),
            _ if bytes.starts_with(b"Advantage Table") => {
                return Err(Fault(NOT_A_DBF, "it is an ADT table, not a DBF".into()));
            }
            (None, version) => {
                return Err(Fault(NOT_A_DBF, format!("it is not a DBF file (its first byte is {version:#04x})")));
            }
        };
        let length = usize::from(u16::from_le_bytes(array(&bytes[8..])));
        let Some(bytes) = bytes.get(..length).filter(|_| length >= FIXED_PART) else {
            return damaged(format!("its header claims to be {length} bytes long, in a file of {size}"));
        };
        let stated_rows = u32::from_le_bytes(array(&bytes[4..]));
        let stated = fields::Records {
            count: stated_rows,
            length: u16::from_le_bytes(array(&bytes[10..])).into(),
            bytes_in_file: size - length as u64,
        };
        let layout = fields::layout(bytes, dialect, stated)?;
        let code_page = CodePage::from_mark(bytes[29]).or_else(|| driver_code_page(bytes, dialect));
        let (counters, write_fault) = (fields::counters(bytes, dialect), write_fault(bytes, &layout));
        let code_page_mark = bytes[29];
        Ok(Self {
            dialect,
            stated_rows,
            length: length as u64,
            code_page,
            code_page_mark,
            layout,
            counters,
            write_fault,
        })
    }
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
    } else if layout.record_length != usize::from(u16::from_le_bytes(array(&header[10..]))) {
        Some((DAMAGED_TABLE, "its header misstates the length of its records"))
    } else {
        layout.fields.is_empty().then_some((DAMAGED_TABLE, "it has no fields"))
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

/// The date of the last update and the row count, which writers keep changing.
pub(crate) fn read_date_and_count(file: &SharedFile) -> Result<(Option<Date>, u32)> {
    let mut bytes = [0; 8];
    file.read_exactly(0, &mut bytes, "the end of its header")?;
    let date = Date::from_ymd(1900 + i32::from(bytes[1]), bytes[2].into(), bytes[3].into());
    Ok((date, u32::from_le_bytes(array(&bytes[4..]))))
}
