//! From a header's field descriptors to the layout of its records.

use apace_value::{FieldType, ace};

use super::{COUNTER_AT, DESCRIPTOR, Dialect, FIXED_PART, Fault, RECORD_LENGTH_AT, damaged};
use crate::{CellFormat, Field, Layout, RecordBit};

pub(super) const NULLABLE: u8 = 0x02;
pub(super) const BINARY: u8 = 0x04;
pub(super) const AUTOINCREMENT: u8 = 0x08;
/// The type of Visual FoxPro's hidden `_NullFlags` field.
pub(super) const NULL_FLAGS: u8 = b'0';
/// A dBase 7 double states no decimals, and would print as a whole number.
const DBASE_DOUBLE_DECIMALS: u16 = 15;

/// What the header says of the records, and how many bytes follow it.
pub(super) struct Records {
    pub count: u32,
    pub length: usize,
    pub bytes_in_file: u64,
}

struct Descriptor<'h> {
    /// In the file.
    at: usize,
    name: &'h [u8],
    letter: u8,
    length: u8,
    decimals: u8,
    /// Meaningful in Visual FoxPro. Clipper leaves stray bytes here.
    flags: u8,
    /// `B` or `I` where the vendor's engine made a memo field for binary values or images.
    memo_use: u8,
}

impl Descriptor<'_> {
    /// Clipper and FoxPro keep the high byte of a character field's width in its decimals.
    fn width(&self, has_long_fields: bool) -> usize {
        let is_long = has_long_fields && matches!(self.letter, b'C' | 0x1a | 0x1b);
        usize::from(self.length) + if is_long { usize::from(self.decimals) << 8 } else { 0 }
    }
}

pub(super) fn layout(header: &[u8], dialect: Dialect, stated: Records) -> Result<Layout, Fault> {
    let descriptors = descriptors(header, dialect);
    let (record_length, has_long_fields) = record_length(&descriptors, &stated)?;
    let offsets = descriptors.iter().scan(1, |next, descriptor| {
        let offset = *next;
        *next += descriptor.width(has_long_fields);
        Some((descriptor, offset))
    });
    let (hidden, visible): (Vec<_>, Vec<_>) = offsets.partition(|(descriptor, _)| descriptor.letter == NULL_FLAGS);
    // Without a `_NullFlags` field there are no bits, whatever the descriptors say.
    let mut bits = hidden.iter().flat_map(|&(flags, offset)| {
        (0..8 * usize::from(flags.length)).map(move |bit| RecordBit { offset: offset + bit / 8, mask: 1 << (bit % 8) })
    });
    let mut fields = Vec::with_capacity(visible.len());
    for (descriptor, offset) in visible {
        let mut field = field(descriptor, dialect, offset, descriptor.width(has_long_fields))?;
        if let CellFormat::FoxVarying(is_short) = &mut field.format {
            *is_short = bits.next();
        }
        field.null_bit = if descriptor.flags & NULLABLE != 0 { bits.next() } else { None };
        field.is_nullable = field.null_bit.is_some();
        fields.push(field);
    }
    Ok(Layout { fields, record_length, blank_is_null: dialect != Dialect::VisualFoxPro, is_adt: false })
}

/// Each autoincrement field, and where in the header its counter is.
pub(super) fn counters(header: &[u8], dialect: Dialect) -> Vec<(usize, u64)> {
    let placed = descriptors(header, dialect).into_iter().zip((FIXED_PART as u64..).step_by(DESCRIPTOR));
    let visible = placed.filter(|(descriptor, _)| descriptor.letter != NULL_FLAGS).enumerate();
    let counting = visible.filter(|(_, (field, _))| field.letter == b'I' && field.flags & AUTOINCREMENT != 0);
    counting.map(|(field, (_, at))| (field, at + COUNTER_AT as u64)).collect()
}

fn descriptors(header: &[u8], dialect: Dialect) -> Vec<Descriptor<'_>> {
    let (start, size, letter_at, length_at) =
        if dialect == Dialect::Dbase7 { (68, 48, 32, 33) } else { (32, 32, 11, 16) };
    // The list should end with 0x0D. Some programs write a NUL there, or nothing.
    let entries = header.get(start..).unwrap_or_default().chunks_exact(size);
    let entries = entries.take_while(|entry| entry[0] != 0x0d && (entry[0] != 0 || entry[letter_at] != 0));
    entries
        .zip((start..).step_by(size))
        .map(|(entry, at)| Descriptor {
            at,
            name: entry[..letter_at].split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii_end(),
            letter: entry[letter_at].to_ascii_uppercase(),
            length: entry[length_at],
            decimals: entry[length_at + 1],
            flags: if dialect == Dialect::VisualFoxPro { entry[18] } else { 0 },
            memo_use: if entry[18] == 0 && entry[20] == 0 { entry[19] } else { 0 },
        })
        .collect()
}

