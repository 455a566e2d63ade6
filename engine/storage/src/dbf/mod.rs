//! The header of a DBF table.

mod fields;

use apace_value::{CodePage, Date, Error, Result, ace};

use crate::Layout;
use crate::cell::array;
use crate::shared_file::{CANNOT_READ, SharedFile};

const NOT_A_DBF: u32 = 7014;
const DAMAGED_TABLE: u32 = 7016;
const FIXED_PART: usize = 32;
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
    pub layout: Layout,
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
        Self::parse(&bytes, size).map_err(|Fault(code, cause)| {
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
            (Some(dialect), _) => dialect,
            (None, 0x06 | 0x07 | 0x86 | 0x87 | 0xe6 | 0xf6 | 0xf7) => return Err(encrypted()),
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
        Ok(Self { dialect, stated_rows, length: length as u64, code_page, layout })
    }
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
