//! `brain audit --history`.

use std::io::Write;

use brain_haclient::internal::read_history;
use brain_haclient::{Client, ClientError};
use brain_policy::Gate;
use brain_policy::internal::{Correlation, correlations, entities_for_history};
use jiff::{SignedDuration, Timestamp};

use crate::error::Error;
use crate::source::{Source, live_server, runtime};
use crate::style::{self, AMBER, GREEN, paint, plain};

const DAYS: i64 = 30;

pub(super) fn find(source: &Source, gate: &Gate) -> Result<Vec<Correlation>, Error> {
    let server = live_server()?.filter(|_| !source.has_house_path()).ok_or_else(|| {
        Error::new(
            "--history needs a running Home Assistant. Set HASS_SERVER and HASS_TOKEN, and leave \
             out --house",
        )
    })?;
    let [doors, others] = entities_for_history(gate);
    let start = Timestamp::now().saturating_sub(SignedDuration::from_hours(24 * DAYS));
    let start = start.map_err(Error::new)?.to_string();
    let reading = async {
        let mut client = Client::connect(&server).await?;
        let doors = read_history(&mut client, &doors, &start).await?;
        Ok::<_, ClientError>((doors, read_history(&mut client, &others, &start).await?))
    };
    let (doors, others) = runtime()?.block_on(reading).map_err(Error::new)?;
    if doors.is_empty() {
        return Err(Error::new(
            "the recorder has no history of any protected lock, cover, valve or alarm. Protect \
             one, and check that the recorder does not exclude it",
        ));
    }
    Ok(correlations(gate, &doors, &others))
}

pub(super) fn write(found: &[Correlation], out: &mut impl Write) -> std::io::Result<()> {
    if found.is_empty() {
        return writeln!(
            out,
            "{}",
            paint(GREEN, "The history shows no hidden way to open a door.")
        );
    }
    let lead = "A door regularly opened within five seconds of these, and brAIn can't see why";
    writeln!(out, "{}", paint(AMBER, lead))?;
    for Correlation { cause, state, door, times, followed } in found {
        let change = state.as_ref().map_or("is used".into(), |state| format!("becomes {state}"));
        let line = format!("{cause} {change}, and {door} opens: {followed} of {times} times");
        writeln!(out, "  {}", plain(line))?;
    }
    let advice = "Both may have one cause, such as an automation that switches a light before it \
        unlocks. If the first does open the door, add it to protected_entities.";
    writeln!(out, "{}", style::wrap(advice, 0))
}
