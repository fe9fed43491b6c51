import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import { createAgentTools } from '@makaio/tools-filesystem';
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
