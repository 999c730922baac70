//! The forms that outside agents have open. A step names its form only by a random id, so this
//! remembers what each is for.

use std::collections::VecDeque;
use std::sync::Mutex;

use brain_policy::ApiRequest;
use brain_policy::internal::{Form, FormStep};
use serde_json::Value;

use crate::base::text::truncated;
use crate::base::{Principal, PrincipalId, lock};

/// The oldest is forgotten first. Its steps then ask one by one.
const MAX_FORMS: usize = 256;
const HANDLER_BYTES: usize = 100;

struct OpenForm {
    principal: PrincipalId,
    id: String,
    /// The id of a second try's form, by which the agent now knows this one.
    alias: Option<String>,
    form: Form,
    /// The integration or the config entry that it was opened for.
    handler: String,
}

#[derive(Default)]
pub(crate) struct OpenForms(Mutex<VecDeque<OpenForm>>);

impl OpenForms {
    /// The form that `request` fills in.
    pub(crate) fn of(&self, principal: &Principal, request: &ApiRequest) -> Option<Form> {
        let id = FormStep::of(request).filter(|step| !step.closes)?.id?;
        let forms = lock(&self.0);
        forms.iter().find(|it| it.principal == principal.id && it.id == id).map(|it| it.form)
    }

    /// The integration or the config entry whose form `request` fills in.
    pub(crate) fn handler_of(&self, principal: &Principal, request: &ApiRequest) -> Option<String> {
        let id = FormStep::of(request)?.id?;
        let forms = lock(&self.0);
        let form = forms.iter().find(|it| it.principal == principal.id && it.id == id)?;
        Some(form.handler.clone())
    }

    /// Takes note of a step that has succeeded with `answer`.
    pub(crate) fn note(&self, principal: &Principal, step: &FormStep<'_>, answer: &Value) {
        let before = step.id.and_then(|id| self.forget(principal, id));
        let Some(id) = Form::left_open(answer) else { return };
        let (form, alias, handler) = match (before, step.id) {
            (Some(before), _) => (before.form.after(step), before.alias, before.handler),
            (None, None) => (Form::opened_by(step), None, truncated(step.handler(), HANDLER_BYTES)),
            (None, Some(_)) => return,
        };
        let mut forms = lock(&self.0);
        if forms.len() >= MAX_FORMS {
            forms.pop_front();
        }
        forms.push_back(OpenForm { principal: principal.id, id: id.into(), alias, form, handler });
    }

    /// From now on, steps on the form `alias` go to the form `id`.
    pub(crate) fn redirect(&self, principal: &Principal, alias: &str, id: &str) {
        self.forget(principal, alias);
        let mut forms = lock(&self.0);
        if let Some(form) = forms.iter_mut().find(|it| it.principal == principal.id && it.id == id)
        {
            form.alias = Some(alias.into());
        }
    }

    /// `request`, on the form that it is meant for.
    pub(crate) fn redirected(&self, principal: &Principal, request: ApiRequest) -> ApiRequest {
        let moved = FormStep::of(&request).and_then(|step| {
            let alias = step.id?;
            let forms = lock(&self.0);
            let mut own = forms.iter().filter(|it| it.principal == principal.id);
            step.on_form(&own.find(|it| it.alias.as_deref() == Some(alias))?.id)
        });
        moved.unwrap_or(request)
    }

    fn forget(&self, principal: &Principal, id: &str) -> Option<OpenForm> {
        let mut forms = lock(&self.0);
        let place = forms.iter().position(|it| it.principal == principal.id && it.id == id)?;
        forms.remove(place)
    }
}
