//! The tables that random queries read, and the statements that fill them.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    Text,
    Date,
    Logical,
}

pub struct Column {
    pub name: &'static str,
    declaration: &'static str,
    pub kind: Kind,
    values: Values,
}

enum Values {
    /// Counts the rows.
    Key,
    /// Mostly a key of the table with so many rows.
    Reference(u32),
    OneOf(&'static [&'static str]),
}

pub struct Table {
    pub name: &'static str,
    /// The first is the key.
    pub columns: &'static [Column],
    pub rows: u32,
    /// The columns that get an index.
    pub indexed: &'static [&'static str],
}

pub const NUMBERS: &[&str] = &["0", "1", "2", "3", "7", "10", "40", "100", "-1", "-12", "1000"];
pub const AMOUNTS: &[&str] = &["0", "0.10", "0.50", "1.19", "4.95", "12.50", "99.99", "100", "-340.25", "5000", "-1"];
pub const WORDS: &[&str] = &["''", "'A'", "'AB'", "'Ab'", "'Berlin'", "'Bern'", "'a'", "' b'", "'Oslo 2'", "'10'"];
pub const DATES: &[&str] = &["'1999-12-31'", "'2021-01-01'", "'2024-02-29'", "'2024-03-01'", "'2024-12-15'"];
const LETTERS: &[&str] = &["''", "'A'", "'B'", "'C'", "'a'"];
const TRUTHS: &[&str] = &["TRUE", "FALSE"];

const fn column(name: &'static str, declaration: &'static str, kind: Kind, values: Values) -> Column {
    Column { name, declaration, kind, values }
}

pub const CUSTOMERS: Table = Table {
    name: "customers",
    rows: 20,
    indexed: &["id", "city"],
    columns: &[
        column("id", "NUMERIC(7,0)", Kind::Number, Values::Key),
        column("parent", "NUMERIC(7,0)", Kind::Number, Values::Reference(20)),
        column("credit", "NUMERIC(9,2)", Kind::Number, Values::OneOf(AMOUNTS)),
        column("city", "CHAR(8)", Kind::Text, Values::OneOf(WORDS)),
        column("grade", "CHAR(1)", Kind::Text, Values::OneOf(LETTERS)),
        column("since", "DATE", Kind::Date, Values::OneOf(DATES)),
        column("active", "LOGICAL", Kind::Logical, Values::OneOf(TRUTHS)),
    ],
};

pub const ORDERS: Table = Table {
    name: "orders",
    rows: 40,
    indexed: &["ordno", "custid", "total", "rep", "odate"],
    columns: &[
        column("ordno", "NUMERIC(7,0)", Kind::Number, Values::Key),
        column("custid", "NUMERIC(7,0)", Kind::Number, Values::Reference(20)),
        column("total", "NUMERIC(10,2)", Kind::Number, Values::OneOf(AMOUNTS)),
        column("weight", "DOUBLE(2)", Kind::Number, Values::OneOf(AMOUNTS)),
        column("rep", "CHAR(6)", Kind::Text, Values::OneOf(WORDS)),
        column("status", "CHAR(1)", Kind::Text, Values::OneOf(LETTERS)),
        column("odate", "DATE", Kind::Date, Values::OneOf(DATES)),
        column("paid", "LOGICAL", Kind::Logical, Values::OneOf(TRUTHS)),
    ],
};

pub const LINES: Table = Table {
    name: "lines",
    rows: 70,
    indexed: &["lineid", "ordno", "price", "sku", "due"],
    columns: &[
        column("lineid", "INTEGER", Kind::Number, Values::Key),
        column("ordno", "NUMERIC(7,0)", Kind::Number, Values::Reference(40)),
        column("qty", "INTEGER", Kind::Number, Values::OneOf(NUMBERS)),
        column("price", "NUMERIC(8,2)", Kind::Number, Values::OneOf(AMOUNTS)),
        column("sku", "CHAR(10)", Kind::Text, Values::OneOf(WORDS)),
        column("due", "DATE", Kind::Date, Values::OneOf(DATES)),
        column("sent", "LOGICAL", Kind::Logical, Values::OneOf(TRUTHS)),
    ],
};

pub const TABLES: [&Table; 3] = [&CUSTOMERS, &ORDERS, &LINES];

/// Each is a table, and another whose second column refers to the first one's key.
pub const RELATIONS: [[&Table; 2]; 3] = [[&CUSTOMERS, &ORDERS], [&ORDERS, &LINES], [&CUSTOMERS, &CUSTOMERS]];

impl Table {
    /// Makes the table, and doubles it `doublings` times. `nullable` follows each column's type.
    pub fn statements(&self, doublings: u32, nullable: &str, random: &mut Rng) -> Vec<String> {
        let list =
            |item: &mut dyn FnMut(&Column) -> String| self.columns.iter().map(item).collect::<Vec<_>>().join(", ");
        let name = self.name;
        let declarations = list(&mut |column| format!("{} {}{nullable}", column.name, column.declaration));
        let mut statements = vec![format!("CREATE TABLE {name} ({declarations})")];
        for row in 1..=self.rows {
            let values = list(&mut |column| match column.values {
                Values::Key => row.to_string(),
                _ if random.u8(..8) == 0 => "NULL".into(),
                Values::Reference(rows) => random.u32(1..=rows + 2).to_string(),
                Values::OneOf(values) => values[random.usize(..values.len())].into(),
            });
            statements.push(format!("INSERT INTO {name} VALUES ({values})"));
        }
        for round in 0..doublings {
            // The copies get other values, so that the first rows' values stay rare enough for an index.
            let values = list(&mut |Column { name, kind, values, .. }| match (values, kind) {
                (Values::Key, _) => format!("{name} + {}", self.rows << round),
                (Values::Reference(rows), _) => format!("{name} + {}", rows << round),
                (_, Kind::Number) => format!("{name} + {}", 1 << round),
                (_, Kind::Date) => format!("CASE WHEN {name} IS NOT NULL THEN {name} + {} END", 1 << round),
                (_, Kind::Text) if self.indexed.contains(name) => format!("LEFT('{round}' + {name}, 6)"),
                _ => name.to_string(),
            });
            statements.push(format!("INSERT INTO {name} SELECT {values} FROM {name}"));
        }
        statements
    }

    pub fn index_statements(&self) -> impl Iterator<Item = String> {
        self.indexed.iter().map(|column| format!("CREATE INDEX {column} ON {} ({column})", self.name))
    }
}
