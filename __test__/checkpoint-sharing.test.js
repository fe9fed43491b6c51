// Workspaces that share a store cost each other neither checkpoints nor time.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { actions, exactly, idsOf, sizeOf, withCheckpoints } from './support/checkpoints.js';
import { COLLECT_WARNINGS, inChild, program } from './support/child.js';
import { FOLDER, opened, plant, sandbox, unixOnly } from './support/sandbox.js';

test("a workspace's bound evicts only its own checkpoints", async (t) => {
  const { box, workspace, open, save } = await withCheckpoints(t, {});
  const ids = [];
  for (let round = 0; round < 3; round++) {
    plant(box.root, { f: randomBytes(900_000) });
    ids.push(await save());
  }
  const small = await open({ maxBytes: 1e6 }, box.outside);
  for (let round = 0; round < 12; round++) {
    plant(box.outside, { f: randomBytes(200_000) });
    await small.checkpoint();
  }
  assert.deepEqual([await idsOf(workspace), (await idsOf(small)).length], [ids, 4]);
  assert.deepEqual(actions(await workspace.restore(ids[0])), ['updated f']);
});

test('the checkpoint after a turn never pushes out the one before it', async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { work: randomBytes(60_000) }, { maxBytes: 100_000 });
  const [id, before] = [await save(), exactly(box.root)];
  plant(box.root, { work: randomBytes(60_000) });
  await save();
  await workspace.restore(id, { redo: false });
  assert.deepEqual(exactly(box.root), before);
});

test("the store's own bound keeps each workspace's latest", (t) => {
  const box = sandbox(t, { idle: FOLDER, busy: FOLDER });
  const stateRoot = join(box.base, 'state');
  const [idle, busy] = inChild(
    box.context,
    `const { randomBytes } = await import('node:crypto');
    const labels = async (name, count) => {
      const workspace = await api.openWorkspace(context.cwd + '/' + name, { stateRoot: ${JSON.stringify(stateRoot)} });
      for (let round = 0; round < count; round++) {
        await workspace.write('f', randomBytes(200_000));
        await workspace.checkpoint({ label: String(round) });
      }
      return (await workspace.checkpoints()).map(({ label }) => label);
    };
    await labels('idle', 3);
    const busy = await labels('busy', 10);
    report([await labels('idle', 0), busy]);`,
    { env: { MAKAIO_FS_CHECKPOINTS_MB: '1' } },
  );
  assert.deepEqual([idle, busy.slice(-3), sizeOf(stateRoot) < 2 ** 20], [['2'], ['7', '8', '9'], true]);
});

test('a second workspace with the same content adds little', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`${at % 20}/${at}`, randomBytes(3000)]));
  const { box, open, save, store } = await withCheckpoints(t, files);
  await save();
  const first = sizeOf(store);
  plant(box.outside, files);
  await (await open(undefined, box.outside)).checkpoint();
  assert.ok(sizeOf(store) < 1.02 * first, `${sizeOf(store)} after ${first}`);
});

test('a process that is suspended in a checkpoint holds up nobody, and loses nothing', unixOnly, async (t) => {
  const shared = randomBytes(100_000);
  const files = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`z/${at}`, randomBytes(1 << 20)]));
  const { box, workspace, open, stateRoot, store } = await withCheckpoints(t, { ...files, shared });
  const other = await open(undefined, box.outside);
  plant(box.outside, { shared });
  const { id } = await other.checkpoint();
  const packs = () => fs.readdirSync(store).filter((name) => name.endsWith('.pack')).length;
  const body = `await (await api.openWorkspace(context.cwd, { stateRoot: ${JSON.stringify(stateRoot)} })).checkpoint();`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', program(box.context, body)], {
    stdio: 'inherit',
  });
  t.after(() => child.kill('SIGKILL'));
  while (packs() < 2) await new Promise(setImmediate);
  child.kill('SIGSTOP');

  // The suspended call counts on content that only this checkpoint holds.
  fs.rmSync(join(box.outside, 'shared'));
  await other.forget(id);
  for (let round = 0; round < 20; round++) await other.forget((await other.checkpoint()).id);
  assert.deepEqual([await idsOf(workspace), packs()], [[], 2]);
  child.kill('SIGCONT');
  assert.deepEqual(await once(child, 'exit'), [0, null]);
  fs.rmSync(box.path('shared'));
  await workspace.restore((await idsOf(workspace))[0]);
  assert.ok(box.read('shared', null).equals(shared));
});

test("a restore leaves another workspace's store alone", async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, {});
  const inner = await opened(t, box.outside, { stateRoot: box.path('host-state') });
  await inner.checkpoint();
  const id = await save();
  plant(box.outside, { secret: 'later' });
  const later = await inner.checkpoint();
  await workspace.restore(id);
  assert.deepEqual((await inner.changes(later.id)).files, []);
});

test('checkpoints that cannot go to the usual folder say once where they are', unixOnly, (t) => {
  const box = sandbox(t, { file: '', project: FOLDER, tmp: FOLDER });
  const warnings = inChild(
    box.context,
    `${COLLECT_WARNINGS} const workspace = await api.openWorkspace(context.cwd + '/project');
    for (const label of 'ab') await workspace.checkpoint({ label });
    report(await warned());`,
    {
      env: {
        MAKAIO_FS_STATE_DIR: undefined,
        XDG_STATE_HOME: undefined,
        HOME: box.path('file'),
        TMPDIR: box.path('tmp'),
      },
    },
  );
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /kept in .*\/tmp\/makaio-fs-\d+\. .*MAKAIO_FS_STATE_DIR.*stateRoot/);
});
