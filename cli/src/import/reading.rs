//! Decides what each column's texts stand for, from all of its values, and asks where they could mean two things.

use apace_api::Value;
use apace_value::FieldType as T;

use super::source::{Source, Texts, Visitor, misfit, shown};
use super::spelling::{self, DateOrder, Mark};
use crate::failure::Failure;
use crate::progress::Bar;

/// Stands in until a year of two digits has been met, which is an error without `--epoch`.
const SOME_EPOCH: i32 = 1950;

/// So many of a column's first texts tell whether it was meant to be one of numbers or dates.
const TELLING_TEXTS: u64 = 200;

#[derive(clap::Args)]
pub struct Conventions {
    /// What comes before a number's decimals [default: detected]
    #[arg(long, value_enum, ignore_case = true, value_name = "MARK")]
    decimal: Option<Mark>,
    /// The order of day, month and year [default: detected]
    #[arg(long, value_enum, ignore_case = true, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The first of the hundred years that two digits stand for, such as 1950
    #[arg(long, value_name = "YEAR", value_parser = clap::value_parser!(i32).range(1..=9900))]
    epoch: Option<i32>,
    /// Keep this column as text in a new table. May be repeated
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Logical,
    Number(Mark),
    Moment(DateOrder),
    Time,
}

/// A way to read a column, and the first row that it fails on.
struct Candidate {
    reading: Reading,
    failure: Option<(u64, String)>,
}

struct Evidence {
    /// The field has a type already, so any spelling of it will do.
    has_field: bool,
    candidates: Vec<Candidate>,
    /// The first text that two candidates read differently, and the first with a year of two digits.
    doubt: Option<(u64, String)>,
    short_year: Option<(u64, String)>,
    currency: Option<char>,
    other_currency: Option<(u64, String)>,
    values: u64,
    /// How many of the telling texts look like a number or a date.
    lookalikes: u64,
}

/// A source whose texts are read as what they stand for.
pub struct Typed<'a> {
    pub source: &'a dyn Source,
    conventions: &'a Conventions,
    /// For each column, with whether its field has a type already.
    readings: Vec<Option<(Reading, bool)>>,
}

impl Conventions {
    fn read(&self, text: &str, reading: Reading, has_field: bool) -> Option<Value> {
        match reading {
            Reading::Logical => spelling::logical(text, has_field),
            Reading::Number(mark) => spelling::number(text, mark, !has_field),
            // With points, the day comes first everywhere.
            Reading::Moment(DateOrder::Mdy) if self.date_order.is_none() && text.find('.').is_some_and(|at| at < 3) => {
                None
            }
            // Only with hyphens does a year of two digits come first.
            Reading::Moment(DateOrder::Ymd)
                if self.date_order.is_none()
                    && !spelling::is_iso(text)
                    && !matches!(text.as_bytes(), [_, _, b'-', b'0'..=b'9', ..]) =>
            {
                None
            }
            Reading::Moment(order) => spelling::moment(text, order, self.epoch.unwrap_or(SOME_EPOCH))
                .or_else(|| spelling::compact_date(text).filter(|_| has_field)),
            Reading::Time => spelling::time(text).map(Value::Time),
        }
    }

    fn candidates(&self, field: Option<T>, texts: Texts) -> Vec<Reading> {
        let numbers =
            self.decimal.map_or(vec![Mark::Point, Mark::Comma], |mark| vec![mark]).into_iter().map(Reading::Number);
        let moments = self
            .date_order
            .map_or(vec![DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd], |order| vec![order])
            .into_iter()
            .map(Reading::Moment);
        match (field, texts) {
            (None, Texts::Themselves) => Vec::new(),
            (None, Texts::Moments) => vec![Reading::Moment(DateOrder::Ymd), Reading::Time],
            (None, _) => numbers.chain(moments).chain([Reading::Logical, Reading::Time]).collect(),
            (Some(kind), _) if kind.is_text() || kind.is_binary() => Vec::new(),
            (Some(T::Logical), _) => vec![Reading::Logical],
            (Some(T::Time), _) => vec![Reading::Time],
            (Some(T::Date | T::CompactDate | T::Timestamp | T::ModTime), _) => moments.collect(),
            (Some(_), _) => numbers.collect(),
        }
    }
}

