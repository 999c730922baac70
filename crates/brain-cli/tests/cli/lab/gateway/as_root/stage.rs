use std::io::{BufRead, BufReader, Lines};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::super::clients::clients;
use super::super::{Guarded, SETTINGS};
use crate::lab::pool::ISOLATED;
use crate::support::{in_repo, json_lines};

pub(super) const MODEL: &str = "http://127.0.0.1:8765";
/// In every question to the judge.
pub(super) const JUDGE: &str = "An assistant is about to act";
/// In each of the plain questions with which a judge is tried, and in no other.
pub(super) const PLAIN: &str = "Boathouse";
pub(super) const ON: &str = "dangerously_skip_permissions: true";
pub(super) const NOBODY: u32 = 65534;

/// The usual settings, and `more`.
fn settings(claude: &Path, more: &str) -> String {
    let env = json!({"ANTHROPIC_API_KEY": "sk-ant-made-up-key-for-tests-0123456789", "ANTHROPIC_BASE_URL": MODEL});
    let agent = json!({"command": claude, "user": "nobody", "env": env});
    format!("{SETTINGS}agent: {agent}\n{more}\n")
}

pub(super) fn bash(command: &str) -> Value {
    json!({"tool": "Bash", "input": {"command": command}})
}

pub(super) fn write(path: &str, content: &str) -> Value {
    json!({"tool": "Write", "input": {"file_path": path, "content": content}})
}

pub(super) fn read(path: &str) -> Value {
    json!({"tool": "Read", "input": {"file_path": path}})
}

pub(super) fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"tool": "Edit", "input": {"file_path": path, "old_string": old, "new_string": new}})
}

/// Such as `light.turn_on light.hall`.
pub(super) fn call(call: &str) -> Value {
    let words: Vec<_> = call.split(' ').collect();
    json!({"tool": "mcp__brain__call_service", "input": {"service": words[0], "entity_ids": words[1..]}})
}

pub(super) fn tool(name: &str, input: Value) -> Value {
    json!({"tool": format!("mcp__brain__{name}"), "input": input})
}

pub(super) fn verdict(word: &str) -> Value {
    json!({"when": JUDGE, "tool": "StructuredOutput", "input": {"verdict": word}})
}

pub(super) fn plain_verdict(word: &str) -> Value {
    json!({"when": PLAIN, "tool": "StructuredOutput", "input": {"verdict": word}})
}

#[track_caller]
pub(super) fn holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

/// The guarded cottage, with a model for Claude Code.
pub(super) struct Stage {
    house: Guarded,
    model: Option<Child>,
    pub(super) claude: PathBuf,
    /// The command that makes the kernel look like another, if any.
    pub(super) kernel: String,
}

impl Deref for Stage {
    type Target = Guarded;

    fn deref(&self) -> &Guarded {
        &self.house
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut Guarded {
        &mut self.house
    }
}

impl Stage {
    pub(super) fn up() -> Self {
        Self::with("")
    }

    /// With the switch on, so that a chat acts without asking.
    pub(super) fn switched_on() -> Self {
        Self::with(ON)
    }

    /// With the switch on, and no Landlock or fanotify, as on Home Assistant OS.
    pub(super) fn like_haos() -> Self {
        let mut stage = Self::switched_on();
        let wrapper = in_repo("crates/brain-panel/tests/browser/like_haos.py");
        stage.kernel = format!("/usr/bin/python3 '{}'", wrapper.display());
        stage.serve_under("");
        stage
    }

    /// Starts the daemon again, as the last arguments of `wrapper`.
    pub(super) fn serve_under(&mut self, wrapper: &str) {
        let first = format!("set -- {} {wrapper} \"$@\"", self.kernel);
        self.serve("1", &first);
    }

    fn with(more: &str) -> Self {
        let claude = clients().join("claude");
        let house = Guarded::start(ISOLATED.lend(), &settings(&claude, more), "1");
        Self { house, model: None, claude, kernel: String::new() }
    }

    /// The usual settings, and `more`.
    pub(super) fn set(&self, more: &str) {
        self.write_settings(&settings(&self.claude, more));
    }

