//! What the owner lets an agent that is signing in do.

use brain_policy::House;
use brain_store::internal::check_limits;
use brain_store::{Mode, StoreError, TokenLimits};
use serde::{Deserialize, Serialize};

use crate::approvals::CardError;
use crate::base::CardId;
use crate::features::{UnknownArea, area_ids};

/// The owner's answer to a sign-in's card.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Access {
    /// What the agent may do.
    pub mode: Mode,
    /// The entity ids and patterns in its scope. With neither these nor areas, it has the whole house.
    pub only: Vec<String>,
    /// The areas in its scope, each by its id or its name.
    pub areas: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AccessError {
    #[error("card {0} is not a waiting sign-in, and only such a card takes a mode")]
    NotASignIn(CardId),
    #[error("an agent's mode is read, ask or act")]
    Mode,
    #[error(transparent)]
    Limits(#[from] StoreError),
    #[error(transparent)]
    Area(#[from] UnknownArea),
    #[error(transparent)]
    Card(#[from] CardError),
}

impl Access {
    /// What a yes that picks nothing gives, such as a phone's.
    pub(super) fn reading() -> Self {
        Self { mode: Mode::Read, only: Vec::new(), areas: Vec::new() }
    }

    /// Catches a slip while the owner can still mend it. With no house, any area passes.
    pub(super) fn checked(mut self, house: Option<&House>) -> Result<Self, AccessError> {
        if !matches!(self.mode, Mode::Read | Mode::Ask | Mode::Act) {
            return Err(AccessError::Mode);
        }
        for pattern in &mut self.only {
            *pattern = pattern.trim().to_lowercase();
        }
        check_limits(&self.limits(), self.mode)?;
        self.areas = area_ids(self.areas, house)?;
        Ok(self)
    }

    pub(super) fn limits(&self) -> TokenLimits {
        let mut limits = TokenLimits::default();
        limits.only.clone_from(&self.only);
        limits.areas.clone_from(&self.areas);
        limits
    }

    /// What follows "It may", for the owner.
    pub(super) fn in_words(&self) -> String {
        let deed = match self.mode {
            Mode::Act => "read and act",
            Mode::Ask => "read, and ask for each change",
            _ => "only read",
        };
        let areas = self.areas.iter().map(|area| format!("the area {area}"));
        let scope: Vec<_> = self.only.iter().cloned().chain(areas).collect();
        if scope.is_empty() {
            return format!("{deed}, in the whole house");
        }
        format!("{deed}, within {}", scope.join(", "))
    }
}
