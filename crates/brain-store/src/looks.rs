//! The count of brAIn's own camera looks.

use jiff::Timestamp;

use crate::columns::Time;
use crate::journal::DAY;
use crate::{Result, Store};

fn day_before(now: Timestamp) -> Timestamp {
    now.saturating_sub(DAY).unwrap_or(Timestamp::MIN)
}

impl Store {
    /// How many looks were taken in the last 24 hours. Looks dated in the future count too, in case
    /// the clock was set back.
    pub fn looks_used(&self, now: Timestamp) -> Result<u32> {
        Ok(self.looks_since(day_before(now))?.iter().map(|(_, count)| count).sum())
    }

    /// How many looks each camera has had since `since`.
    pub fn looks_since(&self, since: Timestamp) -> Result<Vec<(String, u32)>> {
        let mut select = self
            .database
            .prepare_cached("SELECT camera, count(*) FROM looks WHERE at > ? GROUP BY camera")?;
        Ok(select.query_map([Time(since)], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// Counts a look, and syncs it to the disk. Returns false, and counts nothing, if `limit` looks
    /// were already taken in the last 24 hours.
    #[doc(alias = "count_camera_frame")]
    pub fn count_look(&self, camera: &str, limit: u32, now: Timestamp) -> Result<bool> {
        let sql =
            "INSERT INTO looks SELECT ?1, ?2 WHERE (SELECT count(*) FROM looks WHERE at > ?3) < ?4";
        Ok(self.execute_synced(sql, (Time(now), camera, Time(day_before(now)), limit))? == 1)
    }
}
