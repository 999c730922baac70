//! OAuth's endpoints. None of them takes a token, and each answers 404 while OAuth is off.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Extension, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::address::PublicUrl;
use super::client::Client;
use super::error::OAuthError;
use super::flood::Source;
use super::pages;
use super::request::{AuthorizationRequest, Proof};
use super::server::OAuthServer;
use crate::base::limits;
use crate::forward::message_response;

pub(super) const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const AUTHORIZE: &str = "/oauth/authorize";
const WAIT: &str = "/oauth/wait";
const REGISTER: &str = "/oauth/register";
const TOKEN: &str = "/oauth/token";
const REVOKE: &str = "/oauth/revoke";
const COOKIE_NAME: &str = "brain_sign_in";
const BODY_BYTES: usize = 16 << 10;

type ServerState = State<Arc<OAuthServer>>;

pub(in crate::transport) fn routes<S: Clone + Send + Sync + 'static>(
    server: Arc<OAuthServer>,
) -> Router<S> {
    Router::new()
        .route(RESOURCE_METADATA, get(resource_metadata))
        .route(&format!("{RESOURCE_METADATA}/mcp"), get(resource_metadata))
        .route("/.well-known/oauth-authorization-server", get(server_metadata))
        // Clients try other documents too, and go on to the next only after a 404.
        .route("/.well-known/{*other}", any(no_such_document))
        .route(REGISTER, post(register))
        .route(AUTHORIZE, get(authorize))
        .route(&format!("{WAIT}/{{card}}"), get(wait))
        .route(TOKEN, post(token))
        .route(REVOKE, post(revoke))
        .route_layer(from_fn_with_state(server.clone(), admit))
        .with_state(server)
}

/// Hands the public URL to each endpoint, and keeps their answers out of caches.
async fn admit(
    State(server): ServerState,
    mut request: Request,
    next: Next,
) -> Result<impl IntoResponse, OAuthError> {
    request.extensions_mut().insert(server.public_url()?);
    server.check_origin(request.headers())?;
    Ok(([(CACHE_CONTROL, "no-store")], next.run(request).await))
}

fn json_response(body: &Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

async fn read_body(body: Body) -> Result<Bytes, OAuthError> {
    let read = timeout(limits::IO_TIMEOUT, to_bytes(body, BODY_BYTES)).await;
    let error = OAuthError::InvalidRequest("its body is over 16 KiB, or came too slowly");
    read.ok().and_then(Result::ok).ok_or(error)
}

async fn read_form<T: DeserializeOwned>(body: Body) -> Result<T, OAuthError> {
    serde_urlencoded::from_bytes(&read_body(body).await?).map_err(|_| {
        OAuthError::InvalidRequest("it must be a form that gives each parameter it needs, once")
    })
}

/// RFC 9728.
async fn resource_metadata(Extension(url): Extension<PublicUrl>) -> Response {
    json_response(&json!({
        "resource": url.resource(),
        "resource_name": "brAIn",
        "authorization_servers": [url.as_str()],
        "bearer_methods_supported": ["header"],
    }))
}

/// RFC 8414.
async fn server_metadata(Extension(url): Extension<PublicUrl>) -> Response {
    json_response(&json!({
        "issuer": url.as_str(),
        "authorization_endpoint": format!("{url}{AUTHORIZE}"),
        "token_endpoint": format!("{url}{TOKEN}"),
        "registration_endpoint": format!("{url}{REGISTER}"),
        "revocation_endpoint": format!("{url}{REVOKE}"),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": true,
    }))
}

async fn no_such_document() -> Response {
    message_response(StatusCode::NOT_FOUND, "brAIn has no such document.")
}

async fn register(body: Body) -> Result<impl IntoResponse, OAuthError> {
    let client = Client::register(&read_body(body).await?)?;
    Ok((StatusCode::CREATED, json_response(&client)))
}

async fn authorize(
    State(server): ServerState,
    Extension(url): Extension<PublicUrl>,
    head: Parts,
) -> Response {
    begin(&server, url, &head).await.unwrap_or_else(pages::failure)
}

/// Raises the card, and sends the browser to a page that can be loaded again without raising another.
async fn begin(server: &OAuthServer, url: PublicUrl, head: &Parts) -> Result<Response, OAuthError> {
    // A picture or a frame in another site's page comes with no `Origin`.
    if head.headers.get("sec-fetch-dest").is_some_and(|kind| kind != "document") {
        return Err(OAuthError::ForeignOrigin);
    }
    let request = AuthorizationRequest::parse(head.uri.query().unwrap_or_default(), url.clone())?;
    let (card, secret) = server.attempts.begin(request, Source::of(head)).await?;
    // The secret is in a cookie, so that a stranger can't send the owner a link to their own attempt.
    // Each attempt has a path of its own, so that one browser can have several.
    let path = format!("{WAIT}/{card}");
    let secure = if url.as_str().starts_with("https:") { "; Secure" } else { "" };
    let cookie = format!(
        "{COOKIE_NAME}={secret}; Path={path}; Max-Age=3600; HttpOnly; SameSite=Lax{secure}"
    );
    Ok(([(SET_COOKIE, cookie)], Redirect::to(&path)).into_response())
}

async fn wait(State(server): ServerState, headers: HeaderMap) -> Response {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    let secret = cookies.find_map(|it| it.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('='));
    let secret = secret.unwrap_or_default().to_owned();
    server.attempts.progress(&secret).await.map_or_else(pages::failure, pages::show)
}

#[derive(Deserialize)]
struct TokenForm {
    grant_type: String,
    client_id: Option<String>,
    resource: Option<String>,
    code: Option<String>,
    code_verifier: Option<String>,
    redirect_uri: Option<String>,
    refresh_token: Option<String>,
}

async fn token(
    State(server): ServerState,
    Extension(url): Extension<PublicUrl>,
    body: Body,
) -> Result<Response, OAuthError> {
    let form: TokenForm = read_form(body).await?;
    let client_id = &form.client_id.ok_or(OAuthError::InvalidRequest("it has no client_id"))?;
    if form.resource.is_some_and(|resource| !url.is_resource(&resource)) {
        return Err(OAuthError::InvalidTarget);
    }
    let issued = match form.grant_type.as_str() {
        "authorization_code" => {
            let missing = OAuthError::InvalidRequest("it needs a code and a code_verifier");
            let (code, verifier) = &form.code.zip(form.code_verifier).ok_or(missing)?;
            let proof = Proof { client_id, redirect_uri: form.redirect_uri.as_deref(), verifier };
            server.attempts.redeem(code, &proof, &server.issuer).await?
        }
        "refresh_token" => {
            let missing = OAuthError::InvalidRequest("it has no refresh_token");
            server.issuer.refresh(&form.refresh_token.ok_or(missing)?, client_id, &url).await?
        }
        _ => return Err(OAuthError::UnsupportedGrantType),
    };
    Ok(json_response(&issued.to_json()))
}

#[derive(Deserialize)]
struct RevokeForm {
    token: String,
}

async fn revoke(State(server): ServerState, body: Body) -> Result<(), OAuthError> {
    let form: RevokeForm = read_form(body).await?;
    server.issuer.sign_out(&form.token).await
}
