//! A folder with a library in it, where C programs are built and run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use abi_gen::Spec;
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Linux,
    Win32,
    Win64,
}

impl Platform {
    pub fn name(self) -> &'static str {
        ["linux64", "win32", "win64"][self as usize]
    }

    pub fn library(self) -> &'static str {
        ["libace.so.11.10", "ace32.dll", "ace64.dll"][self as usize]
    }

    pub fn link_option(self) -> &'static str {
        ["-lace", "-lace32", "-lace64"][self as usize]
    }

    pub fn tool(self, name: &str) -> Command {
        Command::new(["", "i686-w64-mingw32-", "x86_64-w64-mingw32-"][self as usize].to_owned() + name)
    }

    pub fn dist(self) -> PathBuf {
        Path::new(&env::var_os("APACE_DIST").expect("APACE_DIST names the output of scripts/dist")).join(self.name())
    }

    /// The folder of the vendor's DLL.
    pub fn vendor(self, check: &str) -> Option<PathBuf> {
        let variable = format!("ACE_VENDOR_{}_DIR", self.name().to_uppercase());
        let folder = env::var_os(&variable).filter(|folder| !folder.is_empty());
        if folder.is_none() {
            say(&format!("skipped {check}: {variable} is not set"));
        }
        folder.map(Into::into)
    }

    /// A program of this platform, with a limit on its time.
    pub fn command(self, program: &Path) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=5", "120"]).args((self != Self::Linux).then_some("wine")).arg(program);
        command.current_dir(program.parent().unwrap()).env_remove("LD_LIBRARY_PATH").env("APACE_THREADS", "4");
        command
    }
}

/// Writes past the test harness, which hides what a passing test prints.
pub fn say(text: &str) {
    std::io::stderr().write_all(format!("{text}\n").as_bytes()).unwrap();
}

pub fn spec() -> Spec {
    Spec::load(Path::new(ROOT).join("spec")).unwrap()
}

/// What the command prints. It must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).replace('\r', "")
}

pub struct Site {
    platform: Platform,
    folder: TempDir,
    /// Holds `ace.h` and the import libraries.
    kit: PathBuf,
}

impl Site {
    /// On Linux, with the library that cargo has built beside this test.
    pub fn with_apace(platform: Platform) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let link = |file: PathBuf, name| std::os::unix::fs::symlink(file, folder.path().join(name)).unwrap();
        let kit = if platform == Platform::Linux {
            let test = env::current_exe().unwrap();
            ["libace.so", platform.library()].into_iter().for_each(|name| link(test.with_file_name("libace.so"), name));
            test.ancestors().nth(2).unwrap().into()
        } else {
            link(platform.dist().join(platform.library()), platform.library());
            platform.dist()
        };
        Self { platform, folder, kit }.sorting_by_byte()
    }

    pub fn with_vendor(platform: Platform, vendor: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for file in fs::read_dir(vendor).unwrap().map(Result::unwrap).filter(|file| file.path().is_file()) {
            fs::write(folder.path().join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
        }
        Self { platform, folder, kit: platform.dist() }.sorting_by_byte()
    }

    fn sorting_by_byte(self) -> Self {
        fs::copy(Path::new(ROOT).join("compat-tests/adslocal.cfg"), self.path("adslocal.cfg")).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Compiles `programs/SOURCE.c`, and links it with the library if it needs that.
    pub fn build(&self, source: &str) -> PathBuf {
        self.build_as(source, &format!("{source}.exe"), &[self.platform.link_option()])
    }

    pub fn build_as(&self, source: &str, name: &str, options: &[&str]) -> PathBuf {
        let mut compile = self.platform.tool("gcc");
        compile.current_dir(&self.folder).arg(format!("{ROOT}/tests/platforms/programs/{source}.c"));
        compile.args(["-Wall", "-Werror", "-Wno-pointer-sign", "-Wno-unused", "-o", name]);
        compile.arg(format!("-DLIBRARY=\"{}\"", self.platform.library()));
        compile.arg("-I").arg(&self.kit).arg("-L.").arg("-L").arg(&self.kit).args(options);
        if self.platform == Platform::Linux {
            compile.args(["-pthread", "-ldl", "-Wl,--as-needed,-rpath,$ORIGIN"]);
        }
        output_of(&mut compile);
        self.path(name)
    }

    #[track_caller]
    pub fn run(&self, program: &Path, arguments: &[&str]) -> String {
        output_of(self.platform.command(program).args(arguments))
    }
}
