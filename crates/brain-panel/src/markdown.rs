//! Claude's Markdown as a tree for the page to build, so that no text of a model's is ever HTML.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// Elements that are nested deeper than this are dropped, and their text is kept.
const MAX_DEPTH: usize = 30;

/// In JSON, a node is a string or `[name, attribute, children]`.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Node {
    Text(String),
    Element(&'static str, Option<Attribute>, Vec<Node>),
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Attribute {
    LinkTarget(String),
    ListStart(u64),
}

fn element(tag: &Tag<'_>, parent: Option<&Tag<'_>>, children: Vec<Node>) -> Node {
    let name = match tag {
        // An image becomes a link. Fetched without a click, its URL could leak data.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }
            if dest_url.starts_with("https://") || dest_url.starts_with("http://") =>
        {
            return Node::Element("a", Some(Attribute::LinkTarget(dest_url.to_string())), children);
        }
        Tag::List(Some(start)) => {
            return Node::Element("ol", Some(Attribute::ListStart(*start)), children);
        }
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph | Tag::HtmlBlock => "p",
        Tag::Heading { .. } => "h3",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "s",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell if matches!(parent, Some(Tag::TableHead)) => "th",
        Tag::TableCell => "td",
        _ => "span",
    };
    Node::Element(name, None, children)
}

pub(crate) fn tree(markdown: &str) -> Vec<Node> {
    // Each element that is open, with the siblings that came before it.
    let mut open: Vec<(Tag<'_>, Vec<Node>)> = Vec::new();
    let mut nodes = Vec::new();
    let mut too_deep = 0;
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(_) if open.len() == MAX_DEPTH => too_deep += 1,
            Event::Start(tag) => open.push((tag, std::mem::take(&mut nodes))),
            Event::End(_) if too_deep > 0 => too_deep -= 1,
            Event::End(_) => {
                let Some((tag, outer)) = open.pop() else { continue };
                let children = std::mem::replace(&mut nodes, outer);
                let parent = open.last().map(|(parent, _)| parent);
                nodes.push(element(&tag, parent, children));
            }
            Event::Code(code) => {
                nodes.push(Node::Element("code", None, vec![Node::Text(code.into_string())]))
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                nodes.push(Node::Text(text.into_string()));
            }
            Event::SoftBreak | Event::HardBreak => {
                nodes.push(Node::Element("br", None, Vec::new()))
            }
            Event::Rule => nodes.push(Node::Element("hr", None, Vec::new())),
            _ => {}
        }
    }
    nodes
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn markup_stays_text_and_only_web_links_are_links() {
        let nodes = tree("<b>a</b> [b](javascript:c) ![d](https://e/f.png)");
        let inside = json!([
            "<b>",
            "a",
            "</b>",
            " ",
            ["span", null, ["b"]],
            " ",
            ["a", "https://e/f.png", ["d"]]
        ]);
        assert_eq!(json!(nodes), json!([["p", null, inside]]));
    }

    #[test]
    fn deep_nesting_is_flattened() {
        let text = json!(tree(&format!("{}a", "> ".repeat(10_000)))).to_string();
        assert!(text.matches("blockquote").count() == MAX_DEPTH && text.contains("\"a\""));
    }
}
