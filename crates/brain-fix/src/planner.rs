//! From wishes to exact steps that the gate allows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Component, Path};

use brain_haconfig::Revised;
use brain_haconfig::internal::{LoadFault, Occurrences, Rehearsal, occurrences, rehearse};
use brain_policy::internal::{Dashboard, References, SECRETS_FILE, Source, User, has_action};
use brain_policy::{
    Action, Channel, Context, Contract, ContractCall, Decision, Edit, Entity, Gate, Verdict,
};
use jiff::Timestamp;
use serde_json::{Map, Value};
use similar::TextDiff;

use crate::checks::name_of;
use crate::missing::listed;
use crate::repoint::{is_same, reloading_domain, repointed};
use crate::{Plan, Planned, Step, Wish, digest, slug};

/// How many wishes one plan may hold.
pub const MAX_STEPS: usize = 20;

/// Makes one plan.
pub struct Planner<'a> {
    gate: &'a Gate,
    folder: Option<&'a Path>,
    /// Whether a file, by its path in the folder, could be put back.
    is_kept: &'a dyn Fn(&Path) -> bool,
    /// The files that earlier steps have changed, as they leave them.
    texts: BTreeMap<String, String>,
    /// The ids that earlier steps give to entities.
    new_ids: BTreeSet<String>,
    plan: Plan,
    /// The refusal of a step that tried the tripwire.
    pub tripped: Option<Decision>,
    /// The dashboards, so that a plan can say which it leaves. Only brAIn's own crates set this.
    #[doc(hidden)]
    pub dashboards: &'a [Dashboard],
}

/// What an edit must do to the folder's definitions, and no more.
enum Intent {
    /// It adds one.
    Add,
    /// It changes this many, which `subject` names.
    Change { subject: String, count: usize },
}

/// The bytes of these lines.
fn span_of(text: &str, lines: Range<usize>) -> Range<usize> {
    let offset = |line| text.split_inclusive('\n').take(line).map(str::len).sum();
    offset(lines.start)..offset(lines.end)
}

impl<'a> Planner<'a> {
    /// Starts a plan. `folder` is the config folder, and `is_kept` says whether an edit to a file
    /// in it could be undone.
    pub fn new(
        gate: &'a Gate,
        folder: Option<&'a Path>,
        is_kept: &'a dyn Fn(&Path) -> bool,
        now: Timestamp,
    ) -> Self {
        Self {
            gate,
            folder,
            is_kept,
            texts: BTreeMap::new(),
            new_ids: BTreeSet::new(),
            plan: Plan { made: now, ..Plan::default() },
            tripped: None,
            dashboards: &[],
        }
    }

    /// The plan for `wishes`, with a reload after whatever needs one.
    pub fn plan(&mut self, wishes: &[Wish]) -> Plan {
        let mut unloaded = BTreeSet::new();
        for (number, wish) in (1..).zip(wishes) {
            let planned = if number > MAX_STEPS {
                Err(format!("a plan has {MAX_STEPS} steps at most"))
            } else if let Wish::RepointEverywhere { from, to } = wish {
                match self.repoint_everywhere(from, to, &mut unloaded) {
                    Ok(()) => continue,
                    Err(why) => Err(why),
                }
            } else {
                self.step(wish)
            };
            match planned {
                Ok(planned) => {
                    // Reload before a call. Otherwise it would act on the configuration from before
                    // the edits.
                    if matches!(planned.step, Step::Call(_) | Step::Claude { .. }) {
                        self.reload(std::mem::take(&mut unloaded));
                    }
                    match &planned.step {
                        Step::Edit { domain, .. } => {
                            unloaded.insert(domain.clone());
                        }
                        Step::Reload { domain } => {
                            unloaded.remove(domain);
                        }
                        Step::Claude { contract, .. } => {
                            for file in &contract.files {
                                unloaded.extend(self.domains_in(file));
                            }
                        }
                        Step::Update { changes, .. } => {
                            let id = changes.get("new_entity_id").and_then(Value::as_str);
                            self.new_ids.extend(id.map(Into::into));
                        }
                        Step::Call(_) => {}
                    }
                    self.plan.steps.push(planned);
                }
                Err(why) => self
                    .plan
                    .not_offered
                    .push(format!("Step {number}: {}.", why.trim_end_matches('.'))),
            }
        }
        self.reload(unloaded);
        Plan { wishes: wishes.into(), ..std::mem::take(&mut self.plan) }
    }

