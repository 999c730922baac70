//! Reading, saving and deleting automations, scripts, scenes and helpers, as their editors do.

use std::time::Duration;

use brain_policy::Entity;
use brain_policy::internal::list;
use serde_json::{Map, Value, json};

use super::calls::{Caller, segment};
use super::find::plain;
use super::forms;
use super::results::ToolError;

const ROUTINES: [&str; 3] = ["automation", "script", "scene"];
/// The helpers that have commands of their own.
#[rustfmt::skip]
const COLLECTIONS: [&str; 9] = [
    "input_boolean", "input_button", "input_datetime", "input_number", "input_select", "input_text",
    "counter", "timer", "schedule",
];
/// Home Assistant answers a save before it has loaded it.
const LOOKS: usize = 20;
const PAUSE: Duration = Duration::from_millis(250);

type Config = Map<String, Value>;

/// Where an entity's configuration is kept.
enum Home {
    Editor { domain: String, key: String },
    Collection { domain: String, id: String },
    Form { entry_id: String },
}

impl Home {
    async fn of(caller: &Caller, entity_id: &str) -> Result<Self, ToolError> {
        let of_entity = |entity: Entity| {
            let domain = entity.domain().to_owned();
            if entity.is_helper() {
                return Some(Self::Form { entry_id: entity.config_entry_id? });
            }
            let key = entity.unique_id?;
            if ROUTINES.contains(&&*domain) {
                return Some(Self::Editor { domain, key });
            }
            COLLECTIONS.contains(&&*domain).then_some(Self::Collection { domain, id: key })
        };
        caller.entity(entity_id).await?.and_then(of_entity).ok_or_else(|| {
            let kinds = "automation or script or scene or helper".into();
            ToolError::NoSuchRoutine { kinds, entity_id: entity_id.into() }
        })
    }

    /// Fails for one that its editor does not have. Saving that would make a second one.
    async fn read(&self, caller: &Caller) -> Result<Value, ToolError> {
        let found = match self {
            Self::Editor { domain, key } => saved_at(caller, domain, key).await?,
            Self::Collection { domain, id } => {
                let all = caller.command(json!({ "type": format!("{domain}/list") })).await?;
                list(Some(&all)).iter().find(|it| it.get("id").is_some_and(|it| it == id)).cloned()
            }
            Self::Form { entry_id } => Some(forms::read(caller, entry_id).await?),
        };
        found.ok_or(ToolError::NotEditable)
    }

    fn holds(&self, entity: &Entity) -> bool {
        match self {
            Self::Editor { domain, key: id } | Self::Collection { domain, id } => {
                entity.domain() == domain && entity.unique_id.as_ref() == Some(id)
            }
            Self::Form { entry_id } => entity.config_entry_id.as_ref() == Some(entry_id),
        }
    }

    async fn entity_id(&self, caller: &Caller) -> Result<Option<String>, ToolError> {
        let view = caller.fresh_view().await?;
        let found = view.gate.house().entities().find(|entity| self.holds(entity));
        Ok(found.map(|entity| entity.entity_id.clone()))
    }

