//! The audit, for a person to read.

use std::collections::BTreeMap;
use std::io::{self, Write};

use brain_policy::{Audit, AuditedEntity, Gate, Verdict, WayIn};

use crate::style::{self, AMBER, BOLD, DIM, paint, plain};

/// Levels of a tree that are drawn.
const MAX_DEPTH: usize = 40;
const MAX_LIGHTS_NAMED: usize = 8;

/// What leads to one step on the way to a protected entity.
#[derive(Default)]
struct Branch<'a> {
    way: Option<&'a WayIn>,
    before: BTreeMap<&'a str, Branch<'a>>,
}

fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

fn title(entity: &AuditedEntity) -> String {
    let name = entity.name.as_ref().map(|name| format!(" ({})", plain(name))).unwrap_or_default();
    format!("{}{name}", paint(BOLD, &entity.entity_id))
}

pub(super) fn write(audit: &Audit, gate: &Gate, out: &mut impl Write) -> io::Result<()> {
    let (protected, open): (Vec<_>, Vec<_>) =
        audit.entities.iter().partition(|entity| entity.protected);
    if protected.is_empty() {
        let advice = "Name what matters with --protect, or under protected_entities in --settings.";
        writeln!(out, "{} {advice}\n", paint(AMBER, "No entity is protected."))?;
    } else {
        writeln!(
            out,
            "Each line leads to the one it hangs from, and ends with what brAIn answers an agent that tries it.\n"
        )?;
    }
    for entity in &protected {
        write_tree(entity, out)?;
    }
    write_unknown(audit, &protected, out)?;
    if !open.is_empty() {
        writeln!(out, "{}", paint(AMBER, "Not protected yet"))?;
        for entity in &open {
            writeln!(out, "  {}", title(entity))?;
        }
        writeln!(
            out,
            "  An agent can open these. Add the ones that matter to protected_entities.\n"
        )?;
    }
    let ways = protected.iter().map(|entity| entity.ways_in.len()).sum();
    writeln!(
        out,
        "{}, {} protected, {}.",
        count(gate.house().entities().count(), "entity", "entities"),
        protected.len(),
        count(ways, "indirect way in", "indirect ways in"),
    )?;
    write_lights(audit, out)
}

fn write_tree(entity: &AuditedEntity, out: &mut impl Write) -> io::Result<()> {
    let ways = count(entity.ways_in.len(), "way in", "ways in");
    writeln!(out, "{}: {ways}, besides calling it by name", title(entity))?;
    if !entity.targets.is_empty() {
        writeln!(out, "{}", paint(DIM, format!("It is in: {}", entity.targets.join(", "))))?;
    }
    let mut root = Branch::default();
    for way in &entity.ways_in {
        // A very long path keeps its two ends.
        let hops = way.via.iter().skip(1).rev().take(MAX_DEPTH).chain(way.via.first());
        hops.fold(&mut root, |branch, hop| branch.before.entry(hop).or_default()).way = Some(way);
    }
    write_branches(&root, None, "", out)?;
    for file in &entity.named_in {
        writeln!(
            out,
            "{} names it, and brAIn can't tell what that program does.",
            paint(AMBER, plain(file))
        )?;
    }
    writeln!(out)
}

fn write_branches(
    branch: &Branch<'_>,
    does: Option<&str>,
    indent: &str,
    out: &mut impl Write,
) -> io::Result<()> {
    for (at, (name, inner)) in branch.before.iter().enumerate() {
        let (fork, trunk) =
            if at + 1 == branch.before.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        write!(out, "{}{}", paint(DIM, format!("{indent}{fork}")), plain(name))?;
        if let Some(way) = inner.way {
            if does != Some(&way.does) {
                write!(out, " {}", way.does)?;
            }
            let is_usual = way.call.is_empty()
                || ["script.", "scene.", "automation.", "fire_"]
                    .iter()
                    .any(|kind| way.call.starts_with(kind));
            if !is_usual {
                write!(out, " {}", paint(DIM, format!("by {}", way.call)))?;
            }
            let answer = match way.verdict {
                Verdict::Deny => "refused",
                Verdict::Ask => "asks you",
                Verdict::Allow => "allowed",
            };
            write!(out, "  {}", paint(style::of(way.verdict), format!("[{answer}]")))?;
        }
        writeln!(out)?;
        write_branches(
            inner,
            inner.way.map(|way| way.does.as_str()).or(does),
            &format!("{indent}{trunk}"),
            out,
        )?;
    }
    Ok(())
}

fn write_unknown(
    audit: &Audit,
    protected: &[&AuditedEntity],
    out: &mut impl Write,
) -> io::Result<()> {
    if audit.unknown.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", paint(AMBER, "Steps nobody can see into"))?;
    let mut by_reason: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for step in &audit.unknown {
        by_reason.entry(step.reason()).or_default().push(step);
    }
    for (reason, steps) in by_reason {
        writeln!(out, "  Because {}:", plain(reason))?;
        for step in steps {
            let matters = protected
                .iter()
                .flat_map(|entity| &entity.unknown)
                .any(|other| other.step() == step.step());
            let answer = match () {
                () if step.is_trusted() => "trusted",
                () if !matters => "can't reach anything protected",
                () if step.is_behind_trigger() => "only behind a trigger",
                () => "needs you",
            };
            let place = step
                .via()
                .last()
                .filter(|last| last.contains('.') && !step.reason().contains("may follow"))
                .map(|last| format!("in {last}; "))
                .unwrap_or_default();
            writeln!(
                out,
                "    {}  {}",
                plain(step.step()),
                paint(DIM, format!("({place}{answer})"))
            )?;
        }
    }
    writeln!(out, "  List those you know to be safe in trusted_services or trusted_entities.\n")
}

fn write_lights(audit: &Audit, out: &mut impl Write) -> io::Result<()> {
    let held = audit.held_lights.len();
    let named: Vec<_> = audit.held_lights.iter().take(MAX_LIGHTS_NAMED).map(plain).collect();
    let list = match held {
        0 => String::new(),
        1..=MAX_LIGHTS_NAMED => format!(" The rest: {}.", named.join(", ")),
        _ => format!(" The rest: {} and others.", named.join(", ")),
    };
    writeln!(
        out,
        "{} of {} can be switched with no ask.{list}",
        audit.lights - held,
        count(audit.lights, "light", "lights")
    )
}
