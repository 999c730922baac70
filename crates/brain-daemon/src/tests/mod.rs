//! The whole daemon, in front of a fake Home Assistant and with paused time. These need neither root
//! nor the lab, and they put events in the orders that the lab can't be made to.

mod cards;
mod fake;
mod faults;
mod freshness;
mod grants;
mod harness;
mod late_yes;
mod oauth;
mod pause;
mod phone;
mod put_back;
mod references;
mod tokens;
mod tools;
mod words;
