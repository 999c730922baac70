//! One message to Claude Code, from its start to the end of the answer.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brain_agent::{Output, Plan, Process, interrupt_line, message_line};
use brain_policy::Channel;
use brain_store::{CardStatus, Conversation, Entry, Outcome};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use super::{Opening, Run};
use crate::record::{ROW_BYTES, clipped};
use crate::{Core, lock};

const TITLE_BYTES: usize = 100;
/// For Claude Code to stop when it is interrupted.
const STOP_TIME: Duration = Duration::from_secs(3);
/// For it to start on a message.
const START_TIME: Duration = Duration::from_secs(120);
/// After its answer, for the commands that it left running.
const BACKGROUND_TIME: Duration = Duration::from_secs(5);
/// Nobody is there to interrupt a task.
const TASK_TIME: Duration = Duration::from_hours(1);
const CHAT_TIME: Duration = Duration::from_hours(24);

/// A message for Claude.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// `chat`, `discuss` or `task`. A conversation that is resumed keeps its own.
    pub channel: String,
    /// The person's words.
    pub text: String,
    /// The conversation to go on with.
    pub resumes: Option<i64>,
    /// The finding that a new conversation is about, which makes it a discuss conversation.
    pub finding: Option<i64>,
}

impl Message {
    /// The first of a new conversation.
    pub fn new(channel: Channel, text: String) -> Self {
        Self { channel: channel.to_string(), text, resumes: None, finding: None }
    }
}

/// Something that happens while Claude answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChatEvent {
    /// The person's message. It is only in a transcript.
    #[non_exhaustive]
    Said {
        /// Their words.
        text: String,
    },
    /// Claude Code is starting.
    #[non_exhaustive]
    Began {
        /// The id to resume it by.
        conversation: i64,
        /// What confines it, in words.
        confinement: String,
        /// Whether the switch is on for this message.
        switch: bool,
    },
    /// The next piece of the answer.
    #[non_exhaustive]
    Text {
        /// It may end in the middle of a word.
        text: String,
    },
    /// The gate has let a tool through, or refused it.
    #[non_exhaustive]
    Tool {
        /// As in the journal.
        what: String,
        /// What it was aimed at.
        targets: Vec<String>,
        /// Why it was not permitted.
        refused: Option<String>,
    },
    /// A card is waiting.
    #[non_exhaustive]
    Card {
        /// Its id.
        id: i64,
    },
    /// A card is waiting no longer.
    #[non_exhaustive]
    CardEnded {
        /// Its id.
        id: i64,
        /// How it ended.
        status: CardStatus,
    },
    /// What brAIn has told Claude, such as that a change was put back.
    #[non_exhaustive]
    Note {
        /// In words.
        text: String,
    },
    /// Claude offers a change. Taking it up only makes a plan.
    #[non_exhaustive]
    Offer {
        /// The finding that the plan would be for.
        finding: i64,
        /// In Claude's words.
        title: String,
        /// For [`FindingOrder::Plan`](crate::FindingOrder::Plan).
        steps: Vec<serde_json::Value>,
    },
    /// Claude has proposed a change, which is a finding with a plan.
    #[non_exhaustive]
    Proposal {
        /// Its id.
        finding: i64,
        /// In Claude's words.
        title: String,
    },
    /// The last event.
    #[non_exhaustive]
    Ended {
        /// Claude's last words.
        answer: String,
        /// Why it stopped short.
        error: Option<String>,
    },
}

impl ChatEvent {
    pub(super) fn of(Entry { asked, outcome, detail, .. }: &Entry) -> Self {
        let refused = (*outcome == Outcome::Refused)
            .then(|| detail.as_ref().unwrap_or(&asked.reason).clone());
        Self::Tool { what: asked.what.clone(), targets: asked.targets.clone(), refused }
    }
}

fn start(plan: &Plan) -> Result<(Child, Process), String> {
    let mut command = Command::from(plan.command());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, so that Ctrl-C at the daemon's terminal is for the daemon.
    let child = command.process_group(0).kill_on_drop(true).spawn();
    let child = child.map_err(|error| format!("Claude Code can't be started: {error}"))?;
    let process = child.id().and_then(|id| Process::with_id(id.cast_signed()));
    Ok((child, process.ok_or("Claude Code ended at once. Run `brain doctor`")?))
}

impl Core {
    /// Answers a message. Closing the receiver of `audience` interrupts it.
    pub(super) async fn converse(
        self: &Arc<Self>,
        mut opening: Opening,
        text: &str,
        audience: mpsc::Sender<ChatEvent>,
    ) -> ChatEvent {
        let answering = async {
            let id = opening.conversation.as_ref().map_or(0, |conversation| conversation.id);
            opening.audience = Some(audience.clone());
            let line = message_line(text, opening.picture.as_ref());
            let (run, plan) = self.open_session(opening).await?;
            let (confinement, switch) = (plan.means().to_string(), run.session().switch);
            run.session().show(ChatEvent::Began { conversation: id, confinement, switch });
            run.session().hear(text);
            let answer = self.speak(&run, &plan, &line, &audience).await;
            self.close_session(&run).await;
            answer
        };
        let answer = answering.await;
        let (error, answer) = (answer.as_ref().err().cloned(), answer.unwrap_or_default());
        ChatEvent::Ended { answer, error }
    }

