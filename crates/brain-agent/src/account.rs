//! Signing Claude Code in, with its own `auth` commands.

use serde::{Deserialize, Serialize};

use crate::confine::Plan;
use crate::{Result, Site};

/// The owner is sent only to these domains, since a session can write Claude Code's home.
const SIGN_IN_DOMAINS: [&str; 3] = ["claude.ai", "claude.com", "anthropic.com"];

/// What Claude Code presents to the model's service. It may have expired or been revoked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    /// It has none.
    None,
    /// An API key.
    Key,
    /// An account that was signed in to.
    Account,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    logged_in: bool,
    api_key_source: Option<String>,
}

impl Credential {
    /// Reads what `claude auth status` prints.
    pub fn read(output: &[u8]) -> Option<Self> {
        Some(match serde_json::from_slice(output).ok()? {
            Status { logged_in: false, .. } => Self::None,
            Status { api_key_source: Some(_), .. } => Self::Key,
            Status { .. } => Self::Account,
        })
    }
}

/// The plan for `claude auth` with this `verb`, which sees only Claude Code's home.
pub fn auth_plan(site: &Site, verb: &str) -> Result<Plan> {
    let claude = site.claude()?;
    let arguments = ["--setting-sources", "", "auth", verb].map(Into::into).into();
    Ok(site.plan(&claude, &site.make_home()?).with_arguments(arguments))
}

/// The link in a line that `claude auth login` prints, if it leads to Anthropic.
pub fn sign_in_link(line: &str) -> Option<&str> {
    let link = line.split_whitespace().find(|word| word.starts_with("https://"))?;
    let (host, _) = link.strip_prefix("https://")?.split_once('/')?;
    let is_plain = host.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '.');
    let is_within = |domain: &&str| host == *domain || host.ends_with(&format!(".{domain}"));
    (is_plain && SIGN_IN_DOMAINS.iter().any(is_within)).then_some(link)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_link_to_anthropic_is_taken() {
        let link = "https://platform.claude.com/oauth/authorize?a=b&c=d";
        assert_eq!(sign_in_link(&format!("If it didn't open, visit: {link}")), Some(link));
        for other in [
            "https://notclaude.ai/oauth",
            "https://claude.ai.example/oauth",
            "https://example\\.claude.ai/oauth",
            "http://claude.ai/oauth",
        ] {
            assert_eq!(sign_in_link(other), None);
        }
    }
}
