//! A WebSocket that gives back the memory of a large message.
//!
//! tungstenite keeps a buffer as large as its largest message, which for a list of states is
//! megabytes. So after one, it is built anew, as soon as it holds no byte of a later message.

use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, Join, ReadHalf, Take, WriteHalf};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message, Utf8Bytes};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

/// The most that the Supervisor passes on in one message.
pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;
const READ_BUFFER_BYTES: usize = 16 << 10;
const LARGE_BYTES: usize = 128 << 10;

type Transport = MaybeTlsStream<TcpStream>;
/// `Take` counts the bytes that are read.
type Counted = Join<Take<ReadHalf<Transport>>, WriteHalf<Transport>>;

pub(crate) fn config() -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES))
}

pub(crate) struct Frames {
    stream: Option<WebSocketStream<Counted>>,
    /// A lower bound on the bytes that the returned messages took on the wire. When it equals the
    /// bytes read, tungstenite's buffer is empty.
    handed_out: u64,
    has_large_buffer: bool,
}

fn over(transport: Counted) -> Option<WebSocketStream<Counted>> {
    WebSocketStream::from_raw_socket(transport, Role::Client, Some(config())).now_or_never()
}

impl Frames {
    /// Wraps a connection. The server must have nothing more to send until it is asked, because any
    /// buffered bytes are lost.
    pub(crate) fn new(quiet: WebSocketStream<Transport>) -> Self {
        let (reader, writer) = tokio::io::split(quiet.into_inner());
        let stream = over(tokio::io::join(reader.take(u64::MAX), writer));
        Self { stream, handed_out: 0, has_large_buffer: false }
    }

    pub(crate) async fn send(&mut self, text: String) -> Result<(), Error> {
        self.stream.as_mut().ok_or(Error::AlreadyClosed)?.send(Message::text(text)).await
    }

    /// The next text message. This is cancel-safe: dropping the future loses no message.
    pub(crate) async fn next_text(&mut self) -> Result<Utf8Bytes, Error> {
        loop {
            let stream = self.stream.as_mut().ok_or(Error::AlreadyClosed)?;
            let message = stream.next().await.ok_or(Error::ConnectionClosed)??;
            let header = match message.len() {
                ..126 => 2,
                126..65_536 => 4,
                _ => 10,
            };
            self.handed_out += header + message.len() as u64;
            self.has_large_buffer |= message.len() > LARGE_BYTES;
            let is_drained = u64::MAX - stream.get_ref().reader().limit() == self.handed_out;
            match message {
                Message::Text(text) => {
                    if self.has_large_buffer && is_drained {
                        self.stream = self.stream.take().and_then(|old| over(old.into_inner()));
                        self.has_large_buffer = false;
                    }
                    return Ok(text);
                }
                Message::Close(_) => return Err(Error::ConnectionClosed),
                _ => {}
            }
        }
    }
}
