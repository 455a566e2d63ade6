//! Checks any ACE library against recorded answers or against another library. `docs/testing.md` has the case format.
//!
//! A generator of calls or queries builds a [`Case`] with [`Case::new`], and gives it to [`Runner::run`] for one
//! library's answers or to [`Runner::diff`] for the first difference between two libraries.

mod case;
mod client;
mod compare;
mod expectations;
mod platform_answers;
mod queries;
mod record;
mod replay;
mod runner;
mod sequences;
pub mod site;
mod suite;
mod syntax;
mod worker;

pub use case::{Answer, Case, Step, load_cases};
pub use compare::{Difference, Outcome, totals};
pub use expectations::Expectations;
pub use platform_answers::PlatformAnswers;
pub use queries::{Consistency, check_queries, diff_queries, query_cases};
pub use record::record;
pub use replay::Replay;
pub use runner::Runner;
pub use sequences::{check_sequences, sequence};
pub use suite::Suite;
pub use worker::{WORKER_FLAG, serve};