    /// How its entity stands, once Home Assistant has loaded it.
    async fn read_back(&self, caller: &Caller, ignored: Vec<String>) -> Result<Value, ToolError> {
        for _ in 0..LOOKS {
            if let Some(id) = self.entity_id(caller).await?
                && let Some(state) = caller.state(&id).await?
            {
                let mut saved = Config::new();
                saved.insert("saved".into(), state.get("entity_id").cloned().into());
                saved.insert("state_now".into(), state.get("state").cloned().into());
                if !ignored.is_empty() {
                    saved.insert("not_in_its_form".into(), ignored.into());
                }
                return Ok(saved.into());
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(ToolError::NotLoaded)
    }
}

fn editor_path(domain: &str, key: &str) -> String {
    format!("/api/config/{domain}/config/{}", segment(key))
}

async fn saved_at(caller: &Caller, domain: &str, key: &str) -> Result<Option<Value>, ToolError> {
    let text = caller.get_if_there(&editor_path(domain, key)).await?;
    Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
}

/// The command's own fields come last, so that `config` can't turn it into another.
fn collection_command(domain: &str, verb: &str, id: Option<&str>, mut config: Config) -> Value {
    config.shift_remove("id");
    config.extend(id.map(|id| (format!("{domain}_id"), id.into())));
    config.insert("type".into(), format!("{domain}/{verb}").into());
    config.into()
}

pub(super) async fn read(caller: &Caller, entity_id: &str) -> Result<Value, ToolError> {
    match entity_id.split_once('.') {
        // These commands also show one that is kept in another file than its editor's.
        Some((domain @ ("automation" | "script"), _)) => {
            let kind = format!("{domain}/config");
            caller.command(json!({ "type": kind, "entity_id": entity_id })).await
        }
        _ => Ok(json!({ "config": Home::of(caller, entity_id).await?.read(caller).await? })),
    }
}

pub(super) async fn update(
    caller: &Caller,
    entity_id: &str,
    config: Config,
) -> Result<Value, ToolError> {
    let home = Home::of(caller, entity_id).await?;
    let mut ignored = Vec::new();
    match &home {
        Home::Editor { domain, key } => {
            home.read(caller).await?;
            caller.post(&editor_path(domain, key), &config.into()).await?;
        }
        Home::Collection { domain, id } => {
            home.read(caller).await?;
            caller.command(collection_command(domain, "update", Some(id), config)).await?;
        }
        Home::Form { entry_id } => {
            ignored = forms::update(caller, entry_id, &config).await?.ignored
        }
    }
    home.read_back(caller, ignored).await
}

pub(super) async fn create(
    caller: &Caller,
    domain: &str,
    config: Config,
) -> Result<Value, ToolError> {
    if ROUTINES.contains(&domain) {
        return create_routine(caller, domain, config).await;
    }
    if COLLECTIONS.contains(&domain) {
        let made = caller.command(collection_command(domain, "create", None, config)).await?;
        let id = made.get("id").and_then(Value::as_str).ok_or(ToolError::NotLoaded)?.into();
        return Home::Collection { domain: domain.into(), id }.read_back(caller, Vec::new()).await;
    }
    let filled = forms::create(caller, domain, &config).await?.ok_or(ToolError::Usage(
        "The domain must be automation, script, scene or a helper's, such as input_boolean or \
         template.",
    ))?;
    let entry_id = filled.entry_id.ok_or(ToolError::NotLoaded)?;
    Home::Form { entry_id }.read_back(caller, filled.ignored).await
}

async fn create_routine(caller: &Caller, domain: &str, config: Config) -> Result<Value, ToolError> {
    let key = key_for(&config).ok_or(ToolError::Usage(
        "A new automation or script needs an `alias`, and a new scene a `name`.",
    ))?;
    let home = Home::Editor { domain: domain.into(), key: key.clone() };
    match saved_at(caller, domain, &key).await? {
        // This call is a repeat of one that has been carried out.
        Some(saved)
            if config
                .iter()
                .all(|(field, it)| saved.get(field).is_some_and(|saved| shows(saved, it))) => {}
        None if home.entity_id(caller).await?.is_none() => {
            caller.post(&editor_path(domain, &key), &config.into()).await?;
        }
        _ => return Err(ToolError::Taken),
    }
    home.read_back(caller, Vec::new()).await
}

/// Whether `saved`, in which secrets are blanked, could be `given`.
fn shows(saved: &Value, given: &Value) -> bool {
    match (saved, given) {
        (Value::Object(saved), Value::Object(given)) => {
            let is_shown = |(key, given)| saved.get(key).is_some_and(|saved| shows(saved, given));
            saved.len() == given.len() && given.iter().all(is_shown)
        }
        (Value::Array(saved), Value::Array(given)) => {
            saved.len() == given.len()
                && saved.iter().zip(given).all(|(one, other)| shows(one, other))
        }
        _ => saved == given || saved.as_str().is_some_and(brain_policy::internal::is_blanked),
    }
}

/// It comes from the name, so that the same call is the same request when it is made again.
fn key_for(config: &Config) -> Option<String> {
    let text = |field| config.get(field).and_then(Value::as_str);
    let from_name = || {
        let name = plain(text("alias").or(text("name"))?);
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
        Some(words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_"))
    };
    text("id").map(Into::into).or_else(from_name).filter(|key| !key.is_empty())
}

pub(super) async fn delete(caller: &Caller, entity_id: &str) -> Result<Value, ToolError> {
    let home = match Home::of(caller, entity_id).await {
        Err(ToolError::NoSuchRoutine { .. }) if caller.state(entity_id).await?.is_none() => {
            return Err(ToolError::Usage(
                "There is no such entity. If you asked to delete it before, that has been done.",
            ));
        }
        home => home?,
    };
    match &home {
        Home::Editor { domain, key } => {
            home.read(caller).await?;
            caller.delete(&editor_path(domain, key)).await?;
        }
        Home::Collection { domain, id } => {
            home.read(caller).await?;
            caller.command(collection_command(domain, "delete", Some(id), Config::new())).await?;
        }
        Home::Form { entry_id } => {
            caller
                .delete(&format!("/api/config/config_entries/entry/{}", segment(entry_id)))
                .await?
        }
    }
    for _ in 0..LOOKS {
        if caller.state(entity_id).await?.is_none() {
            return Ok(json!({ "deleted": entity_id }));
        }
        tokio::time::sleep(PAUSE).await;
    }
    Err(ToolError::StillThere)
}

/// What Home Assistant makes of the triggers, conditions and actions of an unsaved `config`.
pub(super) async fn validate(caller: &Caller, config: &Config) -> Result<Value, ToolError> {
    let parts = [
        ("triggers", &["triggers", "trigger"][..]),
        ("conditions", &["conditions", "condition"]),
        ("actions", &["actions", "action", "sequence"]),
    ];
    let given = parts.into_iter().filter_map(|(part, spellings)| {
        Some((part.to_owned(), spellings.iter().find_map(|it| config.get(*it))?.clone()))
    });
    let mut command: Config = given.collect();
    if command.is_empty() {
        return Err(ToolError::Usage(
            "The config has no triggers, conditions, actions or sequence.",
        ));
    }
    command.insert("type".into(), "validate_config".into());
    caller.command(command.into()).await
}
