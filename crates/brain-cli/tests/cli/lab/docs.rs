//! The manual's commands and example programs, run on the cottage.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::Lab;
use super::gateway::clients::clients;
use super::pool::{ISOLATED, PLAIN};
use crate::docs::assert_none;
use crate::docs::pages::{Page, all_pages, chosen_pages};
use crate::support::{COTTAGE, COTTAGE_SETTINGS, folder, in_repo};

/// Ends the output of one command.
const MARK: &str = "\u{1e}";
/// A reader would wait for a program in the background to start, and for a change to take effect.
const PRELUDE: &str = r#"exec 2>&1
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
settle() {
    for _ in $(seq 600); do
        [ -z "$(jobs -pr)" ] || curl -fso /dev/null http://127.0.0.1:8124/health && break
        sleep 0.1
    done
}
"#;

fn programs() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_brain")).parent().unwrap()
}

/// Whether `printed` is what the page shows, however it is wrapped. There, `…` stands for any text.
fn is_as_shown(printed: &str, shown: &str) -> bool {
    let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let pieces = shown.split('…').map(|piece| regex::escape(&flat(piece)));
    let pattern = format!("^{}$", pieces.collect::<Vec<_>>().join(".*"));
    regex::Regex::new(&pattern).unwrap().is_match(&flat(printed))
}

/// The page as a shell script, and each of its commands with the output that it shows.
fn as_script(page: &Page) -> (String, Vec<(String, String)>) {
    let (mut script, mut commands) = (PRELUDE.to_owned(), Vec::<(String, String)>::new());
    let has_own_daemon = page.blocks_of("console").any(|it| it.contains("$ brain serve"));
    if !has_own_daemon {
        script +=
            "brain serve --config-dir /config --settings settings.yaml 2>serve.log &\nsettle\n";
    }
    for (label, text) in &page.blocks {
        match label.split_once(' ') {
            Some((_, file)) if file.contains('.') => {
                script += &format!("cat >{file} <<'END'\n{text}END\n")
            }
            _ if label == "console" => {
                for entry in format!("\n{text}").split("\n$ ").skip(1) {
                    let length = entry.lines().take_while(|it| it.ends_with('\\')).count() + 1;
                    let lines: Vec<_> = entry.lines().collect();
                    let (command, shown) = lines.split_at(length);
                    script += &format!("{}\nsettle; printf '{MARK}'\n", command.join("\n"));
                    commands.push((command.join("\n"), shown.join("\n")));
                }
            }
            _ => {}
        }
    }
    (script, commands)
}

fn run_page(page: &Page, lab: &Lab) -> Vec<String> {
    let read = |path| std::fs::read(path).unwrap();
    let home =
        folder(&[("house.json", &read(COTTAGE)), ("settings.yaml", &read(COTTAGE_SETTINGS))]);
    std::os::unix::fs::symlink(in_repo("examples"), home.path().join("examples")).unwrap();
    let (script, commands) = as_script(page);
    let config = lab.config().display().to_string();
    let mut shell = Command::new("bash");
    shell.args(["-c", &script.replace(" /config", &format!(" {config}"))]);
    shell.current_dir(home.path()).env_clear().env("HOME", home.path());
    shell.env("PATH", format!("{}:{}", programs().display(), std::env::var("PATH").unwrap()));
    shell.env("HASS_SERVER", lab.field("url")).env("HASS_TOKEN", lab.field("admin_token"));
    let printed = String::from_utf8(shell.stdin(Stdio::null()).output().unwrap().stdout).unwrap();
    let printed = printed.replace(&config, "/config");
    let outputs = printed.split(MARK).chain(std::iter::repeat("(It was not run.)"));
    let wrong = commands.iter().zip(outputs).filter(|((_, shown), out)| !is_as_shown(out, shown));
    wrong.map(|((command, _), out)| format!("{}: $ {command}\n{out}", page.name)).collect()
}

mod as_root {
    use super::*;

    /// The pages use the usual ports, so each runs in a network namespace.
    #[test]
    fn each_command_prints_what_the_manual_shows() {
        let mut pages = chosen_pages();
        pages.retain(|page| page.blocks_of("console").next().is_some());
        assert!(!pages.is_empty());
        assert_none(
            &pages.iter().flat_map(|page| run_page(page, &ISOLATED.lend())).collect::<Vec<_>>(),
        );
    }
}

