//! Keeps passwords out of a trace: each distinct one becomes `{password1}`, `{password2}` and so on.

use std::collections::{HashMap, HashSet};

use apace_value::ace::*;

use super::text::{Units, folded, lower_case, replaced, units};

/// A shorter password occurs in data by chance.
const SHORTEST_SOUGHT: usize = 4;
/// Besides those with "passw" in their name. They take a password, or options that may hold one.
const PROCEDURES: [&str; 9] = [
    "sp_createuser",
    "sp_createlink",
    "sp_modifylink",
    "sp_createsubscription",
    "sp_encrypttable",
    "sp_decrypttable",
    "sp_backup",
    "sp_restore",
    "sp_setddencryptiontype",
];
/// Their first argument is an object's name.
const NAME_FIRST: [&str; 6] = [
    "sp_createuser(",
    "sp_modifyuserproperty(",
    "sp_createlink(",
    "sp_modifylink(",
    "sp_encrypttable(",
    "sp_decrypttable(",
];
const PROPERTY_NAMES: [&str; 3] = ["user_password", "admin_password", "encrypt_table_password"];

#[derive(Default)]
pub struct Secrets {
    numbers: HashMap<Units, usize>,
    /// Those that were given as passwords, and are hidden wherever else they turn up.
    sought: Vec<Units>,
    /// The handles of the statements whose text has to do with passwords.
    pub statements: HashSet<i64>,
}

pub fn is_secret_property(call: &str, property: u32) -> bool {
    match property {
        ADS_CONNECTIONPROP_PASSWORD => call == "AdsGetConnectionProperty",
        ADS_DD_ADMIN_PASSWORD | ADS_DD_ENCRYPT_TABLE_PASSWORD | ADS_DD_USER_PASSWORD => true,
        ADS_DD_CURRENT_USER_PASSWORD | ADS_DD_SUBSCR_PASSWORD => true,
        // The unpublished ones, some of which are passwords.
        _ => property >= 6900,
    }
}

/// Of a field, a parameter or an option.
pub fn is_secret_name(name: &[u16]) -> bool {
    let name = lower_case(name);
    name.contains("passw") || name.contains("pwd") || name.trim() == "pass"
}

pub fn is_secret_sql(text: &[u16]) -> bool {
    let lower = lower_case(text);
    is_secret_name(text) || PROCEDURES.iter().any(|name| lower.contains(name))
}

/// The length of the comment or the quoted text that `text` starts with.
fn enclosed_length(text: &str) -> Option<usize> {
    let through = |start: usize, end: &str| text[start..].find(end).map_or(text.len(), |at| start + at + end.len());
    Some(match text.as_bytes() {
        [b'-', b'-', ..] | [b'/', b'/', ..] => through(2, "\n"),
        [b'/', b'*', ..] => through(2, "*/"),
        [b'"', ..] => through(1, "\""),
        [b'[', ..] => through(1, "]"),
        [b'\'', ..] => {
            let mut end = through(1, "'");
            while text[end..].starts_with('\'') {
                end = through(end + 1, "'");
            }
            end
        }
        _ => return None,
    })
}

impl Secrets {
    /// Terminators stay, and so does an empty password.
    pub fn hidden(&mut self, text: &[u16]) -> Units {
        let (secret, ends) = text.split_at(text.iter().rposition(|&unit| unit != 0).map_or(0, |last| last + 1));
        if secret.is_empty() {
            return text.into();
        }
        let next = self.numbers.len() + 1;
        [&units(format!("{{password{}}}", self.numbers.entry(secret.into()).or_insert(next))), ends].concat()
    }

    pub fn password(&mut self, text: &[u16]) -> Units {
        let secret = text.split(|&unit| unit == 0).next().unwrap_or_default();
        if secret.len() >= SHORTEST_SOUGHT && !self.sought.iter().any(|known| known == secret) {
            self.hidden(secret);
            self.sought.push(secret.into());
        }
        self.hidden(text)
    }

