//! An agent's end of a WebSocket.

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::limits;
use crate::stop::Stop;

const READ_BUFFER_BYTES: usize = 8 << 10;
/// The write buffer stays as large as the largest frame, so a long message goes in pieces.
const FRAME_BYTES: usize = 64 << 10;

/// Why a connection ends. A close frame holds 123 bytes.
pub(super) struct Closed(pub(super) CloseCode, pub(super) &'static str);

impl From<Error> for Closed {
    fn from(_: Error) -> Self {
        Self(CloseCode::Size, "A message was over 1 MiB, or broken.")
    }
}

pub(super) struct Client(WebSocketStream<TokioIo<Upgraded>>);

/// The answer that accepts a WebSocket, and the connection that follows it.
pub(super) fn accept(mut request: Request) -> Result<(Response, OnUpgrade), Stop> {
    let answer = create_response_with_body(&request, Body::empty)
        .map_err(|error| Stop::Refused(format!("This path is for a WebSocket: {error}.")))?;
    Ok((answer, hyper::upgrade::on(&mut request)))
}

impl Client {
    pub(super) async fn new(upgraded: Upgraded) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_frame_size(Some(limits::REQUEST_BYTES))
            .max_message_size(Some(limits::REQUEST_BYTES));
        Self(
            WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config))
                .await,
        )
    }

    /// Cancelling the wait loses no message.
    pub(super) async fn receive(&mut self) -> Result<Value, Closed> {
        loop {
            match self.0.next().await.transpose()? {
                Some(Message::Text(text)) => {
                    let too_many =
                        |_| Closed(CloseCode::Size, "A message held over 50,000 values.");
                    limits::weigh_values(&text).map_err(too_many)?;
                    let garbled =
                        |_| Closed(CloseCode::Invalid, "A message was not JSON, or too deep.");
                    return serde_json::from_str(&text).map_err(garbled);
                }
                Some(Message::Binary(_)) => {
                    return Err(Closed(
                        CloseCode::Unsupported,
                        "brAIn passes on no binary messages.",
                    ));
                }
                Some(Message::Close(_)) | None => return Err(Closed(CloseCode::Normal, "")),
                Some(_) => {}
            }
        }
    }

    pub(super) async fn say(&mut self, text: String) -> Result<(), Closed> {
        let sending = async {
            let (mut rest, mut kind) = (Bytes::from(text), Data::Text);
            while !rest.is_empty() {
                let piece = rest.split_to(rest.len().min(FRAME_BYTES));
                self.0
                    .send(Message::Frame(Frame::message(
                        piece,
                        OpCode::Data(kind),
                        rest.is_empty(),
                    )))
                    .await?;
                kind = Data::Continue;
            }
            Ok(())
        };
        let slow = Closed(CloseCode::Policy, "A message was not taken in ten seconds.");
        timeout(limits::PATIENCE, sending).await.unwrap_or(Err(slow))
    }

    pub(super) async fn close(mut self, Closed(code, reason): Closed) {
        // The first fails if the agent has closed it, and then the second sends the reply to that.
        self.0.close(Some(CloseFrame { code, reason: reason.into() })).await.ok();
        self.0.flush().await.ok();
    }
}
