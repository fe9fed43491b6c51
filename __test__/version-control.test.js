// What a version control system keeps for itself is no file of the project.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { actions, refused, withCheckpoints } from './support/checkpoints.js';
import { plant, sandbox, snapshot } from './support/sandbox.js';

for (const name of ['.hg', '.svn', '.jj', '.sl', '.bzr', '.pijul', '_darcs']) {
  const files = { 'sub/a.ts': 'oldName\n', [`sub/${name}/store/a`]: 'oldName\n' };

  test(`${name} is neither searched nor changed`, async (t) => {
    const box = sandbox(t, files);
    assert.equal((await box.ok('grep_files', { pattern: 'oldName', include_ignored: true })).totalMatches, 1);
    assert.deepEqual((await box.ok('find_files', { query: 'a' })).paths, [box.path('sub/a.ts')]);
    const inside = `sub/${name}/store/a`;
    for (const [tool, input] of [
      ['delete_path', { path: `sub/${name}`, recursive: true }],
      ['delete_path', { path: 'sub', recursive: true }],
      ['move_file', { source: `sub/${name}`, destination: 'moved' }],
      ['write_file', { path: inside, content: '' }],
      ['apply_patch', { patch: `*** Begin Patch\n*** Delete File: ${inside}\n*** End Patch` }],
    ])
      await box.fails(tool, input, 'protected_path');
    await box.with({ allowedDirectories: undefined }).fails('delete_path', { path: 'sub', recursive: true }, 'protected_path');
    await (await box.withRules()).fails('read_file', { path: inside }, 'protected_path', /version control metadata/);
    await box.ok('replace_in_files', { pattern: 'oldName', replacement: 'newName' });
    assert.deepEqual(snapshot(box.root, { folders: false }), { ...files, 'sub/a.ts': 'newName\n' });
  });

  test(`a restore keeps the later commits in ${name}`, async (t) => {
    const { box, workspace, save } = await withCheckpoints(t, files);
    const id = await save();
    const later = { [`sub/${name}/store/a`]: 'later', [`sub/${name}/store/b`]: 'new', [`new/${name}/store`]: 'new' };
    plant(box.root, { ...later, 'sub/a.ts': 'changed' });
    assert.deepEqual(actions(await workspace.restore(id)), ['updated sub/a.ts']);
    assert.deepEqual(snapshot(box.root, { folders: false }), { ...files, ...later });
    await refused(workspace.write(`sub/${name}/store/a`, ''), 'invalid_path');
  });
}
