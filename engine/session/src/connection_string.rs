//! The `Name=value;...` strings of `AdsConnect101`.

use apace_value::ace::*;
use apace_value::{Error, Result};

use crate::ConnectOptions;

/// For the vendor's network layer, pools and encrypted dictionaries.
const WITHOUT_EFFECT: &str = "applicationid checkfreetableaccess commtype compression connecttimeout connectionlifetime \
    ddpassword encryptiontype fips incrementusercount maxpoolsize pooling \
    storedprocedureconnection tlscertificate tlsciphers tlscommonname unusedtimeout";

const SERVER_TYPES: &[(&str, u32)] = &[
    ("local", ADS_LOCAL_SERVER),
    ("remote", ADS_REMOTE_SERVER),
    ("internet", ADS_AIS_SERVER),
    ("ais", ADS_AIS_SERVER),
];
const TABLE_TYPES: &[(&str, u32)] =
    &[("adt", ADS_ADT), ("cdx", ADS_CDX), ("ntx", ADS_NTX), ("vfp", ADS_VFP), ("default", ADS_ADT)];
const CHAR_TYPES: &[(&str, u32)] = &[("ansi", ADS_ANSI), ("oem", ADS_OEM)];
const LOCK_TYPES: &[(&str, u32)] = &[("compatible", ADS_COMPATIBLE_LOCKING), ("proprietary", ADS_PROPRIETARY_LOCKING)];
const RIGHTS: &[(&str, u32)] = &[("checkrights", ADS_CHECKRIGHTS), ("ignorerights", ADS_IGNORERIGHTS)];

impl ConnectOptions {
    pub fn parse(text: &[u8]) -> Result<Self> {
        Self::parse_but(text, "")
    }

    /// For a connection that may go to a server, which has the collations.
    pub fn parse_without_collation(text: &[u8]) -> Result<Self> {
        Self::parse_but(text, "collation")
    }

    fn parse_but(mut text: &[u8], left_out: &str) -> Result<Self> {
        // A collation is read from a table, under the site's settings.
        crate::configuration::apply()?;
        let mut options = Self::default();
        while let Some((name, value)) = next_pair(&mut text)? {
            if left_out.is_empty() || !name.eq_ignore_ascii_case(left_out.as_bytes()) {
                options.set(&Pair { name: String::from_utf8_lossy(name).into_owned(), value })?;
            }
        }
        if options.path.is_empty() { Err(refusal("The connection string has no Data Source.")) } else { Ok(options) }
    }

    /// A query for the table of options: one row, with a column for each option that has a value.
    pub fn query_for_table(mut text: &[u8]) -> Result<Vec<u8>> {
        let mut columns: Vec<(String, Vec<u8>)> = Vec::new();
        while let Some((name, value)) = next_pair(&mut text)? {
            let pair = Pair { name: String::from_utf8_lossy(name).into_owned(), value };
            // This lets only known names pass.
            Self::default().set(&pair)?;
            match columns.iter_mut().find(|column| column.0.eq_ignore_ascii_case(&pair.name)) {
                _ if value.is_empty() => {}
                Some(column) => column.1 = pair.as_sql()?,
                None => columns.push((pair.name.clone(), pair.as_sql()?)),
            }
        }
        let columns: Vec<_> =
            columns.into_iter().map(|(name, value)| [value, format!(" AS [{name}]").into()].concat()).collect();
        Ok([&b"SELECT "[..], &columns.join(&b','), b" FROM system.iota"].concat())
    }

    fn set(&mut self, pair: &Pair) -> Result<()> {
        match pair.key().as_str() {
            "datasource" => self.path = pair.value.to_vec(),
            "userid" => self.user = pair.value.to_vec(),
            "password" => self.password = pair.value.to_vec(),
            "description" => self.description = pair.value.to_vec(),
            "encryptdictionary" => self.encrypts_dictionary = pair.flag().unwrap_or(true),
            "servertype" => self.server_types = pair.server_types()?,
            "tabletype" => self.tables.set_table_type(pair.choice(TABLE_TYPES)?)?,
            "chartype" => self.tables.set_char_type(pair.choice(CHAR_TYPES)?)?,
            "collation" => self.tables.set_collation(pair.value)?,
            "lockmode" => self.tables.set_lock_type(pair.choice(LOCK_TYPES)?)?,
            "securitymode" => self.tables.set_rights(pair.choice(RIGHTS)?)?,
            "readonly" => self.tables.read_only = pair.flag()?,
            "shared" => self.tables.exclusive = !pair.flag()?,
            "dateformat" => self.overrides.set_date_pattern(pair.value)?,
            "decimals" => self.overrides.decimals = Some(pair.number()?),
            "epoch" => self.overrides.epoch = Some(pair.number()?),
            "exact" => self.overrides.exact = Some(pair.flag()?),
            "showdeleted" => self.overrides.show_deleted = Some(pair.flag()?),
            "trimtrailingspaces" => self.trims_text = pair.flag()?,
            "sqltimeout" => self.sql_timeout = pair.number()?.into(),
            "encryptionpassword" if matches!(pair.value, b"" | b"0") => {}
            "encryptionpassword" => {
                return Err(Error::new(AE_NOT_IMPLEMENTED, format!("The connection option {}.", pair.name)));
            }
            name if WITHOUT_EFFECT.split(' ').any(|known| known == name) => {}
            _ => return Err(refusal(format!("Unknown connection option \"{}\".", pair.name))),
        }
        Ok(())
    }
}

