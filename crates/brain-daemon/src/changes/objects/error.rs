//! Why an object could not be read or written.

use brain_haclient::ClientError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ObjectError {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error("Home Assistant's answer can't be read: {0}")]
    Garbled(#[from] serde_json::Error),
    #[error("Home Assistant did not answer in time")]
    Silent(#[from] tokio::time::error::Elapsed),
    /// With Home Assistant's words.
    #[error("Home Assistant says: {0}")]
    Refused(String),
    #[error("Home Assistant does not have it any more")]
    Gone,
    #[error("it is still running, so its entry stays")]
    StillRunning,
    #[error("its options were not kept, since brAIn could not read the config folder")]
    OptionsNotKept,
    #[error("its form asks for something that was not kept")]
    UnknownForm,
    #[error("{0} can't be put back as {1}, since another has that now. Rename the other first")]
    Taken(String, String),
    #[error("Home Assistant took the change, and still shows other values")]
    StillDiffers,
}
