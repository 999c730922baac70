//! The audit as a Graphviz graph.

use std::collections::BTreeMap;
use std::io::{self, Write};

use brain_policy::{Audit, Certainty};

fn quoted(text: &str) -> String {
    format!("\"{}\"", crate::style::plain(text).replace('\\', "\\\\").replace('"', "\\\""))
}

pub(super) fn write(audit: &Audit, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "digraph ways_in {{\n  rankdir=LR;\n  node [shape=box, style=rounded, \
         fontname=\"sans-serif\"];"
    )?;
    let mut edges = BTreeMap::new();
    for entity in &audit.entities {
        let colour = if entity.protected { "lightcoral" } else { "khaki" };
        let label = if entity.protected {
            entity.entity_id.clone()
        } else {
            format!("{} (not protected)", entity.entity_id)
        };
        writeln!(
            out,
            "  {} [label={}, style=\"rounded,filled\", fillcolor={colour}];",
            quoted(&entity.entity_id),
            quoted(&label)
        )?;
        for way in &entity.ways_in {
            let heads = way.via.iter().skip(1).chain([&entity.entity_id]);
            for edge in way.via.iter().zip(heads).filter(|(from, to)| from != to) {
                let certainty = edges.entry(edge).or_insert(way.certainty);
                *certainty = way.certainty.min(*certainty);
            }
        }
        for step in entity.unknown.iter().filter(|step| entity.protected && !step.is_trusted()) {
            writeln!(
                out,
                "  {} -> {} [style=dotted, color=gray];",
                quoted(step.step()),
                quoted(&entity.entity_id)
            )?;
        }
    }
    for ((from, to), certainty) in edges {
        let style = if certainty == Certainty::Certain { "" } else { " [style=dashed]" };
        writeln!(out, "  {} -> {}{style};", quoted(from), quoted(to))?;
    }
    writeln!(out, "}}")
}
