//! The table behind handles. A handle is a slot's index and a generation, so a stale or wild one finds nothing.
//! Slots never move, and each has its own lock: using a handle touches nothing that another handle uses.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use apace_session::forks::{self, ProcessWide};
use spin::mutex::{SpinMutex, SpinMutexGuard};

const INDEX_BITS: u32 = 18;
pub const CAPACITY: usize = 1 << INDEX_BITS;
/// Handles stay positive as signed 32-bit integers, which is how some clients keep them.
const GENERATIONS: usize = (1 << (31 - INDEX_BITS)) - 1;
const BLOCK: usize = 256;
/// A freed slot waits behind this many others, so a handle's value returns only after two million more.
const QUARANTINE: usize = 255;

/// Most calls take less, so a thread that waits for a handle sleeps only after this.
const SHORT_WAIT: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// It holds `Some`. Unlocking is a plain store, which halves the cost of a getter's lock, and so wakes nobody.
pub type Guard<'a, T> = SpinMutexGuard<'a, Option<T>>;

pub struct Slots<T> {
    blocks: [OnceLock<Box<[Slot<T>]>>; CAPACITY / BLOCK],
    free: ProcessWide<Free>,
}

/// Aligned so that two threads' slots share no cache line.
#[repr(align(64))]
struct Slot<T> {
    /// The handle in the low half and its owner in the high half, or 0. Listing reads this and takes no slot's lock.
    label: AtomicU64,
    value: SpinMutex<Option<T>>,
}

struct Free {
    used: usize,
    /// The last handle of each freed slot, oldest first.
    retired: VecDeque<usize>,
}

impl<T> Slots<T> {
    pub const fn new() -> Self {
        Self {
            blocks: [const { OnceLock::new() }; CAPACITY / BLOCK],
            free: ProcessWide::new(Free { used: 0, retired: VecDeque::new() }),
        }
    }

    /// `None` when every slot is taken.
    pub fn insert(&self, owner: usize, value: T) -> Option<usize> {
        let _delay = forks::delay();
        let previous = {
            let mut free = self.free.lock();
            if free.retired.len() > QUARANTINE || free.used == CAPACITY {
                free.retired.pop_front()?
            } else {
                free.used += 1;
                free.used - 1
            }
        };
        let index = previous % CAPACITY;
        let handle = (previous / CAPACITY % GENERATIONS + 1) * CAPACITY + index;
        let empty = |_| Slot { label: AtomicU64::new(0), value: SpinMutex::new(None) };
        let slot = &self.blocks[index / BLOCK].get_or_init(|| (0..BLOCK).map(empty).collect())[index % BLOCK];
        let mut guard = slot.wait();
        *guard = Some(value);
        slot.label.store((owner as u64) << 32 | handle as u64, Ordering::Release);
        Some(handle)
    }

    #[inline(always)]
    pub fn lock(&self, handle: usize) -> Option<Guard<'_, T>> {
        // A stale handle must not make its slot's next one look busy.
        let slot = self.slot(handle).filter(|slot| slot.holds(handle))?;
        let guard = slot.value.try_lock().or_else(|| slot.wait_unless_called_back())?;
        // It may have been closed meanwhile.
        slot.holds(handle).then_some(guard)
    }

    /// As [`Self::lock`], but `None` too while the handle is in use.
    pub fn try_lock(&self, handle: usize) -> Option<Guard<'_, T>> {
        let slot = self.slot(handle)?;
        slot.value.try_lock().filter(|_| slot.holds(handle))
    }

    /// Ends the handle without touching its value. The slot is never used again.
    #[cfg(unix)]
    pub fn abandon(&self, handle: usize) {
        self.slot(handle).inspect(|slot| slot.label.store(0, Ordering::Release));
    }

    pub fn remove(&self, handle: usize) -> Option<T> {
        let mut guard = self.lock(handle)?;
        self.slot(handle)?.label.store(0, Ordering::Release);
        self.free.lock().retired.push_back(handle);
        guard.take()
    }

    pub fn owner(&self, handle: usize) -> Option<usize> {
        let label = self.slot(handle)?.label.load(Ordering::Acquire);
        (label != 0 && label as u32 as usize == handle).then_some((label >> 32) as usize)
    }

    pub fn owned_by(&self, owner: usize) -> Vec<usize> {
        let slots = self.blocks.iter().filter_map(OnceLock::get).flatten();
        let labels = slots.map(|slot| slot.label.load(Ordering::Acquire));
        labels.filter(|&label| label != 0 && label >> 32 == owner as u64).map(|label| label as u32 as usize).collect()
    }

    #[inline(always)]
    fn slot(&self, handle: usize) -> Option<&Slot<T>> {
        let index = handle % CAPACITY;
        self.blocks[index / BLOCK].get()?.get(index % BLOCK)
    }
}

