//! Where each value of a YAML document is written. Places are byte offsets.

use granit_parser::{Event, Parser, ScalarStyle, Span};

/// A value's place, without its anchor or tag, and without the comment after it.
pub(super) struct Node {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) shape: Shape,
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// A scalar, an alias, or nothing at all.
    Leaf,
    /// Text under a `|` or a `>`.
    TextBlock,
    /// A list or a map with an entry to a line.
    Block,
    /// A list or a map in brackets.
    Flow,
}

/// An item of a list, or a key of a map with its value.
pub(super) struct Entry {
    pub(super) key: Option<String>,
    /// Where its dash or its key is.
    pub(super) start: usize,
    /// Just after its dash or its colon.
    pub(super) after_mark: usize,
    pub(super) value: Node,
}

/// A document's text, whose last line is ended like the others.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(pub(super) &'a str);

impl<'a> Text<'a> {
    pub(super) fn after(self, at: usize) -> &'a str {
        self.0.get(at..).unwrap_or_default()
    }

    pub(super) fn between(self, start: usize, end: usize) -> &'a str {
        self.0.get(start..end).unwrap_or_default()
    }

    pub(super) fn line_start(self, at: usize) -> usize {
        self.between(0, at).rfind('\n').map_or(0, |end| end + 1)
    }

    pub(super) fn next_line(self, at: usize) -> usize {
        self.after(at).find('\n').map_or(self.0.len(), |length| at + length + 1)
    }

    pub(super) fn column(self, at: usize) -> usize {
        self.between(self.line_start(at), at).chars().count()
    }

    pub(super) fn begins_line(self, at: usize) -> bool {
        self.between(self.line_start(at), at).trim().is_empty()
    }

    /// Whether nothing but a comment follows on the line.
    pub(super) fn ends_line(self, at: usize) -> bool {
        let rest = self.between(at, self.next_line(at)).trim();
        rest.is_empty() || rest.starts_with('#')
    }

    pub(super) fn skip_spaces(self, at: usize) -> usize {
        self.0.len() - self.after(at).trim_start_matches([' ', '\t']).len()
    }

    pub(super) fn word_end(self, at: usize) -> usize {
        self.after(at).find(char::is_whitespace).map_or(self.0.len(), |length| at + length)
    }

    /// The next place that is not space, a comment, an anchor or a tag.
    pub(super) fn next_token(self, mut at: usize) -> usize {
        loop {
            match self.after(at).chars().next() {
                Some(' ' | '\t' | '\r' | '\n') => at += 1,
                Some('#') => at = self.next_line(at),
                Some('&' | '!') => at = self.word_end(at),
                _ => return at,
            }
        }
    }

    /// The place of `mark`, if it is the next token.
    pub(super) fn next_if(self, at: usize, mark: char) -> Option<usize> {
        Some(self.next_token(at)).filter(|at| self.after(*at).starts_with(mark))
    }

    /// Where the document's content must end: at its `...`, or with the text.
    pub(super) fn document_end(self) -> usize {
        let lines = self.0.split_inclusive('\n');
        lines.take_while(|line| !line.starts_with("...")).map(str::len).sum()
    }
}

/// The document's top value. `None` if it has none.
pub(super) fn read(text: Text<'_>) -> Option<Node> {
    let events = Parser::new_from_str(text.0).map_while(Result::ok);
    let mut reader = Reader { text, events, at: 0 };
    let (event, span) = reader.events.find(|(event, _)| is_node(event))?;
    reader.at = span.start.byte_offset()?;
    reader.node(&event, span)
}

fn is_node(event: &Event<'_>) -> bool {
    matches!(
        event,
        Event::Scalar { .. }
            | Event::Alias { .. }
            | Event::SequenceStart { .. }
            | Event::MappingStart { .. }
    )
}

/// The parser says where scalars end. The marks between them are found by reading along with it.
struct Reader<'a, Events> {
    text: Text<'a>,
    events: Events,
    /// The end of what has been read.
    at: usize,
}

impl<'a, Events: Iterator<Item = (Event<'a>, Span)>> Reader<'a, Events> {
    /// The next value's first event, or `None` at the end of a list or a map.
    fn next_node(&mut self) -> Option<(Event<'a>, Span)> {
        let is_end = |event: &Event<'_>| {
            matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. })
        };
        let found = self.events.find(|(event, _)| is_node(event) || is_end(event));
        found.filter(|(event, _)| is_node(event))
    }

    fn skip(&mut self, mark: char) -> Option<usize> {
        let place = self.text.next_if(self.at, mark)?;
        self.at = place + 1;
        Some(place)
    }

    fn node(&mut self, event: &Event<'a>, span: Span) -> Option<Node> {
        let mut start = self.text.next_token(self.at);
        let shape = match event {
            Event::SequenceStart { .. } => return self.collection(start, false),
            Event::MappingStart { .. } => return self.collection(start, true),
            Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } => {
                start = self.at;
                Shape::Leaf
            }
            _ if self.text.after(start).starts_with(['|', '>']) => {
                let written = self.text.between(0, span.end.byte_offset()?);
                self.at = written.trim_end().len().max(self.text.word_end(start));
                Shape::TextBlock
            }
            _ => {
                self.at = span.end.byte_offset()?;
                Shape::Leaf
            }
        };
        Some(Node { start, end: self.at, shape, entries: Vec::new() })
    }

    fn collection(&mut self, start: usize, is_map: bool) -> Option<Node> {
        let (open, close) = if is_map { ('{', '}') } else { ('[', ']') };
        let shape = if self.skip(open).is_some() { Shape::Flow } else { Shape::Block };
        let mut entries = Vec::new();
        while let Some((event, span)) = self.next_node() {
            entries.push(self.entry(&event, span, is_map, shape)?);
            if shape == Shape::Flow {
                self.skip(',');
            }
        }
        if shape == Shape::Flow {
            self.skip(close)?;
        }
        Some(Node { start, end: self.at, shape, entries })
    }

    fn entry(
        &mut self,
        first: &Event<'a>,
        span: Span,
        is_map: bool,
        shape: Shape,
    ) -> Option<Entry> {
        let start = self.text.next_token(self.at);
        if !is_map {
            if shape == Shape::Block {
                self.skip('-')?;
            }
            let after_mark = self.at;
            return Some(Entry { key: None, start, after_mark, value: self.node(first, span)? });
        }
        let Event::Scalar { value: key, .. } = first else { return None };
        self.node(first, span)?;
        self.skip(':');
        let after_mark = self.at;
        let (event, span) = self.next_node()?;
        Some(Entry {
            key: Some(key.to_string()),
            start,
            after_mark,
            value: self.node(&event, span)?,
        })
    }
}
