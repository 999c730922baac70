//! `brain secret`, which lists the names in `secrets.yaml` and asks the owner for new values. Start
//! at [`Secrets`].

mod error;
mod file;
mod requests;

pub(crate) use error::SecretsFileError;
pub(crate) use file::secret_values;
pub(crate) use requests::Secrets;
