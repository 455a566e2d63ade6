//! Each thread's last error, in the layout that programs parse.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use apace_value::Error;
use apace_value::ace::{AE_SQL_FAILED, error_info};

/// How many threads have one. Most calls find none, and need not look up their thread's storage.
static HOLDERS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Apart from the text, so that clearing it is one store.
    static CODE: Cell<u32> = const { Cell::new(0) };
}

apace_session::per_thread! {
    static TEXT: Text = Text(String::new());
}

struct Text(String);

/// A thread that has ended holds no error.
impl Drop for Text {
    fn drop(&mut self) {
        clear();
    }
}

#[inline(always)]
pub fn clear() {
    if HOLDERS.load(Relaxed) > 0 {
        set_code(0);
    }
}

#[inline(never)]
fn set_code(code: u32) {
    match (CODE.replace(code), code) {
        (0, 1..) => _ = HOLDERS.fetch_add(1, Relaxed),
        (1.., 0) => _ = HOLDERS.fetch_sub(1, Relaxed),
        _ => {}
    }
}

/// Makes `error` the last error, and returns its code.
#[cold]
#[inline(never)]
pub fn record(error: Error) -> u32 {
    set_code(error.code());
    let text = match error.code() {
        AE_SQL_FAILED => format!("Error {AE_SQL_FAILED}:  {}", error.detail()),
        _ => plain_text(&error),
    };
    TEXT.with_borrow_mut(|own| own.0 = text);
    error.code()
}

pub fn get() -> Option<(u32, String)> {
    (CODE.get() != 0).then(|| (CODE.get(), TEXT.with_borrow(|own| own.0.clone())))
}

fn plain_text(error: &Error) -> String {
    let meaning = error_info(error.code()).map_or("", |info| info.text);
    let parts: Vec<&str> = [meaning, error.detail()].into_iter().filter(|part| !part.is_empty()).collect();
    format!("Error {}:  {}", error.code(), parts.join("  "))
}

/// Turns the failure of the statement `sql` into error 7200, which carries the native code and the place in its text.
pub fn from_statement(error: Error, sql: &[u8]) -> Error {
    let Some(fault) = error.sql() else { return error };
    let code = error.code();
    let state = error_info(code).map_or("HY000", |info| info.state);
    let source = match code {
        2000..3000 => {
            let location = fault.offset.map(|offset| location(sql, offset)).unwrap_or_default();
            format!("[Advantage SQL Engine]{}{location}", error.detail())
        }
        _ => format!("[Advantage SQL][ASA] {}", plain_text(&error)),
    };
    let detail = format!("AQE Error:  State = {state};   NativeError = {code};  [iAnywhere Solutions]{source}");
    Error::new(AE_SQL_FAILED, detail)
}

/// As the vendor counts: CR LF is one character, and line and column appear from the second line on.
fn location(sql: &[u8], offset: usize) -> String {
    let before = &sql[..offset.min(sql.len())];
    let place = before.len() + 1 - before.windows(2).filter(|pair| pair == b"\r\n").count();
    let text = format!(" -- Location of error in the SQL statement is: {place}");
    let Some(line_end) = before.iter().rposition(|&byte| byte == b'\n') else { return text };
    let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
    format!("{text} (line: {line} column: {})", before.len() - line_end)
}

#[cfg(test)]
mod tests {
    use apace_value::ace::{AE_FILE_NOT_FOUND, AE_SQL_COLUMN_NOT_FOUND};

    use super::*;

    fn text_of(error: Error, sql: &str) -> String {
        assert_eq!(record(from_statement(error, sql.as_bytes())), 7200);
        get().unwrap().1
    }

    #[test]
    fn an_sql_error_has_the_vendors_layout() {
        for (sql, place) in [
            ("select nope\nfrom orders", "8"),
            ("select\n  nope from orders", "10 (line: 2 column: 3)"),
            ("select\r\n\r\n  nope from orders", "11 (line: 3 column: 3)"),
        ] {
            let error = Error::new(AE_SQL_COLUMN_NOT_FOUND, "Column not found: nope").at(sql.find("nope").unwrap());
            let expected = format!(
                "Error 7200:  AQE Error:  State = S0000;   NativeError = 2121;  [iAnywhere Solutions][Advantage SQL \
                 Engine]Column not found: nope -- Location of error in the SQL statement is: {place}"
            );
            assert_eq!(text_of(error, sql), expected);
        }
    }

    #[test]
    fn another_error_is_nested_in_its_own_layout() {
        assert_eq!(
            text_of(Error::new(AE_FILE_NOT_FOUND, "nope.dbf").at(14), "select * from nope"),
            "Error 7200:  AQE Error:  State = HY000;   NativeError = 5004;  [iAnywhere Solutions][Advantage SQL][ASA] \
             Error 5004:  File not found.  nope.dbf"
        );
    }
}
