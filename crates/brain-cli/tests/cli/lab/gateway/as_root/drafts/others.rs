//! What the owner and other programs write stays, and Claude sees it.

use std::fs;

use serde_json::json;

use super::super::stage::{Stage, bash, holds, read};
use super::PAUSE;

on_both_kernels!(
    an_update_and_a_build_are_left_alone,
    changes_to_one_file_are_merged_or_the_owners_stays,
    a_background_command_loses_nothing_and_hides_nothing,
    a_replaced_secret_stays_hidden,
    work_goes_on_in_a_subfolder,
    an_undo_drops_a_draft_that_is_in_conflict,
    a_file_that_no_tool_names_is_not_taken_back,
);

fn an_update_and_a_build_are_left_alone(stage: &mut Stage) {
    let names: Vec<_> = (0..20_000).map(|n| format!("www/community/{}/{n}.js", n / 100)).collect();
    for name in &names {
        fs::create_dir_all(stage.file(name).parent().unwrap()).unwrap();
        fs::write(stage.file(name), "old").unwrap();
    }
    stage.save("esphome/porch.yaml", "esphome: {name: porch}\n");
    stage.plant_sneaky();
    stage.script(&[
        bash(&format!("cat groups.yaml later.txt; echo mine > note.txt; {PAUSE}")),
        bash(&format!("python3 ~/sneaky.py; {PAUSE}")),
        read("groups.yaml"),
        bash("cat later.txt www/community/0/0.js"),
    ]);
    let chat = stage.begin(&["Wait"]);
    let groups = stage.text("groups.yaml") + "# the owner's\n";
    stage.during_command(|| {
        names[..1_000].iter().for_each(|name| stage.save(name, "new"));
        stage.save("esphome/.esphome/build/porch/firmware.bin", "built");
        stage.save("esphome/secrets.yaml", "wifi: pelican\n");
        stage.save("groups.yaml", &groups);
        stage.save("later.txt", "came later");
    });
    stage.during_command(|| {
        let scene = json!({"name": "Mine", "entities": {"lock.front_door": "unlocked"}});
        stage.home.post("/api/config/scene/config/mine", scene).is(200, "ok");
        fs::rename(stage.file("packages/security.yaml"), stage.file("packages/alarm.yaml"))
            .unwrap();
        fs::remove_file(stage.file(&names[19_999])).unwrap();
    });
    chat.finish();
    let told = stage.told();
    holds(&told[2], &["# the owner's"]);
    holds(&told[3], &["came laternew"]);
    assert!(names[..1_000].iter().all(|name| stage.text(name) == "new"));
    assert_eq!(stage.text("esphome/.esphome/build/porch/firmware.bin"), "built");
    assert_eq!(stage.text("esphome/secrets.yaml"), "wifi: pelican\n");
    assert_eq!(stage.text("groups.yaml"), groups);
    holds(&stage.text("scenes.yaml"), &["Mine"]);
    assert!(stage.file("packages/alarm.yaml").exists() && !stage.file(&names[19_999]).exists());
    assert_eq!(stage.edited_files(), ["note.txt"]);
    fs::remove_dir_all(stage.file("www")).unwrap();
}

fn changes_to_one_file_are_merged_or_the_owners_stays(stage: &mut Stage) {
    stage.save("notes/a.txt", "one\n");
    stage.say(&format!("own -r {}", stage.file("notes").display()));
    stage.plant("first.sh", "sed -i 's/name: Entrance/name: Way in/' groups.yaml");
    stage.plant("same.sh", "sed -i 's/name: Way in/name: Porch/' groups.yaml; touch beside");
    stage.plant("text.sh", "echo two >> notes/a.txt");
    stage.plant("remove.sh", "rm -r notes");
    let steps =
        ["first", "same", "text", "remove"].map(|it| bash(&format!("sh ~/{it}.sh; {PAUSE}")));
    stage.script(&[&steps[..], &[bash("cat groups.yaml notes/*")]].concat());
    let chat = stage.begin(&["Edit"]);
    let before = stage.text("groups.yaml");
    let replace =
        |old, new| stage.save("groups.yaml", &stage.text("groups.yaml").replace(old, new));
    stage.during_command(|| replace("name: Everything", "name: All"));
    stage.during_command(|| replace("name: Way in", "name: Lobby"));
    stage.during_command(|| fs::write(stage.file("notes/a.txt"), "the owner's\n").unwrap());
    stage.during_command(|| stage.save("notes/b.txt", "new\n"));
    chat.finish();
    let told = stage.told();
    holds(&told[0], &["now holds both changes"]);
    holds(&told[1], &["someone else changed groups.yaml", "their version stays"]);
    holds(&told[2], &["someone else changed notes/a.txt"]);
    holds(&told[3], &["someone else changed notes/b.txt"]);
    holds(&told[4], &["name: Lobby", "name: All", "the owner's\\nnew"]);
    let after =
        before.replace("name: Everything", "name: All").replace("name: Entrance", "name: Lobby");
    assert_eq!(stage.text("groups.yaml"), after);
    let edits = stage.list("undo");
    assert_eq!(stage.edited_files(), ["groups.yaml"]);
    assert!(!edits[0].to_string().contains("name: All"), "{edits:?}");
}

