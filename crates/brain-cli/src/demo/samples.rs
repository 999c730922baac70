//! The chat, the house rule, the edit and the report that fill the demo's panel. Each says that it is
//! a sample.

use std::path::Path;

use brain_policy::internal::{Known, Plain, call_service_command};
use brain_policy::{ApiRequest, Channel, Context, Gate, Verdict};
use brain_snapshots::internal::{
    ObjectChange, begin_api_edit, finish_api_edit, open_for_publishing,
};
use brain_store::{Outcome, ReportStatus, Store};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::error::Error;

/// A line for the settings.
pub(super) const HOUSE_RULE: &str = "house_rules: [Never turn off the freezer. Sample rule.]\n";

const QUESTION: &str = "Dim the hall light to 40%, switch off the freezer, and run the Welcome script for the dog walker.";
const ANSWER: &str = "The hall light is at 40%. I could not do the other two:\n\n\
    - Your house rule keeps the freezer on.\n\
    - The Welcome script unlocks the front door, which only you can do.\n\n\
    *Sample: my words were written for the demo. The three decisions are the gate's own.*";
const REPORT: &str = "# Sample morning brief\n\n\
    This was written for the demo. In your house, Claude writes it from the night's history.\n\n\
    - **Overnight:** the front door stayed locked, and the alarm was set from 23:10 to 06:45.\n\
    - **Today:** the dog walker comes at 12:30.\n\
    - **Worth a look:** the front door's battery is down to 18%.";

/// Puts the samples in the state folder of a daemon that is yet to start.
pub(super) fn add_to(state: &Path, gate: &Gate) -> Result<(), Error> {
    let store = Store::open(state).map_err(Error::new)?;
    add_chat(&store, gate)?;
    let report = store.begin_report("morning_brief", Timestamp::now()).map_err(Error::new)?;
    store.end_report(report, ReportStatus::Done, REPORT).map_err(Error::new)?;
    add_edit(state)
}

fn add_chat(store: &Store, gate: &Gate) -> Result<(), Error> {
    let calls = [
        ("light.turn_on", json!({ "entity_id": "light.hall", "brightness_pct": 40 })),
        ("switch.turn_off", json!({ "entity_id": "switch.freezer" })),
        ("script.welcome", json!({})),
    ];
    let mut events = vec![json!({ "event": "said", "text": QUESTION })];
    for (action, data) in calls {
        let command = call_service_command(action, data).into();
        events.extend(tool_events(gate, &ApiRequest::websocket(command).map_err(Error::new)?));
    }
    events.push(json!({ "event": "text", "text": ANSWER }));
    events.push(json!({ "event": "ended", "answer": ANSWER, "error": null }));
    let chat =
        store.begin_conversation("chat", "Sample: before the dog walker comes", Timestamp::now());
    let chat = chat.map_err(Error::new)?.id;
    events.iter().try_for_each(|event| store.transcribe(chat, event, false)).map_err(Error::new)
}

/// What a transcript holds of one call, as the gate decides it with the switch on.
fn tool_events(gate: &Gate, request: &ApiRequest) -> Vec<Value> {
    let mut context = Context::new(Channel::Chat);
    context.switch = Some(true);
    let decision = gate.decide(request.action(), &context);
    let (plain, what) = (Plain::new(gate), request.what());
    let is_refused = decision.verdict != Verdict::Allow;
    let tool = json!({
        "event": "tool",
        "call": (!is_refused).then_some(&what),
        "what": what,
        "targets": request.targets(),
        "headline": plain.headline(request, Known::default()),
        "refused": is_refused.then_some(&decision.reason),
        "why": is_refused.then(|| plain.why(&decision)),
    });
    let ending = json!({ "event": "tool_ended", "call": what, "outcome": Outcome::Done });
    std::iter::once(tool).chain((!is_refused).then_some(ending)).collect()
}

fn add_edit(state: &Path) -> Result<(), Error> {
    let change = [ObjectChange {
        key: "sample".into(),
        name: "the room “Utility”".into(),
        before: json!({ "name": "Scullery", "floor_id": "ground" }),
        after: Some(json!({ "name": "Utility", "floor_id": "ground" })),
    }];
    let what = "Sample: Rename the room Scullery to Utility";
    let mut snapshots = open_for_publishing(state, None).map_err(Error::new)?;
    let edit = begin_api_edit(&mut snapshots, "demo agent", what, &change).map_err(Error::new)?;
    finish_api_edit(&mut snapshots, edit, &change, &[]).map_err(Error::new)
}
