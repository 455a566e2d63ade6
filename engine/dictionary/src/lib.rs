//! Internal to Apace: data dictionaries, their files and their security. `docs/formats/dictionary.md` has the formats.
//!
//! A [`Model`] is a dictionary at one moment. [`Dictionary::change`] lends one for changing, and stores what differs.

mod dictionary;
mod login;
mod model;
mod object;
mod paths;
mod properties;
mod property_lists;
mod replication;
mod rights;
mod routines;
mod rows;
mod security;
pub mod slot;
mod slots;
mod summaries;
mod tables;

pub use dictionary::{Dictionary, change_count};
pub use login::{ADMINISTRATOR, Proof};
pub use model::Model;
pub use object::{DATABASE, Id, Kind, Object, shown};
pub use paths::{relative_path, resolved_path};
pub use properties::{Definition, Property};
pub use rights::{ADMINS, COLUMN_RIGHTS, PUBLIC, ROLES, Rights, Target, User};
pub use routines::{Body, Function, Procedure, Trigger};
pub use security::path_beside as security_path;
pub use tables::{Relation, Rule};
