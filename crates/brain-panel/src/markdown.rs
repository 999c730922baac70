//! Claude's Markdown as a tree for the page to build, so that no text of a model's is ever HTML.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

const MOST_DEPTH: usize = 30;

/// An element's name, and its one attribute if it has any.
fn element(tag: &Tag<'_>, is_in_head: bool) -> (&'static str, Value) {
    let name = match tag {
        // A picture would be fetched without a click, and so could carry data away.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }
            if dest_url.starts_with("https://") || dest_url.starts_with("http://") =>
        {
            return ("a", json!(&**dest_url));
        }
        Tag::List(Some(start)) => return ("ol", json!(start)),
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
        Tag::TableCell if is_in_head => "th",
        Tag::TableCell => "td",
        _ => "span",
    };
    (name, Value::Null)
}

/// A list of nodes. Each is text, or `[name, attribute, nodes]`.
pub(crate) fn tree(markdown: &str) -> Value {
    let (mut open, mut nodes, mut too_deep) = (Vec::<(Tag<'_>, Vec<Value>)>::new(), Vec::new(), 0);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(_) if open.len() == MOST_DEPTH => too_deep += 1,
            Event::Start(tag) => open.push((tag, std::mem::take(&mut nodes))),
            Event::End(_) if too_deep > 0 => too_deep -= 1,
            Event::End(_) => {
                let Some((tag, outer)) = open.pop() else { continue };
                let (name, attribute) =
                    element(&tag, matches!(open.last(), Some((Tag::TableHead, _))));
                let inner = std::mem::replace(&mut nodes, outer);
                nodes.push([name.into(), attribute, inner.into()].into_iter().collect::<Value>());
            }
            Event::Code(code) => nodes.push(json!(["code", null, [&*code]])),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                nodes.push(json!(&*text))
            }
            Event::SoftBreak | Event::HardBreak => nodes.push(json!(["br", null, []])),
            Event::Rule => nodes.push(json!(["hr", null, []])),
            _ => {}
        }
    }
    nodes.into()
}

#[cfg(test)]
mod tests {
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
        assert_eq!(nodes, json!([["p", null, inside]]));
    }

    #[test]
    fn deep_nesting_is_flattened() {
        let text = tree(&format!("{}a", "> ".repeat(10_000))).to_string();
        assert!(text.matches("blockquote").count() == MOST_DEPTH && text.contains("\"a\""));
    }
}
