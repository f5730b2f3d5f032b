//! The system's allocator, with two habits that suit an optimiser.
//!
//! Passes make and drop millions of small tables, so each thread keeps the blocks that it frees and hands them
//! out again. A huge function's tables would be mapped, faulted in and unmapped by every pass, so the heap
//! keeps those too. `docs/benchmarks.md` has the gain, and why this is not a ready-made allocator.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// Small blocks come in sizes this far apart, and are aligned to it.
const STEP: usize = 16;
const SHELVES: usize = 128;
/// A thread that holds more free bytes than this gives them all back.
const MOST_KEPT: usize = 128 << 10;
/// A block this large shows that the program is huge.
const HUGE: usize = 6 << 20;

/// A faster allocator for programs that run passes:
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: quad_driver::Allocator = quad_driver::Allocator;
/// # assert_eq!(vec![1, 2].len(), 2);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Allocator;

/// One size of small block.
#[derive(Clone, Copy, PartialEq)]
struct Shelf(usize);

impl Shelf {
    #[inline]
    fn of(layout: Layout) -> Option<Shelf> {
        let index = (layout.size() + 7) / STEP;
        (index < SHELVES && layout.align() <= STEP).then_some(Shelf(index.max(1)))
    }

    /// With the eight bytes that glibc adds, these sizes waste nothing.
    #[inline]
    fn layout(self) -> Layout {
        Layout::from_size_align(self.0 * STEP + 8, STEP).expect("the size is small")
    }
}

/// The free blocks of one thread.
///
/// Invariant: each shelf is null or a block from [`System`], with that shelf's layout, that nobody else holds
/// and whose first word is again null or such a block.
struct Store {
    shelves: [Cell<*mut u8>; SHELVES],
    bytes: Cell<usize>,
}

thread_local! {
    static STORE: Store = const { Store { shelves: [const { Cell::new(ptr::null_mut()) }; SHELVES], bytes: Cell::new(0) } };
}

impl Store {
    #[inline]
    fn take(&self, shelf: Shelf) -> Option<*mut u8> {
        let block = Some(self.shelves[shelf.0].get()).filter(|block| !block.is_null())?;
        // SAFETY: by the invariant, the block starts with the link to the next.
        self.shelves[shelf.0].set(unsafe { block.cast::<*mut u8>().read() });
        self.bytes.set(self.bytes.get() - shelf.layout().size());
        Some(block)
    }

    /// # Safety
    ///
    /// `block` is from [`System`], with the layout of `shelf`, and the caller gives it up.
    #[inline]
    unsafe fn keep(&self, shelf: Shelf, block: *mut u8) {
        // SAFETY: every shelf's blocks have the room and the alignment for a pointer.
        unsafe { block.cast::<*mut u8>().write(self.shelves[shelf.0].replace(block)) };
        self.bytes.set(self.bytes.get() + shelf.layout().size());
        if self.bytes.get() > MOST_KEPT {
            self.empty();
        }
    }

    #[cold]
    fn empty(&self) {
        for shelf in (0..SHELVES).map(Shelf) {
            while let Some(block) = self.take(shelf) {
                // SAFETY: by the invariant, it came from there with this layout.
                unsafe { System.dealloc(block, shelf.layout()) };
            }
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.empty();
    }
}

// SAFETY: every block comes from `System`, with its shelf's layout if it has a shelf, which is at least as large
// and as aligned as what was asked for, and else with the layout that was asked for. A thread-local's own
// bookkeeping never goes through the global allocator.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(shelf) = Shelf::of(layout) else {
            notice(layout.size());
            return unsafe { System.alloc(layout) };
        };
        let kept = STORE.try_with(|store| store.take(shelf)).ok().flatten();
        kept.unwrap_or_else(|| unsafe { System.alloc(shelf.layout()) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(shelf) = Shelf::of(layout) else { return unsafe { System.dealloc(block, layout) } };
        if STORE.try_with(|store| unsafe { store.keep(shelf, block) }).is_err() {
            unsafe { System.dealloc(block, shelf.layout()) };
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if Shelf::of(layout).is_none() {
            notice(layout.size());
            return unsafe { System.alloc_zeroed(layout) };
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        let new = unsafe { Layout::from_size_align_unchecked(size, old.align()) };
        match (Shelf::of(old), Shelf::of(new)) {
            (None, None) => {
                notice(size);
                unsafe { System.realloc(block, old, size) }
            }
            (before, after) if before == after => block,
            _ => {
                let moved = unsafe { self.alloc(new) };
                if !moved.is_null() {
                    unsafe { moved.copy_from_nonoverlapping(block, old.size().min(size)) };
                    unsafe { self.dealloc(block, old) };
                }
                moved
            }
        }
    }
}

#[inline]
fn notice(size: usize) {
    if size >= HUGE {
        keep_large_blocks();
    }
}

/// Tells glibc to take all that it can from its heap, and never to shrink that.
#[cold]
fn keep_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, i32::MAX)] {
        // SAFETY: this only changes where later blocks come from.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

#[test]
fn blocks_are_aligned_and_apart_and_keep_their_contents() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut held: Vec<(*mut u8, Layout, u8)> = Vec::new();
    let holds =
        |block, size, byte| unsafe { std::slice::from_raw_parts(block, size) }.iter().all(|&it| it == byte);
    for step in 0..20_000 {
        let (most, byte) = (random.choice([32, 2100, 9000]).unwrap(), random.u8(1..));
        let size = random.usize(1..most);
        // Growing and shrinking in long waves overfills the store.
        let (block, layout) = if held.is_empty() || random.u8(..8) < [6, 1][step / 2000 % 2] {
            let layout = Layout::from_size_align(size, 1 << random.u8(..7)).unwrap();
            let block = unsafe { Allocator.alloc_zeroed(layout) };
            assert!(holds(block, size, 0));
            (block, layout)
        } else {
            let (block, old, byte) = held.swap_remove(random.usize(..held.len()));
            assert!(holds(block, old.size(), byte));
            if random.bool() {
                unsafe { Allocator.dealloc(block, old) };
                continue;
            }
            let block = unsafe { Allocator.realloc(block, old, size) };
            assert!(holds(block, size.min(old.size()), byte));
            (block, Layout::from_size_align(size, old.align()).unwrap())
        };
        assert_eq!(block.addr() % layout.align(), 0);
        unsafe { block.write_bytes(byte, size) };
        held.push((block, layout, byte));
        assert!(STORE.with(|store| store.bytes.get()) <= MOST_KEPT);
    }
    // Any thread may free a block.
    let held: Vec<_> =
        held.into_iter().map(|(block, layout, _)| (block.expose_provenance(), layout)).collect();
    let free =
        |(address, layout)| unsafe { Allocator.dealloc(ptr::with_exposed_provenance_mut(address), layout) };
    std::thread::spawn(move || held.into_iter().for_each(free)).join().unwrap();
}
