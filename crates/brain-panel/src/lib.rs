//! The owner's pages. They hold no policy and never speak to Home Assistant: all goes through the
//! daemon's [`Owner`].
//!
//! This crate is a part of the `brain` program, which it starts again for the terminal.

mod access;
mod api;
mod assets;
mod error;
mod markdown;
mod terminal;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::State;
use axum::http::StatusCode;

use axum::routing::{any, get};
use axum::{Json, Router, middleware};
use brain_daemon::Owner;
use brain_policy::Gate;
use brain_store::{Store, StoreError, random_id};
use jiff::Timestamp;
use tokio::net::TcpListener;

use crate::access::Administrators;
use crate::error::{ApiError, MessageBody};
use crate::terminal::Terminal;

/// The store's key for the panel's address. The value is null if a sign-in link can't open the
/// panel.
const ADDRESS_KEY: &str = "panel";

struct Panel {
    owner: Owner,
    /// A connection apart from the daemon's, so that a long search of the journal delays no agent.
    store: Arc<Mutex<Store>>,
    administrators: Administrators,
    terminal: Terminal,
}

type PanelState = State<Arc<Panel>>;

impl Panel {
    /// The gate on the house as it is now.
    async fn gate(&self) -> Result<Gate, ApiError> {
        self.owner.gate().await.map_err(ApiError::Daemon)
    }

    /// Runs `work` on a blocking thread, with the panel's connection to the store.
    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ApiError> {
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
    store.keep(ADDRESS_KEY, &address.filter(|_| !owner.standing().is_addon)).ok();
    let terminal = Terminal::new(owner.state(), random_id()?);
    let store = Arc::new(store.into());
    let panel =
        Arc::new(Panel { owner, store, terminal, administrators: Administrators::default() });
    let routes = Router::new()
        .route("/", get(assets::page))
        .route("/terminal/{key}/", get(terminal::relay))
        .route("/terminal/{key}/{route}", any(terminal::relay))
        .route_layer(middleware::from_fn_with_state(panel.clone(), access::admit_to_pages))
        .nest(
            "/api",
            api::routes()
                .route_layer(middleware::from_fn_with_state(panel.clone(), access::admit_to_api)),
        )
        .route("/assets/{name}", get(assets::file))
        .route("/sign-in", get(access::sign_in))
        .layer(middleware::from_fn_with_state(panel.clone(), access::check_peer_and_add_headers))
        .route("/health", get(health))
        .route("/alive", get(async || StatusCode::OK))
        .with_state(panel);
    Ok(async move {
        if let Some(listener) = listener {
            brain_daemon::listen(listener, routes).await;
        }
    })
}

/// A link that signs one browser in, within ten minutes. `None` if the daemon that last used
/// `store` has no panel, or has it behind Home Assistant's ingress.
pub fn sign_in_link(store: &Store) -> Result<Option<String>, StoreError> {
    let Some(mut address) = store.kept::<Option<SocketAddr>>(ADDRESS_KEY)?.flatten() else {
        return Ok(None);
    };
    if address.ip().is_unspecified() {
        match address {
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
    }
    Ok(Some(format!("http://{address}/sign-in?code={}", store.create_sign_in(Timestamp::now())?)))
}

/// Whether the daemon is ready. Anyone may ask, so the answer says nothing about the house.
async fn health(State(panel): PanelState) -> (StatusCode, Json<MessageBody>) {
    let (status, message) = match panel.owner.standing().house_trouble {
        None => (StatusCode::OK, "Ready."),
        Some(_) => (StatusCode::SERVICE_UNAVAILABLE, "Waiting for Home Assistant."),
    };
    (status, Json(MessageBody { message: message.into() }))
}
