//! Ways of reaching the lab: a wrong token, TLS, and a relay that makes it look like an older Core.

use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::Message;

use super::Lab;
use crate::cases::{Recorded, Sight};
use crate::support::folder;

#[rustfmt::skip]
const NEWER_COMMANDS: &[&str] = &[
    "config/device_registry/list_composite_splits", "config/floor_registry/list",
    "config/label_registry/list", "config/entity_registry/get_entries",
    "homeassistant/expose_entity/list", "script/config",
];

pub(super) fn check(lab: &Lab) {
    lab.live().env("HASS_TOKEN", "wrong").run(["audit"]).fails_with(&["refused the token"]);
    lab.live()
        .env("HASS_TOKEN", lab.field("user_token"))
        .run(["audit"])
        .fails_with(&["not an administrator"]);
    let direct = lab.live().args(["--protect", "lock.front_door"]);
    let audit = direct.run(["audit"]).out;
    assert!(audit.contains("Let in unlocks it"));
    let by_socket =
        direct.clone().env("HASS_SERVER", &format!("ws://{}/api/websocket", lab.address()));
    assert_eq!(by_socket.run(["audit"]).out, audit);

    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let authority = folder(&[("ca.pem", identity.cert.pem().as_bytes())]);
    let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    #[allow(deprecated, reason = "the same provider as the client")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let address = serve(lab, move |client, mut upstream| {
        let acceptor = acceptor.clone();
        async move {
            copy_bidirectional(&mut acceptor.accept(client).await.ok()?, &mut upstream)
                .await
                .ok()
                .map(drop)
        }
    });
    let secure = direct.env("HASS_SERVER", &format!("wss://{address}"));
    secure.run(["audit"]).fails_with(&["can't trust the server", "SSL_CERT_FILE"]);
    assert_eq!(
        secure
            .env("SSL_CERT_FILE", authority.path().join("ca.pem").to_str().unwrap())
            .run(["audit"])
            .out,
        audit
    );

    let mut recorded = Recorded::named("cottage").without_setup();
    recorded.cases.retain(|case| case["id"].as_str().unwrap().starts_with("script-"));
    recorded.check(
        &lab.live().env("HASS_SERVER", &serve(lab, as_older_core)),
        Sight::Partial,
        false,
    );
}

/// Hands each connection, with a new one to the lab, to `relay`. Returns the address to use.
fn serve<F>(lab: &Lab, relay: impl Fn(TcpStream, TcpStream) -> F + Send + 'static) -> String
where
    F: Future<Output = Option<()>> + Send + 'static,
{
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (address, upstream) =
        (listener.local_addr().unwrap().to_string(), lab.address().to_owned());
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(
            async {
                let listener = TcpListener::from_std(listener).unwrap();
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(relay(client, TcpStream::connect(&upstream).await.unwrap()));
                }
            },
        );
    });
    address
}

async fn as_older_core(mut client: TcpStream, mut upstream: TcpStream) -> Option<()> {
    let mut start = [0; 18];
    client.peek(&mut start).await.ok()?;
    if &start != b"GET /api/websocket" {
        return copy_bidirectional(&mut client, &mut upstream).await.ok().map(drop);
    }
    let mut client = tokio_tungstenite::accept_async(client).await.ok()?;
    let (mut upstream, _) =
        tokio_tungstenite::client_async("ws://127.0.0.1/api/websocket", upstream).await.ok()?;
    loop {
        tokio::select! {
            answer = upstream.next() => client.send(answer?.ok()?).await.ok()?,
            message = client.next() => {
                let mut command: Value = serde_json::from_str(message?.ok()?.to_text().ok()?).ok()?;
                if NEWER_COMMANDS.contains(&command["type"].as_str()?) {
                    command["type"] = json!("not/yet/invented");
                }
                upstream.send(Message::text(command.to_string())).await.ok()?;
            }
        }
    }
}
