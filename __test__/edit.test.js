import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { program } from './support/child.js';
import { gitIn } from './support/git.js';
import { random } from './support/random.js';
import { jsonBytes, link, raw, sandbox, unixOnly, utf16 } from './support/sandbox.js';

const input = (old_string, new_string, rest) => ({ path: 'f', old_string, new_string, ...rest });

test('an edit gives the right bytes', async (t) => {
  for (const [before, old, replacement, after, matchedVia = 'exact', rest] of [
    ['one\r\ntwo\r\nend\r\n', 'one\ntwo', '1\n2\n3', '1\r\n2\r\n3\r\nend\r\n'],
    ['a\nb\r\nc\n', '\nc', '\nC\nD', 'a\nb\r\nC\r\nD\n'],
    ['a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
    ['a\r\nb\r\n', 'a\r\nb', 'a\nb', 'a\nb\r\n'],
    ['x\nx\r\n', 'x', '1\n2', '1\n2\n1\r\n2\r\n', 'exact', { replace_all: true }],
    ['\uFEFFold\n', 'old', 'new', '\uFEFFnew\n'],
    ['\uFEFFold\n', '\uFEFFold', 'new', '\uFEFFnew\n'],
    [utf16('k=1'), '1', '2😀', utf16('k=2😀')],
    [utf16('k=1').swap16(), '1', '2', utf16('k=2').swap16()],
    [
      raw('# Gr\xFC\xDFe\x81\nn=1\n'),
      'n=1',
      'n=€',
      raw('# Gr\xFC\xDFe\x81\nn=\x80\n'),
      'exact',
      { encoding: 'windows-1252' },
    ],
    ['x=1\n', '1', "$$ $& $' $1", "x=$$ $& $' $1\n"],
    ['x=1\n', '1', "$$ $& $' $1", "x=$$ $& $' $1\n", 'exact', { replace_all: true }],
    ["it's\n", "it's", 'it\u2019s', 'it\u2019s\n'],
    ['aaaaa', 'aa', 'b', 'bba', 'exact', { replace_all: true }],
    ['same', 'same', 'same', 'same'],
    ['keep \u2014 me  \nv=1 \nw=2\n', 'v=1\nw=2', 'v=3\nw=4', 'keep \u2014 me  \nv=3\nw=4\n', 'whitespace'],
    ['break  \nv=1 \nend  \n', 'break\nv=1\nend', 'break\nv=2\nend', 'break  \nv=2\nend  \n', 'whitespace'],
    ['all:\n\tcc a.c\n', '    cc a.c', '    cc b.c', 'all:\n\tcc b.c\n', 'whitespace'],
    ['if a:\n  b\n', 'if a:\n\tb\n', 'if a:\n\tif c:\n\t\tb\n', 'if a:\n  if c:\n    b\n', 'whitespace'],
    ['{\r\n    a\r\n\r\n      b\r\n}', 'a\n\n  b', 'c\n\n  d', '{\r\n    c\r\n\r\n      d\r\n}', 'whitespace'],
    ['a\n  b\n', '    a\n      b\n', '    a\n      b\n      c\n', 'a\n  b\n  c\n', 'whitespace'],
    ['a\nb\n', 'a\r\nb', 'x\r\ny', 'x\ny\n', 'whitespace'],
    ['a \nb', 'a\nb\n', 'a\nb\nc\n', 'a \nb\nc', 'whitespace'],
    ['x\na \nb\ny\n', 'a\nb\n', '', 'x\ny\n', 'whitespace'],
  ]) {
    const box = sandbox(t, { f: before });
    const { previousDigest: _, ...preview } = await box.ok(
      'edit_file',
      input(old, replacement, { ...rest, dry_run: true }),
    );
    assert.deepEqual(box.read('f', null), Buffer.from(before));
    assert.deepEqual(await box.ok('edit_file', input(old, replacement, rest)), preview);
    assert.equal(box.read('f', 'latin1'), Buffer.from(after).toString('latin1'), JSON.stringify(old));
    assert.deepEqual(
      [preview.matchedVia, preview.digest],
      [matchedVia, createHash('sha256').update(after).digest('hex')],
    );
  }
});

test('an edit that is not certain is refused, with what to do next', async (t) => {
  for (const [before, old, replacement, reason, message, rest] of [
    ['aaa', 'aa', 'b', 'ambiguous', /found 2 times/],
    ['x\n-\nx\r\nx\n', 'x\n', 'y', 'ambiguous', /found 3 times.*lines 1, 3, 4/],
    [' a \n b\n\n  a\n  b\n', 'a\nb', 'c', 'ambiguous', /found 2 times.*lines 1, 4/],
    [
      '// x\nfn a() {\n  save();\n}\n',
      'fn a() {\n  log();\n}',
      'x',
      'no_match',
      /old_string not found.*line 2:\nfn a\(\) {\n {2}save\(\);\n}/,
    ],
    ['one\nconst total = price * 2;\n', 'const totl = price', 'x', 'no_match', /line 2:\nconst total/],
    ['a\n  b\n', '  a\n  b', 'x', 'no_match', /line 1/],
    ['a \nb\n', 'a\nb', 'x', 'no_match', /not found/, { replace_all: true }],
    ['it\u2019s\n', "it's", 'x', 'no_match', /not found/],
    ['a\n\nb', ' ', 'x', 'no_match', /not found/],
    ['a', '', 'x', 'invalid_input', /write_file/],
    [raw('# Gr\xFC\xDFe\nn=1\n'), 'n=1', 'n=2', 'not_utf8', /line 1.*encoding/],
    [raw('\xFC=1'), '1', '日本', 'unencodable', /windows-1252/, { encoding: 'latin1' }],
    ['a\0', 'a', 'b', 'binary', /binary/],
    ['a', 'a', 'b', 'content_changed', /Read it again/, { expected_digest: '0'.repeat(64) }],
  ]) {
    const box = sandbox(t, { f: before });
    await box.fails('edit_file', input(old, replacement, rest), reason, message);
    assert.deepEqual(box.read('f', null), Buffer.from(before));
  }
});

test('a random edit changes only its match, and git applies its diff', async (t) => {
  const box = sandbox(t);
  const git = gitIn(box.root);
  let applied = 0;
  for (let seed = 0; seed < 300; seed++) {
    const dice = random(seed);
    const ending = dice.pick(['\n', '\r\n']);
    const [bom, text] = [dice.pick(['', '\uFEFF']), dice.text(30, ['foo', 'bar', ' ', 'é', '1', '-- ', '++ '], ['\n'])];
    const [old, replacement, replace_all] = [
      text.substr(dice.below(text.length), 1 + dice.below(20)),
      dice.text(2, ['x', 'foo'], ['\n']),
      dice.chance(0.5),
    ];
    const isUnique = text.indexOf(old) === text.lastIndexOf(old);
    if (!old || !text.includes('\n') || (!isUnique && !replace_all)) continue;
    const [before, after] = [text, text.split(old).join(replacement)].map(
      (content) => bom + content.replaceAll('\n', ending),
    );
    const path = dice.pick(['f', 'a b', 'é']);
    fs.writeFileSync(box.path(path), before);
    const { diff, startLine, replacements } = await box.ok('edit_file', {
      ...input(old, replacement, { replace_all }),
      path,
    });
    assert.deepEqual(
      [box.read(path), startLine, replacements],
      [after, text.slice(0, text.indexOf(old)).split('\n').length, text.split(old).length - 1],
      `seed ${seed}`,
    );
    if (before === after) continue;
    for (const apply of [() => git('apply', { input: diff }), () => box.ok('apply_patch', { patch: diff })]) {
      fs.writeFileSync(box.path(path), before);
      await apply();
      assert.equal(box.read(path), after, `seed ${seed}`);
    }
    applied++;
  }
  assert.ok(applied > 150);
});

test('a digest guards against a change that hides its size and time, but not against a touch', async (t) => {
  const box = sandbox(t, { f: 'v=1' });
  const { digest } = await box.ok('read_page', { path: 'f' });
  fs.utimesSync(box.path('f'), 1000, 1000);
  const edited = await box.ok('edit_file', input('1', '2', { expected_digest: digest }));
  fs.writeFileSync(box.path('f'), 'w=2');
  fs.utimesSync(box.path('f'), 1000, 1000);
  await box.fails('edit_file', input('2', '3', { expected_digest: edited.digest }), 'content_changed');
});

test('limits bound the result, and a diff that does not fit is left out', async (t) => {
  const box = sandbox(t, { f: 'a\n'.repeat(500) });
  await box.with({ maxFileSize: 1200 }).fails('edit_file', input('a', 'aa', { replace_all: true }), 'file_too_large');
  const data = await box.with({ maxResponseBytes: 500 }).ok('edit_file', input('a', 'b', { replace_all: true }));
  assert.deepEqual(
    [data.diff, data.truncated, jsonBytes(data) <= 500, box.read('f')],
    [undefined, true, true, 'b\n'.repeat(500)],
  );
});

test('links, modes and inodes survive an edit and a patch', unixOnly, async (t) => {
  const box = sandbox(t, { 'AGENTS.md': 'a\n', f: link('AGENTS.md') });
  fs.chmodSync(box.path('AGENTS.md'), 0o750);
  fs.linkSync(box.path('AGENTS.md'), box.path('hard'));
  await box.ok('edit_file', input('a', 'b'));
  await box.ok('apply_patch', {
    patch: '*** Begin Patch\n*** Update File: f\n-b\n+c\n*** Update File: hard\n-c\n+d\n*** End Patch',
  });
  assert.deepEqual(
    [box.read('AGENTS.md'), fs.lstatSync(box.path('f')).isSymbolicLink(), fs.statSync(box.path('hard')).mode & 0o777],
    ['d\n', true, 0o750],
  );
});

test('1,000 edits at once all land, through any name or thread', unixOnly, async (t) => {
  const numbered = (mark) => Array.from({ length: 1000 }, (_, index) => `<${index}${mark}>\n`).join('');
  const box = sandbox(t, { f: numbered(''), alias: link('f') });
  const edits = (first) =>
    `await Promise.all(Array.from({ length: 500 }, (_, n) => call('edit_file', { path: n % 2 ? 'f' : 'alias', old_string: '<' + (n + ${first}) + '>', new_string: '<' + (n + ${first}) + '!>' })));`;
  const workers = [0, 500].map(
    (first) => new Worker(new URL(`data:text/javascript,${encodeURIComponent(program(box.context, edits(first)))}`)),
  );
  await Promise.all(workers.map((worker) => once(worker, 'exit')));
  assert.equal(box.read('f'), numbered('!'));
});

test('after an abort at any moment, the outcome matches the disk', async (t) => {
  const text = 'some line\n'.repeat(100_000);
  const box = sandbox(t);
  const outcomes = new Set();
  for (let round = 0; outcomes.size < 2 || round < 20; round++) {
    fs.writeFileSync(box.path('f'), `${text}old\n`);
    const within = box.with({}, { signal: round ? AbortSignal.timeout(round) : AbortSignal.abort() });
    const { success, error } = await (round % 2
      ? within.call('edit_file', input('old', 'new'))
      : within.call('apply_patch', { patch: '*** Begin Patch\n*** Update File: f\n-old\n+new\n*** End Patch' }));
    assert.deepEqual(
      [box.read('f').slice(text.length), error?.code],
      success ? ['new\n', undefined] : ['old\n', 'ABORTED'],
    );
    outcomes.add(success);
  }
});

test('an error fits the budget too', async (t) => {
  const text = Array.from({ length: 30 }, (_, index) => `${index} ${'x'.repeat(190)}\n`).join('');
  const result = await sandbox(t, { f: text })
    .with({ maxResponseBytes: 1000 })
    .call('edit_file', input(`${text}more`, ''));
  assert.ok(Buffer.byteLength(JSON.stringify(result)) <= 1000 && /closest text/.test(result.error.message));
});
