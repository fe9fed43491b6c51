// What a version control system keeps for itself is no file of the project.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { actions, refused, withCheckpoints } from './support/checkpoints.js';
import { committed, gitIn } from './support/git.js';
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
    await box
      .with({ allowedDirectories: undefined })
      .fails('delete_path', { path: 'sub', recursive: true }, 'protected_path');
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

function withWorktree({ root, path }) {
  const git = committed(root);
  git('worktree', 'add', '-q', 'trees/other');
  plant(root, { 'nested/a.ts': 'oldName\n' });
  committed(path('nested'));
  return git;
}

test("a repository's own worktrees are left out unless they are named, and other repositories are not", async (t) => {
  const { box, workspace } = await withCheckpoints(t, { 'a.ts': 'oldName\n' }, undefined, withWorktree);
  const found = async (input) =>
    (await box.ok('grep_files', { pattern: 'oldName', ...input })).matches.map(({ file }) => file);
  for (const _ of ['from the disk', 'live']) {
    assert.deepEqual(await found({}), ['a.ts', 'nested/a.ts'].map(box.path));
    for (const input of [{ path: 'trees/other' }, { glob: 'trees/other/**' }, { glob: '{trees/other,none}/*.ts' }])
      assert.deepEqual(await found(input), [box.path('trees/other/a.ts')]);
    assert.match((await box.ok('grep_files', { pattern: 'absent', path: 'trees' })).note, /Other worktrees/);
    assert.equal((await box.ok('glob_files', { pattern: '**/a.ts' })).totalMatches, 2);
    await workspace.index();
  }
  await box.ok('replace_in_files', { pattern: 'oldName', replacement: 'newName' });
  assert.deepEqual([box.read('trees/other/a.ts'), box.read('nested/a.ts')], ['oldName\n', 'newName\n']);
});

test("a restore leaves another agent's work in a worktree", async (t) => {
  const { box, workspace, save, prepared: git } = await withCheckpoints(t, { 'a.ts': 'old' }, undefined, withWorktree);
  const id = await save();
  git('worktree', 'add', '-q', 'trees/later');
  plant(box.root, { 'trees/other/a.ts': 'theirs', 'trees/other/new': 'theirs', 'nested/a.ts': 'ours' });
  const theirs = snapshot(box.path('trees'));
  assert.deepEqual(
    [actions(await workspace.restore(id)), snapshot(box.path('trees'))],
    [['updated nested/a.ts'], theirs],
  );
});

test('the worktrees in the folder of a bare repository are searched', async (t) => {
  const box = sandbox(t);
  committed(box.outside);
  gitIn(box.root)('clone', '-q', '--bare', box.outside, '.git');
  gitIn(box.root)('worktree', 'add', '-q', 'main');
  assert.equal((await box.ok('grep_files', { pattern: 'SECRET' })).totalMatches, 1);
});

test('a workspace of jj and a share of hg are left out, and a repository of their own is not', async (t) => {
  const files = { '.jj/repo/store': '', '.hg/requires': '', 'jj/.jj/repo': '../../.jj/repo', 'own/.hg/requires': '' };
  const prepare = (box) => plant(box.root, { 'hg/.hg/sharedpath': box.path('.hg') });
  const { box, workspace, save } = await withCheckpoints(t, files, undefined, prepare);
  const id = await save();
  plant(box.root, { 'jj/f': 'work', 'hg/f': 'work', 'own/f': 'work' });
  assert.equal((await box.ok('grep_files', { pattern: 'work' })).totalMatches, 1);
  assert.deepEqual(actions(await workspace.restore(id)), ['deleted own/f']);
});