/// Formats with a null of their own need no word for it.
fn is_blank(text: &str, texts: Texts) -> bool {
    text.is_empty() || matches!(texts, Texts::Anything { .. }) && spelling::is_blank(text)
}

impl Evidence {
    fn take(&mut self, row: u64, text: &str, conventions: &Conventions, texts: Texts) {
        // Amounts in two currencies are not one column of numbers.
        let is_foreign = spelling::currency(text).is_some_and(|own| *self.currency.get_or_insert(own) != own);
        if is_foreign {
            self.other_currency.get_or_insert_with(|| (row, text.into()));
        }
        let is_barred = is_foreign || !self.has_field && texts == Texts::Moments && !spelling::is_iso(text);
        let mut first: Option<Value> = None;
        self.values += 1;
        self.lookalikes += u64::from(self.values <= TELLING_TEXTS && spelling::looks_like_value(text));
        for candidate in self.candidates.iter_mut().filter(|candidate| candidate.failure.is_none()) {
            let Some(value) = conventions.read(text, candidate.reading, self.has_field).filter(|_| !is_barred) else {
                candidate.failure = Some((row, text.into()));
                continue;
            };
            if let (Reading::Moment(order), None, None) = (candidate.reading, conventions.epoch, &self.short_year)
                && spelling::moment(text, order, SOME_EPOCH + 400).is_some_and(|later| later != value)
            {
                self.short_year = Some((row, text.into()));
            }
            if first.as_ref().is_some_and(|first| *first != value) {
                self.doubt.get_or_insert_with(|| (row, text.into()));
            }
            first = Some(value);
        }
    }

    fn viable(&self) -> Vec<Reading> {
        let viable = self.candidates.iter().filter(|candidate| candidate.failure.is_none() && self.values > 0);
        viable.map(|candidate| candidate.reading).collect()
    }

    /// The one that got furthest.
    fn nearest(&self) -> Option<&Candidate> {
        self.candidates
            .iter()
            .rev()
            .max_by_key(|candidate| candidate.failure.as_ref().map_or(u64::MAX, |failure| failure.0))
    }
}

