//! A connection to a folder of tables, or to a data dictionary.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use apace_dictionary::Proof;
use apace_storage::find_path;
use apace_value::ace::*;
use apace_value::{Error, Result};

use crate::catalog::open_file;
use crate::dictionary::{Login, is_dictionary_path};
use crate::temporary::TemporaryTables;
use crate::{
    Caller, Cursor, Overrides, Settings, Statement, TableOptions, Transactions, check_server_types, configuration,
    paths, settings,
};

const MAX_ALIAS_LENGTH: usize = 10;

#[derive(Clone, Default)]
pub struct ConnectOptions {
    /// A folder or a dictionary, as a client spells it. Empty for the working folder.
    pub path: Vec<u8>,
    /// Empty for an anonymous login.
    pub user: Vec<u8>,
    pub password: Vec<u8>,
    /// These two are for a dictionary that is being made.
    pub description: Vec<u8>,
    pub encrypts_dictionary: bool,
    /// 0 for the process's setting.
    pub server_types: u16,
    /// For statements, and for [`Connection::open_own_table`].
    pub tables: TableOptions,
    pub overrides: Overrides,
    /// Whether text fields lose their trailing blanks.
    pub trims_text: bool,
    /// In seconds; 0 is none.
    pub sql_timeout: u32,
    /// Whether transactions are on, whatever the site's setting.
    pub has_transactions: bool,
}

impl ConnectOptions {
    pub fn wanted_servers(&self) -> Result<u16> {
        let settings = Settings::current().overridden_by(&self.overrides)?;
        Ok(if self.server_types == 0 { settings.wanted_servers() } else { self.server_types })
    }

    pub(crate) fn check_server(&self) -> Result<()> {
        configuration::apply()?;
        let server_types = self.wanted_servers()?;
        check_server_types(server_types)?;
        if Caller::is_present() {
            return Ok(());
        } else if u32::from(server_types) & ADS_LOCAL_SERVER == 0 {
            return Err(Error::new(
                AE_NO_REMOTE_SERVER,
                "The path names no server, and the server types exclude the local one.",
            ));
        }
        crate::connection_properties::check_local_allowed()
    }
}

pub struct OpenRequest<'a> {
    pub name: &'a [u8],
    /// Empty for the file's name.
    pub alias: &'a [u8],
    pub options: TableOptions,
}

impl OpenRequest<'_> {
    pub(crate) fn check_alias(&self) -> Result<()> {
        if self.alias.len() > MAX_ALIAS_LENGTH {
            return Err(Error::new(AE_NAME_TOO_LONG, format!("An alias has at most {MAX_ALIAS_LENGTH} characters.")));
        }
        Ok(())
    }
}

/// Clones are the same connection.
#[derive(Clone)]
pub struct Connection(Arc<Shared>);

struct Shared {
    serial: u64,
    folder: PathBuf,
    login: Option<Arc<Login>>,
    tables: TableOptions,
    trims_text: bool,
    is_local_only: bool,
    overrides: Mutex<Overrides>,
    sql_timeout: AtomicU32,
    cancels: AtomicU64,
    state: Mutex<State>,
    transactions: Arc<Transactions>,
}

/// What a connection's statements leave for each other.
#[derive(Default)]
pub(crate) struct State {
    pub temporary: TemporaryTables,
    pub last_autoincrement: i32,
    pub last_row_id: Vec<u8>,
    /// The first of the running script.
    pub truncation: Option<Error>,
    pub application_id: Option<Vec<u8>>,
    /// The user and the password, as the program gave them.
    pub credentials: [Vec<u8>; 2],
    pub collation: Option<apace_value::Collation>,
}

impl Connection {
    /// The folder need not exist yet.
    pub fn open(options: ConnectOptions) -> Result<Self> {
        Self::open_at(&paths::from_client(&options.path), options)
    }

    /// For a path that a client's code page may be unable to spell.
    pub fn open_at(path: &Path, options: ConnectOptions) -> Result<Self> {
        options.check_server()?;
        let path = paths::absolute(path)?;
        if Caller::is_present() {
            let outside = |error| {
                Error::new(AE_INVALID_PATH, format!("Cannot connect to {}: {error}", options.path.escape_ascii()))
            };
            apace_storage::fence::check(find_path(&path).as_ref().unwrap_or(&path)).map_err(outside)?;
        }
        let login =
            is_dictionary_path(&path).then(|| Login::new(&path, &options.user, Proof::Password(&options.password)));
        let transactions = Arc::new(Transactions::new(
            options.has_transactions || Caller::is_present() || configuration::has_transactions(),
        ));
        Ok(Self::new(find_path(&path).unwrap_or(path), login.transpose()?, options, transactions))
    }

    /// Stands for one on a server, and keeps the settings that its mirrors need.
    pub fn stand_in(options: ConnectOptions) -> Self {
        Self::new(PathBuf::new(), None, options, Arc::new(Transactions::new(false)))
    }

    /// One to another dictionary, with this one's options and transactions.
    pub(crate) fn beside(&self, login: Login) -> Self {
        let (tables, overrides) = (self.0.tables, self.overrides().clone());
        let server_types = (ADS_LOCAL_SERVER | if self.is_local_only() { 0 } else { ADS_REMOTE_SERVER }) as u16;
        Self::new(
            login.path().to_owned(),
            Some(login),
            ConnectOptions { tables, overrides, server_types, ..Default::default() },
            self.0.transactions.clone(),
        )
    }

    /// Whether the program asked for no other server than the local one.
    pub(crate) fn is_local_only(&self) -> bool {
        self.0.is_local_only
    }

