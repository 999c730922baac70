//! Making the tripwire, and raising the alarm when it is tried.

use std::sync::Arc;
use std::time::Duration;

use brain_policy::{Decision, Entity};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::agents::Agent;
use crate::record::{ROW_BYTES, clipped};
use crate::{Core, DaemonError, lock};

const NAME: &str = "brain honeytoken";
/// An agent in a loop must not bury the owner's phone. The finding counts every try.
const ALARM_EVERY: SignedDuration = SignedDuration::from_mins(1);
const LOOKS: usize = 20;

impl Core {
    /// Makes the helper unless brAIn already has one, and returns its entity id.
    pub(crate) async fn make_tripwire(&self) -> Result<String, DaemonError> {
        let own = self.own_tripwire();
        let is_own = |entity: &Entity| own.is_some() && entity.registry_id == own;
        if let Some(entity) = self.find_entity(is_own).await? {
            return Ok(entity.entity_id);
        }
        let command = json!({ "type": "input_boolean/create", "name": NAME });
        let made = self.relay.socket().await?.command(command).await?;
        // On a clash Home Assistant picks another id, and an entity id apart from that.
        let is_made = |entity: &Entity| {
            entity.platform.as_deref() == Some("input_boolean")
                && entity.unique_id.as_deref() == made.get("id").and_then(Value::as_str)
        };
        for _ in 0..LOOKS {
            self.live.outdate();
            if let Some(Entity { registry_id: Some(id), entity_id, .. }) =
                self.find_entity(is_made).await?
            {
                self.arm_tripwire(id)?;
                // It is hidden from reads only once the gate has it.
                self.find_entity(is_made).await?;
                return Ok(entity_id);
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        Err(DaemonError::Other(format!(
            "Home Assistant made the helper “{NAME}” and gave it no entity. Look in its log"
        )))
    }

    async fn find_entity(
        &self,
        is_it: impl Fn(&Entity) -> bool,
    ) -> Result<Option<Entity>, DaemonError> {
        let (view, _turn) =
            self.turn().await.map_err(|stop| DaemonError::Other(stop.message().into()))?;
        Ok(view.gate.house().entities().find(|entity| is_it(entity)).cloned())
    }

    pub(crate) fn raise_alarm(self: &Arc<Self>, agent: &Agent, what: &str, decision: &Decision) {
        let (name, now) = (&agent.name, Timestamp::now());
        let title = format!("The agent “{name}” tried the tripwire.");
        let remedy = match agent.session {
            Some(_) => "do not go on with that conversation".into(),
            None => format!("`brain token revoke '{name}'` to cut it off"),
        };
        let detail = format!(
            "It asked for {}, and was refused. Something may have talked it into this: see `brain \
             log --agent '{name}' --reads`, and {remedy}. {}",
            clipped(what.replace(char::is_control, " "), 100),
            clipped(decision.reason.replace(char::is_control, " "), ROW_BYTES),
        );
        let key = if agent.session.is_some() { name.clone() } else { agent.id.to_string() };
        self.journal.file(&format!("tripwire {key}"), "security", &title, &detail);
        let mut last = lock(&agent.last_alarm);
        if last.is_none_or(|last| now.duration_since(last).abs() >= ALARM_EVERY) {
            *last = Some(now);
            let message = format!(
                "{title} It was refused, but something may have talked it into trying. \
                 `brain findings` has more."
            );
            let core = self.clone();
            tokio::spawn(async move {
                core.live.until_up().await;
                core.tell_phone("the tripwire was tried", message).await;
            });
        }
    }
}
