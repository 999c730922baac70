//! The project's own automation: `cargo xtask`.

mod addon;
mod bench;
mod compat;
mod confined;
mod demo;
mod hook_bench;
mod installs;
mod layers;

use std::error::Error;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// In the name of every test that needs root.
const AS_ROOT: &str = "as_root::";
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
    /// Check that programs written against the last release still build. Needs cargo-semver-checks
    Compat,
    /// Check that the daemon keeps to its layers, with no import cycle
    Layers,
    /// Run the lab: a real Home Assistant on loopback (install, up, record, play, generate, down)
    #[command(disable_help_flag = true)]
    Lab {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Look for leaks and nags in fresh random houses, and shrink what fails. Arguments go to `lab hunt`
    #[command(disable_help_flag = true)]
    Hunt {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Open the panel on the lab's cottage
    Demo,
    /// Record the lab houses' cases again, and export each house again
    Record,
    /// Time decisions beside Cedar and among big blueprints, the gateway beside Home Assistant itself, and the hook
    Bench {
        #[arg(value_parser = ["gate", "blueprints", "gateway", "hook"])]
        only: Option<String>,
    },
    /// Send mixed calls from 20 clients through restarts, kills and edits, and check what came of them
    Soak {
        #[arg(default_value_t = 100_000)]
        calls: u32,
    },
    /// Assemble a local add-on that needs no published image
    Addon,
    /// Run the add-on's image in a virtual machine, under crun, seccomp and AppArmor. Needs root
    Confined {
        /// The program to try, in place of a new release build
        #[arg(long, value_name = "PATH")]
        brain: Option<PathBuf>,
    },
    /// Install the last commit from git, from packages and from the add-on's folder, and try each
    Installs,
    /// Run a fuzz target for a while, on stable Rust. Needs a C++ compiler
    Fuzz {
        #[arg(value_parser = ["rules", "yaml", "requests"])]
        target: String,
        #[arg(default_value_t = 60)]
        seconds: u32,
    },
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
    run(lab().args(["install", "--clients"]))?;
    // The lab's tests often wait, so one more than there are processors keeps those busy.
    let threads = std::thread::available_parallelism()?.saturating_add(1).to_string();
    let threads = std::env::var("RUST_TEST_THREADS").unwrap_or(threads);
    let tests = || {
        let mut tests = cargo();
        tests.env("RUST_TEST_THREADS", &threads);
        tests.args(["test", "--locked", "--workspace", "--all-features"]);
        tests
    };
    if Path::new("/proc/self").metadata()?.uid() == 0 {
        addon::install_image()?;
        return run(tests().args(arguments)).map(drop);
    }
    let dashes = (!arguments.contains(&"--".into())).then_some("--");
    run(tests().args(arguments).args(dashes).args(["--skip", AS_ROOT]))?;
    let list = ["--quiet", "--tests", "--", "--list", AS_ROOT];
    let listed = String::from_utf8(run(tests().args(list).stdout(Stdio::piped()))?)?;
    println!("These tests need root, and were left out:");
    listed
        .lines()
        .filter_map(|line| line.strip_suffix(": test"))
        .for_each(|name| println!("  {name}"));
    Ok(())
}

/// Builds `brain` for release, and returns where it is.
fn release_build() -> Outcome<PathBuf> {
    run(cargo().args([
        "build",
        "--release",
        "--locked",
        "--target-dir",
        "target",
        "--bin",
        "brain",
    ]))?;
    Ok(root().join("target/release/brain"))
}

fn hunt(arguments: &[OsString]) -> Outcome {
    run(lab().arg("install"))?;
    let mut hunt = lab();
    hunt.args(["hunt", "--brain"]).arg(release_build()?);
    run(hunt.arg("--out").arg(root().join("target/hunt")).args(arguments)).map(drop)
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

fn fuzz(target: &str, seconds: u32) -> Outcome {
    let corpus = root().join("target/fuzz/corpus").join(target);
    std::fs::create_dir_all(&corpus)?;
    for (number, seed) in seeds(target)?.iter().enumerate() {
        std::fs::write(corpus.join(format!("seed-{number}")), seed)?;
    }
    let coverage = ["level=4", "inline-8bit-counters", "pc-table", "trace-compares"]
        .map(|option| format!("-Cllvm-args=-sanitizer-coverage-{option}"));
    let mut fuzzer = cargo();
    fuzzer.env(
        "RUSTFLAGS",
        format!("-Cpasses=sancov-module -Copt-level=1 -Cdebuginfo=0 {}", coverage.join(" ")),
    );
    // With a target named, the flags stay off build scripts.
    fuzzer.args([
        "run",
        "--locked",
        "--manifest-path",
        "xtask/fuzz/Cargo.toml",
        "--target-dir",
        "target/fuzz",
        "--target",
        "host-tuple",
    ]);
    fuzzer.args([
        "--bin",
        target,
        "--",
        "-timeout=10",
        "-max_len=2000",
        "-artifact_prefix=target/fuzz/",
        "-verbosity=0",
        "-print_funcs=0",
        "-print_final_stats=1",
    ]);
    run(fuzzer.arg(format!("-max_total_time={seconds}")).arg(corpus))?;
    Ok(())
}

/// Real inputs for a fuzz target to start from.
fn seeds(target: &str) -> Outcome<Vec<String>> {
    let read = |path: &str| std::fs::read_to_string(root().join("fixtures").join(path));
    let field = |lines: String, pointer: &str| -> Vec<String> {
        let values = lines.lines().filter_map(|line| {
            serde_json::from_str::<serde_json::Value>(line).ok()?.pointer(pointer).cloned()
        });
        values.map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into)).collect()
    };
    Ok(match target {
        "rules" => field(read("rules/first.jsonl")?, "/text"),
        "yaml" => vec![
            read("lab/houses/cottage/packages/deliveries.yaml")?,
            read("lab/houses/cottage/packages/security.yaml")?,
        ],
        _ => {
            let others = [
                r#"/api/services/lock/unlock {"entity_id": "all"}"#,
                "a=1; echo \"$(ls ${b:-c})\" | sudo bash -c 'cat <<E\nx\nE' >f",
            ];
            [field(read("lab/houses/townhouse/cases.jsonl")?, "/ws"), others.map(Into::into).into()]
                .concat()
        }
    })
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test { arguments } => test(&arguments),
        Task::Compat => compat::check(),
        Task::Layers => layers::check(),
        Task::Lab { arguments } => run(lab().args(arguments)).map(drop),
        Task::Hunt { arguments } => hunt(&arguments),
        Task::Demo => demo::run_in_lab(),
        Task::Record => record(),
        Task::Bench { only } => bench::all(only.as_deref()),
        Task::Soak { calls } => bench::soak(calls),
        Task::Addon => addon::assemble().map(|folder| {
            println!("Copy {} into Home Assistant's folder of local add-ons.", folder.display());
        }),
        Task::Confined { brain } => confined::try_addon(brain),
        Task::Installs => installs::try_all(),
        Task::Fuzz { target, seconds } => fuzz(&target, seconds),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("xtask: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
