import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { crc32, deflateSync } from 'node:zlib';
import { createAgentTools } from '@makaio/tools-filesystem';
import { inChild, PEAK_GROWTH } from './support/child.js';
import { chunk, colorsOf, IMAGES, painted, pngFrom, pngOf } from './support/images.js';
import { linuxOnly, sandbox } from './support/sandbox.js';

test('an image over a limit is scaled to fit, and one that fits keeps its bytes', async (t) => {
  const box = sandbox(t, { wide: pngOf(600, 300), heavy: pngOf(300, 300, 0), small: pngOf(20, 20) });
  const limited = box.with({ maxImageSide: 300, maxImageBytes: 5000 });
  const { width, height, original, data } = await limited.ok('read_image', { path: 'wide' });
  assert.deepEqual(
    [width, height, original],
    [300, 150, { width: 600, height: 300, size: box.read('wide', null).length }],
  );
  fs.writeFileSync(box.path('fitted'), data, 'base64');
  assert.equal((await box.ok('read_image', { path: 'fitted' })).height, 150);
  assert.ok((await limited.ok('read_image', { path: 'heavy' })).size <= 5000);
  assert.equal((await limited.ok('read_image', { path: 'small' })).data, box.read('small', 'base64'));
  await box.with({ maxImageBytes: 10 }).fails('read_image', { path: 'wide' }, 'response_too_large');
});

test('a photo that is stored on its side comes back upright', async (t) => {
  const turned = Buffer.from('ffe100224578696600004d4d002a00000008000101120003000000010006000000000000', 'hex');
  const jpeg = IMAGES['image/jpeg'];
  const box = sandbox(t, { photo: Buffer.concat([jpeg.subarray(0, 2), turned, jpeg.subarray(2)]) });
  const { width, height, original } = await box.with({ maxImageSide: 2 }).ok('read_image', { path: 'photo' });
  assert.deepEqual([width, height, original.width, original.height], [1, 2, 2, 3]);
});

test('a long image can be read in overlapping parts, and an agent gets the first', async (t) => {
  const box = sandbox(t, { page: pngOf(144, 900), strip: pngOf(900, 144), screen: pngOf(288, 180) });
  const limited = box.with({ maxImageSide: 200 });
  const read = async (path, part) => {
    const image = await limited.ok('read_image', { path, part });
    return [image.width, image.height, image.part, image.parts];
  };
  assert.deepEqual(await read('page'), [32, 200, undefined, 5]);
  assert.deepEqual(await read('page', 5), [144, 200, 5, 5]);
  assert.deepEqual(await read('strip', 2), [200, 144, 2, 5]);
  assert.deepEqual(await read('screen', 1), [200, 125, undefined, undefined]);
  await limited.fails('read_image', { path: 'page', part: 6 }, 'invalid_input', /The last is 5/);

  const agent = await createAgentTools({ directories: [box.path('.')], maxImageSide: 200 });
  const textOf = async (input) => (await agent.call('read_image', input)).content[1].text;
  assert.equal(await textOf({ path: 'page', part: undefined }), '144x200, part 1 of 5 of 144x900. Go on with part 2.');
  assert.equal(await textOf({ path: 'page', part: 0 }), '32x200, scaled from 144x900');
});

test('under a limit, an image that is cut short is refused, and one with a tail is not', async (t) => {
  const jpeg = IMAGES['image/jpeg'];
  const thumbnail = Buffer.concat([Buffer.from([0xff, 0xef, 0, jpeg.length + 2]), jpeg]);
  const box = sandbox(t);
  for (const image of [...Object.values(IMAGES), Buffer.concat([jpeg.subarray(0, 2), thumbnail, jpeg.subarray(2)])]) {
    for (let length = 0; length < image.length; length++) {
      fs.writeFileSync(box.path('f'), image.subarray(0, length));
      for (const limit of [{ maxImageSide: 2 }, { maxImageSide: 3 }, { maxImageBytes: 1000 }])
        await box.with(limit).fails('read_image', { path: 'f' }, 'not_an_image');
    }
    fs.writeFileSync(box.path('f'), Buffer.concat([image, Buffer.from('a video, as phones append it')]));
    assert.equal((await box.with({ maxImageSide: 3 }).ok('read_image', { path: 'f' })).data, box.read('f', 'base64'));
  }
  fs.writeFileSync(box.path('f'), jpeg.subarray(0, -1));
  await box.with({ maxImageSide: 3 }).fails('read_image', { path: 'f' }, 'not_an_image', /cut short/);
  assert.equal((await box.ok('read_image', { path: 'f' })).size, jpeg.length - 1);
});

test('a small file that claims billions of pixels is refused undecoded', async (t) => {
  const bomb = pngOf(1, 1);
  for (const at of [16, 20]) bomb.writeUInt32BE(60_000, at);
  bomb.writeUInt32BE(crc32(bomb.subarray(12, 29)), 29);
  const cwd = sandbox(t, { bomb }).path('.');
  const script = `const { filesystemToolset: { tools } } = await import('@makaio/tools-filesystem');
    const context = { cwd: process.argv[1], constraints: { maxImageSide: 2000 } };
    console.log((await tools.read_image.execute({ path: 'bomb' }, context)).error.message);`;
  const command = [process.execPath, '--input-type=module', '-e', script, cwd];
  // The pixels would take 3.6 GB, which the system refuses under this limit of 2 GB.
  if (process.platform === 'linux') command.unshift('sh', '-c', 'ulimit -d 2000000 && exec "$@"', 'sh');
  assert.match(execFileSync(command[0], command.slice(1), { encoding: 'utf8' }), /60000x60000, and at most/);
});

