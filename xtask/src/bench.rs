//! The benchmarks. They are a workspace of their own, so that their peers stay out of the build.

use std::path::Path;
use std::process::Command;

use crate::{Outcome, cargo, lab, root, run};

pub(crate) fn both(only: Option<&str>) -> Outcome {
    run(lab().arg("install"))?;
    let work = tempfile::tempdir()?;
    let house = |size: &str| {
        let folder = work.path().join(size);
        run(lab().args(["generate", size, "--seed", "1", "--cases", "1000"]).arg(&folder))
            .map(|_| folder)
    };
    let small = house("5000")?;
    if only != Some("gateway") {
        run(program("gate").args(["--features", "gate", "--"]).arg(&small).arg(house("50000")?))?;
    }
    if only != Some("gate") {
        gateway(&small, &work.path().join("lab"))?;
    }
    Ok(())
}

fn program(name: &str) -> Command {
    let mut command = cargo();
    command.args(["run", "--release", "--locked", "--manifest-path", "xtask/bench/Cargo.toml"]);
    command.args(["--target-dir", "target/bench", "--bin", name]);
    command
}

fn gateway(house: &Path, work: &Path) -> Outcome {
    run(cargo().args([
        "build",
        "--release",
        "--locked",
        "--target-dir",
        "target",
        "--bin",
        "brain",
    ]))?;
    run(lab().arg("up").arg(house).arg("--dir").arg(work))?;
    let timed = run(program("gateway")
        .arg("--")
        .arg(root().join("target/release/brain"))
        .arg(work)
        .arg(house));
    run(lab().args(["down", "--dir"]).arg(work))?;
    timed.map(drop)
}
