//! The code fences and here-documents that models put around a patch.

use bstr::ByteSlice;

use super::Reader;

/// Moves past the lines that open wrappers, and cuts off the lines that close them.
pub fn strip(reader: &mut Reader) {
    loop {
        reader.skip_blank_lines();
        let Some(closing) = reader.take_if(|line| fence(line.trim_ascii()).or_else(|| heredoc(line.trim_ascii())))
        else {
            return;
        };
        // The closing line may be missing, since the patch has an end marker of its own.
        if let Some((inside, last)) = reader.rest.trim_ascii_end().rsplit_once_str("\n")
            && last.trim_ascii() == closing
        {
            reader.rest = &reader.rest[..=inside.len()];
        }
    }
}

/// The line that closes the code fence that `line` opens.
fn fence(line: &[u8]) -> Option<&[u8]> {
    let mark = line.first().filter(|mark| b"`~".contains(mark))?;
    let len = line.iter().take_while(|&byte| byte == mark).count();
    if len >= 3 { Some(&line[..len]) } else { None }
}

/// The line that closes the here-document that `line` opens.
fn heredoc(line: &[u8]) -> Option<&[u8]> {
    let (command, word) = line.split_once_str("<<")?;
    // Any other command, such as a `cd`, could change what the patch means.
    if !matches!(command.trim_ascii(), b"" | b"apply_patch" | b"applypatch" | b"apply-patch") {
        return None;
    }
    match word.strip_prefix(b"-").unwrap_or(word).trim_ascii() {
        [b'\'', word @ .., b'\''] | [b'"', word @ .., b'"'] | [b'\\', word @ ..] => Some(word),
        word if word.is_empty() || word.contains(&b' ') => None,
        word => Some(word),
    }
}
