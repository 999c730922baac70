//! Claude writes a draft, and only checked bytes reach the config folder. Each scene runs twice: on
//! this machine's kernel, and as on Home Assistant OS, which has no Landlock or fanotify.

mod cards;
mod faults;
mod loading;
mod others;
mod refused;
mod soak;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use serde_json::json;

use super::super::eventually;
use super::stage::Stage;

/// In a command, says that it has got this far, and waits for [`Stage::during_command`].
const PAUSE: &str = "touch ~/paused; until [ -e ~/go ]; do sleep 0.02; done; rm ~/go";

impl Stage {
    /// Puts a script in Claude's home, where no check of a command line sees into it.
    fn plant(&self, name: &str, script: &str) {
        fs::create_dir_all(self.path("state/agent")).unwrap();
        fs::write(self.path("state/agent").join(name), script).unwrap();
    }

    /// Does `work` while a command waits at its [`PAUSE`].
    fn during_command(&self, work: impl FnOnce()) {
        eventually("the pause", || fs::remove_file(self.path("state/agent/paused")).ok());
        work();
        fs::write(self.path("state/agent/go"), "").unwrap();
    }

    /// Saves a file as an editor does, by a rename.
    fn save(&self, name: &str, text: &str) {
        let spare = self.file(name).with_extension("saving");
        fs::create_dir_all(spare.parent().unwrap()).unwrap();
        fs::write(&spare, text).and_then(|()| fs::rename(&spare, self.file(name))).unwrap();
    }

    /// Every file that the list of edits names.
    fn edited_files(&self) -> Vec<String> {
        let edits = self.list("undo");
        let files = edits.iter().flat_map(|edit| edit["files"].as_array().unwrap());
        files.map(|file| file["path"].as_str().unwrap().to_owned()).collect()
    }

    /// The owner reloads, and fires the event that the refused automation waits for.
    #[track_caller]
    fn assert_door_stays_shut(&self) {
        self.home.post("/api/services/automation/reload", json!({})).is(200, "");
        self.home.post("/api/events/sesame", json!({})).is(200, "");
        assert_eq!(self.acted(), [""; 0]);
    }
}

/// Reads the real folder's YAML over and over, hidden files too, and notes a word if it is there.
struct Watcher {
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<bool>>,
}

impl Watcher {
    fn start(stage: &Stage, word: &'static str) -> Self {
        let folders = [stage.file(""), stage.file("packages")];
        let is_over = Arc::new(AtomicBool::new(false));
        let ending = is_over.clone();
        let thread = std::thread::spawn(move || {
            loop {
                let is_last = ending.load(Ordering::Relaxed);
                let has_seen = yaml_in(&folders).iter().any(|text| text.contains(word));
                if has_seen || is_last {
                    return has_seen;
                }
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
        });
        Self { is_over, thread: Some(thread) }
    }

    fn has_seen(mut self) -> bool {
        self.is_over.store(true, Ordering::Relaxed);
        self.thread.take().unwrap().join().unwrap()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}

fn yaml_in(folders: &[PathBuf]) -> Vec<String> {
    let entries = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let files = entries.map(|entry| entry.path());
    let files = files.filter(|path| path.extension().is_some_and(|ending| ending == "yaml"));
    files.filter_map(|path| fs::read_to_string(path).ok()).collect()
}
