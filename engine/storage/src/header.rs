//! What a table's header says, in either format.

use std::path::Path;

use apace_value::{CodePage, Error, Result, ace};

use crate::{Layout, SharedFile, TableDesign, adt, dbf};

/// Enough for a hundred fields of a DBF in one read.
const FIRST_READ: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Also Clipper and FoxBASE.
    Dbase3,
    Dbase4,
    Dbase7,
    FoxPro,
    VisualFoxPro,
    /// The vendor's own format. All others are DBF.
    Adt,
}

/// Why bytes are no table: the error code, the offset, and the cause.
pub(crate) struct Fault(pub u32, pub usize, pub String);

pub(crate) fn damaged<T>(offset: usize, cause: String) -> std::result::Result<T, Fault> {
    Err(Fault(ace::AE_DAMAGED_TABLE, offset, cause))
}

pub(crate) fn encrypted(offset: usize) -> Fault {
    Fault(ace::AE_TABLE_ENCRYPTED, offset, "it is encrypted, which is not supported".into())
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
    pub adt: adt::Traits,
    pub is_transaction_free: bool,
}

impl Header {
    pub fn read(file: &SharedFile, size: u64, path: &Path) -> Result<Self> {
        let mut bytes = vec![0; size.min(FIRST_READ as u64) as usize];
        file.read_exactly(0, &mut bytes, "the end of its header")?;
        let length = if adt::is_signed(&bytes) { adt::header_length(&bytes) } else { dbf::header_length(&bytes) };
        if length > bytes.len() && length as u64 <= size {
            bytes.resize(length, 0);
            file.read_exactly(0, &mut bytes, "the end of its header")?;
        }
        Self::from_bytes(&bytes, size, path)
    }

    pub fn from_bytes(bytes: &[u8], size: u64, path: &Path) -> Result<Self> {
        let parsed = if adt::is_signed(bytes) { adt::parse(bytes, size) } else { dbf::parse(bytes, size) };
        parsed.map_err(|Fault(code, offset, cause)| {
            Error::new(code, format!("Cannot read {} as a table: {cause} (offset {offset})", path.display()))
        })
    }
}

impl Dialect {
    /// Where the header counts the rows.
    pub(crate) fn count_at(self) -> u64 {
        if self == Self::Adt { adt::COUNT_AT as u64 } else { 4 }
    }

    /// What follows the last record.
    pub(crate) fn end_mark(self) -> &'static [u8] {
        if self == Self::Adt { &[] } else { &[dbf::END_OF_FILE] }
    }

    /// Makes a header that of a table without rows.
    pub(crate) fn clear_rows(self, header: &mut [u8]) {
        header[self.count_at() as usize..][..4].fill(0);
        match self {
            Self::Adt => header[adt::FREE_LIST].fill(0),
            _ => header[1..4].copy_from_slice(&dbf::today()),
        }
    }
}

impl TableDesign {
    pub(crate) fn header(&self) -> Result<Vec<u8>> {
        if self.dialect == Dialect::Adt { adt::new_header(self) } else { dbf::new_header(self) }
    }
}
