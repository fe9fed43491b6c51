// What hosts have stored must open in every later version. Add samples for a new format, and never edit these.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openWorktrees } from '@makaio/tools-filesystem';
import { committed } from './support/git.js';
import { callsIn, opened, plant, sandbox, unixOnly } from './support/sandbox.js';

const sample = (name, values = {}) =>
  fs
    .readFileSync(new URL(`stored/${name}.json`, import.meta.url), 'utf8')
    .replace(/\$([A-Z]+)/g, (_, key) => values[key]);

test('a version 1 marker opens', async (t) => {
  const box = sandbox(t, { '.maka-workspace.json': sample('v1/marker') });
  assert.equal(
    await (await opened(t, box.root)).prepareIdentity(),
    'workspace:v1:0e9f3c5a-7b1d-4c2e-8f6a-1d2c3b4a5e6f',
  );
});

test('a version 1 worktree opens from its record and binding', unixOnly, async (t) => {
  const box = sandbox(t, { f: 'old\n' });
  const git = committed(box.root);
  const values = { STATE: join(box.base, 'state'), SOURCE: box.root, BASE: git('rev-parse', 'HEAD').trim() };
  const binding = JSON.parse(sample('v1/binding', values));
  git('worktree', 'add', '-q', '-b', binding.branch, join(box.base, binding.branch));
  fs.mkdirSync(join(values.STATE, 'worktrees'), { recursive: true });
  git('worktree', 'move', join(box.base, binding.branch), binding.directory);
  const { directoryIdentity } = await opened(t, binding.directory);
  const { ino, dev, birthtimeNs } = fs.statSync(binding.directory, { bigint: true });
  assert.match(
    directoryIdentity,
    new RegExp(`^${ino.toString(16)}-[0-9a-f]+-(${birthtimeNs.toString(16)}|${dev.toString(16)}|0)$`),
  );
  const record = sample('v1/record', { ...values, IDENTITY: directoryIdentity });
  plant(box.base, {
    [`state/worktrees/${binding.id}.json`]: record,
    [`R/.git/worktrees/${binding.branch}/makaio-owner.json`]: record,
  });
  plant(binding.directory, { f: 'new\n' });

  const worktrees = await openWorktrees(values.STATE);
  assert.deepEqual([await worktrees.list(), await worktrees.reopen(binding)], [[binding], binding]);
  const { files, digest } = await worktrees.capture(binding);
  assert.deepEqual(files, [{ path: 'f', kind: 'modified' }]);
  await worktrees.remove(binding, { capturedDigest: digest });
  assert.equal(fs.existsSync(binding.directory), false);
});

// The sample is every file that commit bab25c6 wrote for a marker and a changed worktree, and what its calls returned.
// Only the places, the commit and the folder's identity are filled in.
test('a worktree that the first version made opens, captures and is removed', unixOnly, async (t) => {
  const box = sandbox(t, { f: 'old\n' });
  const git = committed(box.root);
  const values = { STATE: join(box.base, 'state'), SOURCE: box.root, BASE: git('rev-parse', 'HEAD').trim() };
  const { directory } = JSON.parse(sample('v1/worktree', values)).binding;
  fs.mkdirSync(directory, { recursive: true });
  values.IDENTITY = (await opened(t, directory)).directoryIdentity;
  const { binding, context, sourceMarker, digest, files } = JSON.parse(sample('v1/worktree', values));
  for (const [name, content] of Object.entries(files))
    plant(box.base, { [name]: content.base64 ? Buffer.from(content.base64, 'base64') : content });

  const source = await opened(t, box.root);
  assert.equal(await source.prepareIdentity(), sourceMarker);
  const worktrees = await openWorktrees(values.STATE);
  assert.deepEqual([await worktrees.list(), await worktrees.reopen(binding)], [[binding], binding]);
  const workspace = await opened(t, directory, { stateRoot: values.STATE, binding });
  assert.equal((await workspace.capture('g')).content, 'added\n');
  assert.equal((await callsIn(context).ok('read_file', { path: 'f' })).content, 'new\n');
  await workspace.close();

  await source.applyPatch((await worktrees.capture(binding)).patch);
  await worktrees.remove(binding, { capturedDigest: digest });
  assert.deepEqual(
    [git('status', '-s'), git('for-each-ref', '--format=%(refname)'), git('fsck', '--strict')],
    [' M f\n?? g\n', 'refs/heads/main\n', ''],
  );
  assert.deepEqual(
    [fs.existsSync(directory), fs.existsSync(box.path(`.git/worktrees/${binding.branch}`))],
    [false, false],
  );
});