test('every format and kind of pixel is scaled, and keeps its colours', async (t) => {
  const box = sandbox(t).with({ maxImageSide: 2 });
  for (const image of Object.values(IMAGES)) {
    fs.writeFileSync(box.path('f'), image);
    assert.equal((await box.ok('read_image', { path: 'f' })).width, 2);
  }
  for (const [pixel, expected] of [
    [[10], [10, 10, 10]],
    [
      [0, 51],
      [204, 204, 204],
    ],
    [
      [10, 20, 30],
      [10, 20, 30],
    ],
    [
      [0, 0, 255, 51],
      [204, 204, 255],
    ],
  ]) {
    for (const bits of [8, 16]) {
      const bytes = bits === 8 ? pixel : pixel.flatMap((value) => [value, 99]);
      fs.writeFileSync(
        box.path('f'),
        painted(4, 4, () => bytes, { channels: pixel.length, bits }),
      );
      const at = colorsOf(await box.ok('read_image', { path: 'f' }));
      assert.deepEqual([at(0, 0), at(1, 1)], [expected, expected], `${pixel} in ${bits} bits`);
    }
  }
});

test('a logo on transparency stays visible, whether it is white, black, both or grey', async (t) => {
  const box = sandbox(t).with({ maxImageSide: 20 });
  for (const [upper, lower, background] of [
    [255, 255, 128],
    [0, 0, 255],
    [0, 255, 128],
    [128, 128, 255],
  ]) {
    const logo = (x, y) => (x < 20 ? [...Array(3).fill(y < 20 ? upper : lower), 255] : [255, 255, 255, 0]);
    fs.writeFileSync(box.path('logo'), painted(40, 40, logo, { channels: 4 }));
    const at = colorsOf(await box.ok('read_image', { path: 'logo' }));
    assert.deepEqual([at(2, 2)[0], at(2, 17)[0], at(17, 10)[0]], [upper, lower, background]);
  }
});

test('parts are counted in the upright image, however it is stored', async (t) => {
  const box = sandbox(t).with({ maxImageSide: 4 });
  // Where the pixel at x and y is stored, for each of Exif's orientations.
  const places = (width, height) => [
    (x, y) => [x, y],
    (x, y) => [width - 1 - x, y],
    (x, y) => [width - 1 - x, height - 1 - y],
    (x, y) => [x, height - 1 - y],
    (x, y) => [y, x],
    (x, y) => [y, height - 1 - x],
    (x, y) => [width - 1 - y, height - 1 - x],
    (x, y) => [width - 1 - y, x],
  ];
  for (const [width, height] of [
    [3, 13],
    [13, 3],
  ]) {
    for (const [index, place] of places(width, height).entries()) {
      const exif = Buffer.from(`4d4d002a0000000800010112000300000001000${index + 1}000000000000`, 'hex');
      const options = { channels: 3, chunks: [chunk('eXIf', exif)] };
      fs.writeFileSync(
        box.path('f'),
        painted(width, height, (x, y) => [x, y, 0], options),
      );
      const image = await box.ok('read_image', { path: 'f', part: 2 });
      const [x, y] = image.original.width > image.original.height ? [3, 0] : [0, 3];
      const at = colorsOf(image);
      assert.deepEqual(
        [at(0, 0), at(2, 1)],
        [
          [...place(x, y), 0],
          [...place(x + 2, y + 1), 0],
        ],
      );
    }
  }
});

test('large images take turns in under 1 GB, and those that need more are refused', linuxOnly, (t) => {
  const profile = chunk('iCCP', Buffer.concat([Buffer.from('a\0\0'), deflateSync(Buffer.alloc(4e8), { level: 1 })]));
  const [gif, jpeg] = [Buffer.from(IMAGES['image/gif']), Buffer.from(IMAGES['image/jpeg'])];
  gif.fill(0xff, gif.indexOf(',') + 5, gif.indexOf(',') + 9);
  const progressive = Buffer.from('ffc20011082710271003011100021100031100', 'hex');
  const frame = jpeg.indexOf('ffc0', 'hex');
  const box = sandbox(t, {
    large: pngFrom(1e4, 1e4, Buffer.alloc(40_001 * 1e4), { channels: 4, level: 1 }),
    profile: pngFrom(1, 1, Buffer.alloc(2), { chunks: [profile] }),
    thin: pngFrom(1, 1e8, Buffer.alloc(2)),
    deep: pngFrom(1e4, 1e4, Buffer.alloc(2), { channels: 4, bits: 16 }),
    gif,
    jpeg: Buffer.concat([jpeg.subarray(0, frame), progressive, jpeg.subarray(frame + 13)]),
  }).with({ maxImageSide: 2 });
  const { megabytes, result } = inChild(
    box.context,
    `${PEAK_GROWTH}
    const read = (path, more) => call('read_image', { path }, more).then(({ data, error }) => data?.width ?? error.details.reason);
    const paths = ['large', 'large', 'large', 'profile', 'profile', 'profile', 'thin', 'deep', 'gif', 'jpeg'];
    report(await peakGrowth(() => Promise.all([...paths.map((path) => read(path)), read('large', { signal: AbortSignal.timeout(50) })])));`,
  );
  assert.deepEqual(result, [2, 2, 2, 1, 1, 1, ...Array(4).fill('result_too_large'), 'aborted']);
  assert.ok(megabytes < 800, `${megabytes} MB`);
});
