//! The owner's sign-ins to the panel. Only digests are kept.

use jiff::{SignedDuration, Timestamp};
use rusqlite::OptionalExtension;

use crate::columns::Time;
use crate::journal::DAY;
use crate::tokens::digest;
use crate::{Result, Store, random_id};

const LINK_LIFETIME: SignedDuration = SignedDuration::from_mins(10);
const BROWSER_DAYS: i32 = 30;

/// Makes a code that was just used good for another browser. Only the demo may, which guards nothing.
pub fn renew_sign_in(store: &Store, code: &str, now: Timestamp) -> Result<()> {
    let until = Time(now.saturating_add(DAY * BROWSER_DAYS).unwrap_or(now));
    let sql = "INSERT INTO sign_ins VALUES (?, NULL, ?)";
    Ok(store.database.execute(sql, (digest(code), until)).map(drop)?)
}

impl Store {
    fn add_sign_in(
        &self,
        key: Option<&str>,
        now: Timestamp,
        time: SignedDuration,
    ) -> Result<String> {
        let secret = random_id()?;
        let until = Time(now.saturating_add(time).unwrap_or(now));
        self.database.execute("DELETE FROM sign_ins WHERE expires <= ?", [Time(now)])?;
        self.database.execute(
            "INSERT INTO sign_ins VALUES (?, ?, ?)",
            (digest(&secret), key.map(digest), until),
        )?;
        Ok(secret)
    }

    /// A code that signs one browser in, within ten minutes.
    pub fn create_sign_in(&self, now: Timestamp) -> Result<String> {
        self.add_sign_in(None, now, LINK_LIFETIME)
    }

    /// Uses a code up, and returns a cookie and a key that work together for thirty days.
    pub fn redeem_sign_in(&self, code: &str, now: Timestamp) -> Result<Option<(String, String)>> {
        let sql = "DELETE FROM sign_ins WHERE digest = ? AND key IS NULL AND expires > ?";
        if self.database.execute(sql, (digest(code), Time(now)))? == 0 {
            return Ok(None);
        }
        let key = random_id()?;
        Ok(Some((self.add_sign_in(Some(&key), now, DAY * BROWSER_DAYS)?, key)))
    }

    /// Whether this cookie is a signed-in browser's, and `key`, if it is given, is its key.
    pub fn is_signed_in(&self, cookie: &str, key: Option<&str>, now: Timestamp) -> Result<bool> {
        let sql =
            "SELECT 1 FROM sign_ins WHERE digest = ? AND key = ifnull(?, key) AND expires > ?";
        let given = (digest(cookie), key.map(digest), Time(now));
        Ok(self.database.prepare_cached(sql)?.query_row(given, |_| Ok(())).optional()?.is_some())
    }

    /// Signs every browser out, and ends every link.
    pub fn end_sign_ins(&self) -> Result<()> {
        Ok(self.database.execute("DELETE FROM sign_ins", []).map(drop)?)
    }
}
