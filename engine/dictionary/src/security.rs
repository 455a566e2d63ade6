//! Apace's own file of passwords, memberships and rights. The vendor's are enciphered, and are left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use apace_value::{Error, Result, ace};
use argon2::{Params, PasswordHash};

use crate::{Id, Rights, Target};

const SIGNATURE: &str = "apace-security";
/// The second has the count of changes.
const VERSIONS: [&str; 2] = ["1", "2"];
const LATER: &str = "is of the later version";
/// In place of a hash.
const NO_PASSWORD: &str = "-";
/// Several times what Apace's own hashes take.
const MOST_HASH_KILOBYTES: u32 = 128 << 10;
const MOST_HASH_PASSES: u32 = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Security {
    /// The dictionary holds the same. Empty while it has no security file.
    pub token: String,
    /// A checksum of the vendor's enciphered password, by which a change of it shows.
    pub vendor_password: u32,
    /// The dictionary's count when this was written, by which an old copy shows.
    pub changes: Option<u64>,
    /// Hashes, empty for no password. The database stands for the administrator. A link has its login's hash.
    pub passwords: BTreeMap<Id, String>,
    /// Each user, and a group.
    pub members: BTreeSet<(Id, Id)>,
    /// By user or group.
    pub rights: BTreeMap<(Id, Target), Rights>,
}

/// `.shop.add.security`. Programs that list the folder do not expect a fourth file.
pub fn path_beside(dictionary: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from(".");
    name.push(dictionary.file_name().unwrap_or_default());
    dictionary.with_file_name(name).with_added_extension("security")
}

/// A hash says how much memory and time its check takes.
fn is_too_costly(hash: &str) -> bool {
    let costs = PasswordHash::new(hash).ok().and_then(|hash| Params::try_from(&hash).ok());
    costs.is_some_and(|costs| costs.m_cost() > MOST_HASH_KILOBYTES || costs.t_cost() > MOST_HASH_PASSES)
}

impl Security {
    pub fn retain(&mut self, exists: impl Fn(Id) -> bool) {
        self.passwords.retain(|&id, _| exists(id));
        self.members.retain(|&(user, group)| exists(user) && exists(group));
        self.rights.retain(|&(who, on), _| exists(who) && !matches!(on, Target::Object(id) if !exists(id)));
    }

    /// The error says what is wrong with the file.
    pub fn read(dictionary: &Path) -> std::result::Result<Self, String> {
        let path = path_beside(dictionary);
        let path = apace_storage::find_path(&path).unwrap_or(path);
        let fault = |why: &str| format!("its security file {} {why}", path.display());
        let bytes = apace_storage::fence::check(&path).and_then(|()| std::fs::read(&path));
        let bytes = bytes.map_err(|error| fault(&format!("cannot be read: {error}")))?;
        let damaged = |offset| fault(&format!("is damaged (offset {offset})"));
        let text = str::from_utf8(&bytes).map_err(|error| damaged(error.valid_up_to()))?;
        match text.lines().next().and_then(|line| line.split_once(' ')) {
            Some((SIGNATURE, version)) if !VERSIONS.contains(&version) => Err(fault(&format!("{LATER} {version}"))),
            _ => Self::parse(text).map_err(damaged),
        }
    }

    /// Fails if the file is of a later version, which must not be written over.
    pub fn check_replaceable(dictionary: &Path) -> Result<()> {
        match Self::read(dictionary) {
            Err(fault) if fault.contains(LATER) => {
                Err(Error::new(ace::AE_DATABASE_REQUIRES_NEW_CLIENT, format!("Cannot adopt: {fault}.")))
            }
            _ => Ok(()),
        }
    }

    /// The error is the offset of the first bad line.
    fn parse(text: &str) -> std::result::Result<Self, usize> {
        let (mut security, mut lines) = (Self::default(), text.lines());
        if lines.next().and_then(|line| line.split_once(' ')).is_none_or(|words| words.0 != SIGNATURE) {
            return Err(0);
        }
        // A file that is cut short could otherwise lose a password.
        if lines.next_back() != Some("end") {
            return Err(text.len());
        }
        for line in lines {
            security.take_line(line).ok_or(line.as_ptr().addr() - text.as_ptr().addr())?;
        }
        Ok(security)
    }

