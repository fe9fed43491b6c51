import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { jsonBytes, opened, raw, sandbox, snapshot, utf16 } from './support/sandbox.js';

test('a replacement gives the right bytes', async (t) => {
  for (const [before, pattern, replacement, after, more] of [
    ['a.b axb a.b', 'a.b', '$1', '$1 axb $1'],
    ['id ids _id (id)', 'id', 'key', 'key ids _id (key)', { whole_word: true }],
    ['Id ID', 'id', 'x', 'x x', { case_insensitive: true }],
    ['f(1)\r\n', 'f\\((\\d)\\)$', '$1st $$', '1st $\r\n', { regex: true }],
    ['a \n\nb \n', '\\s+$', '', 'a\n\nb\n', { regex: true }],
    ['a\r\nb\r\n', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\n'],
    ['\uFEFFa\na\n', '^a', 'b', '\uFEFFb\nb\n', { regex: true }],
    ['a // c\r\n\r\nb\r\n', '\\s+$| //[^\\n]*', '', 'a\r\n\r\nb\r\n', { regex: true }],
    ['a\r\nb c\r\n', '\\nb[^\\n]*', '\nX', 'a\r\nX\r\n', { regex: true }],
    ['a\r\nb\r\n', '\\r\\n', '\n', 'a\nb\n', { regex: true }],
    [utf16('é a\r\n'), 'a', '😀', utf16('é 😀\r\n')],
  ]) {
    const box = sandbox(t, { f: before });
    await box.ok('replace_in_files', { pattern, replacement, ...more });
    assert.deepEqual(box.read('f', null), Buffer.from(after), pattern);
  }
});

test('it reaches what grep does, changes a linked file once, and lists what it cannot change', async (t) => {
  const files = {
    a: 'x x\n',
    '.github/b': 'x\n',
    '.env': 'x',
    '.gitignore': 'out',
    'out/c': 'x',
    'd.md': 'x',
    binary: 'x\0',
    latin: raw('x \xE9'),
  };
  const box = sandbox(t, files);
  fs.linkSync(box.path('a'), box.path('link'));
  const before = snapshot(box.root);
  const input = { pattern: 'x', replacement: 'xy', exclude: ['*.md'] };
  await box.fails('replace_in_files', { ...input, expected_count: 2 }, 'ambiguous', /3 matches in 2 files/);
  await box.fails(
    'replace_in_files',
    { pattern: '(x)', replacement: '$2', regex: true },
    'invalid_pattern',
    /no group \$2/,
  );
  const dry = await box.ok('replace_in_files', { ...input, dry_run: true });
  assert.deepEqual(snapshot(box.root), before);
  assert.deepEqual(await box.ok('replace_in_files', { ...input, expected_count: 3 }), dry);
  assert.deepEqual(dry.skipped, [
    { path: box.path('binary'), reason: 'binary' },
    { path: box.path('latin'), reason: 'not_utf8' },
  ]);
  assert.match(dry.diff, /^-x x\n\+xy xy$/m);
  assert.deepEqual(snapshot(box.root), { ...before, a: 'xy xy\n', link: 'xy xy\n', '.github/b': 'xy\n' });
});

test('a budget or a bound on counting cuts the answer, and never the change', async (t) => {
  const box = sandbox(t, Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`${at % 9}/${at}`, 'old\n'])));
  const data = await box
    .with({ maxResponseBytes: 600, maxCountedMatches: 5 })
    .ok('replace_in_files', { pattern: 'old', replacement: 'new' });
  assert.ok(data.truncated && data.totalReplacements === 200 && jsonBytes(data) <= 600);
  assert.equal((await box.ok('grep_files', { pattern: 'new' })).totalMatches, 200);
});

