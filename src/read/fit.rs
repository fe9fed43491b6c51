//! Scales an image down until a model provider will take it.

use std::io::Cursor;

use fast_image_resize::Resizer;
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, RgbImage};

use super::image::{Header, MimeType};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Reason, Result};
use crate::path::AbsPath;

const MOST_PIXELS: u64 = 100_000_000;
/// The first that fits is taken. Text is still legible in the last.
const FORMATS: [Format; 4] =
    [Format::Png(CompressionType::Fast), Format::Png(CompressionType::Default), Format::Jpeg(85), Format::Jpeg(60)];

#[derive(Clone, Copy)]
enum Format {
    Png(CompressionType),
    Jpeg(u8),
}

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

/// How a long image, such as a whole web page, is cut into pieces that stay legible.
#[derive(Clone, Copy)]
pub struct Parts {
    pub count: u32,
    /// The length of each along the image's longer side.
    len: u32,
}

impl Parts {
    pub fn of(header: &Header, limits: Limits) -> Self {
        let (long, len) = (header.width.max(header.height), header.width.min(header.height).max(limits.side));
        if long / 2 <= len {
            return Self { count: 1, len: long };
        }
        // They overlap, so that a line of text at the edge of one is whole in the next.
        let overlap = len / 20;
        Self { count: (long - overlap).div_ceil(len - overlap), len }
    }

    /// `number` counts from 1.
    fn cut(self, image: &DynamicImage, number: u32) -> DynamicImage {
        let (width, height) = (image.width(), image.height());
        let spare = u64::from(width.max(height).saturating_sub(self.len));
        let start = (spare * u64::from(number - 1) / u64::from(self.count - 1)) as u32;
        if height > width {
            image.crop_imm(0, start, width, self.len)
        } else {
            image.crop_imm(start, 0, self.len, height)
        }
    }
}

/// The image upright and within the limits, with its upright size before scaling. Of an animation, the first frame.
/// `part` names one of several [`Parts`].
pub fn fit(
    bytes: &[u8],
    header: &Header,
    limits: Limits,
    part: Option<u32>,
    path: &AbsPath,
    cancel: &Cancel,
) -> Result<(Vec<u8>, Header, [u32; 2])> {
    let Header { width, height, mime_type } = *header;
    if u64::from(width) * u64::from(height) > MOST_PIXELS {
        let message = format!("{path} is {width}x{height}, and at most {MOST_PIXELS} pixels can be scaled.");
        return Err(Error::new(Code::ResourceExhausted, Reason::ResultTooLarge, message).at(path));
    }
    let damaged = |error| Error::invalid(Reason::NotAnImage, format!("{path} cannot be scaled: {error}.")).at(path);
    let whole = decode(bytes).map_err(damaged)?;
    let upright_size = [whole.width(), whole.height()];
    let original = on_white(match part {
        Some(number) => Parts::of(header, limits).cut(&whole, number),
        None => whole,
    });
    let mut side = limits.side.min(original.width().max(original.height()));
    while side > 0 {
        cancel.check()?;
        let scaled = scale(&original, side);
        // A photo would only grow as a PNG.
        let mut least = u64::MAX;
        for format in
            FORMATS.into_iter().filter(|format| !matches!((mime_type, format), (MimeType::Jpeg, Format::Png(_))))
        {
            let encoded = encode(&scaled, format).map_err(damaged)?;
            least = encoded.len() as u64;
            if least <= limits.bytes {
                let mime_type = if matches!(format, Format::Jpeg(_)) { MimeType::Jpeg } else { MimeType::Png };
                let header = Header { mime_type, width: scaled.width(), height: scaled.height() };
                return Ok((encoded, header, upright_size));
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

/// `side` is the length of the longer side.
fn scale(image: &RgbImage, side: u32) -> RgbImage {
    let longest = u64::from(image.width().max(image.height()));
    let scaled = |len: u32| ((u64::from(len) * u64::from(side) + longest / 2) / longest).max(1) as u32;
    let (width, height) = (scaled(image.width()), scaled(image.height()));
    let mut result = RgbImage::new(width, height);
    let source =
        TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image).expect("an image holds its pixels");
    let mut target = TypedImage::<U8x3>::from_buffer(width, height, &mut result).expect("an image holds its pixels");
    Resizer::new().resize_typed(&source, &mut target, None).expect("nothing is cropped");
    result
}

fn encode(image: &RgbImage, format: Format) -> ImageResult<Vec<u8>> {
    let mut bytes = Vec::new();
    match format {
        Format::Png(effort) => {
            image.write_with_encoder(PngEncoder::new_with_quality(&mut bytes, effort, PngFilter::Adaptive))?
        }
        Format::Jpeg(quality) => image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?,
    }
    Ok(bytes)
}

/// JPEG has no transparency, and what lies under a transparent pixel is often black.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let source = image.into_rgba8();
    RgbImage::from_fn(source.width(), source.height(), |x, y| {
        let [red, green, blue, alpha] = source.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8).into()
    })
}
