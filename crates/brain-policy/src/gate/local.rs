//! The floors for shell commands, files and tools.

use smol_str::SmolStr;

use super::futile::futile;
use super::{Context, Gate, Ruling, Step, Verdict};
use crate::action::{DENIED_TOOLS, Request};
use crate::ids;
use crate::inventory::names_code;
use crate::paths::HousePath;
use crate::reach::{Bound, Effect, Notice, Reach, Role, Route, Unknown};
use crate::services::Command;
use crate::shell::{Asks, ShellCommand};
use crate::value::Fields;

/// The owner is told `fact`, and the agent `advice` as well.
pub(super) fn refuse(fact: String, advice: &str) -> Ruling {
    Ruling::new(Verdict::Deny, Step::Floor, fact).advising(advice)
}

pub(super) fn ask_owner(fact: String) -> Ruling {
    Ruling::new(Verdict::Ask, Step::Floor, fact).advising("Only the owner can approve this.")
}

fn reading(path: &HousePath) -> Option<Ruling> {
    let advice = if path.is_secrets() {
        "`brain secret list` prints its names, and `brain secret ask NAME` has the owner add a \
         value."
    } else {
        "Use the Home Assistant tools, which blank them."
    };
    path.holds_credentials()
        .then(|| refuse(format!("{path} holds credentials, which no agent may read."), advice))
}

impl Gate {
    /// Applies the floors to a command, a file, a tool or an editor's save, and adds the effects
    /// that it finds to `reach`.
    pub(super) fn local_floors(
        &self,
        request: &Request,
        reach: &mut Reach,
        context: &Context,
    ) -> Option<Ruling> {
        match request {
            Request::Tool(name)
                if DENIED_TOOLS.iter().any(|denied| denied.eq_ignore_ascii_case(name)) =>
            {
                Some(refuse(
                    format!("No brAIn session may use {name}."),
                    "To do something later, offer the owner an automation.",
                ))
            }
            Request::ReadFile(path) => reading(path),
            Request::Shell(command) => self.shell_floors(command, reach, context),
            Request::Edit(edit) => self.edit_floors(edit, reach),
            Request::Save { domain, key, config } => {
                self.save_floors((domain, key), config.as_ref(), reach)
            }
            _ => None,
        }
    }

    pub(super) fn writing(&self, path: &HousePath) -> Option<Ruling> {
        Some(if path.is_sealed() {
            refuse(
                format!(
                    "{path} is Home Assistant's or brAIn's own state, which no agent may write."
                ),
                "Use the Home Assistant tools.",
            )
        } else if path.is_integration() {
            let reason = format!("{path} is part of brAIn, which no agent may change.");
            Ruling::new(Verdict::Deny, Step::Floor, reason)
        } else if path.is_secrets() {
            ask_owner(format!("{path} holds credentials, and a change to it can't be undone."))
        } else if path.is_code() && self.protection.is_set() {
            ask_owner(format!("{path} would be run as code, which could reach a protected entity."))
        } else {
            return None;
        })
    }

    /// Adds each protected or tripwire entity that `text` names to `reach`, which then refuses it.
    pub(super) fn add_mentions(&self, text: &str, within: &str, reach: &mut Reach) {
        let text = text.replace('\\', "");
        let by_registry_id = ids::dotted_words(&text)
            .filter_map(|(word, _)| Some(self.house.entity_node_by_registry_id(word)?.id.clone()));
        let words = ids::dotted_words(&text).map(|(word, _)| word.trim_matches('.'));
        let named =
            words.flat_map(ids::mentioned_in).filter(|id| !crate::services::is_action_name(id));
        for entity_id in named.chain(by_registry_id) {
            let command = Command::new(within, "name", Fields::default());
            let effect =
                Effect::new(self.house.subject(&entity_id), command, Route::start(), Role::Named);
            if self.hits_protected(&effect) || self.tripwire.covers(&effect, &self.house) {
                reach.effects.push(effect);
            }
        }
    }

    fn shell_floors(
        &self,
        command: &ShellCommand,
        reach: &mut Reach,
        context: &Context,
    ) -> Option<Ruling> {
        // Handing a file over does not write it.
        let written = command.written.iter().filter(|_| command.owns.is_none());
        let written: Vec<_> = written.map(|path| HousePath::new(path)).collect();
        let acts = command.asks.iter().any(|(_, asks)| *asks != Asks::Read);
        let edits_yaml = written.iter().any(|path| path.is_yaml() && !path.is_scratch());
        if acts || edits_yaml {
            self.add_mentions(&command.text, "shell", reach);
        }
        let mut rulings = Vec::new();
        if context.has_draft {
            rulings.push(futile(command));
        }
        rulings.extend(command.opened.iter().map(|path| reading(&HousePath::new(path))));
        // With a draft, the owner is asked afterwards, about what the command really wrote.
        let is_final = |ruling: &Option<Ruling>| {
            !context.has_draft || ruling.as_ref().is_some_and(Ruling::refuses)
        };
        rulings.extend(written.iter().map(|path| self.writing(path)).filter(is_final));
        if edits_yaml && self.protection.is_set() && !context.has_draft {
            let code = ids::dotted_words(&command.text)
                .map(|(word, _)| word)
                .find(|word| names_code(word))
                .map(SmolStr::new);
            let opens = |id: &SmolStr| {
                self.house.entity_node(id).is_some_and(|entity| self.may_open(entity))
            };
            let risk = code.or_else(|| ids::mentioned_in(&command.text).find(opens));
            if let Some(name) = risk {
                let fact = format!(
                    "The command edits YAML and names {name}, which could reach a protected entity."
                );
                let advice = "An edit with the file tools can be checked exactly.";
                rulings.push(Some(ask_owner(format!("{fact} {advice}")).for_owner(fact)));
            }
        }
        for (program, asks) in &command.asks {
            let mut unknown = |why: &str, bound| {
                let step = SmolStr::new(program);
                let why = why.into();
                reach.unknown.push(Unknown {
                    step,
                    why,
                    bound,
                    data: Default::default(),
                    route: Route::start(),
                    trusted: false,
                });
            };
            match asks {
                Asks::Read => {}
                Asks::Admin(name) => reach.notices.push(Notice::Admin(name.into())),
                Asks::Forbidden(why) => reach.notices.push(Notice::Forbidden(program.into(), *why)),
                Asks::Unseen(why) => unknown(why, Bound::Anything),
                Asks::Act => {
                    unknown("a command line can't be checked for its targets", Bound::Anything);
                    reach.notices.push(Notice::Admin(super::voice::ANY_CALL.into()));
                    if self.protection.is_set() {
                        rulings.push(Some(refuse(
                            "A Home Assistant call typed as a shell command can't be checked, so \
                             it is refused while anything is protected."
                                .into(),
                            "Use the Home Assistant tool that calls a service.",
                        )));
                    }
                }
            }
        }
        Ruling::gravest(rulings)
    }
}