    fn new(
        mut folder: PathBuf,
        login: Option<Login>,
        options: ConnectOptions,
        transactions: Arc<Transactions>,
    ) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let is_local_only = options.wanted_servers().is_ok_and(|types| u32::from(types) == ADS_LOCAL_SERVER);
        let ConnectOptions { mut tables, overrides, trims_text, sql_timeout, user, password, .. } = options;
        let state = State { credentials: [user, password], collation: tables.collation.take(), ..State::default() };
        if login.is_some() {
            folder.pop();
        }
        Self(Arc::new(Shared {
            serial: OPENED.fetch_add(1, Ordering::Relaxed),
            folder,
            login: login.map(Arc::new),
            tables,
            trims_text,
            is_local_only,
            overrides: Mutex::new(overrides),
            state: Mutex::new(state),
            sql_timeout: sql_timeout.into(),
            cancels: 0.into(),
            transactions,
        }))
    }

    /// Higher for a later connection.
    pub fn serial(&self) -> u64 {
        self.0.serial
    }

    pub fn transactions(&self) -> &Transactions {
        &self.0.transactions
    }

    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// The dictionary, or else the folder.
    pub fn path(&self) -> &Path {
        self.login().map_or(self.folder(), |login| login.path())
    }

    pub(crate) fn login(&self) -> Option<&Arc<Login>> {
        self.0.login.as_ref()
    }

    /// The process's settings, with this connection's own in their place.
    pub fn settings(&self) -> Result<Settings> {
        Settings::current().overridden_by(&self.overrides())
    }

    pub fn change_settings<T>(&self, change: impl FnOnce(&mut Overrides) -> T) -> T {
        let mut overrides = self.overrides();
        settings::note_change();
        change(&mut overrides)
    }

    pub(crate) fn sql_timeout(&self) -> u32 {
        self.0.sql_timeout.load(Ordering::Relaxed)
    }

    /// In seconds, for the statements that have none of their own. 0 is none.
    pub fn set_sql_timeout(&self, seconds: u32) {
        self.0.sql_timeout.store(seconds, Ordering::Relaxed);
    }

    /// Stops the statements that are running now, on any thread.
    pub fn cancel(&self) {
        self.0.cancels.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn cancel_count(&self) -> u64 {
        self.0.cancels.load(Ordering::Relaxed)
    }

    pub fn statement(&self) -> Statement {
        Statement::new(self.clone(), TableOptions { exclusive: false, checks_rights: true, ..self.0.tables })
    }

    /// Finds the table by the default and search paths.
    pub fn open_table(&self, request: &OpenRequest) -> Result<Cursor> {
        self.open_collated(request, |request| self.open_by_paths(request))
    }

    fn open_by_paths(&self, request: &OpenRequest) -> Result<Cursor> {
        let OpenRequest { name, alias, options } = *request;
        request.check_alias()?;
        let temporary = self.state().temporary.find(name);
        if let Ok((path, table_type)) = temporary {
            let options = TableOptions { table_type, ..options };
            return Cursor::for_table(self.clone(), open_file(&path, &options)?, alias, options);
        }
        let settings = self.settings()?;
        let mut places = paths::candidates(name, &settings)?;
        if !(settings.respects_rights && options.checks_rights) {
            places.truncate(1);
        }
        let mut outcomes = places.iter().map(|path| open_file(path, &options));
        let is_missing = |error: &Error| error.code() == AE_FILE_NOT_FOUND;
        let table = match outcomes.find(|outcome| !outcome.as_ref().is_err_and(is_missing)) {
            Some(outcome) => outcome?,
            // Fails again, with the message that names the first place.
            None => open_file(&places[0], &options)?,
        };
        self.check_free(&table)?;
        Cursor::for_table(self.clone(), self.transactions().join(table), alias, options)
    }

    /// Opens a table of the dictionary by its name.
    pub fn open_member(&self, request: &OpenRequest) -> Result<Cursor> {
        self.open_collated(request, |request| self.open_by_name(request))
    }

    fn open_by_name(&self, request: &OpenRequest) -> Result<Cursor> {
        if crate::temporary::is_temporary(request.name) {
            return self.open_table(request);
        }
        request.check_alias()?;
        if let Some(view) = self.database()?.open_view(request.name, request.options)? {
            return Ok(view);
        }
        let table = self.database()?.open_directly(request.name, request.options)?;
        let options =
            TableOptions { table_type: table.options().table_type, text: table.options().text, ..request.options };
        let mut cursor = Cursor::for_table(self.clone(), table, request.alias, options)?;
        cursor.rows()?.hide_fields();
        Ok(cursor)
    }

    pub(crate) fn check_free(&self, table: &apace_table::Table) -> Result<()> {
        self.login().map_or(Ok(()), |_| self.database()?.check_free(table))
    }

    /// Opens a table of the connection's folder, with the connection's options.
    pub fn open_own_table(&self, name: &[u8]) -> Result<Cursor> {
        if self.login().is_some() && self.database()?.has_table(name)? {
            return self.open_member(&OpenRequest { name, alias: b"", options: self.0.tables });
        }
        self.open_collated(&OpenRequest { name, alias: b"", options: self.0.tables }, |request| {
            let table = open_file(&self.folder().join(paths::from_client(name)), &request.options)?;
            self.check_free(&table)?;
            Cursor::for_table(self.clone(), self.transactions().join(table), b"", request.options)
        })
    }

    pub(crate) fn trims_text(&self) -> bool {
        self.0.trims_text
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn overrides(&self) -> MutexGuard<'_, Overrides> {
        self.0.overrides.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
