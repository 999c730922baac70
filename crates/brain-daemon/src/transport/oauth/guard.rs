//! What each request to `/mcp` meets first, whether or not OAuth is on.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use brain_store::internal::OAuthGrant;

use super::routes::RESOURCE_METADATA;
use super::server::OAuthServer;
use crate::base::Rejection;
use crate::transport::http::bearer_token;

/// Checks `Origin`, and tells a caller that is turned away where to sign in.
pub(in crate::transport) async fn guard_mcp(
    State(server): State<Arc<OAuthServer>>,
    mut request: Request,
    next: Next,
) -> Response {
    if let Err(error) = server.check_origin(request.headers()) {
        return error.into_response();
    }
    let has_token = bearer_token(request.headers()).is_ok();
    let mut response = match identify(&server, &mut request) {
        Ok(()) => next.run(request).await,
        Err(rejection) => rejection.into_response(),
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        let mut challenge = String::from(r#"Bearer realm="brAIn""#);
        if has_token {
            challenge += r#", error="invalid_token""#;
        }
        if let Ok(url) = server.public_url() {
            challenge += &format!(r#", resource_metadata="{url}{RESOURCE_METADATA}/mcp""#);
        }
        if let Ok(challenge) = HeaderValue::try_from(challenge) {
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
    }
    response
}

/// Puts an access token's principal among the request's extensions. Nothing else knows access tokens,
/// so they open no other route.
fn identify(server: &OAuthServer, request: &mut Request) -> Result<(), Rejection> {
    let secret = bearer_token(request.headers())?;
    if OAuthGrant::is_access_token(secret) {
        let url = server.public_url().map_err(|_| Rejection::UnknownToken)?;
        let principal = server.issuer.authenticate(secret, &url)?;
        request.extensions_mut().insert(principal);
    }
    Ok(())
}
