//! The audit, for a person to read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use brain_policy::{Audit, AuditedEntity, Gate, House, Stoppage, Unknown, Verdict, WayIn};

use super::tree;
use crate::style::{self, AMBER, BOLD, DIM, count, paint, plain, some_of};

const MAX_LINES_FOR_A_DOOR: usize = 6;
const MAX_UNKNOWN_STEPS: usize = 8;
const MAX_REMEDIES: usize = 4;
const MAX_NAMED: usize = 3;

/// How much is said about each entity.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Summary,
    EveryWay,
}

fn title(entity: &AuditedEntity) -> String {
    match &entity.name {
        Some(name) => format!("{} ({})", paint(BOLD, name), plain(&entity.entity_id)),
        None => paint(BOLD, &entity.entity_id),
    }
}

/// What the owner calls a hop on a way.
fn name_of(hop: &str, house: &House) -> String {
    plain(house.entity(hop).and_then(|entity| entity.name.as_deref()).unwrap_or(hop))
}

/// What an agent that tries this way is answered.
pub(super) fn answer(way: &WayIn) -> String {
    let words = match way.verdict {
        _ if way.call.is_empty() => return paint(DIM, "[runs by itself]"),
        Verdict::Deny => "[refused]",
        Verdict::Ask => "[asks you]",
        Verdict::Allow => "[allowed]",
    };
    paint(style::of(way.verdict), words)
}

pub(super) fn write(
    audit: &Audit,
    gate: &Gate,
    detail: Detail,
    out: &mut impl Write,
) -> io::Result<()> {
    let doors =
        audit.entities.iter().filter(|it| it.part_of.is_none() || detail == Detail::EveryWay);
    let (protected, open): (Vec<_>, Vec<_>) = doors.partition(|entity| entity.protected);
    let lead = match detail {
        _ if protected.is_empty() => format!(
            "{} Name what matters with --protect, or under protected_entities in --settings.",
            paint(AMBER, "No entity is protected.")
        ),
        Detail::Summary => {
            "How each protected entity can be opened, and what an agent that tries is answered."
                .into()
        }
        Detail::EveryWay => {
            "Each line leads to the one it hangs from, and ends with what an agent that tries it \
             is answered."
                .into()
        }
    };
    writeln!(out, "{lead}\n")?;
    for entity in &protected {
        let ways = entity.ways_in.iter().filter(|way| way.opens).count();
        writeln!(
            out,
            "{}: {} to open it, besides its own name",
            title(entity),
            count(ways, "way", "ways")
        )?;
        match detail {
            Detail::Summary => write_summary(entity, gate.house(), out)?,
            Detail::EveryWay => tree::write(entity, out)?,
        }
        for file in &entity.named_in {
            writeln!(
                out,
                "  {} names it, and brAIn can't tell what that program does.",
                paint(AMBER, file)
            )?;
        }
        writeln!(out)?;
    }
    write_unknown(&protected, detail, out)?;
    if !open.is_empty() {
        writeln!(out, "{}", paint(AMBER, "Not protected yet"))?;
        for entity in open.iter() {
            writeln!(out, "  {}", title(entity))?;
        }
        writeln!(
            out,
            "  An agent can open these. Add the ones that matter to secure_only_entities.\n"
        )?;
    }
    if detail == Detail::Summary && !protected.is_empty() {
        writeln!(
            out,
            "{}\n",
            paint(DIM, "`brain audit --entity ID` shows every way to one of them.")
        )?;
        write_stoppages(audit, out)?;
    }
    Ok(())
}

/// One line for each thing that acts on the entity itself, with all that sets that going.
fn write_summary(entity: &AuditedEntity, house: &House, out: &mut impl Write) -> io::Result<()> {
    let (opening, others): (Vec<_>, Vec<_>) = entity.ways_in.iter().partition(|way| way.opens);
    let mut by_last: BTreeMap<&str, Vec<&WayIn>> = BTreeMap::new();
    for way in opening {
        let mut hops = way.via.iter().rev().filter(|hop| **hop != entity.entity_id);
        // A hop such as `area hall` or `any lock` only says how the entity is picked.
        let last = hops.clone().find(|hop| !hop.contains(' ')).or(hops.next());
        by_last.entry(last.unwrap_or(&entity.entity_id)).or_default().push(way);
    }
    let mut groups: Vec<_> = by_last.into_iter().collect();
    for (_, ways) in groups.iter_mut() {
        ways.sort_by_key(|way| (way.via.len(), way.certainty));
    }
    groups.sort_by_key(|(_, ways)| Reverse(ways.len()));
    for (last, ways) in groups.iter().take(MAX_LINES_FOR_A_DOOR) {
        let Some(nearest) = ways.first() else { continue };
        writeln!(out, "  {} {}  {}", name_of(last, house), nearest.does, answer(nearest))?;
        let starts = ways.iter().filter_map(|way| way.via.first()).filter(|start| start != last);
        let mut seen = BTreeSet::new();
        let starts = starts.map(|start| name_of(start, house));
        let starts: Vec<_> = starts.filter(|name| seen.insert(name.clone())).collect();
        if !starts.is_empty() {
            writeln!(
                out,
                "{}",
                paint(DIM, format!("    reached from {}", some_of(&starts, MAX_NAMED)))
            )?;
        }
    }
    let rest: Vec<_> =
        groups.iter().skip(MAX_LINES_FOR_A_DOOR).map(|(last, _)| name_of(last, house)).collect();
    if !rest.is_empty() {
        writeln!(out, "  Also {}.", some_of(&rest, MAX_NAMED))?;
    }
    if !others.is_empty() {
        let others = count(
            others.len(),
            "other way only secures it, or stops",
            "other ways only secure it, or stop",
        );
        writeln!(out, "{}", paint(DIM, format!("  {others} something that does.")))?;
    }
    Ok(())
}

