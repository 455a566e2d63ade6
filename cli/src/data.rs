//! The options of the commands that connect to tables.

use std::env;
use std::path::{Path, PathBuf};

use apace_api::{Database, Options, internal};
use apace_value::CodePage;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Login {
    /// Log in to the dictionary as this user. The password is asked for, unless APACE_PASSWORD has it
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
}

#[derive(clap::Args)]
pub struct Access {
    #[command(flatten)]
    pub login: Login,
    /// The tables' encoding, such as cp850 or utf-8 [default: what each is marked with, or else cp1252]
    #[arg(long, value_name = "NAME", value_parser = code_page)]
    pub encoding: Option<CodePage>,
    /// Include a DBF's rows that are marked as deleted
    #[arg(long)]
    pub show_deleted: bool,
    /// Open a table whose memo file is missing, and leave its memos blank
    #[arg(long)]
    ignore_missing_memo: bool,
}

pub fn code_page(name: &str) -> Result<CodePage, &'static str> {
    CodePage::from_name(name).ok_or("expected an encoding such as utf-8, cp437, cp850, cp866, cp1252 or gbk")
}

/// A table's name in SQL.
pub fn quoted(name: &str) -> String {
    format!("[{}]", name.replace(']', "]]"))
}

impl Login {
    /// Both are empty for an anonymous login.
    pub fn user_and_password(&self) -> Result<[String; 2], Failure> {
        let Some(user) = &self.user else { return Ok(Default::default()) };
        let password =
            env::var("APACE_PASSWORD").or_else(|_| crate::dictionary::ask(&format!("Password of {user}: ")))?;
        Ok([user.clone(), password])
    }

    pub fn open(&self, path: &Path, encoding: Option<CodePage>, mut options: Options) -> Result<Database, Failure> {
        if let Some(page) = encoding {
            options = options.encoding(&page.number().to_string());
        }
        let [user, password] = self.user_and_password()?;
        let mut database = options.login(&user, &password).open(path)?;
        internal::watch_opens(&mut database, crate::warnings::warn_of_faults);
        Ok(database)
    }
}

impl Access {
    pub fn open(&self, path: &Path, is_writable: bool) -> Result<Database, Failure> {
        let options = Options::default().show_deleted(self.show_deleted).ignore_missing_memo(self.ignore_missing_memo);
        self.login.open(path, self.encoding, options.writable(is_writable))
    }
}

pub fn entries_of(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let listing = folder.read_dir().and_then(|listing| listing.map(|entry| Ok(entry?.path())).collect());
    listing.map_err(|error| Failure::Path(folder.into(), error))
}