test("another tool's marks in a replacement are refused, with a spelling for each meaning", async (t) => {
  const box = sandbox(t, { f: 'ab' });
  const written = async (replacement) => {
    fs.writeFileSync(box.path('f'), 'ab');
    await box.ok('replace_in_files', { pattern: '(?<n>a)b', replacement, regex: true });
    return box.read('f');
  };
  for (const mark of String.raw`\1 \\1 \0 \g<1> \g<n> $& $<n> \n \t \U \\ \. \$ \&`.split(' ')) {
    const input = { pattern: '(?<n>a)b', replacement: `<${mark}>`, regex: true };
    const { message } = await box.fails(
      'replace_in_files',
      input,
      'invalid_pattern',
      /[1n]>?$|\$&/.test(mark) && mark !== '\\n' ? /\$1/ : /Write/,
    );
    assert.equal(await written(/or (\S+) for those very/.exec(message)[1]), mark);
  }
  for (const replacement of ['f(&)', '&', '&_x', '&Bar', 'old&', '& &', "$'", '&s', 'await &', '& // old', 'get&Async'])
    await box.fails('replace_in_files', { pattern: 'x', replacement, regex: true }, 'invalid_pattern', /\$0/);
  await box.ok('replace_in_files', { pattern: 'x', replacement: String.raw`s.replace(re, "\\$&")` });
  await box.fails('replace_in_files', { pattern: '(', replacement: '', regex: true }, 'invalid_pattern', /out regex/);
  await box.fails('replace_in_files', { pattern: 'x', replacement: '$&_v2' }, 'invalid_pattern', /Set regex/);
  for (const plain of ['a && b', 'a&&b', '&lt;', '&mut x', 'f(&x)', String.raw`\d\"`, "'^a$'"])
    assert.equal(await written(plain), plain);
  assert.equal(await written('$0-$1st-$n'), 'ab-ast-a');
  assert.match((await box.ok('replace_in_files', { pattern: String.raw`a\w+`, replacement: '' })).note, /set regex/);
});

test("a pattern can name a file's ends, and span lines as other tools let it", async (t) => {
  const box = sandbox(t);
  for (const [pattern, replacement, expected] of [
    [String.raw`\A`, 'top\n', 'top\na\nb\na\n'],
    [String.raw`\z`, 'end\n', 'a\nb\na\nend\n'],
    [String.raw`\Aa`, 'x', 'x\nb\na\n'],
    [String.raw`a\s*\z`, 'x', 'a\nb\nx'],
    ['(?-m)^a', 'x', 'x\nb\na\n'],
    ['^a$', 'x', 'x\nb\nx\n'],
    ['(?s)a.*?b', 'x', 'x\na\n'],
    [String.raw`a[\s\S]*?b`, 'x', 'x\na\n'],
    [String.raw`a\s*b`, 'x', 'a\nb\na\n'],
  ]) {
    for (const ending of ['\n', '\r\n']) {
      fs.writeFileSync(box.path('f'), 'a\nb\na\n'.replaceAll('\n', ending));
      await box.ok('replace_in_files', { pattern, replacement, regex: true });
      assert.equal(box.read('f'), expected.replaceAll('\n', ending), pattern);
    }
  }
});

test('text with a few NULs is named when it matches, and a binary file is not', async (t) => {
  const filler = 'some text\n'.repeat(40_000);
  const named = {
    'early.ts': 'const end = "\0"; // old\n',
    'large.ts': `old\n${filler}\0`,
    'late.ts': `old\n${filler.slice(-2000)}\0`,
  };
  const binary = Buffer.concat([Buffer.from('\0old\n'), gzipSync(filler)]);
  const box = sandbox(t, {
    ...named,
    'b.ts': 'old\n',
    'other.ts': 'a "\0" b',
    binary,
    wide: Buffer.from('old', 'utf16le'),
  });
  const skipped = Object.keys(named).map((name) => ({ path: box.path(name), reason: 'binary' }));
  for (const _ of ['from the disk', 'live']) {
    const found = await box.ok('grep_files', { pattern: 'old' });
    assert.deepEqual([found.totalMatches, found.skipped], [1, skipped]);
    await (await opened(t, box.root)).index();
  }
  const { files, ...rest } = await box.ok('replace_in_files', { pattern: 'old', replacement: 'new' });
  assert.deepEqual([files.length, rest.skipped], [1, skipped]);
});

test('an optional CR in a pattern leaves a file with one kind of line ending', async (t) => {
  const box = sandbox(t, { f: 'x\r\ny\r\n' });
  await box.ok('replace_in_files', { pattern: String.raw`x\r?\n`, replacement: 'x\nz\n', regex: true });
  assert.equal(box.read('f'), 'x\r\nz\r\ny\r\n');
  await box.ok('replace_in_files', { pattern: String.raw`\r?\n`, replacement: '\n', regex: true });
  assert.equal(box.read('f'), 'x\nz\ny\n');
});
