//! GMP's memory. Left to itself, GMP aborts when it gets none.

use std::alloc::{self, Layout};
use std::ffi::c_void;

use gmp_mpfr_sys::gmp;

/// Makes GMP use Rust's global allocator. Call it first in `main`, before there is any integer or
/// any other thread.
pub fn share_allocator_with_gmp() {
    // SAFETY: GMP holds no block yet, and these keep to its contract.
    unsafe { gmp::set_memory_functions(Some(allocate), Some(reallocate), Some(free)) }
}

/// GMP asks for no empty block, and says how large each one is when it gives it back.
fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, align_of::<u128>()).expect("GMP limits an integer's size")
}

fn granted(block: *mut u8, bytes: usize) -> *mut c_void {
    if block.is_null() { alloc::handle_alloc_error(layout(bytes)) } else { block.cast() }
}

extern "C" fn allocate(bytes: usize) -> *mut c_void {
    // SAFETY: the size is not zero.
    granted(unsafe { alloc::alloc(layout(bytes)) }, bytes)
}

unsafe extern "C" fn reallocate(block: *mut c_void, old: usize, new: usize) -> *mut c_void {
    // SAFETY: the block came from these functions with the old size, and the new is not zero.
    granted(unsafe { alloc::realloc(block.cast(), layout(old), new) }, new)
}

unsafe extern "C" fn free(block: *mut c_void, bytes: usize) {
    // SAFETY: the block came from these functions with this size.
    unsafe { alloc::dealloc(block.cast(), layout(bytes)) }
}