/// Whether an example program succeeds, and all that it prints.
fn example(name: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> (bool, String) {
    let mut program = Command::new(programs().join("examples").join(name));
    let output = prepare(program.env_clear()).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_small_gate_sends_only_what_is_permitted() {
    let lab = PLAIN.lend();
    let answers = folder(&[("y", b"y\n"), ("n", b"n\n")]);
    for (call, answer, is_sent, said) in [
        (["light.turn_on", "light.landing"], "n", true, "200 OK"),
        (["script.turn_on", "script.let_in"], "y", false, "which is protected"),
        (["homeassistant.reload_core_config", "none"], "n", false, "Allow it?"),
        (["scene.reload", "none"], "y", true, "Allow it?"),
    ] {
        let (has_succeeded, printed) = example("gate", |gate| {
            gate.env("HASS_SERVER", lab.field("url")).env("HASS_TOKEN", lab.field("admin_token"));
            gate.stdin(std::fs::File::open(answers.path().join(answer)).unwrap());
            gate.arg(lab.config()).arg(COTTAGE_SETTINGS).args(call)
        });
        assert!(has_succeeded == is_sent && printed.contains(said), "{call:?}: {printed}");
    }
    let journal: Value = serde_json::from_str(&lab.post("/api/lab/settle", &json!({}))).unwrap();
    let acted: Vec<_> =
        journal["acted"].as_array().unwrap().iter().map(|it| &it["entity_id"]).collect();
    assert_eq!(acted, ["light.landing"]);
}

#[test]
fn the_linking_example_does_not_take_an_ask_for_a_yes() {
    let (_, printed) = example("link", |link| link.arg(COTTAGE));
    assert!(printed.starts_with("21: ask the person in the chat\n28: "), "{printed}");
    assert!(printed.contains("Never turn the heating above 23."), "{printed}");
}

#[test]
fn the_property_test_finds_each_way_to_open_and_does_not_pass_on_nothing() {
    let house = |entities: Value| json!({"format": "brain-house", "version": 1, "house": {"live": true, "entities": entities}});
    let lock = json!([{"entity_id": "lock.shed", "platform": "zwave_js"}]);
    let light = json!([{"entity_id": "light.hall", "platform": "hue"}]);
    // A lock that no call can name is reached by its script alone.
    let step = json!({"action": "lock.open", "entity_id": "lock.unlisted"});
    let opener = json!([{"entity_id": "script.buzz", "config": {"sequence": [step]}}]);
    for (entities, settings, passes, said) in [
        (&lock, "secure_only_entities: ['lock.*']", true, "none was allowed"),
        (&lock, "", false, "lock.shed can be unlocked"),
        (&opener, "", false, "lock.unlisted can be unlocked"),
        (&light, "", false, "no try reached a lock"),
    ] {
        let export = house(entities.clone()).to_string();
        let files = folder(&[("house", export.as_bytes()), ("settings", settings.as_bytes())]);
        let (has_passed, printed) =
            example("test_my_house", |it| it.current_dir(files.path()).args(["house", "settings"]));
        assert!(has_passed == passes && printed.contains(said), "{entities}: {printed}");
    }
}

/// What a validator that is not ours objects to.
fn objections(kind: &str, yaml: &str) -> String {
    let json = serde_yaml::from_str::<Value>(yaml).unwrap().to_string();
    let files = folder(&[("given.json", json.as_bytes())]);
    let mut validator = Command::new(clients().join("bin/jsonschema"));
    validator
        .env("PYTHONWARNINGS", "ignore")
        .arg("--instance")
        .arg(files.path().join("given.json"));
    let output = validator.arg(in_repo(&format!("schemas/{kind}.json"))).output().unwrap();
    assert_eq!(output.status.success(), output.stderr.is_empty());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_schemas_take_the_manuals_examples_and_refuse_slips() {
    let mut faults = Vec::new();
    for page in all_pages() {
        let tests = page.blocks.iter().filter(|(label, _)| label == "yaml cases.yaml");
        let examples = page.settings().map(|it| ("settings", it));
        for (kind, example) in examples.chain(tests.map(|it| ("test", it.1.as_str()))) {
            faults
                .extend(objections(kind, example).lines().map(|it| format!("{}: {it}", page.name)));
        }
    }
    assert_none(&faults);
    for (kind, slip, named) in [
        ("settings", "protected: [lock.a]", "protected"),
        ("settings", "judge: {backend: gpt}", "gpt"),
        ("settings", "house_rules: [{entity: lock.a}]", "entity"),
        ("test", "[{call: lock.unlock, entity: lock.a, expect: deny}]", "entity"),
        ("test", "[{call: lock.unlock, expect: refuse}]", "refuse"),
        ("test", "[{shell: ls}]", "shell"),
    ] {
        assert!(objections(kind, slip).contains(named), "{slip}");
    }
}
