//! Whether Home Assistant could load a config folder after a change.

use std::path::{Path, PathBuf};

use brain_policy::{Edit, Entity, Inventory, UNKNOWN_VALUE};
use granit_parser::Parser;
use serde_json::Value;

use crate::ConfigError;
use crate::files::{Files, real_path};
use crate::reading::{Reading, Sources};
use crate::revision::{Revised, Sides, edits_of, edits_without_houses};
use crate::yaml::Loader;

/// The blocks of an automation, each under its name in `validate_config` and its older name.
const AUTOMATION_BLOCKS: [[&str; 2]; 3] =
    [["triggers", "trigger"], ["conditions", "condition"], ["actions", "action"]];

/// A change, worked out without writing it.
pub struct Rehearsal {
    /// One for each file. If there is a fault, they show the gate only paths and texts.
    pub edits: Vec<Edit>,
    /// Why the folder would not load.
    pub fault: Option<LoadFault>,
    /// What only Home Assistant can check.
    pub changed_blocks: Vec<ChangedBlock>,
}

/// Why a folder would not load.
#[derive(Debug, thiserror::Error)]
pub enum LoadFault {
    /// A file can't be read.
    #[error("{0}")]
    Unreadable(ConfigError),
    /// The name after a `!secret` is in no `secrets.yaml`.
    #[error("the secret `{0}` is not defined")]
    MissingSecret(String),
    /// An included file or a blueprint is not there.
    #[error("{0} is needed, and there is no such file")]
    MissingFile(String),
    /// The change takes in a file that its author may not read, or that is not checked.
    #[error(
        "it includes {0}, which is private or is not watched, so only the owner can include it. \
         For a secret's value, use `!secret`"
    )]
    ClosedInclude(String),
    /// A YAML file is not UTF-8.
    #[error("{0} is not UTF-8, which Home Assistant needs")]
    NotText(String),
    /// An automation or a script lacks a block that it must have.
    #[error("{0} has no `{1}`")]
    MissingBlock(String, &'static str),
}

/// The triggers, conditions or actions of an automation, a script or a template entity, which the
/// change has touched.
pub struct ChangedBlock {
    /// The id of the entity that has it, or words that stand for that.
    pub owner: String,
    /// `triggers`, `conditions` or `actions`.
    pub key: &'static str,
    /// The block as it was, if it was there.
    pub before: Option<Value>,
    /// The block as it would be.
    pub after: Value,
    /// Whether a `!secret` or a closed file has given it a value, which an error message could quote.
    pub holds_secret: bool,
}

/// As [`revision`](crate::revision), and also says whether the result would load. `is_closed` says
/// whether the content at an absolute path must be kept from the change's author.
pub fn rehearse(
    folder: &Path,
    changed: &[Revised],
    is_watched: impl Fn(&Path) -> bool,
    is_closed: impl Fn(&Path) -> bool,
) -> Result<Rehearsal, ConfigError> {
    let files = Files::new(folder)?;
    // The gate takes what custom integrations do from the running house. Without one, their actions
    // count as unknown.
    let mut sides = Sides::read(&files, changed, Sources::Skip);
    let is_closed = |path: &Path| {
        !is_changed(&files, changed, path) && (is_closed(path) || is_closed(&real_path(path)))
    };
    for side in [&mut sides.before, &mut sides.after] {
        if let Err(error) = side
            && is_closed(error.file())
        {
            error.withhold_cause();
        }
    }
    let closed: Vec<_> = sides.included_after.iter().filter(|path| is_closed(path)).collect();
    let mut changed_blocks = Vec::new();
    let fault = broken_syntax(changed).or_else(|| newly_included(changed, &sides, &closed));
    let fault = fault.or_else(|| {
        let before = sides.before.as_ref().ok();
        match &sides.after {
            Ok(after) => {
                let secrets = secrets_of(&files, after, &closed);
                missing(changed, before, after, &secrets).or_else(|| {
                    find_changed_blocks(before, after, &secrets, &mut changed_blocks).err()
                })
            }
            // A folder that is broken elsewhere already is mended one file at a time.
            Err(error) if before.is_none() && !is_changed(&files, changed, error.file()) => None,
            Err(error) => Some(LoadFault::Unreadable(error.clone())),
        }
    });
    let edits = match fault {
        Some(_) => edits_without_houses(changed),
        None => edits_of(&files, changed, sides, is_watched),
    };
    Ok(Rehearsal { edits, fault, changed_blocks })
}

