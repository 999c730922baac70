//! What a session's files were made from. A merge needs that version, and an overlay does not keep it.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use rustix::time::{ClockId, clock_gettime};

use super::layer::Layer;
use crate::Kind;
use crate::folder::Folder;
use crate::item::{Item, is_alike};
use crate::private::is_private;
use crate::version::Stamp;

/// The most content that is held for merging.
const MAX_BYTES: usize = 16 << 20;
/// Folders that are large, and that hold no YAML of the owner's.
const PASSED_OVER: [&str; 5] = ["custom_components", "www", "deps", "tts", "node_modules"];

/// A time by the clock that stamps files, and by one that never steps.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    nanoseconds: i64,
    instant: Instant,
}

fn file_clock() -> i64 {
    let now = clock_gettime(ClockId::RealtimeCoarse);
    now.tv_sec.saturating_mul(1_000_000_000).saturating_add(now.tv_nsec)
}

impl Moment {
    pub(super) fn now() -> Self {
        Self { nanoseconds: file_clock(), instant: Instant::now() }
    }

    pub(super) fn at(time: SystemTime) -> Self {
        let instant = Instant::now().checked_sub(time.elapsed().unwrap_or_default());
        // The clock that stamps files is up to one tick behind.
        const TICK: i64 = 10_000_000;
        let nanoseconds = crate::observed_change::nanoseconds(time).saturating_sub(TICK);
        Self { nanoseconds, instant: instant.unwrap_or_else(Instant::now) }
    }

    /// Whether a file with this change time may have changed since then. If the clock has stepped
    /// meanwhile, the times on both sides of the step count.
    fn may_precede(self, changed: i64, now: Self) -> bool {
        const SLACK: i64 = 1_000_000_000;
        let elapsed = now.instant.duration_since(self.instant).as_nanos();
        let elapsed = i64::try_from(elapsed).unwrap_or(i64::MAX).saturating_add(SLACK);
        let has_stepped_back = now.nanoseconds - self.nanoseconds < elapsed - 2 * SLACK;
        let by_old_clock = self.nanoseconds..=self.nanoseconds.saturating_add(elapsed);
        let by_new_clock = now.nanoseconds.saturating_sub(elapsed)..=now.nanoseconds + SLACK;
        let has_stepped = has_stepped_back || now.nanoseconds > *by_old_clock.end();
        by_old_clock.contains(&changed) || (has_stepped && by_new_clock.contains(&changed))
    }
}

/// The version that a file in the draft was made from.
#[derive(Clone)]
pub(super) enum Base {
    /// `None` if there was no such file.
    Known(Option<Item>),
    /// The real file has changed since, and its old version was not held.
    Lost,
}

/// The files as the session was last shown them.
pub(super) struct Baseline {
    /// The session has seen every change that was made before this.
    shown_at: Moment,
    /// The YAML, and the files that tools have named or written. Each has the real file's stamp.
    files: HashMap<PathBuf, (Stamp, Option<Item>)>,
    /// The files to add at the next update.
    wanted: Vec<PathBuf>,
}

pub(super) type Updates = Vec<(PathBuf, (Stamp, Option<Item>))>;

impl Baseline {
    pub(super) fn new(shown_at: Moment) -> Self {
        Self { shown_at, files: HashMap::new(), wanted: Vec::new() }
    }

    pub(super) fn follow(&mut self, path: &Path) {
        if !self.files.contains_key(path) && !is_private(path) {
            self.wanted.push(path.into());
        }
    }

    pub(super) fn follow_yaml(&mut self, real: &Folder) {
        let walked = real.walk(Path::new(""), |path, metadata| {
            let name = path.file_name().unwrap_or_default();
            if metadata.is_file() && path.extension().is_some_and(|it| it == "yaml" || it == "yml")
            {
                self.follow(path);
            }
            !name.as_encoded_bytes().starts_with(b".") && !PASSED_OVER.iter().any(|it| name == *it)
        });
        // A file that is not followed can't be merged, and that is all.
        walked.ok();
    }

    /// Notes a version that the session has at `path`, until the next update reads it again.
    pub(super) fn set(&mut self, path: &Path, item: Option<Item>) {
        self.files.insert(path.into(), (Stamp::default(), item));
    }

    /// `found` is what the folder `real` has at `path` now.
    pub(super) fn base_of(
        &self,
        path: &Path,
        found: Option<&(Metadata, Item)>,
        real: &Folder,
        layer: &Layer,
    ) -> Base {
        if let Some((_, item)) = self.files.get(path) {
            return Base::Known(item.clone());
        }
        let has_changed =
            |it: &Metadata| self.shown_at.may_precede(Stamp::of(it).changed, Moment::now());
        let is_lost = match found {
            Some((metadata, item)) => item.kind() != Kind::Folder && has_changed(metadata),
            // Either the session has renamed its copy, or someone has deleted the original. Only
            // the second changes the real folder above it.
            None => {
                let mut above = path.ancestors().filter_map(|it| real.metadata(it).ok()?);
                layer.is_copied_file(path) && above.next().is_none_or(|it| has_changed(&it))
            }
        };
        if is_lost { Base::Lost } else { Base::Known(found.map(|(_, item)| item.clone())) }
    }

    /// Reads the followed files that have changed. They are read as the session sees them, since an
    /// overlay goes on showing the old version of a file that a process has open.
    pub(super) fn read_updates(&mut self, real: &Folder, view: &Folder) -> Updates {
        let held = self.files.values().flat_map(|(_, item)| item);
        let mut bytes: usize = held.map(|item| item.bytes().len()).sum();
        let mut updates = Vec::new();
        let wanted = std::mem::take(&mut self.wanted);
        for path in self.files.keys().chain(&wanted) {
            let known = self.files.get(path);
            let Ok(metadata) = real.metadata(path) else { continue };
            let stamp = metadata.as_ref().map_or(Stamp::ABSENT, Stamp::settled);
            if known.map_or(bytes > MAX_BYTES, |(known, _)| known.is_still(stamp)) {
                continue;
            }
            let read = |folder| Item::read(folder, path).map(|it| it.map(|(_, item)| item));
            let (Ok(shown), Ok(current)) = (read(view), read(real)) else { continue };
            let is_current = is_alike(shown.as_ref(), current.as_ref());
            bytes += shown.as_ref().map_or(0, |item| item.bytes().len());
            updates
                .push((path.clone(), (if is_current { stamp } else { Stamp::default() }, shown)));
        }
        updates
    }

    pub(super) fn advance(&mut self, updates: Updates, shown_at: Option<Moment>) {
        self.files.extend(updates);
        self.shown_at = shown_at.unwrap_or(self.shown_at);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_save_is_noticed_on_either_side_of_a_step_of_the_clock() {
        let second = |number: i64| number * 1_000_000_000;
        let began = Moment { nanoseconds: second(10_000), instant: Instant::now() };
        let ten_seconds_on = |clock| Moment {
            nanoseconds: second(clock),
            instant: began.instant + Duration::from_secs(10),
        };
        for (clock, changed, is_noticed) in [
            (10_010, 10_005, true),
            (10_010, 9_999, false),
            (10_010, 20_000, false),
            (5_000, 10_005, true),
            (5_000, 4_995, true),
            (5_000, 7_000, false),
            (20_000, 19_995, true),
        ] {
            let noticed = began.may_precede(second(changed), ten_seconds_on(clock));
            assert_eq!(noticed, is_noticed, "changed at {changed}, with the clock at {clock}");
        }
    }
}
