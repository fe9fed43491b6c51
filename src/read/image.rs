//! `read_image`.

use std::io::{BufRead, Seek};

use image::{ImageFormat, ImageReader};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::engine::Mode;
use crate::error::{Error, Reason, Result};
use crate::operation::{Operation, Run, one_path};

#[derive(Deserialize, JsonSchema)]
pub struct ReadImage {
    path: String,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub mime_type: MimeType,
    width: u32,
    height: u32,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    path: String,
    #[serde(flatten)]
    header: Header,
    size: u64,
    data: &'static str,
}

#[derive(Clone, Copy, JsonSchema, Serialize)]
pub enum MimeType {
    #[serde(rename = "image/png")]
    Png,
    #[serde(rename = "image/jpeg")]
    Jpeg,
    #[serde(rename = "image/gif")]
    Gif,
    #[serde(rename = "image/webp")]
    WebP,
}

impl Operation for ReadImage {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.path)
    }
}

impl Run for ReadImage {
    const MODE: Mode = Mode::Read;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let (source, _lock) = super::open(call, self.path.as_bytes())?;
        call.cancel.check()?;
        call.scope.check_size(source.stat.size, &source.given)?;
        let header = Header::read(std::io::BufReader::new(&source.file)).map_err(|problem| {
            let message = format!("{} ({} bytes) {problem}.", source.given, source.stat.size);
            Error::invalid(Reason::NotAnImage, message).at(&source.given)
        })?;
        let (data, size) = super::base64(call, &source, "Make a smaller copy of the image.")?;
        Ok(Answer::new(&Output { path: source.given.shown(), header, size, data: "" }).with_text(data))
    }
}

impl Header {
    pub fn read(content: impl BufRead + Seek) -> std::result::Result<Self, String> {
        let reader =
            ImageReader::new(content).with_guessed_format().map_err(|error| format!("cannot be read: {error}"))?;
        let (format, mime_type) = match reader.format() {
            Some(format @ ImageFormat::Png) => (format, MimeType::Png),
            Some(format @ ImageFormat::Jpeg) => (format, MimeType::Jpeg),
            Some(format @ ImageFormat::Gif) => (format, MimeType::Gif),
            Some(format @ ImageFormat::WebP) => (format, MimeType::WebP),
            _ => return Err("is not a PNG, JPEG, GIF or WebP image. For text, use read_file".into()),
        };
        let name = format.to_mime_type();
        match reader.into_dimensions() {
            Ok((width, height)) if width > 0 && height > 0 => Ok(Self { mime_type, width, height }),
            Ok(_) => Err(format!("is an {name} with no pixels")),
            Err(error) => Err(format!("has a damaged {name} header: {error}")),
        }
    }
}
