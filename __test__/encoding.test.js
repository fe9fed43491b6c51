import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { random } from './support/random.js';
import { opened, raw, sandbox, utf16 } from './support/sandbox.js';

const hex = (digits) => Buffer.from(digits, 'hex');

/** 日本 in each encoding. */
const JAPAN = {
  shift_jis: hex('93fa967b'),
  'euc-jp': hex('c6fccbdc'),
  gbk: hex('c8d5b1be'),
  gb18030: hex('c8d5b1be'),
  big5: hex('a4e9a5bb'),
  'euc-kr': hex('eceddce2'),
  'iso-2022-jp': hex('1b2442467c4b5c1b2842'),
};

async function allPages(box, input) {
  let page = await box.ok('read_page', input);
  let text = page.content;
  while (page.next) {
    page = await box.ok('read_page', { path: input.path, cursor: page.next });
    text += page.content;
  }
  return text;
}

test('any WHATWG encoding is read, searched, edited and patched', async (t) => {
  for (const [encoding, word] of Object.entries(JAPAN)) {
    const file = (value) => Buffer.concat([word, raw(` = ${value}\r\n// `), word, raw('\r\n')]);
    const box = sandbox(t, { f: file(1) });
    const text = new TextDecoder(encoding).decode(word);
    assert.equal((await box.ok('read_page', { path: 'f', encoding })).content, `${text} = 1\r\n// ${text}\r\n`);
    assert.equal((await box.ok('grep_files', { pattern: `${text} =`, encoding })).matches[0].text, `${text} = 1`);
    await box.ok('edit_file', { path: 'f', old_string: `${text} = 1`, new_string: `${text} = 2`, encoding });
    assert.deepEqual(box.read('f', null), file(2), encoding);
    const patch = `*** Begin Patch\n*** Update File: f\n-${text} = 2\n+${text} = 3\n*** End Patch`;
    await box.ok('apply_patch', { patch, encoding });
    assert.deepEqual(box.read('f', null), file(3), encoding);
    if (encoding !== 'gb18030')
      await box.fails('edit_file', { path: 'f', old_string: '3', new_string: '😀', encoding }, 'unencodable');
  }
  await sandbox(t, { f: '' }).fails('read_page', { path: 'f', encoding: 'klingon' }, 'invalid_encoding', /shift_jis/);
});

test('pages join to the text wherever a chunk cuts a character', async (t) => {
  const dice = random(3);
  for (const [encoding, word] of Object.entries({ ...JAPAN, 'utf-8': Buffer.from('日本😀') })) {
    const long =
      encoding === 'iso-2022-jp'
        ? [word.subarray(0, 3), word.subarray(3, 7), word.subarray(7)]
        : [raw(''), word, raw('')];
    const run = (count) =>
      Buffer.concat([raw('x'.repeat(dice.below(4))), long[0], ...Array(count).fill(long[1]), long[2]]);
    const bytes = Buffer.concat([run(90_000), raw('\n'), run(50), raw('\n'), run(250_000)]);
    const box = sandbox(t, { f: bytes });
    await new Promise((resolve) => setTimeout(resolve, 40));
    assert.ok((await allPages(box, { path: 'f', encoding })) === new TextDecoder(encoding).decode(bytes), encoding);
  }
});

test('the advice for a NUL or a cut character works, and an edit keeps those bytes', async (t) => {
  const box = sandbox(t, { log: raw('start \xE6\x97 cut\nend\n'), source: 'const a = "\0";\nconst b = 1;\n' });
  const encoding = 'utf-8';
  await box.fails('read_page', { path: 'log' }, 'not_utf8', /"utf-8"/);
  await box.fails('read_file', { path: 'source' }, 'binary', /encoding "utf-8".* read_page/);
  const page = await box.ok('read_page', { path: 'log', encoding });
  assert.deepEqual([page.content, page.invalidBytes], ['start \uFFFD cut\nend\n', true]);
  const source = await box.ok('read_page', { path: 'source', encoding });
  assert.deepEqual([source.content, source.invalidBytes], [box.read('source'), undefined]);

  await box.ok('edit_file', { path: 'log', old_string: '\uFFFD cut', new_string: '\uFFFD whole', encoding });
  assert.equal(box.read('log', 'latin1'), 'start \xE6\x97 whole\nend\n');
  const around = { path: 'log', old_string: 'start \uFFFD whole', new_string: 'a \uFFFD b', encoding };
  await box.fails('edit_file', around, 'unencodable', /separate edits/);
  await box.ok('edit_file', { path: 'source', old_string: 'b = 1', new_string: 'b = 2', encoding });
  assert.equal(box.read('source'), 'const a = "\0";\nconst b = 2;\n');
});

