//! Code pages: the marks that name them in a table's header, and conversion to and from Unicode.

use std::borrow::Cow;

use encoding_rs::Encoding;
use oem_cp::code_table::{DECODING_TABLE_CP_MAP, DECODING_TABLE_CP437};

/// A code page that we can convert, by its Windows number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodePage(u16);

/// Byte 29 of a DBF header, as dBase, FoxPro and ArcGIS set it.
#[rustfmt::skip]
const MARKS: &[(u16, &[u8])] = &[
    (437, &[0x01, 0x09, 0x0b, 0x0d, 0x0f, 0x11, 0x15, 0x18, 0x19, 0x1b]),
    (850, &[0x02, 0x0a, 0x0e, 0x10, 0x12, 0x14, 0x16, 0x1a, 0x1d, 0x25, 0x37]),
    (852, &[0x1f, 0x22, 0x23, 0x40, 0x64, 0x87]),
    (620, &[0x69]), (737, &[0x6a, 0x86]), (857, &[0x6b, 0x88]), (860, &[0x24]), (861, &[0x67]), (862, &[0x85]),
    (863, &[0x1c, 0x6c]), (865, &[0x08, 0x17, 0x66]), (866, &[0x26, 0x65]), (874, &[0x50, 0x7c]), (895, &[0x68]),
    (932, &[0x13, 0x7b]), (936, &[0x4d, 0x7a]), (949, &[0x4e, 0x79]), (950, &[0x4f, 0x78]),
    (1250, &[0xc8]), (1251, &[0xc9]), (1252, &[0x03, 0x57, 0x58, 0x59]), (1253, &[0xcb]), (1254, &[0xca]),
    (1255, &[0x7d]), (1256, &[0x7e]), (1257, &[0xcc]), (10000, &[0x04]), (10007, &[0x96]), (65001, &[0xf0]),
];

#[rustfmt::skip]
const WEB_ENCODINGS: &[(u16, &Encoding)] = {
    use encoding_rs::*;
    &[
        (1252, WINDOWS_1252), (65001, UTF_8), (866, IBM866), (874, WINDOWS_874), (932, SHIFT_JIS), (936, GBK),
        (949, EUC_KR), (950, BIG5), (1250, WINDOWS_1250), (1251, WINDOWS_1251), (1253, WINDOWS_1253),
        (1254, WINDOWS_1254), (1255, WINDOWS_1255), (1256, WINDOWS_1256), (1257, WINDOWS_1257), (1258, WINDOWS_1258),
        (10000, MACINTOSH), (10007, X_MAC_CYRILLIC), (20866, KOI8_R), (21866, KOI8_U), (28592, ISO_8859_2),
        (28593, ISO_8859_3), (28594, ISO_8859_4), (28595, ISO_8859_5), (28596, ISO_8859_6), (28597, ISO_8859_7),
        (28598, ISO_8859_8), (28603, ISO_8859_13), (28605, ISO_8859_15), (51932, EUC_JP), (54936, GB18030),
    ]
};

/// Two DOS code pages that no crate has. Each is 437 with other letters from byte 0x80 on.
const MAZOVIA: (u16, &str) = (620, "ÇüéâäàąçêëèïîćÄĄĘęłôöĆûùŚÖÜ¢Ł¥śƒŹŻóÓńŃźż");
const KAMENICKY: (u16, &str) = (895, "ČüéďäĎŤčěĚĹÍľĺÄÁÉžŽôöÓůÚýÖÜŠĽÝŘťáíóúňŇŮÔšřŕŔ¼§");

impl CodePage {
    pub const UTF_8: Self = Self(65001);
    pub const WINDOWS_1252: Self = Self(1252);

    pub fn from_number(number: u16) -> Option<Self> {
        let page = Self(number);
        (page.web_encoding().is_some() || page.dos_character(0x80).is_some()).then_some(page)
    }

    /// From the language-driver byte of a DBF header.
    pub fn from_mark(mark: u8) -> Option<Self> {
        MARKS.iter().find(|(_, marks)| marks.contains(&mark)).map(|&(number, _)| Self(number))
    }

