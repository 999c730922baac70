//! The REST API, for the few things that the WebSocket API lacks.

use std::sync::Arc;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::{Method, Request};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::ClientConfig;
use serde_json::Value;

use crate::socket::{ANSWER_TIME, MAX_MESSAGE_BYTES};
use crate::{ClientError, Server};

pub(crate) struct Rest {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    server: Server,
}

/// Text from the house, made safe as one part of a path.
pub(crate) fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Rest {
    pub(crate) fn new(server: &Server, tls: Arc<ClientConfig>) -> Self {
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config((*tls).clone())
            .https_or_http()
            .enable_http1();
        Self {
            client: Client::builder(TokioExecutor::new()).build(connector.build()),
            server: server.clone(),
        }
    }

    /// The JSON answer to a request under `/api/`; `None` if Home Assistant turns it down.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Option<Value>, ClientError> {
        let server = &self.server;
        let request = Request::builder()
            .method(method)
            .uri(format!("{}/api/{path}", server.base))
            .header(AUTHORIZATION, format!("Bearer {}", server.token))
            .header(CONTENT_TYPE, "application/json")
            .body(Full::from(body.map(|body| body.to_string()).unwrap_or_default()))
            .map_err(|error| server.unreachable(&error))?;
        let exchange = async {
            let response =
                self.client.request(request).await.map_err(|error| server.unreachable(&error))?;
            let accepted = response.status().is_success();
            let body = Limited::new(response.into_body(), MAX_MESSAGE_BYTES).collect().await;
            let body = body.map_err(|error| server.unreachable(&error))?.to_bytes();
            Ok(serde_json::from_slice(&body).ok().filter(|_| accepted))
        };
        tokio::time::timeout(ANSWER_TIME, exchange)
            .await
            .map_err(|error| server.unreachable(&error))?
    }
}
