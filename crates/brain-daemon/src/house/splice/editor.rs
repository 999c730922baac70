//! Mending the first difference between what a document holds and what it should hold.
//!
//! A comment stays on its line, and goes only with the entry that it is about.

use std::ops::Range;

use serde_json::{Map, Value};

use super::layout::{self, Entry, Node, Shape, Text};
use super::writing::{self, indented};

pub(super) struct Editor<'a> {
    text: Text<'a>,
    newline: &'a str,
    /// The bytes to replace, and what with. They do not overlap.
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Editor<'a> {
    pub(super) fn new(text: &'a str, newline: &'a str) -> Self {
        Self { text: Text(text), newline, edits: Vec::new() }
    }

    /// The text, which reads as `old`, one step nearer to `new`. `None` if no step can be made.
    pub(super) fn mend_one(
        mut self,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
    ) -> Option<String> {
        match layout::read(self.text).filter(|_| !old.is_empty()) {
            Some(root) => self.mend_map(&root, None, old, new)?,
            None if old.is_empty() => {
                self.insert_lines(self.text.document_end(), 0, writing::block(&new.clone().into()));
            }
            None => return None,
        }
        self.edits.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut at) = (String::new(), 0);
        for (range, replacement) in &self.edits {
            edited.extend([self.text.0.get(at..range.start)?, replacement]);
            at = range.end;
        }
        Some(edited + self.text.after(at)).filter(|edited| edited != self.text.0)
    }

    fn put(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.edits.push((range, text.into()));
    }

    fn insert_lines(&mut self, at: usize, indent: usize, lines: Vec<String>) {
        let text: String = indented(lines, indent).map(|line| line + self.newline).collect();
        self.put(at..at, text);
    }

    /// The start of the line below `entry` and the comments that are indented under it.
    fn below(&self, entry: &Entry) -> usize {
        let (text, indent) = (self.text, self.text.column(entry.start));
        let mut line = text.next_line(entry.value.end);
        loop {
            let first = text.skip_spaces(line);
            if !text.after(first).starts_with('#') || text.column(first) <= indent {
                return line;
            }
            line = text.next_line(line);
        }
    }

    fn mend(&mut self, entry: &Entry, within: Shape, old: &Value, new: &Value) -> Option<()> {
        let node = &entry.value;
        match (old, new) {
            _ if node.entries.is_empty() => self.replace(entry, within, new),
            (Value::Array(old), Value::Array(new)) => self.mend_list(entry, old, new)?,
            (Value::Object(old), Value::Object(new)) => {
                self.mend_map(node, Some(entry), old, new)?
            }
            (Value::Object(_), Value::Array(items)) if !items.is_empty() => self.make_item(node),
            _ => self.replace(entry, within, new),
        }
        Some(())
    }

    fn mend_list(&mut self, list: &Entry, old: &[Value], new: &[Value]) -> Option<()> {
        let node = &list.value;
        let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let (old, new, entry) = (old.get(same..)?, new.get(same..)?, node.entries.get(same));
        let is_wanted_later = old.first().is_some_and(|item| new.contains(item));
        let comes_later = new.first().is_some_and(|item| old.contains(item));
        match (old.first(), new.first()) {
            (Some(was), Some(item)) if !is_wanted_later && !comes_later => {
                self.mend(entry?, node.shape, was, item)
            }
            (_, Some(item)) if !comes_later => {
                self.add(node, entry, writing::item(item), &writing::in_flow(item))
            }
            _ => self.remove(node, Some(list), same),
        }
    }

    /// `parent` is the entry whose value the map is. The top map has none.
    fn mend_map(
        &mut self,
        node: &Node,
        parent: Option<&Entry>,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
    ) -> Option<()> {
        let place = |key| node.entries.iter().position(|entry| entry.key.as_ref() == Some(key));
        let Some((key, value)) = new.iter().find(|(key, value)| old.get(*key) != Some(value))
        else {
            let gone = old.keys().find(|key| !new.contains_key(*key))?;
            return self.remove(node, parent, place(gone)?);
        };
        if let Some(entry) = place(key).and_then(|place| node.entries.get(place)) {
            return self.mend(entry, node.shape, old.get(key)?, value);
        }
        let lines = writing::pair(key, value);
        if parent.is_none() && node.shape == Shape::Block {
            self.insert_lines(self.text.document_end(), self.text.column(node.start), lines);
            return Some(());
        }
        self.add(node, None, lines, &writing::pair_in_flow(key, value))
    }

    /// Adds an entry before `next`, or at the end: as `lines` in a block, and `inline` in brackets.
    fn add(
        &mut self,
        node: &Node,
        next: Option<&Entry>,
        lines: Vec<String>,
        inline: &str,
    ) -> Option<()> {
        let (text, last) = (self.text, node.entries.last()?);
        let (indent, mut end) = (text.column(last.start), last.value.end);
        if last.value.start == end {
            // A key with no value needs the space after its colon.
            end = text.skip_spaces(end);
        }
        let comma = text.next_if(end, ',');
        match (node.shape, next) {
            (Shape::Flow, Some(next)) => self.put(next.start..next.start, format!("{inline}, ")),
            (Shape::Flow, None) if text.ends_line(comma.map_or(end, |comma| comma + 1)) => {
                let (own_comma, missing_comma) =
                    if comma.is_some() { (",", "") } else { ("", ",") };
                self.put(end..end, missing_comma);
                let line = format!("{inline}{own_comma}");
                self.insert_lines(text.next_line(comma.unwrap_or(end)), indent, vec![line]);
            }
            (Shape::Flow, None) => self.put(end..end, format!(", {inline}")),
            // The comments above an item are about that item, so the new one goes above them.
            (_, Some(next)) => {
                let before = node.entries.iter().rfind(|entry| entry.start < next.start);
                let at = before.map_or(text.line_start(next.start), |before| self.below(before));
                self.insert_lines(at, indent, lines);
            }
            (_, None) => self.insert_lines(self.below(last), indent, lines),
        }
        Some(())
    }

    fn remove(&mut self, node: &Node, parent: Option<&Entry>, place: usize) -> Option<()> {
        let (text, entry) = (self.text, node.entries.get(place)?);
        let (start, end) = (entry.start, entry.value.end);
        if node.shape == Shape::Flow {
            self.remove_from_brackets(entry, node.entries.get(..place)?.last());
        } else if text.begins_line(start) {
            self.put(text.line_start(start)..text.next_line(end), "");
        } else {
            // The first key of an item shares its line with the dash, which has to stay.
            self.put(text.between(0, start).trim_end().len()..text.next_line(end), self.newline);
        }
        if let Some(parent) =
            parent.filter(|_| node.shape == Shape::Block && node.entries.len() == 1)
        {
            let empty = if entry.key.is_some() { " {}" } else { " []" };
            self.edits.insert(0, (parent.after_mark..parent.after_mark, empty.into()));
        }
        Some(())
    }

    fn remove_from_brackets(&mut self, entry: &Entry, before: Option<&Entry>) {
        let (text, start, mut end) = (self.text, entry.start, entry.value.end);
        let comma = text.next_if(end, ',');
        match comma {
            Some(comma) if comma == text.skip_spaces(end) => end = comma + 1,
            Some(comma) => self.put(comma..comma + 1, ""),
            None => {}
        }
        let neighbour = before.map(|it| it.value.end).filter(|end| text.next_line(*end) > start);
        let range = match neighbour {
            _ if text.begins_line(start) && text.ends_line(end) => {
                text.line_start(start)..text.next_line(end)
            }
            Some(neighbour) if comma.is_none() => neighbour..end,
            _ if text.ends_line(end) => text.between(0, start).trim_end().len()..end,
            _ => start..text.skip_spaces(end),
        };
        self.put(range, "");
    }

    /// Turns a map that stands for a list of one into that list.
    fn make_item(&mut self, node: &Node) {
        if node.shape == Shape::Flow {
            self.put(node.start..node.start, "[");
            return self.put(node.end..node.end, "]");
        }
        self.put(node.start..node.start, "- ");
        let mut line = self.text.next_line(node.start);
        while line < node.end {
            if self.text.after(line).starts_with(' ') {
                self.put(line..line, "  ");
            }
            line = self.text.next_line(line);
        }
    }

    /// Writes `new` in the place of an entry's whole value.
    fn replace(&mut self, entry: &Entry, within: Shape, new: &Value) {
        let (text, node) = (self.text, &entry.value);
        let (head, lines) = self.written(entry, within, new);
        let mut head_end = node.end;
        if node.shape == Shape::TextBlock {
            head_end = text.word_end(node.start);
            self.put(text.next_line(head_end)..text.next_line(node.end), "");
        }
        if !head.is_empty() {
            let space = if node.start == node.end { " " } else { "" };
            self.put(node.start..head_end, format!("{space}{head}"));
        } else if text.begins_line(node.start) && text.ends_line(head_end) {
            // A comment that is left alone on the line keeps its indent.
            self.put(node.start..text.skip_spaces(head_end), "");
        } else {
            self.put(text.between(0, node.start).trim_end().len()..head_end, "");
        }
        self.insert_lines(self.below(entry), self.inner_indent(entry), lines);
    }

    /// How far the lines under an entry are indented.
    fn inner_indent(&self, entry: &Entry) -> usize {
        let (text, node) = (self.text, &entry.value);
        let body = text.next_line(node.start);
        if node.shape == Shape::TextBlock && body < node.end {
            return text.column(text.0.len() - text.after(body).trim_start().len());
        }
        match entry.key {
            Some(_) => text.column(entry.start) + 2,
            None => text.column(node.start),
        }
    }

    /// What goes where the old value began, and the lines that go below.
    fn written(&self, entry: &Entry, within: Shape, new: &Value) -> (String, Vec<String>) {
        let (text, node) = (self.text, &entry.value);
        let old = text.between(node.start, node.end);
        // A literal block would swallow whatever follows it with a deeper indent.
        let following = text.after(text.next_line(node.end));
        let mut indents =
            following.strip_suffix(following.trim_start()).unwrap_or_default().lines();
        let has_room =
            within == Shape::Block && indents.all(|it| it.len() <= text.column(entry.start));
        if let Some((header, lines)) = new.as_str().and_then(writing::literal).filter(|_| has_room)
        {
            return (header.into(), lines);
        }
        if let Some(quoted) = new.as_str().and_then(|new| writing::quoted_like(old, new)) {
            return (quoted, Vec::new());
        }
        if within == Shape::Flow {
            return (writing::in_flow(new), Vec::new());
        }
        let mut lines = writing::block(new);
        match entry.key {
            _ if lines.is_empty() => (writing::on_a_line(new), lines),
            Some(_) => (String::new(), lines),
            None => (lines.remove(0), lines),
        }
    }
}