/// The true record length, and whether character fields use their decimals as width.
fn record_length(descriptors: &[Descriptor], stated: &Records) -> Result<(usize, bool), Fault> {
    let needed = |has_long_fields| 1 + descriptors.iter().map(|field| field.width(has_long_fields)).sum::<usize>();
    let (long, short) = (needed(true), needed(false));
    // The records that the header counts fill the file, but for an end mark or a few stray bytes.
    let fills_file = |length: usize| {
        let rest = stated.bytes_in_file.checked_sub(u64::from(stated.count) * length as u64);
        rest.is_some_and(|rest| rest < length.max(2) as u64)
    };
    let choices = [(long, true), (short, false)];
    let exact = choices.into_iter().find(|&(length, _)| length == stated.length);
    // Some programs leave the deletion flag out of the length, and some pad their records.
    let misstated = || {
        let is_plausible = |length: usize| length == stated.length + 1 || length > stated.length && stated.count > 0;
        choices.into_iter().find(|&(length, _)| is_plausible(length) && fills_file(length))
    };
    let padded = || {
        let (_, has_long_fields) = choices.into_iter().find(|&(length, _)| length < stated.length)?;
        (fills_file(stated.length) && !descriptors.is_empty()).then_some((stated.length, has_long_fields))
    };
    match exact.or_else(misstated).or_else(padded) {
        Some(found) => Ok(found),
        None => damaged(
            RECORD_LENGTH_AT,
            format!("its header gives records {} bytes, but its fields need {long}", stated.length),
        ),
    }
}

fn field(descriptor: &Descriptor, dialect: Dialect, offset: usize, width: usize) -> Result<Field, Fault> {
    use {CellFormat as F, FieldType as T};
    let name = descriptor.name.escape_ascii();
    let is_dbase7 = dialect == Dialect::Dbase7;
    let is_visual = dialect == Dialect::VisualFoxPro;
    let memo = if width == 4 { F::MemoBlock } else { F::MemoDigits };
    let (kind, format) = match (descriptor.letter, width) {
        (_, 0) => return damaged(descriptor.at, format!("field {name} has no width")),
        (b'C', _) => (T::Char, F::Text),
        (b'N' | b'F', _) => (T::Numeric, F::Number),
        (b'L', _) => (T::Logical, F::Logical),
        (b'D', 8) => (T::Date, F::Date8),
        (b'V' | b'Q', _) if is_visual => {
            (if descriptor.letter == b'V' { T::Varchar } else { T::Varbinary }, F::FoxVarying(None))
        }
        (b'D' | b'V', 3) => (T::CompactDate, F::Date3),
        (b'I', 4) if is_dbase7 => (T::Integer, F::SortableInt32),
        (b'+', 4) => (T::AutoInc, if is_dbase7 { F::SortableInt32 } else { F::Int32 }),
        (b'I', 4) if descriptor.flags & AUTOINCREMENT != 0 => (T::AutoInc, F::Int32),
        (b'I' | b'V', 4) => (T::Integer, F::Int32),
        (b'O', 8) => (T::Double, F::SortableDouble),
        (b'B', 8) => (T::Double, F::Double),
        (b'Y', 8) => (T::Money, F::Money),
        (b'@', 8) if is_dbase7 => (T::Timestamp, F::DbaseTimestamp),
        (b'T' | b'@', 8) => (T::Timestamp, F::FoxTimestamp),
        (b'M', 10) if descriptor.memo_use == b'B' => (T::Binary, memo),
        (b'M', 10) if descriptor.memo_use == b'I' => (T::Image, memo),
        (b'M', _) => (T::Memo, memo),
        (b'B' | b'G' | b'W', 4 | 10) => (T::Binary, memo),
        (b'P', 4 | 10) => (T::Image, memo),
        // The vendor's Unicode types have their API numbers for letters.
        (0x1a, _) => (T::NChar, F::Text),
        (0x1b, 2..) => (T::NVarchar, F::WideVarying),
        (0x1c, 4 | 10) => (T::NMemo, memo),
        (letter, _) => {
            let letter = letter.escape_ascii();
            return Err(Fault(
                ace::AE_UNKNOWN_FIELD_TYPE,
                descriptor.at,
                format!("field {name} has the unknown type {letter}({width})"),
            ));
        }
    };
    let length = match kind {
        T::NChar => width / 2,
        T::NVarchar => width / 2 - 1,
        _ => width,
    };
    let decimals = match format {
        F::SortableDouble if descriptor.decimals == 0 => DBASE_DOUBLE_DECIMALS,
        F::Number | F::Double | F::SortableDouble => descriptor.decimals.into(),
        _ => 0,
    };
    Ok(Field {
        name: descriptor.name.to_vec(),
        kind,
        length: length as u32,
        decimals,
        offset,
        width,
        format,
        null_bit: None,
        is_nullable: false,
        is_binary: descriptor.flags & BINARY != 0,
    })
}
