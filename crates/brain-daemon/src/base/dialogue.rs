//! What a person has said and answered in one session, which the gate takes into account.

use std::collections::VecDeque;
use std::sync::Mutex;

use brain_policy::{Question, Verdict};

use super::ids::{ApprovalKey, ConversationId};
use super::sync::lock;
use super::text::truncated;

/// Of the person's messages, how many the judge is shown, and how much of each.
const MAX_SAID: usize = 20;
const SAID_BYTES: usize = 8 << 10;
const MAX_REMEMBERED: usize = 50;

/// The judge's answer to one question.
#[derive(Clone)]
pub(crate) struct Judgement {
    /// Which judge gave it. Another that is chosen later is asked for itself.
    pub(crate) judge: String,
    pub(crate) question: Question,
    pub(crate) verdict: Verdict,
    /// Why the judge could not be asked. The verdict is then ask.
    pub(crate) failure: Option<String>,
}

/// A change that Claude Code is prompting the person at the terminal about.
struct Prompt {
    tool_use: String,
    key: ApprovalKey,
    /// Whether the tool has been called since, which happens only after a yes.
    is_confirmed: bool,
}

pub(crate) struct Dialogue {
    /// `None` for the doctor's session.
    pub(crate) conversation: Option<ConversationId>,
    /// The switch as it stood when the session began.
    pub(crate) switch: bool,
    /// Whether the session shows its cards in a chat as they are raised.
    pub(crate) is_chat: bool,
    /// Whether the machine keeps the session from writing anything but its draft.
    pub(crate) has_sure_draft: bool,
    said: Mutex<Vec<String>>,
    judgements: Mutex<VecDeque<Judgement>>,
    prompts: Mutex<VecDeque<Prompt>>,
}

fn push_newest<T>(list: &Mutex<VecDeque<T>>, item: T) {
    let mut list = lock(list);
    list.push_front(item);
    list.truncate(MAX_REMEMBERED);
}

impl Dialogue {
    pub(crate) fn new(conversation: Option<ConversationId>, said: Vec<String>) -> Self {
        Self {
            conversation,
            switch: false,
            is_chat: false,
            has_sure_draft: false,
            said: said.into(),
            judgements: Mutex::default(),
            prompts: Mutex::default(),
        }
    }

    /// The person's own words, oldest first.
    pub(crate) fn said(&self) -> Vec<String> {
        lock(&self.said).clone()
    }

    pub(crate) fn hear(&self, words: &str) {
        let mut said = lock(&self.said);
        said.push(truncated(words, SAID_BYTES));
        let excess = said.len().saturating_sub(MAX_SAID);
        said.drain(..excess);
    }

    pub(crate) fn judgement_on(&self, question: &Question) -> Option<Judgement> {
        lock(&self.judgements).iter().find(|judgement| judgement.question == *question).cloned()
    }

    pub(crate) fn remember(&self, judgement: Judgement) {
        push_newest(&self.judgements, judgement);
    }

    pub(crate) fn expect_prompt(&self, tool_use: &str, key: ApprovalKey) {
        push_newest(&self.prompts, Prompt { tool_use: tool_use.into(), key, is_confirmed: false });
    }

    pub(crate) fn has_prompt(&self) -> bool {
        !lock(&self.prompts).is_empty()
    }

    pub(crate) fn confirm_prompt(&self, tool_use: &str) {
        for prompt in lock(&self.prompts).iter_mut() {
            prompt.is_confirmed |= prompt.tool_use == tool_use;
        }
    }

    pub(crate) fn forget_prompt(&self, tool_use: &str) {
        lock(&self.prompts).retain(|prompt| prompt.tool_use != tool_use);
    }

    /// Uses up a yes that was given at the terminal's own prompt, and returns whether there was one.
    pub(crate) fn take_confirmation(&self, key: ApprovalKey) -> bool {
        let mut prompts = lock(&self.prompts);
        let place = prompts.iter().position(|prompt| prompt.is_confirmed && prompt.key == key);
        place.and_then(|place| prompts.remove(place)).is_some()
    }
}
