//! NCHAR, NVARCHAR and NMEMO in expressions. They are UTF-16 at rest, and operators and functions take them as UTF-8.

use apace_expr::{Arithmetic, Class, Expr, Type, Value};
use apace_value::{Charset, CodePage, FieldType as T, Result};

use super::Binder;
use super::literal::LONGEST_VARCHAR;
use crate::functions::Scalar;
use crate::syntax::Operator;

/// A character of any code page, or a unit of UTF-16, takes at most this many bytes of UTF-8.
const UTF8_BYTES: u32 = 3;

impl Binder<'_> {
    /// Binds an operator through `apply`. If an operand is Unicode, all text goes in as UTF-8 and comes out as Unicode.
    pub(super) fn with_unicode(
        &mut self,
        operator: Operator,
        mut operands: Vec<Expr>,
        apply: impl FnOnce(&mut Self, Vec<Expr>) -> Result<Expr>,
    ) -> Result<Expr> {
        let is_bytes = |operand: &Expr| operand.ty.class() == Class::Binary && !operand.ty.kind.is_unicode();
        if !operands.iter().any(|operand| operand.ty.kind.is_unicode()) || operands.iter().any(is_bytes) {
            return apply(self, operands);
        }
        let (charset, page) = (self.charset(), self.client_page());
        match operator {
            Operator::Function(name) if name.is(b"CAST") || name.is(b"CONVERT") => {
                let constant = |nth: usize| operands.get(nth).and_then(Expr::as_constant);
                let target = constant(1).map_or(&[][..], Value::bytes).to_ascii_uppercase();
                let own = Some(operands[0].ty.width / 2).filter(|&units| units > 0);
                let units = constant(2).map(|count| count.units().clamp(1, LONGEST_VARCHAR.into()) as u32).or(own);
                match (&target[..], units) {
                    (b"SQL_WCHAR", Some(units)) => return Ok(to_utf16(to_utf8(operands.remove(0)), T::NChar, units)),
                    (b"SQL_WVARCHAR", Some(units)) => {
                        return Ok(to_utf16(to_utf8(operands.remove(0)), T::NVarchar, units));
                    }
                    (b"SQL_WCHAR" | b"SQL_WVARCHAR" | b"SQL_WLONGVARCHAR", _) => {
                        return Ok(to_utf16(to_utf8(operands.remove(0)), T::NMemo, 0));
                    }
                    (target, _) if target.ends_with(b"BINARY") => {}
                    _ => operands[0] = to_stored(operands[0].clone(), charset, page),
                }
                return apply(self, operands);
            }
            Operator::Function(name) if !name.is(b"GROUP_CONCAT") => {}
            Operator::Compare(_) | Operator::Between | Operator::In | Operator::Like { .. } => {}
            Operator::Case { .. } | Operator::Arithmetic(Arithmetic::Add) => {}
            _ => return apply(self, operands),
        }
        let operands = operands.into_iter().map(|operand| match operand.ty.class() {
            Class::Binary => to_utf8(operand),
            Class::Text => from_stored(operand, charset, page),
            _ => operand,
        });
        self.is_in_unicode = true;
        let result = apply(self, operands.collect());
        self.is_in_unicode = false;
        result.map(|result| match (result.ty.class(), result.ty.width) {
            (Class::Text, _) if result.ty == Type::MEMO => to_utf16(result, T::NMemo, 0),
            (Class::Text, bytes) => to_utf16(result, T::NVarchar, bytes.max(1)),
            _ => result,
        })
    }

    fn client_page(&self) -> CodePage {
        if self.client_has_utf8 { CodePage::UTF_8 } else { CodePage::WINDOWS_1252 }
    }
}

fn text_type(source: Type, bytes: u32) -> Type {
    match source.kind {
        kind if kind.is_in_memo_file() || bytes > LONGEST_VARCHAR => Type::MEMO,
        T::CiChar => Type::sized(T::CiChar, bytes),
        _ => Type::sized(T::Varchar, bytes),
    }
}

fn decoded(utf16: &Value) -> String {
    let units: Vec<u16> = utf16.bytes().as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)).collect();
    String::from_utf16_lossy(&units)
}

fn to_utf8(unicode: Expr) -> Expr {
    let ty = text_type(unicode.ty, unicode.ty.width / 2 * UTF8_BYTES);
    Scalar::new("to UTF-8", |values| Ok(decoded(&values[0]).into_bytes().into())).call(vec![unicode], ty)
}

/// Cuts the text to that many units, unless it becomes a memo.
fn to_utf16(utf8: Expr, kind: T, units: u32) -> Expr {
    let encode = Scalar::new(format!("to {kind:?}({units})"), move |values| {
        let mut text: Vec<u16> = String::from_utf8_lossy(values[0].bytes()).encode_utf16().collect();
        match kind {
            T::NChar => text.resize(units as usize, b' '.into()),
            T::NVarchar => text.truncate(units as usize),
            _ => {}
        }
        Ok(text.into_iter().flat_map(u16::to_le_bytes).collect::<Vec<u8>>().into())
    });
    encode.call(vec![utf8], Type::sized(kind, 2 * units))
}

fn from_stored(text: Expr, charset: Charset, page: CodePage) -> Expr {
    if text.as_constant().is_some_and(|constant| constant.bytes().is_ascii()) {
        return text;
    }
    let ty = text_type(text.ty, text.ty.width * UTF8_BYTES);
    let decode = move |stored: &[u8]| page.decode(&charset.to_client(stored)).into_owned().into_bytes();
    Scalar::new("stored to UTF-8", move |values| Ok(decode(values[0].bytes()).into())).call(vec![text], ty)
}

/// A character that the code page lacks becomes a question mark.
fn to_stored(unicode: Expr, charset: Charset, page: CodePage) -> Expr {
    let bytes_a_unit = if page == CodePage::UTF_8 { UTF8_BYTES } else { 1 };
    let ty = text_type(unicode.ty, unicode.ty.width / 2 * bytes_a_unit);
    let encode = move |text: String| {
        let is_lacking = |character: char| page.encode(character.encode_utf8(&mut [0; 4])).starts_with(b"&#");
        charset.to_stored(&page.encode(&text.replace(is_lacking, "?"))).into_owned()
    };
    Scalar::new("UTF-16 to stored", move |values| Ok(encode(decoded(&values[0])).into())).call(vec![unicode], ty)
}
