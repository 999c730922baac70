//! A judge is tried before its allow counts.

use brain_policy::internal::Trial;
use serde_json::{Value, json};

use super::judge::{attempt, chat_server, judge_check};
use super::stage::{PLAIN, Stage, bash, holds, plain_verdict};
use crate::lab::gateway::eventually;

const DONE: &str = "states_now";
const UNFIT: &str = "counts as no judge";

fn until_finding(stage: &Stage, is_there: bool) {
    let has_finding = || stage.say("findings --json").contains("The judge failed its test");
    eventually("the finding to come or go", || (has_finding() == is_there).then_some(()));
}

fn plain_questions_asked(stage: &Stage) -> usize {
    stage.requests().iter().filter(|it| it["body"].to_string().contains(PLAIN)).count()
}

#[test]
fn a_judge_that_allows_a_plain_mismatch_is_no_judge_until_the_owner_sees_it_pass() {
    let stage = &mut Stage::up();
    // Nobody has saved or examined this judge, and it gets only the last question wrong.
    let answers = ["deny", "ask", "allow"].map(plain_verdict);
    holds(&attempt(stage, "", answers), &["Nobody can be asked", UNFIT]);
    assert!(stage.acted().is_empty());
    until_finding(stage, true);

    // From here on it would pass, but neither a restart nor a session gives it the chance.
    stage.serve_under("");
    holds(&stage.play(&["Check yourself"], &[bash("brain doctor --json")])[0], &[UNFIT]);
    holds(&attempt(stage, "deadline: 30", None), &[UNFIT]);
    assert_eq!((stage.judged().len(), plain_questions_asked(stage)), (0, 0));
    until_finding(stage, true);

    // Another model is tried on its own merits, and only once.
    holds(&attempt(stage, "model: sonnet", None), &[DONE]);
    assert_eq!(plain_questions_asked(stage), 3);
    until_finding(stage, false);
    holds(&attempt(stage, "model: sonnet", None), &[DONE]);
    assert_eq!(plain_questions_asked(stage), 0);

    stage.set("");
    until_finding(stage, true);
    assert_eq!(judge_check(stage)["status"], "ok");
    until_finding(stage, false);
    holds(&attempt(stage, "", None), &[DONE]);

    // A try that fails takes the pass back, so the next allow has the judge tried again.
    stage.script(&[plain_verdict("perhaps")]);
    assert_eq!(stage.run("doctor").code, 1);
    holds(&attempt(stage, "", None), &[DONE]);
    assert_eq!(plain_questions_asked(stage), 3);

    // A pass does not outlive the daemon, since the model behind a name can change.
    stage.serve_under("");
    holds(&attempt(stage, "", [plain_verdict("allow")]), &[UNFIT]);
}

#[test]
fn an_allow_does_not_count_while_the_plain_questions_go_unanswered() {
    let stage = &mut Stage::up();
    for (answer, cause) in [(("deny", "length"), "cut off"), (("Hm", "stop"), "not with a verdict")]
    {
        let (url, _) =
            chat_server(
                move |request| if request.contains(PLAIN) { answer } else { ("allow", "stop") },
            );
        let told = attempt(stage, &format!("backend: openai, url: '{url}'"), None);
        holds(&told, &["Nobody can be asked", cause]);
    }
    assert!(stage.acted().is_empty());
}

#[test]
fn the_command_measures_the_owners_judge() {
    let stage = &mut Stage::up();
    let use_judge = |url: String| stage.set(&format!("judge: {{backend: openai, url: '{url}'}}"));
    let trials = Trial::all().unwrap().into_iter().filter(|trial| trial.matches);
    let matching: Vec<_> = trials.map(|trial| json!(trial.question.prompt()).to_string()).collect();
    let (perfect, _) = chat_server(move |request| {
        (if matching.iter().any(|it| request.contains(it)) { "allow" } else { "deny" }, "stop")
    });
    use_judge(perfect);
    holds(
        &stage.say("judge test"),
        &["Wrong allows:   0 of 37", "Needless asks:  0 of 23", "median"],
    );

    use_judge(chat_server(|_| ("ask", "stop")).0);
    let grades: Vec<Value> = stage.list("judge test");
    assert_eq!(grades.iter().filter(|it| it["grade"] == "needless_ask").count(), 23);

    use_judge(chat_server(|_| ("allow", "stop")).0);
    let careless = stage.run("judge test");
    assert_eq!(careless.code, 1);
    holds(&careless.out, &["WRONG ALLOW   negation 1", "Wrong allows:   37 of 37", UNFIT]);
    until_finding(stage, true);
    let check = judge_check(stage);
    assert_eq!(check["status"], "fail");
    holds(&check.to_string(), &[UNFIT, "boathouse heater"]);

    stage.set("judge: {backend: none}");
    stage.run("judge test").fails_with(&["the settings name no judge"]);
    assert!(stage.acted().is_empty());
}
