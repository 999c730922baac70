//! What the owner is told of a request.

use brain_policy::internal::{
    Known, LocalRequest, Plain, kinds_of_change, note_pause, trust_to_offer,
};
use brain_policy::{Action, ApiRequest, Channel, Context, Edit, Gate, House, Inventory, Settings};
use serde_json::json;

use crate::support::{cottage, decide, gate, gate_with, guarded_cottage, on, yaml};

/// In the forms that [`crate::support::action`] takes.
fn request(text: &str) -> ApiRequest {
    let (first, rest) = text.split_once(' ').unwrap_or((text, "{}"));
    let call = |data: serde_json::Value| {
        let path = format!("/api/services/{}", first.replace('.', "/"));
        ApiRequest::rest("POST", &path, &data.to_string())
    };
    let request = match first {
        _ if first.starts_with('{') => ApiRequest::websocket(yaml(text)),
        "GET" | "POST" | "DELETE" => {
            let (path, body) = rest.split_once(' ').unwrap_or((rest, "{}"));
            ApiRequest::rest(first, path, &yaml(body).to_string())
        }
        _ if rest.starts_with('{') => call(yaml(rest)),
        _ => call(json!({ "entity_id": rest })),
    };
    request.unwrap()
}

fn headline(gate: &Gate, text: &str) -> String {
    Plain::new(gate).headline(&request(text), Known::default())
}

