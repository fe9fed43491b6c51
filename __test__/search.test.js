import assert from 'node:assert/strict';
import fs from 'node:fs';
import { relative } from 'node:path';
import { test } from 'node:test';
import { DROP_ROOT, inChild } from './support/child.js';
import { gitIn } from './support/git.js';
import { random } from './support/random.js';
import { needsRipgrep, ripgrepFiles, ripgrepMatches } from './support/ripgrep.js';
import { FIFO, FOLDER, jsonBytes, link, linuxOnly, raw, sandbox, unixOnly, utf16 } from './support/sandbox.js';

const NAMES = ['a', 'b', 'a.js', 'a-b', 'b.ts', 'c.js', 'lib', 'src', 'dist', '.hid', 'é.md', 'x y'];
const RULES = [
  'a',
  '/b',
  '*.js',
  '!c.js',
  'lib/',
  '!lib',
  'src/*',
  '!src/a',
  '**/dist/b*',
  'a*',
  '!*.ts',
  '[ab]',
  '*',
  '!*/',
  '# note',
];

function treeWithIgnores(dice, ignoreNames = ['.gitignore', '.gitignore', '.ignore']) {
  const files = dice.tree(80, () => dice.text(), NAMES);
  for (const path of ['', ...Object.keys(files).filter(() => dice.chance(0.15))]) {
    files[path.replace(/[^/]*$/, dice.pick(ignoreNames))] = dice
      .many(3, () => dice.pick(RULES))
      .join(dice.pick(['\n', '\r\n']));
  }
  return files;
}

const short = (box, path) => relative(box.root, path).replaceAll('\\', '/');
const globbed = async (box, pattern, rest) =>
  (await box.ok('glob_files', { pattern, ...rest })).paths.map((path) => short(box, path));
const grepped = async (box, pattern, rest) =>
  (await box.ok('grep_files', { pattern, ...rest })).matches.map(
    ({ file, line, text }) => `${short(box, file)}:${line}:${text}`,
  );

test('random searches find what ripgrep finds', needsRipgrep, async (t) => {
  const searches = [
    { pattern: 'foo' },
    { pattern: 'x = 1;', literal: true },
    { pattern: '\\', literal: true, context: 2 },
    { pattern: 'FOO|É', case_insensitive: true, context: 1 },
    { pattern: '^(bar|42)\\b.*[o2]$' },
    { pattern: '\\w+\\s\\w{2,}' },
    { pattern: '\\w x = 1;$' },
    { pattern: 'o\\r?\\n\\w', multiline: true },
    { pattern: '(?s)bar.{0,20}42', multiline: true, context: 1 },
  ];
  const seeds = Number(process.env.SEARCH_SEEDS ?? 30);
  let matches = 0;
  for (let seed = 0; seed < seeds; seed++) {
    const dice = random(seed);
    const box = sandbox(t, treeWithIgnores(dice));
    for (const search of searches) {
      const reach = { include_hidden: dice.chance(0.3), include_ignored: dice.chance(0.3) };
      const input = {
        ...search,
        ...reach,
        glob: dice.maybe(() => dice.pick(['*.js', '!*.js', '*.{ts,md}', '**/src/**', '!lib', '?', '*/a*'])),
      };
      const found = await box.ok('grep_files', input);
      assert.deepEqual(found.matches, ripgrepMatches(box.root, input), `seed ${seed}: ${JSON.stringify(input)}`);
      assert.deepEqual(
        (await box.ok('glob_files', { pattern: '**', ...reach })).paths,
        ripgrepFiles(box.root, reach),
        `seed ${seed}`,
      );
      matches += found.totalMatches;
    }
  }
  assert.ok(matches > (1000 * seeds) / 30);
});

test('in a repository, what is ignored is what git ignores', async (t) => {
  for (let seed = 0; seed < 30; seed++) {
    const dice = random(seed);
    const files = treeWithIgnores(dice, ['.gitignore']);
    const box = sandbox(t, files);
    const git = gitIn(box.root);
    git('init', '-q');
    fs.writeFileSync(box.path('.git/info/exclude'), dice.pick(RULES));
    fs.writeFileSync(`${box.base}/.gitignore`, '*.ts');
    const ignored = git('check-ignore', '-z', '--stdin', { input: Object.keys(files).join('\0'), mayFail: true }).split(
      '\0',
    );
    const kept = Object.keys(files).filter((path) => !ignored.includes(path));
    assert.deepEqual((await globbed(box, '**', { include_hidden: true })).sort(), kept.sort(), `seed ${seed}`);
  }
});

