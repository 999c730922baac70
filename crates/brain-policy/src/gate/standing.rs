//! Always-allow rules.

use super::Channel;
use crate::action::{Action, Request};
use crate::house::TARGET_KEYS;
use crate::ids;
use crate::json::list;

/// A longer rule can't be read on a card.
const MAX_BYTES: usize = 500;

impl Action {
    /// The rule that Always allow would add, in words. It covers exactly the actions that give the
    /// same words. `None` where no rule is offered.
    ///
    /// ```
    /// use brain_policy::{Action, Channel};
    ///
    /// let rule = Action::shell("git add .").standing_rule(Channel::Chat);
    /// assert_eq!(rule.as_deref(), Some("run exactly `git add .`"));
    /// assert_eq!(Action::shell("git add .").standing_rule(Channel::Discuss), None);
    /// ```
    pub fn standing_rule(&self, channel: Channel) -> Option<String> {
        let rule = match &self.0 {
            Request::Shell(command) if command.folder.is_empty() => {
                format!("run exactly `{}`", command.line)
            }
            Request::Shell(command) => {
                format!("run exactly `{}` in {:?}", command.line, command.folder)
            }
            Request::Edit(edit) => format!("edit {:?}", edit.path.to_string()),
            Request::Tool(name) if ["WebFetch", "WebSearch"].contains(&name.as_str()) => {
                format!("use {name} for anything")
            }
            Request::Call { domain, service, data, .. } => {
                if TARGET_KEYS.iter().any(|key| *key != "entity_id" && data.contains_key(*key)) {
                    return None;
                }
                let given = list(data.get("entity_id"))
                    .iter()
                    .map(|id| id.as_str().map(ids::lower).filter(|id| ids::is_entity_id(id)));
                let mut entities = given.collect::<Option<Vec<_>>>()?;
                entities.sort();
                if !entities.is_empty() {
                    format!("call {domain}.{service} on {}, with any values", entities.join(", "))
                } else if data.is_empty() {
                    format!("call {domain}.{service} with no values")
                } else {
                    // No rule is offered for a call such as `scene.apply`, whose data says what it
                    // acts on.
                    return None;
                }
            }
            _ => return None,
        };
        (channel.has_switch() && rule.len() <= MAX_BYTES).then_some(rule)
    }
}
