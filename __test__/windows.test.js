import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { sandbox, snapshot } from './support/sandbox.js';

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
