//! Some agents' edit tools take a comment that stands for the lines that stay. Here it would take their place.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::error::{Error, Reason, Result};
use crate::path::AbsPath;

static ELISION: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"(?imx-u) ^[\ \t]* (?://|\#|--|\{?/\*|<!--) \ *
        (?: (?:\.\.\.|\xE2\x80\xA6) \ *\(? (?:existing|rest\ of|remaining|previous|unchanged|keep|other)\b
          | \(? rest\ of\ (?:the\ )?\w+\ (?:is\ |remains\ |stays\ )?(?:unchanged|the\ same) ).*";
    Regex::new(comment).expect("the regex is valid")
});

/// Refuses shorter text with such a comment, unless the old text had it too.
pub fn refuse(old: &[u8], new: &[u8], path: &AbsPath) -> Result<()> {
    // Most edits are spared compiling the regex.
    let may_have_one =
        new.len() < old.len() && ["...", "\u{2026}", "est of "].iter().any(|sign| new.contains_str(sign));
    let found = may_have_one.then(|| ELISION.find(new)).flatten();
    let Some(comment) = found.map(|found| found.as_bytes().trim()).filter(|comment| !old.contains_str(comment)) else {
        return Ok(());
    };
    let message = format!(
        "\"{:.80}\" would replace those lines of {path}. Write them out, or use edit_file on only the lines that change.",
        comment.to_str_lossy()
    );
    Err(Error::invalid(Reason::InvalidInput, message).at(path))
}
