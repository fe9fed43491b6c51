import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { random } from './support/random.js';
import { raw, sandbox, utf16 } from './support/sandbox.js';

const update = (lines) => `*** Begin Patch\n*** Update File: f\n${lines.replaceAll('|', '\n')}\n*** End Patch\n`;

test('a hunk lands in its one place, in the style of the file', async (t) => {
  const rows = [
    ['if a:\n    x = 1\n', update('@@|-x = 1|+x = 2'), 'if a:\n    x = 2\n', [2]],
    ['x\ny\nx\n', update('@@ -3,1 +3,1 @@|-x|+z'), 'x\ny\nz\n', [3]],
    ['x\ny\nx\n', update('@@ y|-x|+z'), 'x\ny\nz\n', [3]],
    ['x\ny\nx\n', update('@@|-x|+z|*** End of File'), 'x\ny\nz\n', [3]],
    ['x\ny\nx\n', update('@@|-y|+Y|@@|-x|+z'), 'x\nY\nz\n', [2, 3]],
    ['a\nb\nc\n', update('@@|-c|+C|@@|-a|+A'), 'A\nb\nC\n', [3, 1]],
    [
      'fn p() {\n  x\n}\nfn q() {\n  x\n}\n',
      update('@@ fn q()|-  x|+  y'),
      'fn p() {\n  x\n}\nfn q() {\n  y\n}\n',
      [5],
    ],
    ['a\n', `\`\`\`diff\n${update('-a|+b')}\`\`\`\n`, 'b\n', [1]],
    ['a\n', `apply_patch <<'EOF'\n${update('-a|+b')}EOF\n`, 'b\n', [1]],
    ['a\n', update('-a|+b').replace(/Patch/g, 'Patch ***'), 'b\n', [1]],
    ['a\r\nb\nc\n', update('@@|-b|+B'), 'a\r\nB\nc\n', [2]],
  ];
  for (const [before, patch, after, hunkLines] of rows) {
    const box = sandbox(t, { f: before });
    const { files } = await box.ok('apply_patch', { patch });
    assert.deepEqual([box.read('f'), files[0].hunkLines], [after, hunkLines], patch);
  }
});

test('a hunk with two places is refused, and the header that it advises settles it', async (t) => {
  const [dice, box] = [random(2), sandbox(t)];
  for (let round = 0; round < 200; round++) {
    const filler = (name) => dice.many(4, (index) => `${name}${index}`);
    const block = ['same', ...dice.many(2, (index) => `same${index}`)];
    const [head, middle, tail] = ['head', 'middle', 'tail'].map(filler);
    const file = (last) => `${[...head, ...block, ...middle, ...last, ...tail].join('\n')}\n`;
    fs.writeFileSync(box.path('f'), file(block));
    const hunk = `${block.map((line) => `-${line}`).join('|')}|+new`;
    const { message, details } = await box.fails('apply_patch', { patch: update(`@@|${hunk}`) }, 'ambiguous');
    assert.deepEqual(details.lines, [head.length + 1, head.length + block.length + middle.length + 1]);
    assert.equal(box.read('f'), file(block));
    await box.ok('apply_patch', { patch: update(`${/"(@@.*@@)"/.exec(message)[1]}|${hunk}`) });
    assert.equal(box.read('f'), file(['new']));
  }
});

