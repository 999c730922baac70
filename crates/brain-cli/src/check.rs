//! `brain check`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use brain_daemon::Inside;
use brain_policy::{Action, Certainty, Decision, Effect, Gate, Verdict};
use clap::Args;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::batch::{Judged, Judging};
use crate::error::Error;
use crate::situation::Situation;
use crate::source::Source;
use crate::style::{self, BOLD, DIM, paint, plain};

/// Lines of reach shown for one call. `--json` has them all.
const MAX_SHOWN: usize = 12;
const MAX_UNKNOWN_SHOWN: usize = 5;
const MAX_HOPS: usize = 5;

#[derive(Args)]
pub(crate) struct Check {
    /// The action, such as lock.unlock or script.let_in
    #[arg(required_unless_present = "batch", value_parser = action_name)]
    action: Option<String>,
    /// The entities it is aimed at
    entities: Vec<String>,
    /// Its data, as a JSON object. Other targets go here too, such as '{"area_id": "hall"}'
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    data: Option<Map<String, Value>>,
    /// Read one request from each line of FILE (- for standard input), and answer each in JSON
    #[arg(long, value_name = "FILE", conflicts_with_all = ["action", "data"])]
    batch: Option<PathBuf>,
    #[command(flatten)]
    situation: Situation,
    /// Answer in JSON
    #[arg(long)]
    json: bool,
}

fn action_name(text: &str) -> Result<String, String> {
    Action::call(text, Value::Null).map(|_| text.to_owned()).map_err(|error| error.to_string())
}

fn json_object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("it must be a JSON object: {error}"))
}

impl Check {
    pub(crate) fn run(&self, source: &Source, out: &mut impl Write) -> Result<ExitCode, Error> {
        if let Some(session) = crate::claude::inside()?.filter(|_| !source.has_house_path()) {
            return self.run_inside(&session, out);
        }
        let gate = source.gate()?;
        let context = self.situation.context(&gate, source)?;
        if gate.settings().guarded_entities().next().is_none()
            && gate.settings().house_rules.is_empty()
        {
            style::warning(
                "nothing is protected. Add --protect, or protected_entities in --settings.",
            );
        }
        if let Some(path) = &self.batch {
            crate::batch::run(
                &Judging { gate: &gate, defaults: &context, folder: source.folder() },
                path,
                out,
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        let judged = match Action::call(self.action.as_deref().unwrap_or_default(), self.all_data())
        {
            Ok(action) => Judged::new(&gate, &action, &context),
            Err(error) => Judged::unreadable(&error),
        };
        if let Some(mistake) = judged.error() {
            return Err(Error::new(mistake));
        }
        for mistake in judged.mistakes.iter() {
            style::warning(&mistake.message);
        }
        if self.json {
            writeln!(out, "{}", serde_json::to_string(&judged).map_err(Error::new)?)?;
        } else {
            show(&judged.decision, &gate, out)?;
        }
        Ok(exit_code(judged.decision.verdict))
    }

    /// The daemon answers, for this session's channel and words.
    fn run_inside(&self, session: &Inside, out: &mut impl Write) -> Result<ExitCode, Error> {
        let action = self.action.as_deref();
        let action = action.ok_or_else(|| Error::new("in a session, --batch needs --house"))?;
        let decision = session.check(action, self.all_data()).map_err(Error::new)?;
        let warnings = decision.get("warnings").and_then(Value::as_array).into_iter().flatten();
        if let Some(mistake) = warnings.filter_map(Value::as_str).next() {
            return Err(Error::new(mistake));
        }
        let verdict = decision.get("verdict").and_then(|it| Verdict::deserialize(it).ok());
        let verdict = verdict.unwrap_or(Verdict::Deny);
        let reason = decision.get("reason").and_then(Value::as_str).unwrap_or_default();
        if self.json {
            writeln!(out, "{decision}")?
        } else {
            writeln!(out, "{}  {}", style::badge(verdict), style::wrap(reason, 7))?
        }
        Ok(exit_code(verdict))
    }

    fn all_data(&self) -> Value {
        let mut data = self.data.clone().unwrap_or_default();
        if !self.entities.is_empty() {
            let mut ids: Vec<Value> = self.entities.iter().map(|id| id.as_str().into()).collect();
            match data.remove("entity_id") {
                Some(Value::Array(more)) => ids.extend(more),
                more => ids.extend(more),
            }
            let target = if ids.len() == 1 { ids.swap_remove(0) } else { ids.into() };
            data.insert("entity_id".into(), target);
        }
        data.into()
    }
}

fn exit_code(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Allow => 0,
        Verdict::Ask => 3,
        Verdict::Deny => 4,
    })
}

fn via(path: &[&str]) -> String {
    match path {
        [] => String::new(),
        [first, .., before, last] if path.len() > MAX_HOPS => {
            paint(DIM, format!("  via {first} → … → {before} → {last}"))
        }
        _ => paint(DIM, format!("  via {}", path.join(" → "))),
    }
}

/// Such as `40 light, 3 switch`.
fn by_domain(effects: &[&Effect]) -> String {
    let ids: BTreeSet<_> = effects.iter().map(|effect| effect.entity_id()).collect();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for id in ids.iter() {
        *counts.entry(id.split('.').next().unwrap_or(id)).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let counts: Vec<_> = counts.iter().map(|(domain, count)| format!("{count} {domain}")).collect();
    counts.join(", ")
}

fn show(decision: &Decision, gate: &Gate, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}  {}", style::badge(decision.verdict), style::wrap(&decision.reason, 7))?;
    if decision.card && decision.verdict == Verdict::Allow {
        writeln!(out, "       It still shows a card, since brAIn asks before each change here.")?;
    }
    let mut effects = decision.reach.distinct_effects();
    if effects.len() > MAX_SHOWN {
        let protected: BTreeSet<_> = gate.protected_entities().collect();
        effects.sort_by_key(|effect| !protected.contains(effect.entity_id()));
    }
    let shown = effects.iter().take(MAX_SHOWN);
    let width = shown.clone().map(|effect| effect.entity_id().len()).max().unwrap_or_default();
    for (certainty, heading) in
        [(Certainty::Certain, "Reaches"), (Certainty::Possible, "May reach")]
    {
        for (at, effect) in
            shown.clone().filter(|effect| effect.certainty() == certainty).enumerate()
        {
            if at == 0 {
                writeln!(out, "\n{}", paint(BOLD, heading))?;
            }
            let id = plain(effect.entity_id());
            let service = plain(effect.service());
            writeln!(out, "  {id:width$}  {service}{}", via(&effect.via()))?;
        }
    }
    if let Some(rest) = effects.get(MAX_SHOWN..).filter(|rest| !rest.is_empty()) {
        let summary = format!("and {} more, which --json lists: {}", rest.len(), by_domain(rest));
        writeln!(out, "  {}", style::wrap(&summary, 2))?;
    }
    let unknown = decision.reach.distinct_unknown();
    for (at, step) in unknown.iter().take(MAX_UNKNOWN_SHOWN).enumerate() {
        if at == 0 {
            writeln!(out, "\n{}", paint(BOLD, "Can't see into"))?;
        }
        let trusted = if step.is_trusted() { " (trusted)" } else { "" };
        writeln!(
            out,
            "  {}{trusted}: {}{}",
            plain(step.step()),
            plain(step.reason()),
            via(&step.via())
        )?;
    }
    if unknown.len() > MAX_UNKNOWN_SHOWN {
        writeln!(out, "  and {} more, which --json lists", unknown.len() - MAX_UNKNOWN_SHOWN)?;
    }
    Ok(())
}