    /// The text without the passwords that the program has given so far.
    pub fn scrubbed(&self, text: &[u16]) -> Units {
        let mut placeholder_end = 0;
        replaced(text, |at| {
            // A password may be a part of a placeholder.
            if text[at] == b'{'.into()
                && ["{dir}", "{password"].iter().any(|start| text[at..].starts_with(&units(start)))
            {
                placeholder_end = at + text[at..].iter().position(|&unit| unit == b'}'.into()).map_or(0, |end| end + 1);
            }
            let candidates =
                self.sought.iter().filter(|secret| at >= placeholder_end && text[at..].starts_with(secret));
            let secret = candidates.max_by_key(|secret| secret.len())?;
            Some((secret.len(), units(format!("{{password{}}}", self.numbers[secret]))))
        })
    }

    /// An xBase expression that has to do with passwords loses each literal.
    pub fn expression(&mut self, text: &[u16]) -> Units {
        let is_secret = text.split(|&unit| !folded(unit).is_ascii_alphanumeric()).any(is_secret_name);
        replaced(text, |at| {
            let closer = match folded(text[at]) {
                quote @ (b'\'' | b'"') if is_secret => u16::from(quote),
                b'[' if is_secret => b']'.into(),
                _ => return None,
            };
            let inner = text[at + 1..].split(|&unit| unit == closer).next()?;
            let rest = &text[at + 1 + inner.len()..];
            let end = &rest[..rest.len().min(1)];
            Some((1 + inner.len() + end.len(), [&text[at..=at], &self.hidden(inner), end].concat()))
        })
    }

    /// A statement that has to do with passwords loses its comments, and each literal that is not plainly a name.
    pub fn sql(&mut self, text: &[u16]) -> Units {
        if !is_secret_sql(text) {
            return text.into();
        }
        let (lower, mut before) = (lower_case(text), String::new());
        replaced(text, |at| {
            let Some(length) = enclosed_length(&lower[at..]) else {
                before.extend(Some(char::from(folded(text[at]))).filter(|letter| !letter.is_whitespace()));
                return None;
            };
            let (whole, opener) = (&text[at..at + length], folded(text[at]));
            if matches!(opener, b'-' | b'/') {
                return Some((length, units(" ")));
            }
            let is_closed = length > 1 && folded(whole[length - 1]) == if opener == b'[' { b']' } else { opener };
            let (inner, closer) = whole[1..].split_at(length - 1 - usize::from(is_closed));
            let is_name = match opener {
                b'\'' => {
                    NAME_FIRST.iter().any(|call| before.ends_with(call))
                        || PROPERTY_NAMES.contains(&&*lower_case(inner))
                }
                _ => !before.ends_with("password"),
            };
            before.clear();
            Some((length, if is_name { whole.into() } else { [&whole[..1], &self.hidden(inner), closer].concat() }))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sql_keeps_names_and_loses_passwords() {
        let mut secrets = Secrets::default();
        for (given, kept) in [
            ("select 'a' -- b", "select 'a' -- b"),
            (
                "EXECUTE PROCEDURE sp_CreateUser ( 'jo', 'it''s', '')",
                "EXECUTE PROCEDURE sp_CreateUser ( 'jo', '{password1}', '')",
            ),
            (
                "sp_ModifyUserProperty('jo', /* jo's */'USER_PASSWORD','it''s')",
                "sp_ModifyUserProperty('jo',  'USER_PASSWORD','{password1}')",
            ),
            ("create database \"d'\" PASSWORD \"x\"", "create database \"d'\" PASSWORD \"{password2}\""),
            ("execute immediate 'sp_CreateUser(''a'',''b'')'", "execute immediate '{password3}'"),
            ("update users set pwd='open", "update users set pwd='{password4}"),
        ] {
            assert_eq!(String::from_utf16_lossy(&secrets.sql(&units(given))), kept);
        }
    }

    #[test]
    fn an_expression_about_a_password_loses_its_literals() {
        let kept = |given| String::from_utf16_lossy(&Secrets::default().expression(&units(given)));
        assert_eq!(kept("name='jo'"), "name='jo'");
        assert_eq!(
            kept("PASS=\"a'\" .OR. pass=[b] + 'c"),
            "PASS=\"{password1}\" .OR. pass=[{password2}] + '{password3}"
        );
    }

    #[test]
    fn a_known_password_is_hidden_anywhere_but_in_a_placeholder() {
        let mut secrets = Secrets::default();
        assert_eq!(secrets.password(&units("word\0")), units("{password1}\0"));
        assert_eq!(secrets.scrubbed(&units("a word, {password1}")), units("a {password1}, {password1}"));
    }
}
