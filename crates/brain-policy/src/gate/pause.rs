//! The owner's pause, under which every agent's change is refused.

use super::Context;

/// What an agent is told while the pause lasts.
pub const PAUSED: &str = "The owner has paused all agents, so every change is refused. Reads still \
    work. Do not try another way: only the owner can end the pause, with `brain resume` or in the \
    panel.";

/// What an agent is told that is paused alone.
pub const PAUSED_ALONE: &str = "You are paused, because one of your calls opened a protected \
    entity. Every change is refused, and reads still work. Do not try another way: only the owner \
    can end the pause, with `brain resume` or in the panel.";

/// What the owner is told of a request that was refused with [`PAUSED`] or [`PAUSED_ALONE`].
pub fn why_paused(reason: &str) -> &'static str {
    match reason {
        PAUSED => "All agents were paused.",
        _ => "This agent was paused, because one of its calls had opened something protected.",
    }
}

/// Marks a request that an agent makes during the pause.
pub fn note_pause(context: &mut Context) {
    context.pause = Some(PAUSED);
}

/// Marks a request of an agent that is paused because one of its calls was proved to open a door.
pub fn note_pause_for_surprise(context: &mut Context) {
    context.pause = Some(PAUSED_ALONE);
}
