//! Agents' tokens. Only a digest of each is kept.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::columns::{EnumName, Json, Time};
use crate::{Result, Store, StoreError};

const PREFIX: &str = "brain_";
const MAX_NAME: usize = 40;
const SELECT: &str =
    "SELECT id, name, mode, created, expires, revoked, limits, last_used FROM tokens";

/// What a token may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// Only read.
    Read,
    /// Every change shows a card.
    Ask,
    /// Act within the floors and the house rules.
    Act,
    /// Pass on voice requests and tasks. This mode is only for brAIn's Home Assistant integration.
    Integration,
}

/// What a token is limited to, besides its mode.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TokenLimits {
    /// The entity ids and patterns in its scope. With neither these nor areas, it has the whole house.
    pub only: Vec<String>,
    /// The areas in its scope, each by its id or its name.
    pub areas: Vec<String>,
    /// How many changes it may make, such as `30/minute`.
    pub rate: Option<String>,
}

/// What is known of a token, which is not the token itself.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Token {
    /// The token's id, which is never reused.
    pub id: i64,
    /// The agent's name, which cards and the journal show.
    pub name: String,
    /// What it may do.
    pub mode: Mode,
    /// When it was made.
    pub created: Timestamp,
    /// When it stops working.
    pub expires: Option<Timestamp>,
    /// When it was revoked.
    pub revoked: Option<Timestamp>,
    /// Its scope and its rate.
    #[serde(flatten)]
    pub limits: TokenLimits,
    /// When it was last used, to the minute.
    pub last_used: Option<Timestamp>,
}

impl Token {
    /// Whether the token is neither revoked nor expired at `now`.
    pub fn works_at(&self, now: Timestamp) -> bool {
        self.revoked.is_none() && self.expires.is_none_or(|end| now < end)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let time =
            |column| Ok::<_, rusqlite::Error>(row.get::<_, Option<Time>>(column)?.map(|at| at.0));
        Ok(Self {
            id: row.get(0)?,
            name: row.get(1)?,
            mode: row.get::<_, EnumName<_>>(2)?.0,
            created: row.get::<_, Time>(3)?.0,
            expires: time(4)?,
            revoked: time(5)?,
            limits: row.get::<_, Json<_>>(6)?.0,
            last_used: time(7)?,
        })
    }
}

/// 160 random bits, in hexadecimal.
pub fn random_id() -> Result<String> {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).map_err(|error| {
        StoreError::Invalid(format!("the system gave no random bytes: {error}"))
    })?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A token is too random to be guessed from its digest, so it needs no salt and no slow hash.
pub(crate) fn digest(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

fn check_name(name: &str) -> Result<()> {
    let fits = |letter: char| letter.is_alphanumeric() || " -_.".contains(letter);
    let is_name =
        name.chars().all(fits) && name.contains(char::is_alphabetic) && name.trim() == name;
    if is_name && name.chars().count() <= MAX_NAME {
        Ok(())
    } else {
        Err(StoreError::Invalid(format!(
            "a token's name has a letter in it, and up to {MAX_NAME} letters, digits, spaces, \
             dots, dashes and underscores, such as `ha-mcp`"
        )))
    }
}

impl TokenLimits {
    pub(crate) fn check(&self, mode: Mode) -> Result<()> {
        let invalid = |why: String| Err(StoreError::Invalid(why));
        if mode == Mode::Integration && *self != Self::default() {
            return invalid("the integration's token takes no scope and no rate".into());
        }
        let is_pattern = |text: &&String| text.contains(['.', '*']) && !text.contains([' ', ',']);
        if let Some(text) = self.only.iter().find(|text| !is_pattern(text)) {
            return invalid(format!(
                "`{text}` is not an entity id or a pattern. Write one like light.hall or light.*"
            ));
        }
        if self.areas.iter().any(|area| area.trim().is_empty()) {
            return invalid("a room in the scope has no name".into());
        }
        Ok(())
    }
}

impl Store {
    /// Makes a token, and returns it. It can't be shown again.
    pub fn create_token(
        &mut self,
        name: &str,
        mode: Mode,
        now: Timestamp,
        expires: Option<Timestamp>,
    ) -> Result<String> {
        self.create_limited_token(name, mode, &TokenLimits::default(), now, expires)
    }

    /// As [`Self::create_token`], with limits that hold from its first use.
    pub fn create_limited_token(
        &mut self,
        name: &str,
        mode: Mode,
        limits: &TokenLimits,
        now: Timestamp,
        expires: Option<Timestamp>,
    ) -> Result<String> {
        check_name(name)?;
        limits.check(mode)?;
        let secret = format!("{PREFIX}{}", random_id()?);
        let made = self.database.execute(
            "INSERT INTO tokens (name, mode, digest, created, expires, limits)
             SELECT ?1, ?2, ?3, ?4, ?5, ?6
             WHERE NOT EXISTS (SELECT 1 FROM tokens WHERE name = ?1 COLLATE NOCASE
                               AND revoked IS NULL AND (expires IS NULL OR expires > ?4))",
            (name, EnumName(mode), digest(&secret), Time(now), expires.map(Time), Json(limits)),
        )?;
        match made {
            0 => Err(StoreError::Invalid(format!(
                "there is already a token named `{name}`. Choose another name, or revoke that one \
                 first"
            ))),
            _ => Ok(secret),
        }
    }

    /// Every token there has been, oldest first.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        let mut select = self.database.prepare_cached(&format!("{SELECT} ORDER BY id"))?;
        Ok(select.query_map([], Token::from_row)?.collect::<Result<_, _>>()?)
    }

    /// Looks a token up by its secret, even if it is revoked or expired.
    pub fn token(&self, secret: &str) -> Result<Option<Token>> {
        let mut select = self.database.prepare_cached(&format!("{SELECT} WHERE digest = ?"))?;
        Ok(select.query_row([digest(secret)], Token::from_row).optional()?)
    }

    /// Replaces a token's limits.
    pub fn set_token_limits(&self, id: i64, limits: &TokenLimits) -> Result<()> {
        let token = self.tokens()?.into_iter().find(|token| token.id == id);
        let token = token.ok_or_else(|| StoreError::Invalid(format!("there is no token {id}")))?;
        limits.check(token.mode)?;
        self.database.execute("UPDATE tokens SET limits = ? WHERE id = ?", (Json(limits), id))?;
        Ok(())
    }

    /// Records that a token is in use.
    pub fn note_token_use(&self, id: i64, now: Timestamp) -> Result<()> {
        self.database.execute("UPDATE tokens SET last_used = ? WHERE id = ?", (Time(now), id))?;
        Ok(())
    }

    /// Ends a token for good.
    pub fn revoke_token(&self, id: i64, now: Timestamp) -> Result<()> {
        let sql = "UPDATE tokens SET revoked = ? WHERE id = ? AND revoked IS NULL";
        self.database.execute(sql, (Time(now), id))?;
        Ok(())
    }
}
