//! What a change of a table's fields means for its structural orders.

use apace_storage::Disk;
use apace_value::{Error, Result, ace};

use crate::Cursor;

/// Each field's name, and its new name unless it is deleted.
pub(crate) type Renames = Vec<(Vec<u8>, Option<Vec<u8>>)>;

/// The expression with the new names. `None` if it uses a deleted field.
pub(super) fn renamed(mut text: &[u8], renames: &Renames) -> Option<Vec<u8>> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut result = Vec::new();
    while let [first, rest @ ..] = text {
        let closed_by = |end: u8| rest.iter().position(|&byte| byte == end).map_or(text.len(), |at| at + 2);
        let length = match first {
            b'"' | b'\'' => closed_by(*first),
            b'[' => closed_by(b']'),
            // `.T.`, `.AND.`
            b'.' if rest.first().is_some_and(u8::is_ascii_alphabetic) => closed_by(b'.'),
            _ => text.iter().take_while(|byte| is_in_name(byte)).count().max(1),
        };
        let (token, after) = text.split_at(length);
        let is_function_or_alias = matches!(after.trim_ascii_start(), [b'(', ..] | [b'-', b'>', ..]);
        result.extend_from_slice(match renames.iter().find(|(old, _)| old.eq_ignore_ascii_case(token)) {
            Some((_, new)) if !is_function_or_alias => {
                new.as_deref().map(|new| if new.eq_ignore_ascii_case(token) { token } else { new })?
            }
            _ => token,
        });
        text = after;
    }
    Some(result)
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

    pub(crate) fn back_up_indexes(&self) -> Result<()> {
        self.orders.files().iter().try_for_each(|file| file.back_up(&Disk))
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