test('an edit and the equal hunk give the same bytes', async (t) => {
  const [dice, box] = [random(4), sandbox(t)];
  const forms = [
    [undefined, (text) => Buffer.from(text)],
    [undefined, (text) => Buffer.from(`\uFEFF${text}`)],
    [undefined, utf16],
    [undefined, (text) => utf16(text).swap16()],
    ['windows-1252', raw],
    ['shift_jis', (text) => raw(text.replaceAll('é', '\x93\xFA')), '日'],
  ];
  for (let round = 0; round < 600; round++) {
    const [encoding, encode, letter = 'é'] = dice.pick(forms);
    const [unit, endings] = [dice.pick(['\t', '  ', '    ']), dice.pick([['\n'], ['\r\n'], ['\r'], ['\n', '\r\n']])];
    const lines = Array.from(
      { length: 3 + dice.below(8) },
      (_, index) => `${unit.repeat(1 + dice.below(2))}é${index};`,
    );
    const bytes = encode(lines.map((line) => line + dice.pick(endings)).join(''));
    // A model may leave out the outer indentation. On one line, that would be an exact match of a part of it.
    const strip = dice.chance(0.5) ? unit.length : 0;
    const start = dice.below(lines.length - 1);
    const old = lines.slice(start, start + 2 + dice.below(2)).map((line) => line.slice(strip).replace('é', letter));
    const added = [0, ...dice.many(2, Number)].map(
      (_, index) => `${unit.repeat(1 + dice.below(2)).slice(strip)}new${letter}${index}`,
    );
    const results = [];
    for (const [name, input] of [
      ['edit_file', { path: 'f', old_string: old.join('\n'), new_string: added.join('\n') }],
      [
        'apply_patch',
        { patch: update(['@@', ...old.map((line) => `-${line}`), ...added.map((line) => `+${line}`)].join('|')) },
      ],
    ]) {
      fs.writeFileSync(box.path('f'), bytes);
      await box.ok(name, { ...input, encoding });
      results.push(box.read('f', 'latin1'));
    }
    assert.equal(results[0], results[1], `round ${round}`);
    assert.notEqual(results[0], bytes.toString('latin1'));
  }
});

test('a miss names the difference that is hard to see', async (t) => {
  const box = sandbox(t, { f: 'first\nprice\u00A0now\nsay “hi”\n' });
  for (const [old_string, cause] of [
    ['1\tfirst', /line numbers/],
    ['price now', /U\+00A0/],
    ['say "hi"', /curly quote/],
  ])
    await box.fails('edit_file', { path: 'f', old_string, new_string: 'x' }, 'no_match', cause);
});

test('CR is the line ending of a file that has no other', async (t) => {
  const box = sandbox(t, { f: 'a\rb\rc\r' });
  const page = await box.ok('read_page', { path: 'f', offset: 1, limit: 1, line_numbers: true });
  assert.deepEqual([page.content, page.totalLines], ['2\tb\r', 4]);
  assert.equal((await box.ok('grep_files', { pattern: '^b$' })).matches[0].line, 2);
  assert.equal((await box.ok('grep_files', { pattern: 'a\\rb' })).totalMatches, 1);
  await box.ok('edit_file', { path: 'f', old_string: 'a\nb', new_string: 'a\nx\nb' });
  assert.equal(box.read('f'), 'a\rx\rb\rc\r');
});

test('a dry run gives the digest that the real edit expects', async (t) => {
  const box = sandbox(t, { f: 'a\n' });
  const input = { path: 'f', old_string: 'a', new_string: 'b' };
  const dry = await box.ok('edit_file', { ...input, dry_run: true });
  assert.equal((await box.ok('edit_file', { ...input, expected_digest: dry.previousDigest })).digest, dry.digest);
});

test('a hunk never strays from the block of its anchor into the next', async (t) => {
  const box = sandbox(t, { f: 'def a():\n    return 0\n\ndef b():\n    return 1\n' });
  await box.fails(
    'apply_patch',
    { patch: update('@@ def a():|-    return 1|+    return 2') },
    'no_match',
    /outside the block/,
  );
  await box.ok('apply_patch', { patch: update('@@ def a():| def b():|-    return 1|+    return 2') });
});

test('a miss in an empty file says that it is empty', async (t) => {
  const box = sandbox(t, { f: '' });
  await box.fails('edit_file', { path: 'f', old_string: 'a', new_string: 'b' }, 'no_match', /is empty/);
  await box.fails('apply_patch', { patch: update('-a|+b') }, 'no_match', /is empty/);
});
