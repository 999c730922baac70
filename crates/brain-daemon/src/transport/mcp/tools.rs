//! The tools. Their doc comments are what the model reads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use brain_policy::ApiRequest;
use brain_policy::internal::{call_service_command, shows_area};
use jiff::{SignedDuration, Timestamp};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::ContentBlock;
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::arguments::{
    Call, Entities, History, Label, Logbook, Logs, Move, One, Proposed, Rename, Search, Services,
    Traces,
};
use super::calls::Caller;
use super::find;
use super::results::{ToolError, marked};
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

fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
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
    #[tool(annotations(read_only_hint = true))]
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
        Ok(format!("{} of {all} matches. {}", found.len(), marked(found.into())))
    }

    /// The current state and attributes of some entities.
    #[tool(annotations(read_only_hint = true))]
    async fn get_states(
        &self,
        Parameters(Entities { entity_ids }): Parameters<Entities>,
    ) -> Result<String, ToolError> {
        if entity_ids.len() > MAX_STATES {
            return Err(ToolError::TooManyEntities(MAX_STATES));
        }
        let mut states = Vec::new();
        for id in entity_ids {
            states.push(
                match self.caller.get_if_there(&format!("/api/states/{}", segment(&id))).await? {
                    Some(state) => only(
                        serde_json::from_str(&state)?,
                        &["entity_id", "state", "attributes", "last_changed"],
                    ),
                    None => json!({ "entity_id": id, "error": "There is no such entity." }),
                },
            );
        }
        Ok(marked(states.into()))
    }

    /// Each state that an entity has had, with its time, oldest first.
    #[tool(annotations(read_only_hint = true))]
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
    #[tool(annotations(read_only_hint = true))]
    async fn get_logbook(
        &self,
        Parameters(Logbook { entity_id, hours }): Parameters<Logbook>,
    ) -> Result<String, ToolError> {
        let entity = entity_id.map(|id| format!("&entity={}", segment(&id))).unwrap_or_default();
        let path = format!("/api/logbook/{}?end_time={}{entity}", since(hours), Timestamp::now());
        Ok(marked(self.caller.get_json(&path).await?))
    }

    /// Home Assistant's recent warnings and errors, oldest first.
    #[tool(annotations(read_only_hint = true))]
    async fn get_logs(
        &self,
        Parameters(Logs { containing }): Parameters<Logs>,
    ) -> Result<String, ToolError> {
        let wanted = containing.unwrap_or_default().to_lowercase();
        let logs = self.caller.command(json!({ "type": "system_log/list" })).await?;
        let entries = logs.as_array().into_iter().flatten().rev();
        Ok(marked(
            entries
                .filter(|entry| entry.to_string().to_lowercase().contains(&wanted))
                .cloned()
                .collect(),
        ))
    }

    /// The last few runs of an automation or a script, or each step of one run.
    #[tool(annotations(read_only_hint = true))]
    async fn get_traces(
        &self,
        Parameters(Traces { entity_id, run_id }): Parameters<Traces>,
    ) -> Result<String, ToolError> {
        let (domain, item_id) = self.routine(&entity_id, &["automation", "script"]).await?;
        let command = match run_id {
            Some(run_id) => {
                json!({ "type": "trace/get", "domain": domain, "item_id": item_id, "run_id": run_id })
            }
            None => json!({ "type": "trace/list", "domain": domain, "item_id": item_id }),
        };
        self.caller.command(command).await.map(marked)
    }

    /// The configuration of an automation, a script or a scene. Codes and webhook ids are blanked.
    #[tool(annotations(read_only_hint = true))]
    async fn get_config(
        &self,
        Parameters(One { entity_id }): Parameters<One>,
    ) -> Result<String, ToolError> {
        let config = match entity_id.split_once('.') {
            Some((domain @ ("automation" | "script"), _)) => {
                self.caller
                    .command(json!({ "type": format!("{domain}/config"), "entity_id": entity_id }))
                    .await?
            }
            _ => {
                let (_, key) = self.routine(&entity_id, &["automation", "script", "scene"]).await?;
                let path = format!("/api/config/scene/config/{}", segment(&key));
                json!({ "config": self.caller.get_json(&path).await? })
            }
        };
        Ok(marked(config))
    }

    /// The services of one domain with their fields, or the names of all services.
    #[tool(annotations(read_only_hint = true))]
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
    #[tool(annotations(read_only_hint = true))]
    async fn look(
        &self,
        Parameters(One { entity_id }): Parameters<One>,
    ) -> Result<ContentBlock, ToolError> {
        let picture = take_picture(&self.caller.client, &self.caller.principal, &entity_id).await?;
        Ok(ContentBlock::image(picture.base64, picture.kind))
    }

    /// Call a Home Assistant service. Name entities by id: a room, floor or label as the target may
    /// be refused. The gate allows the call, refuses it, or holds it on a card for the owner.
    #[tool]
    async fn call_service(&self, Parameters(call): Parameters<Call>) -> Result<String, ToolError> {
        self.caller.call_service(self.request_for(call)?).await.map(marked)
    }

    /// What the gate would answer to call_service (allow, ask or deny), why, and everything the call
    /// would reach through scripts, scenes and automations. Acts on nothing and asks nobody.
    #[tool(annotations(read_only_hint = true))]
    async fn dry_run(&self, Parameters(call): Parameters<Call>) -> Result<String, ToolError> {
        let Caller { client, principal, .. } = &self.caller;
        Ok(marked(client.authorizer.dry_run(principal, self.request_for(call)?).await?))
    }

    /// Put a change before the owner as exact steps, to apply with a press and undo with another. It
    /// changes nothing itself. Prefer it for a new automation or scene. Call it again to correct it.
    #[tool]
    async fn propose_change(
        &self,
        Parameters(Proposed { title, steps }): Parameters<Proposed>,
    ) -> Result<String, ToolError> {
        let steps = steps.into_iter().map(Into::into).collect();
        Ok(marked(self.fixes.proposals.propose(&self.caller.principal, &title, steps).await?))
    }

    /// Change an entity's name, its id, or both. It may need the owner's yes.
    #[tool]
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
    #[tool]
    async fn move_to_room(
        &self,
        Parameters(Move { entity_id, room }): Parameters<Move>,
    ) -> Result<String, ToolError> {
        let view = self.house.fresh_view().await?;
        let area = find::place("room", view.gate.house().areas(), &room)?;
        self.update(&entity_id, vec![("area_id", area.into())]).await
    }

    /// Put labels on an entity or take them off, keeping its others. It may need the owner's yes.
    #[tool]
    async fn label_entity(
        &self,
        Parameters(Label { entity_id, add, remove }): Parameters<Label>,
    ) -> Result<String, ToolError> {
        let view = self.house.fresh_view().await?;
        let house = view.gate.house();
        let ids = |names: &[String]| -> Result<Vec<&str>, ToolError> {
            names.iter().map(|name| find::place("label", house.labels(), name)).collect()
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

    /// Its domain, and the key that traces and editors know it by.
    async fn routine(
        &self,
        entity_id: &str,
        domains: &[&str],
    ) -> Result<(String, String), ToolError> {
        let view = self.house.fresh_view().await?;
        let entity =
            view.gate.house().entity(entity_id).filter(|it| domains.contains(&it.domain()));
        entity.and_then(|it| Some((it.domain().into(), it.unique_id.clone()?))).ok_or_else(|| {
            ToolError::NoSuchRoutine { kinds: domains.join(" or "), entity_id: entity_id.into() }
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
