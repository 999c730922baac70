//! Reading the value that the owner gives on a secret's card.

use std::io::{self, Write};
use std::os::fd::AsFd;

use brain_store::Card;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::termios::{LocalFlags, SetArg, Termios, tcgetattr, tcsetattr};

/// How often the prompt looks whether its card was answered elsewhere, in milliseconds.
const POLL_INTERVAL_MS: u8 = 200;

/// The name of the secret whose value a card asks for.
pub(crate) fn secret_name(card: &Card) -> Option<&str> {
    card.asked.request.get("secret")?.as_str()
}

/// Keeps the terminal from showing what is typed, until it is dropped. Both changes discard unread
/// input, so that half a value does not go on to the shell.
struct EchoOff(Termios);

impl EchoOff {
    fn new() -> io::Result<Self> {
        let usual = tcgetattr(io::stdin())?;
        let mut silent = usual.clone();
        silent.local_flags.remove(LocalFlags::ECHO);
        tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &silent)?;
        Ok(Self(usual))
    }
}

impl Drop for EchoOff {
    fn drop(&mut self) {
        tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &self.0).ok();
    }
}

/// One line from the terminal. `None` if the input or the card ends first.
pub(crate) fn typed(
    prompt: &str,
    is_waiting: impl Fn() -> bool,
    out: &mut impl Write,
) -> io::Result<Option<String>> {
    let input = io::stdin();
    let _echo_off = EchoOff::new()?;
    write!(out, "{prompt}").and_then(|()| out.flush())?;
    let mut line = String::new();
    while is_waiting() {
        let mut ready = [PollFd::new(input.as_fd(), PollFlags::POLLIN)];
        if poll(&mut ready, POLL_INTERVAL_MS).unwrap_or(0) > 0 {
            input.read_line(&mut line)?;
            break;
        }
    }
    writeln!(out)?;
    Ok((!line.is_empty()).then(|| without_line_end(&line)))
}

/// All of standard input, but for the end of its last line.
pub(crate) fn piped() -> io::Result<String> {
    io::read_to_string(io::stdin()).map(|text| without_line_end(&text))
}

fn without_line_end(text: &str) -> String {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n')).unwrap_or(text).into()
}
