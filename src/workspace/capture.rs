//! `workspace.capture`. A file's version follows from its bytes alone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::answer::{Answer, JsText};
use crate::call::Call;
use crate::engine::Mode;
use crate::error::{Code, IoContext, Result};
use crate::operation::{Operation, Run};
use crate::os::{Kind, stat_file};
use crate::path::Named;
use crate::read::image::{Header, MimeType};
use crate::read::{self};
use crate::scope::Opened;
use crate::text::{hex, read_chunks, scan_text};

const WAY_OUT: &str = "Read it in parts with read_page.";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    path: Named,
    expected_version: Option<String>,
}

#[derive(JsonSchema, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Output {
    Text { content: &'static str, version: String, digest: String },
    Image { mime_type: MimeType, data: &'static str, version: String, digest: String },
    Binary { size: u64, version: String, digest: String },
    Absent,
    Changed,
    Unsupported,
}

pub(super) fn version_of(digest: &str) -> String {
    format!("sha256:{digest}")
}

impl Operation for Capture {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        self.path.bytes().into_iter().collect()
    }
}

impl Run for Capture {
    const MODE: Mode = Mode::Read;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let resolved = super::resolve(call, &self.path)?;
        match resolved.stat() {
            Err(error) if error.code == Code::ResourceNotFound => return Ok(Answer::new(&Output::Absent)),
            stat if stat.clone()?.kind != Kind::File => return Ok(Answer::new(&Output::Unsupported)),
            _ => {}
        }
        let (source, _lock) = match read::open(call, resolved.real().bytes()) {
            Err(error) if error.code == Code::ResourceNotFound => return Ok(Answer::new(&Output::Absent)),
            opened => opened?,
        };
        let mut hasher = Sha256::new();
        let size = read_chunks(call, &source.file, source.stat.size, &source.given, |bytes, _| {
            hasher.update(bytes);
            Ok(bytes.len())
        })?;
        let digest = hex(&hasher.finalize());
        let version = version_of(&digest);
        if self.expected_version.as_ref().is_some_and(|expected| *expected != version) {
            return Ok(Answer::new(&Output::Changed));
        }
        let (output, bulk) = match Header::read(std::io::BufReader::new(&source.file)) {
            Ok(Header { mime_type, .. }) => {
                (Output::Image { mime_type, data: "", version, digest }, read::base64(call, &source, WAY_OUT)?.0)
            }
            Err(_) => match text_of(call, &source)? {
                Some(text) => (Output::Text { content: "", version, digest }, text),
                None => (Output::Binary { size, version, digest }, JsText::default()),
            },
        };
        if stat_file(&source.file).at(&source.given)? != source.stat {
            return Ok(Answer::new(&Output::Changed));
        }
        Ok(Answer::new(&output).with_text(bulk))
    }
}

fn text_of(call: &Call, source: &Opened) -> Result<Option<JsText>> {
    let mut text = JsText::default();
    let scanned = scan_text(call, source, None, |piece| {
        text.push(if piece.start.in_file == 0 && piece.form.has_utf8_bom() { "\u{FEFF}" } else { "" });
        text.push(piece.text);
        call.budget.check_string(text.units(), text.memory(), WAY_OUT)
    });
    match scanned {
        Err(error) if error.code == Code::ValidationFailed => Ok(None),
        scanned => scanned.map(|_| Some(text)),
    }
}
