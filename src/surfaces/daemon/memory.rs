//! Keeps glibc's allocator from holding on to what a burst needed.

/// glibc would give each thread a heap of its own, and each would keep its peak.
/// Call it before the first thread is started.
pub fn share_heaps() {
    // SAFETY: it takes no pointer, and the process has one thread.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

/// Hands free pages back to the system.
pub fn release() {
    // SAFETY: it takes no pointer, and locks each heap that it trims.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
