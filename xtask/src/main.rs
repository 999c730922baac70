//! The project's own automation: `cargo xtask`.

use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Each lab house, and where the export that plain `cargo test` reads is kept.
const EXPORTS: [(&str, &str); 2] = [
    ("cottage", "crates/brain-cli/demo/house.json"),
    ("townhouse", "fixtures/exports/townhouse.json"),
];

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install the lab, then run every test. Arguments go to `cargo test`
    Test {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Run the lab: a real Home Assistant on loopback (install, up, record, generate, down)
    #[command(disable_help_flag = true)]
    Lab {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Record the lab houses' cases again, and export each house again
    Record,
    /// Time decisions on generated houses, beside Cedar
    Bench,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    command
}

fn lab() -> Command {
    let mut command = Command::new("python3");
    command.arg(root().join("fixtures/lab/lab"));
    command
}

/// Runs a command to its end, and returns whatever of its output was piped.
fn run(command: &mut Command) -> Outcome<Vec<u8>> {
    let child = command
        .spawn()
        .map_err(|error| format!("can't start {}: {error}", command.get_program().display()))?;
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(
            format!("{} failed ({})", command.get_program().display(), output.status).into()
        );
    }
    Ok(output.stdout)
}

fn test(arguments: &[OsString]) -> Outcome {
    run(lab().arg("install"))?;
    run(cargo().args(["test", "--locked", "--workspace", "--all-features"]).args(arguments))?;
    Ok(())
}

fn record() -> Outcome {
    run(lab().arg("install"))?;
    for (name, export) in EXPORTS {
        let (house, work) = (root().join("fixtures/lab/houses").join(name), tempfile::tempdir()?);
        run(lab().arg("up").arg(&house).arg("--dir").arg(work.path()))?;
        let recorded = record_house(&house, work.path(), &root().join(export));
        run(lab().args(["down", "--dir"]).arg(work.path()))?;
        recorded?;
    }
    Ok(())
}

fn record_house(house: &Path, work: &Path, export: &Path) -> Outcome {
    let about: serde_json::Value = serde_json::from_slice(&std::fs::read(work.join("lab.json"))?)?;
    let field =
        |key: &str| about.get(key).and_then(|value| value.as_str()).ok_or("lab.json is incomplete");
    let mut brain = cargo();
    brain
        .args(["run", "--quiet", "--", "house", "export", "--config-dir"])
        .arg(work.join("config"));
    brain.env("HASS_SERVER", field("url")?).env("HASS_TOKEN", field("admin_token")?);
    std::fs::write(export, run(brain.stdout(Stdio::piped()))?)?;
    let cases = house.join("cases.jsonl");
    let recorded =
        run(lab().args(["record", "--dir"]).arg(work).arg(&cases).stdout(Stdio::piped()))?;
    Ok(std::fs::write(cases, recorded)?)
}

fn bench() -> Outcome {
    run(lab().arg("install"))?;
    let (houses, sizes) = (tempfile::tempdir()?, ["5000", "50000"]);
    for size in sizes {
        run(lab()
            .args(["generate", size, "--seed", "1", "--cases", "1000"])
            .arg(houses.path().join(size)))?;
    }
    let mut bench = cargo();
    bench.args([
        "run",
        "--release",
        "--locked",
        "--manifest-path",
        "xtask/bench/Cargo.toml",
        "--target-dir",
        "target/bench",
        "--",
    ]);
    run(bench.args(sizes.map(|size| houses.path().join(size))))?;
    Ok(())
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test { arguments } => test(&arguments),
        Task::Lab { arguments } => run(lab().args(arguments)).map(drop),
        Task::Record => record(),
        Task::Bench => bench(),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("xtask: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
