//! Scopes and private entities, by every route.

use std::io::{BufRead, BufReader};

use brain_store::{Mode, Store, TokenLimits};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::wire::Caller;
use super::{Guarded, SETTINGS, eventually};

fn kitchen_agent(house: &Guarded, only: &[&str]) -> Caller {
    let mut limits = TokenLimits::default();
    limits.areas = vec!["Kitchen".into()];
    limits.only = only.iter().map(|&line| line.into()).collect();
    let mut store = Store::open(&house.path("state")).unwrap();
    let token = store.create_limited_token("cook", Mode::Act, &limits, Timestamp::now(), None);
    Caller { address: house.address.clone(), token: token.unwrap() }
}

fn tool(caller: &Caller, name: &str, arguments: Value) -> String {
    let params = json!({"name": name, "arguments": arguments});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    caller.post("/mcp", call).json()["result"]["content"].to_string()
}

fn render(caller: &Caller, template: &str) -> String {
    caller.post("/api/template", json!({"template": template})).is(200, "").text
}

/// What `caller` hears on each kind of subscription while `work` runs. The kitchen's counter light
/// marks the end.
fn heard_during(
    house: &Guarded,
    caller: &Caller,
    ids: &[&str],
    work: impl FnOnce(),
) -> Vec<String> {
    let mut stream = BufReader::new(caller.begin("GET /api/stream", 0, "").unwrap()).lines();
    stream.find(|line| line.as_ref().unwrap().contains("ping"));
    let now = Timestamp::now().to_string();
    let commands = [
        json!({"type": "subscribe_events"}),
        json!({"type": "subscribe_entities"}),
        json!({"type": "history/stream", "entity_ids": ids, "start_time": now}),
        json!({"type": "logbook/event_stream", "start_time": now}),
    ];
    let mut sockets = commands.map(|command| {
        let mut socket = caller.socket();
        socket.result(command);
        socket
    });
    work();
    house.home.call("light.toggle light.kitchen_counter").is(200, "");
    let is_last = |text: &str| text.contains("light.kitchen_counter");
    let mut heard = vec![stream.map(Result::unwrap).take_while(|line| !is_last(line)).collect()];
    for socket in &mut sockets {
        heard.push(eventually("the last event", || Some(socket.heard()).filter(|it| is_last(it))));
    }
    heard
}

/// The answers of the reads that tell of entities, about `ids` where a read must name some.
fn everything_read(caller: &Caller, ids: &[&str]) -> Vec<String> {
    let start = (Timestamp::now() - SignedDuration::from_mins(5)).to_string();
    let history = format!("/api/history/period/{start}?filter_entity_id={}", ids.join(","));
    let paths = [
        "/api/states",
        &history,
        &format!("{history}&minimal_response"),
        &format!("/api/logbook/{start}"),
    ];
    let mut seen: Vec<_> = paths.iter().map(|path| caller.get(path).is(200, "").text).collect();
    let mut socket = caller.socket();
    for command in [
        json!({"type": "get_states"}),
        json!({"type": "history/history_during_period", "entity_ids": ids, "start_time": start}),
        json!({"type": "logbook/get_events", "start_time": start}),
        json!({"type": "config/entity_registry/list"}),
        json!({"type": "config/entity_registry/list_for_display"}),
        json!({"type": "config/entity_registry/get_entries", "entity_ids": ids}),
        json!({"type": "entity/source"}),
    ] {
        seen.push(socket.result(command).to_string());
    }
    seen
}

/// Each gives what it reads of `id` in capitals, so that no blanker could find it.
fn prying_templates(id: &str) -> Vec<String> {
    let (domain, object) = id.split_once('.').unwrap();
    [
        "states('ID')",
        "states('DOMAIN' ~ '.OBJECT')",
        "states('ID' | upper)",
        "'ID' | states",
        "states.ID.state",
        "states['ID' | lower].state",
        "state_attr('ID', 'friendly_name')",
        "state_translated('ID')",
        "entity_name('ID')",
        "states | selectattr('entity_id', 'eq', 'ID') | map(attribute='state') | list",
        "states.DOMAIN | selectattr('object_id', 'eq', 'OBJECT') | map(attribute='name') | list",
        "expand('ID') | map(attribute='state') | list",
        "['ID'] | map('states') | list",
        "['ID'] | select('has_value') | list",
        "[{'id': 'ID'}] | selectattr('id', 'has_value') | list",
        "'ID' is has_value",
    ]
    .map(|read| {
        let read = read.replace("ID", id).replace("DOMAIN", domain).replace("OBJECT", object);
        format!("{{{{ ({read}) | default('') | string | upper }}}}")
    })
    .into()
}

