//! Watching the model's service during one answer. Left alone, Claude Code tries a failing service
//! for minutes, and says nothing.

use std::time::Duration;

use brain_agent::internal::{Progress, ServiceFault};
use brain_policy::Channel;
use tokio::time::{Instant, sleep_until};

use super::events::ChatEvent;
use super::service_faults::{cause_of, needs_sign_in};

/// How long a request may go without the start of a reply before the person is told.
const FIRST_SILENCE: Duration = Duration::from_secs(10);
/// The same within a reply, where the model may think for a while without a word.
const LATER_SILENCE: Duration = Duration::from_secs(30);
/// Claude Code's sixth failure comes about 16 seconds after its first.
const MAX_FAILURES: u64 = 6;
/// It may renew an expired sign-in after the first refusal.
const MAX_REFUSALS: u64 = 3;
/// Nobody should wait longer than this for the next try.
const MAX_DELAY: Duration = Duration::from_secs(30);
const SILENT: &str = "Claude's service is slow to answer, or has hung. brAIn is still waiting.";

pub(super) struct ServiceWatch {
    /// Whether nobody waits for the answer, so that Claude Code may use all of its tries.
    is_patient: bool,
    /// When the service will have been silent for too long. `None` unless a reply is awaited.
    silent_at: Option<Instant>,
    is_streaming: bool,
    /// What the person was last told is wrong.
    trouble: Option<String>,
    /// Why the answer can't go on.
    pub(super) fatal: Option<ServiceFault>,
}

impl ServiceWatch {
    pub(super) fn new(channel: Channel) -> Self {
        Self {
            is_patient: matches!(channel, Channel::Task | Channel::Scheduled | Channel::Healing),
            silent_at: None,
            is_streaming: false,
            trouble: None,
            fatal: None,
        }
    }

    /// Takes note of `progress`, and returns the news for the person, if there is any.
    pub(super) fn note(&mut self, progress: &Progress) -> Option<ChatEvent> {
        match *progress {
            Progress::Requesting => {
                self.is_streaming = false;
                self.silent_at = Some(Instant::now() + FIRST_SILENCE);
                None
            }
            Progress::Streaming | Progress::Replied | Progress::Finished => {
                if *progress != Progress::Replied {
                    self.is_streaming = *progress == Progress::Streaming;
                }
                self.silent_at = self.is_streaming.then(|| Instant::now() + LATER_SILENCE);
                // A subagent's request may have been the one that failed.
                self.fatal = None;
                self.report(None)
            }
            Progress::Retrying { fault, .. } => {
                self.is_streaming = false;
                self.silent_at = None;
                self.report(Some(format!("{}. brAIn is trying again.", cause_of(fault))))
            }
            Progress::GaveUp(fault) => {
                self.silent_at = None;
                self.fatal = Some(fault);
                None
            }
            Progress::ToolEnded(..) => None,
        }
    }

    /// The fault, if `progress` shows that more tries are not worth waiting for.
    pub(super) fn hopeless_fault(&self, progress: &Progress) -> Option<ServiceFault> {
        let Progress::Retrying { fault, failures, delay } = *progress else { return None };
        let is_hopeless = if needs_sign_in(fault) {
            failures >= MAX_REFUSALS
        } else {
            !self.is_patient && (failures >= MAX_FAILURES || delay > MAX_DELAY)
        };
        is_hopeless.then_some(fault)
    }

    /// Waits until the service has been silent for too long, and returns the news of that. Silence
    /// never ends an answer, since a slow reply looks the same.
    pub(super) async fn until_silent(&mut self) -> Option<ChatEvent> {
        match self.silent_at {
            Some(time) => sleep_until(time).await,
            None => std::future::pending().await,
        }
        self.silent_at = None;
        self.report(Some(SILENT.into()))
    }

    fn report(&mut self, trouble: Option<String>) -> Option<ChatEvent> {
        if self.trouble == trouble {
            return None;
        }
        self.trouble.clone_from(&trouble);
        Some(ChatEvent::Trouble { text: trouble })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn retrying(fault: ServiceFault, failures: u64, seconds: u64) -> Progress {
        Progress::Retrying { fault, failures, delay: Duration::from_secs(seconds) }
    }

    #[test]
    fn a_person_is_not_kept_waiting_but_a_task_uses_every_try() {
        let chat = ServiceWatch::new(Channel::Chat);
        let task = ServiceWatch::new(Channel::Task);
        for (progress, ends_chat, ends_task) in [
            (retrying(ServiceFault::Broken(500), 5, 8), false, false),
            (retrying(ServiceFault::Broken(500), 6, 16), true, false),
            (retrying(ServiceFault::Limited, 1, 60), true, false),
            (retrying(ServiceFault::SignInRefused, 2, 1), false, false),
            (retrying(ServiceFault::SignInRefused, 3, 2), true, true),
        ] {
            assert_eq!(chat.hopeless_fault(&progress).is_some(), ends_chat, "{progress:?}");
            assert_eq!(task.hopeless_fault(&progress).is_some(), ends_task, "{progress:?}");
        }
    }

    #[test]
    fn silence_counts_only_while_a_reply_is_awaited() {
        let mut watch = ServiceWatch::new(Channel::Chat);
        for (progress, is_awaited) in [
            (Progress::Requesting, true),
            (Progress::Streaming, true),
            (Progress::Replied, true),
            (Progress::Finished, false),
            (Progress::Requesting, true),
            (Progress::Replied, false),
        ] {
            watch.note(&progress);
            assert_eq!(watch.silent_at.is_some(), is_awaited, "{progress:?}");
        }
    }
}
