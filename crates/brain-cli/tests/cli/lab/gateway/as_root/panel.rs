//! The panel in real Chromium. The scenes are in `brain-panel/tests/browser`.

use std::process::Command;
use std::sync::{Condvar, Mutex};

use super::super::clients::clients;
use crate::lab::Lab;
use crate::lab::pool::{ISOLATED, MESSY, isolate};
use crate::support::in_repo;

/// Gives loopback the Supervisor's address too.
const ALIAS: &str = "import fcntl, socket, struct
address = struct.pack('16sH2x4s16x', b'lo:1', socket.AF_INET, socket.inet_aton('172.30.32.2'))
fcntl.ioctl(socket.socket(), 0x8916, address)";

/// Scenes wait for real time, and a browser takes a whole processor, so no more than this run at once.
const MOST_BROWSERS: usize = 2;
static BROWSERS: Mutex<usize> = Mutex::new(0);
static BROWSER_CLOSED: Condvar = Condvar::new();

struct Turn;

impl Turn {
    fn wait() -> Self {
        let running = BROWSERS.lock().unwrap();
        *BROWSER_CLOSED.wait_while(running, |it| *it == MOST_BROWSERS).unwrap() += 1;
        Self
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *BROWSERS.lock().unwrap() -= 1;
        BROWSER_CLOSED.notify_one();
    }
}

fn drive(lab: &Lab, arguments: &[&str]) {
    let _turn = Turn::wait();
    std::fs::write(
        lab.work.path().join("addon.json"),
        crate::addon::file("config.yaml").to_string(),
    )
    .unwrap();
    let mut node = Command::new("node");
    node.arg("--experimental-websocket");
    node.arg(in_repo("crates/brain-panel/tests/browser/main.mjs")).arg(env!("CARGO_BIN_EXE_brain"));
    // To a file, since tmux may outlive the run and would hold a pipe open.
    let log = lab.work.path().join("browser.log");
    node.arg(lab.work.path())
        .arg(clients())
        .args(arguments)
        .stderr(std::fs::File::create(&log).unwrap());
    assert!(node.status().unwrap().success(), "{}", std::fs::read_to_string(log).unwrap());
}

/// Goes through the whole panel from the first run on, in a cottage of its own.
fn tour(manner: &str) {
    isolate();
    assert!(Command::new("python3").args(["-c", ALIAS]).status().unwrap().success());
    drive(&Lab::up(&in_repo("fixtures/lab/houses/cottage")), &[manner]);
}

#[test]
fn standalone() {
    tour("standalone");
}

#[test]
fn behind_ingress() {
    tour("ingress");
}

#[test]
fn in_the_addons_image() {
    tour("addon");
}

/// Makes a test on each house for each of these files of `browser/parts`.
macro_rules! parts {
    ($($part:ident),+) => {$(
        mod $part {
            use super::{ISOLATED, MESSY, drive};

            #[test]
            fn on_the_cottage() {
                drive(&ISOLATED.lend(), &["standalone", stringify!($part)]);
            }

            #[test]
            fn on_a_messy_house() {
                drive(&MESSY.lend(), &["standalone", stringify!($part)]);
            }
        }
    )+};
}

parts!(words, overview, chat, findings, activity, reach, settings, saving, slips);

#[test]
fn demo() {
    drive(&ISOLATED.lend(), &["standalone", "demo"]);
}
