//! The shell at a terminal: line editing, history and completion.

use std::cell::RefCell;
use std::env;
use std::io;
use std::path::PathBuf;

use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use super::commands::{COMMANDS, names_in_sql};
use super::{Pending, Shell};
use crate::data::quoted;
use crate::failure::Failure;
use crate::output::printable;
use crate::progress::{catch_interrupts, forget_interrupt};

const KEPT_LINES: usize = 1000;
/// Before a statement names a table, the columns of this many are offered.
const MOST_TABLES_OPENED: usize = 50;
const BEFORE_A_TABLE: [&str; 7] = ["FROM", "JOIN", "INTO", "UPDATE", "TABLE", ".schema", ".indexes"];
/// A line with one of these may hold a password, and is not kept in the history.
const SECRET_WORDS: [&str; 5] = ["password", "sp_createuser", "sp_modifyuser", "sp_createlink", "sp_modifylink"];

struct Completion<'a> {
    shell: &'a RefCell<&'a mut Shell>,
    pending: &'a RefCell<Pending>,
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Completion<'_> {
    /// The tables and, unless one must follow `before`, the columns of those that the statement names.
    fn names(&self, line: &str, before: &str) -> Vec<String> {
        let (session, text) =
            (&self.shell.borrow().session, format!("{}{line}", self.pending.borrow().text).to_lowercase());
        let files = session.tables().unwrap_or_default();
        let last_word = before.split_whitespace().next_back().unwrap_or_default();
        if BEFORE_A_TABLE.iter().any(|word| last_word.eq_ignore_ascii_case(word)) {
            return names_in_sql(&files).into_iter().map(String::from).collect();
        }
        let is_named = |file: &&String| {
            let stem = file.rsplit_once('.').map_or(file.as_str(), |parts| parts.0).to_lowercase();
            text.split(|character| !is_in_name(character)).any(|word| word == stem)
                || text.contains(&format!("[{stem}"))
        };
        let named: Vec<_> = files.iter().filter(is_named).collect();
        let opened = if named.is_empty() { files.iter().take(MOST_TABLES_OPENED).collect() } else { named };
        let columns =
            opened.into_iter().flat_map(|table| session.structure(table)).flat_map(|structure| structure.names);
        names_in_sql(&files).into_iter().map(String::from).chain(columns).collect()
    }
}

impl Completer for Completion<'_> {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let before = &line[..at];
        if before.starts_with(".read ") {
            let (start, files) = FilenameCompleter::new().complete_path(line, at)?;
            return Ok((start, files.into_iter().map(|file| file.replacement).collect()));
        } else if before.starts_with('.') && !before.contains(' ') {
            return Ok((
                0,
                COMMANDS
                    .iter()
                    .map(|command| command.0)
                    .filter(|name| name.starts_with(before))
                    .map(String::from)
                    .collect(),
            ));
        }
        let start = before.trim_end_matches(is_in_name).len();
        let (typed, mut names) = (before[start..].to_lowercase(), self.names(line, &before[..start]));
        names.retain(|name| name.to_lowercase().starts_with(&typed) && printable(name) == *name);
        names.sort_by_key(|name| name.to_lowercase());
        names.dedup_by_key(|name| name.to_lowercase());
        let in_sql = |name: String| if name.chars().all(is_in_name) { name } else { quoted(&name) };
        Ok((start, names.into_iter().map(in_sql).collect()))
    }
}

impl Hinter for Completion<'_> {
    type Hint = String;
}
impl Highlighter for Completion<'_> {}
impl Validator for Completion<'_> {}
impl Helper for Completion<'_> {}

/// An empty `APACE_HISTORY` keeps none.
fn history_file() -> Option<PathBuf> {
    let named = env::var_os("APACE_HISTORY").map(PathBuf::from);
    named.or_else(|| Some(env::home_dir()?.join(".apace_history"))).filter(|path| !path.as_os_str().is_empty())
}

pub fn converse(shell: &mut Shell) -> Result<(), Failure> {
    let unusable = |error: ReadlineError| Failure::Input(format!("Cannot read from the terminal: {error}"));
    let (shell, pending, history) = (RefCell::new(shell), RefCell::new(Pending::default()), history_file());
    let config =
        Config::builder().completion_type(CompletionType::List).max_history_size(KEPT_LINES).map_err(unusable)?;
    let mut editor = Editor::<Completion, FileHistory>::with_config(config.build()).map_err(unusable)?;
    editor.set_helper(Some(Completion { shell: &shell, pending: &pending }));
    // The shell works without a history.
    history.iter().for_each(|path| _ = editor.load_history(path));
    catch_interrupts()?;
    io::Write::write_all(&mut io::stderr(), b"End SQL with a semicolon. .help lists the commands.\n")?;
    let mut entry = Vec::new();
    while !shell.borrow().has_quit {
        let prompt = if pending.borrow().is_blank() { "apace> " } else { "   ... " };
        let outcome = match editor.readline(prompt) {
            Ok(lines) => {
                forget_interrupt();
                entry.push(lines.clone());
                lines.split('\n').try_for_each(|line| shell.borrow_mut().take_line(&mut pending.borrow_mut(), line))
            }
            Err(ReadlineError::Interrupted) => Err(Failure::Interrupted),
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(unusable(error)),
        };
        match &outcome {
            Err(Failure::Interrupted) => io::Write::write_all(&mut io::stderr(), b"Cancelled.\n")?,
            Err(failure) => crate::report("error", &failure.to_string()),
            Ok(()) => {}
        }
        if outcome.is_err() || pending.borrow().is_blank() {
            pending.take();
            let entry = std::mem::take(&mut entry).join("\n");
            if !SECRET_WORDS.iter().any(|word| entry.to_lowercase().contains(word)) {
                editor.add_history_entry(entry).map_err(unusable)?;
                history.iter().for_each(|path| _ = editor.append_history(path));
            }
        }
    }
    Ok(())
}
