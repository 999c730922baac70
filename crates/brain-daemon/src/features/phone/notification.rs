//! What is sent to `notify`, in the keys that the push relay and the companion apps read.

use brain_policy::internal::on_one_line;
use brain_policy::reserved::{PAUSE_BUTTON, TITLE_PREFIX};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::base::text::truncated;

const LINE_BYTES: usize = 500;
/// The relay refuses a notification of more than 4 KiB in all.
const MESSAGE_BYTES: usize = 5 * LINE_BYTES;

/// One line that no phone shows as more. Android reads it as HTML, and takes the two characters
/// `\n` or `\r` for a line break. Part of it may be an agent's text.
fn inert_line(text: &str, max_bytes: usize) -> String {
    let line = on_one_line(&truncated(text, max_bytes));
    let following = line.chars().skip(1).chain([' ']);
    let inert = line.chars().zip(following).map(|pair| match pair {
        ('<', _) => '‹',
        ('>', _) => '›',
        ('&', next) if next != ' ' => '＆',
        ('\\', 'n' | 'r') => '＼',
        (letter, _) => letter,
    });
    truncated(String::from_iter(inert), max_bytes)
}

pub(crate) fn pause_button() -> Value {
    json!({ "action": PAUSE_BUTTON, "title": "Pause all agents" })
}

#[derive(Serialize)]
pub(crate) struct Notification {
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    message: String,
    #[serde(skip_serializing_if = "Map::is_empty")]
    data: Map<String, Value>,
}

impl Notification {
    fn titled(title: &str, message: String) -> Self {
        Self { title: Some(format!("{TITLE_PREFIX}{title}")), message, data: Map::new() }
    }

    /// Each line has its share of the room, so that a long one can't push out those after it.
    pub(crate) fn new(title: &str, lines: &[impl AsRef<str>]) -> Self {
        let share = LINE_BYTES.min(MESSAGE_BYTES / lines.len().max(1));
        let lines: Vec<_> = lines.iter().map(|line| inert_line(line.as_ref(), share)).collect();
        Self::titled(title, lines.join("\n"))
    }

    /// As much of a report as fits, as plain text.
    pub(super) fn report(title: &str, markdown: &str) -> Self {
        let plain = |line: &str| {
            let text = line.trim_start_matches(['#', ' ']).replace("**", "");
            inert_line(&text.replace(['`', '\\'], ""), LINE_BYTES)
        };
        let lines: Vec<_> = markdown.lines().map(plain).filter(|line| !line.is_empty()).collect();
        Self::titled(title, truncated(lines.join("\n"), MESSAGE_BYTES))
    }

    /// The command that takes away the notification with this tag.
    pub(super) fn clearing(tag: &str) -> Self {
        let command = Self { title: None, message: "clear_notification".into(), data: Map::new() };
        command.with("tag", tag).at_once()
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.data.insert(key.into(), value.into());
        self
    }

    /// Without this, Android may hold it back until the phone is next used.
    pub(crate) fn at_once(self) -> Self {
        self.with("priority", "high").with("ttl", 0)
    }

    /// Shown at once and over other apps. The channel's name begins like brAIn's titles, so the gate
    /// keeps agents from muting or removing it.
    pub(crate) fn urgent(self, channel: &str) -> Self {
        self.at_once()
            .with("push", json!({ "interruption-level": "time-sensitive" }))
            .with("channel", format!("{TITLE_PREFIX}{channel}"))
            .with("importance", "high")
    }

    /// After this long, Android takes it away, and it is no longer delivered there.
    pub(crate) fn lasting(self, seconds: i64) -> Self {
        // The relay hands `ttl` to Firebase's library for Node, which takes milliseconds.
        self.with("timeout", seconds).with("ttl", seconds.saturating_mul(1000))
    }

    /// A tap opens this path of Home Assistant. With none, a tap leaves the notification in place on
    /// Android, so that its buttons are not lost.
    pub(crate) fn opening(self, path: Option<String>) -> Self {
        match path {
            Some(path) => self.with("url", path.clone()).with("clickAction", path),
            None => self.with("sticky", true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_line_is_markup_or_a_break() {
        for (text, shown) in [
            ("a\nb\u{2028}c", "a b c"),
            (r"a\nb\rc\d", r"a＼nb＼rc\d"),
            ("a\\\u{200b}nb", "a＼nb"),
            ("a<br>b&#10;c&NewLine;d", "a‹br›b＆#10;c＆NewLine;d"),
            ("Tom & Ann", "Tom & Ann"),
        ] {
            assert_eq!(inert_line(text, LINE_BYTES), shown);
        }
    }

    #[test]
    fn long_lines_fit_a_push_and_leave_room_for_the_last() {
        let mut lines = vec!["<".repeat(2000); 11];
        lines.push("Request: lock.unlock".into());
        let message = Notification::new("card", &lines).message;
        assert!(message.len() < 2600 && message.ends_with("\nRequest: lock.unlock"), "{message}");
    }
}
