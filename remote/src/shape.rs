//! A cursor's fields on the wire.

use std::sync::Arc;

use apace_storage::{CellFormat, Field, Layout, RecordBit};
use apace_value::{Charset, CodePage, FieldType};
use serde::{Deserialize, Serialize};

use crate::protocol::Bytes;

/// A format's number is its place here.
const FORMATS: [CellFormat; 31] = {
    use CellFormat::*;
    [
        Text,
        Number,
        Date8,
        Logical,
        Date3,
        Int32,
        Double,
        Money,
        FoxTimestamp,
        FoxVarying(None),
        WideVarying,
        MemoDigits,
        MemoBlock,
        SortableInt32,
        SortableDouble,
        DbaseTimestamp,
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
        AdtVarying,
        AdtMemo,
        OldVarchar,
    ]
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Shape {
    columns: Vec<Column>,
    record_length: u32,
    blank_is_null: bool,
    is_adt: bool,
    is_table: bool,
    is_visual: bool,
    pub is_from_sql: bool,
    text: Text,
    code_page: u16,
}

#[derive(Debug, Serialize, Deserialize)]
enum Text {
    Ansi,
    Oem,
    Utf8From(u16),
}

#[derive(Debug, Serialize, Deserialize)]
struct Column {
    name: Bytes,
    kind: u16,
    length: u32,
    decimals: u16,
    offset: u32,
    width: u32,
    format: u8,
    /// Each an offset and a mask.
    short_bit: Option<(u32, u8)>,
    null_bit: Option<(u32, u8)>,
    is_nullable: bool,
    is_binary: bool,
}

impl Shape {
    pub fn of(shape: &apace_session::Shape, is_from_sql: bool) -> Self {
        let bit = |bit: Option<RecordBit>| bit.map(|bit| (bit.offset as u32, bit.mask));
        let column = |field: &Field| {
            let (format, short_bit) = match field.format {
                CellFormat::FoxVarying(short) => (CellFormat::FoxVarying(None), bit(short)),
                other => (other, None),
            };
            let Field { length, decimals, is_nullable, is_binary, .. } = *field;
            Column {
                name: Bytes::from(&field.name[..]),
                kind: field.kind as u16,
                length,
                decimals,
                offset: field.offset as u32,
                width: field.width as u32,
                format: FORMATS.iter().take_while(|&&known| known != format).count() as u8,
                short_bit,
                null_bit: bit(field.null_bit),
                is_nullable,
                is_binary,
            }
        };
        let apace_session::Shape { ref layout, charset, code_page, is_table, is_visual } = *shape;
        Self {
            columns: layout.fields.iter().map(column).collect(),
            record_length: layout.record_length as u32,
            blank_is_null: layout.blank_is_null,
            is_adt: layout.is_adt,
            is_table,
            is_visual,
            is_from_sql,
            text: match charset {
                Charset::Ansi => Text::Ansi,
                Charset::Oem => Text::Oem,
                Charset::Utf8(page) => Text::Utf8From(page.number()),
            },
            code_page: code_page.number(),
        }
    }

    /// `None` if it makes no sense.
    pub fn decode(self) -> Option<apace_session::Shape> {
        const LONGEST_RECORD: u32 = 1 << 28;
        let Self { record_length, blank_is_null, is_adt, is_table, is_visual, .. } = self;
        let bit = |bit: Option<(u32, u8)>| match bit {
            Some((offset, _)) if offset >= record_length => None,
            bit => Some(bit.map(|(offset, mask)| RecordBit { offset: offset as usize, mask })),
        };
        let field = |column: Column| {
            let Column { length, decimals, offset, width, is_nullable, is_binary, .. } = column;
            offset.checked_add(width).filter(|&end| end <= record_length)?;
            Some(Field {
                name: column.name.into_vec(),
                kind: FieldType::from_number(column.kind)?,
                length,
                decimals,
                offset: offset as usize,
                width: width as usize,
                format: match *FORMATS.get(usize::from(column.format))? {
                    CellFormat::FoxVarying(_) => CellFormat::FoxVarying(bit(column.short_bit)?),
                    other => other,
                },
                null_bit: bit(column.null_bit)?,
                is_nullable,
                is_binary,
            })
        };
        let fields = self.columns.into_iter().map(field).collect::<Option<_>>()?;
        let record_length = (1..=LONGEST_RECORD).contains(&record_length).then_some(record_length as usize)?;
        Some(apace_session::Shape {
            layout: Arc::new(Layout { fields, record_length, blank_is_null, is_adt }),
            charset: match self.text {
                Text::Ansi => Charset::Ansi,
                Text::Oem => Charset::Oem,
                Text::Utf8From(page) => Charset::Utf8(CodePage::from_number(page)?),
            },
            code_page: CodePage::from_number(self.code_page)?,
            is_table,
            is_visual,
        })
    }
}
