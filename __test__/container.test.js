// What differs on a container's overlay file system. `npm run test:overlay` runs these.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openWorkspace, previewToolCall } from '@makaio/tools-filesystem';
import { callsIn, FOLDER, isOnOverlay, link, opened, overlay, plant, sandbox, snapshot } from './support/sandbox.js';

const onOverlay = { skip: !isOnOverlay };

test('the first change of a lower file works, through every tool', onOverlay, async (t) => {
  const cwd = overlay(t, (lower) => {
    plant(lower, { edited: 'old\n', patched: 'old\n', versioned: 'old\n', linked: 'old\n', previewed: 'old\n' });
    fs.linkSync(join(lower, 'linked'), join(lower, 'twin'));
  });
  const [{ ok }, workspace] = [callsIn({ cwd }), await opened(t, cwd)];
  await ok('edit_file', { path: 'edited', old_string: 'old', new_string: 'new' });
  await ok('apply_patch', { patch: '--- a/patched\n+++ b/patched\n@@ -1 +1 @@\n-old\n+new\n' });
  await workspace.write('versioned', 'new\n', { expectedVersion: (await workspace.capture('versioned')).version });
  await ok('write_file', { path: 'linked', content: 'new\n' });
  const input = { path: 'previewed', content: 'new\n' };
  const { token } = (await previewToolCall('write_file', input, { cwd })).data;
  await callsIn({ cwd, constraints: { expectedPreview: token } }).ok('write_file', input);
  const { twin, ...changed } = snapshot(cwd);
  assert.deepEqual(Object.values(changed), Array(5).fill('new\n'));
});

test('a workspace on a lower folder outlasts its first write, but not its replacement', onOverlay, async (t) => {
  const box = sandbox(t, { f: 'old' });
  const workspace = await opened(t, box.root);
  await workspace.write('f', 'new');
  await callsIn(workspace.context).ok('write_file', { path: 'g', content: '' });
  const expectedIdentity = workspace.directoryIdentity;
  assert.equal((await opened(t, box.root, { expectedIdentity })).directoryIdentity, expectedIdentity);
  fs.rmSync(box.root, { recursive: true });
  fs.mkdirSync(box.root);
  await assert.rejects(openWorkspace(box.root, { expectedIdentity }), { reason: 'directory_changed' });
});

test('a lower folder moves with its modes, and is deleted without being copied', onOverlay, async (t) => {
  const files = { 'd/a': 'a', 'd/e/b': 'b', 'd/e/l': link('b'), 'd/empty': FOLDER, 'gone/x/y': 'y' };
  const cwd = overlay(t, (lower) => {
    plant(lower, files);
    fs.chmodSync(join(lower, 'd/e'), 0o710);
  });
  const [{ ok }, before] = [callsIn({ cwd, constraints: { allowedDirectories: [cwd] } }), snapshot(join(cwd, 'd'))];
  await ok('move_file', { source: 'd', destination: 'new/d' });
  await ok('delete_path', { path: 'gone', recursive: true });
  assert.deepEqual([fs.readdirSync(cwd), snapshot(join(cwd, 'new/d'))], [['new'], before]);
  assert.equal(fs.statSync(join(cwd, 'new/d/e')).mode & 0o777, 0o710);
});
