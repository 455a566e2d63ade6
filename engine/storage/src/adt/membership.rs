//! The mark that ties an ADT to its data dictionary.

use std::ops::Range;

use apace_value::{Error, Result, ace};

use super::{FIXED_PART, IS_FREE_TABLE, IS_MEMBER, OWNER_AT, put, u32_at};
use crate::{Dialect, TableFile};

/// The dictionary's path with a terminator, then the table's number in it.
const PLACE: Range<usize> = 92..356;
const ID_AT: usize = 352;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Membership {
    /// From the table's folder, as it is stored: `./shop.add`.
    pub dictionary: Vec<u8>,
    /// The table's object ID in the dictionary.
    pub id: u32,
}

impl TableFile {
    /// Whether the file has a data dictionary's signature.
    pub fn is_dictionary(&self) -> bool {
        self.adt.is_dictionary
    }

    /// `None` for a free table, and for any DBF.
    pub fn membership(&self) -> Result<Option<Membership>> {
        if self.dialect() != Dialect::Adt {
            return Ok(None);
        }
        let header = self.fixed_part()?;
        let dictionary = header[PLACE.start..ID_AT].split(|&byte| byte == 0).next().unwrap_or_default().to_vec();
        Ok((header[OWNER_AT] == IS_MEMBER).then(|| Membership { dictionary, id: u32_at(&header, ID_AT) }))
    }

    /// `None` frees the table. A DBF has no place for the mark, and stays as it is.
    pub fn set_membership(&self, membership: Option<&Membership>) -> Result<()> {
        if self.dialect() != Dialect::Adt {
            return Ok(());
        }
        let mut header = [0; FIXED_PART];
        mark(&mut header, membership)?;
        self.file.check_writable()?;
        self.file.write_all(PLACE.start as u64, &header[PLACE])?;
        self.file.write_all(OWNER_AT as u64, &[header[OWNER_AT]])
    }

    /// Gives the header that will replace this table's the same dictionary.
    pub(crate) fn hand_down(&self, new_header: &mut [u8]) -> Result<()> {
        mark(new_header, self.membership()?.as_ref())
    }

    fn fixed_part(&self) -> Result<[u8; FIXED_PART]> {
        let mut header = [0; FIXED_PART];
        self.file.read_exactly(0, &mut header, "the end of its header").map(|()| header)
    }
}

fn mark(header: &mut [u8], membership: Option<&Membership>) -> Result<()> {
    header[OWNER_AT] = if membership.is_some() { IS_MEMBER } else { IS_FREE_TABLE };
    let Some(Membership { dictionary, id }) = membership else { return Ok(()) };
    if dictionary.len() >= ID_AT - PLACE.start {
        return Err(Error::new(ace::AE_INVALID_PATH, "The path from a table to its dictionary has at most 259 bytes"));
    }
    put(header, PLACE.start, dictionary);
    put(header, ID_AT, &id.to_le_bytes());
    Ok(())
}
