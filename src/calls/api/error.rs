//! The last error, and the texts of codes.

use apace_value::ace::{AE_NO_ERROR_MESSAGE, AE_STRING_NOT_FOUND, error_info};
use apace_value::{Error, Result};

use crate::boundary::{Buffer, Out, desktop};
use crate::last_error;

pub fn get_last_error(code: Out<u32>, text: Option<Buffer<u8, u16>>) -> Result<()> {
    let last = last_error::get();
    code.set(last.as_ref().map_or(0, |(code, _)| *code))?;
    match (text, last) {
        (Some(text), Some((_, message))) => text.set_text(message.as_bytes()),
        // With no error the vendor leaves the length alone.
        (Some(text), None) => {
            text.fill(&[0]);
            Ok(())
        }
        (None, _) => Ok(()),
    }
}

pub fn get_error_string(code: u32, text: Buffer<u8, u16>) -> Result<()> {
    if let Some(info) = error_info(code).filter(|info| info.listed) {
        return text.set_text(info.text.as_bytes());
    }
    let message = format!("Error code {code} is unknown.");
    text.set_text(message.as_bytes())?;
    Err(Error::new(AE_STRING_NOT_FOUND, message))
}

/// Any call that succeeds clears it.
pub fn clear_last_error() -> Result<()> {
    Ok(())
}

pub fn set_last_error(code: u32, detail: Option<&[u8]>) -> Result<()> {
    Err(Error::new(code, String::from_utf8_lossy(detail.unwrap_or_default())))
}

pub fn show_error(title: Option<&[u8]>) -> Result<()> {
    desktop::require()?;
    let (_, text) = last_error::get().ok_or_else(|| Error::new(AE_NO_ERROR_MESSAGE, ""))?;
    desktop::show_message(title.unwrap_or(b"Error"), text.as_bytes())
}
