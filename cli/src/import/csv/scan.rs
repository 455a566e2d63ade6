//! The rows of a CSV file, with their lines' numbers.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;

use crate::failure::Failure;
use crate::import::text::{TextFile, not_utf8};
use crate::progress::{Bar, check_interrupt};

/// A row after the file's last. An open quote swallows it, which the CSV reader would not mention.
const END_MARK: &str = "\u{1a}\u{1a}";

/// What lies between two cells.
#[derive(Clone, Copy)]
pub struct Parting {
    pub delimiter: u8,
    /// Blanks may follow it.
    pub is_spaced: bool,
}

impl From<u8> for Parting {
    fn from(delimiter: u8) -> Self {
        Self { delimiter, is_spaced: false }
    }
}

pub struct Row<'a> {
    pub line: u64,
    pub cells: &'a csv::StringRecord,
    /// The CSV reader drops the quotes of `"Big" Joe` without a word.
    pub has_text_after_quote: bool,
}

impl Row<'_> {
    pub fn is_empty(&self) -> bool {
        self.cells.as_slice().trim_matches(|c: char| c.is_whitespace() || c == '\u{1a}').is_empty()
    }
}

#[derive(Clone, Copy)]
enum Place {
    StartOfCell,
    Bare,
    Quoted,
    AfterQuote,
}

/// Gives at most a line at a time, and counts them. The CSV reader's own count misses empty lines and CR LF.
struct Lines<R> {
    input: R,
    begun: u64,
    is_at_start: bool,
    parting: Parting,
    place: Place,
    has_text_after_quote: bool,
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (taken, given) = self.pass_on(buffer)?;
            if given > 0 || taken == 0 {
                return Ok(given);
            }
        }
    }
}

impl<R: BufRead> Lines<R> {
    /// How many bytes it took, and how many it gave. Blanks before a cell would keep its quotes from counting.
    fn pass_on(&mut self, buffer: &mut [u8]) -> io::Result<(usize, usize)> {
        let waiting = self.input.fill_buf()?;
        let line = waiting.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let (length, mut given) = (line.len().min(buffer.len()), 0);
        self.begun += u64::from(std::mem::replace(&mut self.is_at_start, line[..length].ends_with(b"\n")));
        for &byte in &line[..length] {
            if self.parting.is_spaced && matches!((self.place, byte), (Place::StartOfCell, b' ')) {
                continue;
            }
            buffer[given] = byte;
            given += 1;
            self.place = match (self.place, byte) {
                (Place::Quoted, b'"') => Place::AfterQuote,
                (Place::Quoted, _) | (Place::StartOfCell | Place::AfterQuote, b'"') => Place::Quoted,
                _ if [self.parting.delimiter, b'\r', b'\n'].contains(&byte) => Place::StartOfCell,
                (Place::AfterQuote, b' ' | 0x1a) => Place::AfterQuote,
                (place, _) => {
                    self.has_text_after_quote |= matches!(place, Place::AfterQuote);
                    Place::Bare
                }
            };
        }
        self.input.consume(length);
        Ok((length, given))
    }
}

pub fn scan(
    file: &TextFile,
    parting: Parting,
    bar: &Bar,
    mut visit: impl FnMut(Row) -> Result<ControlFlow<()>, Failure>,
) -> Result<(), Failure> {
    let input = Lines {
        input: BufReader::new(file.reader(bar)?.chain(&b"\n"[..]).chain(END_MARK.as_bytes())),
        begun: 0,
        is_at_start: true,
        parting,
        place: Place::StartOfCell,
        has_text_after_quote: false,
    };
    let mut reader =
        csv::ReaderBuilder::new().delimiter(parting.delimiter).has_headers(false).flexible(true).from_reader(input);
    let (mut record, mut last_line) = (csv::StringRecord::new(), 0);
    loop {
        match reader.read_record(&mut record).map_err(csv::Error::into_kind) {
            Ok(true) if record.as_slice() == END_MARK => return Ok(()),
            Ok(true) if !record.as_slice().ends_with(END_MARK) => {}
            Ok(_) => return Err(Failure::Input(format!("Row {}: a quote is never closed.", last_line + 1))),
            Err(csv::ErrorKind::Io(error)) => return Err(file.unreadable(error)),
            Err(_) => return Err(not_utf8(reader.get_ref().begun)),
        }
        let inner_lines = record.as_slice().matches('\n').count() as u64;
        // Lines that end in a lone CR are not counted there.
        last_line = reader.get_ref().begun.max(last_line + 1 + inner_lines);
        check_interrupt()?;
        let has_text_after_quote = std::mem::take(&mut reader.get_mut().has_text_after_quote);
        if visit(Row { line: last_line - inner_lines, cells: &record, has_text_after_quote })?.is_break() {
            return Ok(());
        }
    }
}
