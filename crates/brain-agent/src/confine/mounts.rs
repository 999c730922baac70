//! What a session sees of the machine's files. None of it shows outside its mount namespace.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use nix::mount::{MsFlags, mount};
use nix::sys::stat::{Mode, umask};
use procfs_core::FromRead;
use procfs_core::process::MountInfos;

use super::Plan;
use super::drafts::{self, Overlay};
use super::mounting::{NOTHING, PLAIN, PathHandle, cover, restrict};
use crate::{Result, at_path};

const MANAGED: &str = "/etc/claude-code";
const MOUNT_TABLE: &str = "/proc/self/mountinfo";

/// What the keeper goes on looking after while the session runs.
#[derive(Default)]
pub(super) struct Arranged {
    pub(super) overlays: Vec<Overlay>,
    hidden: Vec<PathBuf>,
}

impl Arranged {
    /// Outside a draft, a hidden file loses its mount when another program replaces it.
    pub(super) fn hide_again(&self) {
        for path in &self.hidden {
            hide(path).ok();
        }
    }
}

/// What is mounted at one path.
enum Step {
    /// An empty folder.
    Cover,
    Show(PathHandle),
    ShowReadOnly(PathHandle),
}

struct Mount {
    path: PathBuf,
    device: String,
}

fn mount_table() -> Result<Vec<Mount>> {
    let table = MountInfos::from_file(MOUNT_TABLE).map_err(at_path(Path::new(MOUNT_TABLE)))?;
    let mounts = table.into_iter().map(|mount| Mount {
        path: mount.mount_point.to_string_lossy().replace("\\040", " ").into(),
        device: mount.majmin,
    });
    Ok(mounts.collect())
}

pub(super) fn arrange(plan: &Plan) -> Result<Arranged> {
    let root = Path::new("/");
    mount(NOTHING, root, NOTHING, MsFlags::MS_REC | MsFlags::MS_SLAVE, NOTHING)
        .map_err(at_path(root))?;
    // A container may forbid mounting a new /proc. The session can then list other processes, but
    // it still can't inspect them.
    mount(Some("proc"), "/proc", Some("proc"), PLAIN | MsFlags::MS_NOEXEC, NOTHING).ok();
    let usual = umask(Mode::from_bits_truncate(0o022));
    let mounts = mount_table()?;
    // Both a link and the file that it leads to are hidden.
    let targets = plan.hidden.iter().filter_map(|path| path.canonicalize().ok());
    let mut hidden: Vec<_> = plan.hidden.iter().cloned().chain(targets).collect();
    hidden.sort();
    hidden.dedup();
    let overlays = drafts::mount_all(plan, &hidden)?;
    let covers = cover_and_show(steps(plan, &overlays, &mounts, &hidden)?)?;
    for path in hidden.iter().filter(|path| path.symlink_metadata().is_ok()) {
        hide(path).map_err(at_path(path))?;
    }
    manage(plan).map_err(at_path(Path::new(MANAGED)))?;
    umask(usual);
    for path in covers {
        restrict(&path, MsFlags::MS_RDONLY).map_err(at_path(&path))?;
    }
    close_other_ways_in(plan, &mounts)?;
    Ok(Arranged { overlays, hidden })
}

