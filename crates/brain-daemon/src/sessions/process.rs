//! Running Claude Code on one message, from its start to the end of its answer.

use std::process::Stdio;
use std::time::Duration;

use brain_agent::internal::{Progress, forgetting_plan};
use brain_agent::{Output, Plan, Process, interrupt_line};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, sleep_until, timeout};

use super::error::SessionError;
use super::events::{ChatEvent, ChatSender};
use super::registry::Sessions;
use super::sandbox::Sandbox;
use super::service::ServiceWatch;
use super::session::Session;
use crate::base::limits::ROW_BYTES;
use crate::base::run_blocking;
use crate::base::text::truncated;

/// For Claude Code to stop when it is interrupted.
const STOP_TIME: Duration = Duration::from_secs(3);
/// For it to start on a message.
const START_TIME: Duration = Duration::from_secs(120);
/// After its answer, for the commands that it left running.
const BACKGROUND_TIME: Duration = Duration::from_secs(5);
/// Nobody is there to interrupt a task.
const TASK_TIME: Duration = Duration::from_hours(1);
const CHAT_TIME: Duration = Duration::from_hours(24);

/// One message and its answer.
pub(super) struct Exchange<'a> {
    pub(super) sessions: &'a Sessions,
    pub(super) session: &'a Session,
    /// Closing its receiver interrupts the answer.
    pub(super) events: &'a ChatSender,
}

fn start(plan: &Plan) -> Result<(Child, Process), SessionError> {
    let mut command = Command::from(plan.command());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // It gets a process group of its own, so that Ctrl-C at the daemon's terminal is for the daemon.
    command.process_group(0).kill_on_drop(true);
    let child = command.spawn().map_err(SessionError::NotStarted)?;
    let process = child.id().and_then(|id| Process::with_id(id.cast_signed()));
    Ok((child, process.ok_or(SessionError::EndedAtOnce)?))
}

/// The beginning of what it writes to its standard error. The rest is read too, or it would block.
pub(super) async fn read_errors(mut errors: ChildStderr) -> String {
    let mut text = Vec::new();
    (&mut errors).take(ROW_BYTES as u64).read_to_end(&mut text).await.ok();
    tokio::io::copy(&mut errors, &mut tokio::io::sink()).await.ok();
    error_in(&text)
}

fn error_in(standard_error: &[u8]) -> String {
    String::from_utf8_lossy(standard_error).trim().trim_start_matches("error: ").to_owned()
}

