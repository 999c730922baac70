//! The tools. Their doc comments are what the model reads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use brain_policy::ApiRequest;
use brain_policy::internal::{call_service_command, shows_area};
use jiff::{SignedDuration, Timestamp};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::ContentBlock;
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::arguments::{
    Call, Check, Deleted, Entities, History, Label, Logbook, Logs, Move, One, Proposed, Referred,
    Rename, Saved, SavedDashboard, Search, Services, Template, Traces, WhichDashboard,
};
use super::calls::{Caller, segment};
use super::results::{ToolError, marked};
use super::{configs, dashboards, find, logs, references};
use crate::base::{Principal, run_blocking};
use crate::features::{Fixes, take_picture};
use crate::forward::GatedClient;
use crate::house::LiveHouse;
use crate::sessions::HouseTools;

const MAX_FOUND: usize = 50;
const MAX_STATES: usize = 50;

/// What the tools work with.
#[derive(Clone)]
pub(crate) struct ToolParts {
    pub(crate) client: GatedClient,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) fixes: Arc<Fixes>,
}

/// The tools, in the hands of one principal.
pub(super) struct Tools {
    caller: Caller,
    house: Arc<LiveHouse>,
    fixes: Arc<Fixes>,
}

#[async_trait]
impl HouseTools for ToolParts {
    fn only_reads(&self, tool: &str) -> bool {
        let router = Tools::tool_router();
        router.get(tool).and_then(|tool| tool.annotations.as_ref()?.read_only_hint) == Some(true)
    }

    /// Rehearses the call: its reads are made, and its first change is noted in place of being sent.
    async fn change_asked_by(
        &self,
        principal: &Arc<Principal>,
        tool: &str,
        arguments: &Value,
    ) -> Option<ApiRequest> {
        let mut tools = Tools::new(self, principal.clone());
        tools.caller.rehearsed = Some(Mutex::default());
        tools.call_acting(tool, arguments).await;
        tools.caller.rehearsed?.into_inner().ok()?
    }
}

fn since(hours: Option<u16>) -> String {
    let back = SignedDuration::from_hours(hours.unwrap_or(24).into());
    Timestamp::now().saturating_sub(back).unwrap_or_default().to_string()
}

fn only(mut object: Value, keys: &[&str]) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, _| keys.contains(&key.as_str()));
    }
    object
}

#[tool_router(vis = "pub(super)")]
impl Tools {
    /// Find entities by words, domain or room. Returns each one's id, name, state and room.
    #[tool(annotations(title = "Find entities", read_only_hint = true, open_world_hint = false))]
    async fn find_entities(
        &self,
        Parameters(search): Parameters<Search>,
    ) -> Result<String, ToolError> {
        let states = self.caller.get("/api/states").await?;
        let view = self.house.fresh_view().await?;
        let Search { query, domain, room, limit } = search;
        let blanker = view.blanker_for(&self.caller.principal);
        let finding = run_blocking(move || {
            let words = query.unwrap_or_default();
            let mut rooms = view.gate.house().areas().to_vec();
            rooms.retain(|room| shows_area(&blanker, &room.id));
            room.as_deref().map(|room| find::place("room", &rooms, room)).transpose()?;
            find::entities(view.gate.house(), &states, &words, domain.as_deref(), room.as_deref())
        });
        let mut found = finding.await?;
        let all = found.len();
        found.truncate(limit.unwrap_or(MAX_FOUND));
        Ok(format!(
            "{} of {all} matches. {}",
            found.len(),
            marked(self.caller.blanked(found.into()).await?)
        ))
    }

    /// The current state and attributes of some entities.
    #[tool(annotations(title = "Get states", read_only_hint = true, open_world_hint = false))]
    async fn get_states(
        &self,
        Parameters(Entities { entity_ids }): Parameters<Entities>,
    ) -> Result<String, ToolError> {
        if entity_ids.len() > MAX_STATES {
            return Err(ToolError::TooManyEntities(MAX_STATES));
        }
        let mut states = Vec::new();
        for id in entity_ids {
            states.push(match self.caller.state(&id).await? {
                Some(state) => only(state, &["entity_id", "state", "attributes", "last_changed"]),
                None => json!({ "entity_id": id, "error": "There is no such entity." }),
            });
        }
        Ok(marked(states.into()))
    }

    /// Each state that an entity has had, with its time, oldest first.
    #[tool(annotations(title = "Get history", read_only_hint = true, open_world_hint = false))]
    async fn get_history(
        &self,
        Parameters(History { entity_id, hours }): Parameters<History>,
    ) -> Result<String, ToolError> {
        let start = since(hours);
        let end = Timestamp::now();
        let id = segment(&entity_id);
        let query = format!("filter_entity_id={id}&end_time={end}&minimal_response&no_attributes");
        let mut history =
            self.caller.get_json(&format!("/api/history/period/{start}?{query}")).await?;
        let states = history.get_mut(0).and_then(Value::as_array_mut).map(std::mem::take);
        Ok(marked(
            states
                .into_iter()
                .flatten()
                .map(|state| only(state, &["state", "last_changed"]))
                .collect(),
        ))
    }

