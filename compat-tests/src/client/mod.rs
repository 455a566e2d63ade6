//! One process's use of a library: turns a step into calls, and their results into an answer.

mod arguments;
mod direct;
mod drivers;
mod memory;
mod steps;

use std::collections::HashMap;
use std::path::PathBuf;

use ace_loader::bindings::ADS_LOCAL_SERVER;
use ace_loader::{Ace, CallError};
use anyhow::{Context, Result};

use crate::case::Answer;
use crate::syntax;
use arguments::Value;
use memory::{Memory, Scalar};

const SQL_ERROR: u32 = 7200;
const NOT_EXPORTED: &str = "not exported";

pub struct Client {
    ace: &'static Ace,
    folder: PathBuf,
    fixtures: Vec<PathBuf>,
    handles: HashMap<String, i64>,
    /// Output buffers that later steps pass as `@name`.
    buffers: HashMap<String, Memory>,
    /// What the library may read until a statement has run.
    bound: Vec<Memory>,
    /// What `{dir}` and each `{passwordN}` stand for.
    variables: Vec<(String, Vec<u8>)>,
}

/// A getter's integer, or its error code.
type Got = std::result::Result<i64, u32>;

impl Client {
    pub fn start(ace: &'static Ace, folder: PathBuf, fixtures: Vec<PathBuf>, passwords: Vec<Vec<u8>>) -> Self {
        let mut variables = vec![("{dir}".to_owned(), folder.as_os_str().as_encoded_bytes().to_vec())];
        variables.extend((1..).map(|number| format!("{{password{number}}}")).zip(passwords));
        let (handles, buffers, bound) = Default::default();
        let client = Self { ace, folder, fixtures, handles, buffers, bound, variables };
        // A library need not export this, nor `AdsApplicationExit`.
        client.call("AdsSetServerType", &[ADS_LOCAL_SERVER.into()]).ok();
        client
    }

    pub fn finish(self) {
        self.call("AdsApplicationExit", &[]).ok();
    }

    pub fn answer(&mut self, step: &str) -> Answer {
        let answer = match syntax::words(step).split_first() {
            Some((name, words)) if name.starts_with("Ads") || name.starts_with("ads_") => {
                self.direct_call(name, words).map(|line| vec![line])
            }
            Some((name, words)) => self.compound_step(name, words),
            None => Err(anyhow::anyhow!("an empty step")),
        };
        answer.unwrap_or_else(|error| match error.downcast_ref() {
            Some(CallError::NotExported) => vec![NOT_EXPORTED.into()],
            _ => vec![format!("BAD SCRIPT: {error:#}")],
        })
    }

    fn call(&self, name: &str, values: &[Value]) -> Result<u32> {
        self.call_for_result(name, values).map(|result| result as u32)
    }

    /// The result may be signed, or an address.
    #[allow(unsafe_code)]
    fn call_for_result(&self, name: &str, values: &[Value]) -> Result<i64> {
        let arguments: Vec<_> = values.iter().map(Value::argument).collect();
        // SAFETY: `values` keeps every buffer alive. Their sizes are the case's word: a wrong one ends only this child.
        unsafe { self.ace.call_for_result(name, &arguments) }.with_context(|| name.to_owned())
    }

    /// Calls a function whose last parameter is an integer output.
    fn get(&self, scalar: Scalar, name: &str, values: &[Value]) -> Result<Got> {
        let output = Memory::holding(&[0; 8]);
        let code = self.call(name, &[values, &[(&output).into()]].concat())?;
        Ok(if code == 0 { Ok(scalar.integer(&output.bytes())) } else { Err(code) })
    }

    /// The handle of that name, or 0. `conn` and `stmt` are made at first use.
    fn handle(&mut self, name: &str) -> Result<i64> {
        if let Some(&handle) = self.handles.get(name) {
            return Ok(handle);
        }
        let made = match name {
            "conn" => {
                let values = [Value::text(self.folder_bytes()), ADS_LOCAL_SERVER.into(), 0.into(), 0.into(), 0.into()];
                self.get(Scalar::HANDLE, "AdsConnect60", &values)?
            }
            "stmt" => {
                let connection = self.handle("conn")?;
                self.get(Scalar::HANDLE, "AdsCreateSQLStatement", &[connection.into()])?
            }
            _ => return Ok(0),
        };
        Ok(*self.handles.entry(name.into()).or_insert(made.unwrap_or(0)))
    }

    fn folder_bytes(&self) -> &[u8] {
        self.folder.as_os_str().as_encoded_bytes()
    }

    /// A return code as answers spell it: an SQL error carries its native code.
    fn status(&self, code: u32) -> Result<String> {
        const SIZE: u16 = 4096;
        if code != SQL_ERROR {
            return Ok(code.to_string());
        }
        let text = Memory::holding(&[0; SIZE as usize]);
        let (last_code, length) = (Memory::holding(&[0; 4]), Memory::holding(&SIZE.to_le_bytes()));
        self.call("AdsGetLastError", &[(&last_code).into(), (&text).into(), (&length).into()])?;
        let text = String::from_utf8_lossy(&text.text()).into_owned();
        if std::env::var_os("ACE_SHOW_ERRORS").is_some() {
            eprintln!("{text}");
        }
        let after = text.split_once("NativeError = ").map_or("", |(_, after)| after);
        let native = after.split(|c: char| !c.is_ascii_digit()).next().filter(|digits| !digits.is_empty());
        Ok(format!("{code}/{}", native.unwrap_or("?")))
    }
}
