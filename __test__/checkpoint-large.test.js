import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import { actions, idsOf, sizeOf, withCheckpoints } from './support/checkpoints.js';
import { MINUTE, skipTime } from './support/clock.js';
import { plant } from './support/sandbox.js';

const MIB = 2 ** 20;

test('a file over 50 MiB comes back, whether it was cut short or deleted', async (t) => {
  const dump = Buffer.alloc(60 * MIB, randomBytes(3 * MIB));
  const { box, workspace } = await withCheckpoints(t, { dump });
  const { id, notCaptured } = await workspace.checkpoint();
  plant(box.root, { dump: 'x\n' });
  const { redo, ...outcome } = await workspace.restore(id);
  assert.deepEqual([notCaptured, actions(outcome), outcome.skipped], [[], ['updated dump'], undefined]);
  assert.ok(box.read('dump', null).equals(dump));
  fs.rmSync(box.path('dump'));
  await workspace.restore(id);
  assert.ok(box.read('dump', null).equals(dump));
  await workspace.restore(redo);
  assert.equal(box.read('dump'), 'x\n');
});

test('a line that is added to a large file costs little, at its end or its start', async (t) => {
  const { box, workspace, save, store } = await withCheckpoints(t, { log: randomBytes(6 * MIB) });
  const [first, original] = [await save(), box.read('log', null)];
  for (let round = 0; round < 6; round++) {
    const [size, parts] = [sizeOf(store), [box.read('log', null), Buffer.from('a line\n')]];
    plant(box.root, { log: Buffer.concat(round % 2 ? parts : parts.reverse()) });
    await save();
    assert.ok(sizeOf(store) - size < (round % 2 ? 200_000 : 400_000), `${sizeOf(store) - size} bytes`);
  }
  await workspace.restore(first);
  assert.ok(box.read('log', null).equals(original));
});

test('a large file that would pass the bound is listed, and costs no checkpoint', async (t) => {
  const { box, workspace, save, store } = await withCheckpoints(t, { f: 'old' }, { maxBytes: 5 * MIB });
  const ids = [await save()];
  plant(box.root, { junk: randomBytes(51 * MIB), zeros: Buffer.alloc(52 * MIB) });
  for (let round = 0; round < 3; round++) {
    const { id, notCaptured } = await workspace.checkpoint();
    assert.deepEqual([notCaptured, sizeOf(store) < MIB], [[{ path: 'junk', reason: 'file_too_large' }], true]);
    ids.push(id);
    skipTime(2 * MINUTE);
  }
  assert.deepEqual(await idsOf(workspace), ids);
});
