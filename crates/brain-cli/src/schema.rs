//! `brain schema`.

use std::io::Write;

use brain_policy::Settings;
use clap::ValueEnum;
use schemars::generate::SchemaSettings;

use crate::error::Error;
use crate::test::Case;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum FileKind {
    /// The settings file
    Settings,
    /// A file for `brain test`
    Test,
}

pub(crate) fn print(kind: FileKind, out: &mut impl Write) -> Result<(), Error> {
    // Editors' YAML support knows this draft best.
    let generator = SchemaSettings::draft07().into_generator();
    let (mut schema, title) = match kind {
        FileKind::Settings => (generator.into_root_schema_for::<Settings>(), "brAIn's settings"),
        FileKind::Test => (generator.into_root_schema_for::<Vec<Case>>(), "Cases for brain test"),
    };
    schema.insert("title".into(), title.into());
    Ok(writeln!(out, "{}", serde_json::to_string_pretty(&schema).map_err(Error::new)?)?)
}
