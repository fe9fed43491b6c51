//! Decodes an image into one buffer, in which it is then cut and made opaque.

use std::ops::Range;

use image::{ColorType, ImageDecoder, ImageResult, RgbImage};

const WHITE: u8 = 255;
/// Both black and white show on it.
const GREY: u8 = 128;
/// Two shades that are closer than this are hard to tell apart.
const LEAST_CONTRAST: u8 = 48;

pub struct Pixels {
    buffer: Vec<u8>,
    /// Pixels that are smaller than RGB lie at the buffer's end, so that writing never overtakes reading.
    start: usize,
    width: usize,
    color: ColorType,
}

impl Pixels {
    pub fn bytes_per_pixel(color: ColorType) -> u64 {
        color.bytes_per_pixel().max(3).into()
    }

    pub fn decode(decoder: impl ImageDecoder) -> ImageResult<Self> {
        let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
        let mut buffer = vec![0; (u64::from(width) * u64::from(height) * Self::bytes_per_pixel(color)) as usize];
        let start = buffer.len() - decoder.total_bytes() as usize;
        decoder.read_image(&mut buffer[start..])?;
        Ok(Self { buffer, start, width: width as usize, color })
    }

    /// JPEG has no transparency, and what lies under a transparent pixel is often black.
    pub fn into_rgb(self, area: [Range<u32>; 2]) -> RgbImage {
        // A pixel of 16 bits that lacks a channel lacks alpha.
        let channel = |pixel: &[u8], index: usize| {
            pixel.as_chunks().0.get(index).map_or(255, |&bytes| (u16::from_ne_bytes(bytes) >> 8) as u8)
        };
        match self.color {
            ColorType::L8 => self.flatten(area, |[grey]| [grey, grey, grey, 255]),
            ColorType::La8 => self.flatten(area, |[grey, alpha]| [grey, grey, grey, alpha]),
            ColorType::Rgb8 => self.flatten(area, |[red, green, blue]| [red, green, blue, 255]),
            ColorType::Rgba8 => self.flatten(area, |pixel| pixel),
            ColorType::L16 => self.flatten(area, |pixel: [u8; 2]| [0, 0, 0, 1].map(|index| channel(&pixel, index))),
            ColorType::La16 => self.flatten(area, |pixel: [u8; 4]| [0, 0, 0, 1].map(|index| channel(&pixel, index))),
            ColorType::Rgb16 => self.flatten(area, |pixel: [u8; 6]| [0, 1, 2, 3].map(|index| channel(&pixel, index))),
            ColorType::Rgba16 => self.flatten(area, |pixel: [u8; 8]| [0, 1, 2, 3].map(|index| channel(&pixel, index))),
            other => unreachable!("none of the formats has {other:?} pixels"),
        }
    }

    fn flatten<const LEN: usize>(
        self,
        [columns, rows]: [Range<u32>; 2],
        to_rgba: impl Fn([u8; LEN]) -> [u8; 4],
    ) -> RgbImage {
        let Self { mut buffer, start, width, color } = self;
        let background = match color.has_alpha() {
            true => background(buffer[start..].as_chunks().0, &to_rgba),
            false => WHITE,
        };
        let mut end = 0;
        for row in rows.clone() {
            let first = start + (row as usize * width + columns.start as usize) * LEN;
            // Whole rows of RGB are in their place already.
            if LEN == 3 && first == end {
                end += 3 * columns.len();
                continue;
            }
            for at in (first..).step_by(LEN).take(columns.len()) {
                let [red, green, blue, alpha] = to_rgba(*buffer[at..].first_chunk().expect("the area is in the image"));
                let behind = u32::from(background) * u32::from(255 - alpha);
                let blend = |value| ((u32::from(value) * u32::from(alpha) + behind) / 255) as u8;
                buffer[end..end + 3].copy_from_slice(&[blend(red), blend(green), blend(blue)]);
                end += 3;
            }
        }
        buffer.truncate(end);
        RgbImage::from_raw(columns.len() as u32, rows.len() as u32, buffer).expect("every pixel was written")
    }
}

/// White, unless grey would hide less. Only what borders on transparency counts, since that makes a shape.
fn background<const LEN: usize>(pixels: &[[u8; LEN]], to_rgba: impl Fn([u8; LEN]) -> [u8; 4]) -> u8 {
    let (mut hidden_by_white, mut hidden_by_grey) = (0, 0);
    for pair in pixels.windows(2) {
        let (one, next) = (to_rgba(pair[0]), to_rgba(pair[1]));
        let ([color @ .., alpha], least_alpha) = if one[3] > next[3] { (one, next[3]) } else { (next, one[3]) };
        if alpha > 0 && least_alpha < 255 {
            let is_near = |shade| color.iter().all(|value| value.abs_diff(shade) < LEAST_CONTRAST);
            hidden_by_white += u64::from(alpha) * u64::from(is_near(WHITE));
            hidden_by_grey += u64::from(alpha) * u64::from(is_near(GREY));
        }
    }
    if hidden_by_white > hidden_by_grey { GREY } else { WHITE }
}