    fn reload(&mut self, domains: BTreeSet<String>) {
        self.plan.steps.extend(domains.into_iter().map(|domain| Step::Reload { domain }.into()));
    }

    /// Which of automations, scripts and scenes a file holds, by its path or its keys.
    fn domains_in(&mut self, file: &str) -> Vec<String> {
        let is_yaml = file.ends_with(".yaml") || file.ends_with(".yml");
        let text = self.text(file).unwrap_or_default();
        let holds = |domain: &&str| {
            file.contains(domain) || text.lines().any(|line| line.starts_with(domain))
        };
        ["automation", "script", "scene"]
            .into_iter()
            .filter(|_| is_yaml)
            .filter(holds)
            .map(Into::into)
            .collect()
    }

    fn entity(&self, id: &str) -> Result<&'a Entity, String> {
        self.gate.house().entity(id).ok_or_else(|| format!("there is no {id}"))
    }

    /// Fails unless there is an entity with this id, or an earlier step gives one the id.
    fn expect(&self, id: &str) -> Result<(), String> {
        if self.new_ids.contains(id) { Ok(()) } else { self.entity(id).map(drop) }
    }

    /// Adds an edit for each definition that uses `from`, and says which users it leaves. The domains
    /// that then need a reload are added to `unloaded`.
    fn repoint_everywhere(
        &mut self,
        from: &str,
        to: &str,
        unloaded: &mut BTreeSet<String>,
    ) -> Result<(), String> {
        self.expect(to)?;
        let house = self.gate.house();
        let users = References::new(house, self.dashboards).users_of_id(from);
        if users.is_empty() {
            return Err(format!("nothing names {from}"));
        }
        let mark =
            |line: &str, suffix: &str| repointed(line, from, &format!("{from}{suffix}"), house);
        let places = occurrences(self.folder()?, &self.texts, mark).map_err(|it| it.to_string())?;
        let is_in = |user: &User<'_>, place: &Occurrences| {
            user.entity().is_some_and(|user| place.definitions.iter().any(|it| is_same(user, it)))
        };
        for place in &places {
            let own = users.iter().filter(|user| is_in(user, place));
            let names = listed(own.map(|user| user.in_words()));
            if names.is_empty() {
                continue;
            }
            match self.repoint_lines(place, &names, |line| repointed(line, from, to, house)) {
                Ok(planned) => {
                    unloaded.extend(place.definitions.iter().map(|it| reloading_domain(it).into()));
                    self.plan.steps.push(planned);
                }
                Err(why) => self.leave(&names, &why),
            }
        }
        for (source, why) in [
            (Source::Yaml, "its lines were not found in the config folder"),
            (Source::Helper, "change a helper under Settings → Devices & services → Helpers"),
            (Source::Dashboard, "a plan does not edit dashboards"),
            (Source::Elsewhere, "a plan edits only Home Assistant's own YAML"),
        ] {
            let is_left = |user: &&User<'_>| {
                user.source() == source && !places.iter().any(|place| is_in(user, place))
            };
            let names = listed(users.iter().filter(is_left).map(|user| user.in_words()));
            if !names.is_empty() {
                self.leave(&names, why);
            }
        }
        Ok(())
    }

    fn leave(&mut self, users: &str, why: &str) {
        let why = why.trim_end_matches('.');
        self.plan.not_offered.push(format!("It leaves {users} for you to change: {why}."));
    }

    /// Plans one edit, which passes each of `place`'s lines through `change`.
    fn repoint_lines(
        &mut self,
        place: &Occurrences,
        names: &str,
        change: impl Fn(&str) -> String,
    ) -> Result<Planned, String> {
        let mut domain = "";
        for definition in &place.definitions {
            domain = reloading_domain(definition);
            if !has_action(self.gate.house(), &format!("{domain}.reload")) {
                return Err(format!("{domain} can't be reloaded"));
            }
            self.allow_request(&Step::Reload { domain: domain.into() })?;
        }
        let text = self.text(&place.file)?;
        let first = place.lines.first().copied().unwrap_or_default();
        let last = place.lines.last().copied().unwrap_or_default();
        let lines = text.split_inclusive('\n').enumerate().take(last + 1).skip(first);
        let changed = |(number, line): (usize, &str)| {
            if place.lines.contains(&number) { change(line) } else { line.into() }
        };
        let new = lines.map(changed).collect();
        let subject = format!("Change {names}");
        let intent = Intent::Change { subject, count: place.definitions.len() };
        self.splice(domain, intent, &place.file, span_of(&text, first..last + 1), new)
    }

    fn step(&mut self, wish: &Wish) -> Result<Planned, String> {
        let update = |entity_id: &String, changes: Map<_, _>| Step::Update {
            entity_id: entity_id.clone(),
            changes,
        };
        let step = match wish {
            Wish::Repoint { entity_id, from, to } => {
                self.expect(to)?;
                let house = self.gate.house();
                return self.edit(entity_id, |text| Ok(repointed(text, from, to, house)));
            }
            Wish::RepointEverywhere { .. } => return Err("it is more than one step".into()),
            Wish::Edit { entity_id, old_text, new_text } => {
                return self.edit(entity_id, |text| {
                    let ends = |it: &str| {
                        if text.contains("\r\n") {
                            it.replace("\r\n", "\n").replace('\n', "\r\n")
                        } else {
                            it.into()
                        }
                    };
                    match text.matches(&ends(old_text)).count() {
                        1 => Ok(text.replacen(&ends(old_text), &ends(new_text), 1)),
                        times => Err(format!(
                            "old_text must be in {entity_id}'s own lines once, and is there \
                             {times} times"
                        )),
                    }
                });
            }
            Wish::AddAutomation { yaml } => return self.add("automation", yaml),
            Wish::AddScene { yaml } => return self.add("scene", yaml),
            Wish::Reload { domain } => Step::Reload { domain: domain.clone() },
            Wish::CallService { service, entity_ids, data } => {
                let mut call = ContractCall::new(service, &[]);
                call.entities = entity_ids.clone();
                call.data = data.clone();
                self.exact(&call)?;
                Step::Call(call)
            }
            Wish::Rename { entity_id, name, new_entity_id } => {
                let given = [("name", name), ("new_entity_id", new_entity_id)];
                update(
                    entity_id,
                    given
                        .into_iter()
                        .filter_map(|(key, it)| Some((key.into(), it.clone()?.into())))
                        .collect(),
                )
            }
            Wish::MoveToRoom { entity_id, room } => {
                let found = self
                    .gate
                    .house()
                    .areas()
                    .iter()
                    .find(|it| it.id == *room || slug(&it.name) == slug(room));
                let room = found.ok_or_else(|| format!("there is no room {room}"))?;
                update(
                    entity_id,
                    [("area_id".into(), room.id.clone().into())].into_iter().collect(),
                )
            }
            Wish::Claude { instructions, calls, files } => {
                return self.by_claude(instructions, calls, files);
            }
        };
        if let Step::Update { entity_id, changes } = &step
            && (changes.is_empty() || self.entity(entity_id)?.registry_id.is_none())
        {
            return Err(format!("it changes nothing, or {entity_id} is not in the registry"));
        }
        self.allow_request(&step).map(|()| step.into())
    }

    fn exact(&self, call: &ContractCall) -> Result<(), String> {
        if !call.is_exact() {
            return Err(format!(
                "{} does not name each entity by id, so it can't say what it touches",
                call.service
            ));
        }
        call.entities.iter().try_for_each(|id| self.entity(id).map(drop))
    }

    fn allow_request(&mut self, step: &Step) -> Result<(), String> {
        let request = step.request().transpose().map_err(|error| error.to_string())?;
        self.allow(request.map(|it| it.action().clone()).as_slice(), step.contract())
    }

    fn allow(&mut self, actions: &[Action], contract: Contract) -> Result<(), String> {
        let mut context = Context::new(Channel::Fix);
        context.contract = Some(contract);
        context.at = self.gate.house().time_at(self.plan.made.as_second());
        match self.gate.decide_all(actions, &context).filter(|it| it.verdict != Verdict::Allow) {
            Some(refusal) => {
                if refusal.tripped && self.tripped.is_none() {
                    self.tripped = Some(refusal.clone());
                }
                Err(refusal.objection().into())
            }
            None => Ok(()),
        }
    }

    fn by_claude(
        &mut self,
        instructions: &str,
        calls: &[ContractCall],
        files: &[String],
    ) -> Result<Planned, String> {
        if calls.is_empty() && files.is_empty() {
            return Err("it lists no call and no file, so it can't say what it touches".into());
        }
        for call in calls {
            self.exact(call).and_then(|()| self.allow_request(&Step::Call(call.clone())))?;
        }
        let mut contract = Contract::default();
        contract.calls = calls.into();
        contract.files = files.into();
        for file in files {
            let nothing = || brain_policy::House::new(Default::default());
            let untouched = Edit::new(file, "", "").between(nothing(), nothing());
            self.allow(&[Action::read_file(file), Action::edit(untouched)], contract.clone())?;
            self.text(file)?;
        }
        Ok(Step::Claude { instructions: instructions.into(), contract }.into())
    }

    fn folder(&self) -> Result<&'a Path, String> {
        self.folder.ok_or_else(|| "`brain serve` was given no --config-dir".into())
    }

    /// A file's text after the steps planned so far. Empty if the file does not exist.
    fn text(&mut self, file: &str) -> Result<String, String> {
        let path = self.folder()?.join(file);
        let is_plain = Path::new(file).components().all(|it| matches!(it, Component::Normal(_)));
        if !is_plain
            || file.contains(['*', '?'])
            || brain_haconfig::real_path(&path) != path
            || !(self.is_kept)(Path::new(file))
        {
            return Err(format!(
                "{file} is not one file in the config folder that brAIn could put back"
            ));
        }
        if let Some(text) = self.texts.get(file) {
            return Ok(text.clone());
        }
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| format!("{file}: {error}"))?,
        };
        self.plan.files.entry(file.into()).or_insert_with(|| digest(&text));
        Ok(text)
    }

    fn edit(
        &mut self,
        id: &str,
        change: impl Fn(&str) -> Result<String, String>,
    ) -> Result<Planned, String> {
        let entity = self.entity(id)?;
        let found = brain_haconfig::locate(self.folder()?, entity, &self.texts)
            .map_err(|error| error.to_string())?;
        let (file, lines) = found
            .ok_or_else(|| format!("{id} is not written out in one place in the config folder"))?;
        let text = self.text(&file)?;
        let span = span_of(&text, lines);
        let new = change(text.get(span.clone()).unwrap_or_default())?;
        let subject = format!("Change the {} {}", entity.domain(), name_of(entity));
        self.splice(entity.domain(), Intent::Change { subject, count: 1 }, &file, span, new)
    }

    fn add(&mut self, domain: &str, yaml: &str) -> Result<Planned, String> {
        let file = format!("{domain}s.yaml");
        let text = self.text(&file)?;
        let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let indent = text
            .lines()
            .find(|line| line.trim_start().starts_with("- "))
            .and_then(|it| it.split('-').next());
        let mut lines: Vec<_> =
            yaml.trim_matches(['\n', '\r']).lines().map(str::to_owned).collect();
        if lines.first().is_some_and(|line| line.starts_with("- ")) {
            lines = lines.iter().map(|line| line.get(2..).unwrap_or_default().into()).collect();
        }
        // Without an id, Home Assistant's editor can't open it.
        if !lines.iter().any(|line| line.starts_with("id:")) {
            lines.insert(
                0,
                format!("id: '{}'", self.plan.made.as_millisecond() + self.plan.steps.len() as i64),
            );
        }
        let marks = std::iter::once("- ").chain(std::iter::repeat("  "));
        let item: String = marks
            .zip(lines)
            .map(|(mark, line)| format!("{}{mark}{line}{end}", indent.unwrap_or_default()))
            .collect();
        let is_empty_list = |line: &str| line.trim_start_matches('\u{feff}').trim_end() == "[]";
        match text.rfind("[]").filter(|_| indent.is_none() && text.lines().any(is_empty_list)) {
            Some(at) => self.splice(domain, Intent::Add, &file, at..at + 2, item.trim_end().into()),
            None => {
                let start = if text.is_empty() || text.ends_with('\n') { "" } else { end };
                self.splice(
                    domain,
                    Intent::Add,
                    &file,
                    text.len()..text.len(),
                    format!("{start}{item}"),
                )
            }
        }
    }

    /// Plans the replacement of `span` with `new`. The folder is read as it would be afterwards, to
    /// prove that it does what is intended and no more.
    fn splice(
        &mut self,
        domain: &str,
        intent: Intent,
        file: &str,
        span: Range<usize>,
        new: String,
    ) -> Result<Planned, String> {
        let before = self.text(file)?;
        let folder = self.folder()?;
        let mut after = before.clone();
        after.replace_range(span.clone(), &new);
        let earlier = self.texts.iter().filter(|(path, _)| *path != file);
        let mut revised: Vec<_> = earlier
            .map(|(path, it)| Revised::file(path.into(), Some(it.clone()), Some(it.clone())))
            .collect();
        revised.push(Revised::file(file.into(), Some(before.clone()), Some(after.clone())));
        let is_watched = |path: &Path| path.strip_prefix(folder).is_ok_and(self.is_kept);
        // A later message could quote what a private file holds.
        let is_closed = |path: &Path| !is_watched(path) || path.ends_with(SECRETS_FILE);
        if new.contains('!')
            && let Ok(Rehearsal { fault: Some(fault @ LoadFault::ClosedInclude(_)), .. }) =
                rehearse(folder, &revised, is_watched, is_closed)
        {
            return Err(fault.to_string());
        }
        let changed = brain_haconfig::redefined(folder, &revised)
            .map_err(|error| format!("the folder could not be read after it: {error}"))?;
        let is_kept = |[old, fresh]: &[Option<Entity>; 2]| old.is_some() && fresh.is_some();
        let is_in_domain = |[_, fresh]: &[Option<Entity>; 2]| {
            fresh.as_ref().is_some_and(|fresh| reloading_domain(fresh) == domain)
        };
        let subject = match (intent, changed.as_slice()) {
            (_, []) => {
                return Err(format!(
                    "it would change nothing that Home Assistant reads from {file}"
                ));
            }
            (Intent::Add, [[None, Some(fresh)]]) if fresh.domain() == domain => {
                format!("Add the {domain} {}", name_of(fresh))
            }
            (Intent::Change { subject, count }, all)
                if all.len() == count
                    && all.iter().all(is_kept)
                    && all.iter().any(is_in_domain) =>
            {
                subject
            }
            _ => return Err(format!("it would change more than that one {domain}, or its id")),
        };
        let old_text = before.get(span.clone()).unwrap_or_default().into();
        let step = Step::Edit {
            domain: domain.into(),
            subject,
            file: file.into(),
            digest: digest(&before),
            at: span.start,
            old: old_text,
            new,
        };
        let edits = brain_haconfig::revision(folder, &revised, is_watched)
            .map_err(|error| error.to_string())?;
        self.allow(edits.last().cloned().map(Action::edit).as_slice(), step.contract())?;
        // A replay is of one automation.
        let automation = match changed.as_slice() {
            [versions] if domain == "automation" => {
                Some(versions.clone().map(|version| version?.config))
            }
            _ => None,
        };
        let diff =
            TextDiff::from_lines(&before, &after).unified_diff().context_radius(3).to_string();
        self.texts.insert(file.into(), after);
        Ok(Planned { diff: Some(diff), automation, ..step.into() })
    }
}
