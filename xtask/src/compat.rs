//! Checks that a program written against the last release still builds.

use std::process::{Command, Stdio};

use crate::{Outcome, cargo, root, run};

/// The commit of the last release.
const RELEASED: &str = "1913322";
const SEMVER_CHECKS_VERSION: &str = "0.51.0";

pub(crate) fn check() -> Outcome {
    let mut probe = Command::new("cargo-semver-checks");
    if probe.arg("--version").stdout(Stdio::null()).status().is_err() {
        return Err(format!(
            "cargo-semver-checks is not installed. Run: cargo install --locked \
             cargo-semver-checks --version {SEMVER_CHECKS_VERSION}"
        )
        .into());
    }
    // The version number stays the same between releases, so say that nothing may break.
    let mut check = cargo();
    check.args(["semver-checks", "--workspace", "--all-features", "--release-type", "minor"]);
    check.args(["--baseline-rev", RELEASED]);
    // It builds each crate in a folder of its own. With one build folder they share dependencies.
    check.env("CARGO_BUILD_BUILD_DIR", root().join("target/compat"));
    run(&mut check).map(drop)
}
