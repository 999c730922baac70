//! Answering Claude Code's hooks.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use brain_agent::{HookAnswer, HookCall, HookEvent, Site, ToolUse};
use brain_haconfig::real_path;
use brain_policy::{Admission, Channel};
use brain_snapshots::Handed;
use brain_store::{Note, Outcome};
use sha2::{Digest, Sha256};

use super::asking::{Cleared, Ordinary};
use super::deeds::Deed;
use super::files::Window;
use super::{ChatEvent, Run, Session, push_newest};
use crate::cards::why_it_asks;
use crate::record::clipped;
use crate::stop::Stop;
use crate::{Core, lock, mcp};

impl Core {
    /// `asker` is the hook's process.
    pub(super) async fn answer_hook(
        self: &Arc<Self>,
        run: &Run,
        call: &HookCall,
        asker: Option<i32>,
    ) -> HookAnswer {
        let session = run.session();
        session.is_hooked.store(true, Ordering::Relaxed);
        let used = match call.hook_event_name {
            HookEvent::PreToolUse => {
                let answer = self.before_tool_once(run, call, asker).await;
                return answer.unwrap_or_else(|stop| HookAnswer::Deny(stop.message().into()));
            }
            HookEvent::PostToolUse => Some((call.tool_use_id.as_str(), Outcome::Done)),
            HookEvent::PostToolUseFailure => Some((call.tool_use_id.as_str(), Outcome::Failed)),
            HookEvent::UserPromptSubmit | HookEvent::Stop => None,
            _ => return HookAnswer::Tell(None),
        };
        // A chat's words are the ones that brAIn itself sent.
        if let Some(words) = call.typed().filter(|_| run.channel == Channel::Terminal) {
            session.hear(words);
            self.save(run, true).ok();
        }
        lock(&session.memory).answered.retain(|_| used.is_some());
        lock(&session.memory).prompted.retain(|it| used.is_none_or(|(id, _)| it.tool_use != id));
        if let Err(cause) = self.close_windows(run, used, asker).await {
            session.tell_claude(format!("brAIn could not check the config folder: {cause}."));
        }
        // A hook that was ended with the session's commands meanwhile leaves the news to the next.
        let can_tell = call.hook_event_name != HookEvent::Stop
            && asker.is_none_or(|id| brain_agent::Process::with_id(id).is_some());
        HookAnswer::Tell(can_tell.then(|| session.take_news()).flatten())
    }

    /// Claude Code asks twice about a path that is not absolute: as it was written, and in full.
    async fn before_tool_once(
        self: &Arc<Self>,
        run: &Run,
        call: &HookCall,
        asker: Option<i32>,
    ) -> Result<HookAnswer, Stop> {
        let (Session { site, memory, .. }, mut input) = (run.session(), call.tool_input.clone());
        let tool_use = call.tool_use(&Site::home_in(&site.state));
        let tool_use = tool_use.map_err(|cause| self.unreadable(run, &cause))?;
        let (ToolUse::Read(path) | ToolUse::Write(path)) = &tool_use else {
            return self.before_tool(run, call, tool_use, asker).await;
        };
        if let Some(fields) = input.as_object_mut() {
            fields.retain(|key, _| key != "file_path" && key != "path");
            fields.retain(|_, value| *value != false);
            fields.sort_keys();
        }
        let whole =
            format!("{} {} {:?} {input}", call.tool_use_id, call.tool_name, real_path(path));
        let key: [u8; 32] = Sha256::digest(whole).into();
        let earlier = {
            let answered = &mut lock(memory).answered;
            answered.iter().position(|(its, _)| *its == key).and_then(|at| answered.remove(at))
        };
        if let Some((_, answer)) = earlier {
            return Ok(answer);
        }
        let answer = self.before_tool(run, call, tool_use, asker).await?;
        push_newest(&mut lock(memory).answered, (key, answer.clone()));
        Ok(answer)
    }

