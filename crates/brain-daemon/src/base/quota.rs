//! One principal's share of the daemon's memory and connections.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::limits;
use super::rejection::Rejection;

/// Each method takes a part of the quota, which is given back when the result is dropped.
pub(crate) struct Quota {
    memory: Arc<Semaphore>,
    sockets: Arc<Semaphore>,
    large_answers: Arc<Semaphore>,
    pictures: Arc<Semaphore>,
}

impl Default for Quota {
    fn default() -> Self {
        Self {
            memory: Semaphore::new(limits::MEMORY_PER_TOKEN).into(),
            sockets: Semaphore::new(limits::SOCKETS_PER_TOKEN).into(),
            large_answers: Semaphore::new(limits::LARGE_ANSWERS_PER_TOKEN).into(),
            pictures: Semaphore::new(limits::PICTURES_PER_TOKEN).into(),
        }
    }
}

impl Quota {
    /// Room for one open request that takes `extra_bytes` more than a small one.
    pub(crate) fn request(&self, extra_bytes: usize) -> Result<OwnedSemaphorePermit, Rejection> {
        self.memory(limits::MEMORY_PER_REQUEST + extra_bytes)
    }

    pub(crate) fn memory(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Rejection> {
        let bytes = bytes.try_into().unwrap_or(u32::MAX);
        self.memory.clone().try_acquire_many_owned(bytes).map_err(|_| Rejection::TooManyRequests)
    }

    pub(crate) fn socket(&self) -> Option<OwnedSemaphorePermit> {
        self.sockets.clone().try_acquire_owned().ok()
    }

    /// Waits until few enough pictures are being taken for this principal.
    pub(crate) async fn picture(&self) -> Option<OwnedSemaphorePermit> {
        self.pictures.clone().acquire_owned().await.ok()
    }

    /// Waits until few enough large answers are on their way to this principal.
    pub(crate) async fn large_answer(&self) -> Option<OwnedSemaphorePermit> {
        self.large_answers.clone().acquire_owned().await.ok()
    }
}
