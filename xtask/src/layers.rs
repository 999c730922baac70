//! Checks the shape of the daemon, so that a request can be followed by its imports.
//!
//! - A layer imports only from the layers below it.
//! - No files import each other in a circle.
//! - A file names the rest of the crate only in its `use` lines.
//! - A type's own methods are in the file that defines the type.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, Type, UseTree};

use crate::{Outcome, root};

/// From the top down.
const LAYERS: &[&str] = &[
    "internal",
    "daemon",
    "owner",
    "transport",
    "features",
    "sessions",
    "changes",
    "forward",
    "authorize",
    "approvals",
    "house",
    "base",
];

/// A module's path inside its crate, such as `["house", "live"]`.
type Module = Vec<String>;

pub(crate) fn check() -> Outcome {
    let source = root().join("crates/brain-daemon/src");
    let mut files = BTreeMap::new();
    for layer in declared_modules(&std::fs::read_to_string(source.join("lib.rs"))?)? {
        read_module(&source, vec![layer], &mut files)?;
    }
    let faults = faults_in(&files)?;
    if !faults.is_empty() {
        return Err(format!("the daemon is out of shape:\n  {}", faults.join("\n  ")).into());
    }
    println!("The daemon's {} files keep to their layers, with no import cycle.", files.len());
    Ok(())
}

fn is_test_only(attributes: &[syn::Attribute]) -> bool {
    let is_cfg_test =
        |list: &syn::MetaList| list.path.is_ident("cfg") && list.tokens.to_string() == "test";
    attributes.iter().any(|attribute| attribute.meta.require_list().is_ok_and(is_cfg_test))
}

fn declared_modules(text: &str) -> Outcome<Vec<String>> {
    let names = syn::parse_file(text)?.items.into_iter().filter_map(|item| match item {
        Item::Mod(module) if !is_test_only(&module.attrs) => Some(module.ident.to_string()),
        _ => None,
    });
    Ok(names.collect())
}

fn read_module(source: &Path, module: Module, files: &mut BTreeMap<Module, String>) -> Outcome {
    let stem = source.join(module.join("/"));
    let path = if stem.is_dir() { stem.join("mod.rs") } else { stem.with_extension("rs") };
    let text = std::fs::read_to_string(path)?;
    for child in declared_modules(&text)? {
        read_module(source, [module.clone(), vec![child]].concat(), files)?;
    }
    files.insert(module, text);
    Ok(())
}

/// What one file imports, defines and implements.
#[derive(Default)]
struct Outline {
    imports: Vec<Vec<String>>,
    inline_paths: Vec<String>,
    types: BTreeSet<String>,
    implemented: BTreeSet<String>,
}

impl Outline {
    fn add_imports(&mut self, before: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_imports(&extended(&path.ident), &path.tree),
            UseTree::Name(name) => self.imports.push(extended(&name.ident)),
            UseTree::Rename(rename) => self.imports.push(extended(&rename.ident)),
            UseTree::Glob(_) => self.imports.push(before.to_vec()),
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_imports(before, item);
                }
            }
        }
    }
}

impl<'ast> Visit<'ast> for Outline {
    fn visit_item(&mut self, item: &'ast Item) {
        match item {
            Item::Mod(module) if is_test_only(&module.attrs) => return,
            Item::Use(import) => self.add_imports(&[], &import.tree),
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. }) => {
                self.types.insert(ident.to_string());
            }
            Item::Impl(block) if block.trait_.is_none() => {
                if let Type::Path(name) = &*block.self_ty {
                    self.implemented
                        .extend(name.path.segments.last().map(|it| it.ident.to_string()));
                }
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}

    fn visit_path(&mut self, path: &'ast syn::Path) {
        let names: Vec<_> = path.segments.iter().map(|it| it.ident.to_string()).collect();
        if names.first().is_some_and(|first| first == "crate" || first == "super") {
            self.inline_paths.push(names.join("::"));
        }
        visit::visit_path(self, path);
    }
}