    /// What happened and what caused it, oldest first.
    #[tool(annotations(title = "Get the logbook", read_only_hint = true, open_world_hint = false))]
    async fn get_logbook(
        &self,
        Parameters(Logbook { entity_id, hours }): Parameters<Logbook>,
    ) -> Result<String, ToolError> {
        let entity = entity_id.map(|id| format!("&entity={}", segment(&id))).unwrap_or_default();
        let path = format!("/api/logbook/{}?end_time={}{entity}", since(hours), Timestamp::now());
        Ok(marked(self.caller.get_json(&path).await?))
    }

    /// Home Assistant's recent warnings and errors, or with `full` its whole log. Oldest first.
    #[tool(annotations(title = "Get the log", read_only_hint = true, open_world_hint = false))]
    async fn get_logs(&self, Parameters(wanted): Parameters<Logs>) -> Result<String, ToolError> {
        logs::read(&self.caller, wanted).await.map(marked)
    }

    /// The last few runs of an automation or a script, or each step of one run.
    #[tool(annotations(title = "Get traces", read_only_hint = true, open_world_hint = false))]
    async fn get_traces(
        &self,
        Parameters(Traces { entity_id, run_id }): Parameters<Traces>,
    ) -> Result<String, ToolError> {
        let (domain, item_id) = self.routine(&entity_id).await?;
        let command = match run_id {
            Some(run_id) => {
                json!({ "type": "trace/get", "domain": domain, "item_id": item_id, "run_id": run_id })
            }
            None => json!({ "type": "trace/list", "domain": domain, "item_id": item_id }),
        };
        self.caller.command(command).await.map(marked)
    }

