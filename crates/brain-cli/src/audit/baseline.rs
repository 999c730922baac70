//! What an audit has that an earlier one had not.

use std::path::Path;

use brain_policy::Audit;
use serde::Deserialize;

use crate::error::Error;
use crate::input;

#[derive(Deserialize)]
struct Entity {
    entity_id: String,
    protected: bool,
    ways_in: Vec<Way>,
    unknown: Vec<Step>,
}

#[derive(Deserialize)]
struct Way {
    via: Vec<String>,
    /// An earlier release did not write this.
    opens: Option<bool>,
}

#[derive(Deserialize)]
struct Step {
    step: String,
}

/// The output of `brain audit --json`.
pub(super) struct Baseline(Vec<Entity>);

impl Baseline {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        serde_json::from_str(&input::text(path)?).map(Self).map_err(|error| {
            Error::in_file(path, format!("it is not what `brain audit --json` prints ({error})"))
        })
    }

    /// A sentence for each new way to open something.
    pub(super) fn news_in(&self, audit: &Audit) -> Vec<String> {
        let mut news = Vec::new();
        for now in audit.entities.iter().filter(|it| it.part_of.is_none()) {
            let id = &now.entity_id;
            let before = self.0.iter().find(|it| it.entity_id == *id);
            if !now.protected {
                if before.is_none_or(|it| it.protected) {
                    news.push(format!("{id} is not protected."));
                }
                continue;
            }
            let known = before
                .into_iter()
                .flat_map(|it| &it.ways_in)
                .filter(|way| way.opens != Some(false));
            for way in now.ways_in.iter().filter(|way| way.opens) {
                if !known.clone().any(|old| old.via.first() == way.via.first()) {
                    news.push(format!("{id}: {} {}.", way.via.join(" → "), way.does));
                }
            }
            let known = before.into_iter().flat_map(|it| &it.unknown);
            for step in now.unknown.iter().filter(|step| !step.is_trusted()) {
                if !known.clone().any(|old| old.step == step.step()) {
                    news.push(format!(
                        "{id}: {} could reach it, since {}.",
                        step.step(),
                        step.reason()
                    ));
                }
            }
        }
        news
    }
}