/// Through the gateway, each template gives for `id` what it gives for an entity that is not there.
#[track_caller]
fn no_template_reads(house: &Guarded, agent: &Caller, id: &str) {
    let absent = format!("{}.absent", id.split_once('.').unwrap().0);
    for (real, other) in prying_templates(id).iter().zip(prying_templates(&absent)) {
        let of_nothing = render(&house.home, &other);
        assert_ne!(render(&house.home, real), of_nothing, "{real}");
        assert_eq!(render(agent, real), of_nothing, "{real}");
    }
}

#[test]
fn a_token_for_the_kitchen_moves_nothing_else() {
    let house = Guarded::shared("0");
    let agent = kitchen_agent(&house, &["script.switch_on", "script.blink", "light.downstairs"]);
    let outside = "limited to";
    for call in [
        "light.turn_on light.hall",
        "light.turn_on all",
        "light.turn_on light.downstairs",
        "homeassistant.turn_on group.evening_lights",
        "scene.turn_on scene.hall_bright",
        "script.hall_light_on",
        "script.blink",
        "automation.trigger automation.hall_motion",
        "homeassistant.restart",
    ] {
        let text = agent.call(call).is(422, outside).text;
        assert!(!text.contains("hall"), "{text}");
    }
    for (path, body) in [
        ("services/script/switch_on", json!({"what": "light.hall"})),
        ("services/light/turn_on", json!({"area_id": "bedroom"})),
        ("services/scene/apply", json!({"entities": {"light.hall": "on"}})),
        ("states/binary_sensor.hall_motion", json!({"state": "on"})),
        ("events/remote_pressed", json!({"button": "light"})),
        ("webhook/cottage-button", json!({})),
        ("conversation/process", json!({"text": "turn on the hall"})),
        ("config/script/config/blink", json!({"sequence": []})),
    ] {
        agent.post(&format!("/api/{path}"), body).is(422, outside);
    }
    let mut socket = agent.socket();
    for command in [
        json!({"type": "execute_script", "sequence": [{"action": "light.turn_on", "entity_id": "light.hall"}]}),
        json!({"type": "config/entity_registry/update", "entity_id": "light.hall", "area_id": "kitchen"}),
    ] {
        assert_eq!(socket.ask(command)["error"]["code"], "not_allowed");
    }
    let call = json!({"service": "light.turn_on", "entity_ids": ["light.hall"]});
    assert!(tool(&agent, "call_service", call).contains(outside));
    assert_eq!(house.acted(), [""; 0]);

    agent.call("light.turn_on light.kitchen_ceiling").is(200, "");
    agent.post("/api/services/script/switch_on", json!({"what": "switch.kettle"})).is(200, "");
    assert_eq!(house.acted(), ["light.kitchen_ceiling turn_on", "switch.kettle turn_on"]);
    agent.post("/api/services/light/turn_off", json!({"area_id": "kitchen"})).is(200, "");
    assert_eq!(house.list("cards").len(), 0);
}

