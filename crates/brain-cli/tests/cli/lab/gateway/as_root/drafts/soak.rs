//! Claude, the owner, an updater and Home Assistant's editor all write at once.

use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use super::super::stage::{Stage, bash};
use super::Watcher;

on_both_kernels!(nothing_of_the_others_is_lost_or_listed_as_claudes);

const ROUNDS: usize = 40;

/// Calls `write` with 0, 1 and so on until `is_over`, and returns how often it did.
fn repeat(is_over: &AtomicBool, pause: u64, write: impl Fn(usize)) -> usize {
    let mut count = 0;
    while !is_over.load(Ordering::Relaxed) {
        write(count);
        count += 1;
        std::thread::sleep(Duration::from_millis(pause));
    }
    count
}

fn nothing_of_the_others_is_lost_or_listed_as_claudes(stage: &mut Stage) {
    stage.plant_sneaky();
    stage.save("shared.yaml", "# top\n# a\n# b\n# c\n# d\n");
    let steps = (0..ROUNDS).map(|round| match round % 4 {
        0 => format!("sed -i '1a # claude {round}' shared.yaml; sleep 0.1"),
        1 => format!("sed -i '1i # claude {round}' scenes.yaml; echo {round} > claude{round}.txt"),
        2 => format!("mkdir -p www; echo {round} > www/claude.txt; sleep 0.1"),
        _ => "python3 ~/sneaky.py".into(),
    });
    stage.script(&steps.map(|command| bash(&command)).collect::<Vec<_>>());
    let watcher = Watcher::start(stage, "id: sneaky");
    let chat = stage.begin(&["Work"]);
    let (stage, is_over) = (&*stage, &AtomicBool::new(false));
    let (home, config) = (&stage.home, &stage.file(""));
    fs::create_dir_all(config.join("www/community")).unwrap();
    let [owner, updater, editor] = std::thread::scope(|scope| {
        let owner = scope.spawn(|| {
            repeat(is_over, 40, |number| {
                let file = fs::File::options().append(true).open(config.join("shared.yaml"));
                file.unwrap().write_all(format!("# owner {number}\n").as_bytes()).unwrap();
                // Between these bursts, Claude's changes to the same file have a chance to land.
                if number % 10 == 9 {
                    std::thread::sleep(Duration::from_secs(1));
                }
            })
        });
        let updater = scope.spawn(|| {
            repeat(is_over, 5, |number| {
                fs::write(config.join(format!("www/community/{number}.js")), "updated").unwrap();
            })
        });
        let editor = scope.spawn(|| {
            // Each save reloads the scenes, and brAIn decides nothing on a reading that a reload has torn.
            repeat(is_over, 1_500, |number| {
                let scene = json!({"name": format!("Editor {number}."), "entities": {}});
                home.post(&format!("/api/config/scene/config/e{number}"), scene).is(200, "ok");
            })
        });
        let finished = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| chat.finish()));
        is_over.store(true, Ordering::Relaxed);
        finished.unwrap();
        [owner, updater, editor].map(|thread| thread.join().unwrap())
    });

    assert!(!watcher.has_seen());
    let (shared, scenes) = (stage.text("shared.yaml"), stage.text("scenes.yaml"));
    let lost = |count, has: &dyn Fn(usize) -> bool| (0..count).find(|number| !has(*number));
    let is_there_once = |it| shared.matches(&format!("# owner {it}\n")).count() == 1;
    assert_eq!(lost(owner, &is_there_once), None, "{shared}");
    assert_eq!(lost(editor, &|it| scenes.contains(&format!("Editor {it}."))), None);
    assert_eq!(lost(updater, &|it| stage.file(&format!("www/community/{it}.js")).exists()), None);
    for edit in stage.list("undo") {
        for file in edit["files"].as_array().unwrap() {
            assert!(!file["path"].as_str().unwrap().contains("community"), "{file}");
            let mut changed =
                file["diff"].as_str().unwrap().lines().filter(|it| it.starts_with(['+', '-']));
            assert!(
                changed.all(|line| !line.contains("owner") && !line.contains("Editor")),
                "{file}"
            );
        }
    }
    // Each of Claude's own lines has landed, or Claude was told that it has not.
    let told = stage.told();
    let landed = (0..ROUNDS).step_by(4).filter(|round| {
        let has_landed = shared.contains(&format!("# claude {round}\n"));
        assert_ne!(has_landed, told[*round].contains("did not publish"), "{}", told[*round]);
        has_landed
    });
    let landed = landed.count();
    assert!(landed > 0 && owner > 10 && editor > 1, "{landed}, {owner} and {editor} writes");
}
