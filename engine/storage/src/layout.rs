//! The shape of a record: its fields, and how each is encoded.

use apace_value::FieldType;

/// The physical encoding of a field. Binary numbers are little-endian unless they say otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CellFormat {
    /// Bytes padded with blanks. For an `NChar` field, UTF-16.
    Text,
    /// A number in ASCII.
    Number,
    /// `CCYYMMDD`.
    Date8,
    /// One of `TtYy` for true, of `FfNn` for false.
    Logical,
    /// Three big-endian bytes: 15 bits of year, 4 of month, 5 of day.
    Date3,
    Int32,
    Double,
    /// Ten-thousandths in 64 bits.
    Money,
    /// Julian day and milliseconds, which count to the nearest second.
    FoxTimestamp,
    /// While the bit is set, the field's last byte is the value's length. Otherwise the value fills the field.
    FoxVarying(Option<RecordBit>),
    /// UTF-16, then a 16-bit count of its units. All ones is NULL.
    WideVarying,
    /// A block number in ASCII.
    MemoDigits,
    /// A block number in 32 bits.
    MemoBlock,
    /// dBase 7: big-endian, with the sign bit flipped.
    SortableInt32,
    /// dBase 7: big-endian, with the sign bit flipped, and all bits of a negative number.
    SortableDouble,
    /// dBase 7: milliseconds as a big-endian double, in which 1 January of year 1 is day 1.
    DbaseTimestamp,
    /// The ADT encodings each reserve one value for NULL. Here it is all zero bytes.
    AdtText,
    AdtRaw,
    AdtNumber,
    AdtLogical,
    AdtDate,
    AdtTime,
    AdtTimestamp,
    AdtInt16,
    AdtInt32,
    AdtInt64,
    AdtMoney,
    AdtDouble,
    /// Bytes, then a 16-bit length.
    AdtVarying,
    /// Block number and length in 32 bits each, and a spare byte.
    AdtMemo,
    /// A memo whose start is in the record.
    OldVarchar,
}

/// One bit of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordBit {
    pub offset: usize,
    pub mask: u8,
}

impl RecordBit {
    #[inline]
    pub fn is_set(self, record: &[u8]) -> bool {
        record[self.offset] & self.mask != 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Vec<u8>,
    pub kind: FieldType,
    /// As the API reports it.
    pub length: u32,
    /// As the API reports them.
    pub decimals: u16,
    pub offset: usize,
    /// The field's bytes in the record.
    pub width: usize,
    pub format: CellFormat,
    /// Set while the value is NULL.
    pub null_bit: Option<RecordBit>,
    /// Whether the value can be NULL, by a bit or by a reserved value.
    pub is_nullable: bool,
    /// Visual FoxPro's NOCPTRANS: the bytes are in no code page.
    pub is_binary: bool,
}

impl Field {
    #[inline]
    pub fn bytes<'r>(&self, record: &'r [u8]) -> &'r [u8] {
        &record[self.offset..self.offset + self.width]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub fields: Vec<Field>,
    /// With the deletion flag and any hidden fields.
    pub record_length: usize,
    /// The table has no stored NULL, so a blank value stands for it.
    pub blank_is_null: bool,
    /// The records are an ADT's, in which a deleted row is never shown.
    pub is_adt: bool,
}

impl Layout {
    #[inline]
    pub fn is_deleted(&self, record: &[u8]) -> bool {
        self.is_deleted_flag(record[0])
    }

    /// Whether a record that starts with this byte is deleted. Some programs mark a DBF's live record with NUL.
    #[inline]
    pub fn is_deleted_flag(&self, flag: u8) -> bool {
        if self.is_adt { flag & crate::adt::DELETED != 0 } else { flag == b'*' }
    }

    /// The first field of that name, in any letter case.
    pub fn field_named(&self, name: &[u8]) -> Option<usize> {
        self.fields.iter().position(|field| field.name.eq_ignore_ascii_case(name))
    }

    pub fn has_memos(&self) -> bool {
        self.fields.iter().any(|field| field.kind.is_in_memo_file())
    }
}
