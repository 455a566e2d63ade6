//! The model of a table and its orders.

use std::cmp::Ordering;

pub const NAME_WIDTH: usize = 90;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cdx,
    Ntx,
    Vfp,
    Adt,
}

impl Kind {
    pub fn constant(self) -> &'static str {
        match self {
            Self::Cdx => "ADS_CDX",
            Self::Ntx => "ADS_NTX",
            Self::Vfp => "ADS_VFP",
            Self::Adt => "ADS_ADT",
        }
    }

    pub fn extension(self) -> &'static str {
        if self == Self::Adt { "adt" } else { "dbf" }
    }
}

/// `None` is NULL, which only an ADT has here.
#[derive(Clone, Default, PartialEq)]
pub struct Row {
    pub name: Option<String>,
    pub quantity: Option<i32>,
    pub note: String,
    pub is_deleted: bool,
}

impl Row {
    pub fn blank(kind: Kind) -> Self {
        if kind == Kind::Adt {
            Self::default()
        } else {
            Self { name: Some(String::new()), quantity: Some(0), ..Self::default() }
        }
    }

    fn name_is(&self, test: impl Fn(&str) -> bool) -> bool {
        self.name.as_deref().is_some_and(test)
    }

    fn quantity_is(&self, test: impl Fn(i32) -> bool) -> bool {
        self.quantity.is_some_and(test)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Null,
    Text(String),
    Number(i32),
    /// The segments of a `;` key.
    Joined(Vec<Key>),
}

impl Key {
    fn padded(text: &Option<String>, width: usize) -> Self {
        text.as_ref().map_or(Self::Null, |text| Self::Text(format!("{text:width$.width$}")))
    }

    pub fn first_segment(&self) -> &Self {
        if let Self::Joined(segments) = self { &segments[0] } else { self }
    }

    /// The arguments that give it to a seek or a scope.
    pub fn arguments(&self) -> String {
        match self {
            Self::Text(text) => format!("\"{text}\" {} ADS_STRINGKEY", text.len()),
            Self::Number(number) => format!("&f64={number}.0 8 ADS_DOUBLEKEY"),
            Self::Null | Self::Joined(_) => unreachable!("seeks and scopes are for text and numbers"),
        }
    }
}

/// An expression, and the same in Rust.
pub type Expression<T> = (&'static str, fn(&Row) -> T);

pub const CONDITIONS: [Expression<bool>; 8] = [
    ("QTY > 2", |row| row.quantity_is(|own| own > 2)),
    ("QTY = 1", |row| row.quantity == Some(1)),
    ("NAME = 'B'", |row| row.name_is(|own| own.starts_with('B'))),
    ("QTY >= -2 .AND. QTY <= 4", |row| row.quantity_is(|own| (-2..=4).contains(&own))),
    ("NAME = 'A' .OR. QTY < 0", |row| row.name_is(|own| own.starts_with('A')) || row.quantity_is(|own| own < 0)),
    ("NAME >= 'B' .AND. QTY <> 3", |row| row.name_is(|own| own >= "B") && row.quantity_is(|own| own != 3)),
    ("!(QTY > 0)", |row| row.quantity_is(|own| own <= 0)),
    ("'C' $ LEFT(NAME,2)", |row| row.name_is(|own| own.chars().take(2).any(|letter| letter == 'C'))),
];

pub struct Design {
    pub tag: &'static str,
    pub key: Expression<Key>,
    pub condition: Option<Expression<bool>>,
    pub is_descending: bool,
    pub is_unique: bool,
}

const NAME: Expression<Key> = ("NAME", |row| Key::padded(&row.name, NAME_WIDTH));
const QUANTITY: Expression<Key> = ("QTY", |row| row.quantity.map_or(Key::Null, Key::Number));
const JOINED: Expression<Key> = ("QTY+0;NAME", |row| Key::Joined(vec![QUANTITY.1(row), NAME.1(row)]));
const ADDED: Expression<Key> = ("LEFT(NAME,2)+STR(QTY,5)", |row| {
    row.name
        .as_ref()
        .zip(row.quantity)
        .map_or(Key::Null, |(name, quantity)| Key::Text(format!("{name:2.2}{quantity:5}")))
});

const fn plain(tag: &'static str, key: Expression<Key>) -> Design {
    Design { tag, key, condition: None, is_descending: false, is_unique: false }
}

static DESIGNS: [Design; 10] = [
    plain("name", NAME),
    plain("qty", QUANTITY),
    plain("both", ADDED),
    Design { is_descending: true, ..plain("dname", NAME) },
    Design { is_descending: true, ..plain("dqty", QUANTITY) },
    Design { condition: Some(("QTY > 0", |row| row.quantity_is(|own| own > 0))), ..plain("some", NAME) },
    Design { condition: Some(("!DELETED()", |row| !row.is_deleted)), ..plain("live", QUANTITY) },
    Design { is_unique: true, ..plain("once", ("LEFT(NAME,2)", |row| Key::padded(&row.name, 2))) },
    plain("pair", JOINED),
    Design { is_unique: true, ..plain("key", ("NAME;QTY", |row| Key::Joined(vec![NAME.1(row), QUANTITY.1(row)]))) },
];

/// The last two are an ADT's alone.
pub fn designs(kind: Kind) -> &'static [Design] {
    if kind == Kind::Adt { &DESIGNS } else { &DESIGNS[..DESIGNS.len() - 2] }
}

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

    fn key_of(&self, row: &Row) -> Option<Key> {
        let Design { key, condition, .. } = self.design;
        let has_keys = !(self.kind == Kind::Adt && row.is_deleted);
        (has_keys && condition.is_none_or(|(_, holds)| holds(row))).then(|| key.1(row))
    }

    /// An ADT's unique order refuses a second record with one key, which the others leave out.
    pub fn refuses(&self, number: usize, row: &Row) -> bool {
        let key = self.key_of(row).filter(|_| self.design.is_unique && self.kind == Kind::Adt);
        key.is_some_and(|key| self.entries.iter().any(|entry| entry.0 == key && entry.1 != number))
    }

    pub fn change(&mut self, number: usize, old: Option<&Row>, new: &Row) {
        let (is_unique, key) = (self.design.is_unique, self.key_of(new));
        if old.and_then(|old| self.key_of(old)) == key {
            return;
        }
        self.entries.retain(|entry| entry.1 != number);
        if let Some(key) = key.filter(|key| !is_unique || self.entries.iter().all(|entry| entry.0 != *key)) {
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
        self.directed(match (key.first_segment(), sought) {
            (Key::Text(key), Key::Text(sought)) => key[..sought.len()].cmp(sought),
            (key, _) => key.cmp(sought),
        })
    }

    fn directed(&self, ordering: Ordering) -> Ordering {
        if self.design.is_descending { ordering.reverse() } else { ordering }
    }
}
