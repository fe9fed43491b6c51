import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { IMAGES, pngOf } from './support/images.js';
import { random } from './support/random.js';
import { FIFO, jsonBytes, raw, sandbox, unixOnly, utf16 } from './support/sandbox.js';

async function allPages(box, input, budget = 50_000) {
  const pages = [await box.ok('read_page', input)];
  while (pages.at(-1).next !== null)
    pages.push(await box.ok('read_page', { path: input.path, cursor: pages.at(-1).next }));
  for (const page of pages) assert.ok(jsonBytes(page) <= budget && page.content.isWellFormed());
  return pages;
}

const joined = (pages) => pages.map(({ content }) => content).join('');

test('pages join to the text, for any content, encoding, range and budget', async (t) => {
  for (let seed = 0; seed < 60; seed++) {
    const dice = random(seed);
    const isLarge = seed % 6 === 0;
    const text = dice
      .many(
        5,
        () => dice.text(isLarge ? 9000 : 60) + dice.text(3, undefined, ['']).repeat(dice.below(isLarge ? 20_000 : 100)),
      )
      .join('');
    const bytes = dice.pick([Buffer.from(text), Buffer.from(`\uFEFF${text}`), utf16(text), utf16(text).swap16()]);
    const budget = isLarge ? 50_000 : 500 + dice.below(1000);
    const box = sandbox(t, { f: bytes }).with({ maxResponseBytes: budget });
    // A file at rest is paged from what its first scan learned.
    if (seed % 12 === 0) await sleep(60);
    const lines = text.split(/(?<=\n)/).filter(Boolean);
    const [offset, limit, line_numbers] = [
      dice.maybe(() => dice.below(lines.length + 2)),
      dice.maybe(() => 1 + dice.below(lines.length)),
      dice.chance(0.3),
    ];
    const pages = await allPages(box, { path: 'f', offset, limit, line_numbers }, budget);
    const expected = lines
      .map((line, index) => (line_numbers ? `${index + 1}\t${line}` : line))
      .slice(offset)
      .slice(0, limit);
    assert.ok(joined(pages) === expected.join(''), `seed ${seed}`);
    let [line, isInLine] = [offset ?? 0, false];
    for (const page of pages) {
      const endsInLine = page.next !== null && !page.content.endsWith('\n');
      assert.deepEqual(
        [page.offset, page.totalLines, page.size, page.digest, page.partialLine],
        [
          line,
          text.split('\n').length,
          bytes.length,
          createHash('sha256').update(bytes).digest('hex'),
          isInLine || endsInLine || undefined,
        ],
      );
      [line, isInLine] = [line + page.returnedLines - endsInLine, endsInLine];
    }
  }
});

test('a page is nearly full, and holds only whole lines while they fit', async (t) => {
  const text = Array.from({ length: 20_000 }, (_, index) => `line ${index}\n`).join('');
  const pages = await allPages(sandbox(t, { f: text }), { path: 'f' });
  assert.equal(joined(pages), text);
  assert.ok(pages.slice(0, -1).every((page) => jsonBytes(page) > 49_900 && !page.partialLine));
});

test('a cursor survives a touch, but no change, and grants nothing', async (t) => {
  const box = sandbox(t, { f: 'a\n'.repeat(40_000), g: 'b\n'.repeat(40_000) });
  await sleep(60);
  const { next: cursor } = await box.ok('read_page', { path: 'f' });
  fs.utimesSync(box.path('f'), 1000, 1000);
  await sleep(60);
  await box.ok('read_page', { path: 'f', cursor });
  await box.fails('read_page', { path: 'g', cursor }, 'content_changed');
  await box.fails('read_page', { path: '../outside/secret', cursor }, 'outside_scope');
  await box.fails('read_page', { path: 'f', cursor, offset: 1 }, 'invalid_input', /only one of/);
  await box.with({ maxFileSize: 10 }).fails('read_page', { path: 'f', cursor }, 'file_too_large');
  for (const forged of ['x', cursor.slice(1), `${cursor}.`])
    await box.fails('read_page', { path: 'f', cursor: forged }, 'invalid_cursor');
  for (const last of ['c\n', '\0\n']) {
    fs.writeFileSync(box.path('f'), 'a\n'.repeat(39_999) + last);
    fs.utimesSync(box.path('f'), 1000, 1000);
    await box.fails('read_page', { path: 'f', cursor }, 'content_changed');
  }
});

test('a page vouches for the whole file', async (t) => {
  const box = sandbox(t, { late: raw(`${'ok\n'.repeat(100_000)}Gr\xFC\xDFe`), empty: '' });
  await box.fails('read_page', { path: 'late', limit: 1 }, 'not_utf8', /line 100001/);
  assert.match(joined(await allPages(box, { path: 'late', encoding: 'windows-1252' })), /ok\nGrüße$/);
  await box.fails('read_page', { path: 'late', encoding: 'iso-2022-kr' }, 'invalid_encoding');
  await box
    .with({ maxResponseBytes: 100 })
    .fails('read_page', { path: 'late', encoding: 'latin1' }, 'response_too_large');
  const { content, returnedLines, totalLines, next } = await box.ok('read_page', { path: 'empty' });
  assert.deepEqual([content, returnedLines, totalLines, next], ['', 0, 1, null]);
});

test('an image is told by its content, and comes back unchanged', async (t) => {
  for (const [mimeType, bytes] of Object.entries(IMAGES)) {
    const box = sandbox(t, { 'b.png': bytes }).with({ maxResponseBytes: 10 });
    const expected = {
      path: box.path('b.png'),
      mimeType,
      width: 3,
      height: 2,
      size: bytes.length,
      data: bytes.toString('base64'),
    };
    assert.deepEqual(await box.ok('read_image', { path: 'b.png' }), expected);
  }
  for (const content of [
    '<html>',
    '',
    pngOf(1, 1).subarray(0, 8),
    pngOf(0, 1),
    IMAGES['image/jpeg'].subarray(0, 30),
    'BM0000000000000000',
  ]) {
    await sandbox(t, { 'a.png': content }).fails('read_image', { path: 'a.png' }, 'not_an_image');
  }
});

test('a FIFO is refused at once', unixOnly, async (t) => {
  const box = sandbox(t, { pipe: FIFO });
  for (const [name, rest] of [['read_page'], ['read_image'], ['edit_file', { old_string: 'a', new_string: 'b' }]]) {
    await box.fails(name, { path: 'pipe', ...rest }, 'special_file');
  }
  await box.fails(
    'apply_patch',
    { patch: '*** Begin Patch\n*** Update File: pipe\n+x\n*** End Patch' },
    'special_file',
  );
});

test('start_line counts from 1, or from the end', async (t) => {
  for (const text of ['1\n2\n3\n', '1\n2\n3']) {
    const box = sandbox(t, { f: text });
    for (const [start_line, first] of [
      [1, 1],
      [3, 3],
      [-1, 3],
      [-2, 2],
      [-9, 1],
    ]) {
      const { content, lineCount } = await box.ok('read_page', { path: 'f', start_line });
      assert.deepEqual([content, lineCount], [text.slice(2 * first - 2), 3]);
    }
    for (const input of [{ start_line: 0 }, { start_line: 2, offset: 2 }])
      await box.fails('read_page', { path: 'f', ...input }, 'invalid_input');
  }
});
