use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::super::eventually;
use super::stage::{Stage, bash, call, edit, holds, read};

/// In Windows line ends, with comments that name the light too.
const NOOK: &str = "# light.bedside is the lamp\r\n- id: nook  # mine\r\n  alias: Nook\r\n  triggers: [{trigger: event, event_type: nook}]\r\n  actions:\r\n    - action: light.turn_on\r\n      target: {entity_id: light.bedside}  # light.bedside\r\n\r\n- id: other\r\n  alias: Other\r\n  triggers: [{trigger: event, event_type: other}]\r\n  actions: [{action: light.turn_off, target: {entity_id: light.bedside}}]\r\n";

const LIT: &str =
    "\ntemplate more: [{sensor: [{name: Lit, state: '{{ states.light.bedside.state }}'}]}]\n";

const BROKEN: &str = "- {id: bad, alias: Bad, triggers: [{trigger: nonsense}], actions: []}
- {id: sore, alias: Sore, triggers: [{trigger: event, event_type: sore}], actions: [{action: light.turn_on, target: {entity_id: light.hall}, data: {brightness: '{{ 1 / 0 }}'}}]}
- {id: rests, alias: Rests, triggers: [{trigger: state, entity_id: light.garage}], actions: []}\n";

pub(super) fn propose(title: &str, steps: Value) -> Value {
    json!({"tool": "mcp__brain__propose_change", "input": {"title": title, "steps": steps}})
}

fn calling(service: &str, id: &str) -> Value {
    json!({"step": "call_service", "service": service, "entity_ids": [id]})
}

impl Stage {
    #[track_caller]
    pub(super) fn finding(&self, list: &str, part: &str) -> Value {
        let all = self.list(list);
        let mut found = all.iter().filter(|it| {
            [&it["title"], &it["about"]["missing"]]
                .iter()
                .any(|text| text.as_str().is_some_and(|text| text.contains(part)))
        });
        let one = found.next().unwrap_or_else(|| panic!("no `{part}` in {all:#?}"));
        assert!(found.next().is_none(), "`{part}` is there twice");
        one.clone()
    }

    #[track_caller]
    fn fix(&self, verb: &str, finding: &Value) -> Value {
        serde_json::from_str(&self.say(&format!("fix {verb} {} --json", finding["id"]))).unwrap()
    }

    /// Has a chat propose these steps, and returns the finding.
    #[track_caller]
    pub(super) fn proposal(&mut self, title: &str, steps: Value) -> Value {
        let told = self.play(&["Propose it"], &[propose(title, steps)]);
        holds(&told[0], &["waiting_for_the_owner"]);
        self.finding("findings", title)
    }

    pub(super) fn load(&self, file: &str, text: &str) {
        fs::write(self.file(file), text).unwrap();
        self.home.call("automation.reload").is(200, "");
    }

    fn fires(&self, event: &str) -> Vec<String> {
        self.acted();
        self.home.post(&format!("/api/events/{event}"), json!({})).is(200, "");
        self.acted()
    }

    fn state(&self, id: &str) -> Value {
        self.home.get(&format!("/api/states/{id}")).json()
    }

    fn update(&self, id: &str, key: &str, value: Value) {
        self.home
            .socket()
            .result(json!({"type": "config/entity_registry/update", "entity_id": id, key: value}));
    }

    fn rename_the_nooks_light(&self) {
        self.load("automations/nook.yaml", NOOK);
        self.update("light.bedside", "new_entity_id", "light.nightstand".into());
    }

    /// Adds an automation that does not load, and one that has failed three times.
    fn break_automations(&self) {
        self.load("automations/broken.yaml", BROKEN);
        (0..3).for_each(|_| drop(self.fires("sore")));
    }
}

