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
const MOST_KEPT: usize = 256 << 10;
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
