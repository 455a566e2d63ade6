//! Decides which steps of a trace may be replayed: none that could reach the original data, a server or the screen.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::syntax::{unquote, words};

const LOCAL_SERVER: &str = "1";
/// In one string. See the sandbox's depth.
const MOST_STEPS_UP: usize = 2;
const NOT_ABOUT_DATA: [&str; 6] = [
    "AdsMg",
    "AdsFindServers",
    "AdsIsServerLoaded",
    "AdsShowError",
    "AdsImageToClipboard",
    "AdsDisableLocalConnections",
];
/// With the place of the word that gives the types of server.
const SERVER_TYPES: [(&str, usize); 4] =
    [("AdsSetServerType", 1), ("AdsConnect26", 2), ("AdsConnect60", 2), ("AdsDDDeployDatabase", 5)];

static SERVER_OPTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?i)server *type *=(\\"|[^;"])*"#).unwrap());

#[derive(Default)]
pub struct Guard {
    /// The statements whose parameters may be paths.
    calling_procedures: HashSet<String>,
}

fn is_absolute(path: &str) -> bool {
    matches!(path.trim_start().as_bytes(), [b'/' | b'\\', ..] | [b'a'..=b'z', b':', b'/' | b'\\', ..])
}

fn leaves_the_copy(path: &str) -> bool {
    is_absolute(path) || path.split(['/', '\\']).filter(|part| part.trim() == "..").count() > MOST_STEPS_UP
}

/// Also the paths of a list or of a connection string.
fn any_leaves_the_copy(text: &str) -> bool {
    text.split([';', '=', '"', '\'']).any(leaves_the_copy)
}

fn calls_procedure(sql: &str) -> bool {
    ["execute", "create", "alter"].iter().any(|word| sql.contains(word))
}

/// A name may be a path anywhere, and a literal where a procedure or a definition takes it.
fn sql_leaves_the_copy(sql: &str) -> bool {
    let (mut rest, takes_paths) = (sql, calls_procedure(sql));
    while let Some(start) = rest.find(['"', '[', '\'', '-', '/']) {
        let (opener, closer) = match &rest.as_bytes()[start..] {
            [b'-', b'-', ..] | [b'/', b'/', ..] => (2, "\n"),
            [b'/', b'*', ..] => (2, "*/"),
            [b'[', ..] => (1, "]"),
            [b'-' | b'/', ..] => (1, ""),
            _ => (1, &rest[start..=start]),
        };
        let (inner, after) = rest[start + opener..].split_once(closer).unwrap_or((&rest[start + opener..], ""));
        let leaves = match closer {
            "\"" | "]" => leaves_the_copy(inner),
            "'" => takes_paths && (inner.len() > 1 && any_leaves_the_copy(inner) || sql_leaves_the_copy(inner)),
            _ => false,
        };
        if leaves {
            return true;
        }
        rest = after;
    }
    false
}

/// The ASCII letters of a word's string in lower case, if it has one.
fn text_of(word: &str) -> Option<String> {
    let units = unquote(&word[word.find('"')?..]).ok()?;
    let letter =
        |unit| u8::try_from(unit).ok().filter(u8::is_ascii).map_or('?', |byte| byte.to_ascii_lowercase().into());
    Some(units.into_iter().filter(|&unit| unit != 0xfeff).map(letter).collect())
}

