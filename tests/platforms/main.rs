//! The library inside other people's programs, which are the C files in `programs/`.
//!
//! The ignored tests need the output of `scripts/dist` in `APACE_DIST`. `scripts/test-platforms` runs them.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

/// Makes a test of each function for each of the platforms.
macro_rules! tests_on {
    (linux: $($name:ident),+) => {
        mod linux {
            $(#[test]
            fn $name() {
                super::$name(crate::site::Platform::Linux);
            })+
        }
    };
    (windows: $($name:ident),+) => {
        tests_on!(win32 Win32: $($name),+);
        tests_on!(win64 Win64: $($name),+);
    };
    ($module:ident $platform:ident: $($name:ident),+) => {
        mod $module {
            $(#[test]
            #[ignore = "run by scripts/test-platforms"]
            fn $name() {
                super::$name(crate::site::Platform::$platform);
            })+
        }
    };
}

mod archives;
mod dlls;
mod guest;
mod linked;
mod site;
