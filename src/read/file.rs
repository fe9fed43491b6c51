//! `read_file`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::{Answer, JsText};
use crate::call::Call;
use crate::engine::Mode;
use crate::error::Result;
use crate::json::json_prefix;
use crate::operation::{Operation, Run, one_path};
use crate::scope::Opened;
use crate::text::{Extent, LineRange, scan_text};

const WAY_OUT: &str = "Read it in parts with read_page, or with offset and limit.";

#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    path: String,
    encoding: Option<Format>,
    offset: Option<u64>,
    limit: Option<u64>,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    content: &'static str,
    path: String,
    size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_lines: Option<u64>,
    truncated: bool,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
enum Format {
    #[serde(rename = "utf-8")]
    Text,
    #[serde(rename = "base64")]
    Base64,
}

impl Operation for ReadFile {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.path)
    }
}

impl Run for ReadFile {
    const MODE: Mode = Mode::Read;
    const MAY_RUN_AT_ONCE: bool = true;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let (source, _lock) = super::open(call, self.path.as_bytes())?;
        let mut output = Output {
            content: "",
            path: source.given.shown(),
            size: source.stat.size,
            total_lines: None,
            truncated: false,
        };
        if self.encoding == Some(Format::Base64) {
            return read_base64(call, &source, output);
        }

        let range = LineRange::new(self.offset, self.limit);
        let (mut content, mut start) = (JsText::default(), String::new());
        let is_whole = range.first == 0 && self.limit.is_none();
        if is_whole && call.budget.response_bytes.is_none() {
            // Three bytes of UTF-8 make at least one unit, so anything larger can be refused unread.
            let size = usize::try_from(source.stat.size).unwrap_or(usize::MAX);
            call.scope.check_size(source.stat.size, &source.given)?;
            call.budget.check_string(size / 3, size / 2, WAY_OUT)?;
            content = JsText::with_capacity(size + 1);
        }
        let extent = select(call, &source, range, |text| match call.budget.response_bytes {
            Some(budget) if start.len() > budget => Ok(()),
            Some(_) => {
                start.push_str(text);
                call.budget.check_string(start.len() / 3, start.len() / 2, WAY_OUT)
            }
            None => {
                content.push(text);
                call.budget.check_string(content.units(), content.memory(), WAY_OUT)
            }
        })?;
        (output.size, output.total_lines, output.truncated) =
            (extent.size, Some(extent.lines), range.end < extent.lines);

        if let Some(left) = call.budget.left_beside(&output) {
            let mut kept = start.as_str();
            if json_prefix(kept, left).len() < kept.len() {
                output.truncated = true;
                let fitting = json_prefix(kept, call.budget.left_beside(&output).unwrap_or(left)).len();
                let last_break = memchr::memrchr(b'\n', &kept.as_bytes()[..kept.len().min(fitting + 1)]);
                kept = &kept
                    [..last_break.ok_or_else(|| call.budget.too_small("Use read_page, which splits long lines."))?];
            }
            content = kept.into();
            call.budget.check_string(content.units(), content.memory(), WAY_OUT)?;
        }
        Ok(call.budget.fit(&output)?.with_text(content))
    }
}

/// Passes on the lines in `range` without the last one's LF, and a UTF-8 BOM if they start with it.
fn select(call: &Call, source: &Opened, range: LineRange, mut take: impl FnMut(&str) -> Result<()>) -> Result<Extent> {
    scan_text(call, source, None, |piece| {
        if piece.start.in_file == 0 && range.first == 0 && piece.form.has_utf8_bom() {
            take("\u{FEFF}")?;
        }
        let text = &piece.text[range.within(piece.text, piece.start.line_feeds, piece.line_feeds)];
        let ends_here = piece.start.line_feeds + piece.line_feeds >= range.end;
        take(text.strip_suffix('\n').filter(|_| ends_here).unwrap_or(text))
    })
}

fn read_base64(call: &Call, source: &Opened, mut output: Output) -> Result<Answer<Output>> {
    let check_budget = |output: &Output| match call.budget.left_beside(output) {
        Some(left) if output.size.div_ceil(3) * 4 > left as u64 => {
            Err(call.budget.too_small("Base64 is never cut. Use read_page for text, or read_image for an image."))
        }
        _ => Ok(()),
    };
    call.scope.check_size(output.size, &source.given)?;
    check_budget(&output)?;
    let (content, size) = super::base64(call, source, WAY_OUT)?;
    output.size = size;
    check_budget(&output)?;
    Ok(call.budget.fit(&output)?.with_text(content))
}
