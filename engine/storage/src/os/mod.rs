//! What differs between operating systems.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
pub(crate) mod windows;

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(windows)]
pub(crate) use windows::*;

/// To the second.
pub fn local_time() -> apace_value::Timestamp {
    use apace_value::{Date, Timestamp};
    let [year, month, day, hour, minute, second] = local_clock();
    let date = Date::from_ymd(year, month as u32, day as u32).unwrap_or(Date::BLANK);
    Timestamp::new(date, ((hour * 60 + minute) * 60 + second) * 1000)
}

/// The lowest address of this thread's stack, where the system tells it.
pub fn stack_end() -> Option<usize> {
    #[cfg(target_os = "linux")]
    {
        thread_local!(static END: Option<usize> = lowest_stack_address());
        END.with(|end| *end)
    }
    #[cfg(not(target_os = "linux"))]
    None
}
