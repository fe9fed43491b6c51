import assert from 'node:assert/strict';
import { relative } from 'node:path';
import { test } from 'node:test';
import { inChild, PEAK_GROWTH } from './support/child.js';
import { linuxOnly, sandbox } from './support/sandbox.js';

const filesOf = (names) => Object.fromEntries(names.split(' ').map((name) => [name, 'word\n']));

function searches(box) {
  const names = (paths) => paths.map((path) => relative(box.root, path).replaceAll('\\', '/')).join(' ');
  return {
    glob: async (pattern, more) => names((await box.ok('glob_files', { pattern, ...more })).paths),
    grep: async (more) =>
      names((await box.ok('grep_files', { pattern: 'word', ...more })).matches.map(({ file }) => file)),
  };
}

test('hidden names are searched, but .git and secrets only when they are named', async (t) => {
  const box = sandbox(
    t,
    filesOf('.aws/config .aws/credentials .env .git/x .github/workflows/ci.yml .ssh/key src/a.ts'),
  );
  const { glob, grep } = searches(box);
  assert.equal(await grep(), '.aws/config .github/workflows/ci.yml src/a.ts');
  assert.equal(await glob('**'), await grep());
  assert.equal(await grep({ include_hidden: false }), 'src/a.ts');
  assert.equal(
    await grep({ include_hidden: true }),
    '.aws/config .aws/credentials .env .github/workflows/ci.yml .ssh/key src/a.ts',
  );
  assert.equal(await grep({ glob: '.env*' }), '.env');
  assert.equal(await grep({ path: '.aws' }), '.aws/config');
  assert.equal(await grep({ path: '.ssh' }), '.ssh/key');
  assert.equal(await glob('**/credentials'), '.aws/credentials');
  assert.match((await box.ok('glob_files', { pattern: '**/k*' })).note, /secrets were left out/);
  assert.doesNotMatch((await box.ok('glob_files', { pattern: 'src/*.go' })).note, /hidden/i);
});

test('a glob that chooses no file names the one that would', async (t) => {
  const box = sandbox(t, filesOf('a.go b.s f1 f2 f4 lib/deep/name.ts src/x.ts src/y/z.ts'));
  const { glob, grep } = searches(box);
  const advised = ({ note, totalMatches }) => totalMatches === 0 && JSON.parse(/would: \w+: (".*")$/.exec(note)[1]);
  for (const [pattern, folder, expected] of [
    ['*.go,*.s', '.', 'a.go b.s'],
    ['*.go, *.s', '.', 'a.go b.s'],
    ['*.+(go|s)', '.', 'a.go b.s'],
    ['*.(go|s)', '.', 'a.go b.s'],
    ['f{1..3}', '.', 'f1 f2'],
    ['src/*.ts', 'src', 'src/x.ts'],
    ['src/y', '.', 'src/y/z.ts'],
    ['deep/*.ts', '.', 'lib/deep/name.ts'],
  ]) {
    const byGrep = advised(await box.ok('grep_files', { pattern: 'word', glob: pattern, path: folder }));
    assert.equal(await grep({ glob: byGrep, path: folder }), expected);
    assert.equal(await glob(advised(await box.ok('glob_files', { pattern, cwd: folder })), { cwd: folder }), expected);
  }
  assert.equal(await glob(advised(await box.ok('glob_files', { pattern: 'name.ts' }))), 'lib/deep/name.ts');
  assert.match((await box.ok('grep_files', { pattern: 'word', glob: '*.c,*.h' })).note, /^The glob chose no file\./);
  assert.doesNotMatch((await box.ok('grep_files', { pattern: 'absent', glob: '*.go' })).note, /glob/);
});

test('brackets, either Unicode form and any case can be matched', async (t) => {
  const box = sandbox(
    t,
    filesOf('README.md [post-id]/x app/[id]/page.ts app/[slug].ts cafe\u0301.md e\u0301te\u0301/x \u00F1.md'),
  );
  const { glob, grep } = searches(box);
  assert.equal(await glob('[post-id]/*'), '[post-id]/x');
  assert.equal(await glob('app/[id]/*.ts'), 'app/[id]/page.ts');
  assert.equal(await grep({ glob: '[slug].*' }), 'app/[slug].ts');
  for (const pattern of ['caf\u00E9*', 'caf\u00E9.md', 'caf?.md', '*\u00E9.md', 'cafe\u0301.md'])
    assert.equal(await glob(pattern), 'cafe\u0301.md');
  assert.equal(await glob('\u00E9t\u00E9/*'), 'e\u0301te\u0301/x');
  assert.equal(await glob('n\u0303.md'), '\u00F1.md');
  assert.equal((await box.ok('list_directory', { path: '.', pattern: 'CAF\u00C9*' })).totalCount, 1);
  assert.equal(await glob('readme.*', { case_insensitive: true }), 'README.md');
  assert.equal(await glob('APP/*.TS', { case_insensitive: true }), 'app/[slug].ts');
});

