// A store that a release has written must open in every later version. Add a sample for a new format, and never edit one.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import { exactly, filesIn, idsOf, withCheckpoints } from './support/checkpoints.js';
import { snapshot, unixOnly } from './support/sandbox.js';

const keyOf = (folder) => createHash('sha256').update(folder).digest().subarray(0, 16);

/** A version 1 sample, whose records are given to the folders that `owners` returns. */
async function withVersion1(t, sample, owners) {
  const setup = await withCheckpoints(t, {}, { maxAgeDays: Number.POSITIVE_INFINITY });
  const old = join(setup.stateRoot, 'checkpoints/v1');
  fs.cpSync(new URL(`stored/v1/${sample}`, import.meta.url), old, { recursive: true });
  const catalog = fs.readFileSync(join(old, 'catalog'));
  for (const [at, folder] of owners(setup.box).entries()) {
    const record = catalog.subarray(64 * (at + 1));
    keyOf(folder).copy(record, 20);
    record.writeUInt32LE(crc32(record.subarray(0, 60)), 60);
  }
  fs.writeFileSync(join(old, 'catalog'), catalog);
  return { ...setup, old };
}

test('a version 1 checkpoint is listed and restored', unixOnly, async (t) => {
  const { box, workspace } = await withVersion1(t, 'checkpoints', ({ root }) => [root]);
  const [{ id, label, notCaptured }] = await workspace.checkpoints();
  assert.deepEqual([label, notCaptured], ['sample', [{ path: 'large', reason: 'file_too_large' }]]);
  await workspace.restore(id);
  const many = Array.from({ length: 40 }, (_, at) => [`many/${at}`, `file 644 ${at}\n`]);
  const others = { empty: 'folder 700', many: 'folder 755', run: 'file 755 #!/bin/sh\n', link: 'link run' };
  assert.deepEqual(exactly(box.root), new Map([...many, ...Object.entries(others)]));
});

// Commit 3bb50ec wrote this sample. Half of its files are deltas in the pack that it linked from their repository.
test('version 1 checkpoints with a linked pack move out, each when its workspace comes', unixOnly, async (t) => {
  const { box, workspace, open, old } = await withVersion1(t, 'linked-checkpoints', ({ root, outside }) => [
    root,
    outside,
  ]);
  const clean = Object.fromEntries(
    Array.from({ length: 8 }, (_, at) => [`d/${at}`, `${`file ${at}\n`.repeat(40_000)}version 2\n`]),
  );
  const packs = filesIn(old).filter((name) => name.endsWith('.pack'));
  const [first] = await workspace.checkpoints();
  assert.ok(first.label === 'clean' && packs.every((name) => fs.existsSync(join(old, name))));
  fs.rmSync(join(box.outside, 'secret'));
  const other = await open(undefined, box.outside);
  const [second] = await idsOf(other);
  assert.deepEqual(filesIn(old), ['lock']);
  await Promise.all([workspace.restore(first.id), other.restore(second)]);
  assert.deepEqual(
    [box.root, box.outside].map((root) => snapshot(root, { folders: false })),
    [clean, { ...clean, 'd/0': 'edited\n' }],
  );
});

test(
  'a version 2 checkpoint is restored, with its file in chunks and what a restore has spared',
  unixOnly,
  async (t) => {
    const { box, workspace, store } = await withCheckpoints(t, { spared: '' });
    fs.cpSync(new URL('stored/v2/checkpoints', import.meta.url), store, { recursive: true });
    for (const name of ['records/workspace', 'workspace.spared'])
      fs.renameSync(join(store, name), join(store, name.replace('workspace', keyOf(box.root).toString('hex'))));
    const [{ id, label }] = await workspace.checkpoints();
    const { skipped } = await workspace.restore(id);
    assert.deepEqual([label, skipped], ['sample', [{ path: 'spared', reason: 'excluded' }]]);
    const many = Array.from({ length: 40 }, (_, at) => [`many/${at}`, `file 644 ${at}\n`]);
    const large = `file 644 ${Array.from({ length: 40 }, (_, at) => `line ${at}\n`.repeat(5000)).join('')}`;
    const others = { empty: 'folder 700', many: 'folder 755', link: 'link large', large };
    assert.deepEqual(exactly(box.root, { skip: ['spared'] }), new Map([...many, ...Object.entries(others)]));
  },
);
