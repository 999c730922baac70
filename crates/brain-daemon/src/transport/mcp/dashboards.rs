//! Reading, saving and deleting dashboards.

use brain_policy::internal::{Dashboard, list};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::SavedDashboard;
use super::calls::Caller;
use super::results::ToolError;

/// The path of the default dashboard, which Home Assistant does not always list.
const DEFAULT_PATH: &str = "lovelace";

#[derive(Deserialize, Serialize)]
struct Entry {
    #[serde(skip_serializing)]
    id: Option<String>,
    url_path: String,
    title: Option<String>,
    /// `yaml` for one that is kept in a file.
    mode: Option<String>,
}

async fn entries(caller: &Caller) -> Result<Vec<Entry>, ToolError> {
    let listed = caller.command(json!({ "type": "lovelace/dashboards/list" })).await?;
    let mut entries: Vec<Entry> = serde_json::from_value(listed)?;
    if entries.iter().all(|entry| entry.url_path != DEFAULT_PATH) {
        let title = Some("Overview".into());
        entries.insert(0, Entry { id: None, url_path: DEFAULT_PATH.into(), title, mode: None });
    }
    Ok(entries)
}

/// Home Assistant knows the default dashboard by having no path.
fn command(name: &str, url_path: &str) -> serde_json::Map<String, Value> {
    let path = (url_path != DEFAULT_PATH).then_some(("url_path", url_path));
    [("type", name)].into_iter().chain(path).map(|(key, it)| (key.into(), it.into())).collect()
}

async fn config_of(caller: &Caller, url_path: &str) -> Result<Value, ToolError> {
    caller.command(command("lovelace/config", url_path).into()).await
}

pub(super) async fn names(caller: &Caller) -> Result<Value, ToolError> {
    Ok(json!(entries(caller).await?))
}

pub(super) async fn read(
    caller: &Caller,
    url_path: &str,
    view: Option<usize>,
) -> Result<Value, ToolError> {
    let config = config_of(caller, url_path).await?;
    let Some(view) = view else { return Ok(config) };
    let views = list(config.get("views"));
    views.get(view).cloned().ok_or(ToolError::NoSuchView(views.len()))
}

/// Every dashboard that has a configuration. One that Home Assistant generates has none.
pub(super) async fn read_all(caller: &Caller) -> Result<Vec<Dashboard>, ToolError> {
    let mut dashboards = Vec::new();
    for Entry { url_path, title, .. } in entries(caller).await? {
        match config_of(caller, &url_path).await {
            Ok(config) => {
                dashboards.push(Dashboard { url_path, title: title.unwrap_or_default(), config })
            }
            Err(ToolError::HomeAssistant(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(dashboards)
}

pub(super) async fn save(caller: &Caller, saved: SavedDashboard) -> Result<Value, ToolError> {
    let SavedDashboard { url_path, config, view, title } = saved;
    let is_new = entries(caller).await?.iter().all(|entry| entry.url_path != url_path);
    let config = match view {
        None if !config.0.contains_key("views") && !config.0.contains_key("strategy") => {
            return Err(ToolError::Usage(
                "A dashboard needs `views`. To save one view, give its number in `view`.",
            ));
        }
        None => config.0.into(),
        Some(_) if is_new => return Err(ToolError::Usage(NO_SUCH_DASHBOARD)),
        Some(view) => with_view(config_of(caller, &url_path).await?, view, config.0.into())?,
    };
    let mut saving = command("lovelace/config/save", &url_path);
    saving.insert("config".into(), config);
    // Contents that can't be sent must not leave an empty dashboard behind.
    let saving = caller.parse_command(saving.into())?;
    if is_new {
        let title = title.ok_or(ToolError::Usage(NO_SUCH_DASHBOARD))?;
        let kind = "lovelace/dashboards/create";
        caller.command(json!({ "type": kind, "url_path": url_path, "title": title })).await?;
    }
    caller.result_of(saving).await?;
    let views = list(config_of(caller, &url_path).await?.get("views")).len();
    Ok(json!({ "saved": url_path, "views_now": views }))
}

const NO_SUCH_DASHBOARD: &str =
    "There is no such dashboard. To make it, give a title and its whole config, and no view.";

fn with_view(mut config: Value, number: usize, view: Value) -> Result<Value, ToolError> {
    let views = config.get_mut("views").and_then(Value::as_array_mut);
    let views = views.ok_or(ToolError::NoSuchView(0))?;
    let count = views.len();
    match views.get_mut(number) {
        Some(old) => *old = view,
        None if number == count => views.push(view),
        None => return Err(ToolError::NoSuchView(count)),
    }
    Ok(config)
}

pub(super) async fn delete(caller: &Caller, url_path: &str) -> Result<Value, ToolError> {
    let find = async || {
        let found = entries(caller).await?.into_iter().find(|entry| entry.url_path == url_path);
        Ok::<_, ToolError>(found.and_then(|entry| entry.id))
    };
    let id = find().await?.ok_or(ToolError::Usage(
        "There is no such dashboard, or it is the default one or kept in a file. If you asked to \
         delete it before, that has been done.",
    ))?;
    caller.command(json!({ "type": "lovelace/dashboards/delete", "dashboard_id": id })).await?;
    match find().await? {
        Some(_) => Err(ToolError::StillThere),
        None => Ok(json!({ "deleted": url_path })),
    }
}
