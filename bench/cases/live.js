// The cases with a live index. Each round has a pattern of its own, and follows a change to three files.

import fs from 'node:fs';
import { basename, join, relative } from 'node:path';
import { createAgentTools, openWorkspace } from '@makaio/tools-filesystem';
import { appendLine, filesToChange, toolsIn } from '../inputs.js';
import { git, importPeer, scratch, tree } from '../workbench.js';
import gitCases from './git.js';
import searchCases, { withRipgrep } from './search.js';

const liveIndex = async (root, options) => (await openWorkspace(root, options)).index();

/** Returns a function that starts fff, and resolves once its content index is built too. */
async function fffStarter() {
  const { FileFinder } = await importPeer('@ff-labs/fff-node', 'dist/index.js');
  return async (root) => {
    const finder = FileFinder.create({ basePath: root }).value;
    while (!finder.getScanProgress().value.isWarmupComplete) await new Promise((resolve) => setTimeout(resolve, 2));
    return finder;
  };
}

const spread = (items, count) =>
  Array.from({ length: count }, (_, at) => items[Math.floor(((at * 0.618034) % 1) * items.length)]);

/** Long identifiers from files all over the tree. Most occur in only a few. */
function identifiers(root) {
  const names = git(root, 'ls-files', '-z', '*.c', '*.js', '*.ts').split('\0').filter(Boolean);
  const words = spread(names, 3000).map(
    (name) => fs.readFileSync(join(root, name), 'utf8').match(/\b[a-z][A-Za-z_]{15,30}(?=\()/g) ?? [],
  );
  return [...new Set(words.map((found, at) => found[at % found.length]).filter(Boolean))];
}

/** Gives every contender the same inputs in the same order. */
function inTurn(inputs, root) {
  const [rounds, names] = [{}, filesToChange(root, 3)];
  const turns = {
    current: undefined,
    before(who) {
      rounds[who] = (rounds[who] ?? -1) + 1;
      turns.current = inputs[rounds[who] % inputs.length];
      appendLine(root, names);
    },
  };
  return turns;
}

const FORMS = {
  'rare literal': (word) => ({ pattern: word }),
  'regex with a literal': (word) => ({ pattern: `\\w*${word}\\s*\\(` }),
  'any case': (word) => ({ pattern: word.toUpperCase(), case_insensitive: true }),
  'three letters': (word) => ({ pattern: word }),
};

const grep = (size, form, targets) => ({
  name: `live grep ${size}, ${form}${'fff' in targets ? ', beside fff' : ''}`,
  targets,
  hasNoMemory: true,
  leastRounds: 15,
  async setUp() {
    const root = tree(size);
    const words = form === 'three letters' ? shortWords(root, '2') : identifiers(root);
    const [tool, turns] = [toolsIn(root), inTurn(words.map(FORMS[form]), root)];
    const finder = 'fff' in targets && (await (await fffStarter())(root));
    await liveIndex(root);
    const unlimited = { mode: 'plain', smartCase: false, pageSize: 1e6, maxMatchesPerFile: 1e6, maxFileSize: 1e9 };
    return {
      before: turns.before,
      ours: async () => (await tool('grep_files', turns.current)).matches,
      ripgrep: async () => (await withRipgrep(root, turns.current)()).matches,
      fff: () => finder.grep(turns.current.pattern, unlimited).value.items,
      comparable: (matches) =>
        matches
          .map((match) => `${match.file ?? join(root, match.relativePath)}:${match.lineNumber ?? match.line}`)
          .sort(),
    };
  },
});

/** Short names in capitals, as error codes and registers have. */
function shortWords(root, lengths) {
  const names = spread(git(root, 'ls-files', '-z', '*.c').split('\0').filter(Boolean), 600);
  const word = new RegExp(`\\b[A-Z][A-Z0-9]{${lengths}}\\b`, 'g');
  // What most files start with, such as a licence's name, is not what anyone looks for.
  return [
    ...new Set(names.map((name) => fs.readFileSync(join(root, name), 'utf8').slice(2000).match(word)?.at(-1))),
  ].filter(Boolean);
}

/** As often as agents use each kind: 53% plain, 33% with alternatives, 22% with `.*`, 7% with a short branch, 3% in any case. */
export function agentPatterns(root) {
  const [words, short] = [identifiers(root), shortWords(root, '3,4')];
  const word = () => words.shift();
  const gapped = (name = word()) => `${name.slice(0, 7)}.*${name.slice(-6)}`;
  const kinds = [
    [30, () => ({ pattern: word() })],
    [2, () => ({ pattern: word().toUpperCase(), case_insensitive: true })],
    [11, (at) => ({ pattern: Array.from({ length: 2 + (at % 3) }, word).join('|') })],
    [5, () => ({ pattern: `${word()}|${gapped()}` })],
    [4, () => ({ pattern: `${word()}|${short.shift()}` })],
    [8, () => ({ pattern: gapped() })],
  ];
  return kinds.flatMap(([count, make]) => Array.from({ length: count }, (_, at) => make(at)));
}

const MEDIAN_TARGET = 150;

const agentMix = {
  name: "live grep large, 60 of agents' patterns",
  targets: { ripgrep: 60 },
  hasNoMemory: true,
  timesItself: true,
  leastRounds: 1,
  env: { BENCH_SECONDS: '0' },
  async setUp() {
    const root = tree('large');
    const [inputs, names, tool] = [agentPatterns(root), filesToChange(root, 3), toolsIn(root)];
    const [agent, times, counts, notes] = [await createAgentTools({ directories: [root] }), {}, {}, []];
    await liveIndex(root);
    const median = (who) => times[who].toSorted((one, other) => one - other)[inputs.length >> 1];
    const timed = (who, search) => async () => {
      [times[who], counts[who]] = [[], []];
      for (const input of inputs) {
        appendLine(root, names);
        const start = performance.now();
        const found = await search(input);
        times[who].push(performance.now() - start);
        counts[who].push(found.matches?.length ?? (await tool('grep_files', { ...input, limit: 1 })).totalMatches);
      }
      if (times.ours && times.ripgrep) {
        const ratio = median('ripgrep') / median('ours');
        notes[0] = `the median is ${median('ours').toFixed(1)} ms, or ${ratio.toFixed(0)}x${ratio < MEDIAN_TARGET ? ` **missed**` : ''}`;
      }
      return times[who].reduce((sum, time) => sum + time);
    };
    return {
      ours: timed('ours', (input) => agent.call('grep_files', input)),
      ripgrep: timed('ripgrep', (input) => withRipgrep(root, input)()),
      comparable: (_, who) => counts[who],
      notes,
    };
  },
};

/** A call after a build has made and removed a folder and an ignored file, beside the same call with no such noise. */
const duringBuild = (name, inputsFor) => ({
  name: `live ${name} large, during a build`,
  targets: { quiet: 0.33 },
  hasNoMemory: true,
  leastRounds: 31,
  async setUp() {
    const root = tree('large');
    const [tool, turns] = [toolsIn(root), inTurn(inputsFor(root), root)];
    await liveIndex(root);
    const call = () => tool(name, turns.current);
    return {
      before(who) {
        turns.before(who);
        if (who !== 'ours') return;
        fs.mkdirSync(join(root, 'lib/build'));
        for (const object of ['lib/build/a.o', 'kernel/b.o']) fs.writeFileSync(join(root, object), 'object');
        for (const path of ['lib/build', 'kernel/b.o']) fs.rmSync(join(root, path), { recursive: true });
      },
      ours: call,
      quiet: call,
      comparable: (data) => data,
    };
  },
});

const firstHits = {
  name: 'live grep large, first 50 hits of a common word',
  targets: { fff: 2 },
  hasNoMemory: true,
  async setUp() {
    const root = tree('large');
    const words =
      'return static struct include const unsigned void break switch sizeof define else while goto device'.split(' ');
    const [tool, turns, finder] = [toolsIn(root), inTurn(words, root), await (await fffStarter())(root)];
    const context = { cwd: root, constraints: { allowedDirectories: [root], maxCountedMatches: 50 } };
    await liveIndex(root);
    return {
      before: turns.before,
      ours: async () => (await tool('grep_files', { pattern: turns.current, limit: 50 }, context)).matches,
      fff: () => finder.grep(turns.current, { mode: 'plain', smartCase: false, pageSize: 50 }).value.items.slice(0, 50),
      // Each has an order of its own.
      comparable: (matches) => matches.map(({ text, lineContent }) => (text ?? lineContent).includes(turns.current)),
    };
  },
};

/** Ways in which a person asks for a file. */
const QUERIES = [
  ({ name }) => name,
  ({ folder, stem }) => `${folder} ${stem}`,
  ({ folder, stem }) => `${folder}/${stem.slice(0, -1)}`,
  ({ name }) => name[0] + name[2] + name[1] + name.slice(3),
  ({ name }) => name.slice(0, 3) + name.slice(4),
  ({ name }) => name[0] + name.slice(1).replace(/[aeiou]/g, ''),
  ({ stem }) => stem.slice(0, Math.ceil(0.7 * stem.length)),
];

const find = (size) => ({
  name: `live find ${size}`,
  targets: { fff: size === 'large' ? 3 : 2 },
  hasNoMemory: true,
  async setUp() {
    const root = tree(size);
    const paths = git(root, 'ls-files', '-z')
      .split('\0')
      .filter((path) => /^[^.].*\/[\w-]{6,}\.\w+$/.test(path));
    const queries = spread(paths, 700).map((path, at) => {
      const [folder, name] = path.split('/').slice(-2);
      return {
        path,
        query: QUERIES[at % QUERIES.length]({ folder, name, stem: basename(name).replace(/\.\w+$/, '') }),
      };
    });
    const [tool, turns, finder] = [toolsIn(root), inTurn(queries, root), await (await fffStarter())(root)];
    await liveIndex(root);
    const contenders = {
      ours: async ({ query } = turns.current) => (await tool('find_files', { query })).paths,
      fff: ({ query } = turns.current) =>
        finder.fileSearch(query, { pageSize: 20 }).value.items.map((item) => item.relativePath),
    };
    const notes = [];
    for (const [who, search] of Object.entries(contenders)) {
      let right = 0;
      for (const wanted of queries)
        right += relative(root, join(who === 'fff' ? root : '', (await search(wanted))[0] ?? root)) === wanted.path;
      notes.push(`${who} has the wanted file first for ${right} of ${queries.length} queries`);
    }
    return { ...contenders, before: turns.before, comparable: (found) => basename(found[0]).toLowerCase(), notes };
  },
});

const ready = (label, target, isSaved) => ({
  name: `index ready large, ${label}`,
  targets: { fff: target },
  timesItself: true,
  leastRounds: 3,
  hasNoMemory: true,
  async setUp() {
    const [root, startFff, options] = [tree('large'), await fffStarter(), isSaved ? { stateRoot: scratch() } : {}];
    const resident = process.memoryUsage.rss();
    const first = await liveIndex(root, options);
    // The threads that built it give their memory back when they end.
    await new Promise((resolve) => setTimeout(resolve, 2500));
    const notes = [`ours holds ${Math.round((process.memoryUsage.rss() - resident) / 2 ** 20)} MB`];
    await first.close();
    const timed = (start, stop) => async () => {
      const began = performance.now();
      const started = await start();
      const milliseconds = performance.now() - began;
      await stop(started);
      return milliseconds;
    };
    return {
      ours: timed(
        () => liveIndex(root, options),
        (index) => index.close(),
      ),
      fff: timed(
        () => startFff(root),
        (finder) => finder.destroy(),
      ),
      comparable: (milliseconds) => milliseconds > 0,
      notes,
    };
  },
});

/** Another case, run with the tree live. */
function live(name, from, targets) {
  const { setUp, env } = [...searchCases, ...gitCases].find((other) => other.name === from);
  return { name, targets, env, hasNoMemory: true, setUp: () => liveIndex(tree('large')).then(setUp) };
}

export default [
  // fff's background work and memory slow whatever shares its process, so it has cases of its own.
  grep('large', 'rare literal', { ripgrep: 50 }),
  grep('large', 'rare literal', { fff: 2 }),
  grep('large', 'regex with a literal', { ripgrep: 10 }),
  grep('large', 'any case', { ripgrep: 10 }),
  grep('large', 'three letters', { ripgrep: 5 }),
  agentMix,
  duringBuild('grep_files', (root) => identifiers(root).map(FORMS['rare literal'])),
  duringBuild('find_files', () => ['sched core', 'ext4 inode', 'kconfig'].map((query) => ({ query }))),
  duringBuild('git_status', () => [{}]),
  ...['small', 'medium'].map((size) => grep(size, 'rare literal', { ripgrep: 10, fff: 1 })),
  firstHits,
  find('medium'),
  find('large'),
  live('live glob large', 'glob large, repeated', { fdir: 10 }),
  live('live status large, 25 changed', 'status large, 25 changed, repeated', { git: 60 }),
  live('live diff large, 25 changed', 'diff large, 25 changed, repeated', { git: 10 }),
  ready('first time', 1, false),
  ready('from its saved file', 5, true),
];
