//! Mounting a session's drafts, and handing them to the daemon.
//!
//! A draft is an overlay of three layers. The real folder is at the bottom, and is only read. Above it
//! is a mask, which hides the secrets. The top layer takes every write. It is in memory, so that its
//! size has a limit and nothing of it outlives the session.

use std::fs::{self, File, Permissions};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nix::mount::{MsFlags, mount};
use nix::sys::stat::{Mode, SFlag, mknod};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use super::Plan;
use super::mounting::{NOTHING, PLAIN, PathHandle, cover};
use crate::{Process, Result, at_path, at_socket};

/// Above the limits on what can be published, so that those are met first and named.
const SCRATCH_OPTIONS: &str = "mode=700,size=128m,nr_inodes=20000";
/// With these features off, the top layer holds only whole files, whiteouts and opaque folders.
const OVERLAY_OPTIONS: &str = "index=off,metacopy=off,redirect_dir=nofollow,xino=off";
const MAX_FOLDERS: usize = 16;
const MAX_ANSWER_BYTES: usize = 16 << 10;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// The draft of one folder.
pub struct Overlay {
    /// The real folder.
    pub folder: PathBuf,
    /// The layer that holds what the session has written.
    pub upper: File,
    /// The folder as the session sees it.
    pub view: File,
}

/// The keeper's answer to [`refresh_drafts`].
pub struct Refreshed {
    /// One for each folder that has a draft.
    pub overlays: Vec<Overlay>,
    /// All that the drafts hold was made from the real folders as they were at this time, or later.
    pub clean_at: SystemTime,
    /// Whether a command is still running. The files that it has open keep their old versions.
    pub has_jobs: bool,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    folders: Vec<PathBuf>,
    clean_at: SystemTime,
    has_jobs: bool,
}

/// Mounts the drafts where only this process can reach them. A folder other than the config folder
/// is left without one if its file system can't take it.
pub(super) fn mount_all(plan: &Plan, hidden: &[PathBuf]) -> Result<Vec<Overlay>> {
    if !plan.means.overlays {
        return Ok(Vec::new());
    }
    cover(&plan.scratch, SCRATCH_OPTIONS, PLAIN).map_err(at_path(&plan.scratch))?;
    let mut overlays = Vec::new();
    for (number, folder) in plan.folders.iter().enumerate() {
        match mount_one(plan, folder, &plan.scratch.join(number.to_string()), hidden) {
            Ok(overlay) => overlays.push(overlay),
            Err(cause) if Some(folder) == plan.config.as_ref() => {
                return Err(at_path(folder)(format!("it can't have a draft: {cause}")));
            }
            Err(_) => {}
        }
    }
    Ok(overlays)
}

fn mount_one(plan: &Plan, folder: &Path, own: &Path, hidden: &[PathBuf]) -> io::Result<Overlay> {
    let [mask, upper, work, view] = ["mask", "upper", "work", "view"].map(|name| own.join(name));
    for layer in [&mask, &upper, &work, &view] {
        fs::create_dir_all(layer)?;
    }
    for inside in hidden.iter().filter_map(|path| path.strip_prefix(folder).ok()) {
        add_to_mask(plan, &mask, folder, inside)?;
    }
    imitate_folder(plan, &upper, folder)?;
    // Descriptors stand for the paths, which could hold a comma or a colon.
    let [mask, real, top, work] = [&mask, folder, &upper, &work].map(PathHandle::new);
    let handles = [mask?, real?, top?, work?];
    let [mask, real, top, work] = handles.each_ref().map(|it| it.path().display().to_string());
    let attributes = if plan.is_nested { ",userxattr" } else { "" };
    let options = format!(
        "lowerdir={mask}:{real},upperdir={top},workdir={work},{OVERLAY_OPTIONS}{attributes}"
    );
    mount(Some("draft"), &view, Some("overlay"), PLAIN, Some(options.as_str()))?;
    Ok(Overlay { folder: folder.into(), upper: File::open(upper)?, view: File::open(view)? })
}

/// An overlay shows a folder with the owner and mode of its topmost layer.
fn imitate_folder(plan: &Plan, copy: &Path, real: &Path) -> io::Result<()> {
    if !plan.is_nested {
        lchown(copy, Some(plan.user.uid), Some(plan.user.gid))?;
    }
    fs::set_permissions(copy, Permissions::from_mode(real.metadata()?.mode() & 0o777 | 0o700))
}

