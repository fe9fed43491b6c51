import assert from 'node:assert/strict';
import { test } from 'node:test';
import { link, sandbox, snapshot, unixOnly } from './support/sandbox.js';

test('a read-only directory is read but never changed, inside or beside the scope', unixOnly, async (t) => {
  const open = sandbox(t, {
    'lib/vendor/f': 'text',
    alias: link('lib/vendor/f'),
    door: link('../outside'),
    own: 'text',
  });
  const [box, before] = [open.with({ readOnlyDirectories: ['lib/vendor', 'door'] }), snapshot(open.base)];
  for (const path of ['lib/vendor/f', '../outside/secret']) await box.ok('read_file', { path });
  for (const path of ['lib/vendor/f', 'lib/vendor/new', 'alias', '../outside/secret'])
    await box.fails('write_file', { path, content: '' }, 'read_only');
  for (const path of ['lib', 'door']) await box.fails('delete_path', { path, recursive: true }, 'read_only');
  await box.fails('move_file', { source: 'lib', destination: 'moved' }, 'read_only');
  await box.fails('move_file', { source: 'own', destination: 'lib/vendor/own' }, 'read_only');
  assert.deepEqual(snapshot(open.base), before);
  const { skipped } = await box.ok('replace_in_files', { pattern: 'text', replacement: 'new' });
  assert.deepEqual([skipped, box.read('own')], [[{ path: box.path('lib/vendor/f'), reason: 'read_only' }], 'new']);
  await box.ok('write_file', { path: 'lib/beside', content: '' });
});
