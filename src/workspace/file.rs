//! `workspace.capture` and `workspace.write`. A file's version follows from its bytes alone.

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::answer::{Answer, JsText};
use crate::call::Call;
use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::os::{Access, Kind, stat_file};
use crate::path::Named;
use crate::read::image::Header;
use crate::read::{self};
use crate::scope::{Intent, Opened};
use crate::text::{Document, digest, hex, read_all, read_chunks, scan_text};
use crate::write::{self, Change, commit};

const WAY_OUT: &str = "Read it in parts with read_page.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    pub path: Named,
    expected_version: Option<String>,
}

fn version_of(digest: &str) -> String {
    format!("sha256:{digest}")
}

pub fn capture(call: &Call, input: Input) -> Result<Answer> {
    let only = |kind: &str| Ok(Answer::new(&json!({ "kind": kind })));
    let resolved = super::resolve(call, &input.path, Intent::Read)?;
    match resolved.stat() {
        Err(error) if error.code == Code::ResourceNotFound => return only("absent"),
        stat if stat.clone()?.kind != Kind::File => return only("unsupported"),
        _ => {}
    }
    let (source, _lock) = match read::open(call, resolved.real.bytes()) {
        Err(error) if error.code == Code::ResourceNotFound => return only("absent"),
        opened => opened?,
    };
    let mut hasher = Sha256::new();
    let size = read_chunks(call, &source.file, source.stat.size, &source.given, |bytes, _| {
        hasher.update(bytes);
        Ok(bytes.len())
    })?;
    let digest = hex(&hasher.finalize());
    if input.expected_version.is_some_and(|expected| expected != version_of(&digest)) {
        return only("changed");
    }
    let (mut fields, bulk) = match Header::read(std::io::BufReader::new(&source.file)) {
        Ok(header) => (
            json!({ "kind": "image", "mimeType": header.mime_type, "data": "" }),
            read::base64(call, &source, WAY_OUT)?.0,
        ),
        Err(_) => match text_of(call, &source)? {
            Some(text) => (json!({ "kind": "text", "content": "" }), text),
            None => (json!({ "kind": Reason::Binary, "size": size }), JsText::default()),
        },
    };
    if stat_file(&source.file).at(&source.given)? != source.stat {
        return only("changed");
    }
    (fields["version"], fields["digest"]) = (version_of(&digest).into(), digest.into());
    Ok(Answer::new(&fields).with_text(bulk))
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

pub fn write(call: &Call, input: Input, content: &[u8]) -> Result<Answer> {
    let mut places = [super::resolve(call, &input.path, Intent::Change)?];
    let _lock = crate::write::lock(call, &mut places)?;
    let [resolved] = &places;
    let existing = resolved.occupant()?.map(|_| resolved.open_same(Access::ReadWrite)).transpose()?;
    let old = existing.as_ref().map(|(file, stat)| read_all(call, file, stat.size, &resolved.given)).transpose()?;
    if let Some(expected) = input.expected_version
        && old
            .as_ref()
            .map(|old| digest(old, &call.cancel))
            .transpose()?
            .is_none_or(|digest| version_of(&digest) != expected)
    {
        return Err(Error::content_changed(&resolved.given));
    }

    let version = version_of(&digest(content, &call.cancel)?);
    let mut fields = json!({ "bytesWritten": content.len(), "created": old.is_none(), "version": version });
    let previous = old
        .as_ref()
        .and_then(|old| Document::decode(old, None, &resolved.given).ok())
        .map(|document| JsText::from(&*document.text));
    if let Some(previous) = &previous {
        call.budget.check_string(
            previous.units(),
            previous.memory(),
            "The old text cannot be returned. Use write_file.",
        )?;
        fields["previousContent"] = "".into();
    }
    let change = match existing {
        Some((file, _)) => Change::Rewrite { resolved, file, old: old.as_deref(), new: content },
        None => write::tools::write_file::replacing(call, resolved, content, true)?,
    };
    commit(&[change], call).map(|()| Answer::new(&fields).with_text(previous.unwrap_or_default()))
}
