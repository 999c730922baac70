//! The Debian packages that the virtual machine needs, unpacked and never installed.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::addon::remove;
use crate::{Outcome, run};

/// The first boots the machine, the second is Docker's init, and the third has Docker's defaults.
const PACKAGES: [&str; 3] = ["busybox-static", "tini", "golang-github-docker-docker-dev"];
/// It depends on the package of the current kernel.
const KERNEL: &str = "linux-image-amd64";

/// One of apt's programs, with the image's sources and keys and its own state in `work`.
fn apt(program: &str, image: &Path, work: &Path) -> Command {
    let mut apt = Command::new(program);
    for (option, path) in [
        ("Etc::sourcelist", image.join("etc/apt/sources.list")),
        ("Etc::sourceparts", image.join("etc/apt/sources.list.d")),
        ("Etc::trustedparts", image.join("etc/apt/trusted.gpg.d")),
        ("State::lists", work.join("lists")),
        ("State::status", "/dev/null".into()),
        ("Cache", work.into()),
    ] {
        apt.arg(format!("-oDir::{option}={}", path.display()));
    }
    // The image is in root's home, where apt's own user can't read the keys.
    apt.arg("-oAPT::Sandbox::User=root").current_dir(work);
    apt
}

/// Unpacks the packages of the image's Debian release into `folder`, unless that is done.
pub(super) fn unpack(image: &Path, folder: &Path) -> Outcome {
    // It is written last, and lists the packages with their versions.
    let stamp = folder.join("versions");
    if stamp.exists() {
        return Ok(());
    }
    remove(folder)?;
    let work = tempfile::tempdir()?;
    let apt = |program| apt(program, image, work.path());
    std::fs::create_dir_all(work.path().join("lists/partial"))?;
    run(apt("apt-get").args(["-qq", "update"]))?;
    let depends = run(apt("apt-cache").args(["depends", KERNEL]).stdout(Stdio::piped()))?;
    let depends = String::from_utf8(depends)?;
    let kernel = depends.split_whitespace().rfind(|word| word.starts_with("linux-image-"));
    let kernel = kernel.ok_or("Debian's list of packages has no kernel")?;
    run(apt("apt-get").args(["-qq", "download", kernel]).args(PACKAGES))?;

    let mut versions = Vec::new();
    for entry in work.path().read_dir()? {
        let file = entry?.path();
        if file.extension().is_some_and(|it| it == "deb") {
            run(Command::new("dpkg-deb").arg("--extract").arg(&file).arg(folder))?;
            versions.extend(run(Command::new("dpkg-deb")
                .arg("--show")
                .arg(&file)
                .stdout(Stdio::piped()))?);
        }
    }
    Ok(std::fs::write(stamp, versions)?)
}
