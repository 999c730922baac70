//! Cutting an outside agent off.

use brain_store::StoreError;

use crate::approvals::Approvals;
use crate::base::{TokenId, Tokens};

#[derive(Debug, thiserror::Error)]
#[error("the token is refused until brAIn restarts, but that could not be stored: {0}")]
pub(crate) struct RevokeError(#[from] StoreError);

/// Ends a token, its connections and its cards. It waits while another program holds the database,
/// so it must not run on the thread that serves requests.
pub(crate) fn revoke_token(
    tokens: &Tokens,
    approvals: &Approvals,
    id: TokenId,
) -> Result<(), RevokeError> {
    let stored = tokens.revoke(id);
    approvals.end_lapsed();
    Ok(stored?)
}
