use std::net::TcpListener;

use crate::support::{COTTAGE, brain, folder};

#[test]
fn with_no_house_it_says_how_to_name_one() {
    brain().run(["audit"]).fails_with(&["--house", "HASS_SERVER", "brain demo"]);
    brain()
        .env("HASS_SERVER", "http://127.0.0.1:1")
        .run(["audit"])
        .fails_with(&["HASS_TOKEN is not"]);
}

#[test]
fn an_unreachable_server_is_named_and_the_token_is_not() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let ran = brain().env("HASS_SERVER", &address).env("HASS_TOKEN", "s3cret").run(["audit"]);
    ran.fails_with(&["can't reach Home Assistant", &address]);
    assert!(!ran.err.contains("s3cret"));
}

#[test]
fn another_kind_of_server_is_told_apart() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        use std::io::{BufRead, Write};
        let (mut stream, _) = listener.accept().unwrap();
        std::io::BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n").unwrap();
    });
    brain()
        .env("HASS_SERVER", &address)
        .env("HASS_TOKEN", "t")
        .run(["audit"])
        .fails_with(&["does not answer as Home Assistant", "404"]);
}

#[test]
fn broken_files_are_named_with_the_line_and_the_cause() {
    let files = folder(&[
        ("configuration.yaml", b"script: !include scripts.yaml\n"),
        ("scripts.yaml", b"a:\n  sequence:\n    - action: x\n   oops: [\n"),
        ("cut.json", b"{\n\"format\": \"brain-house\",\n"),
        ("later.json", br#"{"format": "brain-house", "version": 99, "house": {}}"#),
        ("other.json", b"[]"),
    ]);
    let house = |name: &str| brain().path("--house", files.path().join(name)).run(["audit"]);
    house("").fails_with(&["scripts.yaml, line 4: "]);
    house("cut.json").fails_with(&["cut.json", "line 3"]);
    house("later.json").fails_with(&["version 99", "update brAIn"]);
    house("other.json").fails_with(&["not a house export"]);
    house("nowhere").fails_with(&["nowhere", "No such file"]);
}

#[test]
fn wrong_settings_are_an_error_never_an_open_door() {
    for (settings, parts) in [
        (
            "protected_entites: [lock.a]",
            &["unknown setting `protected_entites`", "`protected_entities`"][..],
        ),
        ("protected_entities: [lock.a]\nprotected_entities: []", &["duplicate"]),
        ("protected_entities: {lock: a}", &["`protected_entities` must be a list"]),
        ("protected_entities: ['lock.[a']", &["`lock.[a` is not a valid pattern"]),
        ("\nprotected_entities: [lock.a", &["line 2"]),
        ("cameras:\n\t- camera.a", &["Line 2 is indented with a tab"]),
        (
            "cameras: []\nprecise_targets:\u{a0}true\nhouse_rules: []",
            &["Line 2 has a no-break space"],
        ),
        ("```yaml\ncameras: []\n```", &["Line 1 is a Markdown fence"]),
        ("precise_targets: maybe", &["true or false"]),
        ("agent: {comand: x}", &["`command`"]),
    ] {
        let file = folder(&[("settings.yaml", settings.as_bytes())]);
        let source = brain()
            .args(["--house", COTTAGE])
            .path("--settings", file.path().join("settings.yaml"));
        source.run(["check", "lock.unlock", "lock.a"]).fails_with(parts);
    }
}
