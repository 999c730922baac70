//! Where Home Assistant is, and how to sign in.

use std::fmt;
use std::sync::Arc;

use hyper::Uri;
use rustls::{ClientConfig, RootCertStore};

use crate::ClientError;

/// An address and a token.
#[derive(Clone)]
pub struct Server {
    /// The base URL, without a slash at the end.
    pub(crate) base: String,
    pub(crate) websocket: String,
    pub(crate) token: String,
    pub(crate) is_supervisor: bool,
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("base", &self.base).finish_non_exhaustive()
    }
}

impl Server {
    /// `address` may be `http`, `https`, `ws` or `wss`, with or without the API's path.
    pub fn new(address: &str, token: &str) -> Result<Self, ClientError> {
        let address = address.trim();
        let invalid =
            || ClientError::Address(address.rsplit('@').next().unwrap_or_default().into());
        let uri: Uri = if address.contains("://") {
            address.parse()
        } else {
            format!("http://{address}").parse()
        }
        .map_err(|_| invalid())?;
        let secure = match uri.scheme_str().map(str::to_ascii_lowercase).as_deref() {
            Some("http" | "ws") => "",
            Some("https" | "wss") => "s",
            _ => return Err(invalid()),
        };
        let host =
            uri.authority().filter(|host| !host.as_str().contains('@')).ok_or_else(invalid)?;
        let prefix = uri
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/websocket")
            .trim_end_matches("/api");
        Ok(Self {
            base: format!("http{secure}://{host}{prefix}"),
            websocket: format!("ws{secure}://{host}{prefix}/api/websocket"),
            token: token.trim().into(),
            is_supervisor: false,
        })
    }

    pub(crate) fn behind_supervisor(address: &str, token: &str) -> Self {
        Self {
            base: format!("{address}/core"),
            websocket: format!("{}/core/websocket", address.replacen("http", "ws", 1)),
            token: token.trim().into(),
            is_supervisor: true,
        }
    }

    /// The TCP port that Home Assistant is reached on.
    pub fn port(&self) -> u16 {
        let given = self.base.parse::<Uri>().ok().and_then(|uri| uri.port_u16());
        given.unwrap_or(if self.base.starts_with("https") { 443 } else { 80 })
    }

    /// Home Assistant's host and port, as `host:port`.
    pub fn address(&self) -> String {
        let uri = self.base.parse::<Uri>().unwrap_or_default();
        format!("{}:{}", uri.host().unwrap_or_default(), self.port())
    }

    pub(crate) fn tls(&self) -> Result<Arc<ClientConfig>, ClientError> {
        let mut roots = RootCertStore::empty();
        if self.base.starts_with("https") {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        #[allow(
            deprecated,
            reason = "ring lacks only post-quantum key exchange, and builds in seconds"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into());
        let builder = builder
            .with_safe_default_protocol_versions()
            .map_err(|error| self.untrusted(&error))?;
        Ok(builder.with_root_certificates(roots).with_no_client_auth().into())
    }

    pub(crate) fn unreachable(&self, cause: &dyn fmt::Display) -> ClientError {
        ClientError::Unreachable { server: self.base.clone(), cause: cause.to_string() }
    }

    pub(crate) fn untrusted(&self, cause: &dyn fmt::Display) -> ClientError {
        ClientError::Certificate { server: self.base.clone(), cause: cause.to_string() }
    }

    pub(crate) fn not_home_assistant(&self, cause: &dyn fmt::Display) -> ClientError {
        ClientError::NotHomeAssistant { server: self.base.clone(), cause: cause.to_string() }
    }
}
