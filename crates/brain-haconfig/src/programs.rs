//! AppDaemon's apps, pyscript's files and ESPHome's devices. They are programs, so all that can be
//! told is which entities and which services they name.

use std::path::{Path, PathBuf};

use brain_policy::Entity;
use serde_json::{Value, json};

use crate::catalog::Catalog;
use crate::files::{Files, saved_in};
use crate::installed::addon_folders;

/// The services by which a program could work a door, or something that leads to one.
#[rustfmt::skip]
const SERVICES: &[&str] = &[
    "unlock", "open", "open_cover", "set_cover_position", "open_valve", "alarm_disarm", "toggle",
    "turn_on", "turn_off", "press", "trigger", "select_option", "set_value",
];

pub(crate) fn add(files: &Files, catalog: &mut Catalog) {
    let texts = |paths: Vec<PathBuf>| -> Vec<_> {
        paths.into_iter().filter_map(|path| Some((files.saved_text(&path).ok()??, path))).collect()
    };
    let mut add = |program: &str, path: &Path, naming: &str, code: &str| {
        let mut entity = Entity::default();
        entity.platform = Some(program.into());
        entity.stateless = true;
        entity.define(without_comments(naming).into());
        entity.name = Some(files.name(path));
        entity.config = Some(services_in(code));
        if !entity.links.is_empty() {
            catalog.add_stateless(
                program,
                &path.file_stem().unwrap_or_default().to_string_lossy(),
                entity,
            );
        }
    };
    for folder in addon_folders(files.root(), &["appdaemon"]) {
        let modules = texts(saved_in(&folder.join("apps"), "py"));
        for (code, path) in modules.iter() {
            add("appdaemon", path, code, code);
        }
        for (settings, path) in texts(saved_in(&folder.join("apps"), "yaml")) {
            for app in top_level_blocks(&settings) {
                let is_its = |path: &Path| {
                    let module = path.file_stem().unwrap_or_default().to_string_lossy();
                    app.lines()
                        .any(|line| line.trim().starts_with("module:") && line.contains(&*module))
                };
                // With no module in sight, the app may call anything.
                let code = modules
                    .iter()
                    .find(|(_, path)| is_its(path))
                    .map_or(SERVICES.join(" "), |it| it.0.clone());
                add("appdaemon", &path, &app, &format!("{code}\n{app}"));
            }
        }
    }
    for (code, path) in texts(saved_in(&files.root().join("pyscript"), "py")) {
        add("pyscript", &path, &code, &code);
    }
    for (device, path) in texts(saved_in(&files.root().join("esphome"), "yaml")) {
        // A device's own actions have the same names as Home Assistant's.
        let calls_home =
            ["homeassistant.action", "homeassistant.service"].iter().any(|it| device.contains(it));
        // Its keys are its own actions, such as `light.is_on`, which look like entity ids.
        let values = without_comments(&device);
        let values: Vec<_> = values
            .lines()
            .map(|line| line.split_once(':').map_or(line, |(_, value)| value))
            .collect();
        add("esphome", &path, &values.join("\n"), if calls_home { &device } else { "" });
    }
}

fn without_comments(text: &str) -> String {
    text.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n")
}

fn services_in(code: &str) -> Value {
    // A bare `open(` is Python's built-in, not the `open` service.
    let code = without_comments(code).replace(" open(", " ");
    let words: Vec<_> =
        code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
    json!({
        "calls": SERVICES.iter().filter(|service| words.contains(service)).collect::<Vec<_>>(),
    })
}

/// The text under each key that begins a line of YAML.
fn top_level_blocks(yaml: &str) -> Vec<String> {
    let mut blocks: Vec<String> = Vec::new();
    for line in yaml.lines() {
        match blocks.last_mut().filter(|_| !line.starts_with(char::is_alphanumeric)) {
            Some(block) => block.extend(["\n", line]),
            None => blocks.push(line.into()),
        }
    }
    blocks
}
