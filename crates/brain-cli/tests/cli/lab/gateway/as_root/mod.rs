//! The real Claude Code, a scripted model and the real Home Assistant, in a network namespace that
//! has only loopback. Each test borrows a lab, and has a daemon and a state folder of its own.

/// Makes two tests of each scene, with the switch on: on this machine's kernel, and as on Home
/// Assistant OS, which has no Landlock or fanotify.
macro_rules! on_both_kernels {
    ($($scene:ident),* $(,)?) => {
        mod with_landlock {
            $(#[test] fn $scene() { super::$scene(&mut super::Stage::switched_on()); })*
        }
        mod like_haos {
            $(#[test] fn $scene() { super::$scene(&mut super::Stage::like_haos()); })*
        }
    };
}

mod chat;
mod drafts;
mod errands;
mod files;
mod fixes;
mod judge;
mod judge_trials;
mod panel;
mod replay;
mod sandbox;
mod stage;
mod terminal;
mod unwatched;
mod voice;
