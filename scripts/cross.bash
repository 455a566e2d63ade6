# shellcheck shell=bash
# Sourced by the scripts that build for another platform, or run Windows programs.

cache=${APACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/apace}
target_folder=$(realpath -m "${CARGO_TARGET_DIR:-target}")

# use_platform PLATFORM PROFILE: installs the platform's tools, sets up cargo for it, and sets `target` and `built`.
use_platform() {
    local platform=$1 profile=$2 flags glibc
    case $platform in
        win32) target=i686-win7-windows-gnu ;;
        win64) target=x86_64-win7-windows-gnu ;;
        linux64) target=x86_64-unknown-linux-gnu ;;
        linux-arm64) target=aarch64-unknown-linux-gnu ;;
        macos) target=aarch64-apple-darwin ;;
    esac
    local processor=${target%%-*} setting=${target//-/_}
    setting=CARGO_TARGET_${setting^^}

    case $platform in
        win32 | win64)
            scripts/install-packages "gcc-mingw-w64-${processor//_/-}"
            export "CC_${target//-/_}=$processor-w64-mingw32-gcc" "AR_${target//-/_}=$processor-w64-mingw32-ar"
            flags=--sysroot=$(scripts/rust-sysroot "$target")
            ;;
        linux64)
            glibc=$(old_glibc)
            flags="-Clink-arg=--sysroot=$glibc -Clink-arg=-B$glibc/usr/lib64"
            # This machine's libgcc_s needs a later glibc. The user's own is loaded in its place.
            flags+=" -Clink-arg=-Wl,--allow-shlib-undefined"
            ;;
        linux-arm64)
            scripts/install-packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
            export "CC_${target//-/_}=aarch64-linux-gnu-gcc" "AR_${target//-/_}=aarch64-linux-gnu-ar"
            export "${setting}_LINKER=aarch64-linux-gnu-gcc" "${setting}_RUNNER=qemu-aarch64 -L /usr/aarch64-linux-gnu"
            flags=--sysroot=$(scripts/rust-sysroot "$target")
            ;;
        macos) flags=--sysroot=$(scripts/rust-sysroot "$target" check) ;;
    esac
    # A set RUSTFLAGS would replace the flags of the target.
    unset RUSTFLAGS
    export "${setting}_RUSTFLAGS=$flags -Cdebuginfo=0 -Cstrip=symbols"
    # shellcheck disable=SC2034
    built=$target_folder/$target/${profile/#dev/debug}
}

# Prints the folder of glibc 2.17.
old_glibc() {
    local root=$cache/glibc-2.17/x86_64-conda-linux-gnu/sysroot
    [[ -d $root ]] || scripts/install-conda-package "$cache/glibc-2.17" sysroot_linux-64=2.17 || exit
    echo "$root"
}

use_wine() {
    scripts/install-packages wine wine64 wine32:i386
    # Without the debugger a crash ends its process at once; without Mono and Gecko a new prefix asks for nothing.
    export WINEDLLOVERRIDES='winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d' WINEDEBUG=-all
    # Wine's dbghelp crashes on a backtrace, which would hide the error behind it.
    export RUST_BACKTRACE=0
    export WINEPREFIX=${APACE_WINEPREFIX:-$cache/wine}
}
