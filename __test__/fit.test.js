import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import { IMAGES, pngOf } from './support/images.js';
import { sandbox } from './support/sandbox.js';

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

test('a small file that claims billions of pixels is refused undecoded', async (t) => {
  const bomb = pngOf(1, 1);
  for (const at of [16, 20]) bomb.writeUInt32BE(60_000, at);
  bomb.writeUInt32BE(crc32(bomb.subarray(12, 29)), 29);
  await sandbox(t, { bomb })
    .with({ maxImageSide: 2000 })
    .fails('read_image', { path: 'bomb' }, 'result_too_large', /60000x60000/);
});
