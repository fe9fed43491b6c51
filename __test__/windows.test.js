import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { inChild } from './support/child.js';
import { committed } from './support/git.js';
import { IMAGES } from './support/images.js';
import { callsIn, FOLDER, opened, plant, sandbox, snapshot, temporaryFolder } from './support/sandbox.js';

const windowsOnly = { skip: process.platform !== 'win32' };
const ignoringCase = { skip: process.platform === 'linux' };

test('where names ignore case, so do the scope and the rules', ignoringCase, async (t) => {
  const box = await sandbox(t, { 'Open.txt': 'open', '.env': 'KEY', '.git/config': '' }).withRules();
  assert.equal((await box.ok('read_file', { path: box.path('OPEN.TXT').toUpperCase() })).content, 'open');
  await box.fails('read_file', { path: '.ENV' }, 'denied_by_rule');
  await box.fails('read_file', { path: '../OUTSIDE/secret' }, 'outside_scope');
  await box.fails('write_file', { path: '.GIT/config', content: '' }, 'protected_path');
  const byName = box.with({ fileAccessRules: { isDenied: (path) => path.endsWith('Open.txt') } });
  await byName.fails('read_file', { path: 'oPEN.txt' }, 'denied_by_rule');
});

test('every spelling of a drive path is the same place', windowsOnly, async (t) => {
  const box = sandbox(t, { 'a/f': 'text' });
  const whole = box.path('a/f');
  for (const path of [
    whole,
    whole.replaceAll('\\', '/'),
    whole[0].toLowerCase() + whole.slice(1),
    `\\\\?\\${whole}`,
    whole.slice(2),
    `${whole.slice(0, 2)}a\\f`,
  ]) {
    assert.equal((await box.ok('read_file', { path })).content, 'text', path);
  }
  await box.fails('read_file', { path: '\\\\share.invalid\\files\\f' }, 'outside_scope');
});

test('devices, streams and names that Windows would alter are refused', windowsOnly, async (t) => {
  const box = await sandbox(t, { '.env': 'KEY' }).withRules();
  for (const path of ['nul', 'CON.txt', '.env::$DATA', 'file:stream', '.env.', '.env ', '\\\\.\\pipe\\p']) {
    await box.fails('read_file', { path }, 'invalid_path');
    await box.fails('write_file', { path, content: 'x' }, 'invalid_path');
  }
  assert.deepEqual(snapshot(box.root), { '.env': 'KEY' });
});

test('a junction is a link', windowsOnly, async (t) => {
  const box = sandbox(t, { 'a/f': 'text' });
  try {
    fs.symlinkSync(box.outside, box.path('out'), 'junction');
  } catch (error) {
    return t.skip(`junctions cannot be made here: ${error.code}`);
  }
  fs.symlinkSync(box.path('a'), box.path('in'), 'junction');
  assert.equal((await box.ok('read_file', { path: 'in/f' })).content, 'text');
  await box.fails('read_file', { path: 'out/secret' }, 'outside_scope');
  await box.ok('delete_path', { path: 'out', recursive: true });
  assert.deepEqual(snapshot(box.outside), { secret: 'SECRET' });
});

test('a network share works as a drive does', {
  skip: windowsOnly.skip || (!process.env.TEST_SHARE && 'TEST_SHARE names no folder on a share'),
}, async (t) => {
  const root = fs.mkdtempSync(join(process.env.TEST_SHARE, 'makaio-fs-'));
  t.after(() => fs.rmSync(root, { recursive: true }));
  plant(root, { 'a/f': 'text', 'a/b/g': 'more' });
  const share = callsIn({ cwd: root, constraints: { allowedDirectories: [root] } });
  const { matches } = await share.ok('grep_files', { pattern: 'text' });
  assert.deepEqual(matches, [{ file: join(root, 'a/f'), line: 1, text: 'text' }]);
  await share.ok('write_file', { path: 'new/h', content: 'new', createDirectories: true });
  await share.ok('move_file', { source: 'a/f', destination: 'new/f' });
  await share.ok('delete_path', { path: 'a', recursive: true });
  await share.fails('list_directory', { path: '..' }, 'outside_scope');
  assert.deepEqual(snapshot(root), { new: FOLDER, 'new/f': 'text', 'new/h': 'new' });
});

test('a folder that is held open can still be removed, and a read-only file in it too', async (t) => {
  const box = sandbox(t, { 'held/locked': 'text' });
  fs.chmodSync(box.path('held/locked'), 0o444);
  const workspace = await opened(t, box.path('held'));
  await box.ok('delete_path', { path: 'held', recursive: true });
  await workspace.close();
  assert.deepEqual(snapshot(box.root), {});
});

test('a capture sees an image after it has read the file for its digest', async (t) => {
  const box = sandbox(t, { image: IMAGES['image/png'] });
  assert.equal((await (await opened(t, box.root)).capture('image')).kind, 'image');
});

test('the config of a git that is installed for one user is heeded', windowsOnly, (t) => {
  const [box, local] = [sandbox(t, { f: 'line\n' }), temporaryFolder(t)];
  committed(box.root);
  plant(box.root, { f: 'line\r\n' });
  const env = { PATH: '', ProgramFiles: local, LOCALAPPDATA: local, USERPROFILE: local, GIT_CONFIG_NOSYSTEM: '0' };
  const changed = () => inChild(box.context, "report((await call('git_diff', {})).data.files.length);", { env });
  assert.equal(changed(), 1);
  plant(local, { 'Programs/Git/etc/gitconfig': '[core]\nautocrlf = true\n' });
  assert.equal(changed(), 0);
});
