//! Writing tables: faults, refusals, locks and freshness. The recorded cases cover the answers to each call.

mod faults;
mod refusals;
mod sharing;
mod stock;
