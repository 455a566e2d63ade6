//! What happens when the library is loaded, and when its process forks or exits.

use std::panic::catch_unwind;

use apace_session::{forks, set_progress_callback};

use crate::boundary::floats;
use crate::handles;

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static AT_LOAD: extern "C" fn() = at_load;

/// Runs after the program's `atexit` handlers, even those that are older than a `dlopen`.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

unsafe extern "C" {
    #[cfg(not(target_os = "linux"))]
    safe fn atexit(handler: extern "C" fn()) -> i32;
    #[cfg(unix)]
    safe fn pthread_atfork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) -> i32;
}

#[cfg(windows)]
#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetModuleHandleExW(flags: u32, address: extern "C" fn(), module: &mut usize) -> i32;
}

extern "C" fn at_load() {
    // The library stays loaded, as the vendor's does, and as its threads need. On Linux a linker flag sees to that.
    #[cfg(windows)]
    {
        const PIN_BY_ADDRESS: u32 = 1 | 4;
        GetModuleHandleExW(PIN_BY_ADDRESS, at_load, &mut 0);
    }
    #[cfg(unix)]
    pthread_atfork(before_fork, in_parent, in_child);
    #[cfg(not(target_os = "linux"))]
    atexit(at_exit);
}

/// Writes pending records, as the vendor's library does. Nothing closes: the program's own cleanup may still follow.
extern "C" fn at_exit() {
    // Windows has ended the other threads by now.
    if cfg!(windows) {
        forks::go_on_alone();
    }
    _ = catch_unwind(|| {
        set_progress_callback(None);
        floats::guarded(handles::write_idle_tables);
    });
}

#[cfg(unix)]
extern "C" fn before_fork() {
    forks::begin();
}

#[cfg(unix)]
extern "C" fn in_parent() {
    forks::end();
}

#[cfg(unix)]
extern "C" fn in_child() {
    forks::end();
    forks::part_from_parent();
    _ = catch_unwind(handles::leave_parents_work);
}
