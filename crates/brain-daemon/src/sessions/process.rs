//! Running Claude Code on one message, from its start to the end of its answer.

use std::process::Stdio;
use std::time::Duration;

use brain_agent::{Output, Plan, Process, interrupt_line};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, sleep_until, timeout};

use super::error::SessionError;
use super::events::{ChatEvent, ChatSender};
use super::registry::Sessions;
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
async fn read_errors(mut errors: ChildStderr) -> String {
    let mut text = Vec::new();
    (&mut errors).take(ROW_BYTES as u64).read_to_end(&mut text).await.ok();
    tokio::io::copy(&mut errors, &mut tokio::io::sink()).await.ok();
    String::from_utf8_lossy(&text).trim().trim_start_matches("error: ").to_owned()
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
        let mut input = Some(input);
        let mut lines = BufReader::new(output).lines();
        let mut deadline = Instant::now() + START_TIME;
        let mut answer = None;
        let mut is_interrupted = false;
        loop {
            let line = tokio::select! {
                line = lines.next_line() => line,
                () = self.events.closed(), if !is_interrupted => {
                    is_interrupted = true;
                    deadline = Instant::now() + STOP_TIME;
                    self.sessions.end_token(self.session);
                    let Some(input) = &mut input else { return answer };
                    input.write_all(interrupt_line().as_bytes()).await.ok();
                    continue;
                }
                () = sleep_until(deadline) => return answer.or(Some(Err(SessionError::TimedOut))),
            };
            let Ok(Some(line)) = line else { return answer };
            match Output::read(&line) {
                Some(Output::Began(_)) if !self.session.has_called_hook() => {
                    return Some(Err(SessionError::NoHooks));
                }
                Some(Output::Began(claude_id)) if !is_interrupted => {
                    self.session.set_claude_id(claude_id);
                    if let Err(error) = self.sessions.save(self.session).await {
                        return Some(Err(error));
                    }
                    let can_ask = self.session.principal.channel.can_ask();
                    deadline = Instant::now() + if can_ask { CHAT_TIME } else { TASK_TIME };
                }
                Some(Output::NotSignedIn) => return Some(Err(SessionError::NotSignedIn)),
                Some(Output::Spoke) => {
                    self.events.send(ChatEvent::Text { text: "\n".into() }).await
                }
                Some(Output::Text(text)) => self.events.send(ChatEvent::Text { text }).await,
                Some(Output::Ended(ended)) => {
                    // Claude Code holds this back while a subagent works, so its input can close now.
                    let failure = |words| SessionError::Failed(truncated(words, ROW_BYTES));
                    answer = Some(ended.map_err(failure));
                    input = None;
                    deadline = deadline.min(Instant::now() + BACKGROUND_TIME);
                }
                _ => {}
            }
        }
    }
}
