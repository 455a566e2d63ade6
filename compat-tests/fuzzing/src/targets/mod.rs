//! An input's first byte chooses the files around it. The finds depend on that, so a target's list only grows at its end.

mod dictionary;
mod files;
mod frames;
mod journal;
mod texts;

pub use self::dictionary::DICTIONARY;
pub use self::files::{INDEXES, MEMOS, TABLES};
pub use self::frames::FRAMES;
pub use self::journal::JOURNAL;
pub use self::texts::{EXPRESSIONS, SQL};
use crate::Target;

pub static ALL: [&Target; 8] = [&TABLES, &MEMOS, &INDEXES, &DICTIONARY, &EXPRESSIONS, &SQL, &JOURNAL, &FRAMES];
