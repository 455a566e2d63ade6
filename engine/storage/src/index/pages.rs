//! The pages of an open index file: a cache of them, the grounds for trusting it, and all-or-nothing writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ahash::AHashMap;
use apace_value::{Error, Result, ace};

use super::codec::{Codec, put};
use super::node::Node;
use super::parked::Parked;
use super::{IndexFormat, Tag, adi};
use crate::{FileStatus, SharedFile};

/// The pages' bytes and their decoded keys, for one open of a file.
const CACHE_BYTES: usize = if usize::BITS < 64 { 4 << 20 } else { 64 << 20 };
/// A cache that has lasted this many misses is worth filling a block at a time.
const SINGLE_READS: u32 = 12;
const BLOCK_SIZE: usize = 16 << 10;
/// Holds each format's change counter, and an ADI's page size and collation.
const START_SIZE: usize = 24;
/// The most that a closed file may leave behind.
const PARKED_BYTES: usize = CACHE_BYTES / 16;

static PARKED: Parked<(Seen, usize, AHashMap<u32, Page>)> = Parked::new();
static GENERATIONS: AtomicU64 = AtomicU64::new(1);

struct Page {
    bytes: Box<[u8]>,
    /// With the header of the tag that it was decoded for, and the filler.
    node: Option<((u32, u8), Arc<Node>)>,
    /// The round in which its bytes last matched the file.
    round: u64,
}

/// The file as it was when the cache was last known to match it.
struct Seen {
    start: [u8; START_SIZE],
    status: FileStatus,
    /// Whether the stamp alone will show any change.
    is_settled: bool,
    own_writes: u64,
}

struct Write {
    offset: u64,
    bytes: Vec<u8>,
    /// `None` past the end of the file.
    before: Option<Vec<u8>>,
}

pub(super) struct Pages {
    pub file: Arc<SharedFile>,
    pub format: IndexFormat,
    pub codec: &'static dyn Codec,
    /// By address.
    pages: AHashMap<u32, Page>,
    /// Rises whenever the grounds for trusting the pages have failed.
    pub round: u64,
    cached_bytes: usize,
    misses: u32,
    seen: Option<Seen>,
    /// Changes whenever the trees may have. No two opens share one.
    pub generation: u64,
    /// While false, a page that is not cached is an error, which sets `has_missed`.
    pub may_read: bool,
    pub has_missed: bool,
    /// With the pages that are staged.
    size: u64,
    staged: Vec<Write>,
    has_counted: bool,
}

impl Drop for Pages {
    fn drop(&mut self) {
        // With one round, no page is older than what was seen.
        let is_worth_keeping = self.round == 1 && self.staged.is_empty() && self.is_light();
        if let Some(seen) = self.seen.take().filter(|seen| seen.is_settled && is_worth_keeping) {
            PARKED.put(self.file.id, (seen, self.cached_bytes, std::mem::take(&mut self.pages)));
        }
    }
}

impl Pages {
    pub fn new(file: Arc<SharedFile>, format: IndexFormat) -> Self {
        Self {
            file,
            format,
            codec: format.codec(),
            pages: AHashMap::default(),
            round: 0,
            cached_bytes: 0,
            misses: 0,
            seen: None,
            generation: 0,
            may_read: false,
            has_missed: false,
            size: 0,
            staged: Vec::new(),
            has_counted: false,
        }
    }

    /// Takes over what an earlier open of the file had read, if the file's stamp and its first bytes are as they were.
    pub fn resume(&mut self, header: &[u8]) {
        // Read first, so that a write after the look at the stamp counts as unseen.
        let own_writes = self.file.write_count();
        let is_same = |(seen, ..): &(Seen, _, _)| {
            header.starts_with(&seen.start) && self.file.status().is_ok_and(|status| status == seen.status)
        };
        if let Some((seen, cached_bytes, pages)) = PARKED.take(self.file.id).filter(is_same) {
            (self.size, self.cached_bytes, self.pages) = (seen.status.size, cached_bytes, pages);
            self.round = 1;
            self.seen = Some(Seen { own_writes, ..seen });
            self.next_generation();
        }
    }

    pub fn is_light(&self) -> bool {
        self.cached_bytes <= PARKED_BYTES
    }

