//! A task, which one of the owner's automations gives to Claude.

use std::sync::Arc;

use brain_policy::Channel;
use serde::{Deserialize, Serialize};

use crate::sessions::{Chats, Prompt, SessionError, SessionOptions};

const SYSTEM_PROMPT: &str = "One of the owner's automations sent this, and nobody can be asked. \
    Your last words are its result.";

#[derive(Deserialize)]
pub(crate) struct Task {
    prompt: String,
}

#[derive(Serialize)]
pub(crate) struct TaskResult {
    answer: String,
    /// The reason for each thing that Claude was not permitted.
    refused: Vec<String>,
}

pub(crate) async fn run_task(chats: &Arc<Chats>, task: Task) -> Result<TaskResult, SessionError> {
    let conversation = chats.conversations.begin_with(Channel::Task, &task.prompt)?;
    let mut options = SessionOptions::new(Channel::Task, conversation);
    options.system_prompt = SYSTEM_PROMPT.into();
    let answer = chats.run(options, Prompt::plain(task.prompt)).await?;
    Ok(TaskResult { answer: answer.words, refused: answer.refusals })
}
