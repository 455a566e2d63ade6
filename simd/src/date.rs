//! Decodes `CCYYMMDD` text into Julian day numbers.

use crate::{Cells, Isa, NumberShape, Unread};

impl Isa {
    /// A day that the calendar lacks is odd.
    pub fn decode_dates(self, cells: Cells, out: &mut [i32], unread: &mut Unread) {
        assert_eq!(cells.width, 8);
        self.decode_short_numbers(cells, NumberShape::all_digits(8), out, unread);
        self.vectorize(
            #[inline(always)]
            || out.iter_mut().for_each(|date| *date = day_number(*date as u32)),
        );
        let mut no_day = [0];
        for (word, days) in out.chunks(64).enumerate() {
            self.in_range_i32(days, 0, 0, &mut no_day);
            unread.odd[word] |= no_day[0] & !unread.blank[word];
        }
    }
}

/// 0 for a day that does not exist. No branch or table, so that the loop around it becomes vector code.
#[inline(always)]
fn day_number(digits: u32) -> i32 {
    let (year, month, day) = (digits / 10_000, digits / 100 % 100, digits % 100);
    let leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 16 == 0));
    let last_day = if month == 2 { 28 + u32::from(leap) } else { 30 + ((month ^ (month >> 3)) & 1) };
    let exists = (month.wrapping_sub(1) < 12) & (day.wrapping_sub(1) < last_day);
    // Years start in March, so that the leap day comes last.
    let early = u32::from(month <= 2);
    let (year, month) = (year + 4800 - early, month + 12 * early - 3);
    let number = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 32045;
    if exists { number as i32 } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{bitmap, every_isa, records};
    use crate::words_for;

    /// Counts the days one by one, through every kind of leap year.
    #[test]
    fn equals_a_walk_through_the_calendar() {
        let mut cells = vec![b"        ".to_vec(), b"2020 101".to_vec(), b"-2020101".to_vec(), b" 2020101".to_vec()];
        let mut expected = vec![0; cells.len()];
        let mut next = 2_415_021;
        for year in 1900..=2004 {
            let february = if year % 4 == 0 && year != 1900 { 29 } else { 28 };
            for (month, days) in [0, 31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0].into_iter().enumerate() {
                for day in 0..=32 {
                    cells.push(format!("{year}{month:02}{day:02}").into_bytes());
                    let exists = (1..=days).contains(&day);
                    expected.push(if exists { next } else { 0 });
                    next += i32::from(exists);
                }
            }
        }
        let bytes = records(&cells, 3);
        for isa in every_isa() {
            let zeros = || vec![0; words_for(cells.len())];
            let (mut days, mut blank, mut odd) = (vec![1; cells.len()], zeros(), zeros());
            isa.decode_dates(
                Cells::new(&bytes, 11, 8, cells.len()),
                &mut days,
                &mut Unread { blank: &mut blank, odd: &mut odd },
            );
            assert!(days == expected);
            assert!(blank == bitmap((0..cells.len()).map(|row| row == 0)));
            assert!(odd == bitmap(expected.iter().enumerate().map(|(row, &day)| row > 0 && day == 0)));
        }
    }
}
