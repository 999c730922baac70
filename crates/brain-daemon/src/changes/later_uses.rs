//! What has come to use a thing that an undo would delete or rename.

use std::sync::Arc;

use brain_haclient::ClientError;
use brain_haconfig::internal::is_same_entity;
use brain_policy::Entity;
use brain_policy::internal::{Fate, Referent, User};
use serde_json::Value;

use super::object_undo::ObjectUndo;
use super::objects::{Key, Kind};
use crate::base::HomeAssistant;
use crate::house::{View, broken_by};

/// Whether an undo with these changes takes any id away.
pub(super) fn takes_ids_away(objects: &ObjectUndo, redefined: &[Entity]) -> bool {
    objects.versions().any(|(key, now, wanted)| lost_with(key, now, wanted).is_some())
        || redefined.iter().any(|entity| entity.config.is_none())
}

fn lost_with(key: &Key, now: &Value, wanted: &Value) -> Option<(Referent, Fate)> {
    let id = key.id.clone();
    let referent = match key.kind {
        Kind::Entity if now.get("entity_id") != wanted.get("entity_id") => {
            Referent::Entity(now.get("entity_id")?.as_str()?.into())
        }
        Kind::Area if wanted.is_null() => Referent::Area(id),
        Kind::Floor if wanted.is_null() => Referent::Floor(id),
        Kind::Label if wanted.is_null() => Referent::Label(id),
        _ => return None,
    };
    Some((referent, if wanted.is_null() { Fate::Removed } else { Fate::Renamed }))
}

/// Whether `key` is where `user` is defined.
fn defines(key: &Key, user: User<'_>) -> bool {
    match (&key.kind, user) {
        (Kind::DashboardConfig, User::Dashboard(dashboard)) => dashboard.url_path == key.id,
        (Kind::FormHelper, User::Entity(it)) => it.config_entry_id.as_ref() == Some(&key.id),
        (Kind::Saved(domain), User::Entity(it)) => {
            it.domain() == domain && it.unique_id.as_ref() == Some(&key.id)
        }
        _ => false,
    }
}

fn mentions(config: &Value, id: &str) -> bool {
    let is_in_id = |letter: char| letter.is_alphanumeric() || letter == '_';
    let text = config.to_string();
    let mut parts = text.split(id).peekable();
    while let Some((before, after)) = parts.next().zip(parts.peek()) {
        if !before.ends_with(is_in_id) && !after.starts_with(is_in_id) {
            return true;
        }
    }
    false
}

/// Each thing that would be left naming an id which the undo takes away, in words for the owner.
pub(super) async fn later_uses(
    view: Arc<View>,
    home_assistant: &dyn HomeAssistant,
    objects: &ObjectUndo,
    redefined: &[Entity],
) -> Result<Vec<String>, ClientError> {
    let mut lost: Vec<_> =
        objects.versions().filter_map(|(key, now, wanted)| lost_with(key, now, wanted)).collect();
    let gone =
        view.gate.house().entities().filter(|live| {
            redefined.iter().any(|it| it.config.is_none() && is_same_entity(it, live))
        });
    lost.extend(gone.map(|it| (Referent::Entity(it.entity_id.clone()), Fate::Removed)));
    // An id that another entity gets in the same undo still names something.
    let is_given = |id: &str| {
        objects.versions().any(|(.., it)| it.get("entity_id").is_some_and(|own| own == id))
    };
    lost.retain(|(referent, _)| !is_given(referent.id()));

    let redefined = redefined.to_vec();
    let planned: Vec<_> =
        objects.versions().map(|(key, _, it)| (key.clone(), it.clone())).collect();
    let still_uses = move |user: User<'_>, id: &str| {
        let in_yaml =
            redefined.iter().find(|it| user.entity().is_some_and(|own| is_same_entity(it, own)));
        match (in_yaml, planned.iter().find(|(key, _)| defines(key, user))) {
            (Some(entity), _) => entity.config.as_ref().is_some_and(|it| mentions(it, id)),
            (_, Some((_, wanted))) => mentions(wanted, id),
            _ => true,
        }
    };
    let broken = broken_by(view, home_assistant, lost, still_uses).await?;
    Ok(broken.into_iter().map(|(user, id)| format!("{user}, which uses {id},")).collect())
}
