//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

pub use crate::action::administration::{Administration, administration};
pub use crate::blank::{
    BLANK, SecretValues, is_blanked, narrowed_like, shows_area, without_hidden_names,
};
pub use crate::gate::drafts::{
    Concern, FileContents, large_deletion, note_draft, only_commits, reads_config_folder,
    receives_moved_content,
};
pub use crate::gate::follow_ups::{FollowUp, follow_ups_in_words};
pub use crate::gate::forms::{Form, FormStep};
pub use crate::gate::judge_trials::{Grade, Trial, TrialsError, judge_identity};
pub use crate::gate::kinds::{is_reload, kinds_of_change, may_be_granted};
pub use crate::gate::local_request::{LocalRequest, admit_local};
pub use crate::gate::pause::{
    PAUSED, PAUSED_ALONE, note_pause, note_pause_for_surprise, why_paused,
};
pub use crate::gate::permit::{admit_if_quick, changes_only_scenes};
pub use crate::gate::pipeline::{
    Approver, approver, as_dry_run, call_data, call_service_command, forbid_looks, is_keep_alive,
    is_stand_in, is_unattended, may_write, names_no_entity, note_judge_failure, refused_unjudged,
    restorable_entities, service_called, sets_a_state, spoken_after_partial_success, step_name,
    verdict_name, with_unknown_house,
};
pub use crate::gate::protection::{CoveredEntities, covered_entities};
pub use crate::gate::rate::{Rate, RateError};
pub use crate::gate::resends::{can_be_deferred, fingerprint, is_rest, supersedes};
pub use crate::gate::suggestion::{rule_examples, with_own_words};
pub use crate::gate::trust::trust_for_step;
pub use crate::gate::trust::trust_to_offer;
pub use crate::gate::updates::{
    Difference, EntityReading, difference, outlasts_registry_changes, updated_house,
};
pub use crate::gate::warnings::{SettingsPart, settings_warnings};
pub use crate::inventory::impact::{Impact, impact_of_event, impact_of_state_change};
pub use crate::json::list;
pub use crate::paths::{CREDENTIAL_FOLDERS, RECORDER_DATABASE, SECRETS_FILE, is_never_committed};
pub use crate::plain::{Known, Plain, named, on_one_line};
pub use crate::references::{
    Dashboard, Fate, Missing, References, Referent, Source, User, entities_that_start, has_action,
};
pub use crate::rules::RuleExample;
pub use crate::surprise::{
    CAUSE_EVENTS, Correlation, Evidence, HouseNews, PastState, Prediction, Surprise, Watch,
    correlations, entities_for_history,
};
