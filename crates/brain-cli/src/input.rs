//! Reads the files that people write, in whatever encoding their editor chose.

use std::io::Read;
use std::path::Path;

use crate::error::Error;

const MAX_BYTES: u64 = 256 << 20;

/// The file as UTF-8, with no byte order mark. Bytes that are not valid are left as they are.
pub(crate) fn bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Error::in_file(path, error))? as u64 > MAX_BYTES {
        return Err(Error::in_file(path, format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    // PowerShell's `>` and Notepad's "Unicode" write UTF-16.
    let (units, decode): (_, fn([u8; 2]) -> u16) = match bytes.as_slice() {
        [0xef, 0xbb, 0xbf, rest @ ..] => return Ok(rest.to_vec()),
        [0xff, 0xfe, rest @ ..] => (rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => (rest, u16::from_be_bytes),
        _ => return Ok(bytes),
    };
    let units: Vec<u16> = units.as_chunks().0.iter().map(|pair| decode(*pair)).collect();
    let text = String::from_utf16(&units)
        .map_err(|_| Error::in_file(path, "it is not valid UTF-16; save it as UTF-8"))?;
    Ok(text.into_bytes())
}

pub(crate) fn text(path: &Path) -> Result<String, Error> {
    String::from_utf8(bytes(path)?).map_err(|error| {
        let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
        let line = 1 + valid.filter(|byte| **byte == b'\n').count();
        Error::in_file(path, format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}