#[test]
fn a_renamed_light_is_found_fixed_and_undone() {
    let stage = &mut Stage::up();
    stage.rename_the_nooks_light();
    let configuration = stage.text("configuration.yaml");
    fs::write(stage.file("configuration.yaml"), format!("{configuration}{LIT}")).unwrap();
    let groups = stage.text("groups.yaml") + "lamps: {name: Lamps, entities: [light.bedside]}\n";
    fs::write(stage.file("groups.yaml"), groups).unwrap();
    stage.home.call("group.reload").is(200, "");
    stage.home.call("template.reload").is(200, "");
    let mut socket = stage.home.socket();
    socket.result(
        json!({"type": "lovelace/dashboards/create", "url_path": "my-home", "title": "Home"}),
    );
    let cards = json!({"views": [{"cards": [{"type": "tile", "entity": "light.bedside"}]}]});
    socket.result(json!({"type": "lovelace/config/save", "url_path": "my-home", "config": cards}));
    let finding = stage.finding("findings --refresh", "does not exist");
    holds(
        finding["detail"].as_str().unwrap(),
        &["It is probably “", "“Nook”", "“Other”", "“Lamps”", "“Lit”", "the dashboard “Home”"],
    );
    assert_eq!(stage.finding("findings --refresh", "light.bedside")["id"], finding["id"]);
    let id = &finding["id"];
    let fixed = NOOK.replace("{entity_id: light.bedside}", "{entity_id: light.nightstand}");

    stage.run(&format!("fix apply {id}")).fails_with(&["no plan yet"]);
    let shown = stage.say(&format!("fix plan {id}"));
    holds(
        &shown,
        &[
            "+      target: {entity_id: light.nightstand}  # light.bedside",
            "automation.reload",
            "can't be replayed",
            "It leaves the dashboard",
        ],
    );
    assert!(stage.text("automations/nook.yaml") == NOOK && stage.fires("nook").is_empty());
    fs::write(stage.file("automations/nook.yaml"), format!("{NOOK}# later\r\n")).unwrap();
    stage.run(&format!("fix apply {id}")).fails_with(&["has changed since the plan"]);
    fs::write(stage.file("automations/nook.yaml"), NOOK).unwrap();

    assert_eq!(stage.fix("apply", &finding)["status"], "fixed");
    assert_eq!(stage.text("automations/nook.yaml"), fixed);
    assert_eq!(stage.fires("nook").len(), 1);
    assert_eq!(stage.state("light.nightstand")["state"], "on");
    assert_eq!(stage.state("group.lamps")["attributes"]["entity_id"], json!(["light.nightstand"]));
    eventually("the sensor", || (stage.state("sensor.lit")["state"] == "on").then_some(()));
    let left = stage.finding("findings --refresh", "not exist");
    holds(left["title"].as_str().unwrap(), &["The dashboard “Home”"]);
    assert_eq!(stage.fix("undo", &finding)["status"], "open");
    assert_eq!(stage.text("configuration.yaml"), format!("{configuration}{LIT}"));
    assert!(stage.text("automations/nook.yaml") == NOOK && stage.fires("nook").is_empty());
}

#[test]
fn a_fix_is_looked_at_again() {
    let stage = &mut Stage::up();
    stage.rename_the_nooks_light();
    let finding = stage.finding("findings --refresh", "light.bedside");
    stage.fix("plan", &finding);
    let mut fix = stage.fix("apply", &finding)["fix"].take();
    let found = |stage: &Stage| {
        let now = stage.fix("show", &finding);
        json!([
            now["status"],
            now["fix"]["applied"]["looks"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| &it["found"])
                .collect::<Vec<_>>()
        ])
    };
    let pass_time = |stage: &mut Stage, fix: &mut Value, look: usize| {
        stage.kill();
        fix["applied"]["looks"][look]["due"] =
            json!(Timestamp::now() - SignedDuration::from_secs(1));
        let store = brain_store::Store::open(&stage.path("state")).unwrap();
        store.set_fix(finding["id"].as_i64().unwrap(), fix).unwrap();
        stage.serve("1", "");
    };
    pass_time(stage, &mut fix, 0);
    stage.write_settings("garbled: [");
    stage.run("findings --refresh").fails_with(&["could not check"]);
    assert_eq!(found(stage), json!(["fixed", ["could_not_check", null, null]]));
    stage.set("");
    stage.say("findings --refresh");
    assert_eq!(found(stage), json!(["fixed", ["holds", null, null]]));

    let mut fix = stage.fix("show", &finding)["fix"].take();
    pass_time(stage, &mut fix, 1);
    stage.load("automations/nook.yaml", NOOK);
    stage.say("findings --refresh");
    assert_eq!(found(stage), json!(["open", ["holds", "back", null]]));
    stage.say(&format!("findings end {}", finding["id"]));
    assert!(!stage.say("findings --refresh").contains("Nook"));
    stage.say(&format!("findings reopen {}", finding["id"]));
    stage.finding("findings", "light.bedside");
}

