import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { FOLDER, link, linuxOnly, sandbox, snapshot, unixOnly } from './support/sandbox.js';

test('a move takes files, links and folders, and never overwrites', unixOnly, async (t) => {
  const box = sandbox(t, { f: 'f', l: link('../outside'), 'd/g': 'g', empty: FOLDER, dangling: link('nowhere') });
  for (const destination of ['d/g', 'empty', 'dangling', 'f'])
    await box.fails('move_file', { source: 'f', destination }, 'already_exists');
  await box.fails('move_file', { source: 'd', destination: 'd/e/f' }, 'invalid_path', /into itself/);
  await box.fails('move_file', { source: 'f', destination: 'l/f' }, 'outside_scope');
  await box.fails('move_file', { source: 'l/secret', destination: 's' }, 'outside_scope');
  await box.fails('move_file', { source: 'ff', destination: 'g' }, 'RESOURCE_NOT_FOUND');
  await box.with({}, { cwd: box.path('d') }).fails('move_file', { source: '.', destination: '../e' }, 'protected_path');
  for (const source of ['f', 'l', 'd']) {
    assert.deepEqual(await box.ok('move_file', { source, destination: `to/${source}` }), {
      source: box.path(source),
      destination: box.path(`to/${source}`),
    });
  }
  assert.deepEqual(snapshot(box.path('to')), { f: 'f', l: link('../outside'), d: FOLDER, 'd/g': 'g' });
});

test('nothing denied or protected is moved or deleted, nor made by a move', async (t) => {
  const box = sandbox(t, {
    '.makaioignore': 'priv.txt\n/vault/*.key\nclosed/',
    'a/b/priv.txt': '',
    'repo/x/.git/HEAD': '',
    'rules/.makaioignore': '',
    'keys/k.key': '',
  });
  const before = snapshot(box.root);
  for (const ruled of await box.withEachKindOfRules()) {
    for (const path of ['a', 'repo', 'rules']) {
      const errors = [
        await ruled.fails('move_file', { source: path, destination: 'z' }, 'protected_path'),
        await ruled.fails('delete_path', { path, recursive: true }, 'protected_path'),
      ];
      assert.doesNotMatch(JSON.stringify(errors), /priv/);
    }
    await ruled.fails('move_file', { source: 'a/b/priv.txt', destination: 'z' }, 'denied_by_rule');
    await ruled.fails('move_file', { source: 'keys', destination: 'vault' }, 'protected_path');
  }
  await (await box.withRules()).fails('move_file', { source: 'keys', destination: 'closed' }, 'denied_by_rule');
  assert.deepEqual(snapshot(box.root), before);
});

test('a delete counts what it takes, and follows no link', unixOnly, async (t) => {
  const box = sandbox(t, { 'd/e/f': '', 'd/out': link('../../outside'), l: link('../outside'), empty: FOLDER });
  await box.fails('delete_path', { path: 'd' }, 'not_empty', /recursive/);
  const expected = { path: box.path('d'), files: 2, directories: 2 };
  assert.deepEqual(await box.ok('delete_path', { path: 'd', recursive: true, dry_run: true }), expected);
  assert.deepEqual(await box.ok('delete_path', { path: 'd', recursive: true }), expected);
  assert.equal((await box.ok('delete_path', { path: 'l/', recursive: true })).files, 1);
  assert.equal((await box.ok('delete_path', { path: 'empty' })).directories, 1);
  assert.deepEqual(snapshot(box.base), { R: FOLDER, outside: FOLDER, 'outside/secret': 'SECRET' });
});

test('the working folder, a root and a repository are never deleted, with or without a scope', async (t) => {
  const box = sandbox(t, { 'a/cwd/f': '', 'b/root/f': '', 'repo/.git/HEAD': '' });
  const before = snapshot(box.root);
  const scoped = box.with({ allowedDirectories: [box.root, box.path('b/root')] }, { cwd: box.path('a/cwd') });
  for (const path of ['.', '..', '../../b', '../../b/root', box.root])
    await scoped.fails('delete_path', { path, recursive: true }, 'protected_path');
  for (const path of ['.', 'repo', 'repo/.git'])
    await box.with({ allowedDirectories: undefined }).fails('delete_path', { path, recursive: true }, 'protected_path');
  assert.deepEqual(snapshot(box.root), before);
});

test('a mount is never deleted through, and only files move across one', linuxOnly, async (t) => {
  const box = sandbox(t, { 'd/mount': FOLDER, f: 'text', 'folder/g': '' });
  if (spawnSync('mount', ['--bind', box.outside, box.path('d/mount')]).status !== 0)
    return t.skip('mounting needs privileges');
  try {
    await box.fails('delete_path', { path: 'd', recursive: true }, 'mount_point');
    await box.fails('move_file', { source: 'folder', destination: 'd/mount/new/folder' }, 'cross_device');
    fs.chmodSync(box.path('f'), 0o750);
    await box.ok('move_file', { source: 'f', destination: 'd/mount/f' });
    assert.deepEqual(
      [snapshot(box.outside, { modes: true }), fs.existsSync(box.path('f'))],
      [{ f: 'executable: text', secret: 'SECRET' }, false],
    );
  } finally {
    spawnSync('umount', [box.path('d/mount')]);
  }
});