/// What exists gets an empty file that nobody may read in its place. What does not gets a whiteout,
/// so that it stays out of sight if it is made later.
fn add_to_mask(plan: &Plan, mask: &Path, folder: &Path, inside: &Path) -> io::Result<()> {
    let mut parents: Vec<_> = inside.ancestors().skip(1).collect();
    parents.reverse();
    for parent in parents {
        if !folder.join(parent).symlink_metadata().is_ok_and(|it| it.is_dir()) {
            return Ok(());
        }
        match mask.join(parent).symlink_metadata() {
            Ok(masked) if !masked.is_dir() => return Ok(()),
            Ok(_) => {}
            Err(_) => {
                fs::create_dir(mask.join(parent))?;
                imitate_folder(plan, &mask.join(parent), &folder.join(parent))?;
            }
        }
    }
    let path = mask.join(inside);
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    let exists = folder.join(inside).symlink_metadata().is_ok();
    let kind = if exists { SFlag::S_IFREG } else { SFlag::S_IFCHR };
    Ok(mknod(&path, kind, Mode::empty(), 0)?)
}

/// The socket on which the keeper answers the daemon. No session can see it.
pub(super) fn listen(socket: &Path) -> Result<UnixListener> {
    fs::remove_file(socket).ok();
    at_socket(socket, UnixListener::bind).map_err(at_path(socket))
}

/// Answers each connection by refreshing the drafts, running `also`, and handing the drafts over.
pub(super) fn serve(listener: &UnixListener, overlays: &[Overlay], also: impl Fn()) {
    let mut clean_at = SystemTime::now();
    for daemon in listener.incoming().flatten() {
        let now = SystemTime::now();
        let has_jobs = !overlays.is_empty() && has_jobs();
        also();
        // Without an answer the daemon refuses the tool call, and says why.
        if overlays.iter().try_for_each(refresh).is_ok() {
            if !has_jobs && overlays.iter().all(is_empty) {
                clean_at = now;
            }
            send(&daemon, overlays, clean_at, has_jobs).ok();
        }
    }
}

/// Whether anything runs under the keeper besides Claude Code and the hook that is waiting.
fn has_jobs() -> bool {
    // Where no new /proc could be mounted, the keeper has another id there than its own.
    let id = fs::read_link("/proc/self").ok().and_then(|id| id.to_str()?.parse().ok());
    id.and_then(Process::with_id).is_none_or(|keeper| keeper.descendants().len() > 2)
}

fn is_empty(overlay: &Overlay) -> bool {
    fs::read_dir(PathHandle::path_of(&overlay.upper)).is_ok_and(|mut it| it.next().is_none())
}

/// An overlay goes on showing a file that was replaced underneath it. A remount makes the kernel
/// forget every name that is not in use.
fn refresh(overlay: &Overlay) -> io::Result<()> {
    let view = PathHandle::path_of(&overlay.view);
    Ok(mount(NOTHING, &view, NOTHING, MsFlags::MS_REMOUNT | PLAIN, NOTHING)?)
}

fn send(
    daemon: &UnixStream,
    overlays: &[Overlay],
    clean_at: SystemTime,
    has_jobs: bool,
) -> io::Result<()> {
    let folders = overlays.iter().map(|overlay| overlay.folder.clone()).collect();
    let answer = serde_json::to_vec(&Answer { folders, clean_at, has_jobs })?;
    let files: Vec<_> =
        overlays.iter().flat_map(|it| [it.upper.as_fd(), it.view.as_fd()]).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FOLDERS * 2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(daemon, &[IoSlice::new(&answer)], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Has a session's keeper, which listens on `socket`, show the session the real folders as they are
/// now.
pub fn refresh_drafts(socket: &Path) -> io::Result<Refreshed> {
    let keeper = at_socket(socket, UnixStream::connect)?;
    keeper.set_read_timeout(Some(ANSWER_TIMEOUT))?;
    let mut bytes = [0; MAX_ANSWER_BYTES];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FOLDERS * 2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let parts = &mut [IoSliceMut::new(&mut bytes)];
    let length = recvmsg(&keeper, parts, &mut control, RecvFlags::CMSG_CLOEXEC)?.bytes;
    let mut files = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            files.extend(received.map(File::from));
        }
    }
    let Answer { folders, clean_at, has_jobs } =
        serde_json::from_slice(bytes.get(..length).unwrap_or_default())?;
    let mut files = files.into_iter();
    let overlay = |folder| Some(Overlay { folder, upper: files.next()?, view: files.next()? });
    let overlays = folders.into_iter().map(overlay).collect::<Option<_>>();
    Ok(Refreshed { overlays: overlays.ok_or(io::ErrorKind::UnexpectedEof)?, clean_at, has_jobs })
}
