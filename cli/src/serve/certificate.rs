//! `apace certificate`.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(after_help = "Example:
  apace certificate server.pem server.key db1    then put the line that it prints under [db1] in each ads.ini")]
pub struct Arguments {
    /// The file to make for the certificate
    certificate: PathBuf,
    /// The file to make for its key, which only its owner can read
    key: PathBuf,
    /// The server's names and addresses. They matter only to clients that trust it through CA_FILE
    #[arg(default_value = "localhost")]
    hosts: Vec<String>,
}

fn create(path: &Path, text: &str, is_secret: bool) -> Result<(), Failure> {
    let mut options = OpenOptions::new();
    if is_secret {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let written = options.write(true).create_new(true).open(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| Failure::Input(format!("Cannot make {}: {error}", path.display())))
}

pub fn run(Arguments { certificate, key, hosts }: &Arguments) -> Result<(), Failure> {
    let made = rcgen::generate_simple_self_signed(&hosts[..])
        .map_err(|error| Failure::Input(format!("Cannot make a certificate: {error}")))?;
    create(key, &made.signing_key.serialize_pem(), true)?;
    create(certificate, &made.cert.pem(), false).inspect_err(|_| _ = std::fs::remove_file(key))?;
    Ok(writeln!(io::stdout(), "FINGERPRINT = {}", apace_remote::fingerprint(made.cert.der()))?)
}
