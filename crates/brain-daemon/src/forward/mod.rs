//! Sending authorized requests to Home Assistant, and blanking the secrets in its answers.

mod client;
mod deferred;
mod exchange;
mod rest;
mod subscription;
mod websocket;

pub(crate) use client::{Clearance, CommandAnswer, GatedClient, Progress, Wait, quota_for};
pub(crate) use rest::{RestForwarder, message_response};
pub(crate) use subscription::first_event;
pub(crate) use websocket::{WebSocketForwarder, error_message};
