//! `apace serve` as programs and managers meet it: each test starts a server on the loopback address.
#![cfg(unix)]

mod access;
mod faults;
mod finding;
mod limits;
mod management;
mod shares;
mod sharing;
mod site;
