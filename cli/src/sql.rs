//! `apace sql`.

use std::io;
use std::path::PathBuf;

use crate::data::Access;
use crate::failure::Failure;
use crate::output::Format;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  apace sql samples \"SELECT city, SUM(amount) FROM orders GROUP BY city\"
  apace sql samples/orders.dbf \"SELECT * FROM orders WHERE NOT paid\" --format csv")]
pub struct Arguments {
    /// A folder of DBF or ADT tables, one of the tables in it, or a data dictionary (.add)
    #[arg(value_name = "FOLDER_OR_FILE")]
    path: PathBuf,
    /// For example "SELECT * FROM orders", for orders.dbf or orders.adt
    // A query may start with a `--` comment.
    #[arg(value_name = "SQL", allow_hyphen_values = true)]
    query: String,
    /// How to write the rows
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    access: Access,
}

pub fn run(Arguments { path, query, format, access }: &Arguments) -> Result<(), Failure> {
    let database = access.open(path, false)?;
    let rows = database.query(query, &[]).map_err(|error| Failure::from(error).in_query(query, 1))?;
    let names = rows.columns().to_vec();
    if names.is_empty() {
        return Ok(());
    }
    format.write(&names, &mut rows.map(|row| Ok(row?)), io::stdout().lock(), None)
}
