//! `apace shell`, `info`, `export` and `import`, run as a user runs them.

mod documented;
mod export;
mod import;
mod info;
mod shell;
mod site;
#[cfg(unix)]
mod terminal;
