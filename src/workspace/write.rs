//! `workspace.write`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::capture::version_of;
use crate::answer::{Answer, JsText};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::operation::{Operation, Payload};
use crate::path::Named;
use crate::scope::WritablePath;
use crate::text::{Document, digest, keep_utf16, read_all};
use crate::write::{Change, Changing, Content, Plan};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    path: Named,
    content: Payload,
    /// Whether the content was a string. Bytes are written as they are.
    is_text: bool,
    expected_version: Option<String>,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    bytes_written: usize,
    created: bool,
    version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_content: Option<&'static str>,
}

impl Operation for Write {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        self.path.bytes().into_iter().collect()
    }

    fn payload(&mut self) -> Option<&mut Payload> {
        Some(&mut self.content)
    }
}

impl Changing for Write {
    type Targets<'a> = [WritablePath; 1];
    type Report = Answer<Output>;

    fn targets(&self, call: &Call) -> Result<[WritablePath; 1]> {
        Ok([super::resolve_for_change(call, &self.path)?])
    }

    fn plan(&self, call: &Call, [path]: [WritablePath; 1]) -> Result<(Plan, Answer<Output>)> {
        let given = path.given();
        let version_of = |bytes: &[u8]| digest(bytes, &call.cancel).map(|digest| version_of(&digest));
        let read = |_| path.open().and_then(|(file, stat)| read_all(call, &file, stat.size, given));
        let old = path.occupant()?.map(read).transpose()?;
        if self.expected_version.is_some() && old.as_deref().map(version_of).transpose()? != self.expected_version {
            return Err(Error::content_changed(given));
        }

        let new = old.as_ref().filter(|_| self.is_text).and_then(|old| keep_utf16(old, &self.content.0, true));
        let new = new.map_or_else(|| self.content.0.clone(), Arc::new);
        let previous = old.as_ref().and_then(|old| Document::decode(old, None, given).ok());
        let previous = previous.map(|document| JsText::from(&*document.text));
        if let Some(previous) = &previous {
            let way_out = "The old text cannot be returned. Use write_file.";
            call.budget.check_string(previous.units(), previous.memory(), way_out)?;
        }
        let output = Output {
            bytes_written: new.len(),
            created: old.is_none(),
            version: version_of(&new)?,
            previous_content: previous.as_ref().map(|_| ""),
        };
        let change = match old {
            Some(old) => Change::rewrite(path, Some(Arc::new(old)), new),
            None => Change::Create { path, content: Content::file(new) },
        };
        Ok((change.into(), Answer::new(&output).with_text(previous.unwrap_or_default())))
    }
}
