//! Dates, times and timestamps as the text that clients read and write.

use crate::{Date, Error, Result, Timestamp, ace};

const LONGEST_PATTERN: usize = 12;

/// A date pattern such as `DD.MM.CCYY`, with the epoch that gives two-digit years their century.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateFormat {
    pattern: [u8; LONGEST_PATTERN],
    length: u8,
    /// Where `DD`, `MM` and `YY` start in the pattern. A `CC` comes just before the `YY`.
    day: u8,
    month: u8,
    year: u8,
    has_century: bool,
    epoch: u16,
}

impl Default for DateFormat {
    fn default() -> Self {
        Self { pattern: *b"MM/DD/CCYY\0\0", length: 10, day: 3, month: 0, year: 8, has_century: true, epoch: 1900 }
    }
}

impl DateFormat {
    /// Takes `DD`, `MM` and one of `YY`, `YYYY` and `CCYY`, in any order and letter case, among any separators.
    pub fn set_pattern(&mut self, pattern: &[u8]) -> Result<()> {
        let refuse =
            |code, why: &str| Error::new(code, format!("The date format \"{}\" {why}", pattern.escape_ascii()));
        let mut upper = [0; LONGEST_PATTERN];
        let Some(used) = upper.get_mut(..pattern.len()) else {
            return Err(refuse(ace::AE_DATA_TOO_LONG, "is longer than 12 characters"));
        };
        used.copy_from_slice(pattern);
        used.make_ascii_uppercase();
        if let Some(at) = used.windows(4).position(|part| part == b"YYYY") {
            used[at..at + 2].fill(b'C');
        }
        let pair = |letter: u8| {
            let at = used.windows(2).position(|part| part == [letter; 2])?;
            (used.iter().filter(|&&byte| byte == letter).count() == 2).then_some(at as u8)
        };
        let (Some(day), Some(month), Some(year)) = (pair(b'D'), pair(b'M'), pair(b'Y')) else {
            return Err(refuse(ace::AE_INVALID_DATEFORMAT, "needs DD, MM, and YY or YYYY, once each"));
        };
        let has_century = used[..usize::from(year)].ends_with(b"CC");
        *self = Self { pattern: upper, length: pattern.len() as u8, day, month, year, has_century, epoch: self.epoch };
        Ok(())
    }

    pub fn pattern(&self) -> &[u8] {
        &self.pattern[..usize::from(self.length)]
    }

    pub fn set_epoch(&mut self, epoch: u16) -> Result<()> {
        if epoch > 9999 {
            return Err(Error::new(ace::AE_INVALID_CENTURY, format!("The epoch {epoch} is after the year 9999")));
        }
        self.epoch = epoch;
        Ok(())
    }

    pub fn epoch(&self) -> u16 {
        self.epoch
    }

    /// A blank date gives the separators alone.
    pub fn format(&self, date: Date) -> Vec<u8> {
        let mut text = Vec::new();
        self.write_digits(&date.digits(), &mut text);
        text
    }

    /// Arranges `CCYYMMDD` by the pattern, whether or not it is a date.
    pub fn write_digits(&self, digits: &[u8; 8], text: &mut Vec<u8>) {
        let mut filled = self.pattern;
        let mut place = |at: u8, from: usize| filled[usize::from(at)..][..2].copy_from_slice(&digits[from..from + 2]);
        if self.has_century {
            place(self.year - 2, 0);
        }
        place(self.year, 2);
        place(self.month, 4);
        place(self.day, 6);
        text.extend_from_slice(&filled[..usize::from(self.length)]);
    }

    /// `02/03/2004 01:02:03 PM`.
    pub fn write_timestamp(&self, timestamp: Timestamp, text: &mut Vec<u8>) {
        self.write_digits(&timestamp.date().digits(), text);
        text.push(b' ');
        write_time(timestamp.time(), text);
    }

    /// Any separators will do, and text without digits is the blank date.
    pub fn parse(&self, text: &[u8]) -> Result<Date> {
        if !text.iter().any(u8::is_ascii_digit) {
            return Ok(Date::BLANK);
        }
        let mut places = [self.day, self.month, self.year];
        places.sort_unstable();
        let (mut day, mut month, mut year) = (0, 0, 0);
        let mut rest = text;
        let is_separated = self.length > if self.has_century { 8 } else { 6 };
        for place in places {
            rest = &rest[rest.iter().take_while(|byte| !byte.is_ascii_digit()).count()..];
            let is_long = place == self.year && (self.has_century || is_separated);
            let (value, digits) = take_number(&mut rest, if is_long { 4 } else { 2 });
            match place {
                _ if place == self.day => day = value,
                _ if place == self.month => month = value,
                _ if digits > 2 => year = value,
                _ => year = u32::from(self.epoch) + (value + 100 - u32::from(self.epoch % 100)) % 100,
            }
            if is_separated {
                rest = rest.get(1..).unwrap_or_default();
            }
        }
        Date::from_ymd(year as i32, month, day).ok_or_else(|| {
            let (code, part) = match month {
                1..=12 => (ace::AE_INVALID_DAY, "day"),
                _ => (ace::AE_INVALID_MONTH, "month"),
            };
            let (text, pattern) = (text.escape_ascii(), self.pattern().escape_ascii());
            Error::new(code, format!("\"{text}\" has no valid {part} in the date format {pattern}"))
        })
    }

