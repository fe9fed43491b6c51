import { FOLDER } from './sandbox.js';

const NAMES = [
  'a',
  'A1',
  'b.txt',
  'B2.TXT',
  'a.b',
  'a-b',
  'a b',
  '_x',
  '10',
  '9',
  'é.md',
  'e.md',
  'Zed',
  '日本.js',
  '😀',
  '.hid',
  'x(1)',
  'lib',
  'src',
];
const WORDS = ['foo', 'Foo', 'bar', 'let x = 1;', '"q"', '\\', '\t', ' ', 'é', '日本', '😀', '\x1b[0m', '\r', '42'];

/** A repeatable source of test inputs. */
export function random(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const below = (bound) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * bound);
  };
  const pick = (items) => items[below(items.length)];
  const chance = (share) => below(1000) < share * 1000;
  const many = (most, make) => Array.from({ length: below(most + 1) }, (_, index) => make(index));
  const maybe = (make) => (chance(0.5) ? make() : undefined);
  const path = (names = NAMES) => [pick(names), ...many(2, () => pick(names))].join('/');
  const text = (mostLines = 12, words = WORDS, endings = ['\n', '\n', '\r\n']) =>
    many(mostLines, () => many(4, () => pick(words)).join('') + pick(endings)).join('') +
    (chance(0.3) ? pick(words) : '');
  const bytes = (most) => Buffer.from(many(most, () => below(256)));

  /** Files for `plant`, none of which lies below another. */
  function tree(mostFiles, content = () => (chance(0.1) ? FOLDER : text()), names = NAMES) {
    const files = {};
    for (const name of many(mostFiles, () => path(names))) {
      const clashes = (other) => `${other}/`.startsWith(`${name}/`) || name.startsWith(`${other}/`);
      if (!Object.keys(files).some(clashes)) files[name] = content(name);
    }
    return files;
  }
  return { below, pick, chance, many, maybe, path, text, bytes, tree };
}
