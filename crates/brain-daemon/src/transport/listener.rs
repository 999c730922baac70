//! Accepting connections, and dropping those that stall.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;

use crate::base::limits;

const HEAD_BYTES: usize = 64 << 10;

/// Serves `routes` for good. Each request has its peer's `SocketAddr` as an extension.
pub async fn listen(listener: TcpListener, routes: Router) {
    let free_slots = Arc::new(Semaphore::new(limits::CONNECTIONS));
    while let Ok(slot) = free_slots.clone().acquire_owned().await {
        let Ok((stream, peer)) = listener.accept().await else {
            // File descriptors have most likely run out, until some connection ends.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(limits::IO_TIMEOUT));
        let routes = TowerToHyperService::new(routes.clone());
        let service = service_fn(move |mut request: hyper::Request<Incoming>| {
            request.extensions_mut().insert(peer);
            routes.call(request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(limits::IDLE_TIMEOUT)
            .max_buf_size(HEAD_BYTES)
            .serve_connection(TokioIo::new(Box::pin(stream)), service)
            .with_upgrades();
        tokio::spawn(async move {
            connection.await.ok();
            drop(slot);
        });
    }
}
