//! Every way to one entity, as a tree.

use std::collections::BTreeMap;
use std::io::{self, Write};

use brain_policy::{AuditedEntity, WayIn};

use super::text::answer;
use crate::style::{DIM, paint, plain};

/// Levels of a tree that are drawn.
const MAX_DEPTH: usize = 40;

/// What leads to one step on the way to a protected entity.
#[derive(Default)]
struct Branch<'a> {
    way: Option<&'a WayIn>,
    before: BTreeMap<&'a str, Branch<'a>>,
}

pub(super) fn write(entity: &AuditedEntity, out: &mut impl Write) -> io::Result<()> {
    if !entity.targets.is_empty() {
        writeln!(out, "{}", paint(DIM, format!("It is in: {}", entity.targets.join(", "))))?;
    }
    let mut root = Branch::default();
    for way in &entity.ways_in {
        // A very long path keeps its two ends.
        let hops = way.via.iter().skip(1).rev().take(MAX_DEPTH).chain(way.via.first());
        hops.fold(&mut root, |branch, hop| branch.before.entry(hop).or_default()).way = Some(way);
    }
    write_branches(&root, None, "", out)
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
            write!(out, "  {}", answer(way))?;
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
