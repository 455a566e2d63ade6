//! Telling keys that another language has sorted from keys that are out of place.

use apace_storage::index::Tree;
use apace_value::{Result, ace};

/// Whether some of the first `most` keys are out of order here, and each of them could be in order elsewhere.
pub(super) fn could_follow_another(tree: &mut Tree, most: u64) -> Result<bool> {
    let (tag, mut position) = (tree.tag(), tree.gap());
    let (mut before, mut is_odd) = (None::<(Vec<u8>, u32)>, false);
    for _ in 0..most {
        match tree.step(&mut position, true) {
            Err(error) if error.code() == ace::AE_DAMAGED_INDEX => return Ok(false),
            stepped => stepped?,
        }
        let Some((key, number)) = position.entry() else { return Ok(false) };
        if let Some((earlier, earlier_number)) = before.replace((key.to_vec(), number)) {
            match earlier.iter().zip(key).find(|(one, other)| one != other) {
                None if tag.orders_ties() && earlier_number > number => return Ok(false),
                Some((&one, &other)) if tag.compare(&earlier, key).is_gt() => match is_alike_everywhere(one, other) {
                    true => return Ok(false),
                    false => is_odd = true,
                },
                _ => {}
            }
        }
    }
    Ok(is_odd)
}

/// Languages differ in accents, signs and letter case, but all but a few keep the digits and the alphabet in order.
fn is_alike_everywhere(one: u8, other: u8) -> bool {
    [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase].iter().any(|is| is(&one) && is(&other))
}
