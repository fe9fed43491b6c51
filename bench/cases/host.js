import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openWorkspace, openWorktrees } from '@makaio/tools-filesystem';
import { appendLine, filesToChange, NO_CACHES } from '../inputs.js';
import { git, gitEnv, requirePeer, scratch, spawned, tree } from '../workbench.js';

const PARCEL = '@parcel/watcher';

/** A clone that shares the tree's packs, so that the tree itself gains no worktrees or objects. */
async function cloneOf(size) {
  const folder = scratch();
  git(folder, 'clone', '-q', '--no-checkout', tree(size), 'source');
  return { folder, source: join(folder, 'source'), worktrees: await openWorktrees(join(folder, 'state')) };
}

const create = (size) => ({
  name: `create a worktree, ${size}`,
  targets: { git: 1.5 },
  env: gitEnv,
  leastRounds: size === 'large' ? 3 : 7,
  async setUp() {
    const { folder, source, worktrees } = await cloneOf(size);
    let count = 0;
    return {
      // Checkouts stay until the end, since ext4 is slow to create files where many were just deleted.
      before: () => spawned('sync', [], {}),
      ours: async () => (await worktrees.create(source)).directory,
      async git() {
        const directory = join(folder, `tree${count++}`);
        return spawned('git', ['worktree', 'add', '-q', directory], { cwd: source }).then(() => directory);
      },
      comparable: (directory) => git(directory, 'status', '--porcelain') + git(directory, 'ls-files', '-s'),
    };
  },
});

const capture = (size) => ({
  name: `capture 25 changed, ${size}`,
  targets: { git: 1.5 },
  env: { ...gitEnv, ...NO_CACHES },
  async setUp() {
    const { folder, source, worktrees } = await cloneOf(size);
    const binding = await worktrees.create(source);
    const cwd = binding.directory;
    await sleep(1100);
    git(cwd, 'update-index', '-q', '--really-refresh', '--force-write-index');
    appendLine(cwd, filesToChange(tree(size), 25));
    const [index, env] = [
      join(binding.gitDirectory, 'worktrees', binding.branch, 'index'),
      { ...gitEnv, GIT_INDEX_FILE: join(folder, 'index') },
    ];
    return {
      before: () => fs.copyFileSync(index, env.GIT_INDEX_FILE),
      ours: async () => (await worktrees.capture(binding)).patch.toString(),
      git: () =>
        spawned('git', ['add', '-A'], { cwd, env }).then(() =>
          spawned('git', ['diff', '--cached', '--binary'], { cwd, env }),
        ),
      comparable: (patch) => patch.split('\n').filter((line) => /^[-+]/.test(line)),
    };
  },
});

/** Each contender's way to watch `root`. It resolves to `changed()`, which waits for the next paths, and `close()`. */
async function watchers(root) {
  const [workspace, parcel] = [await openWorkspace(root), requirePeer(PARCEL)];
  return {
    async ours() {
      const watch = await workspace.watch('', { recursive: true });
      return {
        changed: async () => (await watch.next()).value.paths.map((path) => join(root, path)),
        close: watch.close,
      };
    },
    async [PARCEL]() {
      let notify;
      const subscription = await parcel.subscribe(root, (_, events) => notify?.(events.map(({ path }) => path)), {
        ignore: ['.git'],
        backend: process.platform === 'linux' ? 'inotify' : undefined,
      });
      return {
        changed: () =>
          new Promise((resolve) => {
            notify = resolve;
          }),
        close: () => subscription.unsubscribe(),
      };
    },
  };
}

const latency = (label, pause) => ({
  name: `watch, a change ${label} reaches the consumer`,
  targets: { [PARCEL]: 3 },
  async setUp() {
    const root = scratch();
    const start = await watchers(root);
    const path = join(root, 'file');
    let [open, seen] = [];
    const change = () => {
      fs.appendFileSync(path, 'x');
      return seen.then((paths) => paths.includes(path));
    };
    return {
      async before(who) {
        await open?.close();
        open = await start[who]();
        seen = open.changed();
        await change();
        // One write can come as several events, so wait for a quiet moment.
        do seen = open.changed();
        while (await Promise.race([seen, sleep(pause)]));
      },
      ours: change,
      [PARCEL]: change,
      comparable: Boolean,
      tearDown: () => open?.close(),
    };
  },
});

export default [
  ...['small', 'medium', 'large'].flatMap((size) => [create(size), capture(size)]),
  {
    name: 'watch ready, large',
    targets: { [PARCEL]: 3 },
    env: NO_CACHES,
    async setUp() {
      const root = tree('large');
      const [start, [name]] = [await watchers(root), filesToChange(root, 1)];
      let open;
      const contender = (who) => async () => {
        open = await start[who]();
      };
      return {
        before: () => open?.close(),
        ours: contender('ours'),
        [PARCEL]: contender(PARCEL),
        comparable() {
          const seen = open.changed();
          appendLine(root, [name]);
          return seen;
        },
        tearDown: () => open?.close(),
      };
    },
  },
  latency('in a burst', 20),
  latency('after a pause', 600),
];