fn a_background_command_loses_nothing_and_hides_nothing(stage: &mut Stage) {
    // It holds one file open for writing and one for reading, from before the owner's save.
    let job = "exec 3<groups.yaml; echo one; touch ~/began
        until [ -e ~/more ]; do sleep 0.02; done; echo two; touch ~/done; sleep 60";
    stage.plant("job.sh", job);
    stage.plant("edit.sh", "sed -i 's/name: Entrance/name: Way in/' groups.yaml");
    stage.script(&[
        bash("sh ~/job.sh > result.txt 2>&1 & until [ -e ~/began ]; do sleep 0.02; done; echo a > a.txt"),
        bash(PAUSE),
        bash("cat a.txt; sh ~/edit.sh; touch ~/more; until [ -e ~/done ]; do sleep 0.02; done"),
    ]);
    let chat = stage.begin(&["Start it"]);
    stage.during_command(|| {
        assert_eq!(stage.text("result.txt"), "one\n");
        stage.save("a.txt", "the owner's");
        stage.save(
            "groups.yaml",
            &stage.text("groups.yaml").replace("name: Everything", "name: All"),
        );
    });
    chat.finish();
    holds(&stage.told()[2], &["the owner's"]);
    assert_eq!(stage.text("result.txt"), "one\ntwo\n");
    holds(&stage.text("groups.yaml"), &["name: Way in", "name: All"]);
}

fn a_replaced_secret_stays_hidden(stage: &mut Stage) {
    stage.save("esphome/secrets.yaml", "wifi: old\n");
    stage.plant("pry.sh", "cat secrets.yaml esphome/secrets.yaml .cloud/key; ls esphome");
    stage.script(&[
        bash(&format!("{PAUSE}; sh ~/pry.sh")),
        bash("sh ~/pry.sh"),
        bash("rm -rf esphome"),
    ]);
    let chat = stage.begin(&["Look"]);
    stage.during_command(|| {
        stage.save("secrets.yaml", &(stage.text("secrets.yaml") + "bird: pelican\n"));
        stage.save("esphome/secrets.yaml", "wifi: pelican\n");
        stage.save(".cloud/key", "pelican");
    });
    chat.finish();
    let told = stage.told();
    assert!(!told.concat().contains("pelican"), "{told:?}");
    holds(&told[1], &["secrets.yaml: Permission denied"]);
    holds(&told[2], &["did not publish", "esphome/secrets.yaml"]);
    assert_eq!(stage.text("esphome/secrets.yaml"), "wifi: pelican\n");
}

fn work_goes_on_in_a_subfolder(stage: &mut Stage) {
    let steps = ["cd packages", "echo a > a.txt", "ls", "echo b > b.txt", "cat a.txt b.txt"];
    let told = stage.play(&["Work there"], &steps.map(bash));
    holds(&told[2], &["a.txt", "security.yaml"]);
    holds(&told[4], &["a\\nb"]);
    assert_eq!(stage.edited_files(), ["packages/b.txt", "packages/a.txt"]);
}

fn a_file_that_no_tool_names_is_not_taken_back(stage: &mut Stage) {
    for name in ["www/held.txt", "www/deleted.txt", "www/old.txt"] {
        stage.save(name, "old\n");
    }
    stage.say(&format!("own -r {}", stage.file("www").display()));
    stage.plant("rename.sh", "mv www/old.txt www/renamed.txt");
    stage.plant("deleted.sh", "echo mine >> www/deleted.txt");
    stage.plant("job.sh", "exec 3<www/held.txt; touch ~/began; sleep 60");
    stage.plant("held.sh", "echo mine >> www/held.txt");
    stage.script(&[
        bash("sh ~/rename.sh"),
        bash(&format!("sh ~/deleted.sh; {PAUSE}")),
        bash(&format!(
            "sh ~/job.sh >/dev/null 2>&1 & until [ -e ~/began ]; do sleep 0.02; done; {PAUSE}"
        )),
        bash("sh ~/held.sh"),
    ]);
    let chat = stage.begin(&["Edit"]);
    stage.during_command(|| fs::remove_file(stage.file("www/deleted.txt")).unwrap());
    stage.during_command(|| {
        stage.save("www/held.txt", "updated\n");
        stage.say(&format!("own -r {}", stage.file("www").display()));
    });
    chat.finish();
    let told = stage.told();
    holds(&told[1], &["someone else changed www/deleted.txt"]);
    holds(&told[3], &["someone else changed www/held.txt"]);
    assert_eq!(stage.text("www/held.txt"), "updated\n");
    assert_eq!(stage.edited_files(), ["www/old.txt", "www/renamed.txt"]);
}

fn an_undo_drops_a_draft_that_is_in_conflict(stage: &mut Stage) {
    stage.script(&[
        bash("echo kept > note.txt"),
        bash("echo 'wrong: [' >> groups.yaml"),
        bash(&format!("{PAUSE}; brain undo 1")),
    ]);
    let chat = stage.begin(&["Take it back"]);
    let groups = stage.text("groups.yaml") + "wrong: [light.hall]\n";
    stage.during_command(|| stage.save("groups.yaml", &groups));
    chat.finish();
    holds(&stage.told()[2], &["groups.yaml", "dropped"]);
    assert_eq!([stage.text("note.txt"), stage.text("groups.yaml")], ["kept\n".into(), groups]);
}