impl<T> Slot<T> {
    #[cold]
    fn wait_unless_called_back(&self) -> Option<Guard<'_, T>> {
        // The holder may be the very call that is calling back.
        (!apace_session::is_in_callback()).then(|| self.wait())
    }

    fn wait(&self) -> Guard<'_, T> {
        let mut since = None;
        loop {
            if let Some(guard) = self.value.try_lock() {
                return guard;
            }
            match since.get_or_insert_with(Instant::now).elapsed() {
                waited if waited < SHORT_WAIT => std::thread::yield_now(),
                waited => std::thread::sleep((waited / 8).min(LONGEST_PAUSE)),
            }
        }
    }

    #[inline(always)]
    fn holds(&self, handle: usize) -> bool {
        handle != 0 && self.label.load(Ordering::Acquire) as u32 as usize == handle
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_handle_never_finds_its_slots_next_value() {
        let slots = Slots::new();
        let stale = slots.insert(0, 0).unwrap();
        slots.remove(stale);
        let mut reuses = 0;
        for value in 1..2000 {
            let handle = slots.insert(0, value).unwrap();
            reuses += usize::from(handle % CAPACITY == stale % CAPACITY);
            assert!(slots.lock(stale).is_none());
            assert_eq!(slots.remove(handle), Some(value));
        }
        assert!(reuses > 0);
    }

    #[test]
    fn wild_values_find_nothing() {
        let slots = Slots::new();
        let handle = slots.insert(0, ()).unwrap();
        for wild in [0, 1, handle + 1, handle + CAPACITY, handle | 1 << (usize::BITS - 1), usize::MAX] {
            assert!(slots.lock(wild).is_none() && slots.owner(wild).is_none(), "{wild:#x}");
        }
    }

    #[test]
    fn a_full_table_refuses_and_its_handles_fit_31_bits() {
        let slots = Slots::new();
        let last = (0..CAPACITY).map(|_| slots.insert(0, ()).unwrap()).last().unwrap();
        assert_eq!(slots.insert(0, ()), None);
        (0..=GENERATIONS).fold(last, |handle, _| {
            slots.remove(handle).unwrap();
            let next = slots.insert(0, ()).unwrap();
            assert!((CAPACITY..1 << 31).contains(&next));
            next
        });
    }

    #[test]
    fn threads_take_turns_with_one_handle() {
        let slots = Slots::new();
        let handle = slots.insert(0, 0).unwrap();
        let add = || (0..5000).for_each(|_| *slots.lock(handle).unwrap().as_mut().unwrap() += 1);
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(add))));
        assert_eq!(slots.remove(handle), Some(20_000));
    }

    #[test]
    fn a_busy_handle_holds_up_no_other() {
        let slots = Slots::new();
        let busy = slots.insert(1, 'a').unwrap();
        let _in_use = slots.lock(busy);
        let other = slots.insert(2, 'b').unwrap();
        assert_eq!((slots.owned_by(1), slots.owned_by(2)), (vec![busy], vec![other]));
        assert_eq!(slots.remove(other), Some('b'));
    }
}
