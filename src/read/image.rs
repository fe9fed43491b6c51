//! `read_image`.

use std::io::{BufRead, BufReader, Seek, SeekFrom};

use image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageReader};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fit::{Limits, Parts, Stored, fit};
use super::framing;
use crate::answer::{Answer, JsText};
use crate::call::Call;
use crate::engine::Mode;
use crate::error::{Error, Reason, Result};
use crate::operation::{Operation, Run, one_path};

/// A colour profile is inflated along with the header, and a few bytes can claim any size.
const LARGEST_INFLATED: u64 = 16 << 20;
const LONGEST_HEADER: u64 = 256 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct ReadImage {
    path: String,
    part: Option<u64>,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub mime_type: MimeType,
    pub width: u32,
    pub height: u32,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    path: String,
    #[serde(flatten)]
    header: Header,
    size: u64,
    data: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    original: Option<Original>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parts: Option<u32>,
}

#[derive(JsonSchema, Serialize)]
struct Original {
    width: u32,
    height: u32,
    size: u64,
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
        let share = call.engine.images.take(2 * metadata_limit(source.stat.size), &call.cancel)?;
        let (header, color) = Header::with_color(BufReader::new(&source.file)).map_err(|problem| {
            let message = format!("{} ({} bytes) {problem}.", source.given, source.stat.size);
            Error::invalid(Reason::NotAnImage, message).at(&source.given)
        })?;
        drop(share);
        let side = call.budget.image_side.and_then(|side| side.try_into().ok()).unwrap_or(u32::MAX);
        let (limits, path) =
            (Limits { side, bytes: call.budget.image_bytes.unwrap_or(u64::MAX) }, source.given.shown());
        let count = Parts::of(&header, limits).count;
        if let Some(part) = self.part.filter(|&part| part > count.into()) {
            let message = format!("{} has no part {part}. The last is {count}.", source.given);
            return Err(Error::invalid(Reason::InvalidInput, message).at(&source.given));
        }
        let parts = Some(count).filter(|&count| count > 1);
        let part = parts.and(self.part).filter(|&part| part > 0).map(|part| part as u32);
        let is_limited = call.budget.image_side.or(call.budget.image_bytes).is_some();
        let scratch = if is_limited { framing::check(&source, &header, &call.cancel)? } else { 0 };
        if !limits.admit(&header, source.stat.size) {
            let stored = Stored { source: &source, header, color, scratch };
            let (fitted, header, [width, height]) = fit(call, &stored, limits, part)?;
            let original = Some(Original { width, height, size: source.stat.size });
            let data = JsText::Ascii(base64_simd::STANDARD.encode_type(&fitted));
            return Ok(Answer::new(&Output {
                path,
                header,
                size: fitted.len() as u64,
                data: "",
                original,
                part,
                parts,
            })
            .with_text(data));
        }
        let (data, size) = super::base64(call, &source, "Make a smaller copy of the image.")?;
        Ok(Answer::new(&Output { path, header, size, data: "", original: None, part, parts }).with_text(data))
    }
}

/// The most that a decoder may hold of a file of `size` bytes before it comes to the pixels.
pub fn metadata_limit(size: u64) -> u64 {
    size.min(LONGEST_HEADER) + LARGEST_INFLATED
}

impl Header {
    pub fn pixels(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub fn read(content: impl BufRead + Seek) -> std::result::Result<Self, String> {
        Self::with_color(content).map(|(header, _)| header)
    }

    fn with_color(mut content: impl BufRead + Seek) -> std::result::Result<(Self, ColorType), String> {
        let unreadable = |error| format!("cannot be read: {error}");
        let mut limits = image::Limits::default();
        limits.max_alloc = Some(metadata_limit(content.seek(SeekFrom::End(0)).map_err(unreadable)?));
        content.rewind().map_err(unreadable)?;
        // The decoder of JPEG reads all that it is given.
        let mut reader = ImageReader::new(content.take(LONGEST_HEADER)).with_guessed_format().map_err(unreadable)?;
        reader.limits(limits);
        let (format, mime_type) = match reader.format() {
            Some(format @ ImageFormat::Png) => (format, MimeType::Png),
            Some(format @ ImageFormat::Jpeg) => (format, MimeType::Jpeg),
            Some(format @ ImageFormat::Gif) => (format, MimeType::Gif),
            Some(format @ ImageFormat::WebP) => (format, MimeType::WebP),
            _ => return Err("is not a PNG, JPEG, GIF or WebP image. For text, use read_file".into()),
        };
        let name = format.to_mime_type();
        match reader.into_decoder().map(|decoder| (decoder.dimensions(), decoder.color_type())) {
            Ok(((width, height), color)) if width > 0 && height > 0 => Ok((Self { mime_type, width, height }, color)),
            Ok(_) => Err(format!("is an {name} with no pixels")),
            Err(ImageError::Limits(_)) => Err("is too wide, or has too much metadata. Make a smaller copy".into()),
            Err(error) => Err(format!("has a damaged {name} header: {error}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_found_wherever_the_cursor_stands() {
        let mut content = std::io::Cursor::new(Vec::new());
        image::RgbImage::new(3, 2).write_to(&mut content, ImageFormat::Png).unwrap();
        assert!(content.position() > 0);
        assert_eq!(Header::read(content).map(|header| (header.width, header.height)), Ok((3, 2)));
    }
}
