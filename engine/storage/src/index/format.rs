//! The formats of index files, and how each addresses its pages.

use apace_value::{Error, Result, ace};

use super::cdx::{self, Cdx};
use super::codec::Codec;
use super::ntx::Ntx;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexFormat {
    Cdx,
    /// A CDX's tree, alone in its file.
    Idx,
    Ntx,
    Adi {
        page_size: u16,
    },
}

impl IndexFormat {
    /// With the smallest pages.
    pub const ADI: Self = Self::Adi { page_size: ace::ADS_MIN_ADI_PAGESIZE as u16 };
    const WIDEST_ADI: Self = Self::Adi { page_size: ace::ADS_MAX_ADI_PAGESIZE as u16 };

    pub fn adi(page_size: u32) -> Result<Self> {
        let (least, most) = (ace::ADS_MIN_ADI_PAGESIZE, ace::ADS_MAX_ADI_PAGESIZE);
        if !(least..=most).contains(&page_size) {
            let cause = format!("An ADI's pages have {least} to {most} bytes, not {page_size}");
            return Err(Error::new(ace::AE_INVALID_OPTION, cause));
        }
        Ok(Self::Adi { page_size: page_size as u16 })
    }

    /// With the least power of two as its page size that holds three such keys, or else with the largest pages.
    pub fn adi_for(key_length: usize) -> Self {
        let needed = (cdx::BRANCH_START + 3 * (key_length + cdx::BRANCH_LINK)).next_power_of_two();
        Self::Adi { page_size: needed.clamp(Self::ADI.page_size(), Self::WIDEST_ADI.page_size()) as u16 }
    }

    pub fn is_adi(self) -> bool {
        matches!(self, Self::Adi { .. })
    }

    /// Whether a file holds any number of named orders.
    pub fn is_compound(self) -> bool {
        self == Self::Cdx || self.is_adi()
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Cdx => "cdx",
            Self::Idx => "idx",
            Self::Ntx => "ntx",
            Self::Adi { .. } => "adi",
        }
    }

    pub fn longest_key(self) -> usize {
        match self {
            Self::Cdx | Self::Idx => 240,
            Self::Ntx => 256,
            Self::Adi { .. } => (self.page_size() - cdx::BRANCH_START) / 2 - cdx::BRANCH_LINK,
        }
    }

    pub fn check_holds_key(self, length: usize) -> Result<()> {
        if length <= self.longest_key() {
            return Ok(());
        }
        let cause = format!("Keys of {length} bytes do not fit pages of {}", self.page_size());
        Err(Error::new(ace::AE_KEY_EXCEEDS_PAGE_SIZE, cause))
    }

    /// Of a tag in a compound file.
    pub fn longest_name(self) -> usize {
        if self.is_adi() { super::adi::LONGEST_NAME } else { cdx::LONGEST_NAME }
    }

    #[inline]
    pub fn page_size(self) -> usize {
        match self {
            Self::Cdx | Self::Idx => 512,
            Self::Ntx => 1024,
            Self::Adi { page_size } => page_size.into(),
        }
    }

    pub(super) fn codec(self) -> &'static dyn Codec {
        if self == Self::Ntx { &Ntx } else { &Cdx }
    }

    /// A header fills whole pages.
    pub(super) fn header_size(self) -> usize {
        cdx::HEADER_SIZE.next_multiple_of(self.page_size())
    }

    /// An ADI addresses a page by its number, and the others by its offset.
    fn bytes_an_address(self) -> u64 {
        if self.is_adi() { self.page_size() as u64 } else { 1 }
    }

    pub(super) fn offset_of(self, address: u32) -> u64 {
        u64::from(address) * self.bytes_an_address()
    }

    pub(super) fn address_of(self, offset: u64) -> Result<u32> {
        let limit = if self.is_adi() { "four billion pages" } else { "4 GB" };
        let too_big = |_| Error::new(ace::AE_WRITE_FAILED, format!("An index file holds at most {limit}"));
        u32::try_from(offset / self.bytes_an_address()).map_err(too_big)
    }

    /// That page's address, and those of the pages after it.
    pub(super) fn pages_from(self, first: u32) -> impl Iterator<Item = u32> {
        (first..=u32::MAX).step_by(self.page_size() / self.bytes_an_address() as usize)
    }
}
