//! An MCP client with no token, and the browser that it sends.

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Request};
use brain_store::Mode;
use http_body_util::BodyExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde_json::{Value, json};

use crate::internal::Access;
use crate::tests::harness::{Running, SETTINGS, Site};

pub(super) const URL: &str = "https://brain.example";
pub(super) const REDIRECT: &str = "https://agent.example/back";
/// The pair from RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

type Pairs<'a> = &'a [(&'a str, &'a str)];

pub(super) fn set_public_url(site: &Site, url: &str) {
    site.write("settings.yaml", &format!("{SETTINGS}public_url: {url}\n"));
}

pub(super) async fn start() -> (Site, Running, Visitor) {
    let site = Site::new();
    set_public_url(&site, URL);
    let daemon = site.start().await;
    let visitor = Visitor::registered(&daemon, "Butler").await;
    (site, daemon, visitor)
}

pub(super) fn access(mode: Mode) -> Access {
    Access { mode, only: Vec::new(), areas: Vec::new() }
}

/// `usual`, with `changes` in place of those of the same name. An empty value takes one out.
fn form(usual: Pairs<'_>, changes: Pairs<'_>) -> String {
    let kept = usual.iter().filter(|(key, _)| changes.iter().all(|(changed, _)| changed != key));
    let pairs: Vec<_> = kept.chain(changes).filter(|(_, value)| !value.is_empty()).collect();
    serde_urlencoded::to_string(pairs).unwrap()
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: String,
}

impl Answer {
    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// A text in its JSON, or nothing.
    pub(super) fn field(&self, name: &str) -> String {
        let json: Value = serde_json::from_str(&self.body).unwrap();
        json[name].as_str().unwrap_or_default().into()
    }

    /// The card of a sign-in that has just begun.
    pub(super) fn card(&self) -> i64 {
        self.header("location").rsplit('/').next().unwrap().parse().unwrap()
    }

    /// The code in the redirect to the client.
    pub(super) fn code(&self) -> String {
        let rest = self.header("location").strip_prefix(&format!("{REDIRECT}?code=")).unwrap();
        rest.strip_suffix("&iss=https%3A%2F%2Fbrain.example&state=s%261").unwrap().into()
    }
}

#[derive(Clone)]
pub(super) struct Visitor {
    pub(super) gateway: Router,
    pub(super) client_id: String,
    headers: Vec<(&'static str, String)>,
}

impl Visitor {
    pub(super) fn new(daemon: &Running) -> Self {
        let gateway = daemon.agent.gateway.clone();
        Self { gateway, client_id: String::new(), headers: Vec::new() }
    }

    pub(super) async fn registered(daemon: &Running, name: &str) -> Self {
        let visitor = Self::new(daemon);
        let answer = visitor.register(json!({"client_name": name, "redirect_uris": [REDIRECT]}));
        Self { client_id: answer.await.field("client_id"), ..visitor }
    }

    pub(super) fn with(&self, header: &'static str, value: &str) -> Self {
        let mut visitor = self.clone();
        visitor.headers.push((header, value.into()));
        visitor
    }

    pub(super) async fn send(&self, method: &str, path: &str, body: String) -> Answer {
        let mut request = Request::builder().method(method).uri(path).header("host", "127.0.0.1");
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let request = request.body(Body::from(body)).unwrap();
        let answer = TowerToHyperService::new(self.gateway.clone()).call(request).await;
        let (head, body) = answer.unwrap().into_parts();
        let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        Answer { status: head.status.as_u16(), headers: head.headers, body }
    }

    pub(super) async fn get(&self, path: &str) -> Answer {
        self.send("GET", path, String::new()).await
    }

    pub(super) async fn register(&self, metadata: Value) -> Answer {
        self.send("POST", "/oauth/register", metadata.to_string()).await
    }

    pub(super) async fn begin(&self, changes: Pairs<'_>) -> Answer {
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", REDIRECT),
            ("state", "s&1"),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("resource", "https://brain.example/mcp"),
        ];
        self.get(&format!("/oauth/authorize?{}", form(&usual, changes))).await
    }

    /// Loads the page that `begun` sent the browser to.
    pub(super) async fn look(&self, begun: &Answer) -> Answer {
        let cookie = begun.header("set-cookie").split(';').next().unwrap();
        self.with("cookie", &format!("other=1; {cookie}")).get(begun.header("location")).await
    }

    pub(super) async fn get_code(&self, daemon: &Running, mode: Mode) -> String {
        let begun = self.begin(&[]).await;
        daemon.owner.allow_sign_in(begun.card(), access(mode), "the owner").await.unwrap();
        self.look(&begun).await.code()
    }

    pub(super) async fn redeem(&self, code: &str, changes: Pairs<'_>) -> Answer {
        let usual = [
            ("grant_type", "authorization_code"),
            ("client_id", &self.client_id),
            ("redirect_uri", REDIRECT),
            ("code", code),
            ("code_verifier", VERIFIER),
        ];
        self.send("POST", "/oauth/token", form(&usual, changes)).await
    }

    pub(super) async fn sign_in(&self, daemon: &Running, mode: Mode) -> Answer {
        self.redeem(&self.get_code(daemon, mode).await, &[]).await
    }

    pub(super) async fn refresh(&self, issued: &Answer) -> Answer {
        let pairs = [
            ("grant_type", "refresh_token"),
            ("client_id", &self.client_id),
            ("refresh_token", &issued.field("refresh_token")),
        ];
        self.send("POST", "/oauth/token", form(&pairs, &[])).await
    }

    pub(super) fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub(super) async fn turn_on_lamp(&self) -> Answer {
        let arguments = json!({"service": "light.turn_on", "entity_ids": ["light.lamp"]});
        let params = json!({"name": "call_service", "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let client = self.with("accept", "application/json, text/event-stream");
        client.with("content-type", "application/json").send("POST", "/mcp", call.to_string()).await
    }

    /// The status of a tool call with the access token in `issued`.
    pub(super) async fn status_with(&self, issued: &Answer) -> u16 {
        self.bearing(&issued.field("access_token")).turn_on_lamp().await.status
    }
}
