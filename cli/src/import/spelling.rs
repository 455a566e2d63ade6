//! The ways in which people and programs write numbers, dates, times and logicals.

use apace_api::{Date, Decimal, Time, Value};

/// What a numeric field has room for, beside a sign and a point.
const MOST_DIGITS: usize = 30;
/// What an exact number has room for.
const MOST_EXACT_DIGITS: usize = 38;
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];
/// Between groups of three digits, whatever the decimal mark.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// How a column of numbers or dates says that it has no value.
pub fn is_blank(text: &str) -> bool {
    ["", "NULL", "N/A", "#N/A", "NA", "NaN", "None", "\\N", "-"].iter().any(|mark| text.eq_ignore_ascii_case(mark))
}

pub fn looks_like_value(text: &str) -> bool {
    let text = text.trim();
    [Mark::Point, Mark::Comma].iter().any(|&mark| number(text, mark, false).is_some())
        || [DateOrder::Dmy, DateOrder::Mdy].iter().any(|&order| moment(text, order, 1950).is_some())
}

pub fn currency(text: &str) -> Option<char> {
    text.chars().find(|character| CURRENCIES.contains(character))
}

/// Unless the field `is_logical`, only the words true and false.
pub fn logical(text: &str, is_logical: bool) -> Option<Value> {
    let words = [["true", "t", ".t.", "yes", "y", "1"], ["false", "f", ".f.", "no", "n", "0"]];
    let says = |words: &[&str; 6]| {
        words.iter().take(if is_logical { 6 } else { 1 }).any(|word| text.eq_ignore_ascii_case(word))
    };
    words.iter().position(says).map(|nth| Value::Logical(nth == 0))
}

fn are_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// With `may_be_code`, what looks like a postcode, a telephone number or an address is no number.
pub fn number(text: &str, mark: Mark, may_be_code: bool) -> Option<Value> {
    let (point, grouper) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    fn bare(text: &str) -> &str {
        text.strip_prefix(CURRENCIES).or(text.strip_suffix(CURRENCIES)).unwrap_or(text).trim()
    }
    let text = bare(text);
    let in_brackets = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negated = in_brackets.or(text.strip_prefix(['-', '−'])).or(text.strip_suffix('-'));
    let unsigned = bare(negated.or(text.strip_prefix('+')).unwrap_or(text));
    let (mantissa, exponent) =
        unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(own, power)| (own, Some(power)));
    let (whole, fraction) = mantissa.split_once(point).map_or((mantissa, None), |(whole, rest)| (whole, Some(rest)));
    let groups = || whole.split(|character| character == grouper || SPACERS.contains(&character));
    let is_grouped = groups().nth(1).is_some();
    let is_in_threes = |(nth, group): (usize, &str)| {
        if nth == 0 { (1..=3).contains(&group.len()) && !group.starts_with('0') } else { group.len() == 3 }
    };
    let digits = || groups().chain(fraction).flat_map(str::bytes);
    let is_sound = groups().chain(fraction).all(are_digits)
        && digits().next().is_some()
        && (!is_grouped || groups().enumerate().all(is_in_threes));
    let is_code = whole.len() > 1 && whole.starts_with('0')
        || fraction == Some("")
        || fraction.is_none()
            && (text.starts_with('+') || text.ends_with('-') || whole.contains(' ') || whole.matches('.').count() == 3)
        || fraction.is_none() && exponent.is_some_and(|power| !power.starts_with(['+', '-']));
    (is_sound && !(may_be_code && is_code)).then_some(())?;
    let (scale, sign) = (fraction.map_or(0, str::len), if negated.is_some() { -1 } else { 1 });
    if exponent.is_none() && digits().count() <= if may_be_code { MOST_DIGITS } else { MOST_EXACT_DIGITS } {
        return Decimal::new(
            sign * digits().fold(0, |units, digit| 10 * units + i128::from(digit - b'0')),
            scale as u8,
        )
        .map(Value::Decimal);
    }
    let power = exponent.map_or(Ok(0), str::parse::<i32>).ok()?.checked_sub(scale.try_into().ok()?)?;
    let double: f64 = format!("{}e{power}", digits().map(char::from).collect::<String>()).parse().ok()?;
    // So many digits are kept only if they are a double's own.
    let spellings = [double.to_string(), format!("{double:.0$}", scale.min(u16::MAX.into()))];
    let is_kept = exponent.is_some() || spellings[..2 - usize::from(may_be_code)].contains(&unsigned.replace(',', "."));
    (double.is_finite() && is_kept).then_some(Value::Double(sign as f64 * double))
}

