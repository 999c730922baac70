//! The faults of the model's service, in words for the owner.

use brain_agent::internal::ServiceFault;

/// What has happened, as a clause.
pub(super) fn cause_of(fault: ServiceFault) -> String {
    match fault {
        ServiceFault::NoSignIn => "Claude Code is not signed in".into(),
        ServiceFault::SignInRefused => {
            "Claude's service does not accept the sign-in or the API key".into()
        }
        ServiceFault::Limited => "Claude's service says that a usage limit is reached".into(),
        ServiceFault::Overloaded => "Claude's service is overloaded".into(),
        ServiceFault::Broken(status) => format!("Claude's service answers with error {status}"),
        ServiceFault::Unreachable => "Claude's service can't be reached".into(),
    }
}

/// What the owner can do about it, without a final full stop.
pub(super) fn remedy_for(fault: ServiceFault) -> &'static str {
    match fault {
        ServiceFault::NoSignIn => "Sign in from the panel",
        ServiceFault::SignInRefused => {
            "Sign in again from the panel, or correct the key in the settings"
        }
        ServiceFault::Limited => "Try again later, or check the limits of your Claude account",
        ServiceFault::Overloaded | ServiceFault::Broken(_) => {
            "Try again in a few minutes. status.claude.com lists outages"
        }
        ServiceFault::Unreachable => "Check the internet connection of brAIn's machine",
    }
}

pub(super) fn needs_sign_in(fault: ServiceFault) -> bool {
    matches!(fault, ServiceFault::NoSignIn | ServiceFault::SignInRefused)
}
