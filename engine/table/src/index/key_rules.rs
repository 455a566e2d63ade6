//! The compiled expression and condition by which an order gives each record its key.

use apace_expr::{Class, Expr, xbase};
use apace_storage::Dialect;
use apace_storage::index::{Definition, IndexFormat, Tag};
use apace_value::{ByteMap, Collation, Error, FieldType, Result, ace};

use super::key::{KeyFormat, Segment};
use super::ntx_width::digits_of;
use crate::{Compiled, ExpressionSettings, Purpose, Table, TableType};

/// How a record gets its key.
pub(super) struct Keys {
    pub expression: Compiled,
    /// One for each segment of the format.
    pub parts: Vec<Compiled>,
    pub condition: Option<Compiled>,
    pub format: KeyFormat,
    pub collation: Collation,
    /// Whether the keys hold the collation's weights, and not text that sorts by them.
    pub stores_weights: bool,
}

impl Keys {
    /// For a new order. `sample` is a record, for the keys whose width depends on the data.
    pub fn design(
        table: &Table,
        format: IndexFormat,
        texts: &Definition,
        settings: &ExpressionSettings,
        sample: &[u8],
    ) -> Result<Self> {
        let is_visual = table.options().table_type == TableType::Vfp;
        Self::compile(table, format, texts, settings, sample, is_visual)
    }

    fn compile(
        table: &Table,
        format: IndexFormat,
        texts: &Definition,
        settings: &ExpressionSettings,
        sample: &[u8],
        is_visual: bool,
    ) -> Result<Self> {
        let collation = table.collation_of(texts, format)?;
        let settings = &ExpressionSettings { collation: Some(collation), ..settings.clone() };
        let compile = |text: &[u8], purpose| Compiled::new(table, &table.charset().to_client(text), purpose, settings);
        let expression = compile(&texts.expression, Purpose::Key)?;
        let condition = Some(&texts.condition).filter(|text| !text.trim_ascii().is_empty());
        let condition = condition.map(|text| logical(compile(text, Purpose::Condition)?)).transpose()?;
        let parts = expression.joined_parts().unwrap_or_else(|| vec![expression.clone()]);
        let segment = |part: &Compiled| {
            if format.is_adi() {
                return Segment::in_adi(part, table.layout(), sample);
            }
            let size = match part.ty().class() {
                Class::Text | Class::Binary => (part.key_width(sample, 1)?, 0),
                _ if format == IndexFormat::Ntx => digits_of(table, part, settings, sample)?,
                _ => (0, 0),
            };
            Segment::new(part.expr(), format, is_visual && parts.len() == 1, size)
        };
        let stores_weights = format.is_adi() || !texts.collation.is_empty() || parts.len() > 1;
        let stored = if stores_weights { collation } else { Collation::BYTES };
        let segments = parts
            .iter()
            .map(|part| Ok(segment(part)?.collated(stored, parts.len() == 1 && !format.is_adi())))
            .collect::<Result<_>>()?;
        let descends_text = |part: &Expr| part.ty.class() == Class::Text && xbase::descended(part).is_some();
        if format.is_adi()
            && collation.name().is_none()
            && !collation.is_one_to_one()
            && expression.expr().any(&descends_text)
        {
            return Err(Error::new(
                ace::AE_NOT_IMPLEMENTED,
                "DESCEND of text in an ADI, under a language in which two characters weigh the same.",
            ));
        }
        let mut slots = Vec::new();
        expression.expr().list_slots(&mut slots);
        let is_nullable = |&slot: &usize| table.layout().fields.get(slot).is_some_and(|field| field.null_bit.is_some());
        let format =
            KeyFormat { segments, is_nullable: is_visual && slots.iter().any(is_nullable), is_adi: format.is_adi() };
        Ok(Self { expression, parts, condition, format, collation, stores_weights })
    }

    /// What a tree compares the keys' bytes by. An NTX has even its numbers as text.
    pub fn weights(&self, format: IndexFormat) -> Option<&'static ByteMap> {
        let is_text = format == IndexFormat::Ntx || self.format.kind() == FieldType::Char;
        (is_text && !self.stores_weights && !self.collation.is_bytewise()).then(|| self.collation.weights())
    }

    /// For an order that exists, whose header has the last word on the key's length.
    pub fn bind(table: &Table, tag: &Tag, named: &Definition, settings: &ExpressionSettings) -> Result<Self> {
        let Definition { key_length, decimals, .. } = tag.definition;
        let is_visual = tag.format != IndexFormat::Ntx && table.file().dialect() == Dialect::VisualFoxPro;
        let blank = table.layout().blank_record();
        for is_visual in [is_visual, false] {
            let mut keys = Self::compile(table, tag.format, named, settings, &blank, is_visual)?;
            let format = &mut keys.format;
            format.is_nullable =
                is_visual && tag.definition.is_nullable || format.is_nullable && format.length() == key_length;
            if let [only] = &mut format.segments[..] {
                only.stretch(key_length - usize::from(format.is_nullable), decimals);
            }
            if format.length() == key_length {
                return Ok(keys);
            }
        }
        let cause = format!("Its keys have {key_length} bytes, which does not suit their type");
        Err(Error::new(ace::AE_UNUSABLE_KEY_EXPRESSION, cause))
    }

    /// Whether a collation has any bearing on the order.
    pub fn uses_text(&self) -> bool {
        let has_text = |compiled: &Compiled| compiled.expr().any(&|part| part.ty.class() == Class::Text);
        self.format.segments.iter().any(|segment| segment.class == Class::Text) || self.condition.iter().any(has_text)
    }

    #[inline]
    pub fn write_key(&self, record: &[u8], number: u32, key: &mut Vec<u8>) -> Result<()> {
        self.format.encode(|nth| self.parts[nth].evaluate(record, number), key)
    }

    #[inline]
    pub fn admits(&self, record: &[u8], number: u32) -> Result<bool> {
        self.condition.as_ref().map_or(Ok(true), |condition| condition.holds(record, number))
    }
}

pub(super) fn logical(condition: Compiled) -> Result<Compiled> {
    if condition.ty().class() == Class::Logical {
        return Ok(condition);
    }
    Err(Error::new(ace::AE_INVALID_EXPRESSION, format!("{} is not true or false", condition.text().escape_ascii())))
}