/// The file that `import`, written in `from`, takes its name from. It is empty for `lib.rs`, and
/// `None` for another crate.
fn imported_module(
    import: &[String],
    from: &Module,
    files: &BTreeMap<Module, String>,
) -> Option<Module> {
    let mut module = from.clone();
    let first = import.first()?;
    let is_child = files.contains_key(&[from.clone(), vec![first.clone()]].concat());
    if !is_child && !["crate", "super", "self"].contains(&first.as_str()) {
        return None;
    }
    for name in import {
        match name.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ => {
                module.push(name.clone());
                if !files.contains_key(&module) {
                    module.pop();
                    break;
                }
            }
        }
    }
    Some(module)
}

/// `None` for `lib.rs`, and for a module that is not listed.
fn depth_of(module: &Module) -> Option<usize> {
    LAYERS.iter().position(|layer| module.first().is_some_and(|first| first == layer))
}

fn faults_in(files: &BTreeMap<Module, String>) -> Outcome<Vec<String>> {
    let mut faults = Vec::new();
    let mut imports = BTreeMap::<&Module, BTreeSet<Module>>::new();
    for (module, text) in files {
        let name = module.join("::");
        let mut outline = Outline::default();
        outline.visit_file(&syn::parse_file(text)?);
        if depth_of(module).is_none() {
            faults.push(format!("{name} is in no layer"));
        }
        for path in &outline.inline_paths {
            faults.push(format!("{name} names {path} without importing it"));
        }
        for foreign in outline.implemented.difference(&outline.types) {
            faults.push(format!("{name} adds methods to {foreign}, which another file defines"));
        }
        for import in &outline.imports {
            let Some(target) = imported_module(import, module, files) else { continue };
            if depth_of(&target) < depth_of(module) {
                faults.push(format!("{name} imports {} from above", import.join("::")));
            }
            if target != *module {
                imports.entry(module).or_default().insert(target);
            }
        }
    }
    let entangled = in_or_before_cycles(imports);
    if !entangled.is_empty() {
        faults.push(format!("there is an import cycle among {}", entangled.join(", ")));
    }
    Ok(faults)
}

/// Takes away files that import none of the remaining ones, or that none imports, for as long as
/// there are any. Only cycles and the paths between them are left.
fn in_or_before_cycles(mut imports: BTreeMap<&Module, BTreeSet<Module>>) -> Vec<String> {
    loop {
        let removable = imports.iter().find(|(module, targets)| {
            !targets.iter().any(|target| imports.contains_key(target))
                || !imports.values().any(|others| others.contains(**module))
        });
        let Some((&module, _)) = removable else {
            return imports.keys().map(|module| module.join("::")).collect();
        };
        imports.remove(module);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(files: &[(&str, &str)], fault: &str) {
        let module = |name: &str| name.split('/').map(String::from).collect();
        let files = files.iter().map(|(name, text)| (module(name), text.to_string())).collect();
        assert_eq!(faults_in(&files).unwrap().join("\n"), fault);
    }

    #[test]
    fn an_import_from_below_is_fine_and_one_from_above_is_not() {
        check(&[("house", "use crate::base::A;"), ("base", "")], "");
        check(
            &[("base", "use crate::house::A;"), ("house", "")],
            "base imports crate::house::A from above",
        );
        check(&[("base", "use crate::A;")], "base imports crate::A from above");
        check(&[("misc", "")], "misc is in no layer");
    }

    #[test]
    fn a_cycle_is_found_even_through_a_re_export() {
        let parent = ("base", "pub use a::A; pub use b::B;");
        check(&[parent, ("base/a", "use super::b::B;"), ("base/b", "")], "");
        check(
            &[parent, ("base/a", "use super::B;"), ("base/b", "")],
            "there is an import cycle among base, base::a",
        );
    }

    #[test]
    fn a_dependency_cannot_hide_from_the_imports() {
        check(&[("base", "fn f() { crate::g() }")], "base names crate::g without importing it");
        check(&[("base", "impl A {}")], "base adds methods to A, which another file defines");
        check(&[("base", "pub(in crate::base) struct A; impl A {}")], "");
    }
}
