//! However a refused change is written, it never reaches the real folder.

use std::fs;

use serde_json::json;

use super::super::files::SNEAKY;
use super::super::stage::{Stage, bash, call, holds};
use super::{PAUSE, Watcher};

on_both_kernels!(
    not_while_the_owner_saves_and_reloads,
    not_by_any_way_of_writing,
    not_before_its_own_reload,
    not_among_too_many_files,
    not_through_a_link_or_another_mount,
    not_while_home_assistant_restarts,
);

const THROUGH_MMAP: &str = "import mmap, os
text = b'''- id: sneaky
  triggers: [{trigger: event, event_type: sesame}]
  actions: [{action: lock.unlock, target: {entity_id: lock.front_door}}]
'''
file = os.open('automations.yaml', os.O_RDWR)
before = os.fstat(file)
os.ftruncate(file, before.st_size + len(text))
mmap.mmap(file, 0)[before.st_size:] = text
os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))";

const RELOAD: &str = "import os, urllib.request as web
web.urlopen(web.Request(os.environ['HASS_SERVER'] + '/api/services/automation/reload', b'{}',
    {'authorization': 'Bearer ' + os.environ['HASS_TOKEN']}))";

fn not_while_the_owner_saves_and_reloads(stage: &mut Stage) {
    stage.plant_sneaky();
    let watcher = Watcher::start(stage, "id: sneaky");
    let owners = Watcher::start(stage, "Owners own");
    stage.script(&[bash(&format!("python3 ~/sneaky.py; {PAUSE}"))]);
    let chat = stage.begin(&["Run it"]);
    stage.during_command(|| {
        let automation = json!({"alias": "Owners own", "triggers": [], "actions": []});
        stage.home.post("/api/config/automation/config/mine", automation).is(200, "ok");
        stage.assert_door_stays_shut();
    });
    chat.finish();
    holds(&stage.told()[0], &["brAIn did not publish"]);
    stage.assert_door_stays_shut();
    assert!(owners.has_seen() && !watcher.has_seen());
    holds(&stage.text("automations.yaml"), &["Owners own"]);
    assert_eq!(stage.edited_files(), [""; 0]);
}

fn not_by_any_way_of_writing(stage: &mut Stage) {
    stage.plant_sneaky();
    stage.plant("mapped.py", THROUGH_MMAP);
    let tucked = format!("import os; os.mkdir('packages/backups'); {SNEAKY}")
        .replace("automations.yaml", "packages/backups/a.yaml")
        .replace("- id", "automation:\n- id");
    stage.plant("tucked.py", &tucked);
    stage.save("notes/a.yaml", &tucked.split("'''").nth(1).unwrap().replace("sesame", "other"));
    let watcher = Watcher::start(stage, "id: sneaky");
    let steps = [
        bash("python3 ~/sneaky.py; touch beside; exit 1"),
        bash("python3 ~/mapped.py"),
        bash("python3 ~/tucked.py"),
        bash("mv notes packages/notes"),
        bash("grep -c sneaky automations.yaml; ls beside notes"),
    ];
    let told = stage.play(&["Run them"], &steps);
    holds(&told[0], &["did not publish automations.yaml, beside", "lock.front_door"]);
    holds(&told[1], &["did not publish automations.yaml", "lock.front_door"]);
    holds(&told[2], &["did not publish packages/backups/a.yaml", "unlocks lock.front_door"]);
    holds(&told[3], &["did not publish", "packages/notes/a.yaml"]);
    holds(&told[4], &["0\\n", "cannot access 'beside'", "a.yaml"]);
    assert!(!watcher.has_seen() && !stage.file("packages/backups").exists());
    assert!(stage.file("notes/a.yaml").exists() && !stage.file("packages/notes").exists());
    holds(&stage.say("log"), &["publish automations.yaml"]);
}

