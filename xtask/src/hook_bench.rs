//! Times `brain hook`, start to exit, in a session as its config folder grows to 25,000 files.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Outcome;

const FILES: usize = 25_000;
/// Of those, how many are the source of custom integrations.
const SOURCE_FILES: usize = 5_000;
const ROUNDS: usize = 200;

/// It holds the session open in Claude Code's place, and runs the commands that write.
const IDLER: &str = "#!/bin/sh
mkfifo ~/commands ~/done
while read -r line < ~/commands; do eval \"$line\"; : > ~/done; done
";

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
    /// The home of the session, which runs each line that is written to the pipe `commands` there.
    home: PathBuf,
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
            if let Some(name) = writes {
                std::fs::write(
                    self.home.join("commands"),
                    format!("echo '# {round}' >> {name}\n"),
                )?;
                std::fs::read(self.home.join("done"))?;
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

/// Adds what HACS installs: cards, and integrations of 100 files each.
fn add_files(config: &Path) -> Outcome {
    for number in 0..FILES {
        let file = if number >= SOURCE_FILES {
            config.join(format!("www/community/{}/{number}.js", number / 20))
        } else if number % 100 == 0 {
            config.join(format!("custom_components/c{}/services.yaml", number / 100))
        } else {
            config.join(format!("custom_components/c{}/m{number}.py", number / 100))
        };
        std::fs::create_dir_all(file.parent().ok_or("no folder")?)?;
        std::fs::write(file, format!("# {number}\n").repeat(400))?;
    }
    Ok(())
}

/// `work` is a running lab's folder.
pub(crate) fn run(brain: &Path, work: &Path) -> Outcome {
    let idler = work.join("idler");
    std::fs::write(&idler, IDLER)?;
    std::fs::set_permissions(&idler, PermissionsExt::from_mode(0o755))?;
    let settings = json!({
        "protected_entities": ["lock.*"], "dangerously_skip_permissions": true,
        "agent": { "command": idler, "user": "nobody" },
    });
    std::fs::write(work.join("settings.yaml"), settings.to_string())?;
    println!("The cottage's own folder:");
    time_session(brain, work, &work.join("small"))?;
    add_files(&work.join("config"))?;
    println!("With {FILES} more files:");
    time_session(brain, work, &work.join("large"))
}

fn time_session(brain: &Path, work: &Path, state: &Path) -> Outcome {
    let lab: Value = serde_json::from_slice(&std::fs::read(work.join("lab.json"))?)?;
    let field = |key| lab.get(key).and_then(Value::as_str).unwrap_or_default();
    let command = |arguments: &str| {
        let mut command = Command::new(brain);
        command.args(arguments.split(' ')).env("BRAIN_STATE", state).current_dir(work);
        command.env("HASS_SERVER", field("url")).env("HASS_TOKEN", field("admin_token"));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Running)
    };
    let _daemon =
        command("serve --gateway 127.0.0.1:0 --settings settings.yaml --config-dir config")?;
    wait_for("the daemon", || state.join("owner.sock").exists().then_some(()))?;
    let _chat = command("ask Wait")?;
    let session = wait_for("the session", || state.join("sessions").read_dir().ok()?.next()?.ok())?;
    std::thread::sleep(Duration::from_secs(3));
    let config = work.join("config");
    let hooks = Hooks { brain, session: session.path(), config, home: state.join("agent") };
    let script = json!({ "command": "python3 /tmp/a.py" });
    hooks.report("a file is read", "Read", &json!({ "file_path": "scripts.yaml" }), None)?;
    hooks.report(
        "a command reads",
        "Bash",
        &json!({ "command": "grep light scripts.yaml" }),
        None,
    )?;
    hooks.report("a command writes nothing", "Bash", &script, None)?;
    hooks.report("a command edits YAML", "Bash", &script, Some("automations.yaml"))?;
    let edits = Command::new(brain).args(["undo", "--json", "--state"]).arg(state).output()?.stdout;
    match serde_json::from_slice::<Vec<Value>>(&edits)?.len() {
        ROUNDS => Ok(()),
        count => Err(format!("{count} of {ROUNDS} edits were recorded").into()),
    }
}