    pub fn is_exclusive(&self) -> bool {
        self.file.exclusive_epoch.is_some()
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether the cache has all of this process's writes. It costs no system call.
    #[inline]
    pub fn has_own_writes(&self) -> bool {
        self.seen.as_ref().is_some_and(|seen| seen.own_writes == self.file.write_count())
    }

    /// Engines count each change under the index lock. The stamp catches an exclusive user, who does not.
    /// An ADI has no counter, so only a settled stamp vouches for it.
    pub fn is_current(&mut self) -> Result<bool> {
        if !self.has_own_writes() || self.is_exclusive() {
            return Ok(self.has_own_writes());
        }
        let Some(seen) = self.seen.as_ref().filter(|seen| seen.is_settled || self.counts_changes()) else {
            return Ok(false);
        };
        Ok(seen.status == self.file.status()? && (seen.is_settled || seen.start == self.read_start()?))
    }

    pub fn counts_changes(&self) -> bool {
        !self.format.is_adi()
    }

    /// Unless the cache matches the file, each page must be read again before it is used. One whose bytes are the same
    /// is not decoded again. The caller has the index lock.
    pub fn refresh(&mut self) -> Result<()> {
        if self.is_current()? {
            return Ok(());
        }
        (self.round, self.misses, self.seen) = (self.round + 1, 0, None);
        self.next_generation();
        let (own_writes, status, start) = (self.file.write_count(), self.file.status()?, self.read_start()?);
        if let Some(format) = adi::format_of(&start).filter(|&format| self.format.is_adi() && format != self.format) {
            self.forget();
            self.format = format;
        }
        let is_settled = status.stamp.is_some_and(|stamp| stamp.is_settled());
        (self.size, self.seen) = (status.size, Some(Seen { start, status, is_settled, own_writes }));
        Ok(())
    }

    /// The file's first bytes, at the last refresh.
    pub fn start(&self) -> [u8; START_SIZE] {
        self.seen.as_ref().map_or([0; START_SIZE], |seen| seen.start)
    }

    /// Drops what is staged too.
    pub fn forget(&mut self) {
        self.pages.clear();
        self.staged.clear();
        (self.cached_bytes, self.misses, self.seen) = (0, 0, None);
        self.next_generation();
    }

    fn next_generation(&mut self) {
        self.generation = GENERATIONS.fetch_add(1, Ordering::Relaxed);
    }

    fn read_start(&self) -> Result<[u8; START_SIZE]> {
        let mut start = [0; START_SIZE];
        self.file.read_up_to(0, &mut start)?;
        Ok(start)
    }

    #[cold]
    pub fn damaged(&self, page: u32, cause: &str) -> Error {
        let (path, offset) = (self.file.path().display(), self.format.offset_of(page));
        let cause = format!("The index {path} is damaged, and must be rebuilt: {cause} (offset {offset})");
        Error::new(ace::AE_DAMAGED_INDEX, cause)
    }

    pub fn holds_page(&self, address: u32) -> bool {
        let offset = self.format.offset_of(address);
        offset < self.size && offset.is_multiple_of(self.format.page_size() as u64)
    }

    fn page(&mut self, address: u32) -> Result<&mut Page> {
        if self.pages.get(&address).is_none_or(|page| page.round != self.round) {
            self.load(address)?;
        }
        Ok(self.pages.get_mut(&address).expect("the page was loaded"))
    }

    fn load(&mut self, address: u32) -> Result<()> {
        if !self.may_read {
            self.has_missed = true;
            return Err(Error::new(ace::AE_DAMAGED_INDEX, String::new()));
        }
        let (offset, page_size) = (self.format.offset_of(address), self.format.page_size());
        if !self.holds_page(address) {
            return Err(self.damaged(address, "a page is missing"));
        }
        if self.cached_bytes > CACHE_BYTES && self.staged.is_empty() {
            self.pages.clear();
            (self.cached_bytes, self.misses) = (0, 0);
        }
        self.misses = self.misses.saturating_add(1);
        let is_worth_a_block = self.misses > SINGLE_READS && self.size < CACHE_BYTES as u64;
        let size = if is_worth_a_block { BLOCK_SIZE / page_size * page_size } else { page_size };
        let (start, mut block) = (offset - offset % size as u64, vec![0; size]);
        let length = self.file.read_up_to(start, &mut block)?;
        if length <= (offset - start) as usize {
            return Err(self.damaged(address, "it is cut short"));
        }
        let (round, addresses) = (self.round, self.format.pages_from(self.format.address_of(start)?));
        for (address, bytes) in addresses.zip(block[..length.next_multiple_of(page_size)].chunks_exact(page_size)) {
            match self.pages.get_mut(&address) {
                Some(page) if page.round == round || *page.bytes == *bytes => page.round = round,
                _ => {
                    self.pages.insert(address, Page { bytes: bytes.into(), node: None, round });
                    self.cached_bytes += page_size;
                }
            }
        }
        Ok(())
    }

    pub fn bytes(&mut self, address: u32) -> Result<&[u8]> {
        Ok(&self.page(address)?.bytes)
    }

    pub fn node(&mut self, tag: &Tag, address: u32) -> Result<Arc<Node>> {
        if tag.format != self.format {
            return Err(self.damaged(0, "another program has changed its page size"));
        }
        let (codec, reader) = (self.codec, (tag.header, tag.definition.filler));
        let known = |page: &Page| match &page.node {
            Some((decoded_for, node)) if *decoded_for == reader && node.key_length == tag.definition.key_length => {
                Some(node.clone())
            }
            _ => None,
        };
        if let Some(node) = self.pages.get(&address).filter(|page| page.round == self.round).and_then(known) {
            return Ok(node);
        }
        let page = self.page(address)?;
        if let Some(node) = known(page) {
            return Ok(node);
        }
        let Some(node) = codec.decode(tag, &page.bytes).filter(|_| address != 0).map(Arc::new) else {
            return Err(self.damaged(address, "a page is not part of a tree"));
        };
        page.node = Some((reader, node.clone()));
        self.cached_bytes += node.keys.len() + 4 * node.len();
        Ok(node)
    }

    /// Where that many bytes of new pages go.
    pub fn extend(&mut self, bytes: usize) -> Result<u32> {
        let start = self.size.next_multiple_of(self.format.page_size() as u64);
        self.size = start + bytes as u64;
        self.format.address_of(self.size).and_then(|_| self.format.address_of(start))
    }

    /// Stages bytes past the end of the file, which nothing reads before the commit.
    pub fn stage_unread(&mut self, address: u32, bytes: Vec<u8>) {
        self.staged.push(Write { offset: self.format.offset_of(address), bytes, before: None });
    }

    /// Later reads see the page. The file gets it at the commit.
    pub fn stage(&mut self, tag: &Tag, address: u32, bytes: Vec<u8>, node: Option<Node>) -> Result<()> {
        let offset = self.format.offset_of(address);
        let is_new = self.seen.as_ref().is_some_and(|seen| offset >= seen.status.size);
        if is_new {
            self.cached_bytes += 4 * bytes.len();
        } else {
            self.page(address)?;
        }
        let node = node.map(|node| ((tag.header, tag.definition.filler), Arc::new(node)));
        let page = Page { bytes: bytes[..].into(), node, round: self.round };
        let before = self.pages.insert(address, page).map(|page| page.bytes.into());
        match self.staged.iter_mut().find(|write| write.offset == offset && write.bytes.len() == bytes.len()) {
            Some(write) => write.bytes = bytes,
            None => self.staged.push(Write { offset, bytes, before: before.filter(|_| !is_new) }),
        }
        self.next_generation();
        Ok(())
    }

    /// Stages a few bytes of a header.
    pub fn stage_field(&mut self, header: u32, at: usize, bytes: &[u8]) -> Result<()> {
        let page = &mut self.page(header)?.bytes;
        let before = Some(page[at..at + bytes.len()].to_vec());
        put(page, at, bytes);
        self.staged.push(Write { offset: self.format.offset_of(header) + at as u64, bytes: bytes.to_vec(), before });
        Ok(())
    }

    /// Writes what is staged, and counts the change. After a failure the file is as it was.
    pub fn commit(&mut self) -> Result<()> {
        if self.staged.is_empty() {
            return Ok(());
        }
        let outcome = self.write_staged();
        if outcome.is_err() {
            self.forget();
        }
        outcome
    }

    fn write_staged(&mut self) -> Result<()> {
        if self.counts_changes() && !(self.is_exclusive() && self.has_counted) {
            let mut start = self.bytes(0)?[..START_SIZE].to_vec();
            let counter = self.codec.count_change(&mut start);
            self.stage_field(0, counter.start, &start[counter])?;
        }
        let mut seen = self.seen.take().expect("an edit starts with a refresh");
        let mut writes = std::mem::take(&mut self.staged);
        // New pages go first: they are what a full disk refuses, and no page may point to one that is not there yet.
        writes.sort_by_key(|write| write.before.is_some());
        for (nth, write) in writes.iter().enumerate() {
            if let Err(error) = self.file.write_all(write.offset, &write.bytes) {
                for write in writes[..=nth].iter().rev() {
                    write.before.iter().for_each(|before| _ = self.file.write_all(write.offset, before));
                }
                _ = self.file.set_size(seen.status.size);
                return Err(error);
            }
        }
        self.has_counted = true;
        if self.is_exclusive() || !self.counts_changes() {
            seen.status.size = self.size;
        } else {
            seen.start.copy_from_slice(&self.bytes(0)?[..START_SIZE]);
            // The change is made. Without a status the cache just starts again.
            let Ok(status) = self.file.status() else { return Ok(()) };
            seen.status = status;
        }
        self.seen = Some(Seen { own_writes: self.file.write_count(), is_settled: false, ..seen });
        Ok(())
    }
}