    /// A date, and after a blank an optional time.
    pub fn parse_timestamp(&self, text: &[u8]) -> Result<Timestamp> {
        let before_colon = text.split(|&byte| byte == b':').next().filter(|part| part.len() < text.len());
        let time_at = before_colon.map_or(text.len(), |part| part.iter().rposition(|&byte| byte == b' ').unwrap_or(0));
        let date = self.parse(&text[..time_at]).map_err(|error| Error::new(ace::AE_INVALID_DATE, error.detail()))?;
        Ok(Timestamp::new(date, parse_time(&text[time_at..])?))
    }
}

impl Date {
    /// `CCYYMMDD`, or blanks for the blank date.
    pub fn digits(self) -> [u8; 8] {
        if self == Self::BLANK {
            return [b' '; 8];
        }
        let (year, month, day) = self.ymd();
        let year = year.unsigned_abs();
        let [[a, b], [c, d], [e, f], [g, h]] = [year / 100, year, month, day].map(two_digits);
        [a, b, c, d, e, f, g, h]
    }
}

/// `01:14:15 PM`, from milliseconds after midnight.
pub fn write_time(milliseconds: i32, text: &mut Vec<u8>) {
    let seconds = milliseconds.max(0) as u32 / 1000;
    let hour = seconds / 3600 % 24;
    let [[a, b], [c, d], [e, f]] = [(hour + 11) % 12 + 1, seconds / 60 % 60, seconds % 60].map(two_digits);
    text.extend_from_slice(&[a, b, b':', c, d, b':', e, f, b' ', if hour < 12 { b'A' } else { b'P' }, b'M']);
}

/// Milliseconds after midnight, from `HH:MM[:SS[.mmm]] [AM|PM]`. The fraction is a count: `.9` is 9 milliseconds.
pub fn parse_time(text: &[u8]) -> Result<i32> {
    let mut rest = text.trim_ascii();
    let [hour, minute, second, millisecond] = [2, 2, 2, 3].map(|most_digits| {
        let (value, _) = take_number(&mut rest, most_digits);
        if let [b':' | b'.', after @ ..] = rest {
            rest = after;
        }
        value
    });
    let hour = match rest.trim_ascii().first().map(u8::to_ascii_uppercase) {
        Some(b'A') if hour == 12 => 0,
        Some(b'P') if hour < 12 => hour + 12,
        _ => hour,
    };
    if hour > 23 {
        return Err(Error::new(ace::AE_INVALID_VALUE, format!("\"{}\" has no valid hour", text.escape_ascii())));
    }
    Ok((((hour * 60 + minute) * 60 + second) * 1000 + millisecond) as i32)
}

fn two_digits(value: u32) -> [u8; 2] {
    [b'0' + (value / 10 % 10) as u8, b'0' + (value % 10) as u8]
}

/// The value of the leading digits, and how many they were.
fn take_number(text: &mut &[u8], most_digits: usize) -> (u32, usize) {
    let (digits, rest) = text.split_at(text.iter().take(most_digits).take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    (digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0')), digits.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_as_the_vendor_does() {
        let parse = |text: &str| DateFormat::default().parse(text.as_bytes()).map(Date::digits).map_err(|e| e.code());
        assert_eq!(parse("1/2"), Ok(*b"19000102"));
        assert_eq!(parse(" 1/ 2/2004x"), Ok(*b"20040102"));
        assert_eq!(parse("01022004"), Ok(*b"19040122"));
        assert_eq!(parse("1/2/004"), Ok(*b"00040102"));
        assert_eq!(parse("  /  /"), Ok(*b"        "));
        assert_eq!(parse("20030102"), Err(5080));
        assert_eq!(parse("2/30/2004"), Err(5079));
    }

    #[test]
    fn follows_pattern_and_epoch() {
        let mut format = DateFormat::default();
        format.set_epoch(1950).unwrap();
        for (pattern, text) in [("yy.mm.dd", "49.11.30"), ("YYYYMMDD", "20491130"), ("DD MM CCYY", "30 11 2049")] {
            format.set_pattern(pattern.as_bytes()).unwrap();
            let date = format.parse(text.as_bytes()).unwrap();
            assert_eq!(date.ymd(), (2049, 11, 30));
            assert_eq!(format.format(date), text.as_bytes());
        }
        assert_eq!(format.set_pattern(b"DD-MMM-YYYY").unwrap_err().code(), 5009);
    }

    #[test]
    fn reads_and_writes_timestamps() {
        let format = DateFormat::default();
        let timestamp = format.parse_timestamp(b"02/03/2004 13:02:03.4").unwrap();
        assert_eq!(timestamp.time(), 46_923_004);
        let mut text = Vec::new();
        format.write_timestamp(timestamp, &mut text);
        assert_eq!(text, b"02/03/2004 01:02:03 PM");
        assert_eq!(parse_time(b"12:00 am"), Ok(0));
        assert_eq!(format.parse_timestamp(b"02/03/2004 25:00:00").unwrap_err().code(), 5101);
    }
}
