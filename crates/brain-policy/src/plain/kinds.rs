//! What a person calls each kind of entity, and each integration.

use super::text::{name, spaced, upper_first};
use crate::ids::is_helper_domain;

/// A domain, its noun, and the other words with which a name can say that kind.
const NOUNS: &[(&str, &str, &[&str])] = &[
    ("alarm_control_panel", "alarm", &[]),
    ("assist_satellite", "voice satellite", &["satellite"]),
    ("binary_sensor", "sensor", &[]),
    ("camera", "camera", &["cam"]),
    ("climate", "thermostat", &["heating", "radiator"]),
    ("conversation", "voice agent", &[]),
    ("device_tracker", "tracker", &[]),
    ("fan", "fan", &["extractor"]),
    ("light", "light", &["lights", "lamp", "lamps", "bulb", "spotlight", "spotlights"]),
    ("lock", "lock", &["door", "deadbolt"]),
    ("media_player", "media player", &["player", "speaker", "tv", "radio"]),
    ("notify", "recipient", &["phone"]),
    ("number", "setting", &[]),
    ("select", "setting", &[]),
    ("switch", "switch", &["socket", "plug", "outlet", "relay"]),
    ("text", "setting", &[]),
    ("timer", "timer", &[]),
    ("counter", "counter", &[]),
    ("schedule", "schedule", &[]),
    ("todo", "list", &[]),
    ("tts", "voice", &[]),
];
/// The same for covers, by their device class.
const COVERS: &[(&str, &str, &[&str])] = &[
    ("garage", "garage door", &["door"]),
    ("door", "door", &[]),
    ("gate", "gate", &[]),
    ("window", "window", &[]),
    ("blind", "blind", &["blinds"]),
    ("shade", "shade", &["shades", "blind", "blinds"]),
    ("curtain", "curtain", &["curtains"]),
    ("shutter", "shutter", &["shutters"]),
    ("awning", "awning", &[]),
];
/// The integrations whose domain does not spell their name.
#[rustfmt::skip]
const INTEGRATIONS: &[(&str, &str)] = &[
    ("brain", "brAIn"), ("cast", "Google Cast"), ("cloud", "Home Assistant Cloud"),
    ("deconz", "deCONZ"), ("esphome", "ESPHome"), ("generic", "Generic Camera"), ("hacs", "HACS"),
    ("hassio", "Supervisor"), ("homeassistant", "Home Assistant"), ("homekit", "HomeKit Bridge"),
    ("homekit_controller", "HomeKit Device"), ("hue", "Philips Hue"), ("ifttt", "IFTTT"),
    ("knx", "KNX"), ("lcn", "LCN"), ("met", "Met.no"), ("mqtt", "MQTT"), ("nodered", "Node-RED"),
    ("otbr", "OpenThread Border Router"), ("tod", "Times of the Day"), ("tplink", "TP-Link"),
    ("tradfri", "IKEA Trådfri"), ("unifi", "UniFi"), ("unifiprotect", "UniFi Protect"),
    ("wled", "WLED"), ("zha", "Zigbee"), ("zwave_js", "Z-Wave"),
];

/// What an entity is called when its own name does not say what it is.
pub(super) struct Noun {
    pub(super) word: String,
    others: &'static [&'static str],
}

impl Noun {
    pub(super) fn of(domain: &str, device_class: Option<&str>) -> Self {
        let (table, key) = match device_class {
            Some(class) if domain == "cover" => (COVERS, class),
            _ => (NOUNS, domain),
        };
        match table.iter().find(|(own, ..)| *own == key) {
            Some((_, word, others)) => Self { word: (*word).into(), others },
            None if is_helper_domain(domain) => Self { word: "helper".into(), others: &[] },
            None => Self { word: spaced(domain), others: &[] },
        }
    }

    pub(super) fn plural(&self) -> String {
        format!("{}{}", self.word, if self.word.ends_with("ch") { "es" } else { "s" })
    }

    /// Only the last word counts, since a "Lock light" is a light.
    pub(super) fn is_said_by(&self, name: &str) -> bool {
        let last = name.rsplit(' ').find(|word| !word.chars().all(char::is_numeric));
        let mut words = self.others.iter().copied().chain([self.word.as_str()]);
        last.is_some_and(|last| words.any(|word| word.eq_ignore_ascii_case(last)))
    }
}

/// Such as `Philips Hue` for `hue`.
pub(super) fn integration(domain: &str) -> Option<String> {
    match INTEGRATIONS.iter().find(|(own, _)| *own == domain) {
        Some((_, name)) => Some((*name).into()),
        None => name(&upper_first(&spaced(domain))),
    }
}
