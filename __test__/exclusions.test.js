// An exclusion spares what it was meant to, in a replacement as in the searches, or the call is refused.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createAgentTools } from '@makaio/tools-filesystem';
import { plant, sandbox, snapshot, unixOnly } from './support/sandbox.js';

const NAMES = ['src/a.js', 'src/a.ts', 'src/gen/b.ts', 'src/x/gen/c.ts', 'top.md', 'with space/d,e.md'];
const FILES = Object.fromEntries(NAMES.map((name) => [name, 'old']));
const REPLACING = { pattern: 'old', replacement: 'new' };

/** The files that each of the three tools takes, which must be the same. */
async function chosen(box, { path, ...input }) {
  const grep = await box.ok('grep_files', { pattern: 'old', mode: 'files', path, ...input });
  const replace = await box.ok('replace_in_files', { ...REPLACING, dry_run: true, path, ...input });
  const paths = grep.files.map(({ file }) => file);
  assert.deepEqual(
    replace.files.map(({ path }) => path),
    paths,
  );
  if (!input.glob) assert.deepEqual((await box.ok('glob_files', { pattern: '**', cwd: path, ...input })).paths, paths);
  return paths.map((path) => NAMES.find((name) => box.path(name) === path));
}

test('an exclusion may be spelled from the searched folder, the working folder or the root', async (t) => {
  const box = sandbox(t, FILES);
  const spellings = ['./gen', 'src/gen', './src/gen/', 'src/gen/**', '**/src/gen/**', '{src,lib}/gen', 's*/gen/*.ts'];
  for (const glob of [...spellings, box.path('src/gen'), box.path('*/gen')]) {
    for (const input of [{ exclude: [glob] }, { glob: `!${glob}` }])
      assert.deepEqual(await chosen(box, { path: 'src', ...input }), ['src/a.js', 'src/a.ts', 'src/x/gen/c.ts'], glob);
  }
  assert.deepEqual(await chosen(box, { exclude: [box.path('src'), 'with space'] }), ['top.md']);
  assert.deepEqual(await chosen(box, { exclude: ['src', 'd,e.md', 'absent', '.cache'] }), ['top.md']);
  assert.deepEqual(await chosen(box, { path: 'src/gen', exclude: ['src/gen'] }), []);
  assert.deepEqual(await chosen(box, { path: 'src/gen', exclude: ['**/gen/**', 'gen'] }), ['src/gen/b.ts']);
  assert.deepEqual((await box.ok('replace_in_files', { ...REPLACING, path: 'src/a.ts', exclude: ['*.ts'] })).files, []);
});

test("one in another tool's syntax is refused, with a spelling that works", unixOnly, async (t) => {
  const box = sandbox(t, FILES);
  for (const [glob, spared] of [
    ['*.ts,*.js', 4],
    ['*.ts, *.js', 4],
    ['*.ts *.js', 4],
    ['*.ts|*.js', 4],
    ['*.(ts|js)', 4],
    ['gen top.md', 3],
    ['["*.js", "gen"]', 3],
    ["'*.js'", 1],
    [' gen', 2],
    ['src\\gen', 1],
    ['.*\\.ts$', 3],
    ['/src/gen', 1],
  ]) {
    for (const input of [{ exclude: [glob] }, { glob: `!${glob}` }]) {
      const { error } = await box.call('replace_in_files', { ...REPLACING, ...input });
      assert.deepEqual((await box.call('grep_files', { pattern: 'old', ...input })).error, error);
      const meant = JSON.parse(/rite (".*")\.$/.exec(error?.message)?.[1] ?? assert.fail(glob));
      assert.equal((await chosen(box, { exclude: [meant] })).length, NAMES.length - spared, `${glob} as ${meant}`);
    }
  }
  await box.fails('replace_in_files', { ...REPLACING, exclude: ['.ts'] }, 'invalid_glob', /"\*\.ts" does/);
  await box.fails('replace_in_files', { ...REPLACING, exclude: ['x/gen'] }, 'invalid_glob', /"\*\*\/x\/gen" does/);
  for (const input of [{ exclude: ['*.ts', '!a.ts'] }, { glob: '{*.ts,!b.ts}' }, { glob: '!(b).ts' }])
    await box.fails('replace_in_files', { ...REPLACING, ...input }, 'invalid_glob', /leave out|in exclude/);
  assert.deepEqual(snapshot(box.root, { folders: false }), FILES);
});

test('more of those, in a replacement', unixOnly, async (t) => {
  const box = sandbox(t, FILES);
  for (const [glob, meant, path] of [
    ['*.{ts, js}', '*.{ts,js}'],
    ['*.ts;*.js', '{*.ts,*.js}'],
    ['gen\nx', '{gen,x}'],
    ['[gen, top.md]', '{gen,top.md}'],
    [':!gen', 'gen'],
    ['./src/...', './src'],
    ['.*gen.*', '*gen*'],
    ['gen/c.ts', '**/gen/c.ts', 'src'],
  ]) {
    const { message } = await box.fails('replace_in_files', { ...REPLACING, path, exclude: [glob] }, 'invalid_glob');
    assert.ok(message.includes(JSON.stringify(meant)), message);
  }
  await box.ok('replace_in_files', { ...REPLACING, exclude: ['Copy (1).txt'] });
});

test('one that could mean two places is refused, and a glob that chooses nothing is named', async (t) => {
  const box = sandbox(t, FILES);
  assert.match((await box.ok('replace_in_files', { ...REPLACING, glob: '*.ts,*.js' })).note, /"\{\*\.ts,\*\.js\}"/);
  plant(box.root, { 'src/src/gen/f': 'old' });
  await box.fails(
    'replace_in_files',
    { ...REPLACING, path: 'src', exclude: ['src/gen'] },
    'ambiguous',
    /src\/gen" or "/,
  );
});

test('an agent reads a list that was sent as text', async (t) => {
  const box = sandbox(t, { 'vendor/f': 'old', '[id]/f': 'old', f: 'old' });
  const agent = await createAgentTools({ directories: [box.root] });
  for (const [exclude, count] of [
    ['["vendor"]', 2],
    ["['vendor', '[id]']", 1],
    ['[id]', 2],
    ['[]', 3],
  ]) {
    const { content } = await agent.call('glob_files', { pattern: '**', exclude });
    assert.equal(content[0].text.split('\n').filter((line) => line.endsWith('f')).length, count, content[0].text);
  }
});
