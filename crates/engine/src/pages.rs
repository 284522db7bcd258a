//! The engine's large vectors, and prefetching into them. This is all of the engine's `unsafe`.
//!
//! On Linux a large vector is a mapping of its own, on huge pages. Random access then rarely misses
//! the TLB, growing it copies nothing, and dropping it lowers the resident size at once, which a
//! general allocator does not promise. `docs/architecture.md` has the measured gains.
#![allow(unsafe_code)]

/// A vector that may grow large.
pub type BigVec<T> = allocator_api2::vec::Vec<T, Pages>;

pub fn big_vec<T>(capacity: usize) -> BigVec<T> {
    BigVec::with_capacity_in(capacity, Pages)
}

/// `extend_from_slice`, which this kind of vector would do a byte at a time.
#[inline]
pub fn append(vec: &mut BigVec<u8>, bytes: &[u8]) {
    vec.reserve(bytes.len());
    vec.spare_capacity_mut()[..bytes.len()].write_copy_of_slice(bytes);
    // SAFETY: the line above has initialised that many bytes past the end.
    unsafe { vec.set_len(vec.len() + bytes.len()) };
}

/// Starts to load the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no register.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

#[cfg(not(target_os = "linux"))]
pub use allocator_api2::alloc::Global as Pages;
#[cfg(target_os = "linux")]
pub use linux::Pages;

#[cfg(target_os = "linux")]
mod linux {
    use std::alloc::Layout;
    use std::ptr::{self, NonNull};

    use allocator_api2::alloc::{AllocError, Allocator, Global};

    const SMALLEST_MAPPING: usize = 256 << 10;
    const SMALLEST_PAGE: usize = 4096;
    const HUGE_PAGE: usize = 2 << 20;

    type Allocation = Result<NonNull<[u8]>, AllocError>;

    #[derive(Clone, Copy, Default)]
    pub struct Pages;

    /// The length of the mapping for `layout`, or `None` if the global allocator serves it.
    fn mapping_len(layout: Layout) -> Option<usize> {
        // The kernel aligns a mapping to huge pages when its length is a multiple of them.
        let unit = if layout.size() >= HUGE_PAGE { HUGE_PAGE } else { SMALLEST_PAGE };
        (layout.size() >= SMALLEST_MAPPING && layout.align() <= SMALLEST_PAGE)
            .then(|| layout.size().next_multiple_of(unit))
    }

    fn adopt(mapping: *mut libc::c_void, len: usize, layout: Layout) -> Allocation {
        let start = NonNull::new(mapping.cast()).filter(|_| mapping != libc::MAP_FAILED).ok_or(AllocError)?;
        // SAFETY: the range is ours, and the advice changes no content. A refusal only costs speed.
        unsafe { libc::madvise(mapping, len, libc::MADV_HUGEPAGE) };
        Ok(NonNull::slice_from_raw_parts(start, layout.size()))
    }

    impl Pages {
        /// # Safety
        /// `start` must come from this allocator, with the layout `old`.
        unsafe fn resize(self, start: NonNull<u8>, old: Layout, new: Layout) -> Allocation {
            if let (Some(old_len), Some(new_len)) = (mapping_len(old), mapping_len(new)) {
                // SAFETY: `start` is a whole mapping of `old_len` bytes, which the caller gives up.
                let moved =
                    unsafe { libc::mremap(start.as_ptr().cast(), old_len, new_len, libc::MREMAP_MAYMOVE) };
                return adopt(moved, new_len, new);
            }
            let copy = self.allocate(new)?;
            // SAFETY: the two blocks are distinct, and each has at least the bytes copied.
            unsafe {
                copy.cast().copy_from_nonoverlapping(start, old.size().min(new.size()));
                self.deallocate(start, old);
            }
            Ok(copy)
        }
    }

    // SAFETY: a block stays valid until it is freed or resized. The size reported is the size asked
    // for, so the layout that comes back with a block tells whether it is a mapping.
    unsafe impl Allocator for Pages {
        fn allocate(&self, layout: Layout) -> Allocation {
            let Some(len) = mapping_len(layout) else { return Global.allocate(layout) };
            let (access, kind) =
                (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: a new anonymous mapping at an address of the kernel's choice overlaps nothing.
            adopt(unsafe { libc::mmap(ptr::null_mut(), len, access, kind, -1, 0) }, len, layout)
        }

        unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
            // SAFETY: the caller passes a block of ours with its layout, and uses it no more.
            unsafe {
                match mapping_len(layout) {
                    Some(len) => _ = libc::munmap(start.as_ptr().cast(), len),
                    None => Global.deallocate(start, layout),
                }
            }
        }

        unsafe fn grow(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Allocation {
            // SAFETY: the caller's promise is the one that `resize` needs.
            unsafe { self.resize(start, old, new) }
        }

        unsafe fn shrink(&self, start: NonNull<u8>, old: Layout, new: Layout) -> Allocation {
            // SAFETY: the caller's promise is the one that `resize` needs.
            unsafe { self.resize(start, old, new) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_survives_growing_and_shrinking_across_the_thresholds() {
        let mut numbers = big_vec(0);
        (0..3_000_000u32).for_each(|n| numbers.push(n));
        for len in [3_000_000, 600_000, 100_000, 10, 0] {
            numbers.truncate(len as usize);
            numbers.shrink_to_fit();
            assert!(numbers.iter().copied().eq(0..len));
        }
    }
}
