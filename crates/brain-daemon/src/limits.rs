//! What one agent, or all of them, can make the daemon hold. `docs/gateway.md` states each.

use std::time::Duration;

/// A body or a WebSocket message from an agent.
pub(crate) const REQUEST_BYTES: usize = 1 << 20;
/// A JSON value takes far more room in memory than in text.
pub(crate) const REQUEST_VALUES: usize = 50_000;
/// A request that asks must be shown whole.
pub(crate) const CARD_BYTES: usize = 256 << 10;
/// One answer from Home Assistant.
pub(crate) const ANSWER_BYTES: usize = 64 << 20;
pub(crate) const LARGE_ANSWER_BYTES: u64 = 256 << 10;
pub(crate) const LARGE_ANSWERS_PER_TOKEN: usize = 2;
pub(crate) const CONNECTIONS: usize = 256;
pub(crate) const SOCKETS_PER_TOKEN: usize = 32;
/// The memory that a token's open REST and MCP requests and held commands may take.
pub(crate) const MEMORY_PER_TOKEN: usize = 12 << 20;
/// What a request is reckoned to take, besides its text and its values.
pub(crate) const MEMORY_PER_REQUEST: usize = MEMORY_PER_TOKEN / 128;
pub(crate) const MEMORY_PER_BYTE: usize = 3;
const MEMORY_PER_VALUE: usize = 160;
/// Unanswered commands and subscriptions.
pub(crate) const OPEN_PER_SOCKET: usize = 2_000;
pub(crate) const CARDS_PER_TOKEN: usize = 10;
pub(crate) const CARDS: usize = 40;
/// Runs of Claude Code, each of which takes hundreds of megabytes.
pub(crate) const SESSIONS: usize = 8;
/// Of those, the ones that no person began. An automation in a loop must leave room for the owner.
pub(crate) const UNWATCHED_SESSIONS: usize = 6;
/// A hook's input holds all of a file that is to be written.
pub(crate) const HOOK_BYTES: u64 = 16 << 20;
pub(crate) const HOOK_CONNECTIONS: usize = 64;
/// To send a body, to sign in, or to take the next bytes of an answer.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// To send a request's head, which also ends an idle connection.
pub(crate) const IDLE_TIME: Duration = Duration::from_secs(30);
/// For Home Assistant to answer over REST. A call of a script waits for the script.
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(300);

/// The memory that the values in this JSON text will take, or why it holds too many to be read.
pub(crate) fn weigh_values(json: &str) -> Result<usize, String> {
    let (mut values, mut in_text, mut escaped) = (0, false, false);
    for byte in json.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_text,
            b'"' => in_text = !in_text,
            b',' | b'[' | b'{' if !in_text => values += 1,
            _ => {}
        }
    }
    match values > REQUEST_VALUES {
        true => Err(format!("it holds more than {REQUEST_VALUES} values")),
        false => Ok(values * MEMORY_PER_VALUE),
    }
}
