//! The add-on's image in a virtual machine, under crun, seccomp and AppArmor.
//! What runs in that machine is in `fixtures/confined`.

mod debian;
mod machine;

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::{Outcome, addon, lab, release_build, root, run};

/// Each program that is needed, and the Debian package that has it.
const PROGRAMS: [(&str, &str); 8] = [
    ("qemu-system-x86_64", "qemu-system-x86"),
    ("crun", "crun"),
    ("apparmor_parser", "apparmor"),
    ("mkfs.ext4", "e2fsprogs"),
    ("debootstrap", "debootstrap"),
    ("apt-get", "apt"),
    ("setpriv", "util-linux"),
    ("node", "nodejs"),
];

fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn check_prerequisites() -> Outcome {
    if std::env::consts::ARCH != "x86_64" || Path::new("/proc/self").metadata()?.uid() != 0 {
        return Err("this needs root on x86_64, since the virtual machine shares its files".into());
    }
    let missing = PROGRAMS.iter().filter(|(program, _)| find_program(program).is_none());
    let packages: Vec<_> = missing.map(|(_, package)| *package).collect();
    if packages.is_empty() {
        return Ok(());
    }
    Err(format!("install these Debian packages first: {}", packages.join(" ")).into())
}

pub(crate) fn try_addon(brain: Option<PathBuf>) -> Outcome {
    check_prerequisites()?;
    let brain = brain.map_or_else(release_build, Ok)?;
    let brain = brain.canonicalize().map_err(|error| format!("{}: {error}", brain.display()))?;
    run(lab().arg("install"))?;
    addon::install_image()?;
    let (repo, lab_home) = (root().canonicalize()?, addon::lab_home()?.canonicalize()?);
    let (image, debian) = (lab_home.join("image"), lab_home.join("debian"));
    debian::unpack(&image, &debian)?;

    // The virtual machine finds everything by these links, and leaves its logs beside them.
    let folder = repo.join("target/confined");
    addon::remove(&folder)?;
    std::fs::create_dir_all(&folder)?;
    let node = run(Command::new("node").args(["-p", "process.execPath"]).stdout(Stdio::piped()))?;
    let node = PathBuf::from(String::from_utf8(node)?.trim_end());
    for (name, target) in [("repo", &repo), ("brain", &brain), ("lab", &lab_home), ("node", &node)]
    {
        symlink(target, folder.join(name))?;
    }

    let started = Instant::now();
    machine::boot(&folder, &debian, &image)?;
    if !folder.join("passed").exists() {
        return Err(format!("it did not pass. The logs are in {}", folder.display()).into());
    }
    println!("It passed under confinement, in {} seconds.", started.elapsed().as_secs());
    Ok(())
}
