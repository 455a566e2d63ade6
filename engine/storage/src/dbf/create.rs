//! The header of a new table.

use apace_value::{Error, FieldType as T, Result, ace};

use super::fields::{AUTOINCREMENT, BINARY, NULL_FLAGS, NULLABLE};
use super::{COUNTER_AT, DESCRIPTOR, FIXED_PART, FLAGS_AT, HAS_MEMO_FILE, today};
use crate::{Dialect, FieldDefinition, TableDesign};

const LONGEST_NAME: usize = 10;
const WIDEST_NUMBER: u32 = 32;
const WIDEST_VARYING: u32 = 254;
const SYSTEM: u8 = 0x01;
/// Room for the path of a Visual FoxPro database.
const BACKLINK: usize = 263;

pub(crate) fn new_header(design: &TableDesign) -> Result<Vec<u8>> {
    let is_visual = design.dialect == Dialect::VisualFoxPro;
    let mut header = vec![0; FIXED_PART];
    let mut record_length = 1;
    let mut add = |mut descriptor: [u8; DESCRIPTOR], width: u32| {
        descriptor[12..16].copy_from_slice(&(record_length as u32).to_le_bytes());
        header.extend_from_slice(&descriptor);
        record_length += u64::from(width);
    };
    let mut bits = 0u32;
    for field in &design.fields {
        let refuse = |why| Error::new(ace::AE_INVALID_FIELDDEF, format!("Field {} {why}", field.name.escape_ascii()));
        let (descriptor, width) = descriptor(field, is_visual).map_err(refuse)?;
        add(descriptor, width);
        bits += u32::from(field.is_nullable) + u32::from(matches!(field.kind, T::Varchar | T::Varbinary));
    }
    if bits > 0 {
        let mut flags = named(b"_NullFlags", NULL_FLAGS);
        (flags[16], flags[18]) = (bits.div_ceil(8) as u8, SYSTEM | BINARY);
        add(flags, bits.div_ceil(8));
    }
    header.push(0x0d);
    header.resize(header.len() + if is_visual { BACKLINK } else { 1 }, 0);

    let refuse = |why: &str| Error::new(ace::AE_INVALID_FIELDDEF, why);
    let length = u16::try_from(header.len()).ok().filter(|_| !design.fields.is_empty() && bits <= 8 * 255);
    let length = length.ok_or_else(|| refuse("A table has at least one field, and a header of under 64 KB"))?;
    let record_length = u16::try_from(record_length).map_err(|_| refuse("A record has at most 65,535 bytes"))?;
    header[0] = version(design);
    header[1..4].copy_from_slice(&today());
    header[8..10].copy_from_slice(&length.to_le_bytes());
    header[10..12].copy_from_slice(&record_length.to_le_bytes());
    header[FLAGS_AT] = if is_visual && design.has_memos() { HAS_MEMO_FILE } else { 0 };
    header[29] = design.code_page_mark;
    Ok(header)
}

fn version(design: &TableDesign) -> u8 {
    let has = |kinds: &[T]| design.fields.iter().any(|field| kinds.contains(&field.kind));
    match design.dialect {
        Dialect::VisualFoxPro if has(&[T::Varchar, T::Varbinary, T::Binary, T::Image]) => 0x32,
        Dialect::VisualFoxPro if has(&[T::AutoInc]) => 0x31,
        Dialect::VisualFoxPro => 0x30,
        Dialect::FoxPro if design.has_memos() => 0xf5,
        _ if design.has_memos() => 0x83,
        _ => 0x03,
    }
}

fn named(name: &[u8], letter: u8) -> [u8; DESCRIPTOR] {
    let mut descriptor = [0; DESCRIPTOR];
    descriptor[..name.len()].copy_from_slice(name);
    descriptor[11] = letter;
    descriptor
}

/// The descriptor and the field's width, or what is wrong with the field.
fn descriptor(field: &FieldDefinition, is_visual: bool) -> std::result::Result<([u8; DESCRIPTOR], u32), &'static str> {
    let FieldDefinition { ref name, kind, length, decimals, .. } = *field;
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || is_visual && !byte.is_ascii();
    if name.len() > LONGEST_NAME || name.first().is_none_or(u8::is_ascii_digit) || !name.iter().all(is_allowed) {
        return Err("needs a name of 1 to 10 letters, digits and underscores, with no digit first");
    }
    let memo_width = if is_visual { 4 } else { 10 };
    let (letter, width) = match kind {
        T::Char | T::Numeric | T::NChar | T::NVarchar | T::Varchar | T::Varbinary if length == 0 => {
            return Err("needs a length");
        }
        T::Numeric if length > WIDEST_NUMBER => return Err("is wider than 32"),
        T::Numeric if decimals > 0 && u32::from(decimals) + 2 > length => return Err("has no room for its decimals"),
        T::Varchar | T::Varbinary if length > WIDEST_VARYING => return Err("is wider than 254"),
        T::Char => (b'C', length),
        T::Numeric => (b'N', length),
        T::Date => (b'D', 8),
        T::Logical => (b'L', 1),
        T::Integer => (b'I', 4),
        T::Double => (b'B', 8),
        T::NChar => (0x1a, length.saturating_mul(2)),
        T::NVarchar => (0x1b, length.saturating_add(1).saturating_mul(2)),
        T::NMemo => (0x1c, memo_width),
        T::Binary | T::Image if is_visual => (b'W', memo_width),
        T::Memo | T::Binary | T::Image => (b'M', memo_width),
        T::CompactDate if !is_visual => (b'V', 3),
        T::AutoInc if is_visual => (b'I', 4),
        T::Money if is_visual => (b'Y', 8),
        T::Timestamp if is_visual => (b'T', 8),
        T::Varchar if is_visual => (b'V', length),
        T::Varbinary if is_visual => (b'Q', length),
        _ => return Err("has a type that this table type lacks"),
    };
    if field.is_nullable && (!is_visual || kind == T::AutoInc) {
        return Err("cannot be nullable");
    }
    let mut descriptor = named(name, letter);
    descriptor[16..18].copy_from_slice(&(width as u16).to_le_bytes());
    match kind {
        T::Numeric | T::Double => descriptor[17] = decimals as u8,
        T::Money => descriptor[17] = 4,
        T::Binary if !is_visual => descriptor[19] = b'B',
        T::Image if !is_visual => descriptor[19] = b'I',
        T::AutoInc => {
            descriptor[18] = AUTOINCREMENT;
            descriptor[COUNTER_AT..][..4].copy_from_slice(&field.counter.next.to_le_bytes());
            descriptor[COUNTER_AT + 4] = field.counter.step;
        }
        _ => {}
    }
    if is_visual {
        let is_binary = match kind {
            T::Char | T::Varchar | T::Memo => field.is_binary,
            _ => !matches!(kind, T::Numeric | T::Date | T::Logical),
        };
        descriptor[18] |= if is_binary { BINARY } else { 0 } | if field.is_nullable { NULLABLE } else { 0 };
    } else {
        descriptor[..LONGEST_NAME].make_ascii_uppercase();
    }
    Ok((descriptor, width))
}