test('pages join to the whole answer, under any limit or budget', async (t) => {
  for (let seed = 0; seed < 8; seed++) {
    const dice = random(seed);
    const box = sandbox(t, dice.tree(200));
    for (const [name, input, key] of [
      ['glob_files', { pattern: '**', type: 'any' }, 'paths'],
      ['glob_files', { pattern: '**', sort: 'modified' }, 'paths'],
      ['grep_files', { pattern: 'o', context: seed % 3 }, 'matches'],
      ['grep_files', { pattern: 'o', mode: 'files' }, 'files'],
    ]) {
      const whole = await box.ok(name, input);
      const joined = [];
      for (let isCut = true; isCut; ) {
        const maxResponseBytes = dice.maybe(() => 700 + dice.below(2000));
        const page = await box
          .with({ maxResponseBytes })
          .ok(name, { ...input, offset: joined.length, limit: 1 + dice.below(30) });
        assert.ok(!(jsonBytes(page) > maxResponseBytes));
        assert.equal(page.totalMatches, whole.totalMatches);
        joined.push(...page[key]);
        isCut = page.truncated;
      }
      assert.deepEqual(joined, whole[key], `seed ${seed} ${name}`);
    }
  }
});

test('a far offset lands on the right match, with its context', async (t) => {
  const lines = (from) => Array.from({ length: 40_000 }, (_, index) => `n${from + index}\n`).join('');
  const box = sandbox(t, { a: lines(0), b: lines(40_000), c: lines(80_000) });
  for (const offset of [50_001, 79_999, 80_000, 119_999]) {
    const { matches, totalMatches, truncated } = await box.ok('grep_files', {
      pattern: 'n',
      offset,
      limit: 2,
      context: 1,
    });
    assert.deepEqual(
      matches.map(({ text }) => text),
      [`n${offset}`, `n${offset + 1}`].slice(0, 120_000 - offset),
    );
    assert.deepEqual(
      [matches[0].before, totalMatches, truncated],
      [offset % 40_000 ? [`n${offset - 1}`] : [], 120_000, offset < 119_999],
    );
  }
  assert.deepEqual((await box.ok('grep_files', { pattern: 'n', offset: 1e9 })).matches, []);
});

test('globs know wildcards, classes, braces and escapes', unixOnly, async (t) => {
  const names = [
    'a.js',
    'b.ts',
    'é.js',
    '*.js',
    'src/a.js',
    'src/x/y/b.js',
    'src.js',
    'app/(shop)/p.ts',
    '[id].ts',
    '.eslintrc.js',
    '.github/w/ci.yml',
    'src/.github/x',
  ];
  const box = sandbox(t, { ...Object.fromEntries(names.map((name) => [name, ''])), empty: FOLDER }, 'w (1) [x]');
  for (const [pattern, expected, rest] of [
    ['?.js', ['*.js', 'a.js', 'é.js']],
    ['[a-bé].*', ['a.js', 'b.ts', 'é.js']],
    ['[!a*].js', ['é.js']],
    ['\\*.js', ['*.js']],
    ['\\[id\\].ts', ['[id].ts']],
    ['**/[ab].js', ['a.js', 'src/a.js', 'src/x/y/b.js']],
    ['./src/**', ['src/.github/x', 'src/a.js', 'src/x/y/b.js']],
    ['{src/x/*/b,src,a{,b}}.js', ['a.js', 'src.js', 'src/x/y/b.js']],
    ['app/(shop)/**', ['app/(shop)/p.ts']],
    ['**/.github/**', ['.github/w/ci.yml', 'src/.github/x']],
    ['.eslintrc*', ['.eslintrc.js']],
    ['**/*.yml', ['.github/w/ci.yml']],
    ['*', ['.github', 'app', 'empty', 'src'], { type: 'directory' }],
    ['src/*/', ['src/.github', 'src/x']],
    ['*.js', ['src/a.js'], { cwd: 'src' }],
    ['absent/*', []],
    ['a.js/*', []],
  ]) {
    assert.deepEqual(await globbed(box, pattern, rest), expected, pattern);
  }
  fs.utimesSync(box.path('b.ts'), 2e9, 2e9);
  assert.deepEqual(await globbed(box, '**', { sort: 'modified', limit: 1 }), ['b.ts']);
});

