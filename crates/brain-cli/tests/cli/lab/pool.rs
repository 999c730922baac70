//! Running cottages that tests borrow in turn, since Home Assistant takes ten seconds to start.

use std::fs::{self, File, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::{Condvar, Mutex};

use nix::sched::{CloneFlags, setns, unshare};
use serde_json::{Value, json};

use super::Lab;
use crate::support::in_repo;

/// Each lab takes some hundreds of megabytes, so more tests than this wait for their turn.
const MOST_LENT: usize = 4;
const LABS_OWN: [&str; 4] = ["config", "ha.log", "lab.json", "lab.pid"];
const LOOPBACK_UP: &str = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 0x41))";

/// Labs on the machine's own loopback.
pub(super) static PLAIN: Pool = Pool::new(false, cottage);
/// Labs that each have a network namespace, which the borrowing thread enters. They need root.
pub(super) static ISOLATED: Pool = Pool::new(true, cottage);
/// As [`ISOLATED`], with the cottage grown big and messy.
pub(super) static MESSY: Pool = Pool::new(true, messy_cottage);

fn cottage() -> Lab {
    Lab::up(&in_repo("fixtures/lab/houses/cottage"))
}

fn messy_cottage() -> Lab {
    let house = tempfile::tempdir().unwrap();
    super::lab(["mess".as_ref(), house.path().as_os_str()]);
    Lab::up(house.path())
}

/// Leaves this thread, and every process that it starts, only loopback.
pub(super) fn isolate() {
    unshare(CloneFlags::CLONE_NEWNET).expect("this test needs root");
    assert!(Command::new("python3").args(["-c", LOOPBACK_UP]).status().unwrap().success());
}

pub(super) struct Pool {
    is_isolated: bool,
    up: fn() -> Lab,
    shelf: Mutex<Shelf>,
    returned: Condvar,
}

struct Shelf {
    idle: Vec<Kept>,
    lent: usize,
}

struct Kept {
    lab: Lab,
    namespace: Option<File>,
}

impl Pool {
    const fn new(is_isolated: bool, up: fn() -> Lab) -> Self {
        let shelf = Mutex::new(Shelf { idle: Vec::new(), lent: 0 });
        Self { is_isolated, up, shelf, returned: Condvar::new() }
    }

    /// The cottage as it was when it started, but for its history.
    pub(super) fn lend(&'static self) -> Lease {
        let used = {
            let shelf = self.shelf.lock().unwrap();
            let mut shelf = self.returned.wait_while(shelf, |it| it.lent == MOST_LENT).unwrap();
            shelf.lent += 1;
            shelf.idle.pop()
        };
        // It is made first, so that a start that fails gives its turn back.
        let mut lease = Lease { kept: None, pool: Some(self) };
        lease.kept = Some(used.filter(Kept::restore).unwrap_or_else(|| self.start()));
        lease
    }

    fn start(&self) -> Kept {
        let namespace = self.is_isolated.then(|| {
            isolate();
            File::open("/proc/thread-self/ns/net").unwrap()
        });
        let lab = (self.up)();
        lab.post("/api/lab/checkpoint", &json!({}));
        Kept { lab, namespace }
    }
}

impl Kept {
    /// False if the last test changed something that can't be put back.
    fn restore(&self) -> bool {
        if let Some(namespace) = &self.namespace {
            setns(namespace, CloneFlags::CLONE_NEWNET).unwrap();
        }
        // A process that the last test killed may still be writing there.
        if let Err(error) = self.clear_work_folder() {
            eprintln!("Starting a new lab, since the folder could not be cleared: {error}");
            return false;
        }
        let answer = self.lab.post("/api/lab/restore", &json!({}));
        let left = serde_json::from_str::<Value>(&answer).unwrap()["left"].take();
        let is_clean = left.as_array().unwrap().is_empty();
        if !is_clean {
            eprintln!("Starting a new lab, since these could not be put back: {left}");
        }
        is_clean
    }

    fn clear_work_folder(&self) -> std::io::Result<()> {
        let work = self.lab.work.path();
        fs::set_permissions(work, Permissions::from_mode(self.lab.mode))?;
        fs::set_permissions(work.join("lab.json"), Permissions::from_mode(0o600))?;
        for entry in work.read_dir()? {
            let entry = entry?;
            if LABS_OWN.iter().any(|name| entry.file_name() == *name) {
                continue;
            }
            match entry.file_type()?.is_dir() {
                true => fs::remove_dir_all(entry.path())?,
                false => fs::remove_file(entry.path())?,
            }
        }
        Ok(())
    }
}

/// One test's use of a lab. If the test fails, the lab is not lent again.
pub(super) struct Lease {
    kept: Option<Kept>,
    pool: Option<&'static Pool>,
}

impl From<Lab> for Lease {
    /// A lab that no other test gets.
    fn from(lab: Lab) -> Self {
        Self { kept: Some(Kept { lab, namespace: None }), pool: None }
    }
}

impl Deref for Lease {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.kept.as_ref().unwrap().lab
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(pool) = self.pool else { return };
        let kept = self.kept.take_if(|it| !std::thread::panicking() && it.lab.never_stopped());
        let mut shelf = pool.shelf.lock().unwrap();
        shelf.idle.extend(kept);
        shelf.lent -= 1;
        pool.returned.notify_one();
    }
}
