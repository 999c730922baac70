//! One request to a model's server.

use http_body_util::{BodyExt, Full, Limited};
use hyper::Request;
use hyper::body::Bytes;
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;

use crate::{Result, error};

const MAX_ANSWER_BYTES: usize = 1 << 20;

fn tls_config_for(url: &str) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    if url.starts_with("https") {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    #[allow(
        deprecated,
        reason = "ring lacks only post-quantum key exchange, and builds in seconds"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let builder =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    Ok(builder.map_err(error)?.with_root_certificates(roots).with_no_client_auth())
}

pub(super) async fn post(
    url: &str,
    headers: impl Iterator<Item = (&'static str, String)>,
    body: &Value,
) -> Result<Value> {
    let failed = |cause: &(dyn std::error::Error + 'static)| {
        let root = std::iter::successors(Some(cause), |cause| cause.source()).last();
        error(format!("{url}: {}", root.unwrap_or(cause)))
    };
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(tls_config_for(url)?)
        .https_or_http()
        .enable_http1()
        .build();
    let start = Request::post(url).header("content-type", "application/json");
    let request = headers.fold(start, |request, (name, value)| request.header(name, value));
    let request =
        request.body(Full::<Bytes>::from(body.to_string())).map_err(|cause| failed(&cause))?;
    let answer = Client::builder(TokioExecutor::new()).build(connector).request(request).await;
    let (head, body) = answer.map_err(|cause| failed(&cause))?.into_parts();
    let bytes = Limited::new(body, MAX_ANSWER_BYTES)
        .collect()
        .await
        .map_err(|cause| failed(&*cause))?
        .to_bytes();
    match serde_json::from_slice::<Value>(&bytes) {
        Ok(answer) if head.status.is_success() => Ok(answer),
        Err(_) if head.status.is_success() => Err(error(format!("{url} did not answer in JSON"))),
        answer => {
            let answer = answer.unwrap_or_default();
            let said = answer.pointer("/error/message").and_then(Value::as_str).unwrap_or_default();
            Err(error(
                format!(
                    "{url} answered {} {}",
                    head.status,
                    said.chars().take(300).collect::<String>()
                )
                .trim_end(),
            ))
        }
    }
}
