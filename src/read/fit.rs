//! Scales an image down until a model provider will take it.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, RgbImage};

use super::image::{Header, MimeType};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Reason, Result};
use crate::path::AbsPath;

const MOST_PIXELS: u64 = 100_000_000;
/// Text stays sharp at the first, and legible at the second.
const QUALITIES: [u8; 2] = [85, 60];

#[derive(Clone, Copy)]
pub struct Limits {
    pub side: u32,
    pub bytes: u64,
}

impl Limits {
    pub fn admit(self, header: &Header, size: u64) -> bool {
        header.width.max(header.height) <= self.side && size <= self.bytes
    }
}

/// The image upright and within the limits, with its upright size before scaling. Of an animation, the first frame.
pub fn fit(
    bytes: &[u8],
    header: &Header,
    limits: Limits,
    path: &AbsPath,
    cancel: &Cancel,
) -> Result<(Vec<u8>, Header, [u32; 2])> {
    let Header { width, height, mime_type } = *header;
    if u64::from(width) * u64::from(height) > MOST_PIXELS {
        let message = format!("{path} is {width}x{height}, and at most {MOST_PIXELS} pixels can be scaled.");
        return Err(Error::new(Code::ResourceExhausted, Reason::ResultTooLarge, message).at(path));
    }
    let damaged = |error| Error::invalid(Reason::NotAnImage, format!("{path} cannot be scaled: {error}.")).at(path);
    let original = decode(bytes).map_err(damaged)?;
    let mut side = limits.side.min(original.width().max(original.height()));
    while side > 0 {
        cancel.check()?;
        let scaled = original.resize(side, side, FilterType::CatmullRom);
        // A photo would only grow as a PNG.
        let lossless = (!matches!(mime_type, MimeType::Jpeg)).then_some(None);
        let mut least = u64::MAX;
        for quality in lossless.into_iter().chain(QUALITIES.map(Some)) {
            let encoded = encode(&scaled, quality).map_err(damaged)?;
            least = encoded.len() as u64;
            if least <= limits.bytes {
                let mime_type = if quality.is_some() { MimeType::Jpeg } else { MimeType::Png };
                let header = Header { mime_type, width: scaled.width(), height: scaled.height() };
                return Ok((encoded, header, [original.width(), original.height()]));
            }
        }
        // The size goes roughly with the area.
        side = (f64::from(side) * 0.95 * (limits.bytes as f64 / least as f64).sqrt()) as u32;
    }
    let message = format!("{path} cannot be made to fit maxImageSide and maxImageBytes. Raise them.");
    Err(Error::new(Code::ResourceExhausted, Reason::ResponseTooLarge, message).at(path))
}

fn decode(bytes: &[u8]) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// A JPEG of this quality, or else a PNG.
fn encode(image: &DynamicImage, quality: Option<u8>) -> ImageResult<Vec<u8>> {
    let mut bytes = Vec::new();
    match quality {
        None => image.write_with_encoder(PngEncoder::new_with_quality(
            &mut bytes,
            CompressionType::Default,
            PngFilter::Adaptive,
        ))?,
        Some(quality) => on_white(image).write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?,
    }
    Ok(bytes)
}

/// JPEG has no transparency, and what lies under a transparent pixel is often black.
fn on_white(image: &DynamicImage) -> RgbImage {
    let source = image.to_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = source.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8).into()
    })
}
