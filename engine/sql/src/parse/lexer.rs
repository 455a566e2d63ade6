//! Cuts SQL text into tokens.

use apace_value::{Error, Result, ace};
use bumpalo::Bump;

const LONGEST_NAME: usize = 1024;
const SYMBOLS: [&str; 29] = [
    "<>", "<=", ">=", "!=", "<<", ">>", "(", ")", "{", "}", ",", ".", ";", "*", "+", "-", "/", "%", "=", "<", ">", "&",
    "|", "^", "~", "?", ":", "!", "\\",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A keyword or a name.
    Word,
    /// A name in double quotes or brackets.
    Quoted,
    Number,
    Text,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    /// Without its quotes.
    pub text: &'a [u8],
    pub at: usize,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    arena: &'a Bump,
}

/// The place and the value of each text literal, as far as the text can be cut into tokens.
pub fn literals(text: &[u8]) -> Vec<(std::ops::Range<usize>, Vec<u8>)> {
    let (arena, mut found) = (Bump::new(), Vec::new());
    let mut lexer = Lexer::new(text, &arena);
    while let Ok(token) = lexer.next()
        && token.class != Class::End
    {
        found.extend((token.class == Class::Text).then(|| (token.at..lexer.at, token.text.to_vec())));
    }
    found
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'#' | b'@' | b'$' | 0x80..)
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], arena: &'a Bump) -> Self {
        Self { text, at: 0, arena }
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        self.skip_space()?;
        let (at, rest) = (self.at, &self.text[self.at..]);
        let (class, text) = match rest {
            // An error at the end points at the last character.
            [] => return Ok(Token { class: Class::End, text: rest, at: at.saturating_sub(1) }),
            [b'\'', ..] => (Class::Text, self.quoted(b'\'')?),
            [b'"', ..] => (Class::Quoted, self.quoted(b'"')?),
            [b'[', ..] => (Class::Quoted, self.quoted(b']')?),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Class::Number, self.number()?),
            [first, ..] if is_word_byte(*first) => (Class::Word, self.take_while(is_word_byte)),
            [first, ..] => match SYMBOLS.iter().find(|symbol| rest.starts_with(symbol.as_bytes())) {
                Some(symbol) => (Class::Symbol, self.take(symbol.len())),
                None => {
                    return Err(Error::new(
                        ace::AE_SQL_UNEXPECTED_TOKEN,
                        format!("Unexpected character {}", first.escape_ascii()),
                    )
                    .at(at));
                }
            },
        };
        if text.len() > LONGEST_NAME && class != Class::Text {
            return Err(Error::new(
                ace::AE_SQL_TOKEN_TOO_LONG,
                format!("A name or number has more than {LONGEST_NAME} bytes"),
            )
            .at(at));
        }
        Ok(Token { class, text, at })
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.text[self.at..].iter().take_while(|&&byte| test(byte)).count())
    }

    fn skip_space(&mut self) -> Result<()> {
        loop {
            self.take_while(|byte| byte.is_ascii_whitespace());
            match &self.text[self.at..] {
                // A byte-order mark, from a file saved on Windows.
                [0xEF, 0xBB, 0xBF, ..] if self.at == 0 => self.take(3),
                [b'-', b'-', ..] | [b'/', b'/', ..] => self.take_while(|byte| byte != b'\n' && byte != b'\r'),
                [b'/', b'*', rest @ ..] => match rest.windows(2).position(|pair| pair == b"*/") {
                    Some(end) => self.take(end + 4),
                    None => {
                        return Err(Error::new(ace::AE_SQL_EXPECTED_TOKEN, "The comment has no closing */").at(self.at));
                    }
                },
                _ => return Ok(()),
            };
        }
    }

    fn number(&mut self) -> Result<&'a [u8]> {
        let start = self.at;
        let points =
            self.take_while(|byte| byte.is_ascii_digit() || byte == b'.').iter().filter(|&&byte| byte == b'.').count();
        if points > 1 {
            return Err(Error::new(ace::AE_SQL_BAD_NUMBER, "A number has more than one point").at(start));
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = self.text[self.at..] {
            self.take(2);
            self.take_while(|byte| byte.is_ascii_digit());
        }
        Ok(&self.text[start..self.at])
    }

    /// A doubled closing mark stands for itself.
    fn quoted(&mut self, closing: u8) -> Result<&'a [u8]> {
        let start = self.at;
        let mut content = bumpalo::collections::Vec::new_in(self.arena);
        self.at += 1;
        loop {
            content.extend_from_slice_copy(self.take_while(|byte| byte != closing));
            match self.text[self.at..] {
                [] => {
                    return Err(Error::new(
                        ace::AE_SQL_UNEXPECTED_END,
                        format!("The closing {} is missing", closing as char),
                    )
                    .at(start));
                }
                [_, next, ..] if next == closing => content.push(self.take(2)[0]),
                _ => break self.at += 1,
            }
        }
        Ok(content.into_bump_slice())
    }
}
