//! The real Claude Code, a scripted model and the real Home Assistant, in a network namespace that
//! has only loopback. Each test borrows a lab, and has a daemon and a state folder of its own.

mod chat;
mod drafts;
mod errands;
mod files;
mod fixes;
mod judge;
mod panel;
mod replay;
mod sandbox;
mod stage;
mod terminal;
mod unwatched;
mod voice;
