//! Which configuration runs as code, acts unseen, or says who may sign in.

use serde_json::Value;

use super::Inventory;
use crate::json::list;

#[rustfmt::skip]
const CODE: &[&str] = &[
    "command_line", "python_script", "pyscript", "debug_console", "debugpy", "panel_custom", "http",
    "ffmpeg", "emulated_hue", "homekit", "alexa", "google_assistant", "knx", "modbus",
];
#[rustfmt::skip]
const CODE_KEYS: &[(&str, &str)] = &[
    ("homeassistant", "auth_providers"), ("homeassistant", "auth_mfa_modules"),
    ("homeassistant", "allowlist_external_dirs"), ("homeassistant", "media_dirs"),
    ("frontend", "extra_module_url"), ("frontend", "extra_js_url_es5"), ("lovelace", "resources"),
];

/// Each of their entries has a name.
const NAMED_CODE: [&str; 3] = ["shell_command", "rest_command", "intent_script"];

/// Whether a word in a command line names code. One such as `http` is too common to tell.
pub(crate) fn names_code(word: &str) -> bool {
    NAMED_CODE.contains(&word)
        || ["command_line", "auth_providers", "python_script", "pyscript"].contains(&word)
}

/// These send to any address or topic, so a new entity could work a protected one's hardware.
fn sends(domain: &str, platform: &str) -> bool {
    platform == "command_line"
        || (["rest", "telnet", "mqtt"].contains(&platform) && !domain.ends_with("sensor"))
}

impl Inventory {
    /// Adds to [`code`](Self::code) from one integration's section of the YAML.
    pub fn note_code(&mut self, domain: &str, section: &Value) {
        let mut add = |name: String, config: &Value| {
            *self.code.entry(name).or_default() += &config.to_string()
        };
        match section {
            Value::Object(all) if NAMED_CODE.contains(&domain) => {
                for (name, config) in all.iter() {
                    add(format!("{domain}.{name}"), config);
                }
            }
            _ if CODE.contains(&domain) => add(domain.into(), section),
            _ => {
                for (_, key) in CODE_KEYS.iter().filter(|(own, _)| *own == domain) {
                    if let Some(config) = section.get(key) {
                        add((*key).into(), config);
                    }
                }
            }
        }
        for entry in list(Some(section)).iter().flat_map(|item| list(Some(item))) {
            let platform = entry.get("platform").and_then(Value::as_str);
            if let Some(platform) = platform.filter(|platform| sends(domain, platform)) {
                add(format!("{platform} {domain}"), entry);
            }
            let kinds = entry.as_object().filter(|_| domain == "mqtt").into_iter().flatten();
            for (kind, config) in kinds.filter(|(kind, _)| sends(kind, "mqtt")) {
                add(format!("mqtt {kind}"), config);
            }
        }
    }
}
