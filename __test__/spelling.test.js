// A path whose spelling says one thing never does another.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createAgentTools } from '@makaio/tools-filesystem';
import { refused, withCheckpoints } from './support/checkpoints.js';
import { FOLDER, renamableSandbox, sandbox, snapshot, unixOnly } from './support/sandbox.js';

const patch = (...lines) => ({ patch: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') });

test('a final slash means a folder', async (t) => {
  const files = { a: 'a', b: 'b', c: 'c', 'old/d': 'd', 'inner/e': 'e', lib: FOLDER };
  const box = renamableSandbox(t, files);
  const before = snapshot(box.root);
  for (const path of ['dir/', 'dir/.', 'lib/', 'a/']) {
    await box.fails('write_file', { path, content: 'x', createDirectories: true }, 'VALIDATION_FAILED');
    await box.fails('apply_patch', patch(`*** Add File: ${path}`, '+x'), 'VALIDATION_FAILED');
  }
  for (const tool of ['delete_file', 'delete_path']) await box.fails(tool, { path: 'a/' }, 'not_a_directory');
  await box.fails('apply_patch', patch('*** Delete File: a/'), 'not_a_directory');
  await box.fails('delete_path', { path: 'old/.', recursive: true }, 'invalid_path', /only what it holds/);
  await box.fails('move_file', { source: 'old/.', destination: 'lib/' }, 'invalid_path');
  await box.fails('move_file', { source: 'a', destination: 'lib' }, 'already_exists', /with a slash/);
  await box.fails('move_file', { source: 'a', destination: 'b/' }, 'not_a_directory');
  assert.deepEqual(snapshot(box.root), before);

  assert.equal(
    (await box.ok('move_file', { source: 'a', destination: 'scripts/' })).destination,
    box.path('scripts/a'),
  );
  await box.ok('move_file', { source: 'b', destination: 'lib/' });
  await box.ok('apply_patch', patch('*** Update File: c', '*** Move to: docs/'));
  await box.ok('move_file', { source: 'old/', destination: 'new/' });
  await box.ok('move_file', { source: 'inner', destination: 'lib/' });
  await box.ok('move_file', { source: 'new/d', destination: '.' });
  const moved = { 'scripts/a': 'a', 'lib/b': 'b', 'docs/c': 'c', d: 'd', 'lib/inner/e': 'e' };
  assert.deepEqual(snapshot(box.root, { folders: false }), moved);
});

test('a new name that is a slip is refused, and can still be had', unixOnly, async (t) => {
  for (const path of [
    '$PWD/x',
    '$(pwd)/x',
    '%TEMP%/x',
    'C:\\x',
    'src\\b.ts',
    '"src/a.ts"',
    'src/a.ts\n',
    'src/a.ts:12',
    './src/a.ts:12',
    '"new.ts"',
    'src/*.js',
  ]) {
    const box = sandbox(t, { 'src/a.ts': 'a' });
    await box.fails('write_file', { path, content: 'x', createDirectories: true }, 'invalid_path', /put \.\/\.\//);
    await box.fails('move_file', { source: 'src/a.ts', destination: path }, 'invalid_path');
    if (!path.includes('\n')) await box.fails('apply_patch', patch(`*** Add File: ${path}`, '+x'), 'invalid_path');
    await box.ok('write_file', { path: `././${path}`, content: 'x', createDirectories: true });
    await box.ok('write_file', { path, content: 'again' });
  }
  const box = sandbox(t);
  for (const path of ['$id/route.tsx', 'a\\b', 'log 12:30', "it's"])
    await box.ok('write_file', { path, content: '', createDirectories: true });
});

test('a comment that stands for the rest of a file does not replace it', async (t) => {
  const box = sandbox(t, { f: 'one();\n'.repeat(20) });
  const agent = await createAgentTools({ directories: [box.root] });
  await agent.call('read_page', { path: 'f' });
  const { isError, content } = await agent.call('write_file', {
    path: 'f',
    content: 'two();\n// ... existing code ...\n',
  });
  assert.deepEqual([isError, box.read('f').length], [true, 140]);
  assert.match(content[0].text, /edit_file/);
  for (const new_string of ['// … existing code …', '# ... other methods ...', '// Rest of the file unchanged'])
    await box.fails('edit_file', { path: 'f', old_string: box.read('f'), new_string }, 'invalid_input', /Write them/);
  assert.equal(
    (await agent.call('write_file', { path: 'f', content: 'two(...rest);\n// ... and so on\n' })).isError,
    false,
  );
});

test('a glob among the paths of a restore is refused', async (t) => {
  const { workspace, save } = await withCheckpoints(t, { 'a.ts': '' });
  await refused(workspace.restore(await save(), { paths: ['*.ts'] }), 'invalid_path', /not globs/);
});
