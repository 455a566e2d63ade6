//! Blanking parts of a statement in place, so that a driver can find its parameters. The text need not be valid SQL.

use apace_value::Result;

use crate::boundary::InPlace;

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Marker,
    Comment,
    Other,
}

/// The kind and length of the piece that `text` starts with.
fn next_piece(text: &[u8]) -> (Piece, usize) {
    let through = |start: usize, end: &[u8]| {
        text[start..].windows(end.len()).position(|window| window == end).map(|at| start + at + end.len())
    };
    let name = |start: usize| {
        start + text[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
    };
    match text {
        [b'-', b'-', ..] | [b'/', b'/', ..] => (Piece::Comment, through(2, b"\n").unwrap_or(text.len())),
        [b'/', b'*', ..] if let Some(end) = through(2, b"*/") => (Piece::Comment, end),
        [quote @ (b'\'' | b'"'), ..] => (Piece::Other, through(1, &[*quote]).unwrap_or(text.len())),
        [b'[', ..] => (Piece::Other, through(1, b"]").unwrap_or(text.len())),
        [b'?', ..] => (Piece::Marker, 1),
        [b':', b'"', ..] => (Piece::Marker, through(2, b"\"").unwrap_or(text.len())),
        [b':'] | [b':', b' ', ..] => (Piece::Marker, 1),
        [b':', b':', ..] => (Piece::Other, name(2)),
        [b':', ..] if name(1) > 1 => (Piece::Marker, name(1)),
        _ => (Piece::Other, 1),
    }
}

fn rewrite(statement: InPlace<u8>, change: impl Fn(Piece, &mut [u8])) -> Result<()> {
    let (mut text, mut at) = (statement.terminated(), 0);
    while at < text.len() {
        let (piece, length) = next_piece(&text[at..]);
        change(piece, &mut text[at..at + length]);
        at += length;
    }
    statement.set(&text);
    Ok(())
}

/// Leaves only the parameters.
pub fn get_sql_stmt_params(statement: InPlace<u8>) -> Result<()> {
    rewrite(statement, |piece, text| {
        if piece != Piece::Marker {
            text.fill(b' ');
        }
    })
}

/// Also turns each named parameter into `?`.
pub fn remove_sql_comments(statement: InPlace<u8>) -> Result<()> {
    rewrite(statement, |piece, text| {
        if piece != Piece::Other {
            text.fill(b' ');
        }
        if piece == Piece::Marker {
            text[0] = b'?';
        }
    })
}
