import { execFileSync } from 'node:child_process';
import { devNull } from 'node:os';

// The package reads these too, so both it and git see only the configuration that a test sets.
Object.assign(process.env, { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1', XDG_CONFIG_HOME: devNull });

const SETTINGS = [
  'user.name=test',
  'user.email=test@example.com',
  'init.defaultBranch=main',
  'protocol.file.allow=always',
  'gc.auto=0',
  'maintenance.auto=false',
];

/** Returns a function that runs git in `cwd`. A last argument that is an object holds options for the process. */
export function gitIn(cwd) {
  return (...args) => {
    const { mayFail, ...options } = typeof args.at(-1) === 'object' ? args.pop() : {};
    const all = [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args];
    try {
      return execFileSync('git', all, { cwd, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 30, ...options });
    } catch (error) {
      if (mayFail) return error.stdout;
      throw error;
    }
  };
}

/** Makes `cwd` a repository with everything in it committed. */
export function committed(cwd, ...initFlags) {
  const git = gitIn(cwd);
  git('init', '-q', ...initFlags);
  git('add', '-A');
  git('commit', '-q', '--allow-empty', '-m', 'First');
  return git;
}

const KINDS = { A: 'added', M: 'modified', D: 'deleted', T: 'type_changed' };

/** What `git_status` should say in `cwd`, with each entry as a line. */
export function statusByGit(cwd) {
  const git = gitIn(cwd);
  const prefix = git('rev-parse', '--show-prefix').trim();
  const records = git(
    '--no-optional-locks',
    'status',
    '--porcelain=v2',
    '--no-renames',
    '-uall',
    '-z',
    '--branch',
    '.',
  ).split('\0');
  const header = (name) =>
    records
      .find((record) => record.startsWith(`# branch.${name} `))
      .split(' ')[2]
      .replace(/^\(.*/, '') || null;
  const areas = { staged: [], worktree: [], untracked: [] };
  for (const fields of records.map((record) => record.split(' '))) {
    const path = fields.slice({ 1: 8, u: 10, '?': 1 }[fields[0]]).join(' ').slice(prefix.length);
    if (fields[0] === '?') areas.untracked.push([path, 'added']);
    if (fields[0] === 'u') areas.worktree.push([path, 'conflicted']);
    if (fields[0] === '1')
      for (const [side, area] of ['staged', 'worktree'].entries())
        if (fields[1][side] !== '.') areas[area].push([path, KINDS[fields[1][side]]]);
  }
  const byPath = ([one], [other]) => Buffer.compare(Buffer.from(one), Buffer.from(other));
  const entries = Object.entries(areas).flatMap(([area, found]) =>
    found.sort(byPath).map(([path, kind]) => `${area} ${kind} ${path}`),
  );
  return { branch: header('head'), head: header('oid'), entries };
}