/// The steps are sorted by path, so that a folder is handled before anything inside it.
fn steps(
    plan: &Plan,
    overlays: &[Overlay],
    mounts: &[Mount],
    hidden: &[PathBuf],
) -> Result<BTreeMap<PathBuf, Step>> {
    let handle = |path: &Path| PathHandle::new(path).map_err(at_path(path));
    // If the agent's user can't enter a parent of a shown path, that parent is covered too. The
    // empty folder in its place can be entered.
    let on_the_way = plan.shown.iter().flat_map(|path| path.ancestors().skip(1));
    let closed = on_the_way.filter(|folder| plan.user.is_apart && !plan.user.can_enter(folder));
    let covered = plan.covered.iter().map(PathBuf::as_path).chain(closed);
    let mut steps: BTreeMap<_, _> = covered.map(|path| (path.to_owned(), Step::Cover)).collect();
    for path in &plan.shown {
        let is_real_folder = plan.folders.contains(path);
        let step = if is_real_folder { Step::ShowReadOnly } else { Step::Show };
        steps.insert(path.clone(), step(handle(path)?));
    }
    for Overlay { folder, view, .. } in overlays {
        let view = PathHandle(view.try_clone().map_err(at_path(folder))?);
        let step = if plan.writable.contains(folder) { Step::Show } else { Step::ShowReadOnly };
        steps.insert(folder.clone(), step(view));
        // An overlay does not show what is mounted inside its folder. The repository is shown as
        // it is too, so that git can read it and leaves nothing in the draft.
        let repository = Some(folder.join(".git")).filter(|it| it.exists() && !it.is_symlink());
        let inner = mounts.iter().map(|mount| mount.path.clone()).chain(repository);
        for path in inner.filter(|path| path.starts_with(folder)) {
            let is_hidden = hidden.iter().chain(&plan.covered).any(|other| {
                other.starts_with(folder) && other != folder && path.starts_with(other)
            });
            if !is_hidden && let Ok(inner) = handle(&path) {
                steps.entry(path).or_insert(Step::ShowReadOnly(inner));
            }
        }
    }
    Ok(steps)
}

/// Returns the folders that were covered.
fn cover_and_show(steps: BTreeMap<PathBuf, Step>) -> Result<Vec<PathBuf>> {
    let mut covers = Vec::new();
    for (path, step) in steps {
        let done = match step {
            Step::Cover if !path.is_dir() => continue,
            Step::Cover => cover(covers.push_mut(path.clone()), "mode=755", PLAIN),
            Step::Show(handle) => handle.show_at(&path),
            Step::ShowReadOnly(handle) => {
                handle.show_at(&path).and_then(|()| restrict(&path, MsFlags::MS_RDONLY))
            }
        };
        done.map_err(at_path(&path))?;
    }
    Ok(covers)
}

/// A real folder may also be mounted somewhere else, where its draft would not be in the way. So
/// every mount of the same file system becomes read-only, but for the folders that may be written.
fn close_other_ways_in(plan: &Plan, before: &[Mount]) -> Result<()> {
    let mut devices = Vec::new();
    for folder in &plan.folders {
        let around = before.iter().filter(|mount| folder.starts_with(&mount.path));
        let inside = before.iter().filter(|mount| mount.path.starts_with(folder));
        let own = around.max_by_key(|mount| mount.path.components().count());
        devices.extend(own.into_iter().chain(inside).map(|mount| &mount.device));
    }
    let is_mounted = |path: &&PathBuf| plan.shown.contains(path);
    for path in plan.writable.iter().filter(|path| !is_mounted(path) && path.is_dir()) {
        let real = path.canonicalize().map_err(at_path(path))?;
        PathHandle::new(&real).and_then(|it| it.show_at(&real)).map_err(at_path(path))?;
    }
    let writable: Vec<_> = plan.writable.iter().filter_map(|it| it.canonicalize().ok()).collect();
    for Mount { path, device } in mount_table()? {
        if devices.contains(&&device) && !writable.contains(&path) {
            // This fails for a mount that another one covers, which nothing can reach anyway.
            restrict(&path, MsFlags::MS_RDONLY).ok();
        }
    }
    Ok(())
}

/// Mounts over a file or folder, so that any use of it fails with "permission denied".
fn hide(path: &Path) -> io::Result<()> {
    let handle = PathHandle::new(path)?;
    let metadata = handle.0.metadata()?;
    let is_hidden = metadata.mode() & 0o777 == 0 || metadata.file_type().is_char_device();
    if is_hidden || metadata.is_symlink() {
        return Ok(());
    }
    if metadata.is_dir() {
        return cover(&handle.path(), "mode=0", MsFlags::MS_RDONLY);
    }
    mount(Some("/dev/null"), &handle.path(), NOTHING, MsFlags::MS_BIND, NOTHING)?;
    restrict(path, PLAIN)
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