/// Whether the change writes `word`, and none of its files held it before.
fn is_introduced(changed: &[Revised], word: &str) -> bool {
    let is_on = |side: usize| {
        let mut texts = changed.iter().filter_map(|it| it.texts.as_ref()?.get(side)?.as_ref());
        texts.any(|text| text.contains(word))
    };
    is_on(1) && !is_on(0)
}

fn last_part(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `closed` are the closed paths that the folder would include.
fn newly_included(changed: &[Revised], sides: &Sides, closed: &[&PathBuf]) -> Option<LoadFault> {
    let is_named = |path: &Path| is_introduced(changed, last_part(path));
    // The reading of a broken folder stops before it has met every include.
    let is_new = |path: &Path| {
        !sides.included_before.contains(path) && (sides.before.is_ok() || is_named(path))
    };
    let path = closed.iter().find(|path| is_new(path))?;
    // A name that the change does not spell out may come from a secret.
    let name = if is_named(path) { last_part(path) } else { "a file" };
    Some(LoadFault::ClosedInclude(name.into()))
}

/// The values that no message may quote.
fn secrets_of(files: &Files, reading: &Reading, closed: &[&PathBuf]) -> Vec<String> {
    let mut loader = Loader::new(files);
    closed.iter().for_each(|path| loader.remember_values_of(path));
    reading.inventory.secrets.iter().cloned().chain(loader.into_secrets()).collect()
}

fn is_changed(files: &Files, changed: &[Revised], path: &Path) -> bool {
    changed.iter().any(|file| files.root().join(&file.path) == path)
}

/// Dashboards and ESPHome's devices are YAML that the configuration does not include. Some such
/// files are templates and never parse, so only a file that parsed before must still do so.
fn broken_syntax(changed: &[Revised]) -> Option<LoadFault> {
    let first_error = |text: &str| {
        Parser::new_from_str(text.trim_start_matches('\u{feff}')).find_map(Result::err)
    };
    changed.iter().find_map(|file| {
        let [Some(before), Some(after)] = file.texts.as_ref()? else { return None };
        if file.path.extension().is_none_or(|ending| ending != "yaml" && ending != "yml") {
            return None;
        }
        let error = first_error(after).filter(|_| first_error(before).is_none())?;
        let error = ConfigError::at(&file.path, error.marker().line(), error.info());
        Some(LoadFault::Unreadable(error))
    })
}

fn missing(
    changed: &[Revised],
    before: Option<&Reading>,
    after: &Reading,
    secrets: &[String],
) -> Option<LoadFault> {
    // A broken folder does not say what it lacked, so there only the change's own doing counts.
    let is_new_secret = |name: &&String| match before {
        Some(before) => !before.missing.secrets.contains(*name),
        None => is_introduced(changed, name),
    };
    let is_new_file = |name: &&String| match before {
        Some(before) => !before.missing.files.contains(*name),
        None => {
            let path = Path::new(name);
            is_introduced(changed, last_part(path)) || changed.iter().any(|it| it.path == path)
        }
    };
    if let Some(name) = after.missing.secrets.iter().find(is_new_secret) {
        return Some(LoadFault::MissingSecret(name.clone()));
    }
    // Home Assistant takes a missing folder for an empty one. It may also see folders outside the
    // config folder that brAIn does not.
    let is_needed = |name: &&String| !name.ends_with('/') && !name.starts_with('/');
    let name = after.missing.files.iter().filter(is_needed).find(is_new_file)?;
    // A blueprint's path may come from a `!secret`.
    let is_secret = secrets.iter().any(|secret| name.ends_with(secret.trim_end_matches('/')));
    Some(LoadFault::MissingFile(if is_secret { "a blueprint".into() } else { name.clone() }))
}

/// Whether it is a trigger-based template entity, or the block that holds some.
fn is_triggered_template(entity: &Entity) -> bool {
    let has_triggers = entity.config.as_ref().is_some_and(|it| it.get("triggers").is_some());
    has_triggers && entity.platform.as_deref() == Some("template")
}

fn runnables(inventory: &Inventory) -> impl Iterator<Item = (&Entity, &Value)> {
    let all = inventory.entities.iter();
    let all = all
        .filter(|it| matches!(it.domain(), "automation" | "script") || is_triggered_template(it));
    all.filter_map(|entity| Some((entity, entity.config.as_ref()?)))
        .filter(|(_, config)| config.is_object() && config.get("use_blueprint").is_none())
}

fn block<'a>(entity: &Entity, config: &'a Value, names: [&str; 2]) -> Option<&'a Value> {
    match (entity.domain(), names) {
        ("script", ["actions", _]) => config.get("sequence"),
        ("script", _) => None,
        ("automation", _) => names.iter().find_map(|name| config.get(name)),
        (_, [name, _]) => config.get(name),
    }
}

