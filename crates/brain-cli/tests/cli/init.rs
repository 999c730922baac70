use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use brain_policy::Settings;

use crate::support::{Brain, COTTAGE, brain, folder, in_repo};

fn in_state(state: &tempfile::TempDir) -> Brain {
    brain().args(["--house", COTTAGE]).path("--state", state.path())
}

fn written(state: &tempfile::TempDir) -> Settings {
    Settings::from_yaml(&std::fs::read_to_string(state.path().join("settings.yaml")).unwrap())
        .unwrap()
}

#[test]
fn with_yes_every_door_is_protected_and_no_light() {
    let state = folder(&[]);
    assert_eq!(in_state(&state).run(["init", "--yes"]).code, 0);
    let path = state.path().join("settings.yaml");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o77, 0);
    let checks =
        brain().args(["--house", COTTAGE, "--channel", "client:act"]).path("--settings", path);
    for (call, code) in [
        ("lock.unlock lock.shed", 4),
        ("alarm_control_panel.alarm_disarm alarm_control_panel.home", 4),
        ("cover.open_cover cover.garage_door", 4),
        ("cover.open_cover cover.bedroom_blind", 0),
        ("light.turn_on light.hall", 0),
    ] {
        assert_eq!(checks.run(format!("check {call}").split(' ')).code, code, "{call}");
    }
    let before = written(&state);
    in_state(&state).run(["init", "--yes", "--protect", "light.*"]).fails_with(&["there already"]);
    assert_eq!(written(&state), before);
}

#[test]
fn what_it_wrote_applies_unless_another_house_is_named() {
    let state = folder(&[]);
    in_state(&state).run(["init", "--yes"]);
    let check = |flag| {
        let brain = brain().env("BRAIN_STATE", state.path().to_str().unwrap());
        brain
            .path(flag, in_repo("fixtures/lab/houses/cottage"))
            .run(["check", "lock.unlock", "lock.shed"])
            .code
    };
    assert_eq!([check("--config-dir"), check("--house")], [4, 3]);
}

#[test]
fn each_answer_is_followed() {
    let state = folder(&[]);
    let asking = in_state(&state).args(["--protect", "lock.*", "--protect", "cover.*"]);
    asking.clone().input("y\n").run(["init"]).fails_with(&["nothing was written"]);
    assert!(!state.path().join("settings.yaml").exists());
    let ran = asking.input("what?\nNo\r\ny\nyes\ny\n").run(["init"]);
    assert!(
        ran.out.contains("(alarm_control_panel.home)? [S/y/n] Answer s, y or n."),
        "{}",
        ran.out
    );
    let settings = written(&state);
    assert_eq!(settings.protected_entities, ["lock.*", "cover.*"]);
    assert!(settings.precise_targets);
    assert_eq!(settings.private_entities, ["camera.*", "image.*"]);
    assert_eq!(settings.notify_service.as_deref(), Some("notify.mobile_app_phone"));
}

#[test]
fn enter_lets_agents_lock_a_door_and_not_open_it() {
    let state = folder(&[]);
    let asking =
        in_state(&state).args(["--protect", "cover.*", "--protect", "alarm_control_panel.*"]);
    assert_eq!(asking.input("\ny\nn\nn\nn\n").run(["init"]).code, 0);
    assert_eq!(written(&state).secure_only_entities, ["lock.front_door"]);
    brain()
        .args(["--house", COTTAGE])
        .path("--settings", state.path().join("settings.yaml"))
        .answers(&[
            ("lock.lock lock.front_door", "allow"),
            ("lock.unlock lock.front_door", "deny"),
            ("lock.lock lock.medicine_cabinet", "deny"),
            ("lock.unlock lock.shed", "allow"),
        ]);
}

#[test]
fn with_no_house_it_says_where_a_token_comes_from() {
    brain().path("--state", folder(&[]).path()).run(["init"]).fails_with(&["Profile → Security"]);
}

#[test]
fn bash_completes_a_command() {
    let script = brain().run(["completions", "bash"]).out;
    let typing =
        "COMP_WORDS=(brain token cr); COMP_CWORD=2; _brain brain cr token; echo $COMPREPLY";
    let both = folder(&[("try", format!("{script}\n{typing}").as_bytes())]);
    let completed = Command::new("bash").arg(both.path().join("try")).output().unwrap();
    assert_eq!(completed.stdout, b"create\n");
}

#[test]
fn each_command_that_the_man_page_names_has_a_page() {
    let pages = folder(&[]);
    assert_eq!(brain().path("--into", pages.path()).run(["man"]).code, 0);
    let main = brain().run(["man"]).out.replace("\\-", "-");
    let named: Vec<_> = main.lines().filter_map(|line| line.strip_suffix("(1)")).collect();
    assert!(named.contains(&"brain-init") && !named.contains(&"brain-confine"), "{main}");
    for name in named {
        assert!(pages.path().join(format!("{name}.1")).exists(), "{name}");
    }
}
