//! What a session sees of the machine's files. None of it shows outside its mount namespace.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::libc::{O_NOFOLLOW, O_PATH};
use nix::mount::{MsFlags, mount};
use nix::sys::stat::{Mode, umask};
use nix::sys::statvfs::{FsFlags, statvfs};

use super::Plan;
use crate::{Result, at_path};

const MANAGED: &str = "/etc/claude-code";
const HIDE_INTERVAL: Duration = Duration::from_millis(100);
const NOTHING: Option<&str> = None;
const PLAIN: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);
/// The flags that mark a session's mount of the config folder. `brain-snapshots` recognises a
/// session's writes by them, so its `SESSION_MOUNT` must be the same.
const SESSION_MOUNT: MsFlags = PLAIN.union(MsFlags::MS_NOATIME).union(MsFlags::MS_NODIRATIME);

/// A file or folder that can still be reached once its path is covered.
struct PathHandle(File);

impl PathHandle {
    fn new(path: &Path) -> io::Result<Self> {
        OpenOptions::new().read(true).custom_flags(O_PATH | O_NOFOLLOW).open(path).map(Self)
    }

    fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    /// Bind-mounts the file or folder at `path`.
    fn show_at(&self, path: &Path) -> io::Result<()> {
        if path.symlink_metadata().is_err() {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            if self.0.metadata()?.is_dir() {
                std::fs::create_dir(path)?
            } else {
                drop(File::create(path)?)
            }
        }
        Ok(mount(Some(&self.path()), path, NOTHING, MsFlags::MS_BIND | MsFlags::MS_REC, NOTHING)?)
    }
}

fn cover(path: &Path, options: &str, flags: MsFlags) -> io::Result<()> {
    Ok(mount(Some("tmpfs"), path, Some("tmpfs"), PLAIN | flags, Some(options))?)
}

/// Adds flags to a mount, and keeps those that a user namespace may not drop.
fn restrict(path: &Path, mut flags: MsFlags) -> io::Result<()> {
    let has = statvfs(path)?.flags();
    flags.set(MsFlags::MS_NOEXEC, has.contains(FsFlags::ST_NOEXEC));
    flags |= if has.contains(FsFlags::ST_RDONLY) { MsFlags::MS_RDONLY } else { PLAIN };
    Ok(mount(
        NOTHING,
        path,
        NOTHING,
        flags | PLAIN | MsFlags::MS_REMOUNT | MsFlags::MS_BIND,
        NOTHING,
    )?)
}

pub(super) fn arrange(plan: &Plan) -> Result<()> {
    let root = Path::new("/");
    mount(NOTHING, root, NOTHING, MsFlags::MS_REC | MsFlags::MS_SLAVE, NOTHING)
        .map_err(at_path(root))?;
    // A container may forbid mounting a new /proc. The session can then list other processes, but
    // it still can't inspect them.
    mount(Some("proc"), "/proc", Some("proc"), PLAIN | MsFlags::MS_NOEXEC, NOTHING).ok();
    let usual = umask(Mode::from_bits_truncate(0o022));
    let covers = cover_and_show(plan)?;
    if let Some(config) = &plan.config {
        let mark = if plan.is_nested { PLAIN } else { SESSION_MOUNT };
        let access = if plan.writable.contains(config) { PLAIN } else { MsFlags::MS_RDONLY };
        restrict(config, mark | access).map_err(at_path(config))?;
        // Git runs hooks and configured commands as the owner, so those are read-only. Making .git
        // a mount point stops the session from moving it aside.
        for (name, access) in [
            (".git", access),
            (".git/hooks", MsFlags::MS_RDONLY),
            (".git/config", MsFlags::MS_RDONLY),
        ] {
            let path = config.join(name);
            if path.exists() && !path.is_symlink() {
                let shown = PathHandle::new(&path).and_then(|handle| handle.show_at(&path));
                shown.and_then(|()| restrict(&path, mark | access)).map_err(at_path(&path))?;
            }
        }
    }
    for path in plan.hidden.iter().filter_map(|path| path.canonicalize().ok()) {
        hide(&path).map_err(at_path(&path))?;
    }
    manage(plan).map_err(at_path(Path::new(MANAGED)))?;
    umask(usual);
    covers.iter().try_for_each(|path| restrict(path, MsFlags::MS_RDONLY).map_err(at_path(path)))
}

