//! The mark of a table that takes no part in transactions.

use std::sync::atomic::Ordering::Relaxed;

use apace_value::Result;

use crate::{Dialect, TableFile};

/// The header's byte, and the bit.
fn place(dialect: Dialect) -> (usize, u8) {
    if dialect == Dialect::Adt { (89, 1) } else { (30, 2) }
}

pub(crate) fn is_marked(header: &[u8], dialect: Dialect) -> bool {
    let (at, bit) = place(dialect);
    header.get(at).is_some_and(|byte| byte & bit != 0)
}

impl TableFile {
    #[inline]
    pub fn is_transaction_free(&self) -> bool {
        self.is_transaction_free.load(Relaxed)
    }

    /// The caller holds the table exclusively.
    pub fn set_transaction_free(&self, is_free: bool) -> Result<()> {
        let ((at, bit), mut byte) = (place(self.dialect()), [0]);
        self.file.read_exactly(at as u64, &mut byte, "the end of its header")?;
        self.file.write_all(at as u64, &[byte[0] & !bit | if is_free { bit } else { 0 }])?;
        self.is_transaction_free.store(is_free, Relaxed);
        Ok(())
    }

    /// For the header of the same table with other fields.
    pub(crate) fn hand_down_transaction_mark(&self, header: &mut [u8]) {
        let (at, bit) = place(self.dialect());
        header[at] |= if self.is_transaction_free() { bit } else { 0 };
    }
}
