//! What refers to something, in the house and on its dashboards.

use std::sync::Arc;

use brain_haclient::ClientError;
use brain_policy::internal::{Dashboard, Fate, References, Referent, User, list};
use serde_json::{Value, json};

use super::view::View;
use crate::base::{HomeAssistant, run_blocking};

/// The path of the default dashboard, which older versions of Home Assistant do not list.
const DEFAULT_PATH: &str = "lovelace";

/// What would no longer find one of the things that are `lost`, each with the id that it uses. Each is
/// in words for the owner, such as `the automation “Hall on” (automation.hall_on)`. `counts` can
/// leave out a user of an id.
pub(crate) async fn broken_by(
    view: Arc<View>,
    home_assistant: &dyn HomeAssistant,
    lost: Vec<(Referent, Fate)>,
    counts: impl Fn(User<'_>, &str) -> bool + Send + 'static,
) -> Result<Vec<(String, String)>, ClientError> {
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    let dashboards = read_dashboards(home_assistant).await?;
    let finding = run_blocking(move || {
        let references = References::new(view.gate.house(), &dashboards);
        let mut all: Vec<(String, String)> = Vec::new();
        for (referent, fate) in &lost {
            let users = references.broken_by(referent, *fate).into_iter();
            for user in users.filter(|user| counts(*user, referent.id())) {
                let mut words = user.in_words();
                if let Some(entity) = user.entity().filter(|it| !it.stateless && it.name.is_some())
                {
                    words += &format!(" ({})", entity.entity_id);
                }
                // An integration's settings are many users with one name.
                if all.iter().all(|(listed, _)| *listed != words) {
                    all.push((words, referent.id().into()));
                }
            }
        }
        all
    });
    Ok(finding.await)
}

/// Every dashboard that has a configuration. One that Home Assistant generates has none.
pub(crate) async fn read_dashboards(
    home_assistant: &dyn HomeAssistant,
) -> Result<Vec<Dashboard>, ClientError> {
    let mut connection = home_assistant.connect().await?;
    let listing = connection.command(json!({ "type": "lovelace/dashboards/list" })).await;
    let listing = unless_refused(listing)?;
    let text = |entry: &Value, key| entry.get(key).and_then(Value::as_str).map(str::to_owned);
    let mut entries: Vec<_> =
        list(listing.as_ref()).iter().map(|it| (text(it, "url_path"), text(it, "title"))).collect();
    if entries.iter().all(|(path, _)| path.as_ref().is_some_and(|path| path != DEFAULT_PATH)) {
        entries.insert(0, (None, None));
    }
    let mut dashboards = Vec::new();
    for (url_path, title) in entries {
        let command = json!({ "type": "lovelace/config", "url_path": url_path });
        let config = unless_refused(connection.command(command).await)?;
        dashboards.extend(config.map(|config| Dashboard {
            url_path: url_path.unwrap_or_else(|| DEFAULT_PATH.into()),
            title: title.unwrap_or_else(|| "Overview".into()),
            config,
        }));
    }
    Ok(dashboards)
}

/// `None` if Home Assistant answered with an error. No answer at all is a failure.
fn unless_refused(answer: Result<Value, ClientError>) -> Result<Option<Value>, ClientError> {
    match answer {
        Err(ClientError::Command { .. }) => Ok(None),
        answer => answer.map(Some),
    }
}
