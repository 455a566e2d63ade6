//! Transactions.

use apace_value::Result;

use crate::boundary::Out;
use crate::handles::ConnectionHandle;

/// None can be begun.
pub fn in_transaction(_: Option<ConnectionHandle>, answer: Out<u16>) -> Result<()> {
    answer.set(false)
}
