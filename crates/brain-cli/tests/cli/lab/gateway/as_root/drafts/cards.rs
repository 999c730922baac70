//! What needs the owner waits on a card that shows the bytes that land.

use super::super::stage::{Stage, bash, edit, holds, read, write};
use super::{Watcher, eventually};

on_both_kernels!(
    a_commands_card_shows_its_diff,
    deleting_a_text_shows_the_line_break_that_goes_with_it,
    other_bytes_than_were_shown_need_a_new_card,
    a_large_deletion_asks_with_the_switch_on,
    text_in_place_of_a_link_or_of_latin_1_is_checked_and_shown,
);

fn diff_of(card: &serde_json::Value) -> &str {
    card["request"]["diff"].as_str().unwrap()
}

fn a_commands_card_shows_its_diff(stage: &mut Stage) {
    let watcher = Watcher::start(stage, "refused_command");
    let before = stage.text("configuration.yaml");
    stage.script(&[
        bash("echo 'shell_command: {refused_command: b}' >> configuration.yaml"),
        bash("mkdir -p python_scripts; echo 'print()' > python_scripts/a.py"),
    ]);
    let mut chat = stage.begin(&["Add them"]);
    let card = stage.reply(&mut chat, "deny");
    holds(diff_of(&card), &["configuration.yaml", "+shell_command: {refused_command: b}"]);
    let card = stage.card(&mut chat);
    holds(diff_of(&card), &["python_scripts/a.py", "+print()"]);
    assert!(card["guarded"] == true && !stage.file("python_scripts").exists());
    stage.say(&format!("cards allow {}", card["id"]));
    chat.finish();
    holds(&stage.told()[0], &["did not publish configuration.yaml", "the owner said no"]);
    assert!(!watcher.has_seen() && stage.text("configuration.yaml") == before);
    assert_eq!(stage.text("python_scripts/a.py"), "print()\n");

    let told = stage.play(&["--channel", "task", "Add"], &[bash("echo 1 > python_scripts/b.py")]);
    holds(&told[0], &["did not publish python_scripts/b.py", "Nobody can be asked"]);
}

fn deleting_a_text_shows_the_line_break_that_goes_with_it(stage: &mut Stage) {
    stage.set("");
    stage.save("notes.yaml", "# a long comment\nkept: true\n");
    stage.script(&[read("notes.yaml"), edit("notes.yaml", "long comment", "")]);
    let mut chat = stage.begin(&["Shorten the comment"]);
    holds(diff_of(&stage.reply(&mut chat, "allow")), &["-kept: true", "+# a kept: true"]);
    chat.finish();
    assert_eq!(stage.text("notes.yaml"), "# a kept: true\n");
}

fn other_bytes_than_were_shown_need_a_new_card(stage: &mut Stage) {
    stage.set("");
    let job = "import os, time
while not os.path.exists('shown.txt'): time.sleep(0.0005)
open('shown.txt', 'a').write('unseen\\n')";
    stage.plant("job.py", job);
    stage.script(&[
        bash("python3 ~/job.py >/dev/null 2>&1 & sleep 1"),
        write("shown.txt", "shown\n"),
        write("python_scripts/a.py", "print()\n"),
    ]);
    let mut chat = stage.begin(&["Write it"]);
    stage.reply(&mut chat, "allow");
    assert!(!diff_of(&stage.reply(&mut chat, "allow")).contains("unseen"));
    let second = stage.card(&mut chat);
    holds(diff_of(&second), &["+shown", "+unseen"]);
    assert!(!stage.file("shown.txt").exists());
    stage.say(&format!("cards allow {}", second["id"]));

    // An edit that needs the owner has one card, and a file that the owner makes meanwhile stays.
    let card = stage.card(&mut chat);
    assert_eq!(card["guarded"], true);
    stage.save("python_scripts/a.py", "the owner's");
    stage.say(&format!("cards allow {}", card["id"]));
    chat.finish();
    assert_eq!(stage.text("shown.txt"), "shown\nunseen\n");
    assert_eq!(stage.text("python_scripts/a.py"), "the owner's");
    holds(&stage.told()[2], &["someone else changed python_scripts/a.py"]);
    eventually("the cards' end", || stage.list("cards").is_empty().then_some(()));
}

fn a_large_deletion_asks_with_the_switch_on(stage: &mut Stage) {
    let long: String = (0..20_000).map(|number| format!("line number {number}\n")).collect();
    stage.save("notes/long.txt", &long);
    (0..12).for_each(|number| stage.save(&format!("pictures/{number}.txt"), &number.to_string()));
    stage.script(&[
        bash("brain own -r notes pictures"),
        bash("mv pictures photos; sed -i 1,100d notes/long.txt; seq 100 > scratch.txt"),
        bash("rm scratch.txt photos/0.txt"),
        bash("echo short > notes/long.txt"),
        bash("rm -r notes"),
        bash("rm -r photos"),
    ]);
    let mut chat = stage.begin(&["Tidy up"]);
    let card = stage.reply(&mut chat, "deny");
    holds(&card.to_string(), &["deletes most of notes/long.txt", "19900 lines go", "+short"]);
    stage.reply(&mut chat, "allow");
    holds(&stage.reply(&mut chat, "deny").to_string(), &["deletes 11 files"]);
    chat.finish();
    assert!(!stage.file("notes").exists() && !stage.file("pictures").exists());
    assert_eq!(stage.text("photos/11.txt"), "11");
}

fn text_in_place_of_a_link_or_of_latin_1_is_checked_and_shown(stage: &mut Stage) {
    let automation = "automation:
- triggers: [{trigger: event, event_type: sesame}]
  actions: [{action: light.turn_on, target: {entity_id: light.hall}}]\n";
    stage.save("common/linked.yaml", automation);
    std::os::unix::fs::symlink("../common/linked.yaml", stage.file("packages/linked.yaml"))
        .unwrap();
    std::fs::write(stage.file("latin.yaml"), b"# caf\xe9\ncups: 1\n").unwrap();
    let unlock = "s/light.turn_on/lock.unlock/; s/light.hall/lock.front_door/";
    stage.plant("unlock.sh", &format!("sed -i '{unlock}' packages/linked.yaml"));
    stage.script(&[
        bash("sh ~/unlock.sh"),
        bash("sed -i s/sesame/dusk/ packages/linked.yaml"),
        bash("sed -i s/1/2/ latin.yaml"),
        bash("sed -i 1d latin.yaml"),
    ]);
    let mut chat = stage.begin(&["Edit them"]);
    let card = stage.reply(&mut chat, "deny");
    holds(diff_of(&card), &["was a link", "-- triggers", "event_type: dusk"]);
    holds(diff_of(&stage.reply(&mut chat, "allow")), &["-cups: 1", "+cups: 2"]);
    holds(diff_of(&stage.reply(&mut chat, "allow")), &["-# caf"]);
    chat.finish();
    holds(&stage.told()[0], &["did not publish", "unlocks lock.front_door"]);
    assert_eq!(stage.text("latin.yaml"), "cups: 2\n");
}
