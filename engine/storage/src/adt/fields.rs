//! From an ADT's field descriptors to the layout of its records.

use apace_value::{FieldType as T, ace};

use super::{DESCRIPTOR, FIXED_PART, RECORD_LENGTH_AT, old_varchar, u16_at, u32_at};
use crate::header::{Fault, damaged};
use crate::{CellFormat as F, Field};

/// A record starts with a status byte, and the number of the next free record while it is free itself.
pub(crate) const RECORD_PREFIX: usize = 5;
pub(super) const LONGEST_RECORD: usize = 65_535;
pub(super) const LONGEST_NAME: usize = 128;
pub(super) const TYPE_AT: usize = 129;
pub(super) const OFFSET_AT: usize = 131;
pub(super) const WIDTH_AT: usize = 135;
pub(super) const DECIMALS_AT: usize = 139;
pub(super) const WIDEST_NUMBER: usize = 32;

const KINDS: [T; 25] = {
    use T::*;
    [
        Logical, Numeric, Date, Char, Memo, Binary, Image, Double, Integer, Short, Time, Timestamp, AutoInc, Raw,
        CurDouble, Money, LongLong, CiChar, RowVersion, ModTime, Varchar, Varbinary, NChar, NVarchar, NMemo,
    ]
};

/// A field's encoding, its length as the API reports it, and its bytes in the record.
/// `length` counts only for the types whose length varies.
pub(crate) fn shape(kind: T, length: usize) -> (F, usize, usize) {
    let fixed = |format, width| (format, width, width);
    match kind {
        T::Char | T::CiChar => fixed(F::AdtText, length),
        T::Raw => fixed(F::AdtRaw, length),
        T::Numeric => fixed(F::AdtNumber, length),
        T::NChar => (F::AdtText, length, length.saturating_mul(2)),
        T::Varchar | T::Varbinary => (F::AdtVarying, length, length.saturating_add(2)),
        T::NVarchar => (F::WideVarying, length, length.saturating_add(1).saturating_mul(2)),
        T::Logical => fixed(F::AdtLogical, 1),
        T::Short => fixed(F::AdtInt16, 2),
        T::Date | T::CompactDate => fixed(F::AdtDate, 4),
        T::Time => fixed(F::AdtTime, 4),
        T::Integer | T::AutoInc => fixed(F::AdtInt32, 4),
        T::LongLong | T::RowVersion => fixed(F::AdtInt64, 8),
        T::Timestamp | T::ModTime => fixed(F::AdtTimestamp, 8),
        T::Double | T::CurDouble => fixed(F::AdtDouble, 8),
        T::Money => fixed(F::AdtMoney, 8),
        T::Memo | T::Binary | T::Image | T::NMemo => fixed(F::AdtMemo, 9),
    }
}

pub(super) fn read(descriptors: &[u8], record_length: usize) -> Result<Vec<Field>, Fault> {
    let mut end = RECORD_PREFIX;
    let mut fields = Vec::new();
    for (descriptor, at) in descriptors.as_chunks::<DESCRIPTOR>().0.iter().zip((FIXED_PART..).step_by(DESCRIPTOR)) {
        let field = field(descriptor, at)?;
        if field.offset != end || field.width > LONGEST_RECORD - end {
            return damaged(
                at + OFFSET_AT,
                format!("field {} is out of its place in the record", field.name.escape_ascii()),
            );
        }
        end += field.width;
        fields.push(field);
    }
    if end != record_length {
        return damaged(
            RECORD_LENGTH_AT,
            format!("its header gives records {record_length} bytes, but its fields need {end}"),
        );
    }
    Ok(fields)
}

fn field(descriptor: &[u8], at: usize) -> Result<Field, Fault> {
    let name = descriptor[..LONGEST_NAME].split(|&byte| byte == 0).next().unwrap_or_default();
    let (number, width) = (u16_at(descriptor, TYPE_AT), u32_at(descriptor, WIDTH_AT) as usize);
    let unknown = || {
        let cause = format!("field {} has the unknown type {number}, with {width} bytes", name.escape_ascii());
        Fault(ace::AE_UNKNOWN_FIELD_TYPE, at + TYPE_AT, cause)
    };
    let is_old_varchar = number == old_varchar::TYPE_NUMBER && width >= old_varchar::TAIL;
    let kind = KINDS.into_iter().find(|&kind| kind as u16 == number);
    let kind = kind.or(is_old_varchar.then_some(T::Memo)).ok_or_else(unknown)?;
    let length = match kind {
        T::NChar => width / 2,
        T::NVarchar => (width / 2).saturating_sub(1),
        T::Varchar | T::Varbinary => width.saturating_sub(2),
        _ => width,
    };
    let (format, length, expected_width) =
        if is_old_varchar { (F::OldVarchar, width, width) } else { shape(kind, length) };
    let decimals = match kind {
        T::Numeric | T::Double | T::CurDouble => u16_at(descriptor, DECIMALS_AT),
        T::Money => crate::cell::MONEY_SCALE.into(),
        _ => 0,
    };
    let is_odd_number = kind == T::Numeric && (width > WIDEST_NUMBER || usize::from(decimals) >= width);
    if width != expected_width || length == 0 || is_odd_number || decimals > u8::MAX.into() {
        return Err(unknown());
    }
    Ok(Field {
        name: name.to_vec(),
        kind,
        length: length as u32,
        decimals,
        offset: u32_at(descriptor, OFFSET_AT) as usize,
        width,
        format,
        null_bit: None,
        is_nullable: true,
        is_binary: false,
    })
}
