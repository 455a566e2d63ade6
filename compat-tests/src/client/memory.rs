//! Memory that a library reads or writes, and the scalars in it.

use std::cell::RefCell;
use std::rc::Rc;

use ace_loader::bindings::ADSHANDLE;

const FILL: u8 = 0xaa;
const GUARD: usize = 16;

/// A shared buffer, followed by guard bytes.
#[derive(Clone)]
pub struct Memory {
    storage: Rc<RefCell<Vec<u8>>>,
    size: usize,
}

impl Memory {
    pub fn holding(bytes: &[u8]) -> Self {
        Self { storage: Rc::new(RefCell::new([bytes, &[FILL; GUARD]].concat())), size: bytes.len() }
    }

    /// Filled with a pattern, which shows whether a call wrote to it.
    pub fn unwritten(size: usize) -> Self {
        Self::holding(&vec![FILL; size])
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn address(&self) -> usize {
        self.storage.borrow_mut().as_mut_ptr().expose_provenance()
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.first(self.size)
    }

    pub fn first(&self, count: usize) -> Vec<u8> {
        self.storage.borrow()[..count.min(self.size)].to_vec()
    }

    /// The bytes before the terminator.
    pub fn text(&self) -> Vec<u8> {
        self.first(self.storage.borrow().iter().position(|&byte| byte == 0).unwrap_or(self.size))
    }

    pub fn is_unwritten(&self) -> bool {
        self.storage.borrow()[..self.size].iter().all(|&byte| byte == FILL)
    }

    pub fn is_overrun(&self) -> bool {
        self.storage.borrow()[self.size..] != [FILL; GUARD]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Unsigned(usize),
    Signed(usize),
    Double,
}

impl Scalar {
    pub const U16: Self = Self::Unsigned(2);
    pub const U32: Self = Self::Unsigned(4);
    pub const I32: Self = Self::Signed(4);
    pub const HANDLE: Self = Self::Unsigned(size_of::<ADSHANDLE>());

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "u8" => Self::Unsigned(1),
            "u16" => Self::U16,
            "u32" => Self::U32,
            "u64" => Self::Unsigned(8),
            "i16" => Self::Signed(2),
            "i32" => Self::I32,
            "i64" => Self::Signed(8),
            "f64" => Self::Double,
            _ => return None,
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::Unsigned(size) | Self::Signed(size) => size,
            Self::Double => 8,
        }
    }

    /// The scalar at the start of `bytes`, widened; for a double, its bits.
    pub fn integer(self, bytes: &[u8]) -> i64 {
        let negative = matches!(self, Self::Signed(size) if bytes[size - 1] >= 0x80);
        let mut wide = [if negative { 0xff } else { 0 }; 8];
        wide[..self.size()].copy_from_slice(&bytes[..self.size()]);
        i64::from_le_bytes(wide)
    }

    pub fn integers(self, bytes: &[u8]) -> impl Iterator<Item = i64> {
        bytes.chunks_exact(self.size()).map(move |bytes| self.integer(bytes))
    }

    pub fn spell(self, bytes: &[u8]) -> String {
        let bits = self.integer(bytes);
        match self {
            Self::Unsigned(_) => bits.cast_unsigned().to_string(),
            Self::Signed(_) => bits.to_string(),
            Self::Double => crate::syntax::double(f64::from_bits(bits.cast_unsigned())),
        }
    }
}