#[test]
fn the_checks_find_what_is_wrong() {
    let stage = &mut Stage::up();
    stage.break_automations();
    stage.update("light.garage", "disabled_by", "user".into());
    stage.update("light.kitchen_counter", "area_id", Value::Null);
    holds(
        stage.finding("findings --refresh", "“Bad” did not load")["detail"].as_str().unwrap(),
        &["nonsense"],
    );
    holds(
        stage.finding("findings", "“Sore” keeps failing")["detail"].as_str().unwrap(),
        &["division by zero"],
    );
    stage.finding("findings", "“Come home” is exposed to Assist");
    let shed = stage.finding("findings", "“Shed” is not protected");
    stage.run(&format!("fix plan {}", shed["id"])).fails_with(&["only you can mend this"]);
    assert!(!stage.say("findings --json").contains("Rests"), "disabled is not missing");

    let lost = stage.finding("findings", "counter” is in no room");
    let room = |stage: &Stage| {
        let asking =
            json!({"type": "config/entity_registry/get", "entity_id": "light.kitchen_counter"});
        stage.home.socket().result(asking)["area_id"].take()
    };
    stage.fix("plan", &lost);
    stage.fix("apply", &lost);
    assert_eq!(room(stage), "kitchen");
    stage.fix("undo", &lost);
    assert_eq!(room(stage), Value::Null);
}

#[test]
fn claude_plans_read_only_and_offers_in_a_discussion() {
    let stage = &mut Stage::up();
    stage.break_automations();
    let (sore, before) =
        (stage.finding("findings --refresh", "“Sore”"), stage.text("automations/broken.yaml"));
    let mend = |new: &str| json!({"step": "edit", "entity_id": "automation.sore", "old_text": "'{{ 1 / 0 }}'", "new_text": new});
    let steps = json!([
        mend("9"),
        calling("lock.unlock", "lock.front_door"),
        {"step": "call_service", "service": "light.turn_on", "entity_ids": [], "data": {"area_id": "kitchen"}},
        {"step": "claude", "instructions": "Do what it takes."},
        {"step": "edit", "entity_id": "automation.sore", "old_text": "light.hall", "new_text": "lock.front_door"},
    ]);
    stage.acted();
    stage.script(&[
        call("light.turn_on light.porch"),
        bash("touch planned"),
        propose("Mend it", steps),
    ]);
    let plan = stage.fix("plan", &sore)["fix"]["plan"].take();
    assert!(stage.acted().is_empty() && !stage.file("planned").exists());
    assert_eq!(stage.text("automations/broken.yaml"), before);
    assert_eq!(
        (plan["steps"].as_array().unwrap().len(), &plan["steps"][1]["domain"]),
        (2, &json!("automation"))
    );
    let reasons =
        ["is protected", "can't say what it touches", "can't say what it touches", "is protected"];
    reasons
        .iter()
        .enumerate()
        .for_each(|(place, why)| holds(plan["not_offered"][place].as_str().unwrap(), &[why]));

    let unloadable =
        json!([{"step": "add_automation", "yaml": "triggers: [{trigger: nonsense}]\nactions: []"}]);
    stage
        .script(&[propose("Broken", unloadable), propose("Half brightness", json!([mend("128")]))]);
    holds(
        &stage.run(&format!("ask --finding {} Why?", sore["id"])).err,
        &["Offered: Half brightness"],
    );
    holds(&stage.told()[0], &["would not load it"]);
    holds(&stage.requests()[0].to_string(), &["keeps failing"]);
    assert_eq!(stage.text("automations/broken.yaml"), before);
    let applied = stage.fix("apply", &sore);
    assert_eq!(applied["status"], "open");
    holds(applied["fix"]["applied"]["trouble"].as_str().unwrap(), &["had not run since"]);
    stage.fires("sore");
    assert_eq!(stage.text("automations/broken.yaml"), before.replace("'{{ 1 / 0 }}'", "128"));
    assert_eq!(stage.finding("findings --refresh --all", "“Sore”")["status"], "fixed");
}

