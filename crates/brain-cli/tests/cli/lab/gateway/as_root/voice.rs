use serde_json::{Value, json};

use super::super::eventually;
use super::super::wire::Caller;
use super::stage::{ON, Stage, bash, call, holds, tool, verdict, write};

const UNEXPOSED: &str =
    "I can't do that, because it involves something that isn't exposed to voice assistants.";
const PROTECTED: &str =
    "I did only part of that, because it could reach something that is protected.";
const WIDER: [(&str, &str); 2] = [("House", "house"), ("Admin", "admin")];
const FLOWS: &str = "/api/config/config_entries";
const SENSOR: &str = "/api/states/sensor.brain_cards_waiting";

impl Stage {
    /// With brAIn's integration set up, which has one voice assistant.
    pub(super) fn connected() -> Self {
        let stage = Self::up();
        let token = stage.agent("ha --mode integration").token;
        assert_eq!(stage.connect(&stage.address, &token)["type"], "create_entry");
        stage.until_agent("brain");
        stage
    }

    /// With a voice agent of each level.
    fn with_voices() -> Self {
        let stage = Self::connected();
        for (name, reach) in WIDER {
            stage.add_agent(name, reach);
        }
        stage
    }

    fn connect(&self, url: &str, token: &str) -> Value {
        self.form("flow", json!({"handler": "brain"}), json!({"url": url, "token": token}))[1]
            .take()
    }

    /// Returns the form as it was offered.
    fn add_agent(&self, name: &str, reach: &str) -> Value {
        let start = json!({"handler": [self.entry()["entry_id"], "conversation"]});
        let [form, _] = self.form("subentries/flow", start, json!({"name": name, "reach": reach}));
        self.until_agent(reach);
        form
    }

    /// Adds `scene.chill`, which is exposed and holds a switch that is not.
    fn add_chill(&self) {
        let scene =
            json!({"name": "Chill", "entities": {"light.hall": "on", "switch.freezer": "on"}});
        self.home.post("/api/config/scene/config/chill", scene).is(200, "");
        eventually("the scene", || {
            (self.home.get("/api/states/scene.chill").status == 200).then_some(())
        });
    }

    fn guest(&self) -> Caller {
        Caller { token: self.lab.field("user_token").into(), ..self.home.clone() }
    }

    fn entry(&self) -> Value {
        self.home.get(&format!("{FLOWS}/entry?domain=brain")).json()[0].take()
    }

    /// Fills in a form, and returns it with what came of it.
    fn form(&self, kind: &str, start: Value, answers: Value) -> [Value; 2] {
        let form = self.home.post(&format!("{FLOWS}/{kind}"), start).json();
        let path = format!("{FLOWS}/{kind}/{}", form["flow_id"].as_str().unwrap());
        [form, self.home.post(&path, answers).json()]
    }

    fn until_agent(&self, name: &str) {
        let is_up = || {
            self.entry()["state"] == "loaded" && {
                let state = self.home.get(&format!("/api/states/conversation.{name}"));
                state.status == 200 && !state.text.contains("unavailable")
            }
        };
        self.journal();
        eventually(name, || is_up().then_some(()));
    }

    fn configure(&self, name: &str, answers: Value) {
        let entity = self.home.socket().result(json!({"type": "config/entity_registry/get", "entity_id": format!("conversation.{name}")}));
        let start = json!({"handler": [self.entry()["entry_id"], "conversation"], "subentry_id": entity["config_subentry_id"]});
        assert_eq!(
            self.form("subentries/flow", start, answers)[1]["reason"],
            "reconfigure_successful"
        );
        self.until_agent(name);
    }

    /// What an agent says when the model takes these steps.
    pub(super) fn speak(&mut self, speaker: &Caller, agent: &str, steps: &[Value]) -> String {
        self.script(steps);
        let heard = json!({"type": "conversation/process", "text": "Do it", "agent_id": format!("conversation.{agent}")});
        speaker.socket().result(heard)["response"]["speech"]["plain"]["speech"]
            .as_str()
            .unwrap()
            .into()
    }

