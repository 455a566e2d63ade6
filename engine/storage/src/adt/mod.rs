//! ADT tables and their ADM memo files. `docs/formats/adt.md` describes both.

mod create;
mod encode;
mod fields;
mod membership;
pub(crate) mod memos;
pub(crate) mod old_varchar;
mod rows;
mod space;

use std::ops::Range;

use apace_value::{FieldType, ace};

pub(crate) use self::create::new_header;
pub(crate) use self::fields::{RECORD_PREFIX, shape};
pub use self::membership::Membership;
use crate::cell::array;
use crate::header::{Fault, Header, damaged, encrypted};
use crate::{Dialect, Layout};

const TABLE_SIGNATURE: &[u8] = b"Advantage Table\0";
const DICTIONARY_SIGNATURE: &[u8] = b"ADS Data Dictionary\0";
const FIXED_PART: usize = 400;
const DESCRIPTOR: usize = 200;

const OWNER_AT: usize = 20;
pub(crate) const COUNT_AT: usize = 24;
const HEADER_LENGTH_AT: usize = 32;
const RECORD_LENGTH_AT: usize = 36;
/// The number of the first free record, then how many there are, in 64 bits each.
pub(crate) const FREE_LIST: Range<usize> = 40..56;
const PASSWORD_CHECK: Range<usize> = 56..76;
const COUNTER_AT: usize = 80;
const FLAGS_AT: usize = 88;
const VERSION_AT: usize = 356;
const FIELD_COUNT_AT: usize = 358;
pub(crate) const ROW_VERSION_AT: usize = 360;

const IS_FREE_TABLE: u8 = 1;
const IS_MEMBER: u8 = 2;
const VERSION: u16 = 4;
const ALL_ENCRYPTED: u8 = 0x04;

// The bits of a record's first byte.
pub(crate) const DELETED: u8 = 0x01;
pub(crate) const ENCRYPTED: u8 = 0x02;
/// Clear from an append until the row is first written.
pub(crate) const WRITTEN: u8 = 0x04;

/// What only an ADT's header says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    pub is_dictionary: bool,
    /// The table had a password at some time, so single records may be encrypted.
    pub has_password: bool,
}

pub(crate) fn is_signed(bytes: &[u8]) -> bool {
    bytes.starts_with(TABLE_SIGNATURE) || bytes.starts_with(DICTIONARY_SIGNATURE)
}

/// By the count of fields, which bounds it.
pub(crate) fn header_length(bytes: &[u8]) -> usize {
    FIXED_PART + DESCRIPTOR * usize::from(u16_at(bytes, FIELD_COUNT_AT))
}

fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes(array(bytes.get(at..).unwrap_or_default()))
}

fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(array(bytes.get(at..).unwrap_or_default()))
}

fn put(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..at + value.len()].copy_from_slice(value);
}

pub(crate) fn parse(bytes: &[u8], size: u64) -> Result<Header, Fault> {
    let (length, stated_length) = (header_length(bytes), u32_at(bytes, HEADER_LENGTH_AT));
    if bytes.get(FLAGS_AT).is_some_and(|flags| flags & ALL_ENCRYPTED != 0) {
        return Err(encrypted(FLAGS_AT));
    }
    let Some(bytes) = bytes.get(..length).filter(|_| length > FIXED_PART && length == stated_length as usize) else {
        return damaged(
            HEADER_LENGTH_AT,
            format!("its header has {stated_length} bytes and its fields need {length}, in a file of {size}"),
        );
    };
    let version = u16_at(bytes, VERSION_AT);
    if version > VERSION {
        return Err(Fault(
            ace::AE_UNKNOWN_ADT_VERSION,
            VERSION_AT,
            format!("it is an ADT of version {version}, above {VERSION}"),
        ));
    }
    let record_length = u32_at(bytes, RECORD_LENGTH_AT) as usize;
    let fields = fields::read(&bytes[FIXED_PART..], record_length)?;
    let counting = fields.iter().position(|field| field.kind == FieldType::AutoInc);
    Ok(Header {
        is_transaction_free: crate::transaction_free::is_marked(bytes, Dialect::Adt),
        dialect: Dialect::Adt,
        stated_rows: u32_at(bytes, COUNT_AT),
        length: length as u64,
        code_page: None,
        code_page_mark: 0,
        layout: Layout { fields, record_length, blank_is_null: false, is_adt: true },
        counters: counting.map(|field| (field, COUNTER_AT as u64)).into_iter().collect(),
        write_fault: None,
        adt: Traits {
            is_dictionary: bytes.starts_with(DICTIONARY_SIGNATURE),
            has_password: bytes[PASSWORD_CHECK].iter().any(|&byte| byte != 0),
        },
    })
}
