import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { gitIn } from './git.js';
import { link, plant, raw, utf16 } from './sandbox.js';

const NAMES = ['a', 'a.b', 'b c', 'é', 'x.log'];
/** Never the same twice, since git would miss an edit between two equal touches. */
let lastTouch = 1000;

/** Puts `content` at `name`, whatever is in the way. */
export function force(root, name, content) {
  for (let above = dirname(name); above !== '.'; above = dirname(above)) {
    try {
      if (!fs.lstatSync(join(root, above)).isDirectory()) fs.unlinkSync(join(root, above));
    } catch {}
  }
  fs.rmSync(join(root, name), { recursive: true, force: true });
  if (content !== undefined) plant(root, { [name]: content });
}

/** A few steps of the work that people do in a repository. */
export function changeRandomly(dice, root, { merges = false, endings, ignores = true } = {}) {
  const git = (...args) => gitIn(root)(...args, { mayFail: true });
  const path = () =>
    dice
      .path(NAMES)
      .split('/')
      .slice(-1 - dice.below(2))
      .join('/');
  const text = () => dice.text(20, ['foo', 'bar', ' ', 'é', '1'], endings ?? [dice.pick(['\n', '\n', '\r\n'])]);
  const existing = () =>
    dice.pick(
      git('ls-files', '-zco')
        .split('\0')
        .filter((name) => name && !name.includes('.gitignore') && isFile(name)),
    );
  const isFile = (name) =>
    fs.existsSync(join(root, name)) &&
    fs.realpathSync(join(root, name)) === join(root, name) &&
    fs.statSync(join(root, name)).isFile();
  const onExisting = (change) => () => [existing()].filter(Boolean).map((name) => change(join(root, name)));
  const write = () => force(root, path(), text());
  const commit = () => git('add', '-A') + git('commit', '-qm', 'Work');
  const steps = [
    write,
    write,
    write,
    commit,
    () =>
      force(
        root,
        path(),
        dice.pick(['', link('nowhere'), link(path()), raw('\0\x01\xFF'), raw('caf\xE9\n'), utf16('wide\n')]),
      ),
    () => force(root, path()),
    onExisting((file) => fs.writeFileSync(file, raw(fs.readFileSync(file, 'latin1').replace('foo', 'oof')))),
    onExisting((file) => fs.chmodSync(file, dice.pick([0o644, 0o755]))),
    onExisting((file) => fs.utimesSync(file, 1000, ++lastTouch)),
    () => git('add', '-A', dice.pick(['.', path()])),
    () => git('commit', '-qm', 'Staged work'),
    () => git('reset', '-q', '--', path()),
  ];
  if (ignores)
    steps.push(() =>
      force(root, dice.pick(['.gitignore', 'a/.gitignore']), dice.pick(['*.log', 'a/', '!x.log\né', ''])),
    );
  if (merges) {
    steps.push(() => {
      const name = path();
      commit();
      force(root, name, dice.maybe(text));
      commit();
      const theirs = git('rev-parse', 'HEAD').trim();
      git('reset', '-q', '--hard', 'HEAD~');
      force(root, name, text());
      commit();
      git('merge', theirs);
    });
  }
  for (let count = 1 + dice.below(5); count > 0; count--) dice.pick(steps)();
}
