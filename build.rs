//! Generates the exports from `spec/`, and tells the linker their names, ordinals and versions.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use abi_gen::linker::{self, Dll, SONAME};
use abi_gen::{Spec, header, shims};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=spec");
    let spec = Spec::load("spec")?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("exports.rs"), shims::rust(&spec))?;

    // OUT_DIR is PROFILE/build/PACKAGE/out, and the library lands in PROFILE.
    let beside_library = out.ancestors().nth(3).ok_or("OUT_DIR is not inside a target folder")?;
    fs::write(beside_library.join("ace.h"), header::header(&spec))?;

    match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "windows" => link_dll(&spec, &out, beside_library),
        "linux" => link_shared_object(&out, beside_library),
        _ => Ok(()),
    }
}

fn link_dll(spec: &Spec, out: &Path, beside_library: &Path) -> Result<()> {
    let dll = if env::var("CARGO_CFG_TARGET_POINTER_WIDTH")? == "32" { Dll::Ace32 } else { Dll::Ace64 };
    let path = out.join(dll.stem()).with_extension("def");
    fs::write(&path, linker::def_file(spec, dll))?;
    fs::write(beside_library.join(dll.stem()).with_extension("def"), linker::import_def_file(spec, dll))?;
    if env::var("CARGO_CFG_TARGET_ENV")? == "msvc" {
        link_arg(&format!("/DEF:{}", path.display()));
        return Ok(());
    }
    link_arg(&path.display().to_string());
    add_version_resource(dll, out)
}

fn add_version_resource(dll: Dll, out: &Path) -> Result<()> {
    fs::write(out.join("version.rc"), linker::version_resource(dll, &env::var("CARGO_PKG_VERSION")?))?;
    let processor = if dll == Dll::Ace32 { "i686" } else { "x86_64" };
    let tool = if cfg!(windows) { "windres".into() } else { format!("{processor}-w64-mingw32-windres") };
    let status = Command::new(&tool).current_dir(out).args(["version.rc", "-O", "coff", "-o", "version.o"]).status();
    if !status.map_err(|error| format!("cannot run {tool}: {error}"))?.success() {
        return Err(format!("{tool} failed").into());
    }
    link_arg(&out.join("version.o").display().to_string());
    Ok(())
}

fn link_shared_object(out: &Path, beside_library: &Path) -> Result<()> {
    let script = out.join("ace.map");
    fs::write(&script, linker::version_script())?;
    link_arg(&format!("-Wl,-soname,{SONAME}"));
    // Worker threads may outlive a `dlclose`.
    link_arg("-Wl,-z,nodelete");
    link_arg(&format!("-Wl,--version-script={}", script.display()));

    // GNU ld refuses a named version beside rustc's own script. Rust's lld is the default on x86-64 only.
    if env::var("CARGO_CFG_TARGET_ARCH")? != "x86_64" {
        let sysroot =
            String::from_utf8(Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout)?;
        link_arg("-fuse-ld=lld");
        link_arg(&format!("-B{}/lib/rustlib/{}/bin/gcc-ld", sysroot.trim(), env::var("HOST")?));
    }

    // A program linked with -lace asks the loader for the soname.
    let link = beside_library.join(SONAME);
    if !link.is_symlink() {
        #[cfg(unix)]
        if let Err(error) = std::os::unix::fs::symlink("libace.so", &link) {
            println!("cargo::warning=cannot link {} to libace.so: {error}", link.display());
        }
    }
    Ok(())
}

fn link_arg(argument: &str) {
    println!("cargo::rustc-cdylib-link-arg={argument}");
}
