//! The model of a table and its orders.

use std::cmp::Ordering;

pub const NAME_WIDTH: usize = 90;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cdx,
    Ntx,
    Vfp,
}

impl Kind {
    pub fn constant(self) -> &'static str {
        match self {
            Self::Cdx => "ADS_CDX",
            Self::Ntx => "ADS_NTX",
            Self::Vfp => "ADS_VFP",
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Row {
    pub name: String,
    pub quantity: i32,
    pub note: String,
    pub is_deleted: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Text(String),
    Number(i32),
}

impl Key {
    fn padded(text: &str, width: usize) -> Self {
        Self::Text(format!("{text:width$.width$}"))
    }

    /// The arguments that give it to a seek or a scope.
    pub fn arguments(&self) -> String {
        match self {
            Self::Text(text) => format!("\"{text}\" {} ADS_STRINGKEY", text.len()),
            Self::Number(number) => format!("&f64={number}.0 8 ADS_DOUBLEKEY"),
        }
    }
}

/// An expression, and the same in Rust.
pub type Expression<T> = (&'static str, fn(&Row) -> T);

pub const CONDITIONS: [Expression<bool>; 8] = [
    ("QTY > 2", |row| row.quantity > 2),
    ("QTY = 1", |row| row.quantity == 1),
    ("NAME = 'B'", |row| row.name.starts_with('B')),
    ("QTY >= -2 .AND. QTY <= 4", |row| (-2..=4).contains(&row.quantity)),
    ("NAME = 'A' .OR. QTY < 0", |row| row.name.starts_with('A') || row.quantity < 0),
    ("NAME >= 'B' .AND. QTY <> 3", |row| row.name.as_str() >= "B" && row.quantity != 3),
    ("!(QTY > 0)", |row| row.quantity <= 0),
    ("'C' $ LEFT(NAME,2)", |row| row.name.chars().take(2).any(|letter| letter == 'C')),
];

pub struct Design {
    pub tag: &'static str,
    pub key: Expression<Key>,
    pub condition: Option<Expression<bool>>,
    pub is_descending: bool,
    pub is_unique: bool,
}

const NAME: Expression<Key> = ("NAME", |row| Key::padded(&row.name, NAME_WIDTH));
const QUANTITY: Expression<Key> = ("QTY", |row| Key::Number(row.quantity));

const fn plain(tag: &'static str, key: Expression<Key>) -> Design {
    Design { tag, key, condition: None, is_descending: false, is_unique: false }
}

pub static DESIGNS: [Design; 8] = [
    plain("name", NAME),
    plain("qty", QUANTITY),
    plain("both", ("LEFT(NAME,2)+STR(QTY,5)", |row| Key::Text(format!("{:2.2}{:5}", row.name, row.quantity)))),
    Design { is_descending: true, ..plain("dname", NAME) },
    Design { is_descending: true, ..plain("dqty", QUANTITY) },
    Design { condition: Some(("QTY > 0", |row| row.quantity > 0)), ..plain("some", NAME) },
    Design { condition: Some(("!DELETED()", |row| !row.is_deleted)), ..plain("live", QUANTITY) },
    Design { is_unique: true, ..plain("once", ("LEFT(NAME,2)", |row| Key::padded(&row.name, 2))) },
];

/// A key and its record number.
pub type Entry = (Key, usize);

pub struct Order {
    pub design: &'static Design,
    kind: Kind,
    /// From the top down.
    pub entries: Vec<Entry>,
}

impl Order {
    pub fn build(design: &'static Design, kind: Kind, rows: &[Row]) -> Self {
        let mut order = Self { design, kind, entries: Vec::new() };
        rows.iter().zip(1..).for_each(|(row, number)| order.change(number, None, row));
        order
    }

    pub fn change(&mut self, number: usize, old: Option<&Row>, new: &Row) {
        let Design { key, condition, is_unique, .. } = self.design;
        let key_of = |row: &Row| condition.is_none_or(|(_, holds)| holds(row)).then(|| key.1(row));
        if old.and_then(key_of) == key_of(new) {
            return;
        }
        self.entries.retain(|entry| entry.1 != number);
        if let Some(key) = key_of(new).filter(|key| !is_unique || self.entries.iter().all(|entry| entry.0 != *key)) {
            self.entries.insert(self.place_for(&key, number), (key, number));
        }
    }

    /// An NTX puts a key after its equals, and the others keep them in record order.
    pub fn place_for(&self, key: &Key, number: usize) -> usize {
        self.entries.partition_point(|entry| match self.kind {
            Kind::Ntx => self.directed(entry.0.cmp(key)).is_le(),
            _ => self.directed((&entry.0, entry.1).cmp(&(key, number))).is_lt(),
        })
    }

    /// Whether a key lies above those that start with `sought`, among them, or below.
    pub fn against(&self, key: &Key, sought: &Key) -> Ordering {
        self.directed(match (key, sought) {
            (Key::Text(key), Key::Text(sought)) => key[..sought.len()].cmp(sought),
            _ => key.cmp(sought),
        })
    }

    fn directed(&self, ordering: Ordering) -> Ordering {
        if self.design.is_descending { ordering.reverse() } else { ordering }
    }
}
