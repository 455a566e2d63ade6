//! `apace sql`.

use std::path::{Path, PathBuf};
use std::{env, io};

use apace_session::{ConnectOptions, Connection, Overrides, TableOptions};
use apace_storage::{find_path, path_to_bytes};
use apace_table::{TableType, TextMode};
use apace_value::CodePage;

use crate::failure::Failure;
use crate::output::Format;
use crate::values::Rows;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of DBF or ADT tables, one of the tables in it, or a data dictionary (.add)
    #[arg(value_name = "FOLDER_OR_FILE")]
    path: PathBuf,
    /// For example "SELECT * FROM orders", for orders.dbf or orders.adt
    // A query may start with a `--` comment.
    #[arg(value_name = "SQL", allow_hyphen_values = true)]
    pub query: String,
    /// Log in to the dictionary as this user. The password is asked for, unless APACE_PASSWORD has it
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// How to write the rows
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The tables' encoding, such as cp850 or utf-8 [default: what each is marked with, or else cp1252]
    #[arg(long, value_name = "NAME", value_parser = code_page)]
    encoding: Option<CodePage>,
    /// Include a DBF's rows that are marked as deleted
    #[arg(long)]
    show_deleted: bool,
    /// Open a table whose memo file is missing, and leave its memos blank
    #[arg(long)]
    ignore_missing_memo: bool,
}

fn code_page(name: &str) -> Result<CodePage, &'static str> {
    CodePage::from_name(name).ok_or("expected an encoding such as utf-8, cp437, cp850, cp866, cp1252 or gbk")
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    enter_folder(&arguments.path).map_err(|error| Failure::Path(arguments.path.clone(), error))?;
    let is_adt = arguments.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("adt"));
    let tables = TableOptions {
        table_type: if is_adt { TableType::Adt } else { TableType::Cdx },
        finds_either_format: true,
        text: TextMode::Utf8(arguments.encoding),
        read_only: true,
        allow_missing_memo: arguments.ignore_missing_memo,
        ..Default::default()
    };
    let mut overrides = Overrides::default();
    overrides.show_deleted = Some(arguments.show_deleted);
    let mut options = ConnectOptions { tables, overrides, ..Default::default() };
    if arguments.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("add")) {
        options.path = path_to_bytes(arguments.path.file_name().unwrap_or_default().as_ref());
    }
    if let Some(user) = &arguments.user {
        let password =
            env::var("APACE_PASSWORD").or_else(|_| crate::dictionary::ask(&format!("Password of {user}: ")))?;
        (options.user, options.password) = (crate::dictionary::to_ansi(user), crate::dictionary::to_ansi(&password));
    }
    let mut statement = Connection::open(ConnectOptions { has_transactions: true, ..options })?.statement();
    statement.only_reads = true;
    statement.on_open = crate::warnings::warn_of_faults;
    statement.prepare(arguments.query.as_bytes())?;
    let Some(mut cursor) = statement.execute()? else { return Ok(()) };
    arguments.format.write(Rows::new(cursor.rows()?), io::stdout().lock())
}

/// A connection's path is bytes in the system's code page, which cannot spell every folder. The working folder can be any.
fn enter_folder(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(find_path(path).as_deref().unwrap_or(path))?;
    env::set_current_dir(if path.metadata()?.is_dir() { &path } else { path.parent().unwrap_or(&path) })
}