impl<'a> Typed<'a> {
    /// `fields` has the type of each column's field, if the table exists.
    pub fn new(source: &'a dyn Source, conventions: &'a Conventions, fields: Option<&[T]>) -> Result<Self, Failure> {
        let (columns, texts) = (source.columns(), source.texts());
        let is_named = |name: &str, nth: usize| {
            name.to_lowercase() == columns[nth].name.to_lowercase() || name == (nth + 1).to_string()
        };
        if let Some(name) = conventions.text.iter().find(|name| !(0..columns.len()).any(|nth| is_named(name, nth))) {
            return Err(Failure::Input(format!("--text names {name}, and the file has no such column.")));
        }
        let evidence = |nth: usize| {
            let is_kept = fields.is_none() && conventions.text.iter().any(|name| is_named(name, nth));
            let readings =
                if is_kept { Vec::new() } else { conventions.candidates(fields.map(|kinds| kinds[nth]), texts) };
            let candidates = readings.into_iter().map(|reading| Candidate { reading, failure: None }).collect();
            Evidence {
                has_field: fields.is_some(),
                candidates,
                doubt: None,
                short_year: None,
                currency: None,
                other_currency: None,
                values: 0,
                lookalikes: 0,
            }
        };
        let (mut all, mut first_row): (Vec<_>, _) = ((0..columns.len()).map(evidence).collect(), None);
        if all.iter().any(|evidence| !evidence.candidates.is_empty()) {
            source.read(&Bar::new("Looking"), &mut |row, values| {
                first_row.get_or_insert(row);
                for (evidence, value) in all.iter_mut().zip(&*values) {
                    match value {
                        Value::Text(text) if !is_blank(text.trim(), texts) => {
                            evidence.take(row, text.trim(), conventions, texts)
                        }
                        _ => {}
                    }
                }
                Ok(())
            })?;
        }
        let settled: Vec<_> =
            all.iter().filter_map(|evidence| <[_; 1]>::try_from(evidence.viable()).ok()).flatten().collect();
        let decide = |(nth, evidence): (usize, &Evidence)| {
            let ask = |(row, text): &(u64, String), question: &str| {
                let or_text = if evidence.has_field { "" } else { ", or --text with the column's name" };
                Err(misfit(*row, columns, nth, &format!("{} {question}{or_text}", shown(text))))
            };
            if let Some(amount) = &evidence.other_currency
                && fields.is_some_and(|kinds| !kinds[nth].is_text() && !kinds[nth].is_binary())
            {
                return ask(amount, "is in another currency than the rows before it");
            }
            let viable = evidence.viable();
            let mut favoured = viable.iter().copied().filter(|reading| settled.contains(reading));
            let favoured = favoured.next().filter(|_| favoured.next().is_none());
            let has_comma_delimiter = texts == Texts::Anything { has_comma_delimiter: true };
            let reading = match (viable.first(), &evidence.doubt) {
                (None, _) if evidence.has_field => evidence.nearest().map(|candidate| candidate.reading),
                (None, _) => {
                    let is_mostly_values = matches!(texts, Texts::Anything { .. })
                        && 2 * evidence.lookalikes > evidence.values.min(TELLING_TEXTS);
                    if let Some((row, text)) = evidence
                        .nearest()
                        .and_then(|nearest| nearest.failure.as_ref())
                        .filter(|failure| is_mostly_values || Some(failure.0) > first_row.map(|first| first + 2))
                    {
                        super::note(&format!(
                            "Column {} is text, because row {row} has {}.",
                            columns[nth].name,
                            shown(text)
                        ));
                    }
                    None
                }
                (Some(&only), doubt) if viable.len() == 1 || doubt.is_none() => Some(only),
                // Between commas, "1,2" may be a list, and so proves nothing for another column.
                (_, Some((_, text)))
                    if let Some(only) = favoured
                        && !(only == Reading::Number(Mark::Comma) && has_comma_delimiter) =>
                {
                    let value = conventions.read(text, only, evidence.has_field).unwrap_or(Value::Null);
                    let name = &columns[nth].name;
                    super::note(&format!("Column {name} is read like the others, so {} is {value}.", shown(text)));
                    Some(only)
                }
                (Some(Reading::Number(_)), Some((_, text)))
                    if text.contains('.')
                        && favoured.is_none()
                        && texts != (Texts::Anything { has_comma_delimiter: false }) =>
                {
                    Some(Reading::Number(Mark::Point))
                }
                (Some(Reading::Number(_)), Some(doubt)) => {
                    return ask(doubt, "may have decimals or thousands. Give --decimal point or --decimal comma");
                }
                (_, Some(doubt)) => {
                    return ask(doubt, "may be read as two dates. Give --date-order dmy, mdy or ymd");
                }
                (Some(&any), None) => Some(any),
            };
            match (reading, &evidence.short_year) {
                (Some(Reading::Moment(_)), Some(date)) => {
                    ask(date, "has no century. Give --epoch, such as 1950 for the years 1950 to 2049")
                }
                _ => Ok(reading.map(|reading| (reading, evidence.has_field))),
            }
        };
        Ok(Self { source, conventions, readings: all.iter().enumerate().map(decide).collect::<Result<_, _>>()? })
    }

    /// A text that its column's reading does not take stays text.
    pub fn read(&self, label: &str, visit: &mut Visitor) -> Result<(), Failure> {
        self.source.read(&Bar::new(label), &mut |row, values| {
            for (value, reading) in values.iter_mut().zip(&self.readings) {
                if let (Value::Text(text), &Some((reading, has_field))) = (&*value, reading) {
                    let text = text.trim();
                    let typed = if is_blank(text, self.source.texts()) {
                        Some(Value::Null)
                    } else {
                        self.conventions.read(text, reading, has_field)
                    };
                    typed.into_iter().for_each(|typed| *value = typed);
                }
            }
            visit(row, values)
        })
    }
}
