//! The shell's connection: to files, or to a server.

use std::path::Path;
use std::sync::Arc;

use apace_api::Database;
use apace_api::internal::{self, LIST_TABLES, to_ansi};
use apace_calls::{ServerRows, ServerSession};
use apace_session::{Cursor, Layout, TableType};
use apace_storage::{TableFile, has_extension};
use apace_value::CodePage;
use apace_value::ace::ADS_LOCAL_SERVER;

use super::Arguments;
use crate::data::quoted;
use crate::failure::Failure;
use crate::output::Rows;

pub enum Session {
    Files(Database),
    /// With the encoding of its text.
    Server(ServerSession, CodePage),
}

pub enum Outcome {
    Rows(Vec<String>, Box<Rows<'static>>),
    /// `None` for a statement that counts no rows.
    Changed(Option<u32>),
}

pub struct Structure {
    pub names: Vec<String>,
    pub layout: Arc<Layout>,
    /// Of a table whose files are at hand.
    pub file: Option<Arc<TableFile>>,
}

impl Session {
    pub fn open(Arguments { path, read_only, access, .. }: &Arguments) -> Result<Self, Failure> {
        let name = apace_storage::path_to_bytes(path);
        let is_network_name = name.starts_with(br"\\") || name.starts_with(b"//");
        if apace_remote::locate(&name, ADS_LOCAL_SERVER as u16)?.is_none() && (path.exists() || !is_network_name) {
            return access.open(path, !read_only).map(Self::Files);
        } else if *read_only {
            return Err(Failure::Input("--read-only is for files. On a server, use a share that is read-only.".into()));
        }
        apace_calls::api::settings::show_deleted(access.show_deleted.into())?;
        let [user, password] = access.login.user_and_password()?;
        let server = ServerSession::connect(&name, &to_ansi(&user), &to_ansi(&password))?;
        let session = Self::Server(server, access.encoding.unwrap_or(CodePage::WINDOWS_1252));
        session.tables().map(|_| session)
    }

    /// On a server, this also makes that the type of names without an extension.
    fn list(&self, table_type: TableType) -> Result<Vec<String>, Failure> {
        if let Self::Server(server, _) = self {
            server.set_table_type(table_type)?;
        }
        let Outcome::Rows(_, rows) = self.execute(LIST_TABLES)? else { return Ok(Vec::new()) };
        rows.map(|row| Ok(row?[0].to_string())).collect()
    }

    /// As [`Database::tables`]. On a server, a name without an extension is then a DBF's, unless there are only ADTs.
    pub fn tables(&self) -> Result<Vec<String>, Failure> {
        let mut names = self.list(TableType::Cdx)?;
        if let Self::Server(server, _) = self {
            let (has_dbfs, adts) = (!names.is_empty(), self.list(TableType::Adt)?);
            server.set_table_type(if has_dbfs || adts.is_empty() { TableType::Cdx } else { TableType::Adt })?;
            names.extend(adts);
            names.sort_by_key(|name| name.to_lowercase());
            names.dedup();
        }
        Ok(names)
    }

    pub fn execute(&self, sql: &str) -> Result<Outcome, Failure> {
        match self {
            Self::Files(database) => {
                let mut statement = internal::prepare(database, sql)?;
                let Some(cursor) = statement.execute()? else { return Ok(Outcome::Changed(statement.changed_rows())) };
                let rows = internal::rows(cursor);
                Ok(Outcome::Rows(rows.columns().to_vec(), Box::new(rows.map(|row| Ok(row?)))))
            }
            &Self::Server(ref server, page) => {
                let Some(rows) = on_server(server, page, sql)? else {
                    return Ok(Outcome::Changed(server.changed_rows()?));
                };
                let names = rows.read(|cursor| Ok(internal::column_names(cursor, page)))?;
                let next = move || {
                    let row = rows.read(|cursor| internal::current_row(cursor, page))?;
                    row.map(|row| rows.skip().map(|()| row)).transpose()
                };
                Ok(Outcome::Rows(
                    names,
                    Box::new(std::iter::from_fn(move || next().map_err(Failure::from).transpose())),
                ))
            }
        }
    }

    pub fn structure(&self, table: &str) -> Result<Structure, Failure> {
        let sql = format!("SELECT * FROM {}", quoted(table));
        let describe = |cursor: &mut Cursor, page| Structure {
            names: internal::column_names(cursor, page),
            layout: cursor.layout().clone(),
            file: cursor.table().map(|table| table.file().clone()),
        };
        let structure = match self {
            Self::Files(database) => {
                internal::prepare(database, &sql)?.execute()?.map(|mut cursor| describe(&mut cursor, CodePage::UTF_8))
            }
            &Self::Server(ref server, page) => {
                on_server(server, page, &sql)?.map(|rows| rows.read(|cursor| Ok(describe(cursor, page)))).transpose()?
            }
        };
        structure.ok_or_else(|| Failure::Input(format!("{table} is no table.")))
    }

    /// If its files are at hand.
    pub fn dictionary(&self) -> Option<&Path> {
        let Self::Files(database) = self else { return None };
        Some(internal::connection(database).path()).filter(|path| has_extension(path, &["add"]))
    }

    pub fn canceller(&self) -> Box<dyn Fn() + Send> {
        match self {
            Self::Files(database) => {
                let connection = internal::connection(database).clone();
                Box::new(move || connection.cancel())
            }
            Self::Server(server, _) => Box::new(server.canceller()),
        }
    }

    pub fn is_in_transaction(&self) -> bool {
        match self {
            Self::Files(database) => internal::connection(database).transactions().count() > 0,
            Self::Server(server, _) => server.is_in_transaction().unwrap_or(false),
        }
    }
}

fn on_server(server: &ServerSession, page: CodePage, sql: &str) -> Result<Option<ServerRows>, Failure> {
    let lacking =
        || Failure::Input(format!("Code page {} lacks a character of the statement. See --encoding.", page.number()));
    Ok(server.execute(&page.encode_exactly(sql).ok_or_else(lacking)?)?)
}