    /// From a name as people and `.cpg` files spell it: `utf-8`, `cp850`, `ANSI 1251`, `latin2`, `88595`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        let by_label = |label: &str| {
            let encoding = Encoding::for_label(label.as_bytes())?;
            WEB_ENCODINGS.iter().find(|(_, known)| *known == encoding).map(|&(number, _)| Self(number))
        };
        by_label(&name).or_else(|| match name.replace(['-', '_', ' '], "").as_str() {
            "mazovia" => Some(Self(MAZOVIA.0)),
            "kamenicky" => Some(Self(KAMENICKY.0)),
            bare => {
                let prefixes = ["cp", "ibm", "dos", "oem", "ansi", "windows", "iso"];
                let digits = prefixes.iter().find_map(|prefix| bare.strip_prefix(prefix)).unwrap_or(bare);
                match digits.strip_prefix("8859") {
                    Some(part) => by_label(&format!("iso-8859-{part}")),
                    None => by_label(bare).or_else(|| Self::from_number(digits.parse().ok()?)),
                }
            }
        })
    }

    /// Whether a character may take more than one byte.
    pub fn has_wide_characters(self) -> bool {
        WEB_ENCODINGS.iter().any(|&(number, encoding)| number == self.0 && !encoding.is_single_byte())
    }

    /// `None` if it lacks one of the characters.
    pub fn encode_exactly(self, text: &str) -> Option<Cow<'_, [u8]>> {
        Some(self.encode(text)).filter(|bytes| text.is_ascii() || self.decode(bytes) == text)
    }

    pub fn number(self) -> u16 {
        self.0
    }

    /// Bytes that the code page does not define become U+FFFD.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self.web_encoding() {
            Some(encoding) => encoding.decode_without_bom_handling(bytes).0,
            None if bytes.is_ascii() => String::from_utf8_lossy(bytes),
            None => bytes.iter().map(|&byte| self.dos_character(byte).unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
        }
    }

    /// A character that the code page lacks becomes `&#1046;`, so that it equals no other character.
    pub fn encode(self, text: &str) -> Cow<'_, [u8]> {
        if let Some(encoding) = self.web_encoding() {
            return encoding.encode(text).0;
        }
        let mut bytes = Vec::with_capacity(text.len());
        for character in text.chars() {
            match (0..=u8::MAX).find(|&byte| self.dos_character(byte) == Some(character)) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend(format!("&#{};", u32::from(character)).bytes()),
            }
        }
        bytes.into()
    }

    fn web_encoding(self) -> Option<&'static Encoding> {
        WEB_ENCODINGS.iter().find(|(number, _)| *number == self.0).map(|&(_, encoding)| encoding)
    }

    fn dos_character(self, byte: u8) -> Option<char> {
        let Some(high) = usize::from(byte).checked_sub(0x80) else { return Some(byte.into()) };
        match [MAZOVIA, KAMENICKY].iter().find(|(number, _)| *number == self.0) {
            Some((_, letters)) => Some(letters.chars().nth(high).unwrap_or(DECODING_TABLE_CP437[high])),
            None => match DECODING_TABLE_CP_MAP.get(&self.0)? {
                oem_cp::code_table_type::TableType::Complete(table) => Some(table[high]),
                oem_cp::code_table_type::TableType::Incomplete(table) => table[high],
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mark_names_a_known_page() {
        for &(number, marks) in MARKS {
            assert_eq!(CodePage::from_mark(marks[0]), CodePage::from_number(number), "{number}");
        }
    }

    #[test]
    fn reads_names() {
        let names = [("UTF-8\r\n", 65001), ("cp850", 850), ("ANSI 1251", 1251), ("88595", 28595), ("latin-1", 1252)];
        for (name, number) in names {
            assert_eq!(CodePage::from_name(name), Some(CodePage(number)), "{name}");
        }
        assert_eq!(CodePage::from_name("utf-16"), None);
    }

    #[test]
    fn converts_both_ways() {
        let samples: [(u16, &[u8], &str); 5] = [
            (437, b"a\xa4o", "año"),
            (620, b"\x9c\xa2d\xa6\xe1", "Łódźß"),
            (895, b"\x80\xa9\xad\xae", "Čř§«"),
            (866, b"\x86", "Ж"),
            (936, b"\xb0\xa2", "阿"),
        ];
        for (number, bytes, text) in samples {
            assert_eq!(CodePage(number).decode(bytes), text);
            assert_eq!(CodePage(number).encode(text), bytes);
        }
        assert_eq!(CodePage(437).encode("Ж"), &b"&#1046;"[..]);
    }
}
