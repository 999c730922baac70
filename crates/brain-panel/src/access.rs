//! Who gets in. Under ingress, an administrator whom the Supervisor names; otherwise a browser that
//! has used a one-time link. An agent's token means nothing here.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{Query, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, LOCATION, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use brain_store::internal::renew_sign_in;
use cookie::{Cookie, SameSite};
use jiff::Timestamp;
use serde::Deserialize;

use crate::assets::{self, Refusal};
use crate::error::ApiError;
use crate::{Panel, PanelState};

const SUPERVISOR: IpAddr = IpAddr::V4(Ipv4Addr::new(172, 30, 32, 2));
const COOKIE_NAME: &str = "brain_owner";
const COOKIE_LIFETIME: cookie::time::Duration = cookie::time::Duration::days(30);
/// Every API call must carry this header, which another site can't make a browser send. Outside
/// ingress its value is a secret too, because a browser sends the cookie to every port of the host.
const KEY_HEADER: &str = "x-brain-key";
/// Bounds the queries that one request can cause.
const MAX_COOKIES_TRIED: usize = 20;
const ADMINISTRATOR_CACHE_TIME: Duration = Duration::from_secs(10);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; frame-src 'self'; frame-ancestors 'self'; base-uri 'none'; form-action \
    'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// Who is asking, as cards and edits name them.
#[derive(Clone)]
pub(crate) struct Person(pub(crate) String);

/// A cache of the users whom Home Assistant confirmed as administrators: name and time, by user id.
#[derive(Default)]
pub(crate) struct Administrators(Mutex<HashMap<String, (String, Instant)>>);

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

impl Panel {
    async fn administrator(&self, headers: &HeaderMap) -> Result<Person, Refusal> {
        let id = header(headers, "x-remote-user-id").ok_or(Refusal::NotAdministrator)?;
        let known = || self.administrators.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((name, _)) =
            known().get(id).filter(|(_, at)| at.elapsed() < ADMINISTRATOR_CACHE_TIME)
        {
            return Ok(Person(name.clone()));
        }
        let name = self.owner.administrator(id).await.map_err(|_| Refusal::Unchecked)?;
        let name = name.ok_or(Refusal::NotAdministrator)?;
        known().insert(id.into(), (name.clone(), Instant::now()));
        Ok(Person(name))
    }

    /// Admits a request for a page. A browser's navigation can't carry [`KEY_HEADER`].
    pub(crate) async fn admit_page_request(&self, headers: &HeaderMap) -> Result<Person, Refusal> {
        self.identify(headers, None).await
    }

    /// Admits a call of the API, which must come from the panel's own page.
    pub(crate) async fn admit_api_call(&self, headers: &HeaderMap) -> Result<Person, Refusal> {
        let key = header(headers, KEY_HEADER).ok_or(Refusal::SignedOut)?;
        if header(headers, "sec-fetch-site").is_some_and(|site| site != "same-origin") {
            return Err(Refusal::SignedOut);
        }
        self.identify(headers, Some(key.to_owned())).await
    }

    async fn identify(&self, headers: &HeaderMap, key: Option<String>) -> Result<Person, Refusal> {
        if self.owner.standing().is_addon {
            return self.administrator(headers).await;
        }
        let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
        let cookies: Vec<_> = lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .filter(|cookie| cookie.name().starts_with(COOKIE_NAME))
            .map(|cookie| cookie.value().to_owned())
            .collect();
        let is_known = self.with_store(move |store| {
            let works = |cookie: &String| {
                store.is_signed_in(cookie, key.as_deref(), Timestamp::now()).unwrap_or(false)
            };
            Ok(cookies.iter().take(MAX_COOKIES_TRIED).any(works))
        });
        if is_known.await.unwrap_or(false) {
            Ok(Person("the owner".into()))
        } else {
            Err(Refusal::SignedOut)
        }
    }
}

pub(crate) async fn check_peer_and_add_headers(
    State(panel): PanelState,
    request: Request,
    next: Next,
) -> Response {
    let peer = request.extensions().get::<SocketAddr>().map(|peer| peer.ip().to_canonical());
    let mut response = if panel.owner.standing().is_addon && peer != Some(SUPERVISOR) {
        (StatusCode::FORBIDDEN, "Open brAIn from Home Assistant's sidebar.").into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in [
        (CONTENT_SECURITY_POLICY.as_str(), POLICY),
        (CACHE_CONTROL.as_str(), "no-store"),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cross-origin-resource-policy", "same-origin"),
    ] {
        if let Ok(entry) = response.headers_mut().try_entry(name) {
            entry.or_insert(HeaderValue::from_static(value));
        }
    }
    response
}

pub(crate) async fn admit_to_pages(
    State(panel): PanelState,
    request: Request,
    next: Next,
) -> Response {
    let (head, body) = request.into_parts();
    match panel.admit_page_request(&head.headers).await {
        Ok(_) => next.run(Request::from_parts(head, body)).await,
        Err(refusal) => assets::refused(refusal),
    }
}

pub(crate) async fn admit_to_api(
    State(panel): PanelState,
    request: Request,
    next: Next,
) -> Response {
    let (mut head, body) = request.into_parts();
    match panel.admit_api_call(&head.headers).await {
        Ok(person) => {
            head.extensions.insert(person);
            next.run(Request::from_parts(head, body)).await
        }
        Err(refusal) => ApiError::NotAdmitted(refusal).into_response(),
    }
}

#[derive(Deserialize)]
pub(crate) struct SignInQuery {
    #[serde(default)]
    code: String,
}

pub(crate) async fn sign_in(
    State(panel): PanelState,
    Query(link): Query<SignInQuery>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let is_demo = panel.owner.standing().is_demo;
    let redeeming = panel.with_store(move |store| {
        let redeemed = store.redeem_sign_in(&link.code, Timestamp::now())?;
        if is_demo && redeemed.is_some() {
            renew_sign_in(store, &link.code, Timestamp::now())?;
        }
        Ok(redeemed)
    });
    let Some((secret, key)) = redeeming.await? else {
        return Ok(assets::refused(Refusal::UsedLink));
    };
    // The cookie's name has the port in it, so that two panels on one host don't share a cookie.
    let port =
        header(&headers, "host").and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());

    let name = format!("{COOKIE_NAME}_{}", port.unwrap_or_default());
    let cookie = Cookie::build((name, secret))
        .max_age(COOKIE_LIFETIME)
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(header(&headers, "x-forwarded-proto") == Some("https"))
        .to_string();
    Ok((StatusCode::SEE_OTHER, [(SET_COOKIE, cookie), (LOCATION, format!("./#key={key}"))])
        .into_response())
}
