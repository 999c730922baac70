//! Times `brain hook`, start to exit, in a session on a config folder of 5,000 files.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Outcome;

const FILES: usize = 5_000;
const ROUNDS: usize = 300;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn wait_for<T>(what: &str, look: impl Fn() -> Option<T>) -> Outcome<T> {
    let mut looks = (0..600).map(|_| {
        std::thread::sleep(Duration::from_millis(100));
        look()
    });
    Ok(looks.find_map(|found| found).ok_or(format!("{what} never came"))?)
}

struct Hooks<'a> {
    brain: &'a Path,
    session: PathBuf,
    config: PathBuf,
}

impl Hooks<'_> {
    fn time(&self, event: &str, round: usize, tool: &str, input: &Value) -> Outcome<Duration> {
        let call = json!({
            "hook_event_name": event, "cwd": self.config, "tool_name": tool, "tool_input": input,
            "tool_use_id": format!("use-{round}"),
        });
        let (mut hook, start) = (Command::new(self.brain), Instant::now());
        hook.args(["hook", "--session"]).arg(&self.session).stdin(Stdio::piped());
        let mut hook = hook.stdout(Stdio::piped()).spawn()?;
        hook.stdin.take().ok_or("no pipe")?.write_all(call.to_string().as_bytes())?;
        let (said, took) = (String::from_utf8(hook.wait_with_output()?.stdout)?, start.elapsed());
        let expected = if event == "PreToolUse" { "\"allow\"" } else { "{}" };
        if said.contains(expected) { Ok(took) } else { Err(said.into()) }
    }

    /// Prints the time before a tool, and that before and after it together.
    fn report(&self, name: &str, tool: &str, input: &Value, writes: Option<&str>) -> Outcome {
        let (mut before, mut both) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            let first = self.time("PreToolUse", round, tool, input)?;
            // A rename, so that the kernel does not put the write down to this process.
            if let Some(file) = writes.map(|name| self.config.join(name)) {
                let (spare, about) = (self.config.with_file_name("spare"), file.metadata()?);
                std::fs::write(&spare, format!("{}# {round}\n", std::fs::read_to_string(&file)?))?;
                let owner = std::os::unix::fs::MetadataExt::uid(&about);
                std::os::unix::fs::chown(&spare, Some(owner), None)?;
                std::fs::rename(spare, file)?;
            }
            before.push(first);
            both.push(first + self.time("PostToolUse", round, tool, input)?);
        }
        let figures = |mut times: Vec<Duration>| {
            times.sort();
            let at = |share| times.get(ROUNDS * share / 100).copied().unwrap_or_default();
            format!("median {:.1?}, p95 {:.1?}", at(50), at(95))
        };
        println!("{name:28} before: {:32} before and after: {}", figures(before), figures(both));
        Ok(())
    }
}

/// `work` is a running lab's folder.
pub(crate) fn run(brain: &Path, work: &Path) -> Outcome {
    let (config, state) = (work.join("config"), work.join("state"));
    for number in 0..FILES {
        let folder = config.join(format!("www/{}", number / 20));
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(format!("{number}.txt")), format!("{number}\n").repeat(400))?;
    }
    // It holds the session open, in Claude Code's place.
    let idler = work.join("idler");
    std::fs::write(&idler, "#!/bin/sh\nexec sleep 600\n")?;
    std::fs::set_permissions(&idler, PermissionsExt::from_mode(0o755))?;
    let settings = json!({
        "protected_entities": ["lock.*"], "dangerously_skip_permissions": true,
        "agent": { "command": idler, "user": "nobody" },
    });
    std::fs::write(work.join("settings.yaml"), settings.to_string())?;
    let about: Value = serde_json::from_slice(&std::fs::read(work.join("lab.json"))?)?;
    let field = |key| about.get(key).and_then(Value::as_str).unwrap_or_default();
    let command = |arguments: &str| {
        let mut command = Command::new(brain);
        command.args(arguments.split(' ')).env("BRAIN_STATE", &state).current_dir(work);
        command.env("HASS_SERVER", field("url")).env("HASS_TOKEN", field("admin_token"));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Running)
    };
    let _daemon =
        command("serve --gateway 127.0.0.1:0 --settings settings.yaml --config-dir config")?;
    wait_for("the daemon", || state.join("owner.sock").exists().then_some(()))?;
    let _chat = command("ask Wait")?;
    let session = wait_for("the session", || state.join("sessions").read_dir().ok()?.next()?.ok())?;
    std::thread::sleep(Duration::from_secs(3));
    let hooks = Hooks { brain, session: session.path(), config };
    let shell = |line| json!({ "command": line });
    hooks.report("a file is read", "Read", &json!({ "file_path": "scripts.yaml" }), None)?;
    hooks.report("a command reads", "Bash", &shell("grep -n light scripts.yaml"), None)?;
    hooks.report("a command writes nothing", "Bash", &shell("python3 /tmp/a.py"), None)?;
    hooks.report(
        "a command edits YAML",
        "Bash",
        &shell("python3 /tmp/a.py"),
        Some("automations.yaml"),
    )?;
    let edits =
        Command::new(brain).args(["undo", "--json", "--state"]).arg(&state).output()?.stdout;
    match serde_json::from_slice::<Vec<Value>>(&edits)?.len() {
        ROUNDS => Ok(()),
        count => Err(format!("{count} of {ROUNDS} edits were recorded").into()),
    }
}