test('a bad pattern gets its reason and position', async (t) => {
  const box = sandbox(t, { f: '' });
  for (const glob of ['/etc/*', '{a,/etc}/*'])
    await box.fails('glob_files', { pattern: glob }, 'PERMISSION_DENIED', /^Absolute glob patterns/);
  for (const glob of ['../*', 'a/{b,..}/*', '{.,a}./*'])
    await box.fails('grep_files', { pattern: 'x', glob }, 'PERMISSION_DENIED', /parent directories/);
  for (const pattern of ['ab[c', 'ab{c', 'ab}', 'ab[z-a]', 'ab\\'])
    await box.fails('glob_files', { pattern }, 'invalid_glob', /position 2/);
  for (const pattern of ['{a,b}'.repeat(40), '{'.repeat(5000), '*'.repeat(1e6)])
    await box.fails('glob_files', { pattern }, 'invalid_glob');
  await box.fails('grep_files', { pattern: 'foo(bar' }, 'invalid_pattern', /position 3.*unclosed group/);
  await box.fails('grep_files', { pattern: 'a)|(b' }, 'invalid_pattern', /unopened/);
  await box.fails('grep_files', { pattern: 'a(?=b)' }, 'invalid_pattern', /look-around.*unsupported/);
  await box.fails('grep_files', { pattern: 'a\\nb' }, 'invalid_pattern', /multiline/);
  for (const pattern of ['x'.repeat(1e6), '(\\w{1000}){1000}'])
    await box.fails('grep_files', { pattern }, 'invalid_pattern', /too large/);
  await box.fails('grep_files', { pattern: 'x', path: 'absent' }, 'RESOURCE_NOT_FOUND');
  await box.fails('glob_files', { pattern: '*', cwd: 'f' }, 'not_a_directory');
});

test('an ignored place is searched when it is named', async (t) => {
  const box = sandbox(t, {
    '.gitignore': 'dist/\nnode_modules/\n*.log',
    'dist/o.js': 'hit',
    'node_modules/x/dist/i.js': 'hit',
    'src/a.log': 'hit',
    '.git/HEAD': 'hit',
  });
  assert.match((await box.ok('grep_files', { pattern: 'hit' })).note, /ignored/);
  assert.deepEqual(await grepped(box, 'hit', { path: 'dist' }), ['dist/o.js:1:hit']);
  assert.deepEqual(await grepped(box, 'hit', { path: 'node_modules/x' }), ['node_modules/x/dist/i.js:1:hit']);
  assert.deepEqual(await grepped(box, 'hit', { path: 'src' }), []);
  assert.deepEqual(await grepped(box, 'hit', { path: 'src/a.log' }), ['src/a.log:1:hit']);
  assert.deepEqual(await globbed(box, 'dist/*.js'), ['dist/o.js']);
  assert.deepEqual(await globbed(box, '{dist/*,**/i}.js'), ['dist/o.js']);
  assert.deepEqual(await globbed(box, '*/*'), []);
  assert.equal((await grepped(box, 'hit', { include_hidden: true, include_ignored: true })).length, 3);
});

test('text is searched however it was saved, and binary files never match', async (t) => {
  const filler = 'filler\n'.repeat(100_000);
  const box = sandbox(t, {
    bom: '\uFEFFk=1\n',
    crlf: 'k=1\r\n',
    latin: raw('k=1\xFC\nk=1'),
    utf16: utf16('k=1\r\n'),
    utf16be: utf16(`${filler}k=1`).swap16(),
    early: '\0\nk=1\n',
    late: `k=1\n${'x'.repeat(5000)}\0`,
    later: `k=1\n${filler}\0`,
  });
  assert.deepEqual(await grepped(box, '^k=1$'), [
    'bom:1:k=1',
    'crlf:1:k=1',
    'latin:2:k=1',
    'utf16:1:k=1',
    'utf16be:100001:k=1',
  ]);
  assert.deepEqual(await grepped(box, '\\r$'), ['crlf:1:k=1', 'utf16:1:k=1']);
  assert.deepEqual(await grepped(box, '^$'), []);
});

test('under a budget, a long line is clipped around its match', async (t) => {
  const box = sandbox(t, { f: `${'😀'.repeat(250_000)}NEEDLE${'é'.repeat(500_000)}\n`, g: `NEEDLE${'x'.repeat(600)}` });
  const { matches } = await box.with({ maxResponseBytes: 4000 }).ok('grep_files', { pattern: 'NEEDLE' });
  assert.equal(matches.length, 2);
  for (const { text, clipped } of matches)
    assert.ok(clipped && text.includes('NEEDLE') && text.length <= 500 && text.length > 490 && text.isWellFormed());
  await box.with({ maxResponseBytes: 200 }).fails('grep_files', { pattern: 'NEEDLE' }, 'response_too_large');
  assert.equal((await box.ok('grep_files', { pattern: 'NEEDLE' })).matches[0].text.length, 1_000_006);
});

