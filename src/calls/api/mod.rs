//! One safe function for each implemented export, in a module for each file of `spec/functions`.

pub mod callback;
pub mod connection;
pub mod dbcapi;
pub mod dictionary;
pub mod encryption;
pub mod error;
pub mod expression;
pub mod field;
pub mod filter;
pub mod index;
pub mod lock;
pub mod management;
pub mod misc;
pub mod navigation;
pub mod record;
pub mod settings;
pub mod sql;
pub mod table;
pub mod transaction;
