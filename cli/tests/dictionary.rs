//! `apace dictionary adopt`, and `apace sql` on a dictionary, run as a user runs them.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;

struct Site(TempDir);

impl Site {
    fn of(fixture: &str) -> Self {
        let site = TempDir::new().unwrap();
        for file in fs::read_dir(format!("{}/../compat-tests/fixtures/{fixture}", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
            .flatten()
        {
            fs::write(site.path().join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
        }
        Self(site)
    }

    /// Standard output, or after a failure standard error. `secret` is both standard input and the password.
    fn run(&self, arguments: &[&str], secret: &str) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_apace"));
        command.current_dir(self.0.path()).args(arguments).env("APACE_PASSWORD", secret);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(secret.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn adopt(&self, passwords: &str, rights: &str) -> Result<String, String> {
        fs::write(self.0.path().join("rights.sql"), rights).unwrap();
        self.run(&["dictionary", "adopt", "payroll.add", "--passwords", "-", "--rights", "rights.sql"], passwords)
    }

    fn count(&self, user: &str, password: &str, table: &str) -> Result<String, String> {
        let query = format!("SELECT SIGN(COUNT(*)) n FROM {table}");
        self.run(&["sql", "payroll.add", "--user", user, "--format", "csv", &query], password)
    }
}

#[track_caller]
fn assert_refused(outcome: Result<String, String>, words: &str) {
    let message = outcome.unwrap_err();
    assert!(message.contains(words), "{message}");
}

#[test]
fn an_unguarded_dictionary_opens_as_it_is() {
    let query = "SELECT title FROM [Book Catalogue] WHERE copies = 5";
    assert_eq!(
        Site::of("dd-library").run(&["sql", "library.add", "--format", "csv", query], "").unwrap(),
        "title\nApples\n"
    );
    assert_refused(Site::of("dd-shop").run(&["sql", ".", "SELECT * FROM orders"], ""), "./shop.add");
}

#[test]
fn a_guarded_dictionary_takes_logins_only_once_it_is_adopted() {
    let site = Site::of("dd-payroll");
    assert_refused(site.count("ADSSYS", "", "staff"), "apace dictionary adopt");
    assert_refused(site.adopt("clerk:x", ""), "Give a password for ADSSYS");
    assert_refused(site.adopt("ADSSYS:x\nstranger:x", ""), "no user stranger");
    assert_refused(site.count("ADSSYS", "x", "staff"), "apace dictionary adopt");

    let rights = "EXECUTE PROCEDURE sp_AddUserToGroup('clerk', 'readers'); GRANT SELECT ON depts TO readers;";
    site.adopt("ADSSYS:top\nclerk:a:b é", rights).unwrap();
    assert_eq!(site.count("clerk", "a:b é", "depts").unwrap(), "n\n1\n");
    assert_eq!(site.count("ADSSYS", "top", "staff").unwrap(), "n\n1\n");
    assert_refused(site.count("clerk", "a:b é", "staff"), "7079");
    assert_refused(site.count("clerk", "wrong", "depts"), "7078");
    assert_refused(site.count("boss", "", "depts"), "apace dictionary adopt");
    assert_refused(site.run(&["sql", "payroll.add", "SELECT * FROM depts"], ""), "requires a user name");

    site.adopt("boss:later", "").unwrap();
    assert_eq!(site.count("clerk", "a:b é", "depts").unwrap(), "n\n1\n");
    assert_refused(site.count("boss", "later", "depts"), "7079");
}

#[test]
fn a_lost_damaged_or_old_security_file_locks_everyone_out() {
    let site = Site::of("dd-payroll");
    let file = site.0.path().join(".payroll.add.security");
    site.adopt("ADSSYS:top secret", "").unwrap();
    let whole = fs::read_to_string(&file).unwrap();
    assert!(whole.contains("$argon2id$") && !whole.contains("top secret"));
    for damaged in [whole.replace("end\n", ""), whole.replace("dictionary ", "dictionary 0"), String::new()] {
        fs::write(&file, damaged).unwrap();
        assert_refused(site.count("ADSSYS", "top secret", "staff"), "apace dictionary adopt");
    }
    fs::write(&file, &whole).unwrap();
    site.adopt("ADSSYS:changed", "").unwrap();
    fs::write(&file, &whole).unwrap();
    assert_refused(site.count("ADSSYS", "top secret", "staff"), "older than the dictionary");
    fs::write(&file, whole.replace("security 2", "security 3")).unwrap();
    assert_refused(site.adopt("ADSSYS:new", ""), "later version 3");
    fs::remove_file(&file).unwrap();
    assert_refused(site.count("ADSSYS", "", "staff"), "apace dictionary adopt");
    site.adopt("ADSSYS:new", "").unwrap();
    assert_eq!(site.count("ADSSYS", "new", "staff").unwrap(), "n\n1\n");
}

#[test]
fn the_list_says_who_needs_what() {
    let list = Site::of("dd-payroll").run(&["dictionary", "adopt", "payroll.add", "--list"], "").unwrap();
    assert!(list.starts_with("ADSSYS (user, needs a password)\nclerk (user, needs a password)\n"), "{list}");
    assert!(list.contains("managers (group): had rights on "), "{list}");
}
