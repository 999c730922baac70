//! A draft that Home Assistant would not load waits until Claude has mended it.

use super::super::stage::{Stage, bash, call, edit, holds, read, write};
use super::Watcher;

on_both_kernels!(
    a_fault_is_named_and_can_be_mended,
    a_broken_folder_can_be_mended,
    a_fault_quotes_no_secret,
);

fn package(trigger: &str, condition: &str, action: &str) -> String {
    format!(
        "automation:\n- id: dusk\n  triggers: [{trigger}]\n  conditions: [{condition}]\n  actions: [{action}]\n"
    )
}

fn a_fault_is_named_and_can_be_mended(stage: &mut Stage) {
    let trigger = "{trigger: sun, event: sunset}";
    let action = "{action: light.turn_on, target: {entity_id: light.hall}}";
    let file = "packages/dusk.yaml";
    let watcher = Watcher::start(stage, "wrong");
    let steps = [
        write(file, "automation: [wrong\n"),
        call("automation.reload"),
        write(file, "input_text: {a: {initial: !secret wrong}}\n"),
        write(file, &package("{trigger: wrong}", "", action)),
        write(file, &package(trigger, "{condition: wrong}", action)),
        write(file, &package(trigger, "", "{wrong: 1}")),
        write(file, &package(trigger, "", action)),
        bash("echo 'counter: !include counters.yaml' >> configuration.yaml"),
        write("counters.yaml", "cups: {}\n"),
        bash("echo 'wrong: [' >> groups.yaml"),
        bash("brain undo 1"),
        bash("echo 'wrong: [' >> scenes.yaml"),
    ];
    stage.script(&steps);
    let mut chat = stage.begin(&["Add it"]);
    while !chat.until("note")["text"].as_str().unwrap().contains("scenes.yaml was never published")
    {
    }
    chat.finish();
    let told = stage.told();
    holds(&told[0], &["has not published packages/dusk.yaml yet", "dusk.yaml, line"]);
    holds(&told[1], &["Not done", "would not load"]);
    holds(&told[2], &["the secret `wrong` is not defined"]);
    holds(&told[3], &["Home Assistant rejects the triggers"]);
    holds(&told[4], &["Home Assistant rejects the conditions"]);
    holds(&told[5], &["Home Assistant rejects the actions"]);
    holds(&told[7], &["counters.yaml is needed"]);
    holds(&told[10], &["Undone", "-wrong: ["]);
    assert!([6, 8].iter().all(|step| !told[*step].contains("not publish")), "{told:?}");
    assert!(!watcher.has_seen());
    assert_eq!(stage.text(file), package(trigger, "", action));
    assert_eq!(stage.edited_files(), ["configuration.yaml", "counters.yaml", file]);
}

fn a_broken_folder_can_be_mended(stage: &mut Stage) {
    let stale = package("{trigger: gone}", "", "{delay: 1}");
    stage.save("packages/stale.yaml", &stale);
    let steps = [read("packages/stale.yaml"), edit("packages/stale.yaml", "delay: 1", "delay: 2")];
    stage.play(&["Wait for longer"], &steps);
    holds(&stage.text("packages/stale.yaml"), &["delay: 2"]);

    let whole = ["groups.yaml", "scenes.yaml"].map(|name| stage.text(name));
    stage.save("groups.yaml", &format!("{}typo: [\n", whole[0]));
    stage.save("scenes.yaml", &format!("{}typo: [\n", whole[1]));
    stage.script(&[bash("sed -i /typo/d scenes.yaml"), bash("sed -i /typo/d groups.yaml")]);
    let mut chat = stage.begin(&["Mend it"]);
    for _ in &whole {
        holds(stage.reply(&mut chat, "allow")["request"]["diff"].as_str().unwrap(), &["-typo: ["]);
    }
    chat.finish();
    assert_eq!(["groups.yaml", "scenes.yaml"].map(|name| stage.text(name)), whole);
}

fn a_fault_quotes_no_secret(stage: &mut Stage) {
    stage.save("secrets.yaml", &(stage.text("secrets.yaml") + "unused: pelican\n"));
    let file = "packages/dusk.yaml";
    let including = package("", "{condition: !include ../$path }", "{delay: 1}");
    let choice = "path=secrets.yaml; [ $1 = keys ] && path=.storage/auth";
    stage.plant("include.sh", &format!("{choice}\ncat > {file} <<END\n{including}END\n"));
    let steps = [
        write(file, &package("{trigger: !secret unused }", "", "{delay: 1}")),
        write(file, "automation: [{use_blueprint: {path: !secret unused }}]"),
        bash("sh ~/include.sh secrets"),
        bash("sh ~/include.sh keys"),
        bash(&format!("printf 'a: \\351' > {file}")),
    ];
    let told = stage.play(&["Try"], &steps);
    holds(&told[0], &["rejects the triggers", "withheld"]);
    holds(&told[1], &["a blueprint is needed"]);
    holds(&told[2], &["it includes secrets.yaml, which is private"]);
    holds(&told[3], &["it includes auth, which is private"]);
    holds(&told[4], &["not UTF-8"]);
    assert!(!told.concat().contains("pelican"), "{told:?}");
}

#[test]
fn a_template_and_a_block_that_breaks_the_check_are_held() {
    let stage = &mut Stage::switched_on();
    let file = "packages/dusk.yaml";
    let steps = [
        write(file, "template: [{triggers: [{trigger: wrong}], sensor: [{name: A, state: a}]}]"),
        write(file, &package("{trigger: device, device_id: a, domain: a.b}", "", "{delay: 1}")),
    ];
    let told = stage.play(&["Try"], &steps);
    holds(&told[0], &["rejects the triggers of a template entity"]);
    holds(&told[1], &["rejects the triggers", "Unknown error"]);
    assert!(!stage.file(file).exists());
}
