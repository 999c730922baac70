//! An agent's end of a WebSocket.

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::response::Response;
use brain_haclient::ClientError;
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
use tokio_tungstenite::tungstenite::{self, Message};

use crate::base::{Rejection, limits};

const READ_BUFFER_BYTES: usize = 8 << 10;
/// The write buffer stays as large as the largest frame, so a long message goes in pieces.
const FRAME_BYTES: usize = 64 << 10;

/// Why a connection ends. A close frame holds 123 bytes of the message.
#[derive(Debug, thiserror::Error)]
pub(super) enum Closed {
    #[error("")]
    ByAgent,
    #[error("A message was over 1 MiB, or broken.")]
    Broken(#[from] tungstenite::Error),
    #[error("A message held over 50,000 values.")]
    TooManyValues(#[from] limits::TooManyValues),
    #[error("A message was not JSON, or too deep.")]
    NotJson(#[from] serde_json::Error),
    #[error("brAIn passes on no binary messages.")]
    Binary,
    #[error("A message was not taken in ten seconds.")]
    SlowReader,
    #[error("Sign in within ten seconds.")]
    SlowSignIn,
    #[error("The token was not accepted.")]
    BadToken,
    #[error("The token was revoked or has expired.")]
    TokenEnded,
    #[error("brAIn can't read its tokens.")]
    TokensUnreadable,
    #[error("This token has too many sockets open.")]
    TooManySockets,
    #[error("Home Assistant is not available. Connect again shortly.")]
    HouseDown(#[from] ClientError),
    #[error("brAIn failed to judge a command.")]
    Internal(#[from] tokio::task::JoinError),
}

impl Closed {
    fn code(&self) -> CloseCode {
        match self {
            Self::ByAgent => CloseCode::Normal,
            Self::Broken(_) | Self::TooManyValues(_) => CloseCode::Size,
            Self::NotJson(_) => CloseCode::Invalid,
            Self::Binary => CloseCode::Unsupported,
            Self::SlowReader | Self::SlowSignIn | Self::BadToken | Self::TokenEnded => {
                CloseCode::Policy
            }
            Self::TokensUnreadable | Self::TooManySockets | Self::HouseDown(_) => CloseCode::Again,
            Self::Internal(_) => CloseCode::Error,
        }
    }
}

/// The answer that accepts a WebSocket, and the connection that follows it.
pub(super) fn accept(mut request: Request) -> Result<(Response, OnUpgrade), Rejection> {
    let answer = create_response_with_body(&request, Body::empty)
        .map_err(|error| Rejection::NotAWebSocket(error.into()))?;
    Ok((answer, hyper::upgrade::on(&mut request)))
}

pub(super) struct AgentSocket(WebSocketStream<TokioIo<Upgraded>>);

impl AgentSocket {
    pub(super) async fn new(upgraded: Upgraded) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_frame_size(Some(limits::REQUEST_BYTES))
            .max_message_size(Some(limits::REQUEST_BYTES));
        let stream = TokioIo::new(upgraded);
        Self(WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await)
    }

    /// Cancelling the wait loses no message.
    pub(super) async fn receive(&mut self) -> Result<Value, Closed> {
        loop {
            match self.0.next().await.transpose()? {
                Some(Message::Text(text)) => {
                    limits::memory_for_values(&text)?;
                    return Ok(serde_json::from_str(&text)?);
                }
                Some(Message::Binary(_)) => return Err(Closed::Binary),
                Some(Message::Close(_)) | None => return Err(Closed::ByAgent),
                Some(_) => {}
            }
        }
    }

    pub(super) async fn send(&mut self, text: String) -> Result<(), Closed> {
        let sending = async {
            let mut rest = Bytes::from(text);
            let mut kind = Data::Text;
            while !rest.is_empty() {
                let piece = rest.split_to(rest.len().min(FRAME_BYTES));
                let frame = Frame::message(piece, OpCode::Data(kind), rest.is_empty());
                self.0.send(Message::Frame(frame)).await?;
                kind = Data::Continue;
            }
            Ok(())
        };
        timeout(limits::IO_TIMEOUT, sending).await.unwrap_or(Err(Closed::SlowReader))
    }

    pub(super) async fn close(mut self, why: Closed) {
        let frame = CloseFrame { code: why.code(), reason: why.to_string().into() };
        // If the agent closed it first, closing fails, and the flush sends the reply to its frame.
        self.0.close(Some(frame)).await.ok();
        self.0.flush().await.ok();
    }
}
