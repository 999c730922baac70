//! Guesses what an entity that is gone is called now.

use std::collections::BTreeMap;

use brain_policy::{Entity, House};

use crate::slug;

/// How similar an id must be to count as the successor, and by how much it must beat the next best.
const MIN_SIMILARITY: f64 = 0.6;
const MIN_LEAD: f64 = 0.1;

/// What `id` is probably called now. `renames` are those that were seen, from old id to new.
pub(crate) fn successor(
    house: &House,
    renames: &BTreeMap<String, String>,
    id: &str,
) -> Option<String> {
    let mut later =
        std::iter::successors(renames.get(id), |id| renames.get(*id)).take(renames.len());
    if let Some(renamed) = later.find(|id| house.entity(id).is_some()) {
        return Some(renamed.clone());
    }
    let (domain, old) = id.split_once('.')?;
    let likeness = |entity: &Entity| {
        let own = entity.entity_id.split_once('.').map_or("", |(_, own)| own);
        let was_called_so =
            [&entity.name, &entity.unique_id].into_iter().flatten().any(|it| slug(it) == old);
        // An id that only lacks the old one's last words is probably another entity: `freezer` is
        // not the successor of `freezer_light`.
        let lost = old.strip_prefix(own).is_some_and(|rest| rest.contains(char::is_alphabetic));
        if was_called_so {
            1.0
        } else if lost {
            0.0
        } else {
            strsim::sorensen_dice(old, own)
        }
    };
    let kin = house.entities().filter(|entity| entity.domain() == domain && !entity.disabled);
    let mut scored: Vec<_> = kin.map(|entity| (likeness(entity), &entity.entity_id)).collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    let (best, id) = scored.first()?;
    let next = scored.get(1).map_or(0.0, |it| it.0);
    (*best >= MIN_SIMILARITY && best - next >= MIN_LEAD).then(|| id.to_string())
}
