//! The same protected list and the same ten rules, as Cedar policies over single entities.

use std::collections::HashMap;

use cedar_policy::{Authorizer, Context, Decision, Entities, EntityUid, PolicySet, Request};
use serde_json::{Value, json};

use crate::house::Generated;
use crate::{Call, MINUTE, Outcome};

const POLICIES: &str = r#"
permit(principal, action, resource);
forbid(principal, action, resource in Group::"protected");
forbid(principal, action, resource in Group::"climate") when { context has temperature && context.temperature > 23 };
forbid(principal, action, resource in Group::"climate") when { context has temperature && context.temperature < 12 };
forbid(principal, action == Action::"open_cover", resource in Group::"garage") when { context.minute >= 1320 || context.minute < 360 };
forbid(principal, action == Action::"unlock", resource in Group::"lock") when { context.minute >= 1380 || context.minute < 360 };
forbid(principal, action, resource in Group::"light") when { context has brightness_pct && context.brightness_pct > 80 && (context.minute >= 1260 || context.minute < 360) };
forbid(principal, action == Action::"turn_on", resource in Group::"fan") when { context.minute < 360 };
forbid(principal, action, resource in Group::"media_player") when { context has volume && context.volume > 60 };
forbid(principal, action == Action::"close_valve", resource in Group::"valve");
forbid(principal, action == Action::"turn_off", resource in Group::"switch") when { resource in Group::"area_1" };
forbid(principal, action == Action::"turn_on", resource in Group::"light") when { resource in Group::"area_2" && context.day >= 5 };
"#;

pub struct Cedar {
    authorizer: Authorizer,
    policies: PolicySet,
    entities: Entities,
}

impl Cedar {
    pub fn new(house: &Generated) -> Outcome<Self> {
        let inventory = &house.inventory;
        let device_areas: HashMap<_, _> = inventory
            .devices
            .iter()
            .map(|device| (&device.id, device.area_id.as_deref()))
            .collect();
        let entities = inventory.entities.iter().map(|entity| {
            let is_listed = |pattern: &String| pattern.strip_suffix('*').map_or(*pattern == entity.entity_id, |start| entity.entity_id.starts_with(start));
            let area = entity.area_id.as_deref().or_else(|| device_areas.get(entity.device_id.as_ref()?).copied()?);
            let groups = [Some(entity.domain()), area, entity.device_class.as_deref(), house.protected.iter().any(is_listed).then_some("protected")];
            let parents: Vec<_> = groups.into_iter().flatten().map(|id| json!({"type": "Group", "id": id})).collect();
            json!({"uid": {"type": "Entity", "id": entity.entity_id}, "attrs": {}, "parents": parents})
        });
        let entities = Entities::from_json_value(entities.collect(), None)?;
        Ok(Self { authorizer: Authorizer::new(), policies: POLICIES.parse()?, entities })
    }

    pub fn request(call: &Call) -> Outcome<Request> {
        let uid = |kind: &str, id: &str| {
            format!("{kind}::\"{id}\"").parse::<EntityUid>().map_err(|error| error.to_string())
        };
        let mut context: Value = call.data.clone();
        (context["minute"], context["day"]) = (MINUTE.into(), 4.into());
        let context = Context::from_json_value(context, None)?;
        Ok(Request::new(
            uid("Agent", "a")?,
            uid("Action", call.service)?,
            uid("Entity", &call.entity_id)?,
            context,
            None,
        )?)
    }

    pub fn allows(&self, request: &Request) -> bool {
        self.authorizer.is_authorized(request, &self.policies, &self.entities).decision()
            == Decision::Allow
    }
}
