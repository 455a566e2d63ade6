//! What a change of a table's fields means for its structural orders.

use std::sync::Arc;

use apace_expr::Class;
use apace_expr::xbase::{is_plain_name, odd_name_length};
use apace_storage::index::Definition;
use apace_storage::{Files, Layout};
use apace_value::{Error, Result, ace};

use super::key::Segment;
use super::key_rules::logical;
use super::plan::check_key_length;
use crate::compiled::Columns;
use crate::{Cursor, Purpose};

/// Each field's name, and its new name unless it is deleted.
pub(crate) type Renames = Vec<(Vec<u8>, Option<Vec<u8>>)>;

/// Replaces each name of a field for which `replacement` has one. `odd_names` are those that are not plain.
pub(super) fn with_names_replaced(
    mut text: &[u8],
    odd_names: &[&[u8]],
    mut replacement: impl FnMut(&[u8]) -> Option<Vec<u8>>,
) -> Vec<u8> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut result = Vec::new();
    while let [first, rest @ ..] = text {
        let closed_by = |end: u8| rest.iter().position(|&byte| byte == end).map_or(text.len(), |at| at + 2);
        let word = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let length = odd_name_length(text, odd_names).unwrap_or_else(|| match first {
            b'"' | b'\'' => closed_by(*first),
            b'[' => closed_by(b']'),
            // `.T.`, `.AND.`
            b'.' if word > 0 && rest.get(word) == Some(&b'.') => word + 2,
            _ => text.iter().take_while(|byte| is_in_name(byte)).count().max(1),
        });
        let (token, after) = text.split_at(length);
        let is_function_or_alias = matches!(after.trim_ascii_start(), [b'(', ..] | [b'-', b'>', ..]);
        let new = if is_function_or_alias { None } else { replacement(token) };
        result.extend_from_slice(new.as_deref().unwrap_or(token));
        text = after;
    }
    result
}

/// The expression with the new names. `None` if it uses a deleted field.
pub fn renamed(text: &[u8], renames: &Renames) -> Option<Vec<u8>> {
    let odd_names: Vec<_> = renames.iter().map(|(old, _)| &old[..]).filter(|old| !is_plain_name(old)).collect();
    let mut is_whole = true;
    let result = with_names_replaced(text, &odd_names, |name| {
        let (_, new) = renames.iter().find(|(old, _)| old.eq_ignore_ascii_case(name))?;
        is_whole &= new.is_some();
        new.clone().filter(|new| !new.eq_ignore_ascii_case(name))
    });
    is_whole.then_some(result)
}

impl Cursor {
    /// Fails if an order could not be built again after the change.
    pub(crate) fn check_orders_survive(&self, renames: &Renames) -> Result<()> {
        self.orders.open.iter().try_for_each(|open| {
            let definition = open.order.definition();
            let cause = match [&definition.expression, &definition.condition].map(|text| renamed(text, renames)) {
                _ if open.order.is_custom() => "is a custom one",
                [Some(_), Some(_)] => return Ok(()),
                _ => "uses a field that would be deleted",
            };
            Err(Error::new(ace::AE_RESTRUCTURE_FAILED, format!("Order {} {cause}", open.order.name().escape_ascii())))
        })
    }

    /// Fails if a key or a condition would not suit the new fields.
    pub(crate) fn check_orders_suit(&self, layout: &Layout, renames: &Renames) -> Result<()> {
        let (layout, settings) = (&Arc::new(layout.clone()), &self.orders.settings);
        let columns = Columns { layout, charset: self.charset, table: self.table(), settings };
        let compile = |text: &[u8], purpose| {
            columns.compile(&self.charset.to_client(&renamed(text, renames).unwrap_or_else(|| text.into())), purpose)
        };
        for order in self.orders.open.iter().map(|open| &open.order) {
            let Definition { expression, condition, .. } = order.definition();
            if !condition.trim_ascii().is_empty() {
                logical(compile(condition, Purpose::Condition)?)?;
            }
            let key = compile(expression, Purpose::Key)?;
            if order.format().is_adi() {
                let (parts, blank) = (key.joined_parts().unwrap_or(vec![key]), layout.blank_record());
                let lengths = parts.iter().map(|part| Ok(Segment::in_adi(part, layout, &blank)?.length));
                order.format().check_holds_key(lengths.sum::<Result<_>>()?)?;
            } else if key.ty().class() == Class::Text {
                check_key_length(key.key_width(&layout.blank_record(), 1)?, order.format())?;
            }
        }
        Ok(())
    }

    pub(crate) fn back_up_indexes(&self) -> Result<()> {
        self.orders.files().iter().try_for_each(|file| file.back_up(&Files))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_fields_are_renamed() {
        let renames = vec![(b"T".into(), Some(b"KIND".into())), (b"STR".into(), None)];
        let text = renamed(b"t->t+Str (T2)+'t'+[t]+iif(.t.,t,1.5)", &renames).unwrap();
        assert_eq!(text, b"t->KIND+Str (T2)+'t'+[t]+iif(.t.,KIND,1.5)");
        assert_eq!(renamed(b"t+str", &renames), None);
    }
}