#[test]
fn a_token_for_the_kitchen_sees_nothing_else() {
    let house = Guarded::shared("0");
    let agent = kitchen_agent(&house, &["script.blink"]);
    let ids = ["light.hall", "light.kitchen_counter"];
    let work = || {
        house.home.call("light.toggle light.hall");
        house.home.post("/api/events/bedroom_button", json!({}));
    };
    let has_outside = |text: &String| {
        let text = text.to_lowercase();
        ["hall", "bedroom", "front_door", "front door", "mobile_app"]
            .iter()
            .any(|it| text.contains(it))
    };
    let mut seen = heard_during(&house, &agent, &ids, work);
    let owners = eventually("the recorder", || {
        Some(everything_read(&house.home, &ids)).filter(|all| all.iter().all(has_outside))
    });
    let read = everything_read(&agent, &ids);
    assert_eq!(read.iter().filter(|it| it.contains("light.kitchen_")).count(), owners.len());
    seen.extend(read);
    let mut socket = agent.socket();
    for list in ["device", "area"] {
        let text =
            socket.result(json!({"type": format!("config/{list}_registry/list")})).to_string();
        assert!(text.contains("kitchen"), "{text}");
        seen.push(text);
    }
    seen.extend([
        socket.result(json!({"type": "get_services"}))["script"].to_string(),
        socket.result(json!({"type": "get_services"}))["notify"].to_string(),
        tool(&agent, "find_entities", json!({})),
        tool(&agent, "find_entities", json!({"room": "attic"})),
        tool(&agent, "get_logbook", json!({})),
        tool(&agent, "dry_run", json!({"service": "script.blink"})),
        tool(&agent, "dry_run", json!({"service": "script.let_in"})),
        tool(&agent, "dry_run", json!({"service": "light.turn_on", "entity_ids": ["light.hal"]})),
        render(&agent, "{{ areas() }} {{ area_entities('hall') }} {{ states | list }}"),
        render(&agent, "{{ areas() | map('area_entities') | list | string | upper }}"),
    ]);
    for text in seen {
        assert!(!has_outside(&text), "{text}");
    }
    no_template_reads(&house, &agent, "light.hall");
    assert_eq!(render(&agent, "{{ area_name('switch.kettle') }}"), "Kitchen");
    agent.get("/api/states/light.hall").is(404, "not found");
    agent.get("/api/camera_proxy/camera.kitchen").is(200, "");
    for path in ["camera_proxy/camera.garden", "calendars/calendar.family", "error_log"] {
        agent.get(&format!("/api/{path}")).is(422, "limited to");
    }
    for command in [
        json!({"type": "trace/list", "domain": "automation"}),
        json!({"type": "script/config", "entity_id": "script.blink"}),
        json!({"type": "search/related", "item_type": "area", "item_id": "hall"}),
        json!({"type": "subscribe_trigger", "trigger": {"trigger": "state", "entity_id": "light.hall"}}),
    ] {
        assert_eq!(socket.ask(command)["error"]["code"], "not_allowed");
    }
}

#[test]
fn a_waiting_card_names_nothing_outside_and_a_subscription_follows_a_move() {
    let house = Guarded::shared("0");
    let agent = kitchen_agent(&house, &["script.chosen"]);
    house.write_settings("{}");
    let text = agent.call("script.chosen").is(423, "limited to").text;
    assert!(text.contains("script.chosen may reach something"), "{text}");

    let mut socket = agent.socket();
    socket.result(json!({"type": "subscribe_events"}));
    for (id, area) in [("light.kitchen_ceiling", "hall"), ("light.landing", "kitchen")] {
        let moving =
            json!({"type": "config/entity_registry/update", "entity_id": id, "area_id": area});
        house.home.socket().result(moving);
    }
    agent.get("/api/states/light.kitchen_ceiling").is(404, "");
    socket.heard();
    socket.events.clear();
    house.home.call("light.toggle light.kitchen_ceiling");
    house.home.call("light.toggle light.landing");
    let heard =
        eventually("the event", || Some(socket.heard()).filter(|it| it.contains("light.landing")));
    assert!(!heard.contains("ceiling"), "{heard}");
}

