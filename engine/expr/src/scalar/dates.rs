//! The parts of dates and times, and their fixed text forms. Each part of the blank date is 0.

use std::time::SystemTime;

use apace_value::{Date, Timestamp, parse_time};

const UNIX_EPOCH: Date = Date(2_440_588);
const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: &str = "January February March April May June July August September October November December";

fn part(date: Date, of: impl Fn((i32, u32, u32)) -> i32) -> i32 {
    if date == Date::BLANK { 0 } else { of(date.ymd()) }
}

pub fn year(date: Date) -> i32 {
    part(date, |(year, ..)| year)
}

pub fn month(date: Date) -> i32 {
    part(date, |(_, month, _)| month as i32)
}

pub fn day(date: Date) -> i32 {
    part(date, |(.., day)| day as i32)
}

pub fn quarter(date: Date) -> i32 {
    (month(date) + 2) / 3
}

/// Sunday is 1.
pub fn day_of_week(date: Date) -> i32 {
    part(date, |_| (date.0.rem_euclid(7) + 1) % 7 + 1)
}

pub fn day_of_year(date: Date) -> i32 {
    part(date, |(year, month, day)| {
        (day + (1..month).map(|month| Date::days_in_month(year, month)).sum::<u32>()) as i32
    })
}

/// Weeks start on Sunday, and the first holds 1 January.
pub fn week(date: Date) -> i32 {
    part(date, |_| (day_of_year(date) - day_of_week(date) + 13) / 7)
}

/// A week belongs to the year of its Thursday.
pub fn iso_week(date: Date) -> i32 {
    part(date, |_| (day_of_year(Date(date.0.saturating_add(3 - date.0.rem_euclid(7)))) + 6) / 7)
}

pub fn day_name(date: Date) -> &'static str {
    usize::try_from(day_of_week(date) - 1).map_or("", |day| DAYS[day])
}

pub fn month_name(date: Date) -> &'static str {
    usize::try_from(month(date) - 1).ok().and_then(|month| MONTHS.split(' ').nth(month)).unwrap_or("")
}

/// Hour, minute, second and millisecond.
pub fn clock_parts(milliseconds: i32) -> [i32; 4] {
    [milliseconds / 3_600_000, milliseconds / 60_000 % 60, milliseconds / 1000 % 60, milliseconds % 1000]
}

/// `STOD`: from text that starts `CCYYMMDD`, or else the blank date.
pub fn from_digits(text: &[u8]) -> Date {
    let digits = text.first_chunk::<8>().filter(|digits| digits.iter().all(u8::is_ascii_digit));
    let number = digits.map(|digits| digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')));
    number.and_then(|n| Date::from_ymd((n / 10_000) as i32, n / 100 % 100, n % 100)).unwrap_or(Date::BLANK)
}

/// `STOTS`: from `CCYYMMDD` and an optional time, or else the blank timestamp.
pub fn timestamp_from_digits(text: &[u8]) -> Timestamp {
    match (from_digits(text), text.get(8..).unwrap_or_default().trim_ascii()) {
        (Date::BLANK, _) => Timestamp(0),
        (date, []) => Timestamp::new(date, 0),
        (date, time) => parse_time(time).map_or(Timestamp(0), |time| Timestamp::new(date, time)),
    }
}

/// From year, month, day, hour, minute, second and millisecond. `None` unless the instant exists.
pub fn timestamp_from_parts(parts: [i64; 7]) -> Option<Timestamp> {
    let date = Date::from_ymd(parts[0].try_into().ok()?, parts[1].try_into().ok()?, parts[2].try_into().ok()?)?;
    let add = |sum: i64, (part, limit): (&i64, i64)| (0..limit).contains(part).then(|| sum * limit + part);
    Some(Timestamp::new(date, parts[3..].iter().zip([24, 60, 60, 1000]).try_fold(0, add)? as i32))
}

/// `TTOC`: format 1 is `CCYYMMDDhhmmss`, 2 is `hhmmss` and 3 is `CCYY-MM-DDThh:mm:ss`. There are no others.
pub fn timestamp_text(timestamp: Timestamp, format: i64) -> Option<Vec<u8>> {
    let (date, [hour, minute, second, _]) = (timestamp.date(), clock_parts(timestamp.time()));
    let (year, month, day) = (year(date), month(date), day(date));
    let text = match format {
        1 => format!("{year:04}{month:02}{day:02}{hour:02}{minute:02}{second:02}"),
        2 => format!("{hour:02}{minute:02}{second:02}"),
        3 => format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}"),
        _ => return None,
    };
    Some(if timestamp.0 == 0 { vec![b' '; text.len()] } else { text.into_bytes() })
}

pub fn universal_time() -> Timestamp {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Timestamp(Timestamp::new(UNIX_EPOCH, 0).0 + elapsed.as_millis() as i64)
}