fn holds_any(value: &Value, secrets: &[String]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds_any(item, secrets)),
        Value::Object(map) => {
            map.iter().any(|(key, it)| secrets.contains(key) || holds_any(it, secrets))
        }
        Value::String(text) => secrets.contains(text),
        other => secrets.contains(&other.to_string()),
    }
}

/// An entity's id is made from its name or its unique id, which may be a secret.
fn name_of(entity: &Entity, secrets: &[String]) -> String {
    if is_triggered_template(entity) {
        return "a template entity".into();
    }
    if entity.name.iter().chain(&entity.unique_id).any(|it| secrets.contains(it)) {
        return "an entity that a secret names".into();
    }
    entity.entity_id.clone()
}

fn find_changed_blocks(
    before: Option<&Reading>,
    after: &Reading,
    secrets: &[String],
    found: &mut Vec<ChangedBlock>,
) -> Result<(), LoadFault> {
    // While the folder is broken there is no telling which blocks the change has touched.
    let Some(before) = before else { return Ok(()) };
    let old: Vec<_> = runnables(&before.inventory).collect();
    for (entity, config) in runnables(&after.inventory) {
        if old.iter().any(|(_, old_config)| *old_config == config) {
            continue;
        }
        let earlier = old.iter().find(|(other, _)| {
            other.entity_id == entity.entity_id
                || (entity.unique_id.is_some() && other.unique_id == entity.unique_id)
        });
        let is_template = is_triggered_template(entity);
        for names @ [key, _] in AUTOMATION_BLOCKS {
            let before = earlier.and_then(|(entity, config)| block(entity, config, names));
            let Some(after) = block(entity, config, names) else {
                let is_script = entity.domain() == "script";
                let is_required = key == "actions" || (key == "triggers" && !is_script);
                if is_required && !is_template && (earlier.is_none() || before.is_some()) {
                    let key = if is_script { "sequence" } else { key };
                    return Err(LoadFault::MissingBlock(name_of(entity, secrets), key));
                }
                continue;
            };
            let is_known = !after.to_string().contains(UNKNOWN_VALUE);
            // The entities of one `template:` entry share its blocks.
            let is_shared = is_template
                && (found.iter().any(|it| it.key == key && it.after == *after)
                    || old.iter().any(|(it, config)| block(it, config, names) == Some(after)));
            if before != Some(after) && is_known && !is_shared {
                found.push(ChangedBlock {
                    owner: name_of(entity, secrets),
                    key,
                    before: before.cloned(),
                    after: after.clone(),
                    holds_secret: holds_any(after, secrets),
                });
            }
        }
    }
    Ok(())
}
