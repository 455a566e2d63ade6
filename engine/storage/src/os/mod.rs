//! What differs between operating systems.

#[cfg(unix)]
mod open_file;
pub(crate) mod own_files;
#[cfg(unix)]
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub(crate) mod windows_language;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
#[cfg(unix)]
pub(crate) use {open_file::*, system::has_reliable_stamps};

/// To the second.
pub fn local_time() -> apace_value::Timestamp {
    use apace_value::{Date, Timestamp};
    let [year, month, day, hour, minute, second] = local_clock();
    let date = Date::from_ymd(year, month as u32, day as u32).unwrap_or(Date::BLANK);
    Timestamp::new(date, ((hour * 60 + minute) * 60 + second) * 1000)
}

/// The lowest address of this thread's stack, where the system tells it.
pub fn stack_end() -> Option<usize> {
    #[cfg(unix)]
    {
        thread_local!(static END: Option<usize> = system::lowest_stack_address());
        END.with(|end| *end)
    }
    #[cfg(windows)]
    lowest_stack_address()
}

/// glibc keeps the free pages in the middle of each of its heaps, and threads that come and go leave ever more.
#[allow(unsafe_code)]
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Linux often queues a new thread behind its maker, though another processor is idle. This moves it there.
#[allow(unsafe_code)]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn move_to_another_processor(thread: &std::thread::JoinHandle<()>) {
    #[cfg(target_os = "linux")]
    // SAFETY: the sets are plain data of the size given, and the handle keeps the thread's identity valid.
    unsafe {
        let thread = std::os::unix::thread::JoinHandleExt::as_pthread_t(thread);
        let (size, mut allowed) = (size_of::<libc::cpu_set_t>(), std::mem::zeroed());
        if let Ok(own @ ..1024) = usize::try_from(libc::sched_getcpu())
            && libc::sched_getaffinity(0, size, &mut allowed) == 0
        {
            let mut others = allowed;
            libc::CPU_CLR(own, &mut others);
            libc::pthread_setaffinity_np(thread, size, &others);
            libc::pthread_setaffinity_np(thread, size, &allowed);
        }
    }
}