    /// A new conversation, named after its first words.
    pub(crate) fn begin_with(&self, channel: Channel, text: &str) -> Result<Conversation, String> {
        match text.split_whitespace().collect::<Vec<_>>().join(" ") {
            title if title.is_empty() => Err("the message is empty".into()),
            title => self.begin_conversation(channel, &clipped(title, TITLE_BYTES)),
        }
    }

    pub(super) fn conversation_for(
        &self,
        message: &Message,
    ) -> Result<(Channel, Conversation), String> {
        if message.text.trim().is_empty() {
            return Err("the message is empty".into());
        }
        let stored = message.resumes.map(|id| match self.journal.store().conversation(id) {
            Ok(found) => found.ok_or_else(|| format!("there is no conversation {id}")),
            Err(error) => Err(error.to_string()),
        });
        let stored = stored.transpose()?;
        match stored.as_ref().map_or(&message.channel, |it| &it.channel).parse() {
            Ok(channel @ (Channel::Chat | Channel::Discuss | Channel::Task)) => {
                Ok((channel, stored.map_or_else(|| self.begin_with(channel, &message.text), Ok)?))
            }
            _ => Err("messages go to a chat, a discuss conversation or a task".into()),
        }
    }

    async fn speak(
        &self,
        run: &Run,
        plan: &Plan,
        message: &str,
        audience: &mpsc::Sender<ChatEvent>,
    ) -> Result<String, String> {
        let (mut child, process) = start(plan)?;
        self.attach(run, process)?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut input), Some(output), Some(mut errors)) = pipes else {
            return Err("it has no pipes".into());
        };
        let complaints = tokio::spawn(async move {
            let mut said = Vec::new();
            (&mut errors).take(ROW_BYTES as u64).read_to_end(&mut said).await.ok();
            tokio::io::copy(&mut errors, &mut tokio::io::sink()).await.ok();
            String::from_utf8_lossy(&said).trim().trim_start_matches("error: ").to_owned()
        });
        let mut deadline = Instant::now() + START_TIME;
        timeout(START_TIME, input.write_all(message.as_bytes())).await.ok();
        let (mut input, mut lines) = (Some(input), BufReader::new(output).lines());
        let (mut answer, mut is_interrupted) = (None, false);
        loop {
            let line = tokio::select! {
                line = lines.next_line() => line,
                () = audience.closed(), if !is_interrupted => {
                    (is_interrupted, deadline) = (true, Instant::now() + STOP_TIME);
                    self.end(run);
                    let Some(input) = &mut input else { break };
                    input.write_all(interrupt_line().as_bytes()).await.ok();
                    continue;
                }
                () = sleep_until(deadline) => {
                    answer.get_or_insert(Err("Claude Code took too long, and was stopped".into()));
                    break;
                }
            };
            let Ok(Some(line)) = line else { break };
            match Output::read(&line) {
                Some(Output::Began(_)) if !run.session().is_hooked.load(Ordering::Relaxed) => {
                    answer = Some(Err("Claude Code is not running brAIn's hooks, so it was stopped. Run `brain doctor`".into()));
                    break;
                }
                Some(Output::Spoke) => {
                    drop(audience.send(ChatEvent::Text { text: "\n".into() }).await)
                }
                Some(Output::Began(id)) if !is_interrupted => {
                    lock(&run.session().memory)
                        .conversation
                        .as_mut()
                        .map(|it| it.claude_id.replace(id));
                    self.save(run, true)?;
                    deadline =
                        Instant::now() + if run.channel.can_ask() { CHAT_TIME } else { TASK_TIME };
                }
                Some(Output::Text(text)) => drop(audience.send(ChatEvent::Text { text }).await),
                Some(Output::Ended(ended)) => {
                    // It holds this back while a subagent is at work.
                    (answer, input) = (Some(ended), None);
                    deadline = deadline.min(Instant::now() + BACKGROUND_TIME);
                }
                _ => {}
            }
        }
        process.end_descendants();
        child.kill().await.ok();
        match answer {
            Some(Err(cause)) if cause.contains("/login") => {
                Err("Claude Code is not signed in. Open the terminal, and type /login there".into())
            }
            Some(answer) => answer.map_err(|cause| clipped(cause, ROW_BYTES)),
            None => {
                let said = timeout(STOP_TIME, complaints)
                    .await
                    .ok()
                    .and_then(Result::ok)
                    .unwrap_or_default();
                Err(format!("Claude Code ended without an answer. {said}")
                    .trim_end()
                    .trim_end_matches('.')
                    .into())
            }
        }
    }
}
