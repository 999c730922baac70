//! Overnight self-healing.

use std::sync::Arc;

use brain_fix::Remedy;
use brain_policy::Channel;
use serde_json::{Value, json};

use super::applying::stopped;
use super::words;
use crate::Core;
use crate::agents::Agent;
use crate::record::literal;

const MOST_A_NIGHT: usize = 10;

impl Core {
    async fn config_entries(&self) -> Result<Vec<Value>, String> {
        let asking = json!({ "type": "config_entries/get" });
        let answer = self.relay.socket().await.map_err(words)?.command(asking).await;
        serde_json::from_value(answer.map_err(words)?).map_err(words)
    }

    /// Says what it did. `None` if there was nothing to do.
    pub(crate) async fn heal(self: &Arc<Self>) -> Result<Option<String>, String> {
        let _turn = self.fixes.turn.lock().await;
        let (entries, facts) = (self.config_entries().await?, self.facts().await.map_err(words)?);
        let remedies = brain_fix::remedies(
            self.turn().await.map_err(stopped)?.0.gate.house(),
            &facts,
            &entries,
        );
        let mut lines = Vec::new();
        for Remedy { entry, trouble, step, .. } in remedies.into_iter().take(MOST_A_NIGHT) {
            let agent = Agent::new(0, "self-healing".into(), Channel::Healing, None)
                .held_to(Some(step.contract()));
            let is_loaded = |it: &Value| {
                it.get("entry_id") == Some(&json!(entry))
                    && it.get("state") == Some(&json!("loaded"))
            };
            let outcome = match self.send_as(&agent, &step).await {
                Ok(()) if self.config_entries().await?.iter().any(is_loaded) => {
                    "It was reloaded, and has set up.".into()
                }
                Ok(()) => "It was reloaded, and still does not set up.".into(),
                Err(why) => format!("It was not reloaded: {why}."),
            };
            lines.push(format!("- {}", literal(&format!("{trouble}. {outcome}"))));
        }
        Ok(Some(lines.join("\n")).filter(|text| !text.is_empty()))
    }
}
