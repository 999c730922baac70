//! What the source of a custom integration shows about its actions.

use brain_policy::Entity;
use serde_json::json;

use crate::catalog::Catalog;
use crate::files::{Files, saved_in};

/// Parts of Python source by which an integration acts on other entities.
#[rustfmt::skip]
const ACTING_CODE: &[&str] = &[
    "async_call(", "services.call", "call_from_config", "Script(", "reproduce_state",
    "async_handle(",
];
/// Signs, in lower case, that it may open a door or run whatever it is given.
const OPENING_CODE: &[&str] = &["unlock", "open_cover", "disarm", "call_from_config", " script("];

/// Which entities an integration may act on, besides its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ActsOn {
    Nothing,
    /// Some, with no sign of a door among them.
    Others,
    Anything,
}

pub(crate) fn acts_on(integration: &str, files: &Files, catalog: &mut Catalog) -> ActsOn {
    let find_out = || {
        let paths = saved_in(&files.root().join("custom_components").join(integration), "py");
        let sources: Option<Vec<_>> =
            paths.iter().map(|path| files.saved_text(path).ok()?).collect();
        let Some(sources) = sources.filter(|all| !all.is_empty()) else { return ActsOn::Anything };
        let has = |source: &str, signs: &[&str]| signs.iter().any(|sign| source.contains(sign));
        if !sources.iter().any(|source| has(source, ACTING_CODE)) {
            ActsOn::Nothing
        } else if sources.iter().any(|source| has(&source.to_lowercase(), OPENING_CODE)) {
            ActsOn::Anything
        } else {
            ActsOn::Others
        }
    };
    *catalog.acting.entry(integration.into()).or_insert_with(find_out)
}

/// Adds an entry for each custom integration that declares actions.
pub(crate) fn add(files: &Files, catalog: &mut Catalog) {
    let entries = files.root().join("custom_components").read_dir().into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
    folders.sort();
    for folder in folders.iter().filter(|folder| folder.join("services.yaml").exists()) {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let acts_on = match acts_on(&name, files, catalog) {
            ActsOn::Nothing => "nothing",
            ActsOn::Others => "others",
            ActsOn::Anything => "anything",
        };
        let inside = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut stems: Vec<_> =
            inside.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect();
        stems.retain(|stem| {
            ["alarm_control_panel", "button", "cover", "lock", "switch", "valve"]
                .contains(&stem.as_str())
        });
        stems.sort();
        let mut entity = Entity::default();
        entity.config = Some(json!({ "acts_on": acts_on, "provides": stems }));
        catalog.add_stateless("custom_components", &name, entity);
    }
}