    /// The configuration of an automation, a script, a scene or a helper. Codes and webhook ids are
    /// blanked.
    #[tool(annotations(
        title = "Get a configuration",
        read_only_hint = true,
        open_world_hint = false
    ))]
    async fn get_config(
        &self,
        Parameters(One { entity_id }): Parameters<One>,
    ) -> Result<String, ToolError> {
        configs::read(&self.caller, &entity_id).await.map(marked)
    }

    /// The list of dashboards, or the views and cards of one.
    #[tool(annotations(title = "Get a dashboard", read_only_hint = true, open_world_hint = false))]
    async fn get_dashboard(
        &self,
        Parameters(WhichDashboard { url_path, view }): Parameters<WhichDashboard>,
    ) -> Result<String, ToolError> {
        Ok(marked(match url_path {
            Some(url_path) => dashboards::read(&self.caller, &url_path, view).await?,
            None => dashboards::names(&self.caller).await?,
        }))
    }

    /// The automations, scripts, scenes, helpers, dashboards and other settings that name something.
    /// Use it before renaming or deleting.
    #[tool(annotations(title = "Find references", read_only_hint = true, open_world_hint = false))]
    async fn find_references(
        &self,
        Parameters(Referred { id }): Parameters<Referred>,
    ) -> Result<String, ToolError> {
        references::users_of(&self.caller, &id).await.map(marked)
    }

    /// The text that a template gives now, or its error.
    #[tool(annotations(
        title = "Render a template",
        read_only_hint = true,
        open_world_hint = false
    ))]
    async fn render_template(
        &self,
        Parameters(Template { template, variables }): Parameters<Template>,
    ) -> Result<String, ToolError> {
        let variables = variables.map(|it| it.0).unwrap_or_default();
        let body = json!({ "template": template, "variables": variables });
        Ok(marked(self.caller.post_for_text("/api/template", &body).await?.into()))
    }

    /// Have Home Assistant check its YAML files, or an automation or a script before it is saved.
    /// Nothing is loaded.
    #[tool(annotations(
        title = "Check the configuration",
        read_only_hint = true,
        open_world_hint = false
    ))]
    async fn check_config(
        &self,
        Parameters(Check { config }): Parameters<Check>,
    ) -> Result<String, ToolError> {
        Ok(marked(match config {
            Some(config) => configs::validate(&self.caller, &config.0).await?,
            None => self.caller.post("/api/config/core/check_config", &Value::Null).await?,
        }))
    }

    /// The services of one domain with their fields, or the names of all services.
    #[tool(annotations(title = "List services", read_only_hint = true, open_world_hint = false))]
    async fn list_services(
        &self,
        Parameters(Services { domain }): Parameters<Services>,
    ) -> Result<String, ToolError> {
        #[derive(Deserialize)]
        struct Domain<'a> {
            domain: String,
            #[serde(borrow)]
            services: HashMap<String, &'a RawValue>,
        }
        let text = self.caller.get("/api/services").await?;
        let all: Vec<Domain<'_>> = serde_json::from_str(&text).unwrap_or_default();
        let mut listed: Value = match domain {
            Some(wanted) => match all.iter().find(|each| each.domain == wanted) {
                Some(found) => json!(found.services),
                None => {
                    return Err(ToolError::Usage(
                        "There is no such domain. Leave it out to list them all.",
                    ));
                }
            },
            None => all
                .iter()
                .map(|each| (&each.domain, each.services.keys().cloned().collect::<Value>()))
                .collect(),
        };
        listed.sort_all_objects();
        Ok(marked(listed))
    }

    /// One still picture from a camera. Use it only when the picture itself is needed: outside a chat,
    /// looks are few, and only through the cameras that the owner has ticked.
    #[tool(annotations(
        title = "Look through a camera",
        read_only_hint = true,
        open_world_hint = false
    ))]
    async fn look(
        &self,
        Parameters(One { entity_id }): Parameters<One>,
    ) -> Result<ContentBlock, ToolError> {
        let picture = take_picture(&self.caller.client, &self.caller.principal, &entity_id).await?;
        Ok(ContentBlock::image(picture.base64, picture.kind))
    }

    /// Call a Home Assistant service. Name entities by id: a room, floor or label as the target may
    /// be refused. The gate allows the call, refuses it, or holds it on a card for the owner.
    #[tool(annotations(
        title = "Call a service",
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = false,
        open_world_hint = true
    ))]
    async fn call_service(&self, Parameters(call): Parameters<Call>) -> Result<String, ToolError> {
        self.caller.call_service(self.request_for(call)?).await.map(marked)
    }

    /// What the gate would answer to call_service (allow, ask or deny), why, and everything the call
    /// would reach through scripts, scenes and automations. Acts on nothing and asks nobody.
    #[tool(annotations(
        title = "Try a call on the gate",
        read_only_hint = true,
        open_world_hint = false
    ))]
    async fn dry_run(&self, Parameters(call): Parameters<Call>) -> Result<String, ToolError> {
        let Caller { client, principal, .. } = &self.caller;
        Ok(marked(client.authorizer.dry_run(principal, self.request_for(call)?).await?))
    }

    /// Put a change before the owner as exact steps, to apply with a press and undo with another. It
    /// changes nothing itself. Prefer it for a new automation or scene. Call it again to correct it.
    #[tool(annotations(
        title = "Propose a change",
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = false,
        open_world_hint = false
    ))]
    async fn propose_change(
        &self,
        Parameters(Proposed { title, steps }): Parameters<Proposed>,
    ) -> Result<String, ToolError> {
        let steps = steps.into_iter().map(Into::into).collect();
        Ok(marked(self.fixes.proposals.propose(&self.caller.principal, &title, steps).await?))
    }

    /// Make an automation, a script, a scene or a helper, or replace the whole configuration of one.
    /// It is loaded at once, and the owner can undo it. It may need the owner's yes.
    #[tool(annotations(
        title = "Save a configuration",
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = false,
        open_world_hint = false
    ))]
    async fn save_config(&self, Parameters(saved): Parameters<Saved>) -> Result<String, ToolError> {
        let Saved { entity_id, domain, config } = saved;
        Ok(marked(match (entity_id, domain) {
            (Some(entity_id), _) => configs::update(&self.caller, &entity_id, config.0).await?,
            (None, Some(domain)) => configs::create(&self.caller, &domain, config.0).await?,
            (None, None) => {
                return Err(ToolError::Usage("Give an entity_id to change, or a domain to make."));
            }
        }))
    }

    /// Make a dashboard, or replace all of one or one of its views. The owner can undo it. It may need
    /// the owner's yes.
    #[tool(annotations(
        title = "Save a dashboard",
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn save_dashboard(
        &self,
        Parameters(saved): Parameters<SavedDashboard>,
    ) -> Result<String, ToolError> {
        dashboards::save(&self.caller, saved).await.map(marked)
    }

    /// Delete an automation, a script, a scene, a helper or a dashboard. The owner can undo it. It may
    /// need the owner's yes.
    #[tool(annotations(
        title = "Delete a configuration",
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn delete_config(
        &self,
        Parameters(Deleted { entity_id, url_path }): Parameters<Deleted>,
    ) -> Result<String, ToolError> {
        Ok(marked(match (entity_id, url_path) {
            (Some(entity_id), None) => configs::delete(&self.caller, &entity_id).await?,
            (None, Some(url_path)) => dashboards::delete(&self.caller, &url_path).await?,
            _ => return Err(ToolError::Usage("Give either an entity_id or a url_path.")),
        }))
    }

    /// Change an entity's name, its id, or both. It may need the owner's yes.
    #[tool(annotations(
        title = "Rename an entity",
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn rename_entity(
        &self,
        Parameters(rename): Parameters<Rename>,
    ) -> Result<String, ToolError> {
        let given = [("name", rename.name), ("new_entity_id", rename.new_entity_id)];
        let changes: Vec<_> =
            given.into_iter().filter_map(|(key, value)| Some((key, value?.into()))).collect();
        if changes.is_empty() {
            return Err(ToolError::Usage("Give a name, a new_entity_id, or both."));
        }
        self.update(&rename.entity_id, changes).await
    }

    /// Put an entity in a room. It may need the owner's yes.
    #[tool(annotations(
        title = "Move to a room",
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn move_to_room(
        &self,
        Parameters(Move { entity_id, room }): Parameters<Move>,
    ) -> Result<String, ToolError> {
        let rooms = self.caller.places("area").await?;
        let area = find::place("room", &rooms, &room)?;
        self.update(&entity_id, vec![("area_id", area.into())]).await
    }

    /// Put labels on an entity or take them off, keeping its others. It may need the owner's yes.
    #[tool(annotations(
        title = "Label an entity",
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn label_entity(
        &self,
        Parameters(Label { entity_id, add, remove }): Parameters<Label>,
    ) -> Result<String, ToolError> {
        let known = self.caller.places("label").await?;
        let view = self.house.fresh_view().await?;
        let house = view.gate.house();
        let ids = |names: &[String]| -> Result<Vec<&str>, ToolError> {
            names.iter().map(|name| find::place("label", &known, name)).collect()
        };
        let mut labels = ids(&add)?;
        let removed = ids(&remove)?;
        labels
            .extend(house.entity(&entity_id).iter().flat_map(|it| &it.labels).map(String::as_str));
        labels.retain(|label| !removed.contains(label));
        labels.sort_unstable();
        labels.dedup();
        self.update(&entity_id, vec![("labels", labels.into())]).await
    }
}

