//! A text file as UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use apace_session::upkeep::Watcher;
use apace_value::CodePage;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::failure::Failure;
use crate::progress::Bar;

/// The detector is slow, so it gets this much, of the lines that are not ASCII.
const SAMPLE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum TextEncoding {
    Web(&'static Encoding),
    /// A page of DOS.
    Other(CodePage),
}

pub fn encoding_named(name: &str) -> Result<TextEncoding, &'static str> {
    let web = Encoding::for_label_no_replacement(name.as_bytes()).map(TextEncoding::Web);
    web.map_or_else(|| crate::data::code_page(name).map(TextEncoding::Other), Ok)
}

pub struct TextFile {
    pub path: PathBuf,
    encoding: TextEncoding,
}

impl TextFile {
    pub fn open(path: &Path, encoding: Option<TextEncoding>) -> Result<Self, Failure> {
        let detected = || detect(path).map(TextEncoding::Web).map_err(|error| Failure::Path(path.into(), error));
        Ok(Self { path: path.into(), encoding: encoding.map_or_else(detected, Ok)? })
    }

    /// UTF-8 passes as it is, so that the reader of the rows can say where it is not valid.
    pub fn reader(&self, bar: &Bar) -> Result<Box<dyn Read>, Failure> {
        let file = File::open(&self.path).map_err(|error| self.unreadable(error))?;
        bar.plan(file.metadata().map_or(0, |status| status.len()));
        let web = match self.encoding {
            TextEncoding::Web(encoding) => Some(encoding).filter(|&encoding| encoding != UTF_8),
            TextEncoding::Other(page) => {
                return Ok(Box::new(ByLine(BufReader::new(bar.counting(file)), page, io::Cursor::default())));
            }
        };
        let mut builder = DecodeReaderBytesBuilder::new();
        Ok(Box::new(
            builder.encoding(web).bom_override(true).strip_bom(true).utf8_passthru(true).build(bar.counting(file)),
        ))
    }

    pub fn unreadable(&self, error: io::Error) -> Failure {
        Failure::Path(self.path.clone(), error)
    }
}

pub fn not_utf8(row: u64) -> Failure {
    Failure::Input(format!("Row {row} is not UTF-8. Name the file's encoding with --encoding, such as cp1252."))
}

fn detect(path: &Path) -> io::Result<&'static Encoding> {
    let mut file = BufReader::new(File::open(path)?);
    if let Some((encoding, _)) = Encoding::for_bom(file.fill_buf()?) {
        return Ok(encoding);
    }
    let (mut sample, mut line) = (Vec::new(), Vec::new());
    while sample.len() < SAMPLE_BYTES && file.read_until(b'\n', &mut line)? > 0 {
        sample.extend(if line.is_ascii() { &[][..] } else { &line });
        line.clear();
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, true);
    let guess = detector.guess(None, Utf8Detection::Allow);
    // The detector takes a lone pound or yen sign for a Polish letter.
    let has_foreign_letters = sample
        .split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic())
        .any(|word| !word.is_ascii() && !matches!(word, [0x80 | 0xa3 | 0xa5]));
    let encoding = if guess == UTF_8 || has_foreign_letters { guess } else { WINDOWS_1252 };
    if encoding != UTF_8 {
        super::note(&format!("{} is read as {}. If that is wrong, give --encoding.", path.display(), encoding.name()));
    }
    Ok(encoding)
}

struct ByLine<R>(R, CodePage, io::Cursor<String>);

impl<R: BufRead> Read for ByLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(source, page, decoded) = self;
        if decoded.fill_buf()?.is_empty() {
            let mut line = Vec::new();
            source.read_until(b'\n', &mut line)?;
            *decoded = io::Cursor::new(page.decode(&line).into_owned());
        }
        decoded.read(buffer)
    }
}
