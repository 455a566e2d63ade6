//! An ADI stores its expressions with `F1`, `F2` and so on in place of the fields' names.

use apace_storage::Layout;
use apace_storage::index::Definition;
use apace_value::{Error, Result, ace};

use super::renames::with_names_replaced;
use crate::compiled::{numbered_field, odd_names};

fn with_texts(definition: &Definition, change: impl Fn(&[u8]) -> Vec<u8>) -> Definition {
    Definition {
        expression: change(&definition.expression),
        condition: change(&definition.condition),
        ..definition.clone()
    }
}

fn number_of(nth: usize) -> Vec<u8> {
    format!("F{}", nth + 1).into()
}

pub(super) fn numbered(definition: &Definition, layout: &Layout) -> Definition {
    let number = |name: &[u8]| layout.field_named(name).or_else(|| numbered_field(name)).map(number_of);
    with_texts(definition, |text| with_names_replaced(text, &odd_names(layout), number))
}

pub(super) fn named(definition: &Definition, layout: &Layout) -> Definition {
    let name = |number: &[u8]| Some(layout.fields.get(numbered_field(number)?)?.name.clone());
    with_texts(definition, |text| with_names_replaced(text, &[], name))
}

/// An expression as an index file of this table stores it.
pub fn with_field_numbers(text: &[u8], layout: &Layout) -> Vec<u8> {
    with_names_replaced(text, &odd_names(layout), |name| {
        layout.field_named(name).filter(|_| layout.is_adt).map(number_of)
    })
}

/// The reverse, on a table of any type. Only a capital `F` starts a number.
pub fn with_field_names(text: &[u8], layout: &Layout) -> Result<Vec<u8>> {
    let mut unknown = None;
    let named = with_names_replaced(text, &[], |word| {
        word.strip_prefix(b"F").filter(|digits| !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))?;
        let field = numbered_field(word).and_then(|nth| layout.fields.get(nth));
        if field.is_none() {
            unknown = Some(Error::new(ace::AE_INVALID_FIELDNUMBER, word.escape_ascii().to_string()));
        }
        field.map(|field| field.name.clone())
    });
    unknown.map_or(Ok(named), Err)
}

/// For a changed table. `new_names` has an entry for each old field.
pub(super) fn renumbered(definition: &Definition, new_names: &[Option<&[u8]>], layout: &Layout) -> Definition {
    let moved = |number: &[u8]| layout.field_named((*new_names.get(numbered_field(number)?)?)?).map(number_of);
    with_texts(definition, |text| with_names_replaced(text, &[], moved))
}
