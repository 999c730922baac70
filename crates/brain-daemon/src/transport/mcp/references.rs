//! What refers to an entity, an action, a place or a device.

use brain_policy::internal::{Dashboard, Fate, References, Referent, User};
use serde_json::{Value, json};

use super::calls::Caller;
use super::results::ToolError;
use super::{dashboards, find};
use crate::base::run_blocking;

pub(super) async fn users_of(caller: &Caller, id: &str) -> Result<Value, ToolError> {
    // This is a read of the whole house, so the gate refuses a caller that sees only a part.
    let dashboards = dashboards::read_all(caller).await?;
    let referents = referents(caller, id).await?;
    let view = caller.fresh_view().await?;
    let finding = run_blocking(move || {
        let references = References::new(view.gate.house(), &dashboards);
        let mut users = Vec::new();
        for user in referents.iter().flat_map(|it| references.broken_by(it, Fate::Removed)) {
            let described = described(user);
            // An integration's settings are many users with one name.
            if !users.contains(&described) {
                users.push(described);
            }
        }
        users
    });
    caller.blanked(finding.await.into()).await
}

/// All that `id` may stand for. What is gone counts too, and what the caller is not shown does not.
async fn referents(caller: &Caller, id: &str) -> Result<Vec<Referent>, ToolError> {
    let lower = id.trim().to_lowercase();
    if caller.blanked(json!({ "entity_id": lower })).await?.get("entity_id").is_none() {
        return Ok(Vec::new());
    }
    if lower.contains('.') && !lower.contains(' ') {
        return Ok(vec![Referent::Entity(lower.clone()), Referent::Action(lower)]);
    }
    let mut all = vec![Referent::Device(lower)];
    let kinds = [Referent::Area, Referent::Floor, Referent::Label];
    for (registry, referent) in ["area", "floor", "label"].into_iter().zip(kinds) {
        let places = caller.places(registry).await?;
        all.push(referent(find::place(registry, &places, id).unwrap_or(id).into()));
    }
    Ok(all)
}

fn described(user: User<'_>) -> Value {
    let what = user.in_words();
    match user {
        User::Dashboard(Dashboard { url_path, .. }) => {
            json!({ "what": what, "url_path": url_path })
        }
        User::Entity(entity) if entity.stateless => json!({ "what": what }),
        User::Entity(entity) => json!({ "what": what, "entity_id": entity.entity_id }),
    }
}
