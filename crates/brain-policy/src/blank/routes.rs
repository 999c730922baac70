//! How the answer to each read can be cut to the entities that an agent is shown.

/// What a read's answer is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    /// No entity in particular.
    General,
    /// Entities, each of which it names by its id.
    ByEntity,
    /// A list or a stream, in which each entry may be about anything.
    Entries,
    /// What the request names, which the answer does not name again.
    Named,
    /// Anything in the house. A read that is not listed here counts as this.
    Whole,
}

/// `name` is a command's type, or a path.
pub(crate) fn answer_to(name: &str) -> Answer {
    let path = name.split_once('?').map_or(name, |(path, _)| path).trim_matches('/');
    match *path.split('/').collect::<Vec<_>>() {
        ["api"] | ["api", "config" | "components" | "services"] | ["api", "core", "state"] => {
            Answer::General
        }
        ["api", "states" | "history", ..] | ["api", "calendars"] => Answer::ByEntity,
        ["api", "logbook" | "stream", ..] => Answer::Entries,
        ["api", "calendars", _] => Answer::Named,
        _ => answer_to_command(name),
    }
}

fn answer_to_command(name: &str) -> Answer {
    match name {
        "ping"
        | "supported_features"
        | "unsubscribe_events"
        | "get_config"
        | "get_services"
        | "auth/current_user"
        | "manifest/get"
        | "frontend/get_translations" => Answer::General,
        "get_states"
        | "subscribe_entities"
        | "entity/source"
        | "history/history_during_period"
        | "history/stream"
        | "config/entity_registry/list"
        | "config/entity_registry/list_for_display"
        | "config/entity_registry/get_entries"
        | "homeassistant/expose_entity/list" => Answer::ByEntity,
        "subscribe_events"
        | "logbook/get_events"
        | "logbook/event_stream"
        | "recorder/list_statistic_ids"
        | "recorder/get_statistics_metadata"
        | "config/device_registry/list"
        | "config/area_registry/list"
        | "config/floor_registry/list"
        | "config/label_registry/list" => Answer::Entries,
        "config/entity_registry/get"
        | "todo/item/list"
        | "todo/item/subscribe"
        | "calendar/event/subscribe"
        | "weather/subscribe_forecast"
        | "media_player/browse_media"
        | "recorder/statistics_during_period"
        | "recorder/statistic_during_period" => Answer::Named,
        _ => Answer::Whole,
    }
}
