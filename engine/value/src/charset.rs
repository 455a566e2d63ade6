//! How a table's stored bytes map to the client's text.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::OnceLock;

use crate::{ByteMap, CodePage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Charset {
    /// The client sees the stored bytes.
    #[default]
    Ansi,
    /// Stored in the OEM code page and shown in the ANSI one, each character as its nearest.
    Oem,
    /// Stored in this code page and shown in UTF-8.
    Utf8(CodePage),
}

/// What bytes 0x80 to 0xFF become, as the vendor's Linux engine translates them: between code pages 437 and 1252.
const OEM_TO_ANSI: [u8; 128] = *b"\
    \xc7\xfc\xe9\xe2\xe4\xe0\xe5\xe7\xea\xeb\xe8\xef\xee\xec\xc4\xc5\
    \xc9\xe6\xc6\xf4\xf6\xf2\xfb\xf9\xff\xd6\xdc\xa2\xa3\xa5\x50\x83\
    \xe1\xed\xf3\xfa\xf1\xd1\xaa\xba\xbf\xac\xac\xbd\xbc\xa1\xab\xbb\
    \xa6\xa6\xa6\xa6\xa6\xa6\xa6\x2b\x2b\xa6\xa6\x2b\x2b\x2b\x2b\x2b\
    \x2b\x2d\x2d\x2b\x2d\x2b\xa6\xa6\x2b\x2b\x2d\x2d\xa6\x2d\x2b\x2d\
    \x2d\x2d\x2d\x2b\x2b\x2b\x2b\x2b\x2b\x2b\x2b\xa6\x5f\xa6\xa6\xaf\
    \x61\xdf\x47\x70\x53\x73\xb5\x74\x46\x54\x4f\x64\x38\x66\x65\x6e\
    \x3d\xb1\x3d\x3d\x28\x29\xf7\x98\xb0\xb7\xb7\x76\x6e\xb2\xa6\xa0";
const ANSI_TO_OEM: [u8; 128] = *b"\
    \x5f\x5f\x2c\x9f\x2c\x2e\x2b\xd8\x5e\x25\x53\x3c\x4f\x5f\x5a\x5f\
    \x5f\x60\x27\x22\x22\x07\x2d\x2d\x7e\x54\x73\x3e\x6f\x5f\x7a\x59\
    \xff\xad\x9b\x9c\x0f\x9d\xdd\x15\x22\x63\xa6\xae\xaa\x2d\x72\x5f\
    \xf8\xf1\xfd\x33\x27\xe6\x14\xfa\x2c\x31\xa7\xaf\xac\xab\x5f\xa8\
    \x41\x41\x41\x41\x8e\x8f\x92\x80\x45\x90\x45\x45\x49\x49\x49\x49\
    \x44\xa5\x4f\x4f\x4f\x4f\x99\x78\x4f\x55\x55\x55\x9a\x59\x5f\xe1\
    \x85\xa0\x83\x61\x84\x86\x91\x87\x8a\x82\x88\x89\x8d\xa1\x8c\x8b\
    \x64\xa4\x95\xa2\x93\x6f\x94\xf6\x6f\x97\xa3\x96\x81\x79\x5f\x98";

/// To the client's text, and to stored text.
pub type OemTranslation = [ByteMap; 2];

static TRANSLATION: OnceLock<OemTranslation> = OnceLock::new();

thread_local! {
    static OF_THREAD: Cell<Option<&'static OemTranslation>> = const { Cell::new(None) };
}

#[inline]
fn translation() -> &'static OemTranslation {
    let usual = || [oem_to_ansi, ansi_to_oem].map(|map| std::array::from_fn(|byte| map(byte as u8)));
    OF_THREAD.get().unwrap_or_else(|| TRANSLATION.get_or_init(usual))
}

impl Charset {
    /// For other code pages than 437 and 1252. It counts only before any text has been translated.
    pub fn set_oem_translation(to_ansi: ByteMap, to_oem: ByteMap) {
        _ = TRANSLATION.set([to_ansi, to_oem]);
    }

    pub fn oem_translation() -> &'static OemTranslation {
        translation()
    }

    /// For a thread that works for another machine's program.
    pub fn translate_on_this_thread(translation: &'static OemTranslation) {
        OF_THREAD.set(Some(translation));
    }

    #[inline]
    pub fn to_client<'a>(&self, stored: &'a [u8]) -> Cow<'a, [u8]> {
        match self {
            Self::Ansi => stored.into(),
            Self::Oem => translate(stored, &translation()[0]),
            Self::Utf8(page) => match page.decode(stored) {
                Cow::Borrowed(text) => text.as_bytes().into(),
                Cow::Owned(text) => text.into_bytes().into(),
            },
        }
    }

    /// [`Self::to_client`] into a buffer that the caller reuses.
    pub fn append_client_text(&self, stored: &[u8], text: &mut Vec<u8>) {
        match self {
            Self::Oem => {
                let to_ansi = &translation()[0];
                text.extend(stored.iter().map(|&byte| to_ansi[usize::from(byte)]));
            }
            _ => text.extend_from_slice(&self.to_client(stored)),
        }
    }

    /// Whether the stored text is a DOS program's, whose keys follow the site's OEM language.
    pub fn is_dos(&self) -> bool {
        match self {
            Self::Utf8(page) => matches!(page.number(), 437..=869 | 895),
            other => *other == Self::Oem,
        }
    }

    pub fn to_stored<'a>(&self, client: &'a [u8]) -> Cow<'a, [u8]> {
        match self {
            Self::Oem => translate(client, &translation()[1]),
            Self::Utf8(page) if !client.is_ascii() => page.encode(&String::from_utf8_lossy(client)).into_owned().into(),
            _ => client.into(),
        }
    }
}

fn translate<'a>(bytes: &'a [u8], map: &ByteMap) -> Cow<'a, [u8]> {
    let map = |byte: u8| map[usize::from(byte)];
    if bytes.iter().all(|&byte| map(byte) == byte) { bytes.into() } else { bytes.iter().copied().map(map).collect() }
}

fn oem_to_ansi(byte: u8) -> u8 {
    match byte {
        // Code page 437 has the currency, paragraph and section signs among its control characters.
        0x0f => 0xa4,
        0x14 => 0xb6,
        0x15 => 0xa7,
        0x80.. => OEM_TO_ANSI[usize::from(byte - 0x80)],
        _ => byte,
    }
}

fn ansi_to_oem(byte: u8) -> u8 {
    byte.checked_sub(0x80).map_or(byte, |high| ANSI_TO_OEM[usize::from(high)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maps_both_ways() {
        let utf8 = Charset::Utf8(CodePage::WINDOWS_1252);
        let samples: [(_, &[u8], &[u8]); 3] = [
            (Charset::Ansi, b"\x82", b"\x82"),
            (Charset::Oem, b"a\x82\x15", b"a\xe9\xa7"),
            (utf8, b"\xe9", b"\xc3\xa9"),
        ];
        for (charset, stored, client) in samples {
            assert_eq!(charset.to_client(stored), client);
            assert_eq!(charset.to_stored(client), stored);
        }
    }
}
