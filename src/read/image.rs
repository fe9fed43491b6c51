//! `read_image`.

use std::io::{BufRead, Seek};

use image::{ImageFormat, ImageReader};
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, Reason, Result};

#[derive(Deserialize)]
pub struct Input {
    pub path: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub mime_type: &'static str,
    width: u32,
    height: u32,
}

#[derive(Serialize)]
struct Output {
    path: String,
    #[serde(flatten)]
    header: Header,
    size: u64,
    data: &'static str,
}

pub fn run(call: &Call, input: Input) -> Result<Answer> {
    let (source, _lock) = super::open(call, input.path.as_bytes())?;
    call.scope.check_size(source.stat.size, &source.given)?;
    let header = Header::read(std::io::BufReader::new(&source.file)).map_err(|problem| {
        let message = format!("{} ({} bytes) {problem}.", source.given, source.stat.size);
        Error::invalid(Reason::NotAnImage, message).at(&source.given)
    })?;
    let (data, size) = super::base64(call, &source, "Make a smaller copy of the image.")?;
    Ok(Answer::new(&Output { path: source.given.shown(), header, size, data: "" }).with_text(data))
}

impl Header {
    pub fn read(content: impl BufRead + Seek) -> std::result::Result<Self, String> {
        let reader =
            ImageReader::new(content).with_guessed_format().map_err(|error| format!("cannot be read: {error}"))?;
        let is_supported =
            |format: &_| matches!(format, ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::Gif | ImageFormat::WebP);
        let format = reader
            .format()
            .filter(is_supported)
            .ok_or("is not a PNG, JPEG, GIF or WebP image. For text, use read_file")?;
        let mime_type = format.to_mime_type();
        match reader.into_dimensions() {
            Ok((width, height)) if width > 0 && height > 0 => Ok(Self { mime_type, width, height }),
            Ok(_) => Err(format!("is an {mime_type} with no pixels")),
            Err(error) => Err(format!("has a damaged {mime_type} header: {error}")),
        }
    }
}
