//! The access and refresh tokens of agents that signed in by OAuth. Only digests are kept.
//!
//! Each such agent has an ordinary token, which holds its name, mode and limits, and whose own secret
//! nobody is given. So it is listed, limited and revoked like any other.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row};

use crate::columns::Time;
use crate::tokens::digest;
use crate::{Mode, Result, Store, TokenLimits, random_id};

const ACCESS_PREFIX: &str = "brain_access_";
const REFRESH_PREFIX: &str = "brain_refresh_";
const SELECT: &str =
    "SELECT token, client_id, resource, access_expires, refresh FROM oauth_secrets";

/// A token to be made for a client that the owner has let in.
pub struct NewOAuthToken<'a> {
    /// What cards and the journal call it.
    pub name: &'a str,
    /// What it may do.
    pub mode: Mode,
    /// Its scope.
    pub limits: &'a TokenLimits,
    /// When it is made.
    pub now: Timestamp,
    /// When it can no longer be used or refreshed.
    pub expires: Timestamp,
    /// The only client that may refresh it.
    pub client_id: &'a str,
    /// The only address at which it works.
    pub resource: &'a str,
}

/// What a client is handed.
#[derive(Clone)]
pub struct OAuthSecrets {
    /// The bearer token.
    pub access: String,
    /// When the bearer token stops working.
    pub access_expires: Timestamp,
    /// What gets the next secrets, once.
    pub refresh: String,
}

/// What a secret was issued for.
pub struct OAuthGrant {
    /// The id of its ordinary token.
    pub token: i64,
    /// The only client that may refresh it.
    pub client_id: String,
    /// The only address at which it works.
    pub resource: String,
    /// When the present access token stops working.
    pub access_expires: Timestamp,
    refresh: [u8; 32],
}

fn family_of(refresh: &str) -> [u8; 32] {
    digest(refresh.split_once('.').map_or("", |(family, _)| family))
}

impl OAuthSecrets {
    /// The first secrets of a new token.
    pub fn first(access_expires: Timestamp) -> Result<Self> {
        Self::after(&format!("{REFRESH_PREFIX}{}", random_id()?), access_expires)
    }

    /// The secrets that take the place of the refresh token `used`.
    pub fn after(used: &str, access_expires: Timestamp) -> Result<Self> {
        let family = used.split_once('.').map_or(used, |(family, _)| family);
        Ok(Self {
            access: format!("{ACCESS_PREFIX}{}", random_id()?),
            access_expires,
            refresh: format!("{family}.{}", random_id()?),
        })
    }

    /// Makes a token that has these secrets, and returns its id.
    pub fn create_token(&self, store: &mut Store, new: &NewOAuthToken<'_>) -> Result<i64> {
        // A `Transaction` would borrow the store, which making a token needs whole.
        store.database.execute_batch("BEGIN IMMEDIATE")?;
        let made = self.insert(store, new).and_then(|id| {
            store.database.execute_batch("COMMIT")?;
            Ok(id)
        });
        if made.is_err() {
            // This fails only if SQLite has rolled back already.
            store.database.execute_batch("ROLLBACK").ok();
        }
        made
    }

    fn insert(&self, store: &mut Store, new: &NewOAuthToken<'_>) -> Result<i64> {
        store.create_limited_token(new.name, new.mode, new.limits, new.now, Some(new.expires))?;
        let id = store.database.last_insert_rowid();
        store.database.execute(
            "INSERT INTO oauth_secrets VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                id,
                new.client_id,
                new.resource,
                family_of(&self.refresh),
                digest(&self.refresh),
                digest(&self.access),
                Time(self.access_expires),
            ),
        )?;
        Ok(id)
    }

    /// Makes these the only secrets of `token`.
    pub fn replace_those_of(&self, store: &Store, token: i64) -> Result<()> {
        store.database.execute(
            "UPDATE oauth_secrets SET refresh = ?, access = ?, access_expires = ? WHERE token = ?",
            (digest(&self.refresh), digest(&self.access), Time(self.access_expires), token),
        )?;
        Ok(())
    }
}

impl OAuthGrant {
    /// Whether `secret` has the form of an access token.
    pub fn is_access_token(secret: &str) -> bool {
        secret.starts_with(ACCESS_PREFIX)
    }

    /// Looks up an access token that has not been replaced, even if it has expired.
    pub fn of_access_token(store: &Store, secret: &str) -> Result<Option<Self>> {
        let mut select = store.database.prepare_cached(&format!("{SELECT} WHERE access = ?"))?;
        Ok(select.query_row([digest(secret)], Self::from_row).optional()?)
    }

    /// Looks up a refresh token, even one that has been used.
    pub fn of_refresh_token(store: &Store, secret: &str) -> Result<Option<Self>> {
        let mut select = store.database.prepare_cached(&format!("{SELECT} WHERE family = ?"))?;
        Ok(select.query_row([family_of(secret)], Self::from_row).optional()?)
    }

    /// Whether `secret` is the one refresh token that is yet to be used.
    pub fn is_unused(&self, secret: &str) -> bool {
        self.refresh == digest(secret)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            token: row.get(0)?,
            client_id: row.get(1)?,
            resource: row.get(2)?,
            access_expires: row.get::<_, Time>(3)?.0,
            refresh: row.get(4)?,
        })
    }
}
