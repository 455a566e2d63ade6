//! An object's properties: a list of slots, each a 16-bit length and that many bytes.

use apace_value::{Error, Result, ace};

/// The length of a slot that has no value. Unused room is filled with such slots.
const ABSENT: u16 = u16::MAX;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slots(Vec<Option<Vec<u8>>>);

impl Slots {
    /// `None` if a slot runs past the end.
    pub(crate) fn parse(mut bytes: &[u8]) -> Option<Self> {
        let (mut slots, mut number) = (Self::default(), 0);
        while let Some((&length, rest)) = bytes.split_first_chunk() {
            let length = u16::from_le_bytes(length);
            bytes = rest;
            if length != ABSENT {
                let value;
                (value, bytes) = rest.split_at_checked(length.into())?;
                slots.set(number, Some(value));
            }
            number += 1;
        }
        Some(slots)
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for slot in &self.0 {
            let too_long = || Error::new(ace::AE_INVALID_PROPERTY_LENGTH, "A property has at most 65,534 bytes.");
            let length = slot.as_ref().map(|value| u16::try_from(value.len()).ok().filter(|&length| length != ABSENT));
            bytes.extend(length.unwrap_or(Some(ABSENT)).ok_or_else(too_long)?.to_le_bytes());
            bytes.extend(slot.iter().flatten());
        }
        Ok(bytes)
    }

    pub fn get(&self, slot: usize) -> Option<&[u8]> {
        self.0.get(slot)?.as_deref()
    }

    pub fn has(&self, slot: usize) -> bool {
        self.get(slot).is_some()
    }

    /// Without its terminator.
    pub fn text(&self, slot: usize) -> Option<&[u8]> {
        self.get(slot)?.split(|&byte| byte == 0).next()
    }

    pub fn number(&self, slot: usize) -> Option<u32> {
        Some(self.get(slot)?.iter().take(4).rfold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    pub fn set(&mut self, slot: usize, value: Option<&[u8]>) {
        self.0.resize(self.0.len().max(slot + 1), None);
        self.0[slot] = value.map(<[u8]>::to_vec);
        while self.0.pop_if(|last| last.is_none()).is_some() {}
    }

    /// Empty text leaves the slot absent.
    pub fn set_text(&mut self, slot: usize, text: &[u8]) {
        self.set(slot, Some(&[text, b"\0"].concat()[..]).filter(|_| !text.is_empty()));
    }

    pub fn set_short(&mut self, slot: usize, number: u16) {
        self.set(slot, Some(&number.to_le_bytes()));
    }

    pub fn set_long(&mut self, slot: usize, number: u32) {
        self.set(slot, Some(&number.to_le_bytes()));
    }

    /// For the flags that are an empty slot or none.
    pub fn set_present(&mut self, slot: usize, is_present: bool) {
        if is_present != self.has(slot) {
            self.set(slot, is_present.then_some(&[]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_keeps_the_other_slots() {
        let mut slots = Slots::parse(b"\x02\0a\0\xff\xff\0\0\x01\0\x07\xff\xff\xff").unwrap();
        assert_eq!(
            (slots.text(0), slots.has(1), slots.has(2), slots.number(3)),
            (Some(&b"a"[..]), false, true, Some(7))
        );
        slots.set_text(0, b"");
        assert_eq!(slots.to_bytes().unwrap(), b"\xff\xff\xff\xff\0\0\x01\0\x07");
    }

    #[test]
    fn what_a_length_cannot_say_is_refused() {
        assert_eq!(Slots::parse(b"\x03\0ab"), None);
        let mut slots = Slots::default();
        slots.set(0, Some(&[0; 65_535]));
        assert_eq!(slots.to_bytes().unwrap_err().code(), ace::AE_INVALID_PROPERTY_LENGTH);
    }
}