    async fn before_tool(
        self: &Arc<Self>,
        run: &Run,
        call: &HookCall,
        tool_use: ToolUse<'_>,
        asker: Option<i32>,
    ) -> Result<HookAnswer, Stop> {
        let site = &run.session().site;
        let ordinary =
            if run.channel == Channel::Terminal { Ordinary::Prompt } else { Ordinary::Card };
        let make = async || match &tool_use {
            ToolUse::Shell(line) => Deed::shell(site, &call.cwd, line),
            ToolUse::Read(path) => Deed::read(site, path),
            ToolUse::Write(path) => {
                // What may not be read is not opened to work the edit out, and is refused for that.
                let read = Deed::read(site, path);
                match self.only_reads(run, &read).await {
                    Some(_) => self.write_deed(site, call, path).await,
                    None => read,
                }
            }
            _ => Deed::tool(&call.tool_name, &call.tool_input),
        };
        if let ToolUse::House(tool) = tool_use {
            return Ok(self.before_house_tool(run, tool, call).await);
        }
        let Cleared { deed, row, prompt, owner_agreed } = self.clear(run, ordinary, make).await?;
        let is_shell = matches!(tool_use, ToolUse::Shell(_));
        if row.is_some() && (is_shell || !deed.paths.is_empty()) {
            if let Err(cause) = self.check_files(asker).await {
                row.inspect(|row| {
                    self.journal.later(Note::Ended(*row, Outcome::Refused, Some(cause.clone())))
                });
                return Err(Stop::Unavailable(format!(
                    "Not done, since no snapshot could be taken: {cause}."
                )));
            }
            let (handover, handed) = (self.handover(site), &mut Handed::default());
            deed.paths.iter().for_each(|path| handover.prepare_to_write(path, handed));
        }
        // A command that only reads has one too, since an alias can make it do anything.
        if is_shell || row.is_some() {
            let what = match is_shell {
                true => deed.about.targets.concat(),
                false => format!("{} {}", call.tool_name, deed.about.targets.concat()),
            };
            let mut window = Window::new(run, &call.tool_use_id, &what);
            (window.row, window.owner_agreed) = (row, owner_agreed);
            window.write = (!is_shell).then(|| deed.write.unwrap_or_default());
            self.open_window(window).await;
        }
        Ok(prompt.map_or(HookAnswer::Allow, HookAnswer::Ask))
    }

    /// The gateway gates brAIn's own tools. What it would ask a terminal about is asked here, where
    /// Claude Code can prompt, and the yes is kept for that one request.
    async fn before_house_tool(
        self: &Arc<Self>,
        run: &Run,
        tool: &str,
        call: &HookCall,
    ) -> HookAnswer {
        // What acts is shown once the gate has decided.
        if mcp::only_reads(tool) {
            let given = call.tool_input.as_object().into_iter().flat_map(|fields| fields.values());
            let words =
                given.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
            let targets =
                words.filter_map(|it| Some(clipped(it.as_str()?.into(), 100))).take(10).collect();
            run.session().show(ChatEvent::Tool { what: tool.into(), targets, refused: None });
        }
        let asking = async {
            let is_terminal = run.channel == Channel::Terminal;
            let request =
                mcp::rehearse(self, is_terminal.then_some(run)?, tool, &call.tool_input).await?;
            let view = self.turn().await.ok()?.0;
            let mut context = self.context(run, &view, Some(request.action()));
            let mut judged = None;
            if let Some(question) = view.gate.decide(request.action(), &context).question {
                context.judge =
                    Some(judged.insert(self.consult_judge(run, question).await).verdict);
            }
            let (mut decision, Admission::Held(held)) = view.gate.admit(&request, &context) else {
                return None;
            };
            judged.inspect(|judged| judged.explain(&mut decision));
            (!decision.guarded)
                .then(|| run.session().note_prompt(&call.tool_use_id, held.key()))?;
            Some(HookAnswer::Ask(format!("brAIn: {}", why_it_asks(&decision))))
        };
        asking.await.unwrap_or(HookAnswer::Allow)
    }
}
