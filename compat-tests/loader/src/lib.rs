//! Loads any ACE library at run time, through `bindgen` bindings of the generated `ace.h`.
#![allow(unsafe_code)]

pub mod client;
mod dispatch;
pub mod server;

use std::env::{self, consts};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

pub use bindings::Ace;
pub use dispatch::{Argument, CallError, area, constant};

/// The header's types and constants, and [`Ace`], which has a function pointer for each of its functions.
#[allow(warnings, clippy::all)]
pub mod bindings {
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}

/// Loads a library for the rest of the process. Call it in a process made by [`child_command`].
pub fn load(library: &Path) -> Result<&'static Ace> {
    leave_network();
    load_in_place(library)
}

/// As [`load`], in a process that has called [`leave_network`].
pub fn load_in_place(library: &Path) -> Result<&'static Ace> {
    // SAFETY: the user vouches that the file is an ACE library; if not, only this child process suffers.
    let ace = unsafe { Ace::new(library) }.with_context(|| format!("cannot load {}", library.display()))?;
    Ok(Box::leak(Box::new(ace)))
}

/// Keeps a library from searching the network, unless it is to use a server. Only a privileged Linux process can do so.
pub fn leave_network() {
    #[cfg(target_os = "linux")]
    if env::var_os(server::MAPPING).is_none() {
        // SAFETY: the call takes no pointer, and changes nothing when it is refused.
        unsafe { libc::unshare(libc::CLONE_NEWNET) };
    }
}

/// A command for `program` in which `library` finds the engine and collation files that lie beside it.
pub fn child_command(program: &Path, library: &Path) -> Result<Command> {
    let folder = library.parent().with_context(|| format!("{} is not a library", library.display()))?;
    let search_path = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
    let inherited = env::var_os(search_path);
    let folders = [folder.to_owned()].into_iter().chain(inherited.iter().flat_map(env::split_paths));
    let mut command = Command::new(program);
    command.env(search_path, env::join_paths(folders)?).env("ADSPATH", folder);
    Ok(command)
}

/// The Apace library that cargo built for the running test or program.
pub fn built_library() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let folder = program.parent().context("the program is in no folder")?;
    // Cargo refreshes the copy above `deps` only when the library itself is asked for.
    let deps = if folder.ends_with("deps") { folder.to_owned() } else { folder.join("deps") };
    Ok(deps.join(format!("{}ace{}", consts::DLL_PREFIX, consts::DLL_SUFFIX)))
}

/// The vendor's library in the folder that `ACE_VENDOR_DIR` names, if that is set.
pub fn vendor_library() -> Result<Option<PathBuf>> {
    let name = if cfg!(windows) { format!("ace{}.dll", usize::BITS) } else { "libace.so".to_owned() };
    let folder = env::var_os("ACE_VENDOR_DIR").filter(|folder| !folder.is_empty());
    Ok(folder.map(|folder| std::path::absolute(Path::new(&folder).join(name))).transpose()?)
}