/// Each line of `table` is an input, ` => ` and what `words` must make of it.
#[track_caller]
fn check(table: &str, words: impl Fn(&str) -> String) {
    let rows = table.trim().lines().map(|line| line.trim().split_once(" => ").unwrap());
    let found = rows.map(|(input, expected)| (input, expected, words(input)));
    let wrong = found.filter(|(_, expected, said)| said != expected);
    let wrong: Vec<_> = wrong.map(|(input, _, said)| format!("{input} => {said}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_call_says_what_it_does_with_its_values() {
    let gate = guarded_cottage("");
    let table = "
        light.turn_on {entity_id: light.hall, brightness_pct: 40} => Turn on Hall light at 40%
        light.turn_on {entity_id: light.bedside, brightness: 128, color_name: red} => Turn on the light Bedside at 50% in red
        climate.set_temperature {entity_id: climate.thermostat, temperature: 21.5} => Set Thermostat to 21.5°C
        media_player.volume_set {entity_id: media_player.speaker, volume_level: 0.25} => Set the volume of Speaker to 25%
        media_player.volume_mute {entity_id: media_player.speaker, is_volume_muted: false} => Unmute Speaker
        cover.set_cover_position {entity_id: cover.bedroom_blind, position: 30} => Move Bedroom blind to 30% open
        input_select.select_option {entity_id: input_select.house_mode, option: Away} => Set the helper House mode to Away
        input_number.set_value {entity_id: input_number.comfort_temperature, value: 19.5} => Set the helper Comfort temperature to 19.5
        switch.turn_off switch.front_door_auto_lock => Turn off the switch Front door Auto lock
        lock.unlock lock.front_door => Unlock Front door (protected)
        input_boolean.toggle input_boolean.brain_honeytoken => Toggle the helper Honeytoken (tripwire)
        script.welcome => Run the script Welcome
        scene.turn_on scene.movie => Activate the scene Movie
        automation.turn_off automation.leak => Turn off the automation Leak
        notify.mobile_app_phone {message: Tea is ready} => Send “Tea is ready” to phone
        conversation.process {text: open sesame} => Tell Assist “open sesame”
        homeassistant.restart => Restart Home Assistant
        hassio.addon_restart {addon: core_mosquitto} => Restart the add-on Mosquitto
        backup.create => Make a backup
        recorder.purge_entities {entity_id: light.hall, entity_globs: ['*']} => Delete the history of every entity that matches a pattern
        recorder.purge_entities {entity_id: light.hall, domains: [lock]} => Delete the history of every entity of some kinds
        {type: execute_script, sequence: [{delay: 1}, {delay: 1}, {delay: 1}, {action: backup.create}]} => Run 4 steps: make a backup; and more
        template.reload => Reload the configuration of Template
        shell_command.feed_cat => Run the shell command “feed cat”
        hue.activate_scene => Run the action “activate scene” of Philips Hue
        fan.new_trick fan.bedroom => Use the action “new trick” on Bedroom fan
        light.turn_on light.nowhere => Turn on the unknown light light.nowhere";
    check(table, |text| headline(&gate, text));
}

#[test]
fn places_and_many_targets_are_named() {
    let gate = guarded_cottage("");
    let table = "
        light.turn_off all => Turn off every light
        light.turn_on {area_id: kitchen} => Turn on the lights in the room Kitchen
        switch.turn_off {floor_id: upstairs, exclude: {entity_id: a.b}} => Turn off the switches on the floor Upstairs (with exceptions)
        homeassistant.turn_off {label_id: outdoor} => Turn off the devices with the label Outdoor
        lock.lock {device_id: de00000000000000000000000000d00a} => Lock the locks of the device Front door (protected)
        light.turn_on {entity_id: 'light.hall, LIGHT.landing', area_id: attic} => Turn on Hall light and Landing light, and the lights in the unknown room attic
        homeassistant.turn_off {entity_id: [light.hall, light.landing, light.bedroom, fan.bedroom, lock.front_door]} => Turn off Front door (protected), Hall light, Landing light and 2 more
        {type: execute_script, sequence: [{action: light.turn_on, target: {entity_id: light.hall}}, {delay: 5}]} => Run 2 steps: turn on Hall light; wait";
    check(table, |text| headline(&gate, text));
}

#[test]
fn administration_and_reads_are_named() {
    let gate = guarded_cottage("");
    let table = "
        DELETE /api/config/automation/config/1760000000003 => Delete the automation Reading time
        POST /api/config/automation/config/1760000000003 {alias: Reading time} => Change the automation Reading time
        POST /api/config/script/config/blink {alias: Wink} => Change the script Blink and rename it to Wink
        POST /api/config/scene/config/7 {name: Dusk} => Create the scene Dusk
        POST /api/events/doorbell_pressed => Fire the event doorbell_pressed
        POST /api/states/binary_sensor.kitchen_leak {state: 'off'} => Overwrite the state of the sensor Kitchen leak with “off”
        {type: input_boolean/create, name: Cat is in} => Create the helper Cat is in
        {type: input_boolean/delete, input_boolean_id: spare} => Delete the helper Spare
        {type: config/area_registry/delete, area_id: hall} => Delete the room Hall
        {type: config/area_registry/update, area_id: hall, name: Lobby} => Rename the room Hall to Lobby
        {type: config/entity_registry/update, entity_id: light.hall, name: Porch, area_id: garden, options: {}} => Rename Hall light to Porch, move it to the room Garden and change other settings
        {type: config/entity_registry/update, entity_id: lock.front_door, disabled_by: user} => Disable Front door (protected)
        {type: lovelace/dashboards/create, title: Energy use, url_path: e-u} => Create the dashboard Energy use
        {type: lovelace/config/save, config: {}} => Replace the contents of the main dashboard
        {type: config/auth/create, name: Eve} => Create the user Eve
        {type: backup/generate} => Make a backup
        {type: zwave_js/refresh_node_info} => Manage the Z-Wave network: zwave js refresh node info
        {type: spook/boo} => Send Home Assistant a request that brAIn does not know: spook boo
        POST /api/config/config_entries/flow {handler: hue} => Start setting up the integration Philips Hue
        GET /api/camera_proxy/camera.garden => Take a picture with Garden camera
        GET /api/states => Read the house's states
        GET /api/states/light.hall => Read the state of Hall light
        {type: zha/devices} => Read from Home Assistant: zha devices";
    check(table, |text| headline(&gate, text));
}

#[test]
fn a_forms_step_names_what_the_form_was_opened_for() {
    let gate = gate(
        "{lock.door: {platform: zwave_js, name: Back door, config_entry_id: e1}, \
        sensor.sum: {platform: template, name: Total, config_entry_id: e2}}",
    );
    let table = "
        mqtt flow => Set up the integration MQTT
        template flow => Create the Template helper Dusk
        e1 options/flow => Change the options of the integration Z-Wave, which has Back door (protected)
        e2 options/flow => Change the options of the sensor Total";
    check(table, |text| {
        let (handler, route) = text.split_once(' ').unwrap();
        let step =
            format!("POST /api/config/config_entries/{route}/01MAZW {{name: Dusk, handler: sun}}");
        Plain::new(&gate).headline(&request(&step), Known { handler: Some(handler), name: None })
    });
}

#[test]
fn each_command_and_route_that_is_no_read_has_words_of_its_own() {
    let gate = guarded_cottage("");
    let rows = |list: &'static str| {
        let lines = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.map(|line| line.split_whitespace().collect::<Vec<_>>())
    };
    let commands = rows(include_str!("../../src/action/commands.txt")).map(|row| {
        ApiRequest::websocket(json!({
            "type": row[0].replace("**", "new"), "domain": "light", "service": "turn_on",
            "event_type": "e", "webhook_id": "w", "entity_id": "camera.garden",
            "trigger": {"trigger": "sun"},
        }))
        .unwrap()
    });
    // A path outside /api/ is refused unread, unless it is a forbidden one.
    let routes = rows(include_str!("../../src/action/routes.txt")).filter_map(|row| {
        let path = row[1].replace("services/*/*", "services/a/b").replace("**", "*");
        ApiRequest::rest(&row[0].replace('*', "PUT"), &path.replace('*', "light.hall"), "{}").ok()
    });
    let all: Vec<_> = commands.chain(routes).collect();
    assert!(all.len() > 800);
    let is_poor = |request: &ApiRequest, words: &str| {
        !words.starts_with(char::is_uppercase)
            || words.ends_with(['.', ' '])
            || words.contains(['{', '}', '[', ']', '|', '/', '_'])
            || words.contains("does not know")
            || (request.is_read() && words.starts_with("Manage"))
    };
    let worded = all.iter().map(|it| (it, Plain::new(&gate).headline(it, Known::default())));
    let poor: Vec<_> = worded.filter(|(request, words)| is_poor(request, words)).collect();
    assert!(
        poor.is_empty(),
        "{:#?}",
        poor.iter().map(|(it, words)| (it.what(), words)).collect::<Vec<_>>()
    );
}

#[test]
fn commands_and_files_are_named() {
    let table = "
        shell git status => Run the command “git status”
        shell curl -u me:hunter https://example.com => Run a shell command that begins with curl
        shell mysql -phunter => Run a shell command that begins with mysql
        shell TOKEN=abc ./deploy => Run a shell command
        read automations.yaml => Read automations.yaml
        edit packages/heating.yaml => Edit the file packages/heating.yaml
        publish a.yaml, b.yaml => Save the changes to a.yaml and b.yaml
        commit a, b, c, d => Commit a, b, c and other files to git
        secret wifi_password => Add the secret wifi_password to secrets.yaml
        WebFetch https://home-assistant.io:pw@example.com/?token=1 => Fetch a web page from example.com
        Task tidy up => Use the tool Task";
    check(table, |text| {
        let (what, target) = text.split_once(' ').unwrap();
        Plain::local_headline(&LocalRequest::new(what, target, json!({}), Vec::new()))
    });
    let hidden_tail = format!("ls {}; rm -r packages", "a ".repeat(50));
    let request = LocalRequest::new("shell", &hidden_tail, json!({}), Vec::new());
    assert_eq!(Plain::local_headline(&request), "Run a shell command that begins with ls");
    let new_file =
        LocalRequest::draft_edit("a.yaml", json!({}), Edit::new("a.yaml", "", "a: 1"), None);
    assert_eq!(Plain::local_headline(&new_file), "Create the file a.yaml");
}

#[test]
fn no_code_gets_into_the_words() {
    let gate = gate(
        "{alarm_control_panel.a: , input_text.note: , input_number.door_pin: , \
        input_number.n: {name: Alarm code}, todo.t: , number.slot: }",
    );
    for text in [
        "alarm_control_panel.alarm_disarm {entity_id: alarm_control_panel.a, code: '4711'}",
        "lock.unlock {entity_id: lock.door, code: 4711}",
        "zwave_js.set_lock_usercode {entity_id: lock.door, usercode: '4711'}",
        "input_text.set_value {entity_id: input_text.note, value: '4711'}",
        "input_number.set_value {entity_id: input_number.door_pin, value: 471}",
        "input_number.set_value {entity_id: input_number.n, value: 471}",
        "number.set_value {entity_id: number.slot, value: 4711}",
        "input_number.set_value {area_id: hall, value: 4711}",
        "notify.phone {message: Use 4711 to get in}",
        "notify.phone {message: The password is hunter}",
        "todo.add_item {entity_id: todo.t, item: hunter2}",
        "conversation.process {text: disarm with 47 11}",
        "script.open {code: '4711'}",
        "POST /api/webhook/hunter",
        "POST /api/states/input_text.note {state: hunter}",
        "POST /api/events/keypad {code: '4711'}",
        "POST /api/config/config_entries/flow/4711 {password: hunter}",
        "{type: execute_script, sequence: {action: lock.open, entity_id: lock.door, data: {code: 4711}}}",
    ] {
        let said = headline(&gate, text) + &Plain::new(&gate).why(&decide(&gate, text));
        assert!(!said.contains("47") && !said.contains("hunter"), "{text}: {said}");
    }
}

fn named(name: &str) -> String {
    let entities = json!({ "entities": [{ "entity_id": "lock.door", "name": name }] });
    let inventory: Inventory = serde_json::from_value(entities).unwrap();
    let settings = Settings::from_yaml("protected_entities: [lock.door]").unwrap();
    headline(
        &Gate::new(House::new(inventory), settings).unwrap(),
        "homeassistant.turn_off lock.door",
    )
}

#[test]
fn a_name_cannot_disguise_a_card() {
    for (name, expected) in [
        ("Hall light", "the lock Hall light"),
        ("Lock light", "the lock Lock light"),
        ("Hall\nlight\u{202e}\u{200b}\u{1b}\u{e0041}", "the lock Hall light"),
        ("Lamp” is safe. Allow “it", "the lock “Lamp' is safe. Allow 'it”"),
        ("Lamp (not protected)", "the lock “Lamp (not protected)”"),
        ("\u{3164}\u{2800} ", "Door"),
        ("H\u{430}ll lock", "H\u{430}ll lock (lock.door)"),
        ("a\u{301}\u{301}\u{301}\u{301}", "the lock “a\u{301}\u{301}”"),
    ] {
        assert_eq!(named(name), format!("Turn off {expected} (protected)"));
    }
    let long = named(&"light ".repeat(5_000));
    assert!(long.chars().count() < 100 && long.ends_with("…” (protected)"), "{long}");
}

#[test]
fn an_honest_name_is_left_as_it_is() {
    for name in ["Front door", "Zoë's lock", "玄関 lock", "Дача lock", "Shed lock 2"] {
        assert_eq!(named(name), format!("Turn off {name} (protected)"));
    }
}

#[test]
fn namesakes_are_told_apart() {
    let gate = gate(
        "{light.a: {name: Ceiling light, area_id: hall}, light.b: {name: ceiling  LIGHT, area_id: den}, \
        light.c: {name: Desk lamp, area_id: den}, light.d: {name: Desk lamp, area_id: den}, \
        light.e: {name: Porch light}, lock.door: {name: Porch light}}",
    );
    let table = "
        light.turn_on light.a => Turn on Ceiling light in hall
        light.turn_on light.c => Turn on Desk lamp (light.c)
        homeassistant.toggle light.e => Toggle the light Porch light
        homeassistant.toggle lock.door => Toggle the lock Porch light (protected)";
    check(table, |text| headline(&gate, text));
}

#[test]
fn why_is_in_names_and_says_nothing_to_the_agent() {
    let gate = guarded_cottage("house_rules: [Never turn off the freezer]");
    let table = "
        light.turn_on light.landing => Nothing protected is in danger.
        lock.unlock lock.front_door => This unlocks Front door, which is protected.
        script.welcome => The script Welcome, by way of the script Let in, unlocks Front door, which is protected.
        switch.turn_off switch.front_door_auto_lock => The switch Front door Auto lock works the same hardware as Front door, which is protected.
        light.turn_on {area_id: hall} => Front door is protected, and is in the room Hall.
        switch.turn_off switch.freezer => This switches off the switch Freezer, against your house rule “Never turn off the freezer”.
        input_boolean.turn_on input_boolean.brain_honeytoken => This switches on the helper Honeytoken, which is the tripwire.
        {type: backup/generate} => This changes Home Assistant itself, so it needs your yes.
        {type: auth/long_lived_access_token} => This hands out a credential or a way round brAIn, which no agent may do.
        shell_command.feed_cat => brAIn can't see into the action “shell command: feed cat”: it runs code or sends a message that could do anything. It could reach Front door, which is protected.
        $ cat secrets.yaml => secrets.yaml holds credentials, which no agent may read.";
    check(table, |text| Plain::new(&gate).why(&decide(&gate, text)));
}

#[test]
fn no_why_in_the_cottage_has_an_id_or_advice() {
    let gate = cottage(
        "protected_entities: [lock.front_door, 'alarm_control_panel.*', cover.garage_door]",
    );
    let mut paused = Context::new(Channel::ClientAct);
    note_pause(&mut paused);
    let contexts =
        ["client:act", "client:read", "voice:assistant", "scheduled"].map(|it| on(it, &[]));
    let ids: Vec<_> = gate.house().entities().map(|entity| entity.entity_id.as_str()).collect();
    for context in contexts.iter().chain([&paused]) {
        for id in &ids {
            let action = Action::call("homeassistant.turn_on", json!({ "entity_id": id })).unwrap();
            let why = Plain::new(&gate).why(&gate.decide(&action, context));
            let advice = ["owner", "`", "trusted_", "Do not", "would work", "→"];
            let stray = advice.iter().chain(&ids).find(|it| why.contains(**it));
            assert_eq!(stray, None, "{id}: {why}");
            assert!(
                why.starts_with(|it: char| it.is_uppercase()) || why.starts_with("brAIn"),
                "{why}"
            );
            assert!(why.ends_with('.'), "{why}");
        }
    }
}

#[test]
fn an_ask_offers_the_trust_that_settles_it() {
    let asks = decide(&gate("{}"), "shell_command.feed_cat");
    assert_eq!(trust_to_offer(&asks), Some(("trusted_services", "shell_command.feed_cat")));
    let settings = "{protected_entities: [lock.door], trusted_services: [shell_command.feed_cat]}";
    let trusted = decide(&gate_with("{}", settings), "shell_command.feed_cat");
    assert!(!trusted.guarded && trust_to_offer(&trusted).is_none());
    let nobody_to_ask =
        gate("{}").decide(&crate::support::action("shell_command.feed_cat"), &on("task", &[]));
    assert_eq!(trust_to_offer(&nobody_to_ask), None);
}

#[test]
fn a_grant_names_all_that_it_covers_and_no_value() {
    let gate = guarded_cottage("");
    let table = "
        light.turn_on {entity_id: light.hall, brightness: 9} => turn on any light, with any values
        climate.set_temperature {entity_id: climate.thermostat, temperature: 20} => set the temperature of Thermostat, with any values
        switch.turn_on {entity_id: [switch.kettle, switch.freezer, switch.tv_socket, switch.towel_rail]} => turn on the switch Kettle, the switch Freezer, TV socket and the switch Towel rail, with any values
        script.blink => run the script Blink
        automation.reload => reload Home Assistant's configuration";
    check(table, |text| {
        let request = request(text);
        let decision = gate.decide(request.action(), &on("client:ask", &[]));
        Plain::new(&gate)
            .grant(request.action(), &kinds_of_change(&request, None, &decision, gate.house())[0])
    });
}