    fn take_line(&mut self, line: &str) -> Option<()> {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["dictionary", token, sum] => (self.token, self.vendor_password) = (token.into(), sum.parse().ok()?),
            ["changes", count] => self.changes = Some(count.parse().ok()?),
            ["password", id, NO_PASSWORD] => _ = self.passwords.insert(id.parse().ok()?, String::new()),
            ["password", id, hash] if !hash.is_empty() && !is_too_costly(hash) => {
                _ = self.passwords.insert(id.parse().ok()?, hash.into())
            }
            ["member", user, group] => _ = self.members.insert((user.parse().ok()?, group.parse().ok()?)),
            ["right", who, sort, on, held, grantable] => {
                let target = match sort {
                    "on" => Target::Object(on.parse().ok()?),
                    "new" => Target::New(on.parse().ok()?),
                    _ => return None,
                };
                let rights = Rights { held: held.parse().ok()?, grantable: grantable.parse().ok()? };
                self.rights.insert((who.parse().ok()?, target), rights);
            }
            _ => return None,
        }
        Some(())
    }

    fn to_text(&self) -> String {
        let version = VERSIONS[usize::from(self.changes.is_some())];
        let mut text = format!("{SIGNATURE} {version}\ndictionary {} {}\n", self.token, self.vendor_password);
        text.extend(self.changes.map(|count| format!("changes {count}\n")));
        for (id, hash) in &self.passwords {
            _ = writeln!(text, "password {id} {}", if hash.is_empty() { NO_PASSWORD } else { hash });
        }
        for (user, group) in &self.members {
            _ = writeln!(text, "member {user} {group}");
        }
        for ((who, target), Rights { held, grantable }) in &self.rights {
            _ = match target {
                Target::Object(id) => writeln!(text, "right {who} on {id} {held} {grantable}"),
                Target::New(kind) => writeln!(text, "right {who} new {kind} {held} {grantable}"),
            };
        }
        text + "end\n"
    }

    /// Replaces the file in one step. Whoever may read the dictionary must be able to read it.
    pub fn write(&self, dictionary: &Path) -> Result<()> {
        let path = path_beside(dictionary);
        let path = apace_storage::find_path(&path).unwrap_or(path);
        let write = || {
            apace_storage::fence::check(&path)?;
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            file.write_all(self.to_text().as_bytes())?;
            apace_storage::copy_access(dictionary, file.as_file())?;
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error| Error::new(ace::AE_WRITE_FAILED, format!("Cannot write {}: {error}", path.display())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_VERSION: &str = "apace-security 1\ndictionary 00ff 77\npassword 1 $argon2id$x\npassword 5 -\n\
        member 5 -1\nright 5 on 2 9 1\nright 5 new 1 128 0\nend\n";

    #[test]
    fn the_first_version_reads_and_is_written_alike() {
        let security = Security::parse(FIRST_VERSION).unwrap();
        assert_eq!(security.rights[&(5, Target::Object(2))], Rights { held: 9, grantable: 1 });
        assert_eq!(security.to_text(), FIRST_VERSION);
    }

    #[test]
    fn a_hash_that_would_take_terabytes_or_years_is_damage() {
        let with_costs =
            |costs| Security::parse(&FIRST_VERSION.replace("$x", &format!("$v=19${costs},p=1$c2FsdHNhbHQ")));
        assert_eq!(
            ["m=19456,t=2", "m=4000000000,t=2", "m=8,t=4000000000"].map(|costs| with_costs(costs).err()),
            [None, Some(36), Some(36)]
        );
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        assert!((0..FIRST_VERSION.len() - 1).all(|length| Security::parse(&FIRST_VERSION[..length]).is_err()));
    }
}
