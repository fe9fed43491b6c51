// A store that a release has written must open in every later version. Add a sample for a new format, and never edit one.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import { exactly, withCheckpoints } from './support/checkpoints.js';
import { unixOnly } from './support/sandbox.js';

test('a version 1 checkpoint is listed and restored', unixOnly, async (t) => {
  const { box, workspace, store } = await withCheckpoints(t, {}, { maxAgeDays: Number.POSITIVE_INFINITY });
  fs.cpSync(new URL('stored/v1/checkpoints', import.meta.url), store, { recursive: true });
  // Its one record is given to this workspace.
  const catalog = fs.readFileSync(join(store, 'catalog'));
  const record = catalog.subarray(64);
  createHash('sha256').update(box.root).digest().copy(record, 20, 0, 16);
  record.writeUInt32LE(crc32(record.subarray(0, 60)), 60);
  fs.writeFileSync(join(store, 'catalog'), catalog);

  const [{ id, label, notCaptured }] = await workspace.checkpoints();
  assert.deepEqual([label, notCaptured], ['sample', [{ path: 'large', reason: 'file_too_large' }]]);
  await workspace.restore(id);
  const many = Array.from({ length: 40 }, (_, at) => [`many/${at}`, `file 644 ${at}\n`]);
  const others = { empty: 'folder 700', many: 'folder 755', run: 'file 755 #!/bin/sh\n', link: 'link run' };
  assert.deepEqual(exactly(box.root), new Map([...many, ...Object.entries(others)]));
});
