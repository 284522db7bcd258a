//! In a binary of its own, because it replaces the allocator.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use quern::Runner;
use quern::prelude::*;

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

// SAFETY: every call goes to the system's allocator unchanged. Growing is `alloc` and `dealloc`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the contract of `alloc`.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the contract of `dealloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations of emitting 300 keys a thousand times over, once they are known.
fn allocations<K: Key>(emit: fn(&str, &mut Emitter<K, u64>) -> Result) -> u64 {
    let plan = |job: &Job| {
        let emit_often = move |line: &str, out: &mut Emitter<K, u64>| {
            let mut emit_all =
                |times| (0..times).try_for_each(|_| line.split(' ').try_for_each(|word| emit(word, out)));
            emit_all(2)?;
            let before = ALLOCATIONS.get();
            emit_all(1000)?;
            out.count("allocations", ALLOCATIONS.get() - before);
            Ok(())
        };
        job.read::<str>("input").map(emit_often).sum().discard()
    };
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, Vec::from_iter((1..=300).map(|len| "k".repeat(len))).join(" ")).unwrap();
    Runner::new(plan).bind("input", input.path().to_str().unwrap()).run().unwrap().counters["allocations"]
}

#[test]
fn emitting_a_known_borrowed_key_allocates_nothing() {
    assert_eq!(allocations(|word, out| out.emit(word, 1)), 0);
    assert_eq!(allocations(|word, out| out.emit((word, 7u32), 1)), 0);
    assert_eq!(allocations(|word, out| out.emit(word.as_bytes(), 1)), 0);
}

#[test]
fn the_counter_sees_a_key_that_is_copied() {
    assert_eq!(allocations(|word, out| out.emit(std::hint::black_box(word.to_owned()), 1)), 300_000);
}
