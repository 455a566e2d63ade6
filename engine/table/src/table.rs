//! An open table: a file, and the way that its user asked to see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_storage::{Dialect, Draft, Files, Layout, LockScheme, OwnRows, Sharing, TableDesign, TableFile};
use apace_value::{Charset, CodePage, Collation, Error, Result, ace};

use crate::Hooks;
use crate::kept::{self, Visit};

/// Numbered as in the API. A DBF of any dialect opens under any but `Adt`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u16)]
pub enum TableType {
    Ntx = 1,
    #[default]
    Cdx = 2,
    Adt = 3,
    Vfp = 4,
}

impl TableType {
    pub fn from_number(number: u16) -> Option<Self> {
        [Self::Ntx, Self::Cdx, Self::Adt, Self::Vfp].into_iter().find(|&kind| kind as u16 == number)
    }

    pub fn usual_for(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Adt => Self::Adt,
            Dialect::VisualFoxPro => Self::Vfp,
            _ => Self::Cdx,
        }
    }

    pub fn extension(self) -> &'static str {
        if self == Self::Adt { "adt" } else { "dbf" }
    }

    /// Gives a name without an extension this type's.
    pub fn complete(self, path: &Path) -> PathBuf {
        if path.extension().is_some() { path.to_owned() } else { path.with_extension(self.extension()) }
    }
}

/// Decides a table's [`Charset`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TextMode {
    #[default]
    Ansi,
    Oem,
    /// UTF-8, from this code page, or else the one that the file is marked with, or else Windows-1252.
    Utf8(Option<CodePage>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpenOptions {
    pub table_type: TableType,
    pub text: TextMode,
    /// A named one, in place of the site's.
    pub collation: Option<Collation>,
    pub sharing: Sharing,
    pub read_only: bool,
    /// Open a table whose memo file is missing. Reading a memo then fails.
    pub allow_missing_memo: bool,
    /// Text memos are read without the line breaks that Clipper's editor puts in.
    pub drops_soft_returns: bool,
}

#[derive(Clone, Debug)]
pub struct Table {
    file: Arc<TableFile>,
    layout: Arc<Layout>,
    charset: Charset,
    options: OpenOptions,
    hooks: Option<Arc<dyn Hooks>>,
    pub(crate) visit: Option<Arc<Visit>>,
}

impl Table {
    /// Finds the path in any letter case. A name without an extension gets the table type's.
    pub fn open(path: &Path, options: OpenOptions) -> Result<Self> {
        let (file, visit) = kept::open(&options.table_type.complete(path), options.sharing)?;
        let table = Self { visit, ..Self::over(file, options)? };
        table.recover_at_open().map(|()| table)
    }

    /// An empty table, open exclusively. It replaces one of that name, unless that is in use.
    pub fn create(path: &Path, design: &TableDesign, options: OpenOptions) -> Result<Self> {
        let file = Draft::create(&Files, &options.table_type.complete(path), design)?.finish()?;

        Self::over(file, OpenOptions { sharing: Sharing::Exclusive, ..options })
    }

    pub fn over(file: Arc<TableFile>, options: OpenOptions) -> Result<Self> {
        let refuse = |code, what| Err(Error::new(code, format!("{} is {what} (offset 0)", file.path().display())));
        match (file.dialect() == Dialect::Adt, options.table_type == TableType::Adt) {
            (true, false) => return refuse(ace::AE_NOT_A_DBF, "an ADT, not a DBF"),
            (false, true) => return refuse(ace::AE_DAMAGED_TABLE, "a DBF, not an ADT"),
            _ => {}
        }
        // The vendor's engine demands the memo file of the dialects that it reads.
        if !options.allow_missing_memo && !matches!(file.dialect(), Dialect::Dbase4 | Dialect::Dbase7) {
            file.check_memo_file()?;
        }
        let options = options.with_collation_applied();
        let charset = match options.text {
            TextMode::Ansi => Charset::Ansi,
            TextMode::Oem if file.dialect() == Dialect::Adt => Charset::Ansi,
            TextMode::Oem => Charset::Oem,
            TextMode::Utf8(page) => Charset::Utf8(page.or_else(|| file.code_page()).unwrap_or(CodePage::WINDOWS_1252)),
        };
        let mut layout = Arc::clone(file.layout());
        if options.table_type == TableType::Vfp && layout.blank_is_null {
            Arc::make_mut(&mut layout).blank_is_null = false;
        }
        Ok(Self { file, layout, charset, options, hooks: None, visit: None })
    }

    /// As a table of a data dictionary, or with `None` as its bare files.
    pub fn with_hooks(self, hooks: Option<Arc<dyn Hooks>>) -> Self {
        Self { hooks, ..self }
    }

    /// With a transaction's rows, or with `None` the committed ones alone.
    pub(crate) fn seen_with(self, own_rows: Option<Arc<dyn OwnRows>>) -> Self {
        if own_rows.is_none() && self.file.own_rows().is_none() {
            self
        } else {
            Self { file: self.file.seen_with(own_rows), ..self }
        }
    }

    pub fn lock_scheme(&self) -> Result<LockScheme> {
        Ok(match self.options.table_type {
            TableType::Ntx => LockScheme::Clipper,
            TableType::Vfp => LockScheme::VisualFoxPro,
            TableType::Cdx if cfg!(windows) && self.file.flagged_index()?.is_none() => LockScheme::FoxProUnindexed,
            TableType::Cdx => LockScheme::FoxPro,
            TableType::Adt => LockScheme::for_adt(),
        })
    }

    /// For compiling expressions against fields that the table does not have yet.
    pub fn as_if(&self, layout: Layout) -> Self {
        Self { layout: Arc::new(layout), ..self.clone() }
    }

    pub fn hooks(&self) -> Option<&Arc<dyn Hooks>> {
        self.hooks.as_ref()
    }

    pub fn file(&self) -> &Arc<TableFile> {
        &self.file
    }

    /// The file's layout, except that a blank is never NULL in a table opened as Visual FoxPro.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    pub fn charset(&self) -> &Charset {
        &self.charset
    }

    pub fn options(&self) -> OpenOptions {
        self.options
    }
}
