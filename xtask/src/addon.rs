//! The local add-on, and its image as a plain folder for the tests.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Outcome, root, run};

/// What the Supervisor reads, besides `config.yaml`.
const BESIDE_CONFIG: [&str; 5] =
    ["Dockerfile", "README.md", "DOCS.md", "apparmor.txt", "translations"];
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

fn dockerfile() -> Outcome<String> {
    Ok(std::fs::read_to_string(root().join("addon/Dockerfile"))?)
}

fn copy(from: &Path, to: &Path) -> Outcome {
    if from.is_dir() {
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            if name != "__pycache__" {
                copy(&from.join(&name), &to.join(&name))?;
            }
        }
        return Ok(());
    }
    to.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::copy(from, to).map_err(|error| format!("{}: {error}", from.display()))?;
    Ok(())
}

pub(crate) fn remove(folder: &Path) -> Outcome {
    Ok(if folder.exists() { std::fs::remove_dir_all(folder) } else { Ok(()) }?)
}

/// A folder that the Supervisor can build with nothing published.
pub(crate) fn assemble() -> Outcome<PathBuf> {
    let (source, folder) =
        (root().join("addon"), root().canonicalize()?.join("target/addon/brain"));
    remove(&folder)?;
    BESIDE_CONFIG.iter().try_for_each(|name| copy(&source.join(name), &folder.join(name)))?;
    copy(&root().join("LICENSE"), &folder.join("LICENSE"))?;
    for line in dockerfile()?.lines().filter(|line| !line.contains("--from")) {
        if let ["COPY", sources @ .., _] = &line.split(' ').collect::<Vec<_>>()[..] {
            sources.iter().try_for_each(|path| copy(&root().join(path), &folder.join(path)))?;
        }
    }
    let config = std::fs::read_to_string(source.join("config.yaml"))?;
    let lines = config.split_inclusive('\n').filter(|line| !line.starts_with("image:"));
    std::fs::write(folder.join("config.yaml"), lines.collect::<String>())?;
    Ok(folder)
}

pub(crate) fn lab_home() -> Outcome<PathBuf> {
    let given = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let usual = || Some(given("HOME")?.join(".cache/brain-lab"));
    Ok(given("BRAIN_LAB_HOME").or_else(usual).ok_or("HOME is not set")?)
}

/// Carries the Dockerfile's last stage out in a debootstrap root, unless that is done. Needs root.
pub(crate) fn install_image() -> Outcome {
    let (context, image, dockerfile) = (assemble()?, lab_home()?.join("image"), dockerfile()?);
    let mut made_from = DefaultHasher::new();
    dockerfile.hash(&mut made_from);
    for name in ["fetch.sh", "setup.sh", "start.sh", "managed-settings.json"] {
        std::fs::read(context.join("addon/image").join(name))?.hash(&mut made_from);
    }
    let (stamp, wanted) = (image.join("made-from"), made_from.finish().to_string());
    if std::fs::read_to_string(&stamp).is_ok_and(|found| found == wanted) {
        return Ok(());
    }
    remove(&image)?;
    let last_stage = dockerfile.rsplit("\nFROM ").next().unwrap_or_default();
    format!("FROM {last_stage}").lines().try_for_each(|line| carry_out(line, &context, &image))?;
    Ok(std::fs::write(stamp, wanted)?)
}

fn carry_out(line: &str, context: &Path, image: &Path) -> Outcome {
    let inside = |path: &str| image.join(path.trim_start_matches('/'));
    // Whatever these mount goes when they end.
    let apart = |program: &str| {
        let mut command = Command::new("unshare");
        command.args(["--mount", program]).env("PATH", PATH).stdout(Stdio::null());
        command
    };
    match line.split(' ').collect::<Vec<_>>()[..] {
        ["FROM", base] => {
            let suite = base.trim_start_matches("debian:").trim_end_matches("-slim");
            run(apart("debootstrap").args(["--variant=minbase", suite]).arg(image)).map(drop)
        }
        ["COPY", "--from=programs", _, to] => {
            run(Command::new(context.join("addon/image/fetch.sh")).arg(inside(to))).map(drop)
        }
        // A test mounts the program that it has just built here.
        ["COPY", "--from=build", _, to] => Ok(std::fs::write(inside(to), "")?),
        ["COPY", from, to] => copy(&context.join(from), &inside(to)),
        ["RUN", "sh", script] => run(apart("chroot").arg(image).args([
            "env",
            "-i",
            &format!("PATH={PATH}"),
            "sh",
            script,
        ]))
        .map(drop),
        ["ENV" | "ARG" | "LABEL" | "CMD", ..] => Ok(()),
        _ => Err(format!("this line of the Dockerfile can't be carried out here: {line}").into()),
    }
}
