//! The panel on the lab's cottage, until Enter is pressed.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::{Outcome, cargo, lab, root, run};

pub(crate) fn run_in_lab() -> Outcome {
    run(lab().arg("install"))?;
    run(cargo().args(["build", "--locked", "--target-dir", "target", "--bin", "brain"]))?;
    let work = root().join("target/demo");
    let down = || run(lab().args(["down", "--dir"]).arg(&work));
    // An earlier run may have been cut off.
    std::fs::create_dir_all(&work)?;
    down()?;
    run(lab()
        .arg("up")
        .arg(root().join("fixtures/lab/houses/cottage"))
        .arg("--dir")
        .arg(&work)
        .stdout(Stdio::null()))?;
    let served = serve(&work);
    down().and(served)
}

fn serve(work: &Path) -> Outcome {
    let about: Value = serde_json::from_slice(&std::fs::read(work.join("lab.json"))?)?;
    let field = |key| about.get(key).and_then(Value::as_str).unwrap_or_default();
    let brain = |arguments: &str| {
        let mut brain = Command::new(root().join("target/debug/brain"));
        brain.args(arguments.split(' ')).args(["--state", "state"]).current_dir(work);
        brain.env("HASS_SERVER", field("url")).env("HASS_TOKEN", field("admin_token"));
        brain
    };
    let serve = "serve --gateway 127.0.0.1:0 --panel 127.0.0.1:0 --config-dir config";
    let mut daemon = brain(serve).stdin(Stdio::null()).spawn()?;
    let mut tries = (0..300).map(|_| {
        std::thread::sleep(Duration::from_millis(200));
        brain("panel").output().ok().filter(|ran| ran.status.success())
    });
    let link =
        tries.find_map(|ran| ran).map(|ran| String::from_utf8_lossy(&ran.stdout).into_owned());
    if let Some(link) = &link {
        println!(
            "\nThe panel, on a real Home Assistant with virtual devices:\n\n  {link}\nEnter ends it."
        );
        std::io::stdin().read_line(&mut String::new()).ok();
    }
    daemon.kill().and_then(|()| daemon.wait())?;
    link.map(drop).ok_or_else(|| "the daemon did not start".into())
}
