import { crc32, deflateSync, inflateSync } from 'node:zlib';

export function chunk(type, data) {
  const framed = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  framed.writeUInt32BE(data.length);
  framed.writeUInt32BE(crc32(framed.subarray(4, -4)), framed.length - 4);
  return framed;
}

/** `rows` are as the format stores them: each is a byte for its filter, and then its pixels. */
export function pngFrom(width, height, rows, { channels = 1, bits = 8, level = 6, chunks = [] } = {}) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, bits, [0, 4, 2, 6][channels - 1], 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', header),
    ...chunks,
    chunk('IDAT', deflateSync(rows, { level })),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

/** A black greyscale PNG. At level 0 it takes about a byte a pixel. */
export const pngOf = (width, height, level = 6) =>
  pngFrom(width, height, Buffer.alloc((width + 1) * height), { level });

/** A PNG in which `bytesAt(x, y)` gives each pixel. */
export function painted(width, height, bytesAt, options) {
  const row = (_, y) => [0, ...Array.from({ length: width }, (_, x) => bytesAt(x, y))];
  return pngFrom(width, height, Buffer.from(Array.from({ length: height }, row).flat(2)), options);
}

/** Gives `(x, y) => [red, green, blue]` for a small PNG that `read_image` has scaled. */
export function colorsOf({ data, width }) {
  const png = Buffer.from(data, 'base64');
  const start = png.indexOf('IDAT') + 4;
  const rows = inflateSync(png.subarray(start, start + png.readUInt32BE(start - 8)));
  const stride = 1 + 3 * width;
  for (let at = 0; at < rows.length; at++) {
    const column = at % stride;
    if (column === 0) continue;
    const [left, above] = [column > 3 ? rows[at - 3] : 0, rows[at - stride] ?? 0];
    const corner = column > 3 ? (rows[at - stride - 3] ?? 0) : 0;
    const distance = (value) => Math.abs(left + above - corner - value);
    const [nearest] = [left, above, corner].sort((one, other) => distance(one) - distance(other));
    rows[at] += [0, left, above, (left + above) >> 1, nearest][rows[at - column]];
  }
  return (x, y) => [...rows.subarray(y * stride + 1 + 3 * x).subarray(0, 3)];
}

/** Each is 3 by 2 pixels. */
export const IMAGES = {
  'image/png': pngOf(3, 2),
  'image/jpeg': Buffer.from(
    '/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIsIxwcKDcpLDAxNDQ0Hyc5PTgyPC4zNDL/wAALCAACAAMBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAAP/EABQQAQAAAAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8AP//Z',
    'base64',
  ),
  'image/gif': Buffer.from('R0lGODdhAwACAIEAAICAgAAAAAAAAAAAACwAAAAAAwACAAAIBgABCBwYEAA7', 'base64'),
  'image/webp': Buffer.from('UklGRiQAAABXRUJQVlA4IBgAAABQAQCdASoDAAIAAUAmJaQABHQAAORAAAA=', 'base64'),
};
