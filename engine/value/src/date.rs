//! Dates as Julian day numbers, and instants as milliseconds from day 0.

pub const MILLISECONDS_A_DAY: i64 = 86_400_000;

/// A Julian day number in the Gregorian calendar. Day 0 is the blank date, which is less than every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub i32);

impl Date {
    pub const BLANK: Self = Self(0);

    /// `None` unless the day exists, in the years 0 to 9999.
    #[inline]
    pub fn from_ymd(year: i32, month: u32, day: u32) -> Option<Self> {
        if !(0..=9999).contains(&year) || day == 0 || day > Self::days_in_month(year, month) {
            return None;
        }
        // Years start in March, so that the leap day comes last.
        let (year, month) = if month <= 2 { (year + 4799, month + 9) } else { (year + 4800, month - 3) };
        let days_before_year = 365 * year + year / 4 - year / 100 + year / 400;
        Some(Self(days_before_year + ((153 * month + 2) / 5 + day) as i32 - 32045))
    }

    /// Year, month and day.
    pub fn ymd(self) -> (i32, u32, u32) {
        let days = i64::from(self.0) + 32044;
        let century = (4 * days + 3).div_euclid(146_097);
        let day_of_century = days - (146_097 * century).div_euclid(4);
        let year = (4 * day_of_century + 3) / 1461;
        let day_of_year = day_of_century - 1461 * year / 4;
        let month = (5 * day_of_year + 2) / 153;
        let day = day_of_year - (153 * month + 2) / 5 + 1;
        ((100 * century + year - 4800 + month / 10) as i32, (month + 3 - 12 * (month / 10)) as u32, day as u32)
    }

    /// 0 for a month that does not exist.
    #[inline]
    pub fn days_in_month(year: i32, month: u32) -> u32 {
        match month {
            1 | 3 | 5 | 7 | 8 | 10 | 12 => 31,
            4 | 6 | 9 | 11 => 30,
            2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            _ => 0,
        }
    }
}

/// Milliseconds from the start of Julian day 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub fn new(date: Date, milliseconds: i32) -> Self {
        Self(i64::from(date.0) * MILLISECONDS_A_DAY + i64::from(milliseconds))
    }

    pub fn date(self) -> Date {
        Date(self.0.div_euclid(MILLISECONDS_A_DAY) as i32)
    }

    /// Milliseconds from midnight.
    pub fn time(self) -> i32 {
        self.0.rem_euclid(MILLISECONDS_A_DAY) as i32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_days() {
        assert_eq!(Date::from_ymd(2000, 1, 1), Some(Date(2_451_545)));
        assert_eq!(Date::from_ymd(1900, 2, 29), None);
        assert_eq!(Date::from_ymd(2024, 13, 1), None);
    }

    #[test]
    fn every_day_round_trips() {
        for day in Date::from_ymd(0, 1, 1).unwrap().0..=Date::from_ymd(9999, 12, 31).unwrap().0 {
            let (y, m, d) = Date(day).ymd();
            assert_eq!(Date::from_ymd(y, m, d), Some(Date(day)));
        }
    }
}
