//! Scales an image down until a model provider will take it.

use std::io::{BufReader, Seek};
use std::ops::Range;

use fast_image_resize::Resizer;
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, GrayImage, ImageDecoder, ImageReader, ImageResult, RgbImage};

use super::image::{Header, MimeType, metadata_limit};
use super::pixels::Pixels;
use crate::call::Call;
use crate::engine::Allowance;
use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::scope::Opened;

const MOST_PIXELS: u64 = 100_000_000;
/// Encoding takes several copies of the result, which `maxImageBytes` alone would leave at full size.
const MOST_SCALED_PIXELS: u64 = 25_000_000;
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

    /// The columns and rows of a part in the image as it is stored. `number` counts from 1, in the upright image.
    fn area(self, header: &Header, number: u32, orientation: Orientation) -> [Range<u32>; 2] {
        let Header { width, height, .. } = *header;
        let is_tall = height > width;
        let spare = width.max(height).saturating_sub(self.len);
        let start = (u64::from(spare) * u64::from(number - 1) / u64::from(self.count - 1)) as u32;
        // Two pixels along the longer side show whether turning it upright swaps its ends.
        let ends = GrayImage::from_fn(2 - u32::from(is_tall), 1 + u32::from(is_tall), |x, y| [(x + y) as u8].into());
        let start = if upright(ends, orientation).as_bytes()[0] == 0 { start } else { spare - start };
        if is_tall { [0..width, start..start + self.len] } else { [start..start + self.len, 0..height] }
    }
}

/// An image that is not decoded yet.
pub struct Stored<'a> {
    pub source: &'a Opened,
    pub header: Header,
    pub color: ColorType,
    /// The bytes that its decoder needs beside the file and the pixels.
    pub scratch: u64,
}

impl Stored<'_> {
    /// The most memory that it takes to scale it, or a part of it, to at most `side` and to encode that.
    fn cost(&self, limits: Limits, is_part: bool) -> u64 {
        let Header { width, height, .. } = self.header;
        let len = if is_part { Parts::of(&self.header, limits).len } else { u32::MAX };
        let size = [width.min(len), height.min(len)];
        let [new_width, new_height] = scaled_size(size, first_side(size, limits)).map(u64::from);
        let (pixels, scaled) = (self.header.pixels() * Pixels::bytes_per_pixel(self.color), 3 * new_width * new_height);
        // The resizer has a table of weights for each side, and the decoders hold some rows.
        let lines = 128 * u64::from(width) + 128 * u64::from(height);
        let decoding = self.scratch + 2 * (self.source.stat.size + metadata_limit(0));
        // The resizer scales the height first.
        let scaling = 3 * u64::from(size[0]) * new_height + scaled;
        pixels + lines + decoding.max(scaling).max(5 * scaled)
    }
}

/// The image upright and within the limits, with its upright size before scaling. Of an animation, the first frame.
/// `part` names one of several [`Parts`].
pub fn fit(call: &Call, stored: &Stored, limits: Limits, part: Option<u32>) -> Result<(Vec<u8>, Header, [u32; 2])> {
    let Stored { source: Opened { file, stat, given: path, .. }, header, .. } = stored;
    let Header { width, height, mime_type } = *header;
    let too_large = |problem: String| {
        let message = format!("{path} is {width}x{height}, and {problem}. Make a smaller copy of it.");
        Error::new(Code::ResourceExhausted, Reason::ResultTooLarge, message).at(path)
    };
    if header.pixels() > MOST_PIXELS {
        return Err(too_large(format!("at most {MOST_PIXELS} pixels can be scaled")));
    }
    let cost = stored.cost(limits, part.is_some());
    if cost > Allowance::BYTES {
        return Err(too_large(format!("scaling it would take over {} MB", Allowance::BYTES / 1_000_000)));
    }
    let _share = call.engine.images.take(cost, &call.cancel)?;

    let damaged = |error| Error::invalid(Reason::NotAnImage, format!("{path} cannot be scaled: {error}.")).at(path);
    let mut content = BufReader::new(file);
    let mut reader = content.rewind().and_then(|()| ImageReader::new(content).with_guessed_format()).at(path)?;
    let mut decoder_limits = image::Limits::default();
    decoder_limits.max_alloc = Some(metadata_limit(stat.size) + stored.scratch);
    reader.limits(decoder_limits);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    if (decoder.dimensions(), decoder.color_type()) != ((width, height), stored.color) {
        return Err(Error::content_changed(path));
    }
    let orientation = decoder.orientation().map_err(damaged)?;
    let area = part.map_or([0..width, 0..height], |part| Parts::of(header, limits).area(header, part, orientation));
    let pixels = Pixels::decode(decoder).map_err(damaged)?;
    call.cancel.check()?;
    let original = pixels.into_rgb(area);
    let is_on_its_side = upright(GrayImage::new(2, 1), orientation).width() == 1;
    let upright_size = if is_on_its_side { [height, width] } else { [width, height] };

    let mut side = first_side(original.dimensions().into(), limits);
    while side > 0 {
        call.cancel.check()?;
        // To turn an image takes a copy of it, so that waits until it is small.
        let scaled = upright(scale(&original, side), orientation).into_rgb8();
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

fn upright(image: impl Into<DynamicImage>, orientation: Orientation) -> DynamicImage {
    let mut image = image.into();
    image.apply_orientation(orientation);
    image
}

/// The longest side worth trying.
fn first_side([width, height]: [u32; 2], limits: Limits) -> u32 {
    let factor = (MOST_SCALED_PIXELS as f64 / (f64::from(width) * f64::from(height))).sqrt().min(1.0);
    limits.side.min((f64::from(width.max(height)) * factor) as u32)
}

/// `side` is the length of the longer side.
fn scaled_size(size: [u32; 2], side: u32) -> [u32; 2] {
    let longest = u64::from(size[0].max(size[1]));
    size.map(|len| ((u64::from(len) * u64::from(side) + longest / 2) / longest).max(1) as u32)
}

fn scale(image: &RgbImage, side: u32) -> RgbImage {
    let [width, height] = scaled_size(image.dimensions().into(), side);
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
