//! Reads a running Home Assistant into an [`Inventory`](brain_policy::Inventory), and sends it what
//! the gate has permitted.
//!
//! ```no_run
//! # async fn read() -> Result<(), brain_haclient::ClientError> {
//! use brain_haclient::{Client, Server};
//!
//! let server = Server::new("http://homeassistant.local:8123", "an admin's token")?;
//! let inventory = Client::connect(&server).await?.read_house(None).await?;
//! let house = brain_policy::House::new(inventory);
//! # Ok(())
//! # }
//! ```

mod error;
mod frames;
mod house;
#[doc(hidden)]
pub mod internal;
mod relay;
mod rest;
mod server;
mod socket;
mod supervisor;

pub use error::ClientError;
pub use relay::Relay;
pub use server::Server;
pub use socket::Socket;
pub use supervisor::Supervisor;

use crate::rest::Rest;

/// A signed-in connection to Home Assistant.
pub struct Client {
    socket: Socket,
    rest: Rest,
}

impl Client {
    /// Connects and signs in.
    pub async fn connect(server: &Server) -> Result<Self, ClientError> {
        let tls = server.tls()?;
        Ok(Self {
            socket: Socket::connect(server, tls.clone()).await?,
            rest: Rest::new(server, tls),
        })
    }
}