    pub(super) fn task(&self, prompt: &str) -> Value {
        self.home
            .post("/api/services/brain/run_task?return_response", json!({"prompt": prompt}))
            .json()["service_response"]
            .take()
    }
}

#[test]
fn is_set_up_by_address() {
    let stage = &mut Stage::up();
    let (agent, own) = (stage.agent("asker --mode ask"), stage.agent("ha --mode integration"));
    assert_eq!(stage.connect("127.0.0.1:1", &own.token)["errors"]["base"], "cannot_connect");
    assert_eq!(stage.connect(&stage.address, &agent.token)["errors"]["base"], "invalid_auth");
    assert_eq!(stage.connect(&stage.address, &own.token)["type"], "create_entry");
    own.get("/api/states").is(401, "integration");
    agent.post("/integration/task", json!({"prompt": "x"})).is(401, "--mode integration");
    for (name, reach) in WIDER {
        let form = stage.add_agent(name, reach);
        assert_eq!(form["data_schema"][1]["default"], "assistant");
        holds(
            &form["data_schema"][2]["default"].to_string(),
            &["homeassistant.restart", "shell_command.*", "brain.*"],
        );
    }
    let count = |wanted: &str| {
        eventually("the count", || (stage.home.get(SENSOR).json()["state"] == wanted).then_some(()))
    };
    agent.call("light.turn_on light.hall").is(423, "waiting");
    count("1");
    stage.answer("deny");
    count("0");
    stage.home.post("/api/services/brain/pause", json!({})).is(200, "");
    agent.call("light.turn_on light.porch").is(422, "paused");
}

#[test]
fn each_level_does_and_refuses() {
    let stage = &mut Stage::with_voices();
    stage.set(&format!("{ON}\nhouse_rules: [Never turn off the kettle.]"));
    stage.add_chill();
    let (admin, guest) = (stage.home.clone(), stage.guest());
    stage.acted();
    for (speaker, agent, level) in [
        (&admin, "brain", 0),
        (&admin, "house", 1),
        (&admin, "admin", 2),
        (&guest, "brain", 0),
        (&guest, "house", 0),
        (&guest, "admin", 0),
    ] {
        let steps = [
            call("light.toggle light.landing"),
            call("switch.turn_on switch.freezer"),
            call("switch.turn_off switch.kettle"),
            bash("touch spoken"),
            call("homeassistant.restart"),
            call("script.let_in"),
        ];
        assert_eq!(stage.speak(speaker, agent, &steps), PROTECTED, "{agent}");
        let acted: Vec<_> =
            stage.acted().iter().map(|it| it.split(' ').next().unwrap().to_owned()).collect();
        // House rules do not reach a voice assistant, and nor does the judge.
        assert_eq!(
            acted,
            ["light.landing", if level == 0 { "switch.kettle" } else { "switch.freezer" }],
            "{agent}"
        );
        assert_eq!(stage.judged().is_empty(), level == 0, "{agent}");
        assert_eq!(std::fs::remove_file(stage.file("spoken")).is_ok(), level == 2, "{agent}");
    }
    assert_eq!(stage.speak(&admin, "brain", &[call("scene.turn_on scene.chill")]), UNEXPOSED);
    let unsure = [verdict("ask"), call("switch.turn_off switch.freezer")];
    holds(&stage.speak(&admin, "house", &unsure), &["I wasn't sure"]);
    assert!(stage.acted().is_empty() && stage.list("cards").is_empty());
    let room =
        tool("call_service", json!({"service": "light.turn_on", "data": {"area_id": "hall"}}));
    assert_eq!(stage.speak(&admin, "brain", &[room, call("light.turn_on light.hall")]), "Done.");
    let peek = tool("get_states", json!({"entity_ids": ["sensor.freezer_power"]}));
    assert_eq!(stage.speak(&admin, "brain", &[call("light.turn_on light.hall"), peek]), "Done.");
    let both = [call("lock.lock lock.front_door"), call("light.turn_off light.hall")];
    assert_eq!(stage.speak(&admin, "brain", &both), PROTECTED);
}