impl Exchange<'_> {
    /// Returns Claude's last words. `message` is a line of Claude Code's input format.
    pub(super) async fn run(&self, plan: &Plan, message: &str) -> Result<String, SessionError> {
        let (mut child, process) = start(plan)?;
        self.sessions.attach(self.session, process).await?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut input), Some(output), Some(errors)) = pipes else {
            return Err(SessionError::EndedAtOnce);
        };
        let errors = tokio::spawn(read_errors(errors));
        // If this fails, Claude Code has ended, and its standard error says why.
        timeout(START_TIME, input.write_all(message.as_bytes())).await.ok();
        let answer = self.follow(input, output).await;
        run_blocking(move || process.end_descendants()).await;
        child.kill().await.ok();
        match answer {
            Some(answer) => answer,
            None => {
                let errors = timeout(STOP_TIME, errors).await.ok().and_then(Result::ok);
                Err(SessionError::NoAnswer(errors.unwrap_or_default()))
            }
        }
    }

    /// Passes its output on until it ends. `None` if it gave no answer.
    async fn follow(
        &self,
        input: ChildStdin,
        output: ChildStdout,
    ) -> Option<Result<String, SessionError>> {
        let mut lines = BufReader::new(output).lines();
        let mut turn = Turn {
            input: Some(input),
            deadline: Instant::now() + START_TIME,
            answer: None,
            is_stopping: false,
            service: ServiceWatch::new(self.session.principal.channel),
        };
        loop {
            let line = tokio::select! {
                line = lines.next_line() => line,
                () = self.events.closed(), if !turn.is_stopping => {
                    if turn.input.is_none() {
                        self.sessions.end_token(self.session);
                        return turn.answer;
                    }
                    self.stop(&mut turn).await;
                    continue;
                }
                news = turn.service.until_silent() => {
                    self.tell(news).await;
                    continue;
                }
                () = sleep_until(turn.deadline) => {
                    return turn.answer.or(Some(Err(SessionError::TimedOut)));
                }
            };
            let Ok(Some(line)) = line else { return turn.answer };
            if let Some(progress) = Progress::read(&line) {
                self.note_progress(&mut turn, progress).await;
            }
            if let Some(output) = Output::read(&line)
                && let Err(error) = self.note_output(&mut turn, output).await
            {
                return Some(Err(error));
            }
        }
    }

    /// Asks Claude Code to stop. Killing it could lose the end of the conversation.
    async fn stop(&self, turn: &mut Turn) {
        turn.is_stopping = true;
        turn.deadline = Instant::now() + STOP_TIME;
        self.sessions.end_token(self.session);
        if let Some(input) = &mut turn.input {
            input.write_all(interrupt_line().as_bytes()).await.ok();
        }
    }

    async fn tell(&self, news: Option<ChatEvent>) {
        if let Some(news) = news {
            self.events.send(news).await;
        }
    }

    async fn note_progress(&self, turn: &mut Turn, progress: Progress) {
        if let Progress::ToolEnded(call, result) = progress {
            return self.events.send(ChatEvent::tool_ended(call, result)).await;
        }
        if turn.is_stopping {
            return;
        }
        match turn.service.hopeless_fault(&progress) {
            Some(fault) => {
                turn.answer = Some(Err(SessionError::Service(fault)));
                self.stop(turn).await;
            }
            None => self.tell(turn.service.note(&progress)).await,
        }
    }

    async fn note_output(&self, turn: &mut Turn, output: Output) -> Result<(), SessionError> {
        match output {
            Output::Began(_) if !self.session.has_called_hook() => {
                return Err(SessionError::NoHooks);
            }
            Output::Began(claude_id) if !turn.is_stopping => {
                self.session.set_claude_id(claude_id);
                self.sessions.save(self.session).await?;
                let can_ask = self.session.principal.channel.can_ask();
                turn.deadline = Instant::now() + if can_ask { CHAT_TIME } else { TASK_TIME };
            }
            Output::Spoke => self.events.send(ChatEvent::Text { text: "\n".into() }).await,
            Output::Text(text) => self.events.send(ChatEvent::Text { text }).await,
            Output::Ended(ended) => turn.end(ended),
            _ => {}
        }
        Ok(())
    }
}

/// How far an answer has got.
struct Turn {
    /// `None` once Claude Code has given its result.
    input: Option<ChildStdin>,
    deadline: Instant,
    answer: Option<Result<String, SessionError>>,
    is_stopping: bool,
    service: ServiceWatch,
}

impl Turn {
    fn end(&mut self, result: Result<String, String>) {
        if !self.is_stopping {
            self.answer = Some(result.map_err(|words| match self.service.fatal {
                Some(fault) => SessionError::Service(fault),
                None => SessionError::Failed(truncated(words, ROW_BYTES)),
            }));
        }
        // Claude Code holds its result back while a subagent works, so its input can close now.
        self.input = None;
        self.deadline = self.deadline.min(Instant::now() + BACKGROUND_TIME);
    }
}

/// Deletes what Claude Code keeps of a conversation. This is done as Claude's user and in its
/// confinement, since a session could have planted links in its home.
pub(super) async fn forget(sandbox: &Sandbox, claude_id: &str) -> Result<(), SessionError> {
    let mut command = Command::from(forgetting_plan(&sandbox.site().await?, claude_id)?.command());
    let ended = command.stdin(Stdio::null()).output().await.map_err(SessionError::NotStarted)?;
    if ended.status.success() {
        return Ok(());
    }
    Err(SessionError::Failed(error_in(&ended.stderr)))
}
