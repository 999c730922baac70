//! A client's registration (RFC 7591).
//!
//! Anyone may register, so nothing is stored: a client's id is its name and its redirect URIs,
//! encoded. It needs no signature, since forging an id gains nothing over asking for one, and an id
//! with another redirect URI is another client.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde_json::{Value, json};

use super::address::RedirectUri;
use super::error::OAuthError;

const MAX_NAME_LETTERS: usize = 24;
const MAX_ID_BYTES: usize = 2 << 10;

pub(super) struct Client {
    /// What it calls itself, in ASCII letters, digits and single spaces.
    pub(super) name: String,
    redirect_uris: Vec<RedirectUri>,
}

#[derive(Deserialize)]
struct Metadata {
    client_name: Option<String>,
    redirect_uris: Vec<String>,
}

/// A stranger writes the name, so it keeps nothing that could be markup, hide text or end a quotation.
fn plain_name(given: &str) -> String {
    let words = given.split(|letter: char| !letter.is_ascii_alphanumeric());
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    name.truncate(MAX_NAME_LETTERS);
    if name.is_empty() { "agent".into() } else { name.trim_end().into() }
}

impl Client {
    /// Answers a registration. Every client is a public one, whatever it asks for.
    pub(super) fn register(body: &[u8]) -> Result<Value, OAuthError> {
        let metadata: Metadata = serde_json::from_slice(body).map_err(|_| {
            OAuthError::InvalidClientMetadata("it must be JSON, with a list of redirect_uris")
        })?;
        // Some clients list a scheme of their own beside an address that will do.
        let uris = metadata.redirect_uris.iter().filter(|uri| RedirectUri::parse(uri).is_some());
        let uris: Vec<_> = uris.map(String::as_str).collect();
        if uris.is_empty() {
            return Err(OAuthError::InvalidRedirectUri(
                "it must be https, or http on localhost, with no user name and no fragment",
            ));
        }
        let name = plain_name(&metadata.client_name.unwrap_or_default());
        let id = BASE64_URL_SAFE_NO_PAD.encode(format!("{name}\n{}", uris.join("\n")));
        if id.len() > MAX_ID_BYTES {
            return Err(OAuthError::InvalidClientMetadata("it has too many redirect_uris"));
        }
        Ok(json!({
            "client_id": id,
            "client_name": name,
            "redirect_uris": uris,
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        }))
    }

    /// An id may have been written by hand, so it is checked as a registration is.
    pub(super) fn from_id(id: &str) -> Option<Self> {
        if id.len() > MAX_ID_BYTES {
            return None;
        }
        let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(id).ok()?).ok()?;
        let (name, uris) = text.split_once('\n')?;
        let redirect_uris = uris.split('\n').map(RedirectUri::parse).collect::<Option<_>>()?;
        Some(Self { name: plain_name(name), redirect_uris })
    }

    /// The redirect URI that a request asks for, if it is registered. The only one may be left out.
    pub(super) fn redirect_uri(&self, asked: Option<&str>) -> Option<RedirectUri> {
        match (asked, self.redirect_uris.as_slice()) {
            (None, [only]) => Some(only.clone()),
            (None, _) => None,
            (Some(asked), registered) => RedirectUri::parse(asked)
                .filter(|asked| registered.iter().any(|uri| uri.allows(asked))),
        }
    }
}
