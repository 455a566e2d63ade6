//! Queries on the wide table, with its deleted rows hidden, each beside the plain computation of its answer.

use std::collections::{BTreeMap, BTreeSet};

use super::Column::{Number, Text};
use super::reports::{first, report, text};
use super::{Column, Target, Variant, Workload, same_rows};
use crate::answer::{Answer, whole_cell};
use crate::contacts::contacts;
use crate::data::Data;
use crate::sales::FIRST_YEAR;
use crate::schema::iso;
use crate::table::Table;

const fn wide(
    name: &'static str,
    columns: &'static [Column],
    sql: fn(Target, Variant) -> String,
    expected: fn(Table, Variant) -> Answer,
) -> Workload {
    Workload { data: Data::Wide, ..report(name, columns, sql, expected) }
}

pub const CONTAINS: Workload = wide(
    "wide-contains",
    &[Number],
    |_, variant| format!("SELECT COUNT(*) FROM contacts WHERE NAME LIKE '%{}%'", pair(variant)),
    |table, variant| {
        let part = pair(variant);
        count(contacts(table).filter(|contact| contact.name().contains(&part)).count())
    },
);

pub const STARTS: Workload = Workload {
    agrees: same_rows,
    ..wide(
        "wide-starts",
        &[Number, Text],
        |_, variant| format!("SELECT ID, NAME FROM contacts WHERE NAME LIKE '{}%'", pair(variant)),
        |table, variant| {
            let start = pair(variant);
            let found = contacts(table).filter(|contact| contact.name().starts_with(&start));
            found.map(|contact| [whole_cell(contact.1), text(&contact.name())]).collect()
        },
    )
};

pub const DATES: Workload = wide(
    "wide-dates",
    &[Text, Number, Number],
    |_, variant| {
        let [from, to] = period(variant).map(iso);
        format!(
            "SELECT COUNTRY, COUNT(*), SUM(BALANCE) FROM contacts WHERE JOINED BETWEEN '{from}' AND '{to}' \
             GROUP BY COUNTRY ORDER BY 1"
        )
    },
    |table, variant| {
        let ([from, to], mut countries) = (period(variant), BTreeMap::<_, (i64, i64)>::new());
        for contact in contacts(table).filter(|contact| (from..=to).contains(&contact.joined())) {
            let (count, cents) = countries.entry(contact.country()).or_default();
            (*count, *cents) = (*count + 1, *cents + contact.balance());
        }
        countries.into_iter().map(|(country, (count, cents))| [text(&country), whole_cell(count), cents]).collect()
    },
);

pub const CITIES: Workload = wide(
    "wide-cities",
    &[Text, Number],
    |target, variant| {
        let rows = format!("contacts WHERE SEEN >= '{}' AND CREDIT > 0", iso(period(variant)[0]));
        first(target, 20, &format!("CITY, SUM(CREDIT) FROM {rows} GROUP BY CITY ORDER BY 2 DESC, 1"))
    },
    |table, variant| {
        let mut cities = BTreeMap::<_, i64>::new();
        for contact in contacts(table).filter(|contact| contact.seen() >= Some(period(variant)[0])) {
            if let Some(cents @ 1..) = contact.credit() {
                *cities.entry(contact.city()).or_default() += cents;
            }
        }
        let ranked: BTreeSet<_> = cities.into_iter().map(|(city, cents)| (-cents, city)).collect();
        ranked.into_iter().take(20).map(|(cents, city)| [text(&city), -cents]).collect()
    },
);

pub const NAMES: Workload = wide(
    "wide-names",
    &[Number],
    |_, variant| format!("SELECT COUNT(DISTINCT NAME) FROM contacts WHERE BALANCE > {variant}"),
    |table, variant| {
        let counted = contacts(table).filter(|contact| contact.balance() > whole_cell(variant as i64));
        count(counted.map(|contact| contact.name()).collect::<BTreeSet<_>>().len())
    },
);

pub const FIRST_NAMES: Workload = wide(
    "wide-first",
    &[Text, Number],
    |target, variant| first(target, 10 + variant % 20, "NAME, BALANCE FROM contacts ORDER BY NAME"),
    |table, variant| {
        let mut sorted: Vec<_> = contacts(table).map(|contact| (contact.name(), contact.balance())).collect();
        sorted.sort_unstable();
        sorted.into_iter().take(10 + variant % 20).map(|(name, cents)| [text(&name), cents]).collect()
    },
);

fn count(rows: usize) -> Answer {
    Answer::from_iter([[whole_cell(rows as i64)]])
}

fn pair(variant: Variant) -> String {
    format!("Q{}", char::from(b'A' + (variant % 26) as u8))
}

fn period(variant: Variant) -> [[u32; 3]; 2] {
    [1, 3].map(|years| [FIRST_YEAR + years, 6, variant as u32 % 28 + 1])
}
