//! A connection's data dictionary, as its user may see and change it.

mod adopt;
mod constraints;
mod definitions;
mod deploy;
mod grants;
mod hooks;
pub(crate) mod index_files;
mod integrity;
mod links;
mod listings;
mod objects;
mod procedure_columns;
mod procedures;
mod properties;
mod relations;
mod relocation;
mod routines;
mod running;
mod structure;
mod system_columns;
mod system_tables;
mod tables;
mod triggers;
mod users;
mod validation;
mod view_hooks;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub use adopt::{Adoption, Holder};
use apace_dictionary::{ADMINISTRATOR, DATABASE, Dictionary, Id, Model, Object, Proof, Target, User};
pub use apace_dictionary::{Body, Kind, Procedure, Trigger};
use apace_table::NewDatabase;
use apace_value::ace::*;
use apace_value::{Error, Result};
pub use deploy::Deployment;
pub use grants::Subject;
pub use links::NewLink;
pub(crate) use procedure_columns::no_procedure_columns;
pub(crate) use procedures::system_procedure;
pub use properties::Address;
pub use relations::NewRelation;
pub use tables::{AddedTable, free_table};
pub use validation::Validation;

use crate::{ConnectOptions, Connection, paths};

/// The rights that bind only in a dictionary that verifies rights.
const DATA_RIGHTS: u32 = ADS_PERMISSION_READ
    | ADS_PERMISSION_UPDATE
    | ADS_PERMISSION_INSERT
    | ADS_PERMISSION_DELETE
    | ADS_PERMISSION_EXECUTE
    | ADS_PERMISSION_LINK_ACCESS;

/// What a connection keeps of its dictionary.
pub(crate) struct Login {
    dictionary: Dictionary,
    user: User,
    /// As they were given, for the links that log in as the same user.
    name: Vec<u8>,
    password: Mutex<Vec<u8>>,
    enforces_integrity: AtomicBool,
    fires_triggers: AtomicBool,
    links: Mutex<Vec<links::Link>>,
}

impl Login {
    pub fn new(path: &Path, name: &[u8], proof: Proof) -> Result<Self> {
        let dictionary = Dictionary::open(path)?;
        let user = dictionary.read()?.log_in(name, proof)?;
        let password = if let Proof::Password(password) = proof { password.to_vec() } else { Vec::new() };
        Ok(Self {
            dictionary,
            user,
            name: name.to_vec(),
            password: password.into(),
            enforces_integrity: true.into(),
            fires_triggers: true.into(),
            links: Mutex::default(),
        })
    }

    pub fn path(&self) -> &Path {
        self.dictionary.path()
    }
}

#[derive(Clone)]
pub struct Database {
    connection: Connection,
    login: Arc<Login>,
    is_privileged: bool,
    /// The rights that it lacks all the same, because its user lacks them on the view that it serves.
    withheld: u32,
}

impl Connection {
    pub fn database(&self) -> Result<Database> {
        let free =
            || Error::new(AE_INVALID_DICTIONARY_HANDLE, "The connection is to a folder, not to a data dictionary.");
        Ok(Database {
            connection: self.clone(),
            login: self.login().ok_or_else(free)?.clone(),
            is_privileged: false,
            withheld: 0,
        })
    }

    /// Makes a dictionary, and logs in as its administrator.
    pub fn create_dictionary(options: ConnectOptions) -> Result<Self> {
        let ConnectOptions { path, password, description, encrypts_dictionary: is_encrypted, .. } = &options;
        options.check_server()?;
        let path = create(Path::new(""), &NewDatabase { path, password, description, is_encrypted: *is_encrypted })?;
        Self::open(ConnectOptions { path: paths::to_client(&path), user: ADMINISTRATOR.into(), ..options })
    }
}

/// Gives the dictionary's whole path.
pub(crate) fn create(folder: &Path, new: &NewDatabase) -> Result<std::path::PathBuf> {
    if new.is_encrypted {
        return Err(Error::new(AE_NOT_IMPLEMENTED, "Apace makes no encrypted dictionaries."));
    }
    let mut path = paths::absolute(&folder.join(paths::from_client(new.path)))?;
    if !is_dictionary_path(&path) {
        path.add_extension("add");
    }
    Dictionary::create(&path, new.description, new.password).map(|()| path)
}

pub(crate) fn is_dictionary_path(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("add"))
}

fn denied(what: impl std::fmt::Display) -> Error {
    Error::new(AE_PERMISSION_DENIED, format!("The user lacks the right to {what}."))
}

impl Database {
    /// The same dictionary with every right: for what the dictionary itself does on a user's behalf.
    pub(crate) fn privileged(&self) -> Self {
        Self { is_privileged: true, withheld: 0, ..self.clone() }
    }

    /// As it is now.
    pub(crate) fn model(&self) -> Result<Arc<Model>> {
        self.login.dictionary.read()
    }

    /// The change checks its own rights.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Model) -> Result<T>) -> Result<T> {
        self.login.dictionary.change(change)
    }

    fn user(&self) -> User {
        if self.is_privileged { User::Administrator } else { self.login.user }
    }

    pub(crate) fn user_name(&self) -> Vec<u8> {
        if self.login.user == User::Anonymous { b"Anonymous".to_vec() } else { self.login.name.clone() }
    }

    /// The user's `ADS_PERMISSION_` bits on an object.
    pub(crate) fn held(&self, model: &Model, id: Id) -> u32 {
        let unverified = if model.verifies_rights() { 0 } else { DATA_RIGHTS };
        (model.rights(self.user(), Target::Object(id)).held | unverified)
            & !self.withheld
            & model.possible_rights(Target::Object(id))
    }

    /// Fails unless the user has that right on the object.
    pub(crate) fn require(&self, model: &Model, object: &Object, right: u32) -> Result<()> {
        let verb = match right {
            ADS_PERMISSION_ALTER => "alter",
            ADS_PERMISSION_DROP => "drop",
            _ => "use",
        };
        if self.held(model, object.id) & right == right { Ok(()) } else { Err(denied(format_args!("{verb} {object}"))) }
    }

    pub(crate) fn require_administrator(&self, what: &str) -> Result<()> {
        if self.model()?.is_administrator(self.user()) { Ok(()) } else { Err(denied(what)) }
    }

    fn may_create(&self, model: &Model, kind: Kind) -> bool {
        model.rights(self.user(), Target::New(kind as u32)).held & ADS_PERMISSION_CREATE != 0
    }

    fn require_create(&self, model: &Model, kind: Kind) -> Result<()> {
        if self.may_create(model, kind) { Ok(()) } else { Err(denied(format_args!("create a {}", kind.noun()))) }
    }

    /// Whoever makes an object has every right on it.
    fn take_ownership(&self, model: &mut Model, id: Id) {
        if let User::Named(user) = self.user()
            && !model.is_administrator(self.user())
        {
            let all = model.possible_rights(Target::Object(id));
            model.grant(user, Target::Object(id), apace_dictionary::Rights { held: all, grantable: all });
        }
    }

    /// Adds an object of the database's own, if the user may.
    fn add<'m>(&self, model: &'m mut Model, kind: Kind, name: &[u8], comment: &[u8]) -> Result<&'m mut Object> {
        self.require_create(model, kind)?;
        let id = model.add(DATABASE, kind, name, comment)?.id;
        self.take_ownership(model, id);
        model.get_mut(id)
    }

    /// For this connection.
    pub fn set_enforces_integrity(&self, enforces: bool) {
        self.login.enforces_integrity.store(enforces, Ordering::Relaxed);
    }
}
