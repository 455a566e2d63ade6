//! Reading tables, on files that the tests build and on other programs' files.

mod any_adt;
mod any_bytes;
mod build;
mod dialects;
mod navigation;
mod real_files;
mod sharing;
mod untidy;
