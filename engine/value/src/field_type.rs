//! Field types, numbered as `AdsGetFieldType` reports them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u16)]
pub enum FieldType {
    Logical = 1,
    Numeric = 2,
    Date = 3,
    Char = 4,
    Memo = 5,
    Binary = 6,
    Image = 7,
    CompactDate = 9,
    Double = 10,
    Integer = 11,
    Short = 12,
    Time = 13,
    Timestamp = 14,
    AutoInc = 15,
    Raw = 16,
    CurDouble = 17,
    Money = 18,
    LongLong = 19,
    CiChar = 20,
    RowVersion = 21,
    ModTime = 22,
    Varchar = 23,
    Varbinary = 24,
    NChar = 26,
    NVarchar = 27,
    NMemo = 28,
}

impl FieldType {
    pub fn from_number(number: u16) -> Option<Self> {
        use FieldType::*;
        [
            Logical,
            Numeric,
            Date,
            Char,
            Memo,
            Binary,
            Image,
            CompactDate,
            Double,
            Integer,
            Short,
            Time,
            Timestamp,
            AutoInc,
            Raw,
            CurDouble,
            Money,
            LongLong,
            CiChar,
            RowVersion,
            ModTime,
            Varchar,
            Varbinary,
            NChar,
            NVarchar,
            NMemo,
        ]
        .into_iter()
        .find(|&kind| kind as u16 == number)
    }

    /// Whether the engine gives the field its values.
    #[inline]
    pub fn is_automatic(self) -> bool {
        matches!(self, Self::AutoInc | Self::RowVersion | Self::ModTime)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Char | Self::CiChar | Self::Varchar | Self::Memo) || self.is_unicode()
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Binary | Self::Image | Self::Raw | Self::Varbinary)
    }

    /// Whether the value is UTF-16.
    pub fn is_unicode(self) -> bool {
        matches!(self, Self::NChar | Self::NVarchar | Self::NMemo)
    }

    /// Whether the value lies in the memo file, with only its address in the record.
    pub fn is_in_memo_file(self) -> bool {
        matches!(self, Self::Memo | Self::Binary | Self::Image | Self::NMemo)
    }
}