test('links are searched only when named or followed, never out of scope, and cycles end', unixOnly, async (t) => {
  const box = sandbox(t, {
    'a/f': 'SECRET',
    'a/up': link('..'),
    door: link('a'),
    alias: link('a/f'),
    out: link('../outside'),
    leak: link('../outside/secret'),
    pipe: FIFO,
    'a/.gitignore': FIFO,
  });
  assert.deepEqual(await grepped(box, 'SECRET'), ['a/f:1:SECRET']);
  assert.deepEqual(await globbed(box, '**'), ['a/f', 'alias']);
  assert.deepEqual(await globbed(box, '{door,out}/*'), ['door/f']);
  assert.deepEqual(await grepped(box, 'SECRET', { path: 'alias' }), ['alias:1:SECRET']);
  assert.deepEqual(await grepped(box, 'SECRET', { follow_symlinks: true }), [
    'a/f:1:SECRET',
    'alias:1:SECRET',
    'door/f:1:SECRET',
  ]);
  await box.fails('glob_files', { pattern: 'out/*' }, 'outside_scope');
  await box.fails('grep_files', { pattern: 'x', path: 'pipe' }, 'special_file');
});

test('a denied file leaves no trace, and a predicate is asked by the folder', unixOnly, async (t) => {
  const box = sandbox(t, {
    '.makaioignore': 'priv*',
    'priv.txt': 'hit',
    'private/f': 'hit',
    '.env': 'hit',
    alias: link('priv.txt'),
    open: 'hit',
  });
  const everywhere = { include_hidden: true, include_ignored: true, follow_symlinks: true };
  for (const ruled of await box.withEachKindOfRules()) {
    assert.deepEqual(await globbed(ruled, '**', { ...everywhere, type: 'any' }), ['.makaioignore', 'open']);
    assert.deepEqual(await ruled.ok('grep_files', { pattern: 'hit', glob: 'priv.txt', ...everywhere }), {
      matches: [],
      totalMatches: 0,
      truncated: false,
      note: 'The glob chose no file. Files that the access rules deny are never shown.',
    });
    assert.equal((await ruled.ok('grep_files', { pattern: 'hit', mode: 'files', ...everywhere })).totalMatches, 1);
    await ruled.fails('grep_files', { pattern: 'hit', path: 'alias' }, 'denied_by_rule');
  }
  const many = sandbox(t, Object.fromEntries(Array.from({ length: 500 }, (_, index) => [index, ''])));
  let [turns, isInTurn] = [0, false];
  const isDenied = () => {
    if (!isInTurn) queueMicrotask(() => (isInTurn = ++turns < 0));
    isInTurn = true;
    return false;
  };
  await many.with({ fileAccessRules: { isDenied } }).ok('grep_files', { pattern: 'x' });
  assert.equal(turns, 2);
});

test('what cannot be read is listed as skipped', linuxOnly, (t) => {
  const box = sandbox(t, { 'closed/f': 'hit', secret: 'hit', open: 'hit' });
  fs.writeFileSync(Buffer.concat([Buffer.from(box.path('n')), raw('\xFF')]), 'hit');
  for (const [path, mode] of [
    [box.base, 0o755],
    [box.path('closed'), 0],
    [box.path('secret'), 0],
  ])
    fs.chmodSync(path, mode);
  const { data } = inChild(box.context, `${DROP_ROOT} report(await call('grep_files', { pattern: 'hit' }));`);
  fs.chmodSync(box.path('closed'), 0o755);
  assert.deepEqual(
    data.skipped,
    ['closed', 'secret'].map((name) => ({ path: box.path(name), reason: 'os_denied' })),
  );
  assert.deepEqual(
    data.matches.map(({ file }) => short(box, file)),
    ['n\uFFFD', 'open'],
  );
});

test('a CR ends a line only before an LF', async (t) => {
  const box = sandbox(t, { f: '10%\rdone\nclean\r\nspace \r\n' });
  for (const [pattern, lines] of [
    ['10.*done', [1]],
    ['%\\sd', [1]],
    ['^done|%$', []],
    ['\\s$', [3]],
    ['clean.', []],
    ['^[^\\r]+$', [2, 3]],
  ]) {
    assert.deepEqual(
      (await box.ok('grep_files', { pattern, context: 1 })).matches.map(({ line }) => line),
      lines,
      pattern,
    );
  }
});

test('a literal prefix does not lead through a denied folder, and a clip shows a multiline match', async (t) => {
  const box = sandbox(t, { 'secret/sub/x': '', long: `${'x'.repeat(2000)}NEEDLE\nnext\n` });
  assert.deepEqual(
    await globbed(box.with({ fileAccessRules: { isDenied: (path) => path === box.path('secret') } }), 'secret/sub/*'),
    [],
  );
  assert.match(
    (await grepped(box.with({ maxResponseBytes: 2000 }), 'NEEDLE\nnext', { multiline: true }))[0],
    /NEEDLE$/,
  );
});
