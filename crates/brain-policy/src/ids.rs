//! Entity ids, read the way Home Assistant reads them.

use smol_str::SmolStr;

/// Domains that hold entities. Sorted, for binary search.
#[rustfmt::skip]
const ENTITY_DOMAINS: &[&str] = &[
    "ai_task", "air_quality", "alarm_control_panel", "alert", "assist_satellite", "automation",
    "binary_sensor", "button", "calendar", "camera", "climate", "conversation", "counter", "cover",
    "date", "datetime", "device_tracker", "event", "fan", "geo_location", "group", "humidifier",
    "image", "image_processing", "infrared", "input_boolean", "input_button", "input_datetime",
    "input_number", "input_select", "input_text", "lawn_mower", "light", "lock", "media_player",
    "notify", "number", "person", "plant", "radio_frequency", "remote", "scene", "schedule",
    "script", "select", "sensor", "siren", "stt", "sun", "switch", "tag", "text", "time", "timer",
    "timer_list", "todo", "tts", "update", "vacuum", "valve", "wake_word", "water_heater",
    "weather", "zone",
];

pub(crate) fn is_entity_domain(domain: &str) -> bool {
    ENTITY_DOMAINS.binary_search(&domain).is_ok()
}

pub(crate) fn is_helper_domain(domain: &str) -> bool {
    domain.starts_with("input_") || matches!(domain, "counter" | "timer" | "schedule")
}

pub(crate) fn domain_of(id: &str) -> &str {
    id.split_once('.').map_or("", |(domain, _)| domain)
}

pub(crate) fn object_of(id: &str) -> &str {
    id.split_once('.').map_or(id, |(_, object)| object)
}

/// Python's `str.strip`, which also takes the four separator controls.
pub(crate) fn strip(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c))
}

/// Python's `str.lower`. Unicode matters: the Kelvin sign becomes `k`.
pub(crate) fn lower(text: &str) -> SmolStr {
    if text.bytes().all(|b| b.is_ascii() && !b.is_ascii_uppercase()) {
        SmolStr::new(text)
    } else {
        SmolStr::new(text.to_lowercase())
    }
}

fn is_slug(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('_')
        && !text.ends_with('_')
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_numeric() || c == '_')
}

/// Whether lower-case `text` has the shape `domain.object_id`.
pub(crate) fn is_entity_id(text: &str) -> bool {
    text.split_once('.').is_some_and(|(domain, object)| is_slug(domain) && is_slug(object))
}

pub(crate) fn is_registry_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|b| b.is_ascii_hexdigit())
}

/// Whether Home Assistant would treat this text as a template.
pub(crate) fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%") || text.contains("{#")
}

/// The comma-separated parts of `text`, stripped and lower-cased.
pub(crate) fn split(text: &str) -> impl Iterator<Item = SmolStr> {
    text.split(',').map(|part| lower(strip(part)))
}

/// The ids in `text` when it holds nothing else. A sentence that mentions an entity gives none.
pub(crate) fn named_by(text: &str) -> Vec<SmolStr> {
    let parts = split(text).filter(|part| !part.is_empty());
    let ids = parts.map(|part| (is_entity_id(&part) || is_registry_id(&part)).then_some(part));
    ids.collect::<Option<_>>().unwrap_or_default()
}

/// Every run of dotted words in `text`, such as `states.light.hall.state`, with the text after it.
pub(crate) fn dotted_words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let mut rest = text;
    std::iter::from_fn(move || {
        let from_word = rest.trim_start_matches(|c| !in_word(c));
        let length = from_word.find(|c| !in_word(c)).unwrap_or(from_word.len());
        let (word, after) = from_word.split_at_checked(length)?;
        rest = after;
        (!word.is_empty()).then_some((word, after))
    })
}

/// The entity ids that appear anywhere in `text`, templates included.
pub(crate) fn mentioned_in(text: &str) -> impl Iterator<Item = SmolStr> {
    dotted_words(text).filter(|(word, _)| word.contains('.')).filter_map(|(word, _)| {
        let id = match word.strip_prefix("states.") {
            Some(path) => word_prefix(path)?,
            None => word,
        };
        let id = lower(id);
        (is_entity_id(&id) && is_entity_domain(domain_of(&id))).then_some(id)
    })
}

/// `light.hall` from `light.hall.attributes.brightness`.
fn word_prefix(path: &str) -> Option<&str> {
    let end = path.match_indices('.').nth(1).map_or(path.len(), |(at, _)| at);
    path.get(..end)
}

/// Whether the entities of `domain` act on others when they are called.
pub(crate) fn holds_steps(domain: &str) -> bool {
    matches!(domain, "script" | "scene" | "automation")
}

/// The candidate that `text` is most likely a slip for.
pub(crate) fn nearest<'a>(
    text: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|c| (strsim::damerau_levenshtein(text, c), c));
    scored.min().map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn domains_are_sorted() {
        assert!(ENTITY_DOMAINS.is_sorted());
    }

    #[test]
    fn ids_follow_pythons_unicode_rules() {
        assert_eq!(
            named_by("\u{1f}LOC\u{212a}.Front_Door , lock.shed"),
            ["lock.front_door", "lock.shed"]
        );
    }

    #[test]
    fn a_sentence_names_nothing() {
        assert!(named_by("Well, lock.front_door").is_empty());
    }

    #[test]
    fn mentions_skip_attribute_paths() {
        let text = "{{ states.light.hall.state ~ trigger.event.data ~ is_state('lock.shed', x) }}";
        assert_eq!(mentioned_in(text).collect::<Vec<_>>(), ["light.hall", "lock.shed"]);
    }
}
