//! The benchmarks and the soak. They are a workspace of their own, so that their peers stay out of the build.

use std::path::Path;
use std::process::Command;

use crate::{Outcome, cargo, lab, release_build, root, run};

pub(crate) fn all(only: Option<&str>) -> Outcome {
    run(lab().arg("install"))?;
    let work = tempfile::tempdir()?;
    let house = |size: &str| {
        let folder = work.path().join(size);
        run(lab().args(["generate", size, "--seed", "1", "--cases", "1000"]).arg(&folder))
            .map(|_| folder)
    };
    let (small, wants) = (house("5000")?, |name| only.is_none_or(|only| only == name));
    if wants("gate") {
        run(program("gate").args(["--features", "gate", "--"]).arg(&small).arg(house("50000")?))?;
    }
    if wants("blueprints") {
        let folder = root().join("fixtures/field/big-blueprint");
        run(program("blueprints").args(["--features", "policy", "--"]).arg(folder))?;
    }
    if wants("gateway") {
        in_lab(&small, &work.path().join("lab"), |brain, work| {
            run(program("gateway").arg("--").arg(brain).arg(work).arg(&small)).map(drop)
        })?;
    }
    if wants("hook") {
        let cottage = root().join("fixtures/lab/houses/cottage");
        in_lab(&cottage, &work.path().join("cottage"), crate::hook_bench::run)?;
    }
    Ok(())
}

pub(crate) fn soak(calls: u32) -> Outcome {
    run(lab().arg("install"))?;
    let work = tempfile::tempdir()?;
    let (house, running) = (work.path().join("house"), work.path().join("lab"));
    run(lab().args(["generate", "5000", "--seed", "1", "--cases", "2000"]).arg(&house))?;
    std::fs::create_dir(&running)?;
    // With this file there, the lab writes down all that it is asked and all that it does.
    std::fs::write(running.join("witness.jsonl"), "")?;
    in_lab(&house, &running, |brain, work| {
        run(program("soak").arg("--").args([brain, work, &house]).arg(calls.to_string())).map(drop)
    })
}

fn program(name: &str) -> Command {
    let mut command = cargo();
    command.args(["run", "--release", "--locked", "--manifest-path", "xtask/bench/Cargo.toml"]);
    command.args(["--target-dir", "target/bench", "--bin", name]);
    command
}

/// Gives `time` a release build of `brain`, and the folder of a lab that runs `house`.
fn in_lab(house: &Path, work: &Path, time: impl Fn(&Path, &Path) -> Outcome) -> Outcome {
    let brain = release_build()?;
    run(lab().arg("up").arg(house).arg("--dir").arg(work))?;
    let timed = time(&brain, work);
    run(lab().args(["down", "--dir"]).arg(work))?;
    timed
}