/// `13:05`, `13:05:09.250` or `1:05 PM`.
pub fn time(text: &str) -> Option<Time> {
    let half = ["am", "pm"]
        .iter()
        .position(|half| text.get(text.len().saturating_sub(2)..).is_some_and(|end| end.eq_ignore_ascii_case(half)));
    let clock = text[..text.len() - half.map_or(0, |_| 2)].trim_end();
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, ""));
    let (hour, rest) = clock.split_once(':')?;
    let (minute, second) = rest.split_once(':').or(fraction.is_empty().then_some((rest, "00")))?;
    let fraction = fraction.trim_end_matches('0');
    ([hour, minute, second, fraction].into_iter().all(are_digits)
        && hour.len() <= 2
        && minute.len() == 2
        && second.len() == 2
        && fraction.len() <= 3)
        .then_some(())?;
    let [hour, minute, second] = [hour, minute, second].map(|part| part.parse::<u32>().ok());
    let hour =
        half.map_or(hour, |half| hour.filter(|hour| (1..=12).contains(hour)).map(|hour| hour % 12 + 12 * half as u32))?;
    let seconds = (hour * 60 + minute.filter(|&minute| minute < 60)?) * 60 + second.filter(|&second| second < 60)?;
    Time::new(seconds * 1000 + format!("{fraction:0<3}").parse::<u32>().ok()?)
}

/// A date, or one with a time. A year of two digits lies in the hundred years from `epoch` on.
pub fn moment(text: &str, order: DateOrder, epoch: i32) -> Option<Value> {
    let Some(colon) = text.find(':') else { return date(text, order, epoch).map(Value::Date) };
    let day = text[..colon].trim_end_matches(|character: char| character.is_ascii_digit());
    let date = date(day.strip_suffix(['T', ' '])?.trim_end_matches([',', ' ']), order, epoch)?;
    Some(Value::Timestamp(date, time(&text[day.len()..])?))
}

fn date(text: &str, order: DateOrder, epoch: i32) -> Option<Date> {
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let ([first, second, third], None) = ([parts.next()?, parts.next()?, parts.next()?], parts.next()) else {
        return None;
    };
    let named = |part: &str| {
        MONTHS.iter().position(|name| {
            part.len() >= 3 && name.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part))
        })
    };
    let has_name = named(first).or(named(second)).is_some();
    // Without a month's name, one sign parts all three.
    (has_name || ['-', '/', '.'].iter().any(|&sign| text.split(sign).count() == 3 && !text.contains(',')))
        .then_some(())?;
    let [year, month, day] = match order {
        _ if first.len() == 4 && are_digits(first) => [first, second, third],
        _ if named(first).is_some() => [third, first, second],
        DateOrder::Ymd => [first, second, third],
        DateOrder::Mdy if !has_name => [third, first, second],
        _ => [third, second, first],
    };
    let whole = |part: &str, lengths: [usize; 2]| {
        part.parse::<u32>().ok().filter(|_| are_digits(part) && lengths.contains(&part.len()))
    };
    let year = whole(year, [2, 4])
        .map(|own| if year.len() == 2 { epoch + (own as i32 - epoch).rem_euclid(100) } else { own as i32 })?;
    Date::new(year, named(month).map(|nth| nth as u32 + 1).or(whole(month, [1, 2]))?, whole(day, [1, 2])?)
}

/// As a DBF stores one.
pub fn compact_date(text: &str) -> Option<Value> {
    (text.len() == 8 && are_digits(text))
        .then(|| moment(&[&text[..4], &text[4..6], &text[6..]].join("-"), DateOrder::Ymd, 0))?
}

pub fn is_iso(text: &str) -> bool {
    matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, ..] | [_, _, b':', _, _, b':', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(value: Option<Value>) -> String {
        value.map_or("none".into(), |value| value.to_string())
    }

    #[test]
    fn numbers() {
        for (text, with_point, with_comma) in [
            ("1,234.50", "1234.50", "none"),
            ("1.234,5", "none", "1234.5"),
            ("1.234", "1.234", "1234"),
            ("0.234", "0.234", "none"),
            ("-1 234,5 €", "none", "-1234.5"),
            ("($12.00)", "-12.00", "none"),
            ("1.5E+3", "1500", "none"),
            ("12,34,567", "none", "none"),
            ("007", "none", "none"),
            ("+4912345", "none", "none"),
            ("123 456", "none", "none"),
            ("192.168.100.200", "none", "none"),
            ("1E5", "none", "none"),
            ("1234567890123456789012345678901", "none", "none"),
            ("-", "none", "none"),
        ] {
            assert_eq!(
                [Mark::Point, Mark::Comma].map(|mark| shown(number(text, mark, true))),
                [with_point, with_comma],
                "{text}"
            );
        }
        assert_eq!(shown(number("007", Mark::Point, false)), "7");
    }

    #[test]
    fn dates_and_times() {
        for (text, day_first, month_first) in [
            ("2024/5/7", "2024-05-07", "2024-05-07"),
            ("01/02/2024", "2024-02-01", "2024-01-02"),
            ("13-02-49", "2049-02-13", "none"),
            ("7-Sept-50", "1950-09-07", "1950-09-07"),
            ("June 3, 2024 12:05 AM", "2024-06-03T00:05:00", "2024-06-03T00:05:00"),
            ("2024-02-29T23:59:59.250000", "2024-02-29T23:59:59.250", "2024-02-29T23:59:59.250"),
            ("2023-02-29", "none", "none"),
            ("2024-02-29T10:00:00Z", "none", "none"),
            ("1 2 2024", "none", "none"),
            ("é:é", "none", "none"),
        ] {
            assert_eq!(
                [DateOrder::Dmy, DateOrder::Mdy].map(|order| shown(moment(text, order, 1950))),
                [day_first, month_first],
                "{text}"
            );
        }
    }
}