fn write_unknown(
    protected: &[&AuditedEntity],
    detail: Detail,
    out: &mut impl Write,
) -> io::Result<()> {
    let all = protected.iter().flat_map(|entity| &entity.unknown).filter(|step| !step.is_trusted());
    let all: BTreeMap<&str, &Unknown> = all.map(|step| (step.step(), step)).collect();
    let (behind, direct): (Vec<&Unknown>, Vec<_>) =
        all.into_values().partition(|step| step.is_behind_trigger());
    if behind.is_empty() && direct.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", paint(AMBER, "Steps that brAIn can't see into, and that could reach one"))?;
    let limit = if detail == Detail::Summary { MAX_UNKNOWN_STEPS } else { usize::MAX };
    for step in direct.iter().take(limit) {
        let holder =
            step.via().last().filter(|last| last.contains('.')).map(|last| format!(", in {last}"));
        writeln!(
            out,
            "  {}{}",
            plain(step.step()),
            paint(DIM, format!("{}: {}", holder.unwrap_or_default(), step.reason()))
        )?;
    }
    let names =
        |steps: &[&Unknown]| steps.iter().map(|step| plain(step.step())).collect::<Vec<_>>();
    if let Some(rest) = direct.get(limit..).filter(|rest| !rest.is_empty()) {
        writeln!(out, "  Also {}.", some_of(&names(rest), MAX_NAMED))?;
    }
    if !behind.is_empty() {
        let list = format!(
            "These run only when something is triggered, and seldom ask: {}.",
            some_of(&names(&behind), limit)
        );
        writeln!(out, "  {}", style::wrap(&list, 2))?;
    }
    writeln!(out)
}

fn write_stoppages(audit: &Audit, out: &mut impl Write) -> io::Result<()> {
    let size = |stoppage: &Stoppage| stoppage.entities.len();
    let stopped: usize = audit.stoppages.iter().map(size).sum();
    writeln!(out, "{}", paint(BOLD, "How often this house would ask"))?;
    writeln!(
        out,
        "  {stopped} of {} would ask or be refused, with one for each light, switch, helper,\n  \
         script, scene and automation.",
        count(audit.everyday_calls, "everyday call", "everyday calls"),
    )?;
    for same in audit.stoppages.chunk_by(|a, b| a.cause == b.cause) {
        let entities: Vec<_> = same.iter().flat_map(|it| &it.entities).map(plain).collect();
        let cause = same.first().map_or("", |it| it.cause);
        writeln!(
            out,
            "  {:4} {cause}{}",
            entities.len(),
            paint(DIM, format!(", such as {}", entities.first().map_or("", String::as_str)))
        )?;
    }
    let held: Vec<_> = audit.held_lights.iter().map(plain).collect();
    let rest = if held.is_empty() {
        String::new()
    } else {
        format!(" The rest: {}.", some_of(&held, MAX_NAMED))
    };
    writeln!(
        out,
        "  {} of {} can be switched with no ask.{rest}",
        audit.lights - held.len(),
        count(audit.lights, "light", "lights")
    )?;
    write_remedies(audit, out)
}

fn write_remedies(audit: &Audit, out: &mut impl Write) -> io::Result<()> {
    let mut by_setting: BTreeMap<&str, Vec<(usize, &str)>> = BTreeMap::new();
    for stoppage in &audit.stoppages {
        if let Some((setting, line)) = &stoppage.remedy {
            by_setting.entry(setting).or_default().push((stoppage.entities.len(), line));
        }
    }
    if !by_setting.is_empty() {
        writeln!(
            out,
            "\n{}",
            paint(BOLD, "Settings that would remove some of that, if you know these to be safe")
        )?;
    }
    for (setting, mut lines) in by_setting {
        lines.sort_by_key(|(calls, _)| Reverse(*calls));
        lines.truncate(MAX_REMEDIES);
        let calls = lines.iter().map(|(calls, _)| calls).sum();
        let mut ids: Vec<_> = lines.iter().flat_map(|(_, line)| line.split(", ")).collect();
        ids.sort_unstable();
        ids.dedup();
        let moved = if setting == "secure_only_entities" {
            ", once they are not in protected_entities"
        } else {
            ""
        };
        let note = paint(DIM, format!("# {}{moved}", count(calls, "call", "calls")));
        writeln!(out, "  {setting}: [{}]  {note}", plain(ids.join(", ")))?;
    }
    Ok(())
}
