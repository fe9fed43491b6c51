import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { callsIn, linuxOnly, opened, plant, sandbox, snapshot, temporaryFolder } from './support/sandbox.js';

const needsExfat = {
  skip:
    linuxOnly.skip ||
    process.getuid() !== 0 ||
    !fs.existsSync('/dev/fuse') ||
    spawnSync('which', ['mount.exfat-fuse']).status !== 0,
};

/** A folder on a Linux mount that ignores case. */
function exfat(t, files) {
  let root;
  t.after(() => execFileSync('umount', ['--lazy', root]));
  const base = temporaryFolder(t);
  root = join(base, 'mount');
  fs.mkdirSync(root);
  fs.writeFileSync(join(base, 'image'), Buffer.alloc(4 << 20));
  execFileSync('mkfs.exfat', [join(base, 'image')]);
  execFileSync('mount', ['-o', 'loop', '-t', 'exfat-fuse', join(base, 'image'), root]);
  plant(root, files);
  return root;
}

test('where names ignore case, a restore brings back the old spelling', needsExfat, async (t) => {
  const cwd = exfat(t, { 'readme.md': 'text', 'src/a': 'a' });
  const workspace = await opened(t, cwd, { stateRoot: temporaryFolder(t) });
  const [{ id }, before] = [await workspace.checkpoint(), snapshot(cwd)];
  for (const source of ['readme.md', 'src'])
    await callsIn({ cwd }).ok('move_file', { source, destination: source.toUpperCase() });
  await workspace.restore(id);
  assert.deepEqual(snapshot(cwd), before);
});

test('where names ignore case, a rename changes only the case', needsExfat, async (t) => {
  const cwd = exfat(t, { 'readme.md': 'text', 'src/a': 'a' });
  await callsIn({ cwd }).ok('move_file', { source: 'readme.md', destination: 'README.md' });
  await callsIn({ cwd }).ok('move_file', { source: 'src', destination: 'Src' });
  const { message } = await callsIn({ cwd }).fails(
    'move_file',
    { source: 'Src/a', destination: 'SRC/a' },
    'already_exists',
  );
  assert.doesNotMatch(message, /delete/);
  const patch = '*** Begin Patch\n*** Update File: Src/a\n*** Move to: Src/A\n-a\n+b\n*** End Patch';
  await callsIn({ cwd }).ok('apply_patch', { patch });
  assert.deepEqual(snapshot(cwd, { folders: false }), { 'README.md': 'text', 'Src/A': 'b' });
});

test('where names ignore case, a private path is private in every spelling', needsExfat, async (t) => {
  const root = exfat(t, { 'state/token': 'SECRET' });
  const privatePaths = [join(root, 'state'), join(root, 'later')];
  const { fails, ok } = callsIn((await opened(t, root, { privatePaths })).context);
  await fails('read_file', { path: 'STATE/token' }, 'outside_scope');
  for (const path of ['STATE/token', 'LATER/x'])
    await fails('write_file', { path, content: '', createDirectories: true }, 'outside_scope');
  assert.equal((await ok('grep_files', { pattern: 'SECRET' })).totalMatches, 0);
});

test('where case counts, two spellings are two things', linuxOnly, async (t) => {
  const box = sandbox(t, { 'state/token': '', 'State/open': '', a: 'a' });
  await callsIn((await opened(t, box.root, { privatePaths: [box.path('state')] })).context).ok('read_file', {
    path: 'State/open',
  });
  fs.linkSync(box.path('a'), box.path('A'));
  await box.fails('move_file', { source: 'a', destination: 'A' }, 'already_exists');
});
