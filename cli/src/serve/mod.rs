//! `apace serve`, and the commands that prepare its config and look at it.

pub mod certificate;
mod config;
pub mod password;
pub mod status;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use apace_remote::server::Server;
use apace_value::DateFormat;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  apace serve data                    programs on this machine connect to tcp://127.0.0.1/
  apace serve --config apace.toml     shares, users and a certificate for the network")]
pub struct Arguments {
    /// The folder for the paths that start with no share's name
    folder: Option<PathBuf>,
    /// The address and port; port 0 takes a free one [default: 127.0.0.1:6262]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// A TOML file with shares, users, the certificate and limits
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// A line of JSON on standard error.
fn log(event: &str, facts: &[(&str, String)]) {
    let (now, mut format) = (apace_session::local_time(), DateFormat::default());
    _ = format.set_pattern(b"CCYY-MM-DD");
    let (date, seconds) = (format.format(now.date()), now.time() / 1000);
    let time = format!("{}T{:02}:{:02}:{:02}", date.escape_ascii(), seconds / 3600, seconds / 60 % 60, seconds % 60);
    let all = [("time", time), ("event", event.into())].into_iter().chain(facts.iter().cloned());
    let members: Vec<_> = all.map(|(name, value)| format!("\"{name}\":{}", serde_json::Value::from(value))).collect();
    // A log that nobody takes must not stop the server.
    _ = std::io::stderr().write_all(format!("{{{}}}\n", members.join(",")).as_bytes());
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    apace_session::configuration::apply()?;
    let config = config::load(arguments)?;
    let mut facts: Vec<_> = config.tls.iter().map(|tls| ("fingerprint", tls.fingerprint.clone())).collect();
    let (server, stop) = (
        Server::bind(config, Box::new(log), apace_calls::served::start).map_err(Failure::Input)?,
        Arc::<AtomicBool>::default(),
    );
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    facts.insert(0, ("address", server.address()?.to_string()));
    log("listening", &facts);
    if !server.run(&stop) {
        return Err(Failure::Input(
            "Some calls were still running a minute after the stop. Their tables recover at the next open".into(),
        ));
    }
    log("stopped", &[]);
    Ok(())
}