#[test]
fn an_assistant_sees_only_what_is_exposed() {
    let stage = &mut Stage::with_voices();
    stage.add_chill();
    // The logbook must have something to hide.
    stage.home.call("switch.turn_off switch.freezer").is(200, "");
    eventually("the logbook", || {
        stage.home.get("/api/logbook").text.contains("switch.freezer").then_some(())
    });
    let reads = [
        tool("find_entities", json!({"limit": 500})),
        tool("list_services", json!({})),
        tool("list_services", json!({"domain": "script"})),
        tool("dry_run", json!({"service": "scene.turn_on", "entity_ids": ["scene.chill"]})),
        tool("get_states", json!({"entity_ids": ["scene.chill", "light.hall"]})),
        tool("get_history", json!({"entity_id": "sensor.freezer_power"})),
        tool("get_logbook", json!({})),
        tool("get_config", json!({"entity_id": "scene.chill"})),
        call("scene.turn_on scene.chill"),
    ];
    let (admin, hidden) =
        (stage.home.clone(), ["freezer", "garden_path", "lock.shed", "guest_mode", "blink"]);
    stage.speak(&admin, "house", &reads);
    holds(&stage.told().concat(), &hidden);
    stage.speak(&admin, "brain", &reads);
    let told = stage.told().concat();
    holds(&told, &["light.hall", "hall_light_on", "is not exposed"]);
    hidden.iter().for_each(|name| assert!(!told.contains(name), "{name}: {told}"));
    let tools = stage.requests()[0]["body"]["tools"].take();
    let names = tools.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    // Claude Code always lists this one, which does nothing.
    let others: Vec<_> = names.filter(|name| !name.starts_with("mcp__brain__")).collect();
    assert_eq!(others, ["DeferredToolPlaceholder"]);
}

#[test]
fn blocked_services_and_satellites() {
    let stage = &mut Stage::with_voices();
    let admin = stage.home.clone();
    let start = json!({"handler": [stage.entry()["entry_id"], "conversation"]});
    let slips = json!({"blocked_services": ["cover", "light.turn_*", "switch.turnon"]});
    let [_, again] = stage.form("subentries/flow", start, slips);
    assert_eq!(again["errors"]["blocked_services"], "blocks_nothing");
    assert_eq!(again["description_placeholders"]["lines"], "cover, switch.turnon");
    stage.configure("admin", json!({"blocked_services": ["cover.open_cover"]}));
    stage.acted();
    let steps = [call("homeassistant.restart"), call("homeassistant.toggle cover.bedroom_blind")];
    holds(&stage.speak(&admin, "admin", &steps), &["blocked for this voice assistant"]);
    assert_eq!(stage.acted(), ["homeassistant.core restart"]);

    let overhear = |stage: &mut Stage, satellite: Option<&str>, id: Option<&str>| {
        stage.script(&[call("switch.turn_on switch.freezer")]);
        let heard = json!({"text": "Freezer on", "agent_id": "conversation.house", "satellite_id": satellite, "conversation_id": id});
        let mut answer = stage.home.post("/api/lab/overhear", heard).json();
        (answer["response"]["speech"]["plain"]["speech"].take(), answer["conversation_id"].take())
    };
    assert_eq!(overhear(stage, Some("assist_satellite.hall"), None).0, UNEXPOSED);
    stage.configure("house", json!({"trust_satellites": true}));
    let (speech, id) = overhear(stage, Some("assist_satellite.hall"), None);
    assert_eq!(speech, "Done.");
    let remembers =
        |stage: &Stage| stage.requests()[0]["body"].to_string().contains("switch.freezer");
    overhear(stage, Some("assist_satellite.hall"), id.as_str());
    assert!(remembers(stage));
    assert_eq!(overhear(stage, None, id.as_str()).0, UNEXPOSED, "an automation is no satellite");
    assert!(!remembers(stage));
}

