//! The owner's pages. They hold no policy and never speak to Home Assistant: all goes through the
//! daemon's [`Owner`].
//!
//! This crate is a part of the `brain` program, which it starts again for the terminal.

mod access;
mod api;
mod assets;
mod markdown;
mod terminal;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router, middleware};
use brain_daemon::Owner;
use brain_store::{Store, StoreError, random_id};
use jiff::Timestamp;
use serde_json::json;
use tokio::net::TcpListener;

use crate::access::Administrators;
use crate::terminal::Terminal;

/// Where the running daemon's panel is, or null if it has none that a link can open.
const ADDRESS: &str = "panel";

/// Why a request failed, in words for the owner.
struct Failure(StatusCode, String);

impl<E: std::fmt::Display> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, cause.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "message": self.1 }))).into_response()
    }
}

struct Panel {
    owner: Owner,
    /// Its own connection, so that a long search of the journal holds up no agent.
    store: Arc<Mutex<Store>>,
    administrators: Administrators,
    terminal: Terminal,
}

type Shared = State<Arc<Panel>>;

impl Panel {
    async fn stored<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Failure> {
        let store = self.store.clone();
        let working = move || work(&mut store.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(tokio::task::spawn_blocking(working).await??)
    }
}

/// Serves the panel on `listener` for as long as the future runs. With none, only notes that there
/// is no panel.
pub fn serve(
    owner: Owner,
    listener: Option<TcpListener>,
) -> Result<impl Future<Output = ()>, StoreError> {
    let store = Store::open_existing(owner.state())?;
    let address = listener.as_ref().and_then(|listener| listener.local_addr().ok());
    // On a full disk this fails, and the panel must still be served.
    store.keep(ADDRESS, &address.filter(|_| !owner.standing().is_addon)).ok();
    let terminal = Terminal::new(owner.state(), random_id()?);
    let store = Arc::new(store.into());
    let panel =
        Arc::new(Panel { owner, store, terminal, administrators: Administrators::default() });
    let routes = Router::new()
        .route("/", get(assets::page))
        .route("/terminal/{key}/", get(terminal::relay))
        .route("/terminal/{key}/{route}", any(terminal::relay))
        .route_layer(middleware::from_fn_with_state(panel.clone(), access::for_pages))
        .nest(
            "/api",
            api::routes()
                .route_layer(middleware::from_fn_with_state(panel.clone(), access::for_api)),
        )
        .route("/assets/{name}", get(assets::file))
        .route("/sign-in", get(access::sign_in))
        .layer(middleware::from_fn_with_state(panel.clone(), access::for_all))
        .route("/health", get(health))
        .route("/alive", get(async || StatusCode::OK))
        .with_state(panel);
    Ok(async move {
        if let Some(listener) = listener {
            brain_daemon::listen(listener, routes).await;
        }
    })
}

/// A link that signs one browser in, within ten minutes. `None` if the daemon that last used `store`
/// has no panel, or has it behind Home Assistant's ingress.
pub fn sign_in_link(store: &Store) -> Result<Option<String>, StoreError> {
    let Some(mut address) = store.kept::<Option<SocketAddr>>(ADDRESS)?.flatten() else {
        return Ok(None);
    };
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    Ok(Some(format!("http://{address}/sign-in?code={}", store.create_sign_in(Timestamp::now())?)))
}

/// It takes no sign-in, so it tells nothing of the house.
async fn health(State(panel): Shared) -> Failure {
    match panel.owner.standing().house_trouble {
        None => Failure(StatusCode::OK, "Ready.".into()),
        Some(_) => Failure(StatusCode::SERVICE_UNAVAILABLE, "Waiting for Home Assistant.".into()),
    }
}
