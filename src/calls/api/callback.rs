//! Progress callbacks. A thread has one at a time.

use std::rc::Rc;

use apace_session::set_progress_callback;
use apace_value::Result;

use crate::boundary::Callback;

pub fn register_progress_callback(callback: Callback) -> Result<()> {
    register(move |percent| callback.call(percent))
}

pub fn register_callback_function(callback: Callback, id: u32) -> Result<()> {
    register(move |percent| callback.call_with(percent, id))
}

pub fn register_callback_function101(callback: Callback, id: i64) -> Result<()> {
    register(move |percent| callback.call_with(percent, id))
}

pub fn register_sql_abort_func(callback: Callback) -> Result<()> {
    register(move |_| callback.call_bare())
}

pub fn clear_sql_abort_func() -> Result<()> {
    clear_callback_function()
}

fn register(call: impl Fn(u16) -> u32 + 'static) -> Result<()> {
    set_progress_callback(Some(Rc::new(move |percent| call(percent) != 0)));
    Ok(())
}

pub fn clear_progress_callback() -> Result<()> {
    clear_callback_function()
}

pub fn clear_callback_function() -> Result<()> {
    set_progress_callback(None);
    Ok(())
}