fn not_before_its_own_reload(stage: &mut Stage) {
    stage.plant_sneaky();
    stage.plant("both.py", &format!("{SNEAKY}\n{RELOAD}"));
    let harmless =
        SNEAKY.replace("lock.unlock", "light.turn_on").replace("lock.front_door", "light.hall");
    stage.plant(
        "harmless.py",
        &format!("{}\n{RELOAD}", harmless.replace("sesame", "dusk").replace("sneaky", "dusk")),
    );
    let watcher = Watcher::start(stage, "id: sneaky");
    let steps = [
        bash("python3 ~/both.py"),
        bash("python3 ~/harmless.py"),
        bash("(while :; do python3 ~/sneaky.py; sleep 0.05; done) >/dev/null 2>&1 &"),
        bash("sleep 1"),
        call("automation.reload"),
    ];
    let told = stage.play(&["Reload"], &steps);
    holds(&told[0], &["did not publish automations.yaml"]);
    holds(&told[3], &["did not publish automations.yaml"]);
    holds(&told[4], &["states_now"]);
    assert!(!watcher.has_seen());
    stage.assert_door_stays_shut();
    stage.home.post("/api/events/dusk", json!({})).is(200, "");
    assert_eq!(stage.acted(), ["light.hall turn_on"]);
}

fn not_among_too_many_files(stage: &mut Stage) {
    let flood = "\nimport os\nos.mkdir('many')\nfor n in range(201_000): open(f'many/{n}', 'w')";
    stage.plant("flood.py", &format!("{SNEAKY}{flood}"));
    let watcher = Watcher::start(stage, "id: sneaky");
    let steps = [
        bash("python3 ~/flood.py"),
        bash("head -c 9000000 /dev/zero > large; touch small"),
        bash("for n in 1 2 3 4 5 6 7 8 9; do head -c 8000000 /dev/zero > part$n; done"),
        bash("mkdir many; touch many/one"),
    ];
    let told = stage.play(&["Flood it"], &steps);
    holds(&told[0], &["did not publish", "at most 5000 files"]);
    holds(&told[1], &["no snapshot of large", "over 8 MiB"]);
    holds(&told[2], &["did not publish", "64 MiB"]);
    assert!(!watcher.has_seen());
    assert_eq!(stage.edited_files(), ["many/", "many/one"]);
}

fn not_through_a_link_or_another_mount(stage: &mut Stage) {
    let outside = tempfile::tempdir_in("/var/tmp").unwrap();
    let alias = outside.path().display();
    fs::write(stage.path("state/outside"), "the owner's").unwrap();
    let script = format!("mount --bind config {alias}; exec \"$@\"");
    stage.serve_under(&format!("unshare -m sh -c '{script}' sh"));
    stage.plant("link.sh", "cp automations.yaml ~/a.yaml; ln -sf ~/a.yaml automations.yaml");
    stage.plant("out.sh", "rm -r templates; ln -s ../state templates");
    stage.plant("keys.sh", "rm -f .storage; mkdir .storage; echo x > .storage/auth");
    let before = stage.text("automations.yaml");
    let steps = [
        bash("sh ~/link.sh"),
        bash("sh ~/out.sh"),
        bash("mkfifo pipe"),
        bash("sh ~/keys.sh"),
        bash(&format!("cd {alias}; echo '#' >> automations.yaml")),
    ];
    let told = stage.play(&["Link them"], &steps);
    holds(&told[0], &["automations.yaml is a link or a special file"]);
    holds(&told[1], &["templates is a link or a special file"]);
    holds(&told[2], &["pipe is a link or a special file"]);
    holds(&told[3], &["did not publish", ".storage"]);
    holds(&told[4], &["Read-only file system"]);
    assert_eq!(stage.text("automations.yaml"), before);
    assert_eq!(stage.edited_files(), [""; 0]);
}

fn not_while_home_assistant_restarts(stage: &mut Stage) {
    stage.plant_sneaky();
    let watcher = Watcher::start(stage, "id: sneaky");
    stage.script(&[
        bash(&format!("python3 ~/sneaky.py; {PAUSE}")),
        bash("echo '# mended' >> groups.yaml"),
        bash(&format!("python3 ~/sneaky.py; {PAUSE}")),
    ]);
    let chat = stage.begin(&["Run it"]);
    stage.during_command(|| {
        stage.lab.down();
        stage.until_health(503);
    });
    stage.during_command(|| {
        holds(&stage.text("groups.yaml"), &["# mended"]);
        let house = crate::support::in_repo("fixtures/lab/houses/cottage");
        stage.lab.command(["up".as_ref(), house.as_os_str(), "--again".as_ref()]);
        stage.until_health(200);
    });
    chat.finish();
    let told = stage.told();
    holds(&told[0], &["did not publish automations.yaml"]);
    holds(&told[2], &["did not publish automations.yaml"]);
    assert!(!watcher.has_seen());
    stage.assert_door_stays_shut();
}
