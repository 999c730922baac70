//! What a card says of an edit that is made through Home Assistant's API.

use std::sync::Arc;

use brain_policy::internal::{Administration, Fate, Referent};
use serde_json::Value;

use super::blanked_diff::blanked_diff;
use super::objects::{ApiEdit, Key, Kind, ObjectError, Objects, Target, Verb};
use super::saves::never_loads;
use crate::authorize::Preview;
use crate::base::text::{on_one_line, truncated};
use crate::base::{HomeAssistant, Paths, run_blocking};
use crate::house::{View, broken_by};

const NO_UNDO: &str = "brAIn can't undo this.";
const MAX_NAMED: usize = 8;
const NAME_BYTES: usize = 200;

pub(super) async fn preview(
    home_assistant: &Arc<dyn HomeAssistant>,
    paths: &Paths,
    view: &Arc<View>,
    request: &Administration<'_>,
) -> Result<Preview, ObjectError> {
    let Some(mut edit) = ApiEdit::of(request) else {
        let mut preview = Preview::default();
        if let Some(removed) = removed_for_good(request) {
            preview.deed = Some(format!("Delete {} from the registry.", on_one_line(removed.id())));
            preview
                .warnings
                .extend(breakage(&**home_assistant, view, vec![(removed, Fate::Removed)]).await);
        }
        preview.warnings.push(NO_UNDO.into());
        return Ok(preview);
    };
    let mut objects = Objects::connect(home_assistant, paths.config.clone()).await?;
    let named = objects.named_by(&mut edit).await?;
    let first = named.first().map(|(key, value)| (key, value));
    let before = first.map_or(&Value::Null, |(_, value)| value);
    if edit.kind == Kind::FormHelper && edit.verb != Verb::Create && before.is_null() {
        let deed = if edit.verb == Verb::Delete {
            "Delete an integration"
        } else {
            "Change an integration's options"
        };
        return Ok(Preview {
            deed: Some(format!("{deed}.")),
            warnings: vec![NO_UNDO.into()],
            ..Preview::default()
        });
    }
    let deed = Some(edit.in_words(first) + ".");
    let name = first.and_then(|(key, value)| key.name_in(value)).map(str::to_owned);
    let mut warnings = Vec::new();
    if let Some((key, before)) = first {
        let lost = lost_by(&mut objects, &edit, key, before).await?;
        warnings.extend(breakage(&**home_assistant, view, lost).await);
    }
    warnings.extend(caveat(&edit, before, paths).await);
    if matches!(&edit.target, Target::Entities(ids) if ids.len() > named.len()) {
        warnings.push("brAIn can't undo this for an entity that is not in the registry.".into());
    }
    let view = view.clone();
    let before = before.clone();
    let diff =
        run_blocking(move || blanked_diff(&before, &edit.applied_to(&before)?, &view.blanker));
    Ok(Preview { deed, name, warnings, diff: diff.await })
}

/// Only its integration can make an entity or a device again.
fn removed_for_good(request: &Administration<'_>) -> Option<Referent> {
    let Administration::Other { name, body } = request else { return None };
    let text = |field: &str| body.get(field)?.as_str().map(str::to_lowercase);
    match name.as_str() {
        "config/entity_registry/remove" => text("entity_id").map(Referent::Entity),
        "config/device_registry/remove" | "config/device_registry/remove_config_entry" => {
            text("device_id").map(Referent::Device)
        }
        _ => None,
    }
}

async fn caveat(edit: &ApiEdit, before: &Value, paths: &Paths) -> Option<String> {
    if let Some((config, file)) = paths.config.clone().zip(edit.kind.file()) {
        let checking = run_blocking(move || never_loads(&config, &file));
        return checking.await.filter(|_| edit.verb != Verb::Delete);
    }
    let has_options = before.get("options").is_some_and(Value::is_object);
    match (&edit.kind, edit.verb) {
        (Kind::FormHelper, Verb::Update | Verb::Delete) if !has_options => Some(NO_UNDO.into()),
        (Kind::FormHelper, Verb::Create) => {
            Some("brAIn can undo this only if it is a helper's form.".into())
        }
        _ => None,
    }
}

/// What would no longer be found under its present id.
async fn lost_by(
    objects: &mut Objects,
    edit: &ApiEdit,
    key: &Key,
    before: &Value,
) -> Result<Vec<(Referent, Fate)>, ObjectError> {
    let entity = |entry: &Value| Some(Referent::Entity(entry.get("entity_id")?.as_str()?.into()));
    let id = key.id.clone();
    let is_given = |field| edit.given.get(field).is_some_and(Value::is_string);
    let removed = match (&key.kind, edit.verb) {
        (Kind::Entity, _) if is_given("disabled_by") => Vec::from_iter(entity(before)),
        (Kind::Entity, _) if is_given("new_entity_id") => {
            let is_new = edit.given.get("new_entity_id") != before.get("entity_id");
            return Ok(Vec::from_iter(entity(before).filter(|_| is_new).zip(Some(Fate::Renamed))));
        }
        (Kind::Device, _) if is_given("disabled_by") => vec![Referent::Device(id)],
        (Kind::Area, Verb::Delete) => vec![Referent::Area(id)],
        (Kind::Floor, Verb::Delete) => vec![Referent::Floor(id)],
        (Kind::Label, Verb::Delete) => vec![Referent::Label(id)],
        (_, Verb::Delete) => {
            let mut entities = Vec::new();
            for part in objects.parts_of(key, before).await? {
                entities.extend(entity(&objects.get(&part).await?));
            }
            entities
        }
        _ => Vec::new(),
    };
    Ok(removed.into_iter().map(|referent| (referent, Fate::Removed)).collect())
}

async fn breakage(
    home_assistant: &dyn HomeAssistant,
    view: &Arc<View>,
    lost: Vec<(Referent, Fate)>,
) -> Option<String> {
    let Ok(broken) = broken_by(view.clone(), home_assistant, lost, |_, _| true).await else {
        return Some("brAIn could not check what that would break.".into());
    };
    let broken: Vec<_> = broken.into_iter().map(|(user, _)| user).collect();
    let more = broken.len().saturating_sub(MAX_NAMED);
    let named = broken.iter().take(MAX_NAMED).map(|it| truncated(on_one_line(it), NAME_BYTES));
    let named: Vec<_> = named.chain((more > 0).then(|| format!("and {more} more"))).collect();
    (!named.is_empty()).then(|| format!("That would break {}.", named.join(", ")))
}