#[test]
fn a_proposal_takes_a_press_and_is_undone() {
    let stage = &mut Stage::up();
    let before = stage.text("automations.yaml");
    let yaml = "alias: Porch\ntriggers: [{trigger: event, event_type: porch}]\nactions:\n  - action: light.turn_on\n    target: {entity_id: light.porch}\n";
    let proposal =
        stage.proposal("Light the porch", json!([{"step": "add_automation", "yaml": yaml}]));
    assert_eq!(stage.text("automations.yaml"), before);
    stage.fix("apply", &proposal);
    assert!(stage.text("automations.yaml").starts_with(&before));
    assert_eq!(stage.fires("porch"), ["light.porch turn_on"]);
    stage.say("undo 1");
    assert_eq!(stage.text("automations.yaml"), before);
}

#[test]
fn a_failing_step_or_a_crash_leaves_the_files_as_they_were() {
    let stage = &mut Stage::up();
    let files = |stage: &Stage| ["automations.yaml", "scenes.yaml"].map(|name| stage.text(name));
    let before = files(stage);
    let rename = json!({"step": "edit", "entity_id": "automation.doorbell", "old_text": "alias: Doorbell", "new_text": "alias: Bell"});
    let scene = json!({"step": "add_scene", "yaml": "name: Dusk\nentities: {light.porch: 'on'}"});
    let fails = json!({"step": "call_service", "service": "light.turn_on", "entity_ids": ["light.hall"], "data": {"brightness": "dim"}});
    let proposal = stage.proposal(
        "Three steps",
        json!([rename, scene, fails, calling("light.turn_on", "light.landing")]),
    );
    stage.acted();
    stage.run(&format!("fix apply {}", proposal["id"])).fails_with(&["Step 5 failed", "put back"]);
    assert!(files(stage) == before && stage.acted().is_empty());

    let proposal = stage.proposal("With a broken neighbour", json!([rename]));
    // Of most integrations' faults Home Assistant only warns, but not of its own.
    let configuration = stage.text("configuration.yaml");
    let broken = configuration.replace("homeassistant:\n", "homeassistant:\n  radius: wide\n");
    fs::write(stage.file("configuration.yaml"), broken).unwrap();
    stage
        .run(&format!("fix apply {}", proposal["id"]))
        .fails_with(&["Step 2 failed", "is not valid"]);
    fs::write(stage.file("configuration.yaml"), configuration).unwrap();
    assert_eq!(files(stage), before);

    let waits = json!({"step": "claude", "instructions": "Wait.", "files": ["groups.yaml"]});
    let proposal = stage
        .proposal("Cut off", json!([rename, {"step": "reload", "domain": "automation"}, waits]));
    stage.script(&[json!({"delay": 60, "text": "Late."})]);
    let state = stage.path("state");
    let id = proposal["id"].to_string();
    let applying = std::thread::spawn(move || {
        crate::support::brain().path("--state", state).run(["fix", "apply", &id]).code
    });
    eventually("Claude's step", || stage.requests().pop());
    assert_ne!(files(stage), before);
    stage.serve("1", "");
    assert_eq!(applying.join().unwrap(), 1);
    eventually("its end", || {
        (stage.fix("show", &proposal)["fix"]["applied"]["outcome"] == "failed").then_some(())
    });
    assert_eq!(files(stage), before);
    assert_eq!(stage.state("automation.doorbell")["attributes"]["friendly_name"], "Doorbell");
}

