//! The Markdown pages of the repository, parsed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::in_repo;

#[derive(Default)]
pub(crate) struct Page {
    /// Such as `docs/install.md`.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) links: Vec<String>,
    pub(crate) anchors: BTreeSet<String>,
    /// Each fenced block, with all that follows its opening fence.
    pub(crate) blocks: Vec<(String, String)>,
    /// What stands between backticks in the text.
    pub(crate) spans: Vec<String>,
}

/// With BRAIN_PAGES, only the pages whose names hold one of its words.
pub(crate) fn chosen_pages() -> Vec<Page> {
    let wanted = std::env::var("BRAIN_PAGES").unwrap_or_default();
    let mut pages = all_pages();
    pages.retain(|page| wanted.split(' ').any(|word| page.name.contains(word)));
    assert!(!pages.is_empty(), "no page is named like {wanted}");
    pages
}

pub(crate) fn all_pages() -> Vec<Page> {
    let root = in_repo("").canonicalize().unwrap();
    let is_ours = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !["target", ".git"].iter().any(|name| entry.file_name() == *name)
    };
    let files = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().filter_entry(is_ours);
    let paths = files.map(|entry| entry.unwrap().into_path());
    let page =
        |path: PathBuf| Page::read(path.strip_prefix(&root).unwrap().display().to_string(), path);
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(page).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

impl Page {
    fn read(name: String, path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut page = Self { name, path, text: text.clone(), ..Self::default() };
        let (mut inner, mut label) = (String::new(), String::new());
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. } | Tag::CodeBlock(CodeBlockKind::Indented)) => {
                    (inner, label) = Default::default();
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    (inner, label) = (String::new(), info.into_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(text) => inner += &text,
                Event::Code(code) => {
                    inner += &code;
                    page.spans.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => drop(page.anchors.insert(anchor(&inner))),
                Event::End(TagEnd::CodeBlock) => page.blocks.push((label.clone(), inner.clone())),
                _ => {}
            }
        }
        page
    }

    pub(crate) fn blocks_of<'a>(&'a self, language: &'a str) -> impl Iterator<Item = &'a str> {
        let blocks = self.blocks.iter();
        blocks.filter(move |(label, _)| label.split(' ').next() == Some(language)).map(|it| &*it.1)
    }

    /// The YAML blocks that are settings. Any other says what it is after `yaml`.
    pub(crate) fn settings(&self) -> impl Iterator<Item = &str> {
        let is_settings = |label: &str| ["yaml", "yaml settings.yaml"].contains(&label);
        self.blocks.iter().filter(move |(label, _)| is_settings(label)).map(|it| &*it.1)
    }
}
