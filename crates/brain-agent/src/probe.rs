//! Trying, from inside a session's confinement, what it should keep out of reach.

use std::fs::File;
use std::io::Read;
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// The accesses to try from inside the confinement.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Probe {
    /// Files and folders to read.
    pub reads: Vec<PathBuf>,
    /// Folders to make a file in.
    pub writes: Vec<PathBuf>,
    /// A host and port to connect to.
    pub address: String,
    /// A file to make and leave, so that the caller can see where it lands.
    #[serde(default)]
    pub marker: Option<PathBuf>,
}

/// The accesses of a [`Probe`] that succeeded.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reached {
    /// The paths in [`Probe::reads`] that could be read.
    pub reads: Vec<String>,
    /// The folders in [`Probe::writes`] that could be written.
    pub writes: Vec<String>,
    /// Whether the address answered.
    pub connects: bool,
}

impl Probe {
    /// Tries each access, and removes any file that it made but the marker.
    pub fn run(&self) -> Reached {
        // In a process namespace of its own, the probe may have the id that the daemon has outside.
        let itself = std::fs::canonicalize("/proc/self").ok();
        let can_read = |path: &&PathBuf| {
            let has_content = || File::open(path).and_then(|mut it| it.read(&mut [0])).is_ok();
            itself.as_deref() != path.parent() && (path.read_dir().is_ok() || has_content())
        };
        let can_write = |folder: &&PathBuf| {
            let file = folder.join(format!(".brain-probe-{}", std::process::id()));
            File::create_new(&file).and_then(|_| std::fs::remove_file(file)).is_ok()
        };
        if let Some(marker) = &self.marker {
            File::create_new(marker).ok();
        }
        let name = |path: &PathBuf| path.display().to_string();
        let mut addresses = self.address.to_socket_addrs().into_iter().flatten();
        Reached {
            reads: self.reads.iter().filter(can_read).map(name).collect(),
            writes: self.writes.iter().filter(can_write).map(name).collect(),
            connects: addresses.any(|it| TcpStream::connect_timeout(&it, CONNECT_TIMEOUT).is_ok()),
        }
    }
}
