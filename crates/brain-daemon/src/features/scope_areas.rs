//! Catching a slip in a token's scope while the owner can still mend it.

use brain_policy::House;

use crate::house::LiveHouse;

#[derive(Debug, thiserror::Error)]
#[error("the house has no area `{0}`. Give an area's name or its id")]
pub(crate) struct UnknownArea(String);

/// The id of each area, which stays the same when it is renamed. With no house, any name passes.
pub(crate) fn area_ids(
    names: Vec<String>,
    house: Option<&House>,
) -> Result<Vec<String>, UnknownArea> {
    let Some(house) = house else { return Ok(names) };
    let id_of = |name: String| {
        let wanted = name.trim().to_lowercase();
        let by_id = house.areas().iter().find(|it| it.id == wanted);
        let by_name = || house.areas().iter().find(|it| it.name.to_lowercase() == wanted);
        by_id.or_else(by_name).map(|area| area.id.clone()).ok_or(UnknownArea(name))
    };
    names.into_iter().map(id_of).collect()
}

/// As [`area_ids`], in the house as it is now.
pub(crate) async fn current_area_ids(
    names: Vec<String>,
    house: &LiveHouse,
) -> Result<Vec<String>, UnknownArea> {
    let view = house.fresh_view().await.ok();
    area_ids(names, view.as_ref().map(|view| view.gate.house()))
}