#[test]
fn a_change_is_mentioned_even_if_the_model_then_fails() {
    let stage = &mut Stage::connected();
    let admin = stage.home.clone();
    let outage = vec![json!({"status": 400}); 20];
    holds(&stage.speak(&admin, "brain", &outage), &["could not answer"]);
    let steps = [vec![call("light.turn_on light.hall")], outage].concat();
    holds(&stage.speak(&admin, "brain", &steps), &["I changed something"]);
}

#[test]
fn an_automation_runs_a_task() {
    let stage = &mut Stage::connected();
    let automation = "- id: chore
  triggers: [{trigger: event, event_type: chore}]
  actions:
    - {action: brain.run_task, data: {prompt: Turn on the landing light}, response_variable: task}
    - {action: notify.mobile_app_phone, data: {message: 'Chore: {{ task.answer }} {{ task.refused }}'}}\n";
    stage.load("automations/chore.yaml", automation);
    stage.acted();
    stage.script(&[
        verdict("ask"),
        call("light.turn_on light.landing"),
        call("switch.turn_on switch.kettle"),
    ]);
    stage.home.post("/api/events/chore", json!({})).is(200, "");
    holds(&stage.notification("Chore: Done.").to_string(), &["Nobody can be asked"]);
    assert_eq!(stage.acted(), ["light.landing turn_on"]);
    assert!(stage.list("cards").is_empty());
    stage.guest().post("/api/services/brain/run_task", json!({"prompt": "Hello"})).is(401, "");
}

#[test]
fn no_agent_gains_a_wider_channel() {
    let stage = &mut Stage::with_voices();
    let data = |service: &str, data: Value| {
        tool("call_service", json!({"service": service, "data": data}))
    };
    let agent = stage.agent("actor --mode act");
    let settings = std::fs::read_to_string(stage.path("settings.yaml")).unwrap();
    stage.write_settings(settings.lines().find(|line| line.starts_with("agent")).unwrap());
    let steps = [
        data("brain.run_task", json!({"prompt": "x"})),
        data("conversation.process", json!({"text": "x", "agent_id": "conversation.admin"})),
        write("custom_components/brain/extra.py", "x"),
    ];
    stage.speak(&stage.home.clone(), "admin", &steps);
    holds(&stage.told()[0], &["rights that this one lacks"]);
    holds(&stage.told()[1], &["rights that this one lacks"]);
    holds(&stage.told()[2], &["part of brAIn"]);
    agent
        .post("/api/conversation/process", json!({"text": "x"}))
        .is(422, "rights that this one lacks");
    agent
        .post(
            &format!("{FLOWS}/subentries/flow"),
            json!({"handler": [stage.entry()["entry_id"], "conversation"]}),
        )
        .is(422, "voice agent");
    agent.call("light.turn_off light.landing").is(200, "");
}

#[test]
fn comes_back_after_a_restart() {
    let stage = &mut Stage::with_voices();
    let admin = stage.home.clone();
    stage.kill();
    holds(&stage.speak(&admin, "brain", &[]), &["could not answer"]);
    stage.lab.down();
    let mode = std::fs::metadata(stage.file(".storage/brain")).unwrap().permissions();
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&mode) & 0o077, 0);
    assert!(!stage.text(".storage/core.config_entries").contains("\"brain_"));
    stage.lab.command(["up", "--again", "."].map(std::ffi::OsStr::new));
    stage.serve("1", "");
    stage.until_agent("brain");
    assert_eq!(stage.speak(&admin, "brain", &[]), "Done.");
    assert_eq!(stage.home.get(SENSOR).json()["state"], "0");
    assert!(!std::fs::read_to_string(stage.path("ha.log")).unwrap().contains("already exists"));
}