/// Mounts an empty folder over each covered one, and mounts the shown paths back. Returns the
/// folders that were covered.
fn cover_and_show(plan: &Plan) -> Result<Vec<PathBuf>> {
    // If the agent's user can't enter a parent of a shown path, that parent is covered too. The
    // empty folder in its place can be entered.
    let on_the_way = plan.shown.iter().flat_map(|path| path.ancestors().skip(1));
    let closed = on_the_way.filter(|folder| plan.user.is_apart && !plan.user.can_enter(folder));
    let covered = plan.covered.iter().map(PathBuf::as_path).chain(closed);
    // The steps are sorted by path, so that a folder is handled before anything inside it.
    let mut steps: BTreeMap<&Path, Option<PathHandle>> = covered.map(|path| (path, None)).collect();
    for path in &plan.shown {
        steps.insert(path, Some(PathHandle::new(path).map_err(at_path(path))?));
    }
    let mut covers = Vec::new();
    for (path, step) in steps {
        match step {
            Some(handle) => handle.show_at(path).map_err(at_path(path))?,
            None if path.is_dir() => {
                cover(path, "mode=755", PLAIN).map_err(at_path(path))?;
                covers.push(path.to_owned());
            }
            None => {}
        }
    }
    Ok(covers)
}

/// Mounts over a file or folder, so that any use of it fails with "permission denied".
fn hide(path: &Path) -> io::Result<()> {
    let handle = PathHandle::new(path)?;
    match handle.0.metadata()? {
        metadata if metadata.is_dir() && metadata.mode() & 0o777 != 0 => {
            cover(&handle.path(), "mode=0", MsFlags::MS_RDONLY)
        }
        metadata
            if metadata.is_dir()
                || metadata.is_symlink()
                || metadata.file_type().is_char_device() =>
        {
            Ok(())
        }
        _ => {
            mount(Some("/dev/null"), &handle.path(), NOTHING, MsFlags::MS_BIND, NOTHING)?;
            restrict(path, PLAIN)
        }
    }
}

/// Hides `paths` again and again, because a mount is lost when another program replaces the file,
/// and a new file has none.
pub(super) fn keep_hidden(paths: &[PathBuf]) {
    loop {
        std::thread::sleep(HIDE_INTERVAL);
        for path in paths.iter() {
            hide(path).ok();
        }
    }
}

/// Installs the session's settings as Claude Code's managed settings, which a session can't
/// override.
fn manage(plan: &Plan) -> io::Result<()> {
    let managed = Path::new(MANAGED);
    let etc = Path::new("/etc");
    let covered = if managed.is_dir() { managed } else { etc };
    let entries: Vec<_> = etc
        .read_dir()?
        .flatten()
        .map(|entry| (entry.file_name(), entry.path().read_link()))
        .collect();
    let real = PathHandle::new(etc)?;
    cover(covered, "mode=755", PLAIN)?;
    // The machine's own /etc must not change. If the folder is missing, all of /etc was covered, so
    // its entries are mounted back here.
    for (name, link) in entries.into_iter().filter(|_| covered == etc) {
        match link {
            Ok(target) => symlink(target, etc.join(name))?,
            Err(_) => PathHandle::new(&real.path().join(&name))
                .map_or(Ok(()), |handle| handle.show_at(&etc.join(name)))?,
        }
    }
    std::fs::create_dir_all(managed)?;
    let file = managed.join("managed-settings.json");
    std::fs::write(&file, plan.managed.to_string())?;
    std::fs::set_permissions(file, Permissions::from_mode(0o444))?;
    restrict(covered, MsFlags::MS_RDONLY)
}
