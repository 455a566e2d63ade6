//! Finds where a statement ends, for a reader that gets a script piece by piece.

use apace_value::{Error, ace};
use bumpalo::Bump;

use super::lexer::{Class, Lexer};

/// With its semicolon. `None` while more text must follow: a semicolon inside a block or a routine ends nothing, and
/// neither does one in a script that declares variables. Text with a fault counts as a statement, whose run reports it.
pub fn first_statement_length(text: &[u8]) -> Option<usize> {
    let arena = Bump::new();
    let (mut lexer, mut is_first) = (Lexer::new(text, &arena), true);
    loop {
        let token = match lexer.next() {
            Ok(token) => token,
            Err(error) if is_open_quote(&error) => return None,
            Err(_) => return Some(text.len()),
        };
        if token.class == Class::End || std::mem::take(&mut is_first) && token.text.eq_ignore_ascii_case(b"DECLARE") {
            return None;
        }
        if token.class == Class::Symbol && token.text == b";" && !lacks_its_end(&text[..=token.at]) {
            return Some(token.at + 1);
        }
    }
}

/// Whether it is only blanks and whole comments.
pub fn has_no_token(text: &[u8]) -> bool {
    Lexer::new(text, &Bump::new()).next().is_ok_and(|token| token.class == Class::End)
}

/// Or an open comment.
pub fn has_open_quote(text: &[u8]) -> bool {
    let arena = Bump::new();
    let mut lexer = Lexer::new(text, &arena);
    let last = std::iter::repeat_with(|| lexer.next())
        .find(|token| !token.as_ref().is_ok_and(|token| token.class != Class::End));
    last.is_some_and(|token| token.is_err_and(|error| is_open_quote(&error)))
}

fn is_open_quote(error: &Error) -> bool {
    [ace::AE_SQL_UNEXPECTED_END, ace::AE_SQL_EXPECTED_TOKEN].contains(&error.code())
}

/// It does if it fails, and a stray bracket after it is the first fault.
fn lacks_its_end(text: &[u8]) -> bool {
    let fault = |text: &[u8]| crate::routines::stack::measured(|| super::parse(text, &Bump::new(), 0).map(drop)).err();
    fault(text).and_then(|_| fault(&[text, b" )"].concat())?.sql()?.offset).is_some_and(|offset| offset >= text.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_statement_ends_at_the_first_semicolon_outside_quotes_comments_and_blocks() {
        for marked in [
            "SELECT 1 FROM t;| SELECT 2;",
            "SELECT ';', [a;] /* ; */ -- ;\n FROM t;| x",
            "SELECT 1 +;| SELECT 2;",
            "IF 1 = 1 THEN DELETE FROM t; ELSE DELETE FROM u; END IF;| x;",
            "CREATE PROCEDURE p() BEGIN DECLARE x INTEGER; WHILE x < 1 DO x = 1; END WHILE; END;| x;",
            "CREATE FUNCTION f() RETURNS INTEGER BEGIN RETURN 1; END;| x;",
            "CREATE TRIGGER g ON t AFTER INSERT BEGIN DELETE FROM u; END;| x;",
            "SELECT 'open;",
            "SELECT 1 /* open;",
            "SELECT 1 FROM t",
            "DECLARE x INTEGER; x = 1;",
        ] {
            assert_eq!(super::first_statement_length(marked.replace('|', "").as_bytes()), marked.find('|'), "{marked}");
        }
    }
}