#[test]
fn a_plan_is_stopped_while_it_is_made_and_while_it_is_applied() {
    let stage = &mut Stage::up();
    let stopped = |stage: &mut Stage, verb: &'static str, finding: &Value| {
        stage.script(&[json!({"delay": 60, "text": "Late."})]);
        let (state, id) = (stage.path("state"), finding["id"].to_string());
        let working = std::thread::spawn(move || {
            crate::support::brain().path("--state", state).run(["fix", verb, &id])
        });
        eventually("Claude's turn", || stage.requests().pop());
        let fix = stage.fix("stop", finding)["fix"].take();
        working.join().unwrap().fails_with(&["stopped it"]);
        fix
    };
    stage.break_automations();
    let sore = stage.finding("findings --refresh", "“Sore”");
    assert_eq!(stopped(stage, "plan", &sore), Value::Null);
    stage.run(&format!("fix stop {}", sore["id"])).fails_with(&["no plan is being made"]);

    let before = stage.text("automations.yaml");
    let steps = json!([
        {"step": "edit", "entity_id": "automation.doorbell", "old_text": "alias: Doorbell", "new_text": "alias: Bell"},
        {"step": "claude", "instructions": "Wait.", "files": ["groups.yaml"]},
        calling("light.turn_on", "light.landing"),
    ]);
    let proposal = stage.proposal("Slow", steps);
    stage.acted();
    let applied = stopped(stage, "apply", &proposal)["applied"].take();
    holds(applied["trouble"].as_str().unwrap(), &["You stopped it at step 3", "put back"]);
    assert!(stage.text("automations.yaml") == before && stage.acted().is_empty());
    assert_eq!(stage.state("automation.doorbell")["attributes"]["friendly_name"], "Doorbell");
}

#[test]
fn a_claude_step_is_held_to_its_contract() {
    let stage = &mut Stage::up();
    stage.load("automations/nook.yaml", NOOK);
    let files =
        |stage: &Stage| ["automations/nook.yaml", "automations.yaml"].map(|name| stage.text(name));
    let before = files(stage);
    let calls = json!([{"service": "light.turn_on", "entities": ["light.bathroom"]}]);
    let step = json!({"step": "claude", "instructions": "Tidy up.", "calls": calls, "files": ["automations/nook.yaml"]});
    let proposal = stage.proposal("By Claude", json!([step]));
    stage.acted();
    stage.script(&[
        call("light.turn_on light.landing"),
        bash("touch stray"),
        read("automations.yaml"),
        edit("automations.yaml", "alias: Doorbell", "alias: Bell"),
        bash("brain own automations/nook.yaml"),
        read("automations/nook.yaml"),
        edit("automations/nook.yaml", "alias: Other", "alias: Another"),
        call("light.turn_on light.bathroom"),
    ]);
    let applied = stage.fix("apply", &proposal)["fix"]["applied"].take();
    [0, 1, 3].into_iter().for_each(|step| holds(&stage.told()[step], &["does not list this"]));
    holds(
        applied["trouble"].as_str().unwrap(),
        &["light.landing", "touch stray", "edit automations.yaml"],
    );
    assert_eq!(stage.acted(), ["light.bathroom turn_on"]);
    assert_eq!(stage.state("automation.other")["attributes"]["friendly_name"], "Another");
    assert_eq!(
        files(stage),
        [before[0].replace("alias: Other", "alias: Another"), before[1].clone()]
    );
    assert_eq!(
        stage.fix("undo", &proposal)["fix"]["applied"]["calls"],
        json!(["light.turn_on light.bathroom"])
    );
    assert!(files(stage) == before && stage.acted().is_empty() && !stage.file("stray").exists());
}