impl Guard {
    /// The step as it is to be run, or why it is not.
    pub fn admit(&mut self, step: &str) -> Result<String, &'static str> {
        let mut words = words(step);
        let name = words.first().copied().unwrap_or_default();
        let area = ace_loader::area(name).or(["cd", "mkdir"].contains(&name).then_some("folders"));
        let area = area.ok_or("it is no call")?;
        if NOT_ABOUT_DATA.iter().any(|start| name.starts_with(start)) {
            return Err("it concerns a server or the screen");
        }
        if let Some(word) = SERVER_TYPES.iter().find(|call| call.0 == name).and_then(|call| words.get_mut(call.1)) {
            *word = LOCAL_SERVER;
        }
        let texts: Vec<_> = words.iter().filter_map(|word| text_of(word)).collect();
        if !texts.is_empty() && self.reaches_outside(name, area, &words, &texts) {
            return Err("it has a path outside the data folder");
        }
        let step = words.join(" ");
        let takes_options = ["AdsConnect101", "AdsDDCreate101", "ads_connect"].contains(&name);
        Ok(if takes_options { SERVER_OPTION.replace_all(&step, "ServerType=local").into() } else { step })
    }

    fn reaches_outside(&mut self, name: &str, area: &str, words: &[&str], texts: &[String]) -> bool {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let any = |leaves: fn(&str) -> bool| texts.iter().any(|text| leaves(text));
        match area {
            "folders" => any(|path| !path.starts_with("{dir}") || path.contains("..")),
            _ if has(&["PrepareSQL", "ExecuteSQL", "VerifySQL", "ads_prepare", "ads_execute"]) => {
                let made = words.last().and_then(|word| word.strip_prefix(">result:"));
                let statement = made.or(words.get(1).and_then(|word| word.strip_prefix('$'))).unwrap_or_default();
                let known = &mut self.calling_procedures;
                _ = if any(calls_procedure) { known.insert(statement.into()) } else { known.remove(statement) };
                any(sql_leaves_the_copy)
            }
            _ if has(&["AdsDDAddView", "AdsDDAddProcedure", "AdsDDCreateTrigger"]) => {
                any(is_absolute) || any(sql_leaves_the_copy)
            }
            _ if has(&[
                "File",
                "Index",
                "Table",
                "Connect",
                "Path",
                "Default",
                "AdsDD",
                "Existence",
                "ads_connect",
            ]) =>
            {
                // An index's expression or a rule may compare with '/'.
                let has_expressions = has(&["CreateIndex", "Property"]);
                any(if has_expressions { leaves_the_copy } else { any_leaves_the_copy })
            }
            "field" | "dbcapi" => {
                let statement = words.get(1).and_then(|word| word.strip_prefix('$')).unwrap_or_default();
                self.calling_procedures.contains(statement) && any(any_leaves_the_copy)
            }
            _ => any(is_absolute) && has(&["Recovery"]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_that_could_reach_the_originals_is_left_out() {
        let mut guard = Guard::default();
        for (step, is_admitted) in [
            (r#"AdsOpenTable $c "{dir}/t" null 2 1 1 1 0 >h:t"#, true),
            (r#"AdsOpenTable $c "C:\\data\\t" null 2 1 1 1 0 >h:t"#, false),
            (r#"AdsOpenTable $c "../../../t" null 2 1 1 1 0 >h:t"#, false),
            (r#"AdsSetSearchPath "{dir};/data""#, false),
            (r#"AdsBinaryToFileW $t "B" w"\\\\server\\x""#, false),
            (r#"AdsConnect101 "Data Source = '/data'" null >h:c"#, false),
            (r#"AdsSetString $t "A" "/data" len"#, true),
            (r#"AdsSeek $i "/data" len 2 1 >u16"#, true),
            (r#"AdsExecuteSQLDirect $s "select \"a\"/2, '/x' from [{dir}/t] /* [/ */" >h:c"#, true),
            (r#"AdsExecuteSQLDirect $s "delete /* it's */ from \"/data/t\"" >h:c"#, false),
            (r#"AdsExecuteSQLDirect $s "execute immediate 'delete from [/data/t]'" >h:c"#, false),
            (r#"AdsPrepareSQL $s "execute procedure sp_ZapTable(?)""#, true),
            (r#"AdsSetString $s 1 "/data/t" len"#, false),
            (r#"mkdir "{dir}/../x""#, false),
            ("fixture ../x", false),
            ("AdsFindServers 0 >h:t", false),
        ] {
            assert_eq!(guard.admit(step).is_ok(), is_admitted, "{step}");
        }
    }

    #[test]
    fn only_the_local_server_is_asked_for() {
        let admit = |step| Guard::default().admit(step).unwrap();
        assert_eq!(admit(r#"AdsConnect26 "{dir}" 7 >h:c"#), r#"AdsConnect26 "{dir}" 1 >h:c"#);
        assert_eq!(
            admit(r#"ads_connect $c "Server Type=remote|local;a=b""#),
            r#"ads_connect $c "ServerType=local;a=b""#
        );
    }
}
