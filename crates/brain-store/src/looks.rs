//! The count of brAIn's own camera looks.

use jiff::Timestamp;

use crate::columns::Time;
use crate::journal::DAY;
use crate::{Result, Store};

fn day_before(now: Timestamp) -> Timestamp {
    now.saturating_sub(DAY).unwrap_or(Timestamp::MIN)
}

impl Store {
    /// How many were taken in the last 24 hours. Those from a clock that has been set back count too.
    pub fn looks_used(&self, now: Timestamp) -> Result<u32> {
        Ok(self.looks_since(day_before(now))?.iter().map(|(_, count)| count).sum())
    }

    /// How many each camera has had.
    pub fn looks_since(&self, since: Timestamp) -> Result<Vec<(String, u32)>> {
        let mut select = self
            .database
            .prepare_cached("SELECT camera, count(*) FROM looks WHERE at > ? GROUP BY camera")?;
        Ok(select.query_map([Time(since)], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// Counts one, unless `limit` have been used. It is on the disk when this returns true.
    #[doc(alias = "count_camera_frame")]
    pub fn count_look(&self, camera: &str, limit: u32, now: Timestamp) -> Result<bool> {
        let sql =
            "INSERT INTO looks SELECT ?1, ?2 WHERE (SELECT count(*) FROM looks WHERE at > ?3) < ?4";
        Ok(self.execute_synced(sql, (Time(now), camera, Time(day_before(now)), limit))? == 1)
    }
}
