//! What can go wrong in talking to Home Assistant.

/// Why Home Assistant could not be read. No message holds the token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The address is not a URL of a kind that brAIn can use.
    #[error("`{0}` is not an address like http://homeassistant.local:8123")]
    Address(String),
    /// Nothing answered, or the connection broke.
    #[error(
        "can't reach Home Assistant at {server}: {cause}. Check the address, and that it is running"
    )]
    #[non_exhaustive]
    Unreachable {
        /// The address of the server.
        server: String,
        /// The error from the connection.
        cause: String,
    },
    /// The server's certificate, or the TLS handshake, was not accepted.
    #[error(
        "can't trust the server at {server}: {cause}. For a certificate authority of your own, \
         name its file in SSL_CERT_FILE"
    )]
    #[non_exhaustive]
    Certificate {
        /// The address of the server.
        server: String,
        /// The error from the TLS handshake.
        cause: String,
    },
    /// Something answered, but not as Home Assistant does.
    #[error("the server at {server} does not answer as Home Assistant does: {cause}")]
    #[non_exhaustive]
    NotHomeAssistant {
        /// The address of the server.
        server: String,
        /// How the answer differed from Home Assistant's.
        cause: String,
    },
    /// Home Assistant refused the token.
    #[error("Home Assistant refused the token. Make a long-lived one under Profile → Security")]
    WrongToken,
    /// The token is not an administrator's.
    #[error(
        "the token is not an administrator's, and only an administrator can read scripts and \
         automations"
    )]
    NotAdmin,
    /// Home Assistant has not finished starting, or is in recovery mode.
    #[error(
        "Home Assistant is {0}, so its entities are not all there. Try again once it is running \
         normally"
    )]
    NotRunning(String),
    /// A permit for one of the two APIs was given to the other.
    #[error("the request is not one for this API")]
    WrongApi,
    /// A command that brAIn can't do without failed.
    #[error("Home Assistant answered `{command}` with an error: {message}")]
    #[non_exhaustive]
    Command {
        /// The command's type.
        command: String,
        /// Home Assistant's message.
        message: String,
    },
    /// A stream of pictures was asked for in the add-on, where it can't be passed on.
    #[error(
        "the Supervisor can't pass a stream of pictures on. Ask for single ones, from \
         /api/camera_proxy or /api/image_proxy"
    )]
    EndlessAnswer,
}
