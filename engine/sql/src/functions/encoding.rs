//! Hexadecimal, Base64 and GUIDs.

use apace_expr::scalar::text::{from_hex, to_hex};
use apace_expr::{Expr, Type, trim_blanks};
use apace_value::{Error, FieldType, Result, ace};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use uuid::Uuid;

use super::Cursor::{Live, Static};
use super::{Call, Definition, Scalar, derived_text, varchar};

/// Encoding lengthens a memo, so nested calls need a bound.
const LONGEST_ENCODED: usize = 128 << 20;

pub const FUNCTIONS: &[Definition] = &[
    ("HEX2CHAR", "b", Static, |call| encoded(call, |width| 2 * width, to_hex)),
    ("CHAR2HEX", "c", Static, |call| decoded(call, |width| width / 2, |text| hex(text, ace::AE_SQL_TRUNCATED))),
    ("X'", "c", Live, |call| {
        let bytes = hex(call.constant(0).map_or(&[], |text| text.bytes()), ace::AE_SQL_CANNOT_CONVERT)?;
        let ty = binary(varchar(bytes.len() as u32));
        Ok(Expr::constant(bytes.into(), ty))
    }),
    ("UNICODE_LITERAL", "b", Live, |call| {
        let units = call.constant(0).map(|units| units.bytes()).filter(|units| units.len() % 2 == 0);
        let units = units.ok_or_else(|| super::bad_argument("UNICODE_LITERAL takes a binary literal of UTF-16"))?;
        crate::Parameter::Unicode(units.to_vec()).constant()
    }),
    ("BASE64ENCODE", "cb", Static, |call| {
        encoded(call, |width| width.div_ceil(3) * 4, |bytes| BASE64_STANDARD.encode(bytes).into())
    }),
    ("BASE64DECODE", "c", Static, |call| {
        decoded(
            call,
            |width| width / 4 * 3,
            |text| {
                let invalid =
                    |cause| Error::new(ace::AE_SQL_CANNOT_CONVERT, format!("The text is not Base64: {cause}"));
                BASE64_STANDARD.decode(trim_blanks(text)).map_err(invalid)
            },
        )
    }),
    ("NEWID", "", Static, |call| new_id(call, Type::sized(FieldType::Raw, 16), |id| id.to_bytes_le().into())),
    ("NEWIDSTRING", "c?", Static, |mut call| {
        let write = if call.arguments.is_empty() { ID_FORMATS[0].1 } else { call.take_keyword(0, &ID_FORMATS)? };
        new_id(call, varchar(39), write)
    }),
];

type WriteId = fn(Uuid) -> Vec<u8>;

const ID_FORMATS: [(&str, WriteId); 7] = [
    ("D DELIMITED", |id| id.to_string().into()),
    ("N NUMBERS", |id| id.simple().to_string().into()),
    ("B BRACKETED", |id| format!("[{id}]").into()),
    ("P PARENTHESIS", |id| format!("({id})").into()),
    ("C CURLYBRACES", |id| id.braced().to_string().into()),
    ("M MIME", |id| BASE64_STANDARD.encode(id).into()),
    ("F FILE", |id| BASE64_URL_SAFE_NO_PAD.encode(id).into()),
];

fn new_id(call: Call, ty: Type, write: WriteId) -> Result<Expr> {
    let function = Scalar::new(format!("{} at {}", call.name, call.at), move |_| Ok(write(Uuid::new_v4()).into()));
    Ok(function.call_each_time(Vec::new(), ty))
}

fn hex(text: &[u8], code_if_odd: u32) -> Result<Vec<u8>> {
    match from_hex(text) {
        Some(_) if text.iter().filter(|&&byte| byte != b' ').count() % 2 == 1 => {
            Err(Error::new(code_if_odd, "Hexadecimal text has an odd count of digits"))
        }
        bytes => bytes.ok_or_else(|| Error::new(ace::AE_SQL_CANNOT_CONVERT, "The text is not hexadecimal")),
    }
}

fn binary(text: Type) -> Type {
    Type { kind: if text == Type::MEMO { FieldType::Binary } else { FieldType::Varbinary }, ..text }
}

fn encoded(call: Call, width: fn(u32) -> u32, encode: fn(&[u8]) -> Vec<u8>) -> Result<Expr> {
    let ty = derived_text(call.ty(0), width(call.ty(0).width));
    call.gives(ty, move |values| match values[0].bytes() {
        bytes if bytes.len() <= LONGEST_ENCODED => Ok(encode(bytes).into()),
        _ => Err(Error::new(ace::AE_SQL_STRING_TOO_LONG, format!("Cannot encode more than {LONGEST_ENCODED} bytes"))),
    })
}

fn decoded(call: Call, width: fn(u32) -> u32, decode: fn(&[u8]) -> Result<Vec<u8>>) -> Result<Expr> {
    let ty = binary(derived_text(call.ty(0), width(call.ty(0).width)));
    call.gives(ty, move |values| decode(values[0].bytes()).map(Into::into))
}