test('an edit among random bytes changes only its own', async (t) => {
  const [dice, box] = [random(5), sandbox(t)];
  const labels = ['utf-8', 'shift_jis', 'gb18030', 'big5', 'euc-jp', 'euc-kr', 'windows-1253'];
  for (let round = 0; round < 400; round++) {
    const noise = () =>
      Buffer.from(
        dice.many(dice.pick([6, 300]), () =>
          dice.pick([0x41, 0x30, 0x20, 128 + dice.below(126), 128 + dice.below(126)]),
        ),
      );
    const parts = [noise(), noise(), noise()];
    const file = (word) => Buffer.concat([raw('-'), parts[0], raw(word), parts[1], raw(word), parts[2]]);
    fs.writeFileSync(box.path('f'), file('#old#'));
    const input = {
      path: 'f',
      old_string: '#old#',
      new_string: '!newer!',
      replace_all: true,
      encoding: dice.pick(labels),
    };
    await box.ok('edit_file', input);
    assert.deepEqual(box.read('f', null), file('!newer!'), `${round} ${input.encoding}`);
  }
});

test('a character that Shift_JIS spells in two ways keeps its spelling', async (t) => {
  const box = sandbox(t, { f: hex('eee0203d20310a') });
  await box.ok('edit_file', { path: 'f', old_string: '髙 = 1', new_string: '髙 = 2', encoding: 'shift_jis' });
  assert.deepEqual(box.read('f', null), hex('eee0203d20320a'));
});

test('a UTF-16 file stays UTF-16 when its text is written back or added to', async (t) => {
  const box = sandbox(t, {
    le: utf16('é\r\n'),
    be: utf16('é\r\n').swap16(),
    binary: hex('fffe0000'),
    cut: hex('fffe6100000062'),
  });
  for (const path of ['le', 'be']) {
    const before = box.read(path, null);
    const { content } = await box.ok('read_file', { path });
    assert.equal((await box.ok('write_file', { path, content })).bytesWritten, before.length);
    assert.deepEqual(box.read(path, null), before);
    await box.ok('write_file', { path, content: '😀', append: true });
    assert.equal((await box.ok('read_file', { path })).content, 'é\r\n😀');
  }
  await box.fails('write_file', { path: 'cut', content: 'x', append: true }, 'invalid_encoding', /half a character/);
  await box.ok('write_file', { path: 'cut', content: 'x' });
  assert.deepEqual(box.read('cut', null), utf16('x'));
  await box.ok('write_file', { path: 'binary', content: 'text' });
  assert.equal(box.read('binary'), 'text');
  const workspace = await opened(t, box.root);
  await workspace.write('le', 'new');
  assert.deepEqual(box.read('le', null), utf16('new'));
  await workspace.write('le', raw('bytes'));
  assert.equal(box.read('le'), 'bytes');
});

test('a file with a NUL is searched when it is named, or when an encoding is', async (t) => {
  const box = sandbox(t, { f: 'a\0b\nneedle\n', wide: Buffer.from('needle\n', 'utf16le') });
  assert.match((await box.ok('grep_files', { pattern: 'needle' })).note, /binary files were skipped.*encoding/i);
  assert.equal((await box.ok('grep_files', { pattern: 'needle', path: 'f' })).matches[0].line, 2);
  assert.equal((await box.ok('grep_files', { pattern: 'needle', encoding: 'utf-8' })).totalMatches, 1);
  assert.equal(
    (await box.ok('grep_files', { pattern: 'needle', encoding: 'utf-16le' })).matches[0].file,
    box.path('wide'),
  );
  assert.match((await box.ok('grep_files', { pattern: 'needle', path: 'wide' })).note, /utf-16le/);
  assert.doesNotMatch((await sandbox(t, { f: 'x' }).ok('grep_files', { pattern: 'needle' })).note, /binary/i);
});
