//! What one agent, or all of them, can make the daemon hold. `docs/reference/gateway.md` states each.

use std::time::Duration;

/// A body or a WebSocket message from an agent.
pub(crate) const REQUEST_BYTES: usize = 1 << 20;
/// A JSON value takes far more room in memory than in text.
pub(crate) const REQUEST_VALUES: usize = 50_000;
/// A journal row keeps this much of a request, a reason or an error.
pub(crate) const ROW_BYTES: usize = 4 << 10;
/// A request that asks must be shown whole.
pub(crate) const CARD_BYTES: usize = 256 << 10;
/// One answer from Home Assistant.
pub(crate) const ANSWER_BYTES: usize = 64 << 20;
pub(crate) const LARGE_ANSWER_BYTES: usize = 256 << 10;
pub(crate) const LARGE_ANSWERS_PER_TOKEN: usize = 2;
pub(crate) const PICTURES_PER_TOKEN: usize = 2;
pub(crate) const CONNECTIONS: usize = 256;
pub(crate) const UNAUTHENTICATED_SOCKETS: usize = 64;
/// WebSockets, and for a session also its connections for hooks.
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
pub(crate) const UNATTENDED_SESSIONS: usize = 6;
/// A hook's input holds all of a file that is to be written.
pub(crate) const HOOK_BYTES: usize = 16 << 20;
/// To send a body, to sign in, or to take the next bytes of an answer.
pub(crate) const IO_TIMEOUT: Duration = Duration::from_secs(10);
/// To send a request's head, which also ends an idle connection.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// For Home Assistant to answer. A call of a script waits for the script.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
#[error("it holds more than {REQUEST_VALUES} values")]
pub(crate) struct TooManyValues;

/// The memory that the values in this JSON text will take once it is parsed.
pub(crate) fn memory_for_values(json: &str) -> Result<usize, TooManyValues> {
    let mut values = 0;
    let mut is_in_string = false;
    let mut is_escaped = false;
    for byte in json.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = is_in_string,
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => values += 1,
            _ => {}
        }
    }
    if values > REQUEST_VALUES {
        return Err(TooManyValues);
    }
    Ok(values * MEMORY_PER_VALUE)
}
