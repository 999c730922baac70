//! Sending authorized requests to Home Assistant, and blanking the secrets in its answers.

mod client;
mod rest;
mod subscription;
mod websocket;

pub(crate) use client::{CommandAnswer, GatedClient};
pub(crate) use rest::{RestForwarder, message_response};
pub(crate) use subscription::first_event;
pub(crate) use websocket::{WebSocketForwarder, error_message};
