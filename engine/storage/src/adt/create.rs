//! The header of a new ADT.

use apace_value::{Error, FieldType as T, Result, ace};

use super::fields::*;
use super::*;
use crate::cell::MONEY_SCALE;
use crate::{FieldDefinition, TableDesign};

const LONGEST_VARYING: u32 = 65_000;
const LONGEST_UNICODE: u32 = 32_500;
const MOST_DECIMALS: u16 = 127;
const HAS_MEMOS: u8 = 0x01;
/// Set in every table that the vendor's current engine makes.
const IS_CURRENT: u8 = 0x10;
/// A table has at most one field of each of these types, and a flag for it.
const AUTOMATIC: [(T, u8); 3] = [(T::AutoInc, 0x02), (T::RowVersion, 0x20), (T::ModTime, 0x40)];

pub(crate) fn new_header(design: &TableDesign) -> Result<Vec<u8>> {
    let mut header = vec![0; FIXED_PART];
    let mut record_length = RECORD_PREFIX;
    let mut flags = IS_CURRENT | if design.has_memos() { HAS_MEMOS } else { 0 };
    for field in &design.fields {
        let refuse = |why| Error::new(ace::AE_INVALID_FIELDDEF, format!("Field {} {why}", field.name.escape_ascii()));
        check(field).map_err(refuse)?;
        if let Some((_, flag)) = AUTOMATIC.into_iter().find(|&(kind, _)| kind == field.kind) {
            if flags & flag != 0 {
                return Err(refuse("is the second of its type, and a table has at most one"));
            }
            flags |= flag;
        }
        if field.kind == T::AutoInc {
            put(&mut header, COUNTER_AT, &field.counter.next.to_le_bytes());
        }
        let width =
            if field.is_old_varchar { field.length as usize } else { shape(field.kind, field.length as usize).2 };
        if width > LONGEST_RECORD - record_length {
            return Err(refuse("makes the record longer than 65,535 bytes"));
        }
        header.extend(descriptor(field, record_length, width));
        record_length += width;
    }
    if design.fields.is_empty() {
        return Err(Error::new(ace::AE_INVALID_FIELDDEF, "A table has at least one field"));
    }
    let length = header.len() as u32;
    put(&mut header, 0, if design.is_dictionary { DICTIONARY_SIGNATURE } else { TABLE_SIGNATURE });
    put(&mut header, HEADER_LENGTH_AT, &length.to_le_bytes());
    put(&mut header, RECORD_LENGTH_AT, &(record_length as u32).to_le_bytes());
    put(&mut header, VERSION_AT, &VERSION.to_le_bytes());
    put(&mut header, FIELD_COUNT_AT, &(design.fields.len() as u16).to_le_bytes());
    (header[OWNER_AT], header[FLAGS_AT]) = (IS_FREE_TABLE, flags);
    Ok(header)
}

fn check(field: &FieldDefinition) -> std::result::Result<(), &'static str> {
    let FieldDefinition { ref name, kind, length, decimals, .. } = *field;
    Err(match kind {
        _ if !(1..=LONGEST_NAME).contains(&name.len()) || name.contains(&0) => "needs a name of 1 to 128 characters",
        _ if field.is_nullable || field.is_binary => "has an option that only Visual FoxPro tables take",
        _ if shape(kind, length as usize).1 == 0 => "needs a length",
        _ if field.is_old_varchar && !(old_varchar::TAIL as u32..LONGEST_VARYING).contains(&length) => {
            "needs a length from 6 to 64,999"
        }
        T::Numeric if !(2..=WIDEST_NUMBER).contains(&(length as usize)) => "needs a length from 2 to 32",
        T::Numeric if u32::from(decimals) + 2 > length => "has no room for its decimals",
        T::Double | T::CurDouble if decimals > MOST_DECIMALS => "has impossible decimals",
        T::Varchar | T::Varbinary if length > LONGEST_VARYING => "is wider than 65,000",
        T::NChar | T::NVarchar if length > LONGEST_UNICODE => "is wider than 32,500",
        _ => return Ok(()),
    })
}

fn descriptor(field: &FieldDefinition, offset: usize, width: usize) -> [u8; DESCRIPTOR] {
    let (kind, decimals) = match field.kind {
        T::CompactDate => (T::Date, 0),
        T::Money => (T::Money, MONEY_SCALE.into()),
        T::Numeric | T::Double | T::CurDouble => (field.kind, field.decimals),
        kind => (kind, 0),
    };
    let mut descriptor = [0; DESCRIPTOR];
    put(&mut descriptor, 0, &field.name);
    put(
        &mut descriptor,
        TYPE_AT,
        &if field.is_old_varchar { old_varchar::TYPE_NUMBER } else { kind as u16 }.to_le_bytes(),
    );
    put(&mut descriptor, OFFSET_AT, &(offset as u32).to_le_bytes());
    put(&mut descriptor, WIDTH_AT, &(width as u32).to_le_bytes());
    put(&mut descriptor, DECIMALS_AT, &decimals.to_le_bytes());
    descriptor
}
