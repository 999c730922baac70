//! A request to a model's server, which is sent again if the server is busy.

use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::header::RETRY_AFTER;
use hyper::{HeaderMap, Request, StatusCode};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{MAX_RETRIES, quoted};
use crate::{AgentError, error};

const MAX_ANSWER_BYTES: usize = 1 << 20;
/// A rate limit; a full queue in Ollama, or a model that llama.cpp is loading; and an overload.
const BUSY: [u16; 3] = [429, 503, 529];
/// It doubles with each retry, and is used only if the server names no time of its own.
const FIRST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
pub(super) enum HttpError {
    #[error("{url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("{url} did not answer in JSON")]
    NotJson { url: String },
    #[error("{url} answered {}", format!("{} {said}", .status.as_u16()).trim_end())]
    Status { url: String, status: StatusCode, said: String, retry_after: Option<Duration> },
}

impl From<HttpError> for AgentError {
    fn from(cause: HttpError) -> Self {
        error(cause)
    }
}

pub(super) struct Endpoint {
    url: String,
    pub(super) headers: Vec<(&'static str, String)>,
}

impl Endpoint {
    /// `route` on the server at `base`, which may be given with or without its `/v1`.
    pub(super) fn new(base: &str, route: &str) -> Self {
        let base = base.trim().trim_end_matches('/').trim_end_matches(route).trim_end_matches('/');
        let has_path = base.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
        Self {
            url: format!("{base}{}/{route}", if has_path { "" } else { "/v1" }),
            headers: vec![("content-type", "application/json".into())],
        }
    }

    /// It does not begin a pause that would outlast `deadline`, so that the error names the cause.
    pub(super) async fn post(&self, body: &Value, deadline: Instant) -> Result<Value, HttpError> {
        for retry in 0..MAX_RETRIES {
            let answer = self.post_once(body).await;
            let pause = match &answer {
                Err(HttpError::Status { status, retry_after, .. })
                    if BUSY.contains(&status.as_u16()) =>
                {
                    retry_after.unwrap_or(FIRST_PAUSE * 2_u32.pow(retry))
                }
                _ => return answer,
            };
            if pause >= deadline.saturating_duration_since(Instant::now()) {
                return answer;
            }
            sleep(pause).await;
        }
        self.post_once(body).await
    }

    async fn post_once(&self, body: &Value) -> Result<Value, HttpError> {
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(self.tls_config().map_err(|cause| self.unreachable(&cause))?)
            .https_or_http()
            .enable_http1()
            .build();
        let request = (self.headers.iter())
            .fold(Request::post(&self.url), |request, (name, value)| request.header(*name, value))
            .body(Full::<Bytes>::from(body.to_string()))
            .map_err(|cause| self.unreachable(&cause))?;
        let answer = Client::builder(TokioExecutor::new()).build(connector).request(request).await;
        let (head, body) = answer.map_err(|cause| self.unreachable(&cause))?.into_parts();
        let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await;
        let bytes = body.map_err(|cause| self.unreachable(&*cause))?.to_bytes();
        let answer = serde_json::from_slice::<Value>(&bytes);
        let url = self.url.clone();
        if head.status.is_success() {
            return answer.map_err(|_| HttpError::NotJson { url });
        }
        let answer = answer.unwrap_or_default();
        let said = answer.pointer("/error/message").and_then(Value::as_str);
        Err(HttpError::Status {
            url,
            status: head.status,
            said: quoted(said.or(head.status.canonical_reason()).unwrap_or_default()),
            retry_after: retry_after(&head.headers),
        })
    }

    fn tls_config(&self) -> Result<ClientConfig, rustls::Error> {
        let mut roots = RootCertStore::empty();
        if self.url.starts_with("https") {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        #[allow(
            deprecated,
            reason = "ring lacks only post-quantum key exchange, and builds in seconds"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?;
        Ok(builder.with_root_certificates(roots).with_no_client_auth())
    }

    fn unreachable(&self, cause: &(dyn std::error::Error + 'static)) -> HttpError {
        let root = std::iter::successors(Some(cause), |cause| cause.source()).last();
        HttpError::Unreachable { url: self.url.clone(), cause: root.unwrap_or(cause).to_string() }
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}
