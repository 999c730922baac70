//! The virtual machine. It has no network device, and can only read this machine's files.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Outcome, root, run};

/// As on Home Assistant OS, AppArmor is the only security module, so there is no Landlock.
const KERNEL_OPTIONS: &str = "console=ttyS0 loglevel=1 panic=-1 lsm=apparmor log_buf_len=4M";
const KVM: [&str; 4] = ["-accel", "kvm", "-cpu", "host"];
const EMULATION: [&str; 4] = ["-accel", "tcg", "-cpu", "max"];

/// QEMU, ended after `seconds` if it still runs.
fn qemu(folder: &Path, processor: [&str; 4], seconds: u32) -> Command {
    let mut qemu = Command::new("timeout");
    qemu.args(["--foreground", &seconds.to_string(), "qemu-system-x86_64"]).args(processor);
    qemu.args(["-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"]);
    qemu.args(["-smp", "2", "-m", "4G", "-kernel", "kernel", "-append", KERNEL_OPTIONS]);
    qemu.current_dir(folder).stdin(Stdio::null());
    qemu
}

/// Inside another virtual machine, KVM may open and still fail to run a kernel. This one has no
/// root to mount, so it ends as soon as it has started.
fn kvm_works(folder: &Path) -> bool {
    run(qemu(folder, KVM, 10).stderr(Stdio::null())).is_ok()
}

/// Runs the machine until it switches itself off. It may write to `folder`.
pub(super) fn boot(folder: &Path, debian: &Path, image: &Path) -> Outcome {
    let pack = root().join("fixtures/confined/pack.sh");
    run(Command::new("sh").arg(pack).arg(debian).arg(image).current_dir(folder))?;
    let processor = if kvm_works(folder) { KVM } else { EMULATION };
    println!("Starting QEMU with {}", processor.join(" "));
    let mut machine = qemu(folder, processor, 3600);
    machine.args(["-initrd", "initrd", "-serial", "stdio"]);
    for disk in ["file=image.disk,readonly=on", "file=data.disk,cache=unsafe"] {
        machine.arg("-drive").arg(format!("{disk},format=raw,if=virtio"));
    }
    for share in ["mount_tag=host,path=/,readonly=on", "mount_tag=given,path=."] {
        machine.arg("-virtfs").arg(format!("local,{share},security_model=none,multidevs=remap"));
    }
    let ended = run(&mut machine);
    for name in ["image.disk", "data.disk", "initrd"] {
        std::fs::remove_file(folder.join(name))?;
    }
    ended.map(drop)
}
