// Inputs far past the usual. Each runs in a process of its own, so that its memory can be measured or capped.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { inChild, PEAK_GROWTH } from './support/child.js';
import { linuxOnly, opened, sandbox } from './support/sandbox.js';

function repeat(path, text, times) {
  for (let time = 0; time < times; time++) fs.appendFileSync(path, text);
}

test('a tree 5,000 folders deep is searched and deleted with 256 handles', linuxOnly, (t) => {
  const box = sandbox(t);
  const outcome = inChild(
    box.context,
    `
    process.chdir(context.cwd);
    for (let depth = 0; depth < 5000; depth++) {
      for (const name of ['d', 'e']) fs.mkdirSync(name);
      process.chdir('d');
    }
    fs.writeFileSync('f', 'needle');
    const rules = { constraints: { fileAccessRules: await api.createMakaioIgnoreProvider()(context.cwd, [context.cwd]) } };
    const [{ file }] = (await call('grep_files', { pattern: 'needle' }, rules)).data.matches;
    report([
      file.length - context.cwd.length,
      (await call('read_file', { path: file }, rules)).data.content,
      (await call('glob_files', { pattern: '**/e', type: 'directory', limit: 1, follow_symlinks: true })).data.totalMatches,
      (await call('delete_path', { path: 'd', recursive: true })).data.directories,
    ]);`,
    { shell: 'ulimit -n 256' },
  );
  assert.deepEqual(outcome, [10_002, 'needle', 5000, 9999]);
});

test('200,000 files in one folder are searched, and listed page by page', linuxOnly, async (t) => {
  const box = sandbox(t, { 0: 'needle', 1: '', 2: '', 3: '' });
  for (let index = 4; index < 200_000; index++) fs.linkSync(box.path(`${index % 4}`), box.path(`${index}`));
  assert.equal((await box.ok('grep_files', { pattern: 'needle', limit: 1 })).totalMatches, 50_000);
  const workspace = await opened(t, box.root);
  const listed = [];
  for (let page = { next: undefined }; page.next !== null; ) {
    page = await workspace.list('', { cursor: page.next });
    listed.push(...page.entries.map(({ path }) => box.path(path)));
  }
  assert.deepEqual([listed.length, listed], [200_000, (await box.ok('glob_files', { pattern: '*' })).paths]);
});

test('a 2 GB file and a 100 MB line are searched, in bounded memory, and can be aborted', linuxOnly, (t) => {
  const box = sandbox(t, { line: `${'x'.repeat(1e8)}needle` });
  repeat(box.path('big'), `${'some text '.repeat(9)}and more\n\n`.repeat(1e5), 200);
  repeat(box.path('big'), 'needle', 1);
  const { megabytes, result, line, aborted } = inChild(
    box.context,
    `${PEAK_GROWTH}
    const measured = await peakGrowth(async () => [
      (await call('grep_files', { pattern: 'needle', path: 'big' })).data.matches[0].line,
      (await call('grep_files', { pattern: 'more', path: 'big', limit: 1, offset: 1e7 })).data.totalMatches,
    ]);
    const aborted = await call('grep_files', { pattern: '\\\\w+z', path: 'big' }, { signal: AbortSignal.timeout(20) });
    report({ ...measured, aborted: aborted.error.code, line: (await call('grep_files', { pattern: 'needle', path: 'line' })).data.matches[0].text.length });`,
  );
  assert.deepEqual([result, line, aborted], [[40_000_001, 20_000_000], 100_000_006, 'ABORTED']);
  assert.ok(megabytes < 100, `${megabytes} MB`);
});

test('too many matches for the heap are refused, also 16 searches at once, and a limit works', linuxOnly, (t) => {
  const box = sandbox(
    t,
    Object.fromEntries(Array.from({ length: 40 }, (_, index) => [index, 'the quick brown fox\n'.repeat(1e5)])),
  );
  const { errors, total, megabytes, isReadFirst } = inChild(
    box.context,
    `${PEAK_GROWTH}
    const { megabytes, result } = await peakGrowth(() => call('grep_files', { pattern: 'e', limit: 100 }));
    const searches = Array.from({ length: 16 }, () => call('grep_files', { pattern: 'e' }));
    const first = await Promise.race([...searches, call('read_file', { path: '../outside/secret' }, { constraints: {} })]);
    const errors = (await Promise.all(searches)).map(({ error }) => error.code + /limit/.test(error.message));
    report({ errors: [...new Set(errors)], total: result.data.totalMatches, megabytes, isReadFirst: first.success });`,
    { flags: ['--max-old-space-size=512'] },
  );
  assert.deepEqual([errors, total, isReadFirst], [['RESOURCE_EXHAUSTEDtrue'], 4e6, true]);
  assert.ok(megabytes < 20, `${megabytes} MB`);
});

test('matching ends on a million identical lines, on 10,000 hunks and on 100 MB', async (t) => {
  const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('');
  const box = sandbox(t, { same: ' x\n'.repeat(1e6), numbers: numbered(1e6, (index) => `line ${index} \n`) });
  const patch = (path, body) => ({ patch: `*** Begin Patch\n*** Update File: ${path}\n${body}*** End Patch` });
  const edit = (path, old_string) => ({ path, old_string, new_string: 'y' });
  await box.fails('edit_file', edit('same', ' x\n'.repeat(1e4)), 'ambiguous', /found 990001 times/);
  await box.fails('edit_file', edit('same', `${' x\n'.repeat(1e4)}y`), 'no_match');
  await box.fails('edit_file', edit('same', `${'  x\n'.repeat(1e4)}x\n`), 'no_match');
  await box.fails('apply_patch', patch('same', `${'-x\n'.repeat(1e4)}-y\n`), 'no_match');
  await box.ok(
    'apply_patch',
    patch('same', Array.from({ length: 1e4 }, (_, at) => `@@ -${at + 1} +${at + 1} @@\n- x\n+y\n`).join('')),
  );
  await box.ok(
    'apply_patch',
    patch(
      'numbers',
      numbered(1e4, (index) => `@@\n-line ${index * 100}\n+changed\n`),
    ),
  );
  assert.equal(box.read('numbers').split('changed').length, 10_001);

  repeat(
    box.path('big'),
    numbered(2e5, (index) => `const value${index} = compute("some item", ${index});\n`),
    10,
  );
  await box.fails(
    'edit_file',
    edit('big', 'const value7 = compute("same item"'),
    'no_match',
    /closest text is at line/,
  );
  await box.with({}, { signal: AbortSignal.timeout(5) }).fails('edit_file', edit('big', 'absent'), 'ABORTED');
});