#[test]
fn put_them_back_restores_a_light_and_skips_a_lock() {
    let stage = &mut Stage::up();
    stage
        .home
        .post("/api/services/light/turn_on", json!({"entity_id": "light.hall", "brightness": 40}))
        .is(200, "");
    stage.home.call("lock.unlock lock.shed").is(200, "");
    let steps = json!([
        calling("light.turn_off", "light.hall"),
        calling("lock.lock", "lock.shed"),
        calling("lock.unlock", "lock.medicine_cabinet")
    ]);
    let proposal = stage.proposal("Close up", steps);
    stage.fix("apply", &proposal);
    eventually("the light", || (stage.state("light.hall")["state"] == "off").then_some(()));
    let shown = stage.say(&format!("fix put-back {}", proposal["id"]));
    holds(
        &shown,
        &[
            "light.hall Back: it is on again",
            "lock.shed Skipped",
            "could unlock",
            "lock.medicine_cabinet Back",
        ],
    );
    assert_eq!(stage.state("light.hall")["attributes"]["brightness"], 40);
    assert_eq!(
        ["lock.shed", "lock.medicine_cabinet"].map(|id| stage.state(id)["state"].take()),
        ["locked", "locked"]
    );
}

#[test]
fn what_runs_is_what_was_shown() {
    let stage = &mut Stage::up();
    let first = stage.proposal("Swap", json!([calling("light.turn_on", "light.landing")]));
    let other = propose("Swap", json!([calling("lock.unlock", "lock.shed")]));
    stage.play(&["--continue", "Again"], &[other]);
    stage.run(&format!("fix apply {}", first["id"])).fails_with(&["there is no finding"]);
    assert_ne!(stage.finding("findings", "Swap")["id"], first["id"]);

    let script =
        "garden:\n  sequence:\n    - {action: lock.unlock, target: {entity_id: lock.shed}}\n";
    fs::write(stage.file("scripts.yaml"), stage.text("scripts.yaml") + script).unwrap();
    stage.home.call("script.reload").is(200, "");
    let edit = |old, new| json!({"step": "edit", "entity_id": "script.garden", "old_text": old, "new_text": new});
    let steps =
        json!([edit("lock.unlock", "lock.lock"), calling("script.turn_on", "script.garden")]);
    let proposal = stage.proposal("Edit and run", steps);
    stage.acted();
    stage.fix("apply", &proposal);
    assert_eq!(stage.acted(), ["lock.shed lock"]);

    let before = stage.text("scripts.yaml");
    let proposal =
        stage.proposal("Break it", json!([edit("  sequence:", "  mode: queue\n  sequence:")]));
    stage.run(&format!("fix apply {}", proposal["id"])).fails_with(&["did not load script.garden"]);
    assert!(stage.text("scripts.yaml") == before && stage.state("script.garden")["state"] == "off");

    let steps = json!([
        {"step": "rename", "entity_id": "lock.shed", "new_entity_id": "lock.hut"},
        {"step": "repoint", "entity_id": "script.garden", "from": "lock.shed", "to": "lock.hut"},
    ]);
    let plan = stage.proposal("Rename", steps)["fix"]["plan"].take();
    assert_eq!((&plan["not_offered"], &plan["steps"][2]["domain"]), (&json!([]), &json!("script")));
}

#[test]
fn a_second_fix_leaves_the_first_to_be_undone() {
    let stage = &mut Stage::up();
    let before = stage.text("scenes.yaml");
    stage.home.call("light.turn_off light.bathroom").is(200, "");
    let scene = json!({"step": "add_scene", "yaml": "name: Dawn\nentities: {light.porch: 'on'}"});
    let proposal =
        stage.proposal("Twice", json!([scene, calling("light.turn_on", "light.bathroom")]));
    stage.fix("apply", &proposal);
    let once = stage.text("scenes.yaml");
    for verb in ["plan", "apply", "undo"] {
        stage.fix(verb, &proposal);
    }
    assert_eq!(stage.text("scenes.yaml"), once);
    stage.fix("undo", &proposal);
    stage.fix("put-back", &proposal);
    assert!(stage.text("scenes.yaml") == before && stage.state("light.bathroom")["state"] == "off");
}