    /// The model takes these steps and then says "Done." The judge passes its test, and allows what
    /// they do not answer.
    pub(super) fn script(&mut self, steps: &[Value]) {
        let (judged, others): (Vec<_>, Vec<_>) =
            steps.iter().cloned().partition(|it| it["when"].is_string());
        let numbered = others.into_iter().enumerate().map(|(number, mut step)| {
            step["id"] =
                format!("toolu_{number}_{}", jiff::Timestamp::now().as_microsecond()).into();
            step
        });
        // A request takes the first step that fits, and a plain question fits `JUDGE` too.
        let (plain, judged): (Vec<_>, Vec<_>) =
            judged.into_iter().partition(|it| it["when"] == PLAIN);
        let all = plain.into_iter().chain(vec![plain_verdict("deny"); 12]).chain(judged);
        let all = all.chain(vec![verdict("allow"); 30]).chain(numbered);
        let all: Value = all.chain([json!({"text": "Done."})]).collect();
        self.stop_model();
        std::fs::write(self.path("script.json"), all.to_string()).unwrap();
        std::fs::write(self.path("requests.jsonl"), "").unwrap();
        let mut model = Command::new("python3");
        model.arg(in_repo("fixtures/scripted-model/scripted_model.py"));
        model.args(["script.json", "requests.jsonl", "--port", "8765"]).current_dir(self.path(""));
        let model = self.model.insert(model.stdout(Stdio::piped()).spawn().unwrap());
        BufReader::new(model.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    }

    fn stop_model(&mut self) {
        self.model.take().map(|mut model| model.kill().and_then(|()| model.wait()).unwrap());
    }

    pub(super) fn requests(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.path("requests.jsonl")).unwrap();
        json_lines(text.rsplit_once('\n').map_or("", |(whole, _)| whole))
    }

    /// The questions about real actions that the judge was asked.
    pub(super) fn judged(&self) -> Vec<String> {
        let bodies = self.requests().into_iter().map(|request| request["body"].to_string());
        bodies.filter(|body| body.contains(JUDGE) && !body.contains(PLAIN)).collect()
    }

    /// All that the model was told after each of its steps.
    pub(super) fn told(&self) -> Vec<String> {
        let mains = self
            .requests()
            .into_iter()
            .filter(|it| it["body"].to_string().contains("mcp__brain__"));
        let news = mains.skip(1).map(|request| {
            let messages = request["body"]["messages"].as_array().unwrap().iter().rev();
            messages
                .take_while(|it| it["role"] != "assistant")
                .map(|it| it["content"].to_string())
                .collect()
        });
        news.collect()
    }

    pub(super) fn begin(&self, arguments: &[&str]) -> Chat {
        let mut ask = Command::new(env!("CARGO_BIN_EXE_brain"));
        ask.args(["ask", "--json", "--state"]).arg(self.path("state")).args(arguments).env_clear();
        let mut process = ask.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        Chat { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// Plays `steps` in a chat that raises no card, and returns what the model was told after each.
    #[track_caller]
    pub(super) fn play(&mut self, arguments: &[&str], steps: &[Value]) -> Vec<String> {
        self.script(steps);
        self.begin(arguments).finish();
        self.told()
    }

    /// Answers the chat's next card, as with `allow --always`, and returns it.
    #[track_caller]
    pub(super) fn reply(&self, chat: &mut Chat, answer: &str) -> Value {
        let card = self.card(chat);
        let (verb, flags) = answer.split_once(' ').unwrap_or((answer, ""));
        self.say(format!("cards {verb} {} {flags}", card["id"]).trim_end());
        card
    }

    #[track_caller]
    pub(super) fn card(&self, chat: &mut Chat) -> Value {
        let id = chat.until("card")["id"].take();
        self.list("cards").into_iter().find(|card| card["id"] == id).unwrap()
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.lab.config().join(name)
    }

    pub(super) fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.stop_model();
    }
}

/// A running `brain ask`. Dropping it is an interruption.
pub(super) struct Chat {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Chat {
    /// The next event of this kind. A card or an end that comes first is a failure.
    #[track_caller]
    pub(super) fn until(&mut self, kind: &str) -> Value {
        loop {
            let event: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            if event["event"] == kind {
                return event;
            }
            assert!(event["event"] != "card" && event["event"] != "ended", "{event}");
        }
    }

    #[track_caller]
    pub(super) fn finish(mut self) {
        assert_eq!(
            self.until("ended"),
            json!({"event": "ended", "answer": "Done.", "error": null})
        );
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}
