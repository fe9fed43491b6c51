import fs from 'node:fs';
import { join } from 'node:path';
import { appendLine, filesToChange, NO_CACHES, toolsIn } from '../inputs.js';
import { gitEnv, scratch, spawned, tree } from '../workbench.js';

const CACHED = 'git, untracked cache';
const label = (size, changes, isRepeated) =>
  `${size}, ${changes ? `${changes} changed` : 'clean'}${isRepeated ? ', repeated' : ''}`;

/** Returns the tree, the files changed in it, and what to do before each call. */
function changed(size, changes, isRepeated) {
  const root = tree(size);
  const names = filesToChange(root, Math.max(changes, 1)).slice(0, changes);
  appendLine(root, names);
  const touch = () =>
    names.slice(0, 3).map((name) => fs.writeFileSync(join(root, name), fs.readFileSync(join(root, name))));
  return { root, names, tool: toolsIn(root), before: isRepeated ? touch : undefined };
}

const status = (size, changes, targets, isRepeated) => ({
  name: `status ${label(size, changes, isRepeated)}`,
  targets,
  env: isRepeated ? gitEnv : { ...gitEnv, ...NO_CACHES },
  setUp() {
    const { root, tool, before } = changed(size, changes, isRepeated);
    const ownIndex = { ...gitEnv, GIT_INDEX_FILE: join(scratch(), 'index') };
    fs.copyFileSync(join(root, '.git/index'), ownIndex.GIT_INDEX_FILE);
    const byGit = (settings, env) => async () => {
      const output = await spawned('git', [...settings, 'status', '--porcelain', '--no-renames', '-uall', '-z'], {
        cwd: root,
        env,
      });
      return {
        entries: output
          .split('\0')
          .slice(0, -1)
          .map((line) => ({ path: line.slice(3) })),
      };
    };
    return {
      before,
      ours: () => tool('git_status', {}),
      git: byGit([], gitEnv),
      [CACHED]: byGit(['-c', 'core.untrackedCache=true', '-c', 'status.showUntrackedFiles=all'], ownIndex),
      comparable: ({ entries }) => ({ paths: entries.map(({ path }) => path) }),
    };
  },
});

const diff = (size, changes, target, isRepeated) => ({
  name: `diff ${label(size, changes, isRepeated)}`,
  targets: { git: target },
  env: isRepeated ? gitEnv : { ...gitEnv, ...NO_CACHES },
  setUp() {
    const { root, names, tool, before } = changed(size, changes, isRepeated);
    const path = changes === 1 ? names[0] : '.';
    return {
      before,
      ours: async () => (await tool('git_diff', { path })).files.map(({ patch }) => patch).join(''),
      // For a folder, the tool shows untracked files too, which takes git a second command.
      async git() {
        const commands = [
          ['diff', '--no-renames', 'HEAD', '--', path],
          ...(path === '.' ? [['ls-files', '-o', '--exclude-standard']] : []),
        ];
        return (await Promise.all(commands.map((args) => spawned('git', args, { cwd: root })))).join('');
      },
      comparable: (patch) => patch.split('\n').filter((line) => /^[-+]/.test(line)),
    };
  },
});

export default [
  ...['small', 'medium'].flatMap((size) => [
    status(size, 0, { git: 2 }),
    status(size, 25, { git: 2 }),
    status(size, 25, { git: 2 }, true),
    diff(size, 1, 2),
    diff(size, 25, 1.5),
  ]),
  status('large', 25, { git: 1.3 }),
  status('large', 25, { git: 2, [CACHED]: 1.2 }, true),
  diff('large', 25, 1.5),
  diff('large', 25, 2, true),
  diff('large', 1, 3, true),
];
