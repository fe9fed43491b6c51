//! The allocator. Most memory is taken on one thread and freed on another, which glibc and musl are slow at.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Returns freed memory to the system, which the allocator otherwise does only while it is in use.
pub fn trim() {
    // SAFETY: they take no pointers, and may be called on any thread.
    #[cfg(target_os = "linux")]
    unsafe {
        // Collecting does nothing on a thread that has only ever freed.
        libmimalloc_sys::mi_thread_init();
        libmimalloc_sys::mi_collect(true);
    }
}