#[test]
fn no_read_shows_a_private_person() {
    let house = Guarded::shared("0");
    let mut owner = house.home.socket();
    let go = |place: &str| {
        let state = json!({"state": place, "attributes": {"source_type": "gps", "latitude": 12.345678, "longitude": 1.0}});
        house.home.post("/api/states/device_tracker.pocket", state);
    };
    go("home");
    let person = json!({"type": "person/create", "name": "Zelda", "device_trackers": ["device_tracker.pocket"]});
    owner.result(person);
    let members = json!({"object_id": "family", "entities": ["person.zelda", "light.hall"]});
    house.home.post("/api/services/group/set", members).is(200, "");
    let moved = json!({
        "alias": "Moved",
        "triggers": [{"trigger": "state", "entity_id": "person.zelda"}],
        "actions": [
            {"action": "light.toggle", "entity_id": "light.porch"},
            {"action": "system_log.write", "data": {"message": "{{ trigger.to_state }}"}},
        ],
    });
    house.home.post("/api/config/automation/config/moved", moved).is(200, "");
    eventually("the automation", || {
        (house.home.get("/api/states/automation.moved").status == 200).then_some(())
    });
    house.write_settings(&format!("{SETTINGS}private_entities: ['person.*', camera.garden]"));
    let agent = house.agent("nosy --mode act");
    // A change has the house and the settings read again first.
    agent.call("light.turn_on light.landing").is(200, "");

    let ids = ["person.zelda", "light.kitchen_counter"];
    let shows_her = |text: &String| {
        let text = text.to_lowercase();
        ["zelda", "pocket", "dentist", "12.345678"].iter().any(|it| text.contains(it))
    };
    let mut seen = heard_during(&house, &agent, &ids, || go("dentist"));
    let runs = json!({"type": "trace/list", "domain": "automation", "item_id": "moved"});
    let run_id = eventually("a trace", || owner.result(runs.clone())[0].get("run_id").cloned());
    let read = |caller: &Caller| {
        let mut socket = caller.socket();
        let mut seen = everything_read(caller, &ids);
        for command in [
            runs.clone(),
            json!({"type": "trace/get", "domain": "automation", "item_id": "moved", "run_id": run_id}),
            json!({"type": "system_log/list"}),
            json!({"type": "person/list"}),
            json!({"type": "search/related", "item_type": "automation", "item_id": "automation.moved"}),
            json!({"type": "extract_from_target", "target": {"entity_id": ["group.family"]}, "expand_group": true}),
        ] {
            seen.push(socket.ask(command).to_string());
        }
        seen.push(caller.get("/api/states/group.family").is(200, "light.hall").text);
        for template in [
            "{{ expand('group.family') | list }}",
            "{{ states | selectattr('state', 'ne', 'off') | list }}",
            "{{ state_attr('group.family', 'entity_id') | upper }}",
            "{{ states.group | list | string | upper }}",
            "{{ integration_entities('person') | upper }}",
            "{{ closest(states.person).name | default('') }}",
        ] {
            seen.push(render(caller, template));
        }
        seen
    };
    eventually("the recorder", || read(&house.home).iter().all(shows_her).then_some(()));
    seen.extend(read(&agent));
    seen.extend([
        agent.get("/api/error_log").text,
        agent.get("/api/states/person.zelda").is(404, "not found").text,
        agent.get("/api/camera_proxy/camera.garden").is(422, "private").text,
        tool(&agent, "find_entities", json!({"domain": "person"})),
        tool(&agent, "get_history", json!({"entity_id": "person.zelda"})),
        tool(&agent, "get_logbook", json!({})),
        tool(
            &agent,
            "dry_run",
            json!({"service": "homeassistant.update_entity", "entity_ids": ["person.zeld"]}),
        ),
    ]);
    for text in seen {
        assert!(!shows_her(&text), "{text}");
    }
    no_template_reads(&house, &agent, "person.zelda");
    assert_eq!(render(&agent, "{{ distance('person.zelda') }}"), "None");
    assert_eq!(house.list("cards").len(), 0);
}

#[test]
fn everyday_templates_are_free_and_give_what_home_assistant_gives() {
    let house = Guarded::shared("0");
    let reader = house.agent("reader --mode read");
    for template in [
        "{{ expand('group.evening_lights') | list }}",
        "{{ states | selectattr('domain', 'eq', 'lock') | list }}",
        "{{ states | selectattr('domain', 'in', ('fan', 'valve')) | map(attribute='name') | sort | join(\"', \\\"\") }}",
        "{% for area_id in areas() if area_id != 'hall' -%}\n {{ loop.index }}. {{ area_name(area_id) }}: {{ area_entities(area_id) | select('is_state', 'off') | list | count }}\n{% else %}none{% endfor %}",
        "{% set ns = namespace(n=-1.5) %}{% for id in area_entities('kitchen') %}{% set ns.n = ns.n + 2 ** 2 // 3 %}{{ states[id].state }}{% if id is not search('\\\\d') and 0 < loop.index <= 2 %}{% continue %}{% elif id not in ['a'] %}{ {% endif %}{% endfor %}{{ ns.n }}",
        "{% macro show(id, unit='°C') %}{{ states(id) ~ unit }}{% endmacro %}{{ show('sensor.living_room_temperature') }}",
        "{% for key, all in states.light | groupby('state') %}{{ {'k': {'n': all | count}}['k'] }} {{ key[:2] }}{% endfor %}{# states #}{{ states | count > 9 }}",
        "{% set name %}light.{{ 'hall' }}{% endset %}{{ states(name) }} {{ area_name(name) if has_value(name) }} {% raw %}{{ name }}{% endraw %}",
    ] {
        assert_eq!(render(&reader, template), render(&house.home, template), "{template}");
    }
    no_template_reads(&house, &reader, "input_boolean.brain_honeytoken");

    let camera = house.home.get("/api/states/camera.doorbell").json();
    let token = camera["attributes"]["access_token"].as_str().unwrap();
    let mut socket = reader.socket();
    let template = "{{ states | selectattr('domain', 'eq', domain) | list }}";
    socket.result(
        json!({"type": "render_template", "template": template, "variables": {"domain": "camera"}}),
    );
    let heard =
        eventually("the result", || Some(socket.heard()).filter(|it| it.contains("doorbell")));
    assert!(!heard.contains(token) && heard.contains("**BLANKED**"), "{heard}");
}
