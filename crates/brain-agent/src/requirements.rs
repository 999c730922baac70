//! What Claude Code needs of the machine, and which version of it brAIn is tested with.

use crate::{Result, error};

/// The version of Claude Code that the tests run and the add-on holds.
pub const TESTED_VERSION: &str = "2.1.358";

/// Claude Code dies of an illegal instruction, and says nothing, on an x86 processor without SSE4.2.
pub(crate) fn check_processor() -> Result<()> {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    // Only x86 has this line. Arm calls its list "Features".
    match info.lines().find(|line| line.starts_with("flags")) {
        Some(flags) if !flags.split_whitespace().any(|flag| flag == "sse4_2") => Err(error(
            "Claude Code needs a processor with SSE4.2, which this one lacks. If this is a virtual \
             machine, set its CPU type to host, then shut it down and start it again",
        )),
        _ => Ok(()),
    }
}