test('exclude leaves out names, paths and whole folders', async (t) => {
  const { glob, grep } = searches(sandbox(t, filesOf('a.go a_test.go p/b.go p/b_test.go p/vendor/c.go q.txt')));
  assert.equal(await grep({ glob: '*.go', exclude: ['*_test.go'] }), 'a.go p/b.go p/vendor/c.go');
  assert.equal(await glob('**/*.go', { exclude: ['*_test.go', 'vendor'] }), 'a.go p/b.go');
  assert.equal(await glob('p/**', { exclude: ['p/vendor/**', 'p/b.go'] }), 'p/b_test.go');
  assert.equal(await glob('p/vendor/*', { exclude: ['vendor'] }), '');
  assert.equal(await grep({ glob: '!*.go', exclude: ['p'] }), 'q.txt');
});

test('under a budget, a listing keeps its matches before its folders', async (t) => {
  const folders = Array.from({ length: 300 }, (_, index) => `d${index}/x`).join(' ');
  const box = sandbox(t, filesOf(`${folders} z/y/wanted.c`)).with({ maxResponseBytes: 1000 });
  const { entries } = await box.ok('list_directory', { path: '.', recursive: true, pattern: 'wanted.c' });
  assert.equal(entries.at(-1).path, box.path('z/y/wanted.c'));
});

test('with few handles to spare, a walk is complete or says why not', linuxOnly, (t) => {
  const names = Array.from({ length: 200 }, (_, index) => `${index % 5}/${index % 7}/${index}`).join(' ');
  const box = sandbox(t, { ...filesOf(names), '1/.gitignore': '*' });
  const outcomes = inChild(
    box.context,
    `const calls = [['list_directory', { path: '.', recursive: true }], ['glob_files', { pattern: '**' }], ['grep_files', { pattern: 'word' }]];
    const totals = async () => {
      const results = [];
      for (const [name, input] of calls) results.push(await call(name, input));
      return results.map(({ data, error }) => error?.details.reason ?? data.totalCount ?? data.totalMatches);
    };
    const [outcomes, held] = [[await totals()], []];
    try { for (;;) held.push(fs.openSync('/dev/null')); } catch {}
    for (let free = 0; free < 6; free++) { outcomes.push(await totals()); fs.closeSync(held.pop()); }
    report(outcomes);`,
    { shell: 'ulimit -n 100', env: { MAKAIO_FS_CACHE_MB: '0' } },
  );
  assert.deepEqual(outcomes.slice(0, 2), [[240, 160, 160], Array(3).fill('too_many_open_files')]);
  for (const outcome of outcomes)
    for (const [index, total] of outcome.entries())
      assert.ok([outcomes[0][index], 'too_many_open_files'].includes(total), `${outcome}`);
});

test('a slow regex on a long line settles when it is aborted, and blocks no other search', async (t) => {
  const box = sandbox(t, { line: `é ${'a1 '.repeat(3e5)} 12345678901234`, small: 'word' });
  for (const pattern of ['.{0,300}\\b\\d{14}\\b.{0,300}', '.{0,50}\\b\\d{14,}\\b']) {
    const controller = new AbortController();
    const slow = box.with({}, { signal: controller.signal });
    let settled = 0;
    const calls = [1, 2, 3, 4].map(() =>
      slow.fails('grep_files', { pattern, path: 'line' }, 'aborted').then(() => settled++),
    );
    await new Promise((resolve) => setTimeout(resolve, 30));
    controller.abort();
    await box.ok('grep_files', { pattern: 'word', path: 'small' });
    await new Promise((resolve) => setTimeout(resolve, 200));
    assert.equal(settled, 4);
    await Promise.all(calls);
  }
});

test('a match is found wherever it lies among the windows of a long line', async (t) => {
  for (const before of [32_760, 32_768, 65_530, 300_000]) {
    const box = sandbox(t, { f: `${'a'.repeat(before)} 123456 ${'b'.repeat(300_000)}\n${'1'.repeat(70_000)}\n` });
    const { matches } = await box.with({ maxResponseBytes: 5000 }).ok('grep_files', { pattern: '\\b[0-9]{6,300}\\b' });
    assert.deepEqual(
      matches.map(({ line, text }) => [line, text.includes('123456')]),
      [[1, true]],
    );
  }
});

test('an explosive regex and millions of replacements take little memory', linuxOnly, (t) => {
  const box = sandbox(t, { many: 'a'.repeat(35e6) });
  const [search, edit] = inChild(
    box.context,
    `${PEAK_GROWTH}
    let state = 1;
    fs.writeFileSync(context.cwd + '/line', Buffer.alloc(2e6).map(() => 97 + ((state = Math.imul(state, 48271) + 1) >>> 31)));
    report([
      await peakGrowth(() => call('grep_files', { pattern: '[ab]*a[ab]{200}[^ab]', path: 'line' })),
      await peakGrowth(() => call('edit_file', { path: 'many', old_string: 'a', new_string: 'b', replace_all: true, dry_run: true })),
    ]);`,
  );
  assert.deepEqual([search.result.data.totalMatches, edit.result.data.replacements], [0, 35e6]);
  assert.ok(search.megabytes < 40 && edit.megabytes < 110, `${search.megabytes} and ${edit.megabytes} MB`);
});
