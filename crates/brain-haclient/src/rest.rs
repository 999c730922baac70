//! The REST API.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use hyper::{Method, Request, Response};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::ClientConfig;
use serde_json::Value;

use crate::frames::MAX_MESSAGE_BYTES;
use crate::socket::{ANSWER_TIMEOUT, CONNECT_TIMEOUT};
use crate::{ClientError, Server};

/// Shorter than the time after which Home Assistant or a proxy closes an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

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
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config((*tls).clone())
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let mut builder = Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
        Self { client: builder.build(connector), server: server.clone() }
    }

    pub(crate) async fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Response<Incoming>, ClientError> {
        let server = &self.server;
        // The Supervisor's proxy gives the event stream the type of the request, not of the answer.
        let is_event_stream = path.split('?').next() == Some("/api/stream");
        let content_type = if is_event_stream { "text/event-stream" } else { "application/json" };
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", server.base))
            .header(AUTHORIZATION, format!("Bearer {}", server.token))
            .header(ACCEPT, "application/json, text/event-stream, */*")
            .header(CONTENT_TYPE, content_type)
            .body(Full::from(body.map(|body| body.to_string()).unwrap_or_default()))
            .map_err(|error| server.unreachable(&error))?;
        self.client.request(request).await.map_err(|error| {
            match std::error::Error::source(&error) {
                Some(cause) => server.unreachable(&cause),
                None => server.unreachable(&error),
            }
        })
    }

    pub(crate) async fn json(
        &self,
        answer: Response<Incoming>,
    ) -> Result<Option<Value>, ClientError> {
        let body = Limited::new(answer.into_body(), MAX_MESSAGE_BYTES).collect().await;
        let body = body.map_err(|error| self.server.unreachable(&error))?.to_bytes();
        Ok(serde_json::from_slice(&body).ok())
    }

    /// The JSON answer to a request under `/api/`; `None` if Home Assistant turns it down.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Option<Value>, ClientError> {
        let server = &self.server;
        let exchange = async {
            let response = self.request(method, &format!("/api/{path}"), body).await?;
            let accepted = response.status().is_success();
            Ok(self.json(response).await?.filter(|_| accepted))
        };
        tokio::time::timeout(ANSWER_TIMEOUT, exchange)
            .await
            .map_err(|error| server.unreachable(&error))?
    }
}
