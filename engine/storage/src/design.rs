//! What a new table is to be like.

use apace_value::FieldType;

use crate::{Dialect, Field};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldDefinition {
    pub name: Vec<u8>,
    pub kind: FieldType,
    /// Counts only for the types whose length varies. In characters for Unicode.
    pub length: u32,
    pub decimals: u16,
    pub is_nullable: bool,
    /// Visual FoxPro's NOCPTRANS.
    pub is_binary: bool,
    /// In an ADT, the varchar that spills into the memo file. Other tables go by `kind`.
    pub is_old_varchar: bool,
    pub counter: Counter,
}

/// The state of an autoincrement field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    pub next: i32,
    pub step: u8,
}

impl FieldDefinition {
    pub fn new(name: &[u8], kind: FieldType, length: u32, decimals: u16) -> Self {
        let counter = Counter { next: 1, step: 1 };
        Self {
            name: name.to_vec(),
            kind,
            length,
            decimals,
            is_nullable: false,
            is_binary: false,
            is_old_varchar: false,
            counter,
        }
    }

    pub fn like(field: &Field) -> Self {
        Self {
            is_nullable: field.null_bit.is_some(),
            is_binary: field.is_binary,
            is_old_varchar: field.format == crate::CellFormat::OldVarchar,
            ..Self::new(&field.name, field.kind, field.length, field.decimals)
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableDesign {
    /// `Dbase3` keeps its memos in a DBT file, the FoxPro dialects in an FPT file, and `Adt` in an ADM file.
    pub dialect: Dialect,
    pub fields: Vec<FieldDefinition>,
    /// In bytes. A DBT file has no choice.
    pub memo_block_size: u16,
    pub code_page_mark: u8,
    /// The ADT gets a data dictionary's signature.
    pub is_dictionary: bool,
}

impl TableDesign {
    pub fn has_memos(&self) -> bool {
        self.fields
            .iter()
            .any(|field| field.kind.is_in_memo_file() || field.is_old_varchar && self.dialect == Dialect::Adt)
    }
}