/// Takes the next name and value off the front of `text`.
fn next_pair<'a>(text: &mut &'a [u8]) -> Result<Option<(&'a [u8], &'a [u8])>> {
    let split =
        |text: &'a [u8], at: u8| text.iter().position(|&byte| byte == at).map(|end| (&text[..end], &text[end + 1..]));
    let Some(start) = text.iter().position(|&byte| byte != b';' && !byte.is_ascii_whitespace()) else {
        return Ok(None);
    };
    // The text is not quoted in messages: it may hold a password.
    let (name, rest) = split(&text[start..], b'=')
        .filter(|(name, _)| !name.contains(&b';'))
        .ok_or_else(|| refusal("A connection option has no \"=\"."))?;
    let value;
    (value, *text) = match rest.trim_ascii_start() {
        [quote @ (b'"' | b'\''), quoted @ ..] => {
            split(quoted, *quote).ok_or_else(|| refusal("A connection option has no closing quote."))?
        }
        bare => split(bare, b';').map_or((bare.trim_ascii(), &[][..]), |(value, rest)| (value.trim_ascii(), rest)),
    };
    Ok(Some((name.trim_ascii(), value)))
}

struct Pair<'a> {
    name: String,
    value: &'a [u8],
}

impl Pair<'_> {
    fn key(&self) -> String {
        self.name.to_ascii_lowercase().replace(' ', "")
    }

    fn as_sql(&self) -> Result<Vec<u8>> {
        let short = match self.key().as_str() {
            "servertype" => self.server_types(),
            "tabletype" => self.choice(TABLE_TYPES),
            "chartype" => self.choice(CHAR_TYPES),
            "lockmode" => self.choice(LOCK_TYPES),
            "securitymode" => self.choice(RIGHTS),
            "decimals" | "epoch" => self.number(),
            "sqltimeout" => return Ok(format!("CAST({} AS SQL_INTEGER)", self.number()?).into()),
            "readonly" | "shared" | "exact" | "showdeleted" | "trimtrailingspaces" => {
                return Ok(self.flag()?.to_string().into());
            }
            _ => {
                let escaped = self.value.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&b"''"[..]);
                return Ok(
                    [b"CAST('", &escaped[..], format!("' AS SQL_CHAR({}))", self.value.len()).as_bytes()].concat()
                );
            }
        };
        Ok(format!("CAST({} AS SQL_SMALLINT)", short?).into())
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(self.value).to_ascii_lowercase()
    }

    fn flag(&self) -> Result<bool> {
        Ok(self.choice(&[("true", 1), ("false", 0), ("1", 1), ("0", 0)])? == 1)
    }

    fn number(&self) -> Result<u16> {
        self.text().parse().map_err(|_| self.bad_value())
    }

    fn server_types(&self) -> Result<u16> {
        let one = |word: &str| word.trim().parse().or_else(|_| self.look_up(word, SERVER_TYPES));
        self.text().split('|').try_fold(0, |types, word| Ok(types | one(word)?))
    }

    fn choice(&self, choices: &[(&str, u32)]) -> Result<u16> {
        self.look_up(&self.text(), choices)
    }

    /// A choice may also be spelt as its constant: `ADS_LOCAL_SERVER` for `LOCAL`.
    fn look_up(&self, word: &str, choices: &[(&str, u32)]) -> Result<u16> {
        let word = word.trim().trim_start_matches("ads_").trim_end_matches("_server").trim_end_matches("_locking");
        choices.iter().find(|(name, _)| *name == word).map(|&(_, value)| value as u16).ok_or_else(|| self.bad_value())
    }

    fn bad_value(&self) -> Error {
        refusal(format!("\"{}\" is no value for the connection option {}.", self.value.escape_ascii(), self.name))
    }
}

fn refusal(detail: impl Into<String>) -> Error {
    Error::new(AE_INVALID_OPTION, detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_value_keeps_its_semicolons_and_blanks() {
        let options = ConnectOptions::parse(b" data source = 'a;b=\"c\" ' ; User ID=me;ServerType=local | 2").unwrap();
        assert_eq!((&options.path[..], options.server_types), (&b"a;b=\"c\" "[..], 3));
    }

    #[test]
    fn a_broken_string_is_refused_without_showing_its_password() {
        for text in ["Data Source=a;Password='secret", "Data Source=a;Password=top;secret;Exact=true"] {
            let error = ConnectOptions::parse(text.as_bytes()).err().unwrap();
            assert!(error.code() == AE_INVALID_OPTION && !error.detail().contains("secret"), "{error}");
        }
    }
}
