//! The MQTT messages by which a door, or something that may work it, is commanded.

use crate::house::{Behavior, EntityNode};
use crate::mqtt;
use crate::services::{ANY, Command, services_of};
use crate::value::Fields;

/// Whether it is an MQTT entity that sends the same to go either way.
pub(super) fn has_one_payload(entity: &EntityNode) -> bool {
    let config =
        entity.record.config.as_ref().filter(|_| matches!(entity.behavior, Behavior::Mqtt));
    config.is_some_and(|config| mqtt::has_one_payload(&entity.domain, config))
}

/// The MQTT messages that `entity` sends for those of its domain's commands that `which` picks.
pub(super) fn messages_of(entity: &EntityNode, which: impl Fn(&Command) -> bool) -> Vec<Fields> {
    let Some(config) = &entity.record.config else { return Vec::new() };
    let command = |service| Command::new(&entity.domain, service, Fields::default());
    let services = services_of(&entity.domain).iter().filter(|it| **it != "toggle");
    let commands = services.map(|service| command(service)).filter(which);
    commands.flat_map(|command| mqtt::messages(config, &command)).collect()
}

/// All that `entity` may send. To a topic that no plain command uses, such as a notifier's or that of
/// a light's effect, it may send anything.
pub(super) fn all_messages_of(entity: &EntityNode) -> Vec<Fields> {
    let mut all = messages_of(entity, |_| true);
    let any = Command::new(&entity.domain, ANY, Fields::default());
    let mut others: Vec<_> =
        entity.record.config.iter().flat_map(|config| mqtt::messages(config, &any)).collect();
    others.retain(|other| all.iter().all(|known| known.get("topic") != other.get("topic")));
    all.append(&mut others);
    all
}

/// Whether two messages are known, and may do the same. One that is not known is no sign of a pulse.
pub(super) fn is_surely_alike(a: &Fields, b: &Fields) -> bool {
    let is_known =
        |it: &Fields| ["topic", "payload"].iter().all(|key| it.get(key).as_text().is_some());
    is_known(a) && is_known(b) && mqtt::may_do_the_same(a, b)
}
