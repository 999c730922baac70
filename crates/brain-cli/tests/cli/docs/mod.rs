//! The manual, against the program. `lab::docs` runs its `console` blocks.

pub(crate) mod pages;

use std::collections::BTreeSet;

use brain_policy::Settings;
use serde_json::Value;

use self::pages::{Page, all_pages, chosen_pages};
use crate::support::{brain, in_repo};

#[track_caller]
pub(crate) fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn page_named(name: &str) -> Page {
    all_pages().into_iter().find(|page| page.name == name).unwrap()
}

#[test]
fn every_link_leads_somewhere() {
    let all = all_pages();
    let mut faults = Vec::new();
    for page in chosen_pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_anchor =
                |path| all.iter().any(|it| it.path == path && it.anchors.contains(anchor));
            if !path.canonicalize().is_ok_and(|path| anchor.is_empty() || has_anchor(path)) {
                faults.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_readme_links_every_page_of_the_manual() {
    let links = page_named("README.md").links;
    let names = all_pages().into_iter().map(|page| page.name);
    let unlinked = names.filter(|name| name.starts_with("docs/") && !links.contains(name));
    assert_none(&unlinked.collect::<Vec<_>>());
}

/// The names in a help text that stand first on an indented line.
fn commands_in(help: &str) -> Vec<String> {
    let listed = help.lines().filter_map(|line| line.strip_prefix("  ")?.split_once("  "));
    let is_command = |name: &&str| name.starts_with(char::is_lowercase) && *name != "help";
    listed.map(|(name, _)| name).filter(is_command).map(Into::into).collect()
}

fn flags_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_ascii_lowercase() && it != '-');
    words.filter(|word| word.strip_prefix("--").is_some_and(|name| name.len() > 1))
}

/// Each command that `--help` shows, such as `token create`, with its help.
fn helps() -> Vec<(String, String)> {
    let (mut pending, mut found) = (vec![String::new()], Vec::new());
    while let Some(command) = pending.pop() {
        let help = brain().run(command.split_whitespace().chain(["-h"])).out;
        pending.extend(commands_in(&help).iter().map(|it| format!("{command} {it}").trim().into()));
        found.push((command, help));
    }
    found
}

#[test]
fn every_command_and_flag_in_the_manual_exists() {
    let helps = helps();
    let mut faults = Vec::new();
    for page in chosen_pages() {
        let lines = page.blocks_of("sh").flat_map(str::lines);
        for line in lines.chain(page.spans.iter().map(String::as_str)) {
            let Some(rest) = line.trim().strip_prefix("brain ") else { continue };
            let rest = format!("{} ", rest.split(['#', ';', '>']).next().unwrap());
            let rest = rest.split(" | ").next().unwrap().to_owned() + " ";
            let named = helps.iter().filter(|(name, _)| rest.starts_with(&format!("{name} ")));
            let Some((_, help)) = named.max_by_key(|(name, _)| name.len()) else {
                if rest.starts_with(char::is_lowercase) {
                    faults.push(format!("{}: no such command: {line}", page.name));
                }
                continue;
            };
            let unknown = flags_in(&rest).filter(|flag| flags_in(help).all(|it| it != *flag));
            faults.extend(unknown.map(|flag| format!("{}: no flag {flag}: {line}", page.name)));
        }
    }
    assert_none(&faults);
}

#[test]
fn the_reference_has_every_command_flag_and_setting() {
    let commands = page_named("docs/reference/commands.md").text;
    let mut missing = BTreeSet::new();
    for (command, help) in helps() {
        if !commands.contains(&format!("brain {command}")) {
            missing.insert(format!("brain {command}"));
        }
        let unlisted = flags_in(&help).filter(|flag| flags_in(&commands).all(|it| it != *flag));
        missing.extend(unlisted.map(String::from));
    }
    let settings = page_named("docs/reference/settings.md").text;
    let schema: Value = serde_json::from_str(&brain().run(["schema", "settings"]).out).unwrap();
    let keys = schema["properties"].as_object().unwrap().keys();
    missing.extend(keys.filter(|key| !settings.contains(&format!("`{key}`"))).cloned());
    assert_none(&Vec::from_iter(missing));
}

#[test]
fn every_example_of_settings_is_valid() {
    let mut faults = Vec::new();
    for page in chosen_pages() {
        let errors = page
            .settings()
            .filter_map(|it| Settings::from_yaml(it).and_then(|it| it.validate()).err());
        faults.extend(errors.map(|error| format!("{}: {error}", page.name)));
    }
    assert_none(&faults);
}

#[test]
fn all_code_in_the_manual_is_from_an_example_that_is_tested() {
    let folders = ["examples", "crates/brain-policy/examples", "crates/brain-haclient/examples"];
    let files = folders.iter().flat_map(|folder| in_repo(folder).read_dir().unwrap());
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let examples: Vec<_> =
        files.map(|it| unindented(&std::fs::read_to_string(it.unwrap().path()).unwrap())).collect();
    let mut faults = Vec::new();
    for page in chosen_pages() {
        let workflows = page.blocks.iter().filter(|it| it.0 == "yaml workflow").map(|it| &*it.1);
        for code in page.blocks_of("rust").chain(page.blocks_of("python")).chain(workflows) {
            if !examples.iter().any(|example| example.contains(&unindented(code))) {
                faults.push(format!("{}:\n{code}", page.name));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_published_schemas_are_the_programs() {
    for kind in ["settings", "test"] {
        let published = std::fs::read_to_string(in_repo(&format!("schemas/{kind}.json"))).unwrap();
        let is_same = brain().run(["schema", kind]).out == published;
        assert!(is_same, "run: cargo run -- schema {kind} > schemas/{kind}.json");
    }
}

#[test]
fn help_shows_a_flag_only_where_it_applies_and_all_are_still_accepted() {
    let helps = helps();
    let showing = |flag: &str| {
        let shown = helps.iter().filter(|(_, help)| help.contains(&format!("  {flag} <")));
        shown
            .map(|(name, _)| name.as_str())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    };
    assert_eq!(showing("--protect"), ["audit", "check", "init", "serve", "test"]);
    assert_eq!(
        showing("--house"),
        ["audit", "check", "house", "house export", "init", "rules", "test"]
    );
    assert!(helps.iter().all(|(name, _)| name != "hook"));

    let house = crate::support::COTTAGE;
    let before =
        ["--house", house, "--protect", "lock.*", "check", "lock.unlock", "lock.front_door"];
    assert_eq!(brain().run(before).code, 4);
    assert_eq!(brain().run(["demo", "--protect", "lock.*", "--settings", "unused"]).code, 0);
}
