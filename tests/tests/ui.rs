//! What the macros say about each mistake.
//!
//! Each failing case marks the line to change with `// here`. After a change of wording, run with
//! `TRYBUILD=overwrite` on the pinned compiler, and read the difference.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The snapshots hold this compiler's wording.
const PINNED_COMPILER: &str = "rustc 1.100.";
const CASES_VARIABLE: &str = "UI_CASES";
const MOST_LINES: usize = 25;
/// The derives of serde and schemars each report a parameter that has one of their attributes.
const SEVERAL_ERRORS: &str = "tool_argument_with_attribute.rs";

#[test]
fn each_mistake_is_one_short_error_on_its_line() {
    if let Ok(folder) = env::var(CASES_VARIABLE) {
        return trybuild::TestCases::new().compile_fail(Path::new(&folder).join("*.rs"));
    }
    let version =
        Command::new(env::var("RUSTC").unwrap_or("rustc".into())).arg("-V").output().unwrap();
    if !version.stdout.starts_with(PINNED_COMPILER.as_bytes()) {
        return fail_in_any_words();
    }
    assert!(compile(Path::new("ui/fail")).status().unwrap().success());
    let faults = Vec::from_iter(
        cases().filter_map(|case| Some(format!("{}: {}", case.display(), fault_of(&case)?))),
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Runs trybuild on `folder`, in a process of its own since it takes settings from the environment.
fn compile(folder: &Path) -> Command {
    let mut this_test = Command::new(env::current_exe().unwrap());
    this_test.env(CASES_VARIABLE, folder);
    // The cases are never linked, so the C code of TLS need not be built a second time.
    if cfg!(target_os = "linux") {
        let no_compiler = concat!(env!("CARGO_MANIFEST_DIR"), "/../.ci/no-cc");
        this_test.envs([("CC", no_compiler), ("AR", no_compiler)]);
    }
    this_test
}

fn cases() -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir("ui/fail").unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
}

fn fault_of(case: &Path) -> Option<String> {
    let (source, message) = (
        fs::read_to_string(case).unwrap(),
        fs::read_to_string(case.with_extension("stderr")).unwrap(),
    );
    let marked = 1 + source
        .lines()
        .position(|line| line.ends_with("// here"))
        .expect("a line marked `// here`");
    let error = &message[message.find("error")?..];
    let location = error.lines().find(|line| line.trim_start().starts_with("-->"))?;
    let errors = message.lines().filter(|line| line.starts_with("error")).count();
    if case.ends_with(SEVERAL_ERRORS) {
        None
    } else if errors != 1 {
        Some(format!("{errors} errors"))
    } else if message.lines().count() > MOST_LINES {
        Some(format!("{} lines", message.lines().count()))
    } else {
        (!location.contains(&format!(".rs:{marked}:"))).then(|| format!("not on line {marked}"))
    }
}

/// On another compiler, every case must still fail. Copies of the cases take its wording.
fn fail_in_any_words() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui");
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder).unwrap();
    for case in cases() {
        fs::copy(&case, folder.join(case.file_name().unwrap())).unwrap();
    }
    let rerun = compile(&folder).env("TRYBUILD", "overwrite").output().unwrap();
    assert!(rerun.status.success(), "{}", String::from_utf8_lossy(&rerun.stderr));
}