impl Tools {
    pub(super) fn new(parts: &ToolParts, principal: Arc<Principal>) -> Self {
        let ToolParts { client, house, fixes } = parts.clone();
        Self { caller: Caller { client, principal, rehearsed: None }, house, fixes }
    }

    /// Calls a tool that makes a change. `None` for any other, or for arguments that don't fit.
    async fn call_acting(&self, tool: &str, given: &Value) -> Option<Result<String, ToolError>> {
        fn read<'a, T: Deserialize<'a>>(given: &'a Value) -> Option<Parameters<T>> {
            T::deserialize(given).ok().map(Parameters)
        }
        Some(match tool {
            "call_service" => self.call_service(read(given)?).await,
            "rename_entity" => self.rename_entity(read(given)?).await,
            "move_to_room" => self.move_to_room(read(given)?).await,
            "label_entity" => self.label_entity(read(given)?).await,
            "save_config" => self.save_config(read(given)?).await,
            "save_dashboard" => self.save_dashboard(read(given)?).await,
            "delete_config" => self.delete_config(read(given)?).await,
            _ => return None,
        })
    }

    fn request_for(&self, mut call: Call) -> Result<ApiRequest, ToolError> {
        if !call.entity_ids.is_empty()
            && call.data.insert("entity_id".into(), call.entity_ids.into()).is_some()
        {
            return Err(ToolError::Usage(
                "Give the entities in entity_ids or in data, not in both.",
            ));
        }
        let mut command = call_service_command(&call.service, call.data.into());
        command.insert("return_response".into(), call.return_response.into());
        self.caller.parse_command(command.into())
    }

    /// The domain of an automation or a script, and the key that traces know it by.
    async fn routine(&self, entity_id: &str) -> Result<(String, String), ToolError> {
        let entity = self.caller.entity(entity_id).await?;
        let entity = entity.filter(|it| matches!(it.domain(), "automation" | "script"));
        entity.and_then(|it| Some((it.domain().into(), it.unique_id?))).ok_or_else(|| {
            let kinds = "automation or script".into();
            ToolError::NoSuchRoutine { kinds, entity_id: entity_id.into() }
        })
    }

    async fn update(
        &self,
        entity_id: &str,
        changes: Vec<(&str, Value)>,
    ) -> Result<String, ToolError> {
        let start =
            [("type", "config/entity_registry/update".into()), ("entity_id", entity_id.into())];
        let mut updated = self.caller.command(start.into_iter().chain(changes).collect()).await?;
        let entry = updated.get_mut("entity_entry").map(Value::take).unwrap_or_default();
        Ok(marked(only(entry, &["entity_id", "name", "area_id", "labels"])))
    }
}
