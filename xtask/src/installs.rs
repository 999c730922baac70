//! Installs brAIn in each way that a user may, and tries the result outside the checkout.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Outcome, addon, cargo, root, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn try_all() -> Outcome {
    let (checkout, work) = (root().canonicalize()?, tempfile::tempdir()?);
    let (work, target) = (work.path(), checkout.join("target/installs"));
    let outside = |arguments: &[&str]| {
        let mut cargo = cargo();
        cargo.current_dir(work).env("CARGO_TARGET_DIR", &target).args(arguments);
        cargo
    };
    let install = |name: &str| outside(&["install", "--quiet", "--debug", "--root", name]);

    let url = format!("file://{}", checkout.display());
    run(install("from-git").args(["--locked", "--git", &url, "brain-cli"]))?;
    try_out(work, "from-git")?;

    run(install("from-addon")
        .args(["--locked", "--path"])
        .arg(addon::assemble()?.join("crates/brain-cli")))?;
    try_out(work, "from-addon")?;

    run(outside(&[
        "package",
        "--quiet",
        "--locked",
        "--no-verify",
        "--workspace",
        "--exclude",
        "xtask",
    ])
    .arg("--manifest-path")
    .arg(checkout.join("Cargo.toml")))?;
    // In the registry's place, the packages find each other by these.
    let mut patches = String::from("[patch.crates-io]\n");
    for entry in checkout.join("crates").read_dir()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let package = target.join(format!("package/{name}-{VERSION}.crate"));
        run(Command::new("tar").arg("-xmf").arg(package).current_dir(work))?;
        let unpacked = serde_json::json!(work.join(format!("{name}-{VERSION}")));
        patches += &format!("{name} = {{ path = {unpacked} }}\n");
    }
    std::fs::write(work.join("patches.toml"), patches)?;
    let patched = ["--config", "patches.toml"];
    run(install("from-packages").args(patched).args(["--path", &format!("brain-cli-{VERSION}")]))?;
    try_out(work, "from-packages")?;

    let policy = work.join(format!("brain-policy-{VERSION}"));
    run(&mut outside(&["new", "--quiet", "--vcs", "none", "mine"]))?;
    let mine = ["--quiet", "--manifest-path", "mine/Cargo.toml"];
    run(outside(&["add", "--path"]).arg(&policy).args(mine))?;
    run(outside(&["add", "serde_json"]).args(mine))?;
    std::fs::copy(policy.join("examples/link.rs"), work.join("mine/src/main.rs"))?;
    run(outside(&["run"]).args(mine).arg(checkout.join("crates/brain-cli/demo/house.json")))?;
    println!("An outside crate builds and runs against the packaged brain-policy.");
    Ok(())
}

fn try_out(work: &Path, name: &str) -> Outcome {
    let demo = || {
        let mut demo = Command::new(work.join(name).join("bin/brain"));
        demo.arg("demo").env_clear().current_dir(work).stdout(Stdio::piped());
        demo
    };
    let shown = String::from_utf8(run(&mut demo())?)?;
    if !["ALLOW", "ASK", "DENY"].iter().all(|verdict| shown.contains(verdict)) {
        return Err(format!("{name}: the demo printed {shown}").into());
    }
    let (mut daemon, mut link) = (demo().arg("--serve").spawn()?, String::new());
    BufReader::new(daemon.stdout.take().ok_or("no pipe")?).read_line(&mut link)?;
    let served = open_panel(link.trim());
    daemon.kill().and_then(|()| daemon.wait())?;
    served.inspect(|()| println!("{name}: it runs the demo and serves the panel."))
}

fn open_panel(link: &str) -> Outcome {
    let (host, path) = link.trim_start_matches("http://").split_once('/').ok_or("no link came")?;
    let get = |path: &str, cookie: &str| -> Outcome<String> {
        let (mut stream, mut answer) = (TcpStream::connect(host)?, String::new());
        write!(stream, "GET /{path} HTTP/1.0\r\nhost: {host}\r\ncookie: {cookie}\r\n\r\n")?;
        stream.read_to_string(&mut answer)?;
        Ok(answer)
    };
    let signed_in = get(path, "")?;
    let cookie = signed_in.lines().find_map(|line| line.strip_prefix("set-cookie: "));
    let cookie = cookie.and_then(|it| it.split(';').next()).ok_or("the link did not sign in")?;
    for (path, part) in [("", "assets/main.js"), ("assets/main.js", "import ")] {
        let answer = get(path, cookie)?;
        if !answer.starts_with("HTTP/1.0 200") || !answer.contains(part) {
            return Err(format!("/{path} gave {answer}").into());
        }
    }
    Ok(())
}
