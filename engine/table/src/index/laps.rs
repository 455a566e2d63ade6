//! Noticing a walk that goes round in a circle.
//!
//! After each change of its file, a walk finds its place again by key. Among keys that are out of order, or with a
//! record that has two, that place may lie behind it.

use apace_storage::index::{IndexFile, Position};
use apace_value::Result;

/// Shorter walks pay nothing but the count.
const FIRST_MARK: u64 = 64;
/// Another program's changes may bring a walk back to an entry, but hardly this often.
const MOST_RETURNS: u32 = 8;

/// Brent's method: an entry is marked each time that the count of steps has doubled.
#[derive(Default)]
pub(crate) struct Laps {
    pub(super) is_forward: bool,
    steps: u64,
    record: Option<u32>,
    /// The marked entry's key, and the count of this process's writes to the file by then.
    mark: (Vec<u8>, u64),
    returns: u32,
}

impl Laps {
    /// Before each step from that position.
    #[inline]
    pub(super) fn step(&mut self, file: &IndexFile, position: &Position) -> Result<()> {
        self.steps += 1;
        if self.steps >= FIRST_MARK && (self.steps.is_power_of_two() || position.record() == self.record) {
            return self.look(file, position);
        }
        Ok(())
    }

    #[cold]
    fn look(&mut self, file: &IndexFile, position: &Position) -> Result<()> {
        let Some((key, record)) = position.entry() else { return Ok(()) };
        let here = (key.to_vec(), file.write_count());
        if self.steps.is_power_of_two() {
            (self.record, self.mark, self.returns) = (Some(record), here, 0);
        } else if here == self.mark {
            self.returns += 1;
        }
        if self.returns < MOST_RETURNS { Ok(()) } else { Err(file.damaged(position, "its keys lead in a circle")) }
    }
}
