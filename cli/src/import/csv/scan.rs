//! The rows of a CSV file, with their lines' numbers.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;

use crate::failure::Failure;
use crate::import::text::{TextFile, not_utf8};
use crate::progress::{Bar, check_interrupt};

/// A row after the file's last. An open quote swallows it, which the CSV reader would not mention.
const END_MARK: &str = "\u{1a}\u{1a}";

pub struct Row<'a> {
    pub line: u64,
    pub cells: &'a csv::StringRecord,
    /// The CSV reader drops the quotes of `"Big" Joe` without a word.
    pub has_text_after_quote: bool,
    /// Whether a cell follows its delimiter without a blank.
    pub is_tight: bool,
}

impl Row<'_> {
    pub fn is_empty(&self) -> bool {
        self.cells.as_slice().trim_matches(|c: char| c.is_whitespace() || c == '\u{1a}').is_empty()
    }
}

#[derive(Clone, Copy)]
enum Place {
    StartOfRow,
    StartOfCell,
    /// After so many blanks at the start of a cell, which are dropped if a quote follows.
    Blanks(usize),
    Bare,
    Quoted,
    AfterQuote,
}

/// Gives at most a line at a time, and counts them. The CSV reader's own count misses empty lines and CR LF.
struct Lines<R> {
    input: R,
    begun: u64,
    is_at_start: bool,
    delimiter: u8,
    place: Place,
    has_text_after_quote: bool,
    is_tight: bool,
    ready: VecDeque<u8>,
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() && self.take_piece()? {}
        self.ready.read(buffer)
    }
}

impl<R: BufRead> Lines<R> {
    /// Up to the end of a line. False at the end of the file.
    fn take_piece(&mut self) -> io::Result<bool> {
        let waiting = self.input.fill_buf()?;
        let is_line_end = |byte: &u8| b"\r\n".contains(byte);
        let piece = waiting.split_inclusive(is_line_end).next().unwrap_or_default();
        self.begun += u64::from(std::mem::replace(&mut self.is_at_start, piece.ends_with(b"\n")));
        for &byte in piece {
            let next = match (self.place, byte) {
                (Place::Quoted, b'"') => Place::AfterQuote,
                (Place::Quoted, _) => Place::Quoted,
                (Place::Bare, b'"') => Place::Bare,
                (_, b'"') => Place::Quoted,
                (_, b'\r' | b'\n') => Place::StartOfRow,
                _ if byte == self.delimiter => Place::StartOfCell,
                (Place::StartOfRow | Place::StartOfCell, b' ') => Place::Blanks(1),
                (Place::Blanks(count), b' ') => Place::Blanks(count + 1),
                (Place::AfterQuote, b' ' | 0x1a) => Place::AfterQuote,
                _ => Place::Bare,
            };
            match (std::mem::replace(&mut self.place, next), next) {
                (_, Place::Blanks(_)) => continue,
                (Place::Blanks(_), Place::Quoted) => {}
                (Place::Blanks(count), _) => self.ready.extend(std::iter::repeat_n(b' ', count)),
                (Place::AfterQuote, Place::Bare) => self.has_text_after_quote = true,
                (Place::StartOfCell, Place::Bare | Place::Quoted) => self.is_tight = true,
                _ => {}
            }
            self.ready.push_back(byte);
        }
        let length = piece.len();
        self.input.consume(length);
        Ok(length > 0)
    }
}

pub fn scan(
    file: &TextFile,
    delimiter: u8,
    bar: &Bar,
    mut visit: impl FnMut(Row) -> Result<ControlFlow<()>, Failure>,
) -> Result<(), Failure> {
    let input = Lines {
        input: BufReader::new(file.reader(bar)?.chain(&b"\n"[..]).chain(END_MARK.as_bytes())),
        begun: 0,
        is_at_start: true,
        delimiter,
        place: Place::StartOfRow,
        has_text_after_quote: false,
        is_tight: false,
        ready: VecDeque::new(),
    };
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(input);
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
        let is_tight = std::mem::take(&mut reader.get_mut().is_tight);
        if visit(Row { line: last_line - inner_lines, cells: &record, has_text_after_quote, is_tight })?.is_break() {
            return Ok(());
        }
    }
}
